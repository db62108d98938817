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
    """The pod and the objects that it names, like PreEnqueue and PreFilter. Rejects all nodes or none."""
    NODES = auto()
    """`infos.index` and the watched kinds. An equivalence class shares the result, so the pod has only its
    needs and its claims' volumes: no namespace, name or labels. This and `POD` run for every Pending pod."""
    OTHER_PODS = auto()
    """The whole pod, the pods on the nodes and the kinds that are listed on demand. These are read only to
    explain one workload, so the metrics go by the rule's wordings instead."""


class Status(NamedTuple):
    nodes: NodeSet
    """The nodes that pass or, if there are blockers, the nodes that came closest."""
    blockers: tuple[Blocker, ...] = ()
    fallback: bool = False
    """The nodes that the pod is meant for do not exist, and `nodes` are merely the rest of the cluster."""


Filter = Callable[[PodInfo, NodeInfos, NodeSet], Status | None]
"""Gets the nodes that earlier filters left. Returns `None` if the rule does not apply to the pod.

A filter that leaves no node returns the closest nodes with its blockers, so later filters find theirs too.
Where several filters each reject some of the nodes, each is called again with its share, to give its blocker.
"""


class Rule(NamedTuple):
    phase: Phase
    filter: Filter
    cause: Cause | None = None
    """The cause that the rule usually finds."""
    step: Step = Step.ACCEPTED
    """The step of the funnel that counts the nodes which pass."""
    passed: str = ""
    """What the funnel says of the nodes that pass, after their number."""
    wordings: Sequence[Wording] = ()
    """How kube-scheduler's message reports the rule."""
    describe_reported: Callable[[MessageEvidence, Blocker, PendingPod], Description | None] | None = None
    """Describes a blocker that is known only from that message. By default, the message is quoted."""
    reads: Sequence[type] = ()
    """What the filter takes from `infos.cluster.all`. No fix is checked while one of these is unread."""
    goes_first: bool = False
    """In `Phase.OTHER_PODS`: later filters get only the nodes that pass this one."""
