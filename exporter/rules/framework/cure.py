"""One part of a fix: its words, and its effects."""

from collections.abc import Callable, Iterable
from enum import IntEnum
from functools import partial
from typing import NamedTuple, TypeVar

from exporter.model.causes import Cause
from exporter.model.changes import Action, Assume
from exporter.model.controllers import Strategy
from exporter.model.pod_spec import Edit

E = TypeVar("E")


class EditSpec(NamedTuple):
    edit: Edit
    showable: bool = True
    """Not if it writes a taint's value."""


class SetStrategy(NamedTuple):
    strategy: Strategy


class Renew(NamedTuple):
    """The waiting pods are made again from the template as it is."""


Effect = EditSpec | SetStrategy | Renew | Action
"""The first three are on the workload, whose kind decides what actions they take."""


class Harm(IntEnum):
    """How far a remedy departs from what the workload's author meant. A fix's is the sum of its remedies'."""

    CORRECTION = 1
    SETTING = 2
    CAPACITY = 3
    ADAPTATION = 4
    WEAKENING = 5
    DISRUPTION = 6
    SACRIFICE = 8


class Cure(NamedTuple):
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
    """For an edit to the workload, it is worked out from the edit."""
    level: int = 1
    at_level: "Callable[[int], Cure] | None" = None

    @property
    def text(self) -> str:
        return f"{self.summary}. {self.detail}".strip()

    @property
    def is_assumed(self) -> bool:
        return bool(effects_of([self], Assume))


Plan = tuple[Cure, ...]


def graded(at_level: Callable[[int], Cure], highest: int) -> Cure:
    """A remedy in sizes from 1 up. The search tries the largest, and then keeps the least that works."""
    return at_level(highest)._replace(level=highest, at_level=at_level)


def effects_of(cures: Iterable[Cure], kind: type[E]) -> list[E]:
    return [effect for cure in cures for effect in cure.effects if isinstance(effect, kind)]


def edits_of(cures: Iterable[Cure]) -> list[Edit]:
    return [each.edit for each in effects_of(cures, EditSpec)]


def edit(change: Callable[..., None], *arguments: object) -> EditSpec:
    """`change` takes the arguments, and then the spec."""
    return EditSpec(partial(change, *arguments))
