"""A cure is one part of a fix: the words for a person, and the effects for the simulation."""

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
    """False if the edit writes a taint's value, which no command may show."""


class SetStrategy(NamedTuple):
    strategy: Strategy


class Renew(NamedTuple):
    """The waiting pods are made again from the template as it is."""


Effect = EditSpec | SetStrategy | Renew | Action
"""The first three change the workload, whose kind decides which actions they become."""


class Harm(IntEnum):
    """How far a cure departs from what the workload's author meant. A fix adds up its cures' harms."""

    CORRECTION = 1
    """Of a typo or a wrong unit."""
    SETTING = 2
    """One that was forgotten, such as a toleration or an uncordon."""
    CAPACITY = 3
    """More nodes or quota."""
    ADAPTATION = 4
    """The same purpose by other means, such as another port."""
    WEAKENING = 5
    """A requirement is relaxed or dropped."""
    DISRUPTION = 6
    """Other pods or people are disturbed."""
    SACRIFICE = 8
    """The workload does without something, such as its device."""


class Cure(NamedTuple):
    kind: str
    """Any short name, such as "add nodes". Of fixes whose cures have the same names, one is offered."""
    cause: Cause
    harm: Harm
    summary: str
    """An imperative without a full stop."""
    effects: tuple[Effect, ...]
    cost: str = ""
    detail: str = ""
    """Sentences that follow the summary in the step."""
    command: str | None = None
    """Not set for an edit to the workload, whose command is worked out from the edit."""
    level: int = 1
    at_level: "Callable[[int], Cure] | None" = None
    beforehand: tuple[str, str] | None = None
    """The text and the command of a step that an edit to the workload depends on."""

    @property
    def text(self) -> str:
        return f"{self.summary}. {self.detail}".strip()

    @property
    def is_assumed(self) -> bool:
        return bool(effects_of([self], Assume))


Plan = tuple[Cure, ...]


def graded(at_level: Callable[[int], Cure], highest: int) -> Cure:
    """A cure with levels from 1 up. The search tries the highest, then keeps the lowest that works."""
    return at_level(highest)._replace(level=highest, at_level=at_level)


def effects_of(cures: Iterable[Cure], kind: type[E]) -> list[E]:
    return [effect for cure in cures for effect in cure.effects if isinstance(effect, kind)]


def edits_of(cures: Iterable[Cure]) -> list[Edit]:
    return [each.edit for each in effects_of(cures, EditSpec)]


def edit(change: Callable[..., None], *arguments: object) -> EditSpec:
    """An effect that calls `change(*arguments, spec)`."""
    return EditSpec(partial(change, *arguments))
