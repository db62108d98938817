"""What a rule's cures may know and use. `exporter.fixes` provides it, from a simulation."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeVar

from exporter.model.changes import Assume
from exporter.model.controllers import Controller, Member, PodTemplate
from exporter.model.nodes import Node, NodeSet
from exporter.model.pods import PodInfo
from exporter.model.policies import Policies
from exporter.rules.framework.cure import Cure, Effect, Harm
from exporter.rules.framework.evidence import Blocker, Evidence
from exporter.rules.framework.node_index import NodeIndex
from exporter.rules.framework.node_infos import NodeInfos
from exporter.rules.framework.pending_pod import PendingPod

E = TypeVar("E", bound=Evidence)

MOST_NAMED = 50
"""The most nodes or pods that one command names."""


class CureContext(ABC):
    blocker: Blocker
    pod: PodInfo
    """A pod that has the blocker. It may exist only in the simulation."""
    spec: bytes
    """That pod's spec, after admission."""
    pending: PendingPod
    infos: NodeInfos
    """The nodes and their pods after the fix's earlier cures."""
    missing: int
    """How many of the workload's pods are still not ready."""
    platform_is_responsible: bool
    """The platform team is responsible for the blocker."""

    controller: Controller | None
    """The workload's top controller, if it is one of Kubernetes' own and could be read."""
    template: PodTemplate
    members: Sequence[Member]
    has_work_to_keep: bool
    """The workload has a Job that has begun, and so cannot be replaced."""
    policies: Policies
    changed_policies: Policies
    """The policies after the fix's earlier cures."""

    @property
    def index(self) -> NodeIndex:
        return self.infos.index

    def cure(self, kind: str, harm: Harm, summary: str, *effects: Effect, **words: Any) -> Cure:
        return Cure(kind, self.blocker.cause, harm, summary, effects, **words)

    def by_hand(self, harm: Harm, summary: str, **words: Any) -> Cure:
        """A person's step, whose outcome can only be assumed."""
        assumed = Assume(self.blocker.finding)
        return self.cure(f"{self.blocker.cause} by hand", harm, summary, assumed, **words)

    @abstractmethod
    def existing(self, nodes: NodeSet) -> list[Node]:
        """`nodes` without the ones that the fix adds, which have no name yet."""

    @abstractmethod
    def all_like(self, evidence: E) -> list[E]:
        """The evidence of each stuck pod of the workload that has a blocker of the same cause."""

    @abstractmethod
    def is_outgoing(self, pod: PodInfo) -> bool:
        """Whether `pod` belongs to the workload, and to an older revision than the stuck pod."""

    @abstractmethod
    def original_requests(self) -> dict[str, int]:
        """The requests of a pod made from the template before any cure."""

    @abstractmethod
    def has_guarding_taint(self, node: Node) -> bool:
        """Whether a taint keeps the workload off `node` to prevent an accident, as on the control plane."""

    @abstractmethod
    def is_kept_out_of_service(self, node: Node) -> bool:
        """Whether `node` is out of service on purpose, as during a reboot."""

    @abstractmethod
    def retry_command(self) -> str | None:
        """Wakes the controller whose pods were refused, if there is one."""

    @abstractmethod
    def add_nodes(self, like: NodeSet) -> Iterator[Cure]: ...

    @abstractmethod
    def move(self, groups: Iterable[Sequence[PodInfo]]) -> Iterator[Cure]:
        """Evicts as few of the groups as will do. Evicting one group makes way for one stuck pod."""

    @abstractmethod
    def make_room(self) -> Iterator[Cure]:
        """Preempts or evicts other pods for the resources that they request."""

    @abstractmethod
    def as_described(self) -> Cure:
        """The blocker's `Description.step`, as a cure that a person carries out."""
