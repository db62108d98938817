"""All that is known of a cluster at one moment."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from exporter.model.devices import LookedUp
from exporter.model.events import Event, Refusal
from exporter.model.nodes import Node, NodeSet
from exporter.model.pods import Pod, PodInfo
from exporter.model.policies import AlertSettings
from exporter.model.references import Reference, Workload
from exporter.model.selectors import LabelPairs
from exporter.model.storage import BoundClaim, Claim, StorageClass, Volume

T = TypeVar("T")

MOST_NAMESPACES = 100
"""The most namespaces that may be watched one by one. Each takes four connections, and their buffers."""
_NO_SETTINGS = AlertSettings()


class Cluster(NamedTuple):
    """A field that is `None` stands for a kind that the exporter may not read."""

    pods: Mapping[str, Pod]
    nodes: Mapping[str, Node] | None = None
    claims: Mapping[str, Claim] | None = None
    """By `namespace/name`."""
    volumes: Mapping[str, Volume] | None = None
    objects: Mapping[type, Mapping[str, Any]] = {}
    """The objects of each kind that has a `kept_as` in the table of kinds, by that type."""
    unread_kinds: Mapping[type, str] = {}
    """A note on each optional kind that the cluster serves, and that cannot be read, or only in part."""
    namespaces: Mapping[str, AlertSettings] = {}
    """Only those that set something."""
    pod_events: Mapping[tuple[str, str], Mapping[str, Event]] = {}
    """By the event's namespace and the pod's UID, so that events from other namespaces do not count."""
    refusals: tuple[Refusal, ...] = ()
    workloads: Mapping[Reference, Workload] = {}
    """The workload of each pod's owner, where the pod itself does not show it."""
    revisions: Mapping[Reference, int] = {}
    """The revision of each ReplicaSet, for Deployments that have Pending pods in several."""
    device_claims: Mapping[Reference, LookedUp] = {}
    """The ResourceClaims and ResourceClaimTemplates of the pods that wait for a node."""
    unread_claims: frozenset[str] = frozenset()
    """The namespaces that `claims` leaves out."""
    unwatched_since: Mapping[str, float] = {}
    """The namespaces whose pods are no longer being updated, and since when."""

    def all(self, kept_as: type[T]) -> Mapping[str, T]:
        """The objects of a kind, by name or by `namespace/name`. Empty if it was not read."""
        return self.objects.get(kept_as, {})

    def is_read(self, kept_as: type) -> bool:
        """Whether an object that `all` lacks does not exist."""
        return kept_as in self.objects and kept_as not in self.unread_kinds

    def alert_settings(self, namespace: str) -> AlertSettings:
        return self.namespaces.get(namespace, _NO_SETTINGS)

    @property
    def storage_classes(self) -> Mapping[str, StorageClass] | None:
        return self.objects.get(StorageClass)


class RelatedObjects(NamedTuple):
    """What the filters need beside the nodes and their pods."""

    cluster: Cluster
    namespaces: Mapping[str, LabelPairs] = {}
    attach_limits: Mapping[str, Mapping[str, int]] = {}
    """By node and driver."""
    unread_nodes: frozenset[str] = frozenset()
    """On these nodes, only the pods that an affinity term or spread constraint selects were read."""


def claims_of(pod: Pod | PodInfo, cluster: Cluster) -> dict[str, Claim | None]:
    """Empty if claims cannot be read."""
    if cluster.claims is None or pod.namespace in cluster.unread_claims:
        return {}
    return {name: cluster.claims.get(f"{pod.namespace}/{name}") for name in pod.claims}


def bound_claims_of(pod: Pod | PodInfo, cluster: Cluster) -> tuple[BoundClaim, ...] | None:
    """The bound claims whose volumes have a node affinity. `None` if claims or volumes cannot be read."""
    if not pod.claims:
        return ()
    if cluster.claims is None or cluster.volumes is None or pod.namespace in cluster.unread_claims:
        return None
    return tuple(
        BoundClaim(name, claim.volume, volume.affinities)
        for name, claim in claims_of(pod, cluster).items()
        if claim and claim.bound and (volume := cluster.volumes.get(claim.volume)) and volume.affinities
    )


class PodsToRead(NamedTuple):
    """Which other pods bear on one workload. In a large cluster, only those are read."""

    own_pods: list[PodInfo]
    """The workload's pods that need a node. The pods that their rules select are read wherever they are."""
    nearest: NodeSet
    nodes: list[str]
    """The nearest nodes, then any that are only out of service, then any that another selector would open."""
    everywhere: bool
    """The pods on every node matter."""


NO_PODS = PodsToRead([], 0, [], everywhere=False)
"""For a workload that does not wait for a node yet."""


class OtherPods(NamedTuple):
    bound: dict[str, PodInfo] | None
    """The pods that have a node. `None` if they could not be read."""
    unread_nodes: frozenset[str] = frozenset()
    queue: Sequence[PodInfo] = ()
    """The pods that wait for the default scheduler."""
