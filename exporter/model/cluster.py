"""All that is known of a cluster at one moment."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple, TypeVar

from exporter.model.events import Event, Refusal
from exporter.model.nodes import Node, NodeSet
from exporter.model.pods import Pod, PodInfo
from exporter.model.references import Reference, Workload
from exporter.model.selectors import LabelPairs
from exporter.model.storage import BoundClaim, Claim, StorageClass, Volume

T = TypeVar("T")

MOST_NAMESPACES = 100
"""That may be watched one by one. Their 400 connections take some 150 MiB."""


class Cluster(NamedTuple):
    """Everything known at one moment. `None` means that the exporter may not read that kind."""

    pods: Mapping[str, Pod]
    nodes: Mapping[str, Node] | None = None
    claims: Mapping[str, Claim] | None = None
    """By `namespace/name`."""
    volumes: Mapping[str, Volume] | None = None
    objects: Mapping[type, Mapping[str, Any]] = {}
    """Of the kinds that the table of kinds gives a `kept_as`, by that type."""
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
    unwatched_since: Mapping[str, float] = {}
    """The namespaces whose pods are as they last were, and when that was."""

    def all(self, kept_as: type[T]) -> Mapping[str, T]:
        """The objects of a kind, by name or by `namespace/name`. Empty if it was not read."""
        return self.objects.get(kept_as, {})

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
    """Only the pods that a rule selects are known on these."""


def claims_of(pod: Pod | PodInfo, cluster: Cluster) -> dict[str, Claim | None]:
    """Empty if claims cannot be read."""
    if cluster.claims is None or pod.namespace in cluster.unread_claims:
        return {}
    return {name: cluster.claims.get(f"{pod.namespace}/{name}") for name in pod.claims}


def bound_claims_of(pod: Pod | PodInfo, cluster: Cluster) -> tuple[BoundClaim, ...] | None:
    """`None` if they cannot be read."""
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
    """Those of its own that want a node. The pods that their rules select are read wherever they are."""
    nearest: NodeSet
    nodes: list[str]
    """The nearest, then those that are only out of service, then those that a changed selector would open."""
    everywhere: bool


class OtherPods(NamedTuple):
    bound: dict[str, PodInfo] | None
    """`None` if they could not be read."""
    unread_nodes: frozenset[str] = frozenset()
    queue: Sequence[PodInfo] = ()
    """Those that wait for the default scheduler."""
