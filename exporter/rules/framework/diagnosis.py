"""All that the rules and the scheduler's message say of one pod."""

from enum import StrEnum, auto
from typing import NamedTuple

from exporter.model.causes import Finding
from exporter.model.devices import WantedClaim
from exporter.model.nodes import NodeSet
from exporter.rules.framework.evidence import Blocker


class Step(StrEnum):
    """A step of the `Funnel`. These names are in the JSON."""

    NODES = auto()
    SELECTOR = auto()
    VOLUMES = auto()
    OFFERED = auto()
    TOLERATED = auto()
    LARGE_ENOUGH = auto()
    IN_SERVICE = auto()
    ACCEPTED = auto()


class Funnel(NamedTuple):
    """How the filters narrowed the nodes down, as far as the first step that left none."""

    steps: tuple[tuple[Step, int], ...] = ()
    """How many nodes were left after each step that applied."""
    candidates: NodeSet = 0
    """The nodes that got furthest."""
    behind_taints: NodeSet = 0
    """The nodes in service that only an untolerated taint ruled out."""
    node_pool: str = ""


class Diagnosis(NamedTuple):
    blockers: tuple[Blocker, ...]
    """The main blocker comes first: it gives the pod's `finding`."""
    background: tuple[Finding, ...] = ()
    """What adds to the trouble, or might, without being known to block the pod."""
    funnel: Funnel = Funnel()
    pinned: bool = False
    """The pod or its local volume names the nodes that it may use."""
    from_message_alone: bool = False
    claims_of_a_new_node: tuple[WantedClaim, ...] = ()
    """Its ResourceClaims, if a new node like its candidates is known to bring devices for them."""

    @property
    def finding(self) -> Finding:
        return self.blockers[0].finding

    @property
    def contributing(self) -> list[Finding]:
        return list(dict.fromkeys([*(blocker.finding for blocker in self.blockers), *self.background]))[1:]
