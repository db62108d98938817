"""A rule, and the one signature of its filter."""

from collections.abc import Callable, Sequence
from enum import Enum, auto
from typing import NamedTuple

from exporter.model.causes import Cause
from exporter.model.nodes import NodeSet
from exporter.model.pods import PodInfo
from exporter.rules.framework.diagnosis import Step
from exporter.rules.framework.evidence import Blocker, Description, MessageEvidence
from exporter.rules.framework.node_infos import NodeInfos
from exporter.rules.framework.pending_pod import PendingPod
from exporter.rules.framework.wording import Wording


class Phase(Enum):
    """What a filter needs to know, which decides when it runs."""

    POD = auto()
    """The pod and the objects that it names, as PreEnqueue and PreFilter do. It rules out every node or none."""
    NODES = auto()
    """`infos.index`, `infos.cluster.all(...)`, and of the pod only its needs and its claims' volumes. Pods that
    are equal in those share the result. These two phases run for every Pending pod."""
    OTHER_PODS = auto()
    """The pods on the nodes, which are read only to explain one workload. The metrics go by the scheduler's
    message instead."""


class Status(NamedTuple):
    nodes: NodeSet
    """Those that pass or, if there are blockers, those that came closest."""
    blockers: tuple[Blocker, ...] = ()
    fallback: bool = False
    """The nodes that the pod is meant for do not exist, and `nodes` are merely the others."""


Filter = Callable[[PodInfo, NodeInfos, NodeSet], Status | None]
"""Gets the nodes that earlier filters left. Returns `None` if the rule does not apply to the pod.

A filter that leaves no node returns the closest ones with its blockers, so that later filters find theirs too.
"""


class Rule(NamedTuple):
    phase: Phase
    filter: Filter
    cause: Cause | None = None
    """The one that it usually finds."""
    step: Step = Step.ACCEPTED
    """Where the funnel counts it."""
    passed: str = ""
    """What the funnel says of the nodes that pass, after their number."""
    wordings: Sequence[Wording] = ()
    """How kube-scheduler reports it."""
    describe_reported: Callable[[MessageEvidence, Blocker, PendingPod], Description | None] | None = None
    """Its sentence where only that report is known. Without one, the message is quoted."""
    goes_first: bool = False
    """In `Phase.OTHER_PODS`: the other rules look only at the nodes that this one leaves."""
