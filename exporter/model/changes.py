"""What a person can do to the cluster. A change is a list of steps, and a step is a few of these."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from exporter.model.causes import Finding
from exporter.model.controllers import Controller, Key, Member, PodTemplate
from exporter.model.nodes import Node
from exporter.model.pods import PodInfo
from exporter.model.policies import LimitRange
from exporter.model.quantities import Amounts
from exporter.model.storage import ClaimTemplate


class Apply(NamedTuple):
    """Creates a controller, or replaces the one of that name."""

    controller: Controller


class Delete(NamedTuple):
    """A controller, with its pods."""

    key: Key


class DeletePods(NamedTuple):
    names: tuple[str, ...]


class UpdatePod(NamedTuple):
    name: str
    spec: bytes


class RecreatePod(NamedTuple):
    """One that no simulated controller makes."""

    member: Member
    template: PodTemplate


class UpdateNodes(NamedTuple):
    names: tuple[str, ...]
    update: Callable[[Node], Node]


class AddNodes(NamedTuple):
    like: str
    number: int


class Evict(NamedTuple):
    """Other workloads' pods, which then need other nodes."""

    pods: tuple[PodInfo, ...]


class Start(NamedTuple):
    """Another workload's pod, on its node."""

    pod: PodInfo


class SetQuota(NamedTuple):
    name: str
    hard: Amounts


class SetLimitRange(NamedTuple):
    item: LimitRange


class LiftQuotas(NamedTuple):
    """Each quota grows whenever nothing else would let a pod be created, which shows how much it lacks."""


class CreateClaim(NamedTuple):
    claim: ClaimTemplate


class CreateServiceAccount(NamedTuple):
    name: str


class Assume(NamedTuple):
    """Such blockers are taken to be gone, by some means that is not simulated. So it proves nothing."""

    finding: Finding


class Disregard(NamedTuple):
    """The pods of this controller are left to wait."""

    key: Key


class Wait(NamedTuple):
    """Until nothing more happens."""


class NextRun(NamedTuple):
    """Once this CronJob's Jobs have their nodes, they end, and its schedule starts another."""

    key: Key


Action = (
    Apply
    | Delete
    | DeletePods
    | UpdatePod
    | RecreatePod
    | UpdateNodes
    | AddNodes
    | Evict
    | Start
    | SetQuota
    | SetLimitRange
    | LiftQuotas
    | CreateClaim
    | CreateServiceAccount
    | Assume
    | Disregard
    | Wait
    | NextRun
)
Change = Sequence[Sequence[Action]]
