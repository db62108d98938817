"""A pod's spec, as JSON."""

import json
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any, Literal

from pydantic_core import to_json

from exporter.model.controllers import PodTemplate
from exporter.model.parse_needs import needs_in
from exporter.model.quantities import Amounts, amounts

Spec = dict[str, Any]
Edit = Callable[[Spec], None]


def edited(spec: bytes, edits: Iterable[Edit]) -> bytes:
    changed = json.loads(spec)
    for edit in edits:
        edit(changed)
    return to_json(changed)


def containers(spec: Spec) -> list[Spec]:
    return [*(spec.get("containers") or ()), *(spec.get("initContainers") or ())]


def resources(owner: Spec, kind: Literal["requests", "limits"]) -> dict[str, int]:
    """`owner` is a container, or the pod's spec for pod-level resources."""
    return amounts((owner.get("resources") or {}).get(kind))


def is_same_template(one: PodTemplate, other: PodTemplate) -> bool:
    return one.rest == other.rest and (
        one.spec == other.spec or _canonical(one.spec) == _canonical(other.spec)
    )


@lru_cache(maxsize=64)
def _canonical(spec: bytes) -> str:
    """The API server treats an empty field as an absent one, and so does this."""

    def filled(pairs: list[tuple[str, object]]) -> Spec:
        return {name: value for name, value in pairs if value not in ({}, [])}

    return json.dumps(json.loads(spec, object_pairs_hook=filled), sort_keys=True)


@lru_cache(maxsize=64)
def qos_class(admitted: bytes) -> Literal["Guaranteed", "Burstable", "BestEffort"]:
    spec = json.loads(admitted)
    owners = [spec] if spec.get("resources") else containers(spec)
    pairs = [
        (resources(each, "requests").get(name, 0), resources(each, "limits").get(name, 0))
        for each in owners
        for name in ("cpu", "memory")
    ]
    if not any(map(any, pairs)):
        return "BestEffort"
    return "Guaranteed" if all(0 < request == limit for request, limit in pairs) else "Burstable"


@lru_cache(maxsize=64)
def pod_totals(spec: bytes) -> tuple[Amounts, Amounts]:
    """The pod's effective requests and limits."""
    return dict(needs_in(spec).requests), dict(needs_in(edited(spec, [_limits_as_requests])).requests)


def _limits_as_requests(spec: Spec) -> None:
    limited = {name for each in (spec, *containers(spec)) for name in resources(each, "limits")}
    spec["overhead"] = {name: n for name, n in (spec.get("overhead") or {}).items() if name in limited}
    for owner in (spec, *containers(spec)):
        owner["resources"] = {"requests": (owner.get("resources") or {}).get("limits")}


def bounded_amounts(spec: Spec) -> dict[str, list[tuple[Amounts, Amounts]]]:
    """The requests and limits that each type of LimitRange applies to."""
    return {
        "Container": [(resources(each, "requests"), resources(each, "limits")) for each in containers(spec)],
        "Pod": [pod_totals(to_json(spec))],
    }
