"""Edits that cure a blocker whether it was found on a node or in a NodePool's template."""

import json
from collections.abc import Iterator

from exporter.model.pod_spec import Spec, containers, resources
from exporter.model.quantities import amounts, exact_quantity
from exporter.rules.framework import edits
from exporter.rules.framework.cure import Cure, Harm, edit
from exporter.rules.framework.cure_context import CureContext

MEGA_CPU = 10**9
_IMPLAUSIBLE_CPU = 100_000


def tolerate(tolerations: list[Spec], spec: Spec) -> None:
    present = spec.get("tolerations") or []
    spec["tolerations"] = [*present, *(each for each in tolerations if each not in present)]


def in_thousandths(cpu: int) -> str:
    """The amount in millicores, if its unit is surely a typo: 500 or 500M for 500m."""
    unit = MEGA_CPU if cpu >= MEGA_CPU else 1000
    return f"{cpu // unit}m" if cpu >= _IMPLAUSIBLE_CPU and not cpu % unit else ""


def cpu_in_thousandths(ctx: CureContext) -> Iterator[Cure]:
    """Corrects each CPU request and limit whose unit is surely a typo."""
    spec = json.loads(ctx.spec)
    requests = (resources(c, "requests") for c in (spec, *containers(spec)))

    def correct(_: str, quantities: dict[str, str]) -> None:
        if meant := in_thousandths(amounts(quantities).get("cpu", 0)):
            quantities["cpu"] = meant

    largest = max(each.get("cpu", 0) for each in requests)
    if corrected := in_thousandths(largest):
        summary = f"Correct its cpu request from {exact_quantity('cpu', largest)} to {corrected}"
        yield ctx.cure("unit", Harm.CORRECTION, summary, edit(edits.change_quantities, correct))
