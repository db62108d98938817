"""What is kept of each Kubernetes object. Times are Unix seconds."""

import math
from collections.abc import Hashable, Mapping
from enum import StrEnum
from typing import Literal, NamedTuple

Amounts = Mapping[str, int]
"""Resource name to thousandths of its unit, so that every quantity is a whole number."""


NodeSet = int
"""One bit for each node of a `NodeIndex`, so that a step over 5,000 nodes is one integer operation."""


class Requirement(NamedTuple):
    key: str
    operator: str
    values: tuple[str, ...] = ()
    is_field: bool = False


Term = tuple[Requirement, ...]
"""A node must meet every requirement of a term."""

Affinity = tuple[Term, ...]
"""A node must match at least one term."""


class Taint(NamedTuple):
    key: str
    value: str = ""
    effect: str = "NoSchedule"


class Toleration(NamedTuple):
    key: str = ""
    operator: str = "Equal"
    value: str = ""
    effect: str = ""


LabelPairs = tuple[tuple[str, str], ...]


class PodRule(NamedTuple):
    """A required rule about where other pods are."""

    kind: Literal["affinity", "anti_affinity", "spread"]
    topology_key: str
    selector: Term | None = None
    """An empty one selects every pod, and a missing one none."""
    namespaces: tuple[str, ...] = ()
    namespace_selector: Term | None = None
    """With neither, it is about its pod's own namespace."""
    same_keys: tuple[str, ...] = ()
    other_keys: tuple[str, ...] = ()
    """matchLabelKeys and mismatchLabelKeys."""
    max_skew: int = 1
    min_domains: int = 0
    honours_affinity: bool = True
    honours_taints: bool = False


class HostPort(NamedTuple):
    number: int
    protocol: str = "TCP"
    address: str = ""
    """Empty for all of the node's."""

    def __str__(self) -> str:
        return f"{self.number}/{self.protocol}"

    def clashes_with(self, other: "HostPort") -> bool:
        return self[:2] == other[:2] and (
            self.address == other.address or not (self.address and other.address)
        )


class TinyMemory(NamedTuple):
    """Less memory than any process needs, which only a wrong unit explains."""

    container: str
    is_limit: bool
    amount: int


class Needs(NamedTuple):
    """What a pod asks of a node. Replicas share one, and so share their diagnosis."""

    affinities: tuple[Affinity, ...] = ()
    """The node selector and the required node affinity. All must hold."""
    tolerations: tuple[Toleration, ...] = ()
    requests: tuple[tuple[str, int], ...] = ()
    """With the overhead."""
    overhead: tuple[tuple[str, int], ...] = ()
    runtime_class: str = ""
    host_ports: tuple[HostPort, ...] = ()
    rules: tuple[PodRule, ...] = ()
    tiny_memory: tuple[TinyMemory, ...] = ()


class Reference(NamedTuple):
    api_version: str
    kind: str
    namespace: str
    name: str
    uid: str = ""


class Workload(NamedTuple):
    type: str
    name: str


class DeviceClaim(NamedTuple):
    name: str
    """Empty until it has been made from its template."""
    template: str = ""


class Exit(NamedTuple):
    code: int
    reason: str = ""
    message: str = ""
    """The runtime's words if it never ran. Otherwise its own output, which may hold secrets."""

    @property
    def never_ran(self) -> bool:
        return self.reason in {"StartError", "ContainerCannotRun"}


class Container(NamedTuple):
    """One that its pod still waits for."""

    name: str
    image: str = ""
    is_init: bool = False
    running: bool = False
    waiting: str = ""
    message: str = ""
    last_exit: Exit | None = None


DEFAULT_SCHEDULER = "default-scheduler"


class Pod(NamedTuple):
    uid: str
    namespace: str
    name: str
    workload: Workload
    """As far as the pod itself shows it."""
    created: float
    since: float
    owner: Reference | None = None
    labels: LabelPairs = ()
    """Only those that name its workload or its owners, or that its own rules go by."""
    revision: str = ""
    """Equal for the pods of one version of a workload's template."""
    ungated: bool = False
    priority_class: str = ""
    priority: int = 0
    needs: Needs = Needs()
    defaulted_requests: str = ""
    """What a LimitRange filled in, in its own words."""
    claims: tuple[str, ...] = ()
    device_claims: tuple[DeviceClaim, ...] = ()
    gang: str = ""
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
    """The limit that it is past, or `UNDECODABLE`."""

    def likeness(self) -> Hashable:
        """All but its name and age."""
        return self.namespace, self.workload, self[_AFTER_AGE:]


_AFTER_AGE = Pod._fields.index("since") + 1
UNDECODABLE = "a field that cannot be decoded"


class PodInfo(NamedTuple):
    """A pod as other pods see it. Only the closer look reads these."""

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
    """Of a terminating pod."""
    preempts: bool = True
    runs_to_completion: bool = False

    @property
    def key(self) -> tuple[str, str]:
        return self.namespace, self.name

    @property
    def stays_with_its_node(self) -> bool:
        return self.static or self.workload.type == "daemonset"


class Node(NamedTuple):
    name: str
    labels: Mapping[str, str]
    taints: tuple[Taint, ...]
    """Those that keep pods away, with a cordon among them."""
    allocatable: Amounts
    offers: frozenset[str] = frozenset()
    ready: bool = True
    created: float = 0
    ready_since: float = 0
    bare_cordon: bool = False
    """The node controller is yet to turn its cordon into a taint."""


