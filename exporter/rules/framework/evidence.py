"""Blockers, and the facts behind them."""

from abc import abstractmethod
from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING, NamedTuple

from msgspec import Struct

from exporter.model.causes import Cause, Finding, Help, Responsible
from exporter.model.nodes import NodeSet

if TYPE_CHECKING:
    from exporter.rules.framework.cure import Cure
    from exporter.rules.framework.cure_context import CureContext
    from exporter.rules.framework.pending_pod import PendingPod


class Description(NamedTuple):
    text: str
    """What is so."""
    step: str
    """What to do about it."""


class Evidence(Struct, frozen=True):
    """What was found. Each type puts itself into words, and suggests the changes that might cure it."""

    @abstractmethod
    def describe(self, blocker: "Blocker", pending: "PendingPod") -> Description: ...

    def cures(self, ctx: "CureContext") -> "Iterable[Cure]":
        """The simulation finds out which of them work. If none does, the fix is the description's step."""
        return ()

    @property
    def leaves_other_nodes(self) -> bool:
        """It is about nodes that are out of service, and the pod has others that are not."""
        return False


class NodeEvidence(Evidence, frozen=True):
    """Found by a rule of `Phase.NODES`."""


class OtherPodsEvidence(Evidence, frozen=True):
    """Found by a rule of `Phase.OTHER_PODS`."""

    nodes: NodeSet
    """Those that it rules out."""


class MessageEvidence(Evidence, frozen=True):
    """What only the scheduler's message shows."""

    nodes: NodeSet = 0
    """Those that it is about, if nodes were read."""
    short_of: tuple[str, ...] = ()
    by_other_pods_rule: bool = False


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

    def describe(self, pending: "PendingPod") -> Description:
        text, step = self.evidence.describe(self, pending)
        return Description(" ".join(text.split()), " ".join(step.split()))


def resource_list(names: Collection[str]) -> str:
    """As a detail: sorted and comma-joined, and short enough for a label whatever the cluster's text."""
    return ",".join(sorted(filter(None, names))[:8])
