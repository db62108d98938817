"""One step of a fix: its words, and its effects on the model."""

from collections.abc import Callable, Iterable
from enum import IntEnum
from typing import NamedTuple, TypeVar

from exporter.diagnose.causes import Cause, Finding
from exporter.fixes.edits import Edit
from exporter.values import Amounts, Node, PodInfo

E = TypeVar("E")


class EditSpec(NamedTuple):
    edit: Edit
    showable: bool = True
    """Not if it writes a taint's value."""


class RenameClaim(NamedTuple):
    old: str
    new: str


class Renew(NamedTuple):
    """The waiting pods are made again from the template as it is."""


class Roll(NamedTuple):
    strategy: str
    surge: int = 0
    unavailable: int = 0


class AlterNodes(NamedTuple):
    names: tuple[str, ...]
    alter: Callable[[Node], Node]


class AddNodes(NamedTuple):
    like: str
    number: int


class Evict(NamedTuple):
    pods: tuple[PodInfo, ...]


class Start(NamedTuple):
    pod: PodInfo


class RaiseQuota(NamedTuple):
    name: str
    hard: Amounts


class Waive(NamedTuple):
    """Such blockers are taken to be gone."""

    finding: Finding


Effect = EditSpec | RenameClaim | Renew | Roll | AlterNodes | AddNodes | Evict | Start | RaiseQuota | Waive


class Harm(IntEnum):
    """How far a change departs from what the workload's author meant. A fix's is the sum of its steps'."""

    CORRECTION = 1
    SETTING = 2
    CAPACITY = 3
    ADAPTATION = 4
    WEAKENING = 5
    DISRUPTION = 6
    SACRIFICE = 8


class Change(NamedTuple):
    kind: str
    """Fixes that are made of the same kinds are no alternatives to each other."""
    cause: Cause
    harm: Harm
    summary: str
    """An imperative without a full stop."""
    effects: tuple[Effect, ...]
    cost: str = ""
    detail: str = ""
    """Sentences that follow the summary in the step."""
    command: str | None = None
    """For a change to the template, it is worked out from the edit."""
    modelled: bool = True
    level: int = 1
    at_level: "Callable[[int], Change] | None" = None


def graded(at_level: Callable[[int], Change], highest: int) -> Change:
    """A change in sizes from 1 up. The search tries the largest, and then keeps the least that works."""
    return at_level(highest)._replace(level=highest, at_level=at_level)


def effects_of(changes: Iterable[Change], kind: type[E]) -> list[E]:
    return [effect for change in changes for effect in change.effects if isinstance(effect, kind)]
