"""Kueue's Workloads, queues, cohorts and flavors."""

from typing import NamedTuple

from exporter.model.needs import Needs, Toleration
from exporter.model.nodes import Taint
from exporter.model.quantities import AmountPairs
from exporter.model.queues import QueuedJob
from exporter.model.selectors import LabelPairs, Term

PREFIX = "kueue.x-k8s.io/"
QUEUE_LABEL, ADMISSION_GATE = f"{PREFIX}queue-name", f"{PREFIX}admission"
TOPOLOGY_GATE = f"{PREFIX}topology"


class PodSet(NamedTuple):
    name: str
    pods: int
    """Without those that have finished for good."""
    min_pods: int
    """Fewer than `pods` if it allows partial admission."""
    needs: Needs
    """Of one pod, with its limits in the place of missing requests."""
    from_limits: tuple[str, ...] = ()
    """The resources for which Kueue would rather take a LimitRange's default."""
    counted: AmountPairs | None = None
    """What Kueue charges for all the pods, after its defaults, exclusions and transformations."""


class AdmissionCheck(NamedTuple):
    name: str
    state: str
    message: str


class Waiting(NamedTuple):
    """What Kueue has written on a Workload that it has not admitted."""

    message: str = ""
    """Why it has no quota or, if it has, why it is not admitted."""
    reserved_in: str | None = None
    """The ClusterQueue, once it has its quota."""
    checks: tuple[AdmissionCheck, ...] = ()
    """Those that are not ready."""
    eviction: str = ""
    """The message of its last eviction."""
    requeue_at: float = 0
    """When its backoff ends."""
    sent_to_back: bool = False
    """Its place in the queue goes by its eviction, and not by its creation."""
    timeouts: int = 0
    """How often it has been put back, if the last time was because its pods were not ready in time."""
    is_deactivated: bool = False
    """Kueue has given up on it, for the reason in `eviction`."""


class Admission(NamedTuple):
    flavors: tuple[str, ...] = ()
    amends_the_job: bool = False
    """It was let in with fewer pods, or an admission check has added to its template."""


class KueueWorkload(NamedTuple):
    job: QueuedJob
    pod_sets: tuple[PodSet, ...]
    waiting: Waiting | None
    admission: Admission | None
    """It has either this or `waiting`."""
    since: float
    written: float
    """When Kueue last changed its verdict. Zero if that is not known."""
    priority: int
    """In the queue, which may differ from its pods'."""

    @property
    def local_queue(self) -> str:
        """As `namespace/name`."""
        return f"{self.job.reference.namespace}/{self.job.queue}"


class Inactive(NamedTuple):
    """A queue's `Active` condition, where that is false."""

    reason: str
    message: str
    since: float


class LocalQueue(NamedTuple):
    cluster_queue: str
    """Empty if it could not be decoded."""
    stop_policy: str = ""
    inactive: Inactive | None = None
    changed: float = 0
    """When its spec was last edited, if it was and that is known."""


class ResourceQuota(NamedTuple):
    resource: str
    nominal: int
    borrowing_limit: int | None = None
    lending_limit: int | None = None


class FlavorQuotas(NamedTuple):
    flavor: str
    quotas: tuple[ResourceQuota, ...]


class ResourceGroup(NamedTuple):
    """A pod set gets all of these resources from one of the flavors."""

    resources: tuple[str, ...]
    flavors: tuple[FlavorQuotas, ...]


class Cohort(NamedTuple):
    """A node of the tree in which quota is lent. A ClusterQueue is a leaf of it."""

    groups: tuple[ResourceGroup, ...] | None = ()
    """`None` if they could not be decoded, or were left out."""
    parent: str = ""
    changed: float = 0


class ClusterQueue(NamedTuple):
    quota: Cohort
    is_strict: bool = False
    stop_policy: str = ""
    namespace_selector: Term | None = None
    is_active: bool = False
    """Its status shows that it is. Without a status it is neither this nor `inactive`."""
    inactive: Inactive | None = None
    managed_by: tuple[str, ...] = ()
    usage: tuple[tuple[tuple[str, str], int], ...] = ()
    """What is reserved, by flavor and resource."""
    checks: tuple[tuple[str, tuple[str, ...]], ...] = ()
    """Its admission checks, each with the only flavors that it is for, if it names any."""
    takes_first_fit: bool = True
    """Its flavorFungibility is the default."""


class ResourceFlavor(NamedTuple):
    node_labels: LabelPairs = ()
    taints: tuple[Taint, ...] = ()
    tolerations: tuple[Toleration, ...] = ()
    """Kueue adds them to the pods."""
    topology: str = ""
