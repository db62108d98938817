"""The steps of a fix: what a person reads and pastes, each beside the actions that simulate it."""

from dataclasses import dataclass, field
from typing import NamedTuple

from exporter.model.causes import Cause
from exporter.model.changes import Action, AddNodes
from exporter.rules.framework.cure import Harm

_DECIDE = "Only a person may decide to, so there is no command."


class FieldEdit(NamedTuple):
    """A change to one field of a manifest."""

    file: str
    line: int
    field: str
    value: object
    """`None` removes the field."""
    is_only_live: bool = False
    """The manifest does not have the field that is to go."""


class FixStep(NamedTuple):
    cause: Cause
    text: str
    command: str | None = None
    add_nodes: AddNodes | None = None
    edits: tuple[FieldEdit, ...] = ()


@dataclass
class Steps:
    printed: list[FixStep] = field(default_factory=list)
    change: list[list[Action]] = field(default_factory=list)
    costs: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    harm: int = 0
    """The harm that the steps add to that of the cures."""
    awaits_a_person: bool = False
    """An edit has no command. Later steps then get none: pasted too early, they replace pods for nothing."""

    def add(
        self, cause: Cause, text: str, *actions: Action, command: str | None = None, guard: str = ""
    ) -> None:
        if guard:
            text, command = f"{text} {guard} {_DECIDE}", None
            self.doubts.append(guard)
            self.harm += Harm.SACRIFICE
        new_nodes = next((each for each in actions if isinstance(each, AddNodes)), None)
        self.printed.append(FixStep(cause, text, command, new_nodes))
        if actions:
            self.change.append(list(actions))
