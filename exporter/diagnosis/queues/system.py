"""What the diagnosis asks of a queueing system."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from exporter.model.cluster import Cluster
from exporter.model.quantities import AmountPairs
from exporter.model.queues import QueuedJob
from exporter.model.references import Reference
from exporter.rules.framework.cure import Cure
from exporter.rules.framework.evidence import Blocker, Evidence
from exporter.rules.framework.pending_pod import PendingPod


class QueueEvidence(Evidence, frozen=True):
    """It keeps nothing of a queue's usage, which `describe` looks up. Otherwise each admission would change
    the diagnosis of every job in the queue."""

    @property
    def is_of_local_queue(self) -> bool:
        """Whether the blocker's detail names a LocalQueue, which often has the name of its ClusterQueue."""
        return False

    def other_queue(self, blocker: Blocker, pending: PendingPod) -> str | None:
        """The queue that was probably meant, or that would take the job."""
        return None

    def fixes(self, blocker: Blocker, pending: PendingPod) -> Iterable[Cure]:
        """Alternatives, the best first. Without any, the fix is the description's step."""
        return ()


class Held(NamedTuple):
    """Why a queue does not admit a job."""

    blockers: tuple[Blocker, ...]
    """The main one first. Each has a `QueueEvidence`."""
    since: float
    """When it began to wait or, if no wait will admit it, when that came to be so."""
    cluster_queue: str = ""
    """The queue that has the quota, if it exists."""


@dataclass(frozen=True, eq=False)
class QueueSystem:
    name: str
    job_kind: type[Any]
    """The `kept_as` of its Workloads or PodGroups. Each value has a `QueuedJob` as its attribute `job`."""
    held: Callable[[str, Cluster], Held | None]
    """Gets a job's `namespace/name`, as does `depends_on`."""
    depends_on: Callable[[str, Cluster], Iterable[Hashable]]
    """What `held` reads beside the job itself, as `changes` names it."""
    changes: Callable[[Cluster, Cluster], Iterable[Hashable]]
    """What differs between an old and a new cluster, other than jobs and usage."""


class JobKey(NamedTuple):
    system: QueueSystem
    name: str
    """`namespace/name`."""

    def job_in(self, cluster: Cluster) -> QueuedJob | None:
        found = cluster.all(self.system.job_kind).get(self.name)
        return found.job if found else None


Tie = Reference | tuple[str, str]
"""What shows that two objects stand for the same pods: an owner, or a PodGroup's namespace and name."""


def tie_of(job: QueuedJob) -> Tie:
    """A PodGroup that has no owner is known only by the pod templates that name it."""
    return job.owner or (job.reference.namespace, job.reference.name)


def ties_of(owner: Reference | None, pod_group: str) -> list[Tie]:
    """For a controller that is to make pods."""
    if owner is None:
        return []
    return [owner, (owner.namespace, pod_group)] if pod_group else [owner]


class InQueue(NamedTuple):
    """Where a case waits, and for what."""

    system: str
    queue: str
    cluster_queue: str
    requests: AmountPairs
    """Of all the case's pods together."""
