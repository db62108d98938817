"""The table of kinds. The watches, the reads on demand, dumps and the chart's RBAC all come from it."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Flag, auto
from functools import cached_property, partial
from pkgutil import resolve_name

from exporter.kube.decode import policies, storage
from exporter.kube.decode.common import Object
from exporter.kube.decode.controllers import ControllerObject, CreationObject
from exporter.kube.decode.cordons import CordonObject
from exporter.kube.decode.events import EventObject
from exporter.kube.decode.nodes import NodeObject, NodeUsageObject
from exporter.kube.decode.pod_infos import PodInfoObject
from exporter.kube.decode.pods import BindingObject, PodObject
from exporter.model import kueue
from exporter.model.controllers import WorkloadObjects
from exporter.model.devices import DeviceClass, DeviceTaintRule, ResourceSlice
from exporter.model.node_pools import NODE_CLASSES, NodeClaim, NodePool
from exporter.model.policies import HorizontalPodAutoscaler, PriorityClass, Quota, RuntimeClass
from exporter.model.references import Reference
from exporter.model.storage import CsiDriver, StorageClass
from exporter.model.volcano import API_VERSION as VOLCANO
from exporter.model.volcano import PodGroup, Queue

Decoder = type[Object] | str
"""Given as `module:Class` of `kube/decode/`, it is imported only once there is such an object to decode."""


def _imported(decoder: Decoder) -> type[Object]:
    return resolve_name(f"exporter.kube.decode.{decoder}") if isinstance(decoder, str) else decoder


class Read(Flag):
    """How a kind is read, which decides the verbs that the chart grants."""

    WATCH = auto()
    """Always kept current: `list` and `watch`."""
    GET_IF_NAMESPACED = auto()
    """`get`, in place of the watch that --namespaced rules out. A Role can grant that for its namespace."""
    GET = auto()
    """One object at a time, while a pod that is stuck or refused refers to it."""
    GET_ON_DEMAND = auto()
    """`get`, for a workload's explanation."""
    LIST_ON_DEMAND = auto()
    """`list`, for a workload's explanation."""


@dataclass(frozen=True, eq=False)
class Kind:
    name: str
    api_version: str
    decoded_by: Decoder
    """Its method `value` gives what is kept of an object."""
    read: Read
    namespaced: bool = False
    other_decoders: tuple[Decoder, ...] = ()
    """Those that some reads use instead. A dump holds the fields that any of the decoders names."""
    all_namespaces: bool = False
    """Every namespace's objects bear on a pod, so they are listed together, which takes a ClusterRole."""
    optional: bool = False
    """Not every cluster serves the kind. It is found by discovery and read in the version that the server
    prefers, so its decoder must take them all. While it cannot be read, answers have a note."""
    kept_as: type | None = None
    """The type of the decoded values. Setting it is enough to make them available as
    `Cluster.all(kept_as)`."""
    needed_by: Callable[[WorkloadObjects], object] = lambda _: True
    """For a kind with `kept_as`: whether it bears on this workload. If not, it is neither listed for the
    workload's explanation, nor missed there."""
    seldom_empty: bool = False
    """If what `kubectl get` wrote has none, the kind was probably left out, so it counts as unread."""
    irregular_plural: str = ""

    @cached_property
    def decoder(self) -> type[Object]:
        return _imported(self.decoded_by)

    @cached_property
    def decoders(self) -> tuple[type[Object], ...]:
        return self.decoder, *map(_imported, self.other_decoders)

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    @property
    def plural(self) -> str:
        return self.irregular_plural or plural_of(self.name)

    @property
    def resource(self) -> str:
        """Its name for people. Other projects' names, such as `queues`, are unique only with their group."""
        return (
            self.plural
            if is_built_in(self.group) and not self.irregular_plural
            else f"{self.plural}.{self.group}"
        )

    @property
    def is_read_by_namespace(self) -> bool:
        return self.namespaced and not self.all_namespaces

    def reference(self, namespace: str, name: str, uid: str = "") -> Reference:
        return Reference(self.api_version, self.name, namespace, name, uid)


def is_built_in(group: str) -> bool:
    return "." not in group or group.endswith(".k8s.io")


def plural_of(kind: str) -> str:
    name = kind.lower()
    return f"{name[:-1]}ies" if name.endswith("y") else f"{name}es" if name.endswith("s") else f"{name}s"


def collection_path(api_version: str, namespace: str, plural: str) -> str:
    root = f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"
    return f"{root}/namespaces/{namespace}/{plural}" if namespace else f"{root}/{plural}"


