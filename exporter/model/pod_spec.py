"""A pod's spec, as JSON."""

import json
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any, Literal

from pydantic_core import to_json

from exporter.model.controllers import PodTemplate
from exporter.model.quantities import amounts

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
    """Of a container, or of the pod as a whole."""
    return amounts((owner.get("resources") or {}).get(kind))


def is_same(one: PodTemplate, other: PodTemplate) -> bool:
    return one.rest == other.rest and _canonical(one.spec) == _canonical(other.spec)


@lru_cache(maxsize=64)
def _canonical(spec: bytes) -> str:
    """As to the API server, an empty field is an absent one."""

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