class Room(NamedTuple):
    """How full a node is."""

    node: Node
    requested: Amounts
    used: Amounts

    def free(self, resource: str) -> int:
        return max(0, self.node.allocatable.get(resource, 0) - self.requested.get(resource, 0))


class ClaimRequest(NamedTuple):
    """What a volume must be like for a claim."""

    size: int = 0
    access_modes: tuple[str, ...] = ("ReadWriteOnce",)
    volume_mode: str = "Filesystem"
    selector: Term | None = None
    fields: tuple[str, ...] = ()
    """The names of those that its spec sets."""


class Claim(NamedTuple):
    storage_class: str | None
    volume: str = ""
    bound: bool = False
    lost: bool = False
    deleting: bool = False
    node_selected: bool = False
    provisioner: str = ""
    """The one that it has been handed to."""
    for_one_pod: bool = False
    for_one_node: bool = False
    request: ClaimRequest | None = None
    """Kept only until it has a volume."""


class FreeVolume(NamedTuple):
    """What a claim goes by in choosing a volume."""

    size: int
    access_modes: tuple[str, ...]
    volume_mode: str
    labels: LabelPairs
    reserved_for: str
    """A claim, as `namespace/name`."""


class Volume(NamedTuple):
    affinities: tuple[Affinity, ...] = ()
    free_in_class: str | None = None
    """Its storage class, while a claim may still bind it."""
    driver: str = ""
    attaches_to_one_node: bool = False
    free: FreeVolume | None = None


class StorageClass(NamedTuple):
    waits_for_pod: bool
    default: bool = False
    provisioner: str = ""
    """Empty if its volumes are made by hand."""
    affinities: tuple[Affinity, ...] = ()
    """Where it may provision."""


class PodEvent(StrEnum):
    """The reasons of the events about pods that are kept."""

    FAILED_SCHEDULING = "FailedScheduling"
    KAI_VERDICT = "Unschedulable"
    YUNIKORN_NEWS = "Informational"
    TRIGGERED_SCALE_UP = "TriggeredScaleUp"
    NOT_TRIGGER_SCALE_UP = "NotTriggerScaleUp"
    FAILED_SCALE_UP = "FailedScaleUp"
    NOMINATED = "Nominated"
    NETWORK_NOT_READY = "NetworkNotReady"
    FAILED_ATTACH = "FailedAttachVolume"
    FAILED_MOUNT = "FailedMount"
    FAILED_MAP = "FailedMapVolume"
    ATTACHED = "SuccessfulAttachVolume"
    FAILED_DEVICES = "FailedPrepareDynamicResources"
    FAILED_CGROUP = "FailedCreatePodContainer"
    FAILED_SANDBOX = "FailedCreatePodSandBox"
    NO_PULL_SECRET = "FailedToRetrieveImagePullSecret"
    PULLING = "Pulling"
    FAILED = "Failed"


class Event(NamedTuple):
    subject: Reference
    reason: str
    message: str
    reporter: str
    first: float
    last: float


class ControllerStatus(NamedTuple):
    """A ReplicaSet, StatefulSet, DaemonSet, Job or ReplicationController."""

    workload: Workload
    missing: int = 0
    """Pods that it wants now and has not created."""
    priority_class: str = ""
    next_pod: str = ""
    """Of a StatefulSet that creates its pods one at a time."""
    failing_since: float | None = None
    """From the ReplicaFailure condition, on the kinds that have one."""
    revision: int = 0
    """A ReplicaSet's place in its Deployment's history."""
    pod_labels: LabelPairs = ()


MOST_NAMESPACES = 100
"""That may be watched one by one. Their 400 connections take some 150 MiB."""

REFUSAL_LIFETIME = 25 * 60
"""Controllers retry at most 1,000 s apart, and the event recorder may then hold back for 300 s."""


class Refusal(NamedTuple):
    """A controller that was refused a pod, with what has happened to it since."""

    event: Event
    controller: ControllerStatus
    first_refused: float
    last_created: float = 0
    last_satisfied: float = 0
    known_until: float = math.inf
    """Set once its controller has gone unread for too long."""


class Cluster(NamedTuple):
    """Everything known at one moment. `None` means that the exporter may not read that kind."""

    pods: Mapping[str, Pod]
    nodes: Mapping[str, Node] | None = None
    claims: Mapping[str, Claim] | None = None
    """By `namespace/name`."""
    volumes: Mapping[str, Volume] | None = None
    storage_classes: Mapping[str, StorageClass] | None = None
    namespaces: Mapping[str, LabelPairs] = {}
    """Their labels that alerts are to carry."""
    pod_events: Mapping[tuple[str, str], Mapping[str, Event]] = {}
    """By their own namespace and their pod's UID, so that no other namespace can speak of a pod."""
    refusals: tuple[Refusal, ...] = ()
    workloads: Mapping[Reference, Workload] = {}
    """What the pods' owners belong to, where the pods do not show it."""
    revisions: Mapping[Reference, int] = {}
    """Of the ReplicaSets of a Deployment that has Pending pods in several."""
    unusable_device_claims: Mapping[Reference, Literal["missing", "deleting"]] = {}
    unread_claims: frozenset[str] = frozenset()
    """The namespaces that `claims` leaves out."""
    out_of_sight: Mapping[str, float] = {}
    """The namespaces whose pods are as they last were, and when that was."""


def device_claim_reference(pod: Pod, claim: DeviceClaim) -> Reference:
    return Reference("resource.k8s.io", "ResourceClaim", pod.namespace, claim.name)
