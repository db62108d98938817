"""Volcano's PodGroups and Queues."""

from typing import NamedTuple

from exporter.model.quantities import AmountPairs
from exporter.model.queues import QueuedJob

API_VERSION = "scheduling.volcano.sh/v1beta1"
QUEUE_ANNOTATION = "scheduling.volcano.sh/queue-name"
GROUP_ANNOTATION = "scheduling.k8s.io/group-name"


class PodGroup(NamedTuple):
    job: QueuedJob
    """Its `requests` are the minResources."""
    min_member: int = 1
    phase: str = ""
    started: int = 0
    """Its pods that run or have succeeded."""
    reason: str = ""
    message: str = ""
    """This and `reason` are the Unschedulable condition's, while it is let in and short of its minMember."""

    @property
    def is_let_in(self) -> bool:
        return self.phase not in {"", "Pending"}


class Queue(NamedTuple):
    name: str
    state: str = "Open"
    parent: str = ""
    capability: AmountPairs = ()
    guarantee: AmountPairs = ()
    deserved: AmountPairs = ()
    weight: int = 1
    changed: float = 0
    """When its spec was last written, as far as `managedFields` shows."""
    closed: float = 0
    """The latest time at which it can have been closed, if it is not open."""
    managed_by: tuple[str, ...] = ()
    """The GitOps tools and package managers that apply it."""
    allocated: AmountPairs = ()
    has_jobs: bool = False

    @property
    def is_open(self) -> bool:
        return self.state == "Open"

    def without_usage(self) -> "Queue":
        return self._replace(allocated=(), has_jobs=False)
