"""Pods: `Pod` is a Pending one, and `PodInfo` is any pod as the filters see it."""

from collections.abc import Hashable
from typing import NamedTuple

from exporter.model.devices import WantedClaim
from exporter.model.labels import names_its_nodes
from exporter.model.needs import NO_PREFERENCES, Needs, Preferences
from exporter.model.overdue import UNSET, OverdueAfter
from exporter.model.references import Reference, Workload
from exporter.model.selectors import Affinity, LabelPairs
from exporter.model.storage import BoundClaim, DelayedClaim

DEFAULT_SCHEDULER = "default-scheduler"
UNDECODABLE = "a field that cannot be decoded"
NOT_READY, ONLY_SIDECARS_LEFT = "NotReady", "NotCompleted"
"""Values of `PodInfo.status`. In the second, a container of a Job's pod has ended and others run on."""
TO_BE_MADE = "(new)"
"""The name of a claim that a simulated pod gets from its template."""


class DeviceClaim(NamedTuple):
    name: str
    """Empty until the ResourceClaim has been made from its template."""
    template: str = ""


class Exit(NamedTuple):
    code: int
    reason: str = ""
    message: str = ""
    """The runtime's error if the container never ran. Otherwise its own output, which may hold secrets."""

    @property
    def never_ran(self) -> bool:
        return self.reason in {"StartError", "ContainerCannotRun"}


class Container(NamedTuple):
    """A container that its pod still waits for."""

    name: str
    image: str = ""
    is_init: bool = False
    running: bool = False
    waiting: str = ""
    message: str = ""
    last_exit: Exit | None = None


class Pod(NamedTuple):
    uid: str
    namespace: str
    name: str
    workload: Workload
    """As far as the pod itself shows. `Cluster.workloads` may know better."""
    created: float
    since: float
    owner: Reference | None = None
    labels: LabelPairs = ()
    """Only the labels that name its workload or its owners, or that its own rules select by."""
    revision: str = ""
    """Equal for the pods of one version of a workload's template."""
    ungated: bool = False
    priority_class: str = ""
    priority: int = 0
    needs: Needs = Needs()
    defaulted_requests: str = ""
    """The requests that a LimitRange filled in, as LimitRanger's annotation words them."""
    claims: tuple[str, ...] = ()
    device_claims: tuple[DeviceClaim, ...] = ()
    gang: str = ""
    pod_group: str = ""
    """The name of its Volcano PodGroup, or of its Kueue Workload if several pods share one."""
    overdue_after: OverdueAfter = UNSET
    gates: tuple[str, ...] = ()
    scheduler: str = DEFAULT_SCHEDULER
    condition_reason: str = ""
    message: str = ""
    nominated_node: str = ""
    node: str = ""
    containers: tuple[Container, ...] = ()
    """In the order in which they start. Empty until the kubelet reports."""
    sandbox_ready: bool = False
    unreadable: str = ""
    """Why the pod was not decoded: the exporter's limit that it is past, or `UNDECODABLE`."""

    def equivalence_key(self) -> Hashable:
        """Equal for the pods of an equivalence class, which differ only in name and age."""
        return self.namespace, self.workload, self[_AFTER_AGE:]


_AFTER_AGE = Pod._fields.index("since") + 1


class PodInfo(NamedTuple):
    """A pod of any phase, as the filters see it."""

    namespace: str = ""
    name: str = ""
    workload: Workload = Workload("", "")
    node: str = ""
    labels: LabelPairs = ()
    needs: Needs = Needs()
    claims: tuple[str, ...] = ()
    priority: int = 0
    terminating: bool = False
    static: bool = False
    grace_ends: float = 0
    """When a terminating pod's grace period ends."""
    preempts: bool = True
    runs_to_completion: bool = False
    gates: tuple[str, ...] = ()
    device_claims: tuple[DeviceClaim, ...] = ()
    bound_claims: tuple[BoundClaim, ...] | None = ()
    """The claims whose volume only some nodes can reach. `None` if volumes cannot be read."""
    delayed_claims: tuple[DelayedClaim, ...] = ()
    created: float = 0
    status: str = ""
    """As kubectl's STATUS column, such as CrashLoopBackOff. Empty while the pod runs and is ready."""
    wanted_claims: tuple[WantedClaim, ...] = ()
    """In place of `device_claims`, for a pod that stands for its equivalence class."""
    preferences: Preferences = NO_PREFERENCES
    """Only of a pod whose whole spec was read."""

    @property
    def key(self) -> tuple[str, str]:
        return self.namespace, self.name

    @property
    def stays_with_its_node(self) -> bool:
        return self.static or self.workload.type == "daemonset"

    @property
    def requests(self) -> dict[str, int]:
        """The pod's requests, with the pod slot that it takes."""
        return {**dict(self.needs.requests), "pods": 1000}

    @property
    def volume_affinities(self) -> list[Affinity]:
        return [affinity for claim in self.bound_claims or () for affinity in claim.affinities]

    @property
    def affinities(self) -> list[Affinity]:
        """The pod's own, and its volumes'."""
        return [*self.needs.affinities, *self.volume_affinities]

    @property
    def pinned(self) -> bool:
        allocated = (affinity for claim in self.wanted_claims for affinity in claim.allocated_on or ())
        return names_its_nodes((*self.affinities, *allocated))
