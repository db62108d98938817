"""What is kept of each Kubernetes object. Times are Unix seconds."""

from collections.abc import Mapping
from enum import StrEnum
from typing import NamedTuple

Amounts = Mapping[str, int]
"""Resource name to thousandths of its unit, so that every quantity is a whole number."""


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


class Needs(NamedTuple):
    """What a pod asks of a node. Replicas share one, and so share their diagnosis."""

    affinities: tuple[Affinity, ...] = ()
    """The node selector and the required node affinity. All must hold."""
    tolerations: tuple[Toleration, ...] = ()
    requests: tuple[tuple[str, int], ...] = ()


class Reference(NamedTuple):
    api_version: str
    kind: str
    namespace: str
    name: str
    uid: str = ""


class Workload(NamedTuple):
    type: str
    name: str


class Pod(NamedTuple):
    uid: str
    namespace: str
    name: str
    workload: Workload
    """As far as the pod itself shows it."""
    created: float
    since: float
    owner: Reference | None = None
    ungated: bool = False
    priority_class: str = ""
    priority: int = 0
    needs: Needs = Needs()
    defaulted_requests: str = ""
    """What a LimitRange filled in, in its own words."""
    claims: tuple[str, ...] = ()
    device_claims: tuple[str, ...] = ()
    """An empty name is a claim that has not been made from its template yet."""
    gates: tuple[str, ...] = ()
    scheduler: str = "default-scheduler"
    condition_reason: str = ""
    message: str = ""
    nominated: bool = False
    node: str = ""
    container_waits: tuple[str, ...] = ()
    init_started: bool = False
    """An init container has run, and the pod is not yet initialized."""
    sandbox_ready: bool = False


class Node(NamedTuple):
    name: str
    labels: Mapping[str, str]
    taints: tuple[Taint, ...]
    """Those that keep pods away, with a cordon among them."""
    allocatable: Amounts
    offers: frozenset[str] = frozenset()
    ready: bool = True
    created: float = 0


class Room(NamedTuple):
    """How full a node is."""

    node: Node
    requested: Amounts
    used: Amounts

    def free(self, resource: str) -> int:
        return max(0, self.node.allocatable.get(resource, 0) - self.requested.get(resource, 0))


class Claim(NamedTuple):
    storage_class: str | None
    volume: str = ""
    bound: bool = False
    lost: bool = False
    deleting: bool = False
    node_selected: bool = False


class Volume(NamedTuple):
    affinities: tuple[Affinity, ...] = ()


class StorageClass(NamedTuple):
    waits_for_pod: bool
    default: bool = False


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
    FAILED_SANDBOX = "FailedCreatePodSandBox"


class Event(NamedTuple):
    subject: Reference
    reason: str
    message: str
    reporter: str
    first: float
    last: float


class Controller(NamedTuple):
    """A ReplicaSet, StatefulSet, DaemonSet, Job or ReplicationController."""

    workload: Workload
    missing: int = 0
    """Pods that it wants now and has not created."""
    priority_class: str = ""
    one_at_a_time: bool = False
    failing_since: float | None = None
    """From the ReplicaFailure condition, on the kinds that have one."""


REFUSAL_LIFETIME = 25 * 60
"""Controllers retry at most 1,000 s apart, and the event recorder may then hold back for 300 s."""


class Refusal(NamedTuple):
    """A controller that was refused a pod, with what has happened to it since."""

    event: Event
    controller: Controller
    first_refused: float
    last_created: float = 0
    last_satisfied: float = 0


class Cluster(NamedTuple):
    """Everything known at one moment. `None` means that the exporter may not read that kind."""

    pods: Mapping[str, Pod]
    nodes: Mapping[str, Node] | None = None
    claims: Mapping[str, Claim] | None = None
    """By `namespace/name`."""
    volumes: Mapping[str, Volume] | None = None
    storage_classes: Mapping[str, StorageClass] | None = None
    pod_events: tuple[Event, ...] = ()
    refusals: tuple[Refusal, ...] = ()
    workloads: Mapping[Reference, Workload] = {}
    """What the pods' owners belong to, where the pods do not show it."""
    missing_device_claims: frozenset[Reference] = frozenset()


def device_claim_references(pod: Pod) -> list[Reference]:
    return [Reference("resource.k8s.io", "ResourceClaim", pod.namespace, n) for n in pod.device_claims if n]
