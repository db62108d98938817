"""The answer for one pod."""

from collections.abc import Collection
from enum import StrEnum, auto
from typing import NamedTuple

from exporter.diagnosis.evidence import Evidence
from exporter.model.causes import Cause, Finding, Help, Responsible
from exporter.model.nodes import NodeSet


class Blocker(NamedTuple):
    """One thing that must change."""

    cause: Cause
    evidence: Evidence
    detail: str = ""
    more_nodes_help: Help | None = None
    responsible: Responsible | None = None
    """These two are set where the evidence says otherwise than the cause's usual answer."""

    @property
    def finding(self) -> Finding:
        return Finding(self.cause, self.detail)


class Step(StrEnum):
    NODES = auto()
    SELECTOR = auto()
    VOLUMES = auto()
    OFFERED = auto()
    TOLERATED = auto()
    LARGE_ENOUGH = auto()
    IN_SERVICE = auto()
    ACCEPTED = auto()


class Funnel(NamedTuple):
    """The narrowing, as far as the first step that left no node."""

    steps: tuple[tuple[Step, int], ...] = ()
    """How many nodes were left after each step that applied."""
    candidates: NodeSet = 0
    """The nodes that got furthest."""
    behind_taints: NodeSet = 0
    node_pool: str = ""


class Diagnosis(NamedTuple):
    blockers: tuple[Blocker, ...]
    """The finding first."""
    background: tuple[Finding, ...] = ()
    """What adds to the trouble, or might, without being known to block the pod."""
    funnel: Funnel = Funnel()
    pinned: bool = False
    """The pod names its node, or its volume does."""
    from_message_alone: bool = False

    @property
    def finding(self) -> Finding:
        return self.blockers[0].finding

    @property
    def contributing(self) -> list[Finding]:
        return list(dict.fromkeys([*(blocker.finding for blocker in self.blockers), *self.background]))[1:]


def resource_list(names: Collection[str]) -> str:
    """As a detail: sorted and comma-joined, and short enough for a label whatever the cluster's text."""
    return ",".join(sorted(filter(None, names))[:8])
