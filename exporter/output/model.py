"""The JSON of `explain -o json` and `/api/v1/pending`. These field names are a public contract."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict


class Model(BaseModel):
    model_config = ConfigDict(defer_build=True)


class Contributing(Model):
    reason: str
    cause: str
    detail: str


class Blocker(Contributing):
    text: str


class FunnelStep(Model):
    step: str
    nodes: int
    text: str


class Autoscaler(Model):
    state: str = "none"
    message: str = ""


class NodeRoom(Model):
    """Quantities by resource name. `used` is empty without the metrics API."""

    node: str
    allocatable: dict[str, str]
    requested: dict[str, str]
    free: dict[str, str]
    used: dict[str, str]


class Observation(Model):
    kind: Literal[
        "fully_requested",
        "fragmented",
        "larger_than_any_node",
        "limit_range",
        "fits_behind_taint",
        "fits_now",
    ]
    text: str


class Shortage(Model):
    requests: dict[str, str]
    nodes: list[NodeRoom]
    observations: list[Observation]


class NewNodes(Model):
    like: str
    count: int


class Step(Model):
    """With neither a command nor nodes to add, it is for a person."""

    cause: str
    text: str
    command: str | None = None
    add_nodes: NewNodes | None = None


class Fix(Model):
    summary: str
    cost: str
    checked: bool
    steps: list[Step]
    notes: list[str] = []
    """Why the fix is not `checked`."""

    def beyond_summary(self, step: Step) -> str:
        """The step's text, less the summary if the fix's only step merely repeats it."""
        repeats = step.text.lower().replace("; ", ". ").startswith(self.summary.lower().replace("; ", ". "))
        return step.text[len(self.summary) :].strip() if repeats and not self.steps[1:] else step.text


class Explanation(Contributing):
    verdict: str
    blockers: list[Blocker]
    """The main blocker first."""
    more_nodes_help: str
    responsible: str
    next_step: str
    contributing: list[Contributing] = []
    possible_reasons: list[str] = []
    """Other reasons that the message alone cannot rule out."""
    preemption: str = ""
    message: str = ""
    notes: list[str] = []
    fixes: list[Fix] = []
    """Only in a workload's explanation. The recommended fix first."""


class WorkloadExplanation(Explanation):
    namespace: str
    workload_type: str
    workload: str
    pod: str
    """The newest revision's pod that has waited longest. Empty for pods that were refused."""
    pods: int
    since: datetime
    priority_class: str
    node_pool: str
    funnel: list[FunnelStep]
    autoscaler: Autoscaler
    shortage: Shortage | None = None
    state: Literal["stuck", "recovering"] | None = None
    """Only in a workload's explanation, and not in a list."""
    awaited: list[str] = []
    """What a recovering workload waits for. It then has no fixes, and no blocker that is over."""


class SharedFault(Model):
    fault: str
    """What the workloads have in common, as a predicate: "do not tolerate the taint gpu"."""
    text: str
    responsible: str
    workloads: int
    namespaces: int
    pods: int


class Report(Model):
    as_of: datetime
    fresh: bool
    pods: int
    by_reason: dict[str, int]
    extent: Literal["none", "application", "platform"]
    summary: str
    shared_faults: list[SharedFault]
    workloads: list[WorkloadExplanation]
    omitted_workloads: int
    notes: list[str]