_STORAGE, _ADMISSION = "storage.k8s.io/v1", "admissionregistration.k8s.io/v1"
_LIST = Read.LIST_ON_DEMAND
_WORKLOAD = "workloads:WorkloadObject"
_WHOLE = (_WORKLOAD,)
_of_devices = partial(
    Kind,
    api_version="resource.k8s.io/v1",
    read=Read.WATCH,
    optional=True,
    needed_by=lambda workload: workload.has_device_claims,
)

KINDS = (
    POD := Kind(
        "Pod",
        "v1",
        PodObject,
        Read.WATCH,
        namespaced=True,
        other_decoders=(PodInfoObject, "workloads:MemberObject", BindingObject, CreationObject),
    ),
    NODE := Kind("Node", "v1", NodeObject, Read.WATCH, other_decoders=(CordonObject,)),
    CLAIM := Kind("PersistentVolumeClaim", "v1", storage.ClaimObject, Read.WATCH, namespaced=True),
    VOLUME := Kind("PersistentVolume", "v1", storage.VolumeObject, Read.WATCH),
    EVENT := Kind("Event", "v1", EventObject, Read.WATCH, namespaced=True),
    Kind("StorageClass", _STORAGE, storage.StorageClassObject, Read.WATCH, kept_as=StorageClass),
    # Dynamic Resource Allocation
    RESOURCE_CLAIM := _of_devices(
        "ResourceClaim",
        decoded_by="devices:ResourceClaimObject",
        read=Read.GET | _LIST,
        namespaced=True,
        all_namespaces=True,
    ),
    CLAIM_TEMPLATE := _of_devices(
        "ResourceClaimTemplate",
        decoded_by="devices:ResourceClaimTemplateObject",
        read=Read.GET | _LIST,
        namespaced=True,
    ),
    _of_devices("DeviceClass", decoded_by="devices:DeviceClassObject", kept_as=DeviceClass),
    _of_devices("ResourceSlice", decoded_by="devices:ResourceSliceObject", kept_as=ResourceSlice),
    _of_devices("DeviceTaintRule", decoded_by="devices:DeviceTaintRuleObject", kept_as=DeviceTaintRule),
    # Controllers
    Kind("DaemonSet", "apps/v1", ControllerObject, Read.GET | _LIST, namespaced=True, other_decoders=_WHOLE),
    Kind("ReplicaSet", "apps/v1", ControllerObject, Read.GET, namespaced=True, other_decoders=_WHOLE),
    Kind("StatefulSet", "apps/v1", ControllerObject, Read.GET, namespaced=True, other_decoders=_WHOLE),
    Kind("Job", "batch/v1", ControllerObject, Read.GET, namespaced=True, other_decoders=_WHOLE),
    Kind("ReplicationController", "v1", ControllerObject, Read.GET, namespaced=True, other_decoders=_WHOLE),
    Kind("Deployment", "apps/v1", _WORKLOAD, Read.GET_ON_DEMAND, namespaced=True),
    Kind("CronJob", "batch/v1", _WORKLOAD, Read.GET_ON_DEMAND, namespaced=True),
    # Admission
    NAMESPACE := Kind(
        "Namespace",
        "v1",
        policies.NamespaceObject,
        _LIST | Read.WATCH | Read.GET_IF_NAMESPACED,
        other_decoders=(policies.OwnNamespaceObject,),
        seldom_empty=True,
    ),
    QUOTA := Kind("ResourceQuota", "v1", policies.QuotaObject, _LIST, namespaced=True, kept_as=Quota),
    LIMIT_RANGE := Kind("LimitRange", "v1", policies.LimitRangeObject, _LIST, namespaced=True),
    SERVICE_ACCOUNT := Kind(
        "ServiceAccount", "v1", policies.ServiceAccountObject, _LIST, namespaced=True, seldom_empty=True
    ),
    Kind(
        "PriorityClass",
        "scheduling.k8s.io/v1",
        policies.PriorityClassObject,
        _LIST,
        kept_as=PriorityClass,
        seldom_empty=True,
    ),
    Kind(
        "RuntimeClass",
        "node.k8s.io/v1",
        policies.RuntimeClassObject,
        _LIST,
        kept_as=RuntimeClass,
        needed_by=lambda workload: workload.values_of("runtimeClassName"),
        seldom_empty=True,
    ),
    MUTATING_WEBHOOKS := Kind("MutatingWebhookConfiguration", _ADMISSION, "webhooks:MutatingObject", _LIST),
    VALIDATING_WEBHOOKS := Kind(
        "ValidatingWebhookConfiguration", _ADMISSION, "webhooks:ValidatingObject", _LIST
    ),
    ADMISSION_POLICY := Kind(
        "ValidatingAdmissionPolicy", _ADMISSION, "webhooks:AdmissionPolicyObject", _LIST, optional=True
    ),
    POLICY_BINDING := Kind(
        "ValidatingAdmissionPolicyBinding", _ADMISSION, "webhooks:PolicyBindingObject", _LIST, optional=True
    ),
    # What a fix may disturb
    BUDGET := Kind(
        "PodDisruptionBudget",
        "policy/v1",
        policies.DisruptionBudgetObject,
        _LIST,
        namespaced=True,
        all_namespaces=True,
        seldom_empty=True,
    ),
    Kind(
        "HorizontalPodAutoscaler",
        "autoscaling/v2",
        policies.HorizontalPodAutoscalerObject,
        _LIST,
        namespaced=True,
        optional=True,
        kept_as=HorizontalPodAutoscaler,
        needed_by=lambda workload: workload.top,
    ),
    # Storage drivers
    CSI_NODE := Kind("CSINode", _STORAGE, storage.CsiNodeObject, _LIST),
    Kind(
        "CSIDriver",
        _STORAGE,
        storage.CsiDriverObject,
        _LIST,
        kept_as=CsiDriver,
        needed_by=lambda workload: workload.has_claims,
        seldom_empty=True,
    ),
    STORAGE_CAPACITY := Kind(
        "CSIStorageCapacity",
        _STORAGE,
        storage.StorageCapacityObject,
        _LIST,
        namespaced=True,
        all_namespaces=True,
        optional=True,
    ),
    VOLUME_ATTACHMENT := Kind("VolumeAttachment", _STORAGE, storage.AttachmentObject, _LIST, optional=True),
    # Kueue
    *(
        Kind(name, "kueue.x-k8s.io/v1beta2", decoder, Read.WATCH, namespaced, optional=True, kept_as=kept_as)
        for name, decoder, namespaced, kept_as in (
            ("Workload", "kueue_workloads:KueueWorkloadObject", True, kueue.KueueWorkload),
            ("LocalQueue", "kueue_queues:LocalQueueObject", True, kueue.LocalQueue),
            ("ClusterQueue", "kueue_queues:ClusterQueueObject", False, kueue.ClusterQueue),
            ("Cohort", "kueue_queues:CohortObject", False, kueue.Cohort),
            ("ResourceFlavor", "kueue_queues:ResourceFlavorObject", False, kueue.ResourceFlavor),
        )
    ),
    # Karpenter
    Kind(
        "NodePool",
        "karpenter.sh/v1",
        "node_pools:NodePoolObject",
        Read.WATCH,
        optional=True,
        kept_as=NodePool,
    ),
    Kind(
        "NodeClaim",
        "karpenter.sh/v1",
        "node_pools:NodeClaimObject",
        Read.WATCH,
        optional=True,
        kept_as=NodeClaim,
    ),
    *(
        Kind(name, version, "node_pools:NodeClassObject", _LIST, optional=True, kept_as=NODE_CLASSES[name])
        for name, version in (
            ("EC2NodeClass", "karpenter.k8s.aws/v1"),
            ("AKSNodeClass", "karpenter.azure.com/v1beta1"),
            ("NodeClass", "eks.amazonaws.com/v1"),
        )
    ),
    # Volcano
    Kind(
        "PodGroup",
        VOLCANO,
        "volcano:PodGroupObject",
        Read.WATCH,
        namespaced=True,
        optional=True,
        kept_as=PodGroup,
    ),
    Kind("Queue", VOLCANO, "volcano:QueueObject", Read.WATCH, optional=True, kept_as=Queue),
    # metrics-server
    NODE_METRICS := Kind(
        "NodeMetrics",
        "metrics.k8s.io/v1beta1",
        NodeUsageObject,
        _LIST,
        optional=True,
        irregular_plural="nodes",
    ),
)

WORKLOAD_KINDS = {
    kind.name.lower(): kind for kind in KINDS if kind.decoded_by in {ControllerObject, _WORKLOAD}
}
"""Kubernetes' built-in controllers, by the `workload_type` label."""
POD_CREATORS = {(kind.api_version, kind.name): kind for kind in KINDS if kind.decoded_by is ControllerObject}


def kept(read: Read) -> dict[type, Kind]:
    """The kinds for `Cluster.objects` that are read in this way."""
    return {kind.kept_as: kind for kind in KINDS if kind.kept_as and read in kind.read}
