"""The JSON of `check` and `what-if`. These field names are a public contract."""

from typing import Literal

from pydantic import Field, JsonValue, SerializeAsAny

from exporter.output.model import Blocker, Fix, Model, NewNodes, Step

Verdict = Literal["lost", "stuck", "unknown", "scales_up", "fits"]
"""The worst first."""


class Edit(Model):
    file: str
    line: int
    field: str
    value: JsonValue
    """`None` removes the field."""


class EditingStep(Step):
    edits: list[Edit] = Field([])


class EditingFix(Fix):
    steps: list[SerializeAsAny[Step]]


class WorkloadVerdict(Model):
    namespace: str
    workload_type: str
    workload: str
    verdict: Verdict
    pods: int
    """How many it wants or, in `what-if`, how many must leave their nodes."""
    unplaced: int = 0
    blockers: list[Blocker] = Field([])
    fixes: list[EditingFix] = Field([])
    preempts: list[str] = Field([])
    """The pods that it would or might preempt, as `namespace/name`."""
    notes: list[str] = Field([])

    @property
    def name(self) -> str:
        return f"{self.workload_type} {'/'.join(filter(None, [self.namespace, self.workload]))}"


class Verdicts(Model):
    workloads: list[WorkloadVerdict]
    notes: list[str]
    """In the JSON, each workload's notes follow, with its name in front."""
    nodes_needed: list[NewNodes] = Field([])

    def with_every_note(self) -> "Verdicts":
        own = [f"{each.name}: {note}" for each in self.workloads for note in each.notes]
        return self.model_copy(update={"notes": [*self.notes, *own]})

    def fails(self, *, strict: bool) -> bool:
        failing = {"stuck", "lost", "unknown"} if strict else {"stuck", "lost"}
        return any(each.verdict in failing for each in self.workloads)
