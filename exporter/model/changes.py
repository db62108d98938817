"""What a person can do to the cluster. A change is a list of steps, and a step is a few of these."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from exporter.model.causes import Finding
from exporter.model.controllers import Controller, Key, Member, PodTemplate
from exporter.model.devices import ResourceClaimTemplate
from exporter.model.nodes import Node
from exporter.model.pods import PodInfo
from exporter.model.policies import LimitRange
from exporter.model.quantities import AmountPairs, Amounts
from exporter.model.storage import ClaimTemplate


class Apply(NamedTuple):
    """Creates a controller, or replaces the one of that name."""

    controller: Controller


class Delete(NamedTuple):
    """Deletes a controller, with its pods."""

    key: Key


class DeletePods(NamedTuple):
    names: tuple[str, ...]


class UpdatePod(NamedTuple):
    name: str
    spec: bytes


class RecreatePod(NamedTuple):
    """Replaces a pod that no simulated controller would create again."""

    member: Member
    template: PodTemplate


class UpdateNodes(NamedTuple):
    names: tuple[str, ...]
    update: Callable[[Node], Node]


class AddNodes(NamedTuple):
    like: str
    number: int


class Evict(NamedTuple):
    """Evicts other workloads' pods, which then need other nodes."""

    pods: tuple[PodInfo, ...]


class Start(NamedTuple):
    """Starts another workload's pod, on the node that the pod names."""

    pod: PodInfo


class SetQuota(NamedTuple):
    name: str
    hard: Amounts


class SetLimitRange(NamedTuple):
    item: LimitRange


class SetPoolLimits(NamedTuple):
    """Changes some of a NodePool's limits, or a static pool's replicas."""

    pool: str
    limits: AmountPairs
    replicas: int | None = None


class LiftQuotas(NamedTuple):
    """Grows each quota whenever it alone keeps a pod from being created, which shows how much it lacks."""


class CreateClaim(NamedTuple):
    claim: ClaimTemplate


class CreateClaimTemplate(NamedTuple):
    name: str
    template: ResourceClaimTemplate


class ReserveVolume(NamedTuple):
    """Points a volume's claimRef at a claim, which then binds it."""

    volume: str
    claim: str
    """As `namespace/name`."""


class CreateServiceAccount(NamedTuple):
    name: str


class Assume(NamedTuple):
    """Treats the blockers with this finding as cured, by means that are not simulated, so proves nothing."""

    finding: Finding


class Disregard(NamedTuple):
    """The pods of this controller are left to wait."""

    key: Key


class Wait(NamedTuple):
    """Lets the simulation run until nothing more happens."""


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
    | SetPoolLimits
    | LiftQuotas
    | CreateClaim
    | CreateClaimTemplate
    | ReserveVolume
    | CreateServiceAccount
    | Assume
    | Disregard
    | Wait
    | NextRun
)
Change = Sequence[Sequence[Action]]
