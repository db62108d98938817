"""Requests and limits that a LimitRange refuses."""

import json
from collections.abc import Iterator

from exporter.fixes import edits
from exporter.fixes.remedies.context import Context, edit
from exporter.fixes.remedy import Harm, Remedy
from exporter.model.policies import LimitRange
from exporter.quantities import exact_quantity
from exporter.simulation.specs import Spec, containers, resources


def within_limit_ranges(at: Context) -> Iterator[Remedy]:
    """Each container gets the nearest amounts that are allowed."""
    ranges = [each for each in at.subject.snapshot.policies.limit_ranges if each.type == "Container"]
    amounts = {
        container.get("name", ""): changed
        for container in containers(json.loads(at.member.spec))
        if (changed := _nearest_allowed(container, ranges))
    }
    written = [
        f"{f'{container}: ' if amounts.keys() - {container} else ''}{kind}.{name}={amount}"
        for container, changed in amounts.items()
        for (kind, name), amount in changed.items()
    ]
    if written:
        yield at.remedy(
            "within the LimitRange",
            Harm.ADAPTATION,
            f"Set {', '.join(written)}, as its namespace's LimitRange demands",
            edit(edits.set_resources, amounts),
            cost="Above a CPU limit it is throttled, and above a memory limit killed: check what it uses.",
        )


def _nearest_allowed(container: Spec, ranges: list[LimitRange]) -> dict[tuple[str, str], str]:
    before = {"requests": resources(container, "requests"), "limits": resources(container, "limits")}
    requests, limits = dict(before["requests"]), dict(before["limits"])
    for each in ranges:
        for name, most in each.most.items():
            limits[name] = min(limits.get(name, most), most)
            requests[name] = min(requests.get(name, most), limits[name])
        for name, least in each.least.items():
            requests[name] = max(requests.get(name, 0), least)
            limits |= {name: max(limits[name], requests[name])} if name in limits else {}
        for name in each.ratios.keys() & limits.keys():
            requests[name] = max(requests.get(name, 0), -(-limits[name] * 1000 // max(1, each.ratios[name])))
    return {
        (kind, name): exact_quantity(name, amount)
        for kind, after in (("requests", requests), ("limits", limits))
        for name, amount in after.items()
        if amount != before[kind].get(name)
    }
