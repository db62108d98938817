"""How many volumes a CSI driver can attach to a node."""

from collections import defaultdict
from collections.abc import Iterable

from exporter.diagnosis.checks.check import Outcome
from exporter.diagnosis.diagnosis import Blocker
from exporter.diagnosis.evidence import AttachLimit
from exporter.model import causes
from exporter.model.cluster import Cluster
from exporter.model.nodes import NodeSet
from exporter.model.pods import PodInfo
from exporter.rules.framework.node_infos import NodeInfos


def check(pod: PodInfo, infos: NodeInfos, nodes: NodeSet) -> Outcome | None:
    cluster, limits = infos.related.cluster, infos.related.attach_limits
    if not (limits and (needed := claims_by_driver([pod], cluster))):
        return None
    passing, at_limit = nodes, {}
    for node in infos.index.members(nodes):
        for driver in needed.keys() & limits.get(node.name, {}):
            attached, limit = (
                claims_by_driver(infos.on(node.name), cluster)[driver],
                limits[node.name][driver],
            )
            if needed[driver] - attached and len(attached | needed[driver]) > limit:
                passing &= ~infos.index.named(node.name)
                at_limit[driver] = AttachLimit(nodes, driver, limit, len(needed[driver]))
    if passing:
        return Outcome(passing)
    return Outcome(
        nodes, tuple(Blocker(causes.VOLUME_LIMIT, at_limit[driver]) for driver in sorted(at_limit))
    )


def claims_by_driver(pods: Iterable[PodInfo], cluster: Cluster) -> dict[str, set[str]]:
    """A claim that has no volume yet counts for its class's driver."""
    found = defaultdict(set)
    for key in (f"{pod.namespace}/{name}" for pod in pods for name in pod.claims):
        if claim := (cluster.claims or {}).get(key):
            volume = (cluster.volumes or {}).get(claim.volume)
            storage_class = (cluster.storage_classes or {}).get(claim.storage_class or "")
            if driver := (volume and volume.driver) or (storage_class and storage_class.provisioner):
                found[driver].add(key)
    return found
