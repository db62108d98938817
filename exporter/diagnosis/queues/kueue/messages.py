"""Reads the message of a Workload's QuotaReserved condition. Its reason says too little before Kueue 0.19."""

import re
from contextlib import suppress
from functools import lru_cache
from typing import Literal, NamedTuple

from exporter.model.quantities import parse_quantity

_NAME = r"[\w./-]{0,317}"
_QUEUE = re.compile(
    rf"(LocalQueue|ClusterQueue) ({_NAME}) "
    r"(?:(doesn't exist|not found|is terminating or missing)|is inactive|is stopped)"
)
_POD_SET = re.compile(rf"(?:^|; )couldn't assign flavors to pod set ({_NAME}): ")
_OF = rf"for (?P<resource>{_NAME}) in flavor (?P<flavor>{_NAME})"
_CLAUSES: dict["Kind", re.Pattern[str]] = {
    "uncovered": re.compile(rf"resource (?P<resource>{_NAME}) unavailable in ClusterQueue"),
    "too large": re.compile(
        rf"insufficient quota {_OF}(?: in ClusterQueue|, [^,]{{0,200}}"
        r"maximum capacity \((?:[\w.]{1,64} > )?(?P<capacity>[\w.]{1,64})\))?"
    ),
    "in use": re.compile(rf"insufficient unused quota (?:in cohort )?{_OF}(?:, [\w.]{{1,64}} more needed)?"),
    "unsuitable": re.compile(
        rf"(?:untolerated taint [^,]{{0,500}} in f|[Ff])lavor \"?(?P<flavor>{_NAME})\"?"
        r"(?: doesn't match node affinity| (?:does not support|supports only) TopologyAwareScheduling"
        r"| does not contain the requested level)?(?=, |$)"
    ),
}
_INVALID = ("resources didn't satisfy LimitRange", "resources validation failed")

Kind = Literal["uncovered", "too large", "in use", "unsuitable", "other"]


class Clause(NamedTuple):
    kind: Kind
    flavor: str = ""
    resource: str = ""
    capacity: int | None = None


class Said(NamedTuple):
    queue_kind: str = ""
    """LocalQueue or ClusterQueue, if it says that one is missing or inactive."""
    queue: str = ""
    is_missing: bool = False
    excludes_namespace: bool = False
    is_invalid: bool = False
    pod_sets: tuple[tuple[Clause, ...], ...] = ()
    """Why each pod set that it names got no flavor."""
    names: tuple[str, ...] = ()
    """Of those pod sets."""

    @property
    def clauses(self) -> list[Clause]:
        return [clause for each in self.pod_sets for clause in each]

    def unsuitable_for(self, pod_set: str) -> frozenset[str]:
        """The flavors that it rules out whatever their quota."""
        clauses = dict(zip(self.names, self.pod_sets, strict=True)).get(pod_set, ())
        return frozenset(each.flavor for each in clauses if each.kind == "unsuitable")


@lru_cache(maxsize=256)
def parse(message: str) -> Said:
    if found := _QUEUE.match(message):
        return Said(found[1], found[2], is_missing=bool(found[3]))
    if "namespace doesn't match ClusterQueue selector" in message:
        return Said(excludes_namespace=True)
    if message.startswith(_INVALID):
        return Said(is_invalid=True)
    before, *parts = _POD_SET.split(message)
    if parts:
        return Said(pod_sets=tuple(map(_clauses, parts[1::2])), names=tuple(parts[::2]))
    clauses = _clauses(before)  # A message that was passed on may have lost its preamble.
    return Said(pod_sets=(clauses,), names=("",)) if any(each.kind != "other" for each in clauses) else Said()


def _clauses(text: str) -> tuple[Clause, ...]:
    found = []
    while text:
        clause, end = _first_clause(text)
        found.append(clause)
        text = text[end:].removeprefix(", ")
    return tuple(found)


def _first_clause(text: str) -> tuple[Clause, int]:
    for kind, pattern in _CLAUSES.items():
        if match := pattern.match(text):
            parts, capacity = match.groupdict(""), None
            with suppress(ValueError):
                capacity = parse_quantity(parts.get("capacity", ""))
            return Clause(kind, parts.get("flavor", ""), parts.get("resource", ""), capacity), match.end()
    return Clause("other"), len(text.partition(", ")[0])
