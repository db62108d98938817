"""Where a pod's claims let it run."""

from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

from exporter.diagnose.labels import names_its_nodes
from exporter.diagnose.node_index import NodeIndex, union
from exporter.values import Affinity, Claim, Cluster, NodeSet, Pod, PodInfo


class Mount(NamedTuple):
    """A bound claim whose volume only some nodes can reach."""

    claim: str
    volume: str
    affinities: tuple[Affinity, ...]


class LateClaim(NamedTuple):
    """A claim that gets its volume once the scheduler has chosen a node."""

    name: str
    storage_class: str
    provisioner: str
    nodes: NodeSet
    """Those where the class can provision, or has a free volume."""
    local: bool = False
    """All of its volumes are made by hand, each on one node."""
    needs_capacity: bool = False
    """Its driver must have published room for it. Only the closer look reads that."""


def claims_of(pod: Pod | PodInfo, cluster: Cluster) -> dict[str, Claim | None]:
    """Empty if claims cannot be read."""
    if cluster.claims is None or pod.namespace in cluster.unread_claims:
        return {}
    return {name: cluster.claims.get(f"{pod.namespace}/{name}") for name in pod.claims}


def mounts_of(pod: Pod | PodInfo, cluster: Cluster) -> tuple[Mount, ...] | None:
    """`None` if they cannot be read."""
    if not pod.claims:
        return ()
    if cluster.claims is None or cluster.volumes is None or pod.namespace in cluster.unread_claims:
        return None
    return tuple(
        Mount(name, claim.volume, volume.affinities)
        for name, claim in claims_of(pod, cluster).items()
        if claim and claim.bound and (volume := cluster.volumes.get(claim.volume)) and volume.affinities
    )


class LateClaims:
    """Looks through the volumes once for all pods."""

    def __init__(self, cluster: Cluster, index: NodeIndex) -> None:
        self._cluster, self._index = cluster, index

    def of(self, pod: Pod | PodInfo) -> tuple[LateClaim, ...]:
        classes = self._cluster.storage_classes
        if not (pod.claims and classes) or self._cluster.volumes is None:
            return ()
        return tuple(
            self._by_class[class_name]._replace(name=name)
            for name, claim in claims_of(pod, self._cluster).items()
            if claim and not (claim.volume or claim.node_selected)
            if (class_name := claim.storage_class or "") in classes and classes[class_name].waits_for_pod
        )

    @cached_property
    def _by_class(self) -> dict[str, LateClaim]:
        free: dict[str | None, set[tuple[Affinity, ...]]] = defaultdict(set)
        for volume in (self._cluster.volumes or {}).values():
            free[volume.free_in_class].add(volume.affinities)
        found = {}
        for name, storage_class in (self._cluster.storage_classes or {}).items():
            places = free[name] | ({storage_class.affinities} if storage_class.provisioner else set())
            nodes, local = union(map(self._index.matching, places)), all(map(names_its_nodes, places))
            found[name] = LateClaim("", name, storage_class.provisioner, nodes, local)
        return found
