"""What an autoscaler does for a pod."""

import math
from typing import Literal, NamedTuple

from exporter.rules.framework.diagnosis import Diagnosis
from exporter.rules.framework.pool_evidence import NO_SUCH_NODE

AutoscalerState = Literal["scaling_up", "cannot_help", "none"]
Obstacle = Literal["limit", "cluster_limit", "capacity", "overdue"]


class AutoscalerStatus(NamedTuple):
    state: AutoscalerState = "none"
    message: str = ""
    obstacle: Obstacle | None = None
    """Why, by its events alone, the autoscaler cannot add the nodes, if that is no fault of the pod."""
    pool_exists: bool = False
    """The autoscaler has a pool whose nodes would take the pod."""
    pools: tuple[str, ...] = ()
    """The pools that this is about, if that is known."""
    awaited: str = ""
    """What is coming, where more is known of that than an event says."""
    hint: str = ""
    """What to check before the pod is changed."""
    for_new_node: bool = False
    """No present node suits the pod, and its blockers were judged against a pool's template instead."""
    until: float = math.inf
    """When the wait will have outlasted its usual time."""


NO_AUTOSCALER = AutoscalerStatus()


def lacks_a_kind_of_node(diagnosis: Diagnosis) -> bool:
    """Whether no present node could ever take the pod, as when its pool is scaled to zero."""
    return diagnosis.finding.cause in NO_SUCH_NODE and not diagnosis.pinned
