"""What Kueue makes of a pod that it admits."""

import json
from functools import lru_cache

from pydantic_core import to_json

from exporter.model.kueue import ADMISSION_GATE, TOPOLOGY_GATE, ResourceFlavor


@lru_cache(maxsize=32)
def let_in(written: bytes, flavor: ResourceFlavor) -> bytes:
    spec = json.loads(written)
    gates = spec.get("schedulingGates") or ()
    spec["schedulingGates"] = [
        each for each in gates if each.get("name") not in {ADMISSION_GATE, TOPOLOGY_GATE}
    ]
    spec["nodeSelector"] = (spec.get("nodeSelector") or {}) | dict(flavor.node_labels)
    added = ({name: value for name, value in each._asdict().items() if value} for each in flavor.tolerations)
    spec["tolerations"] = [*(spec.get("tolerations") or ()), *added]
    return to_json(spec)
