"""Finds the pods and jobs to diagnose again when something that they refer to changes."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from typing import Generic, TypeVar

from exporter.diagnosis.autoscaler import claims_say_otherwise
from exporter.diagnosis.queues.registry import QUEUE_KINDS, systems_in
from exporter.model.cluster import Cluster, claims_of
from exporter.model.device_claims import devices_differ, references_of
from exporter.model.devices import DEVICE_KINDS
from exporter.model.mappings import differing
from exporter.model.node_pools import NodeClaim
from exporter.model.pods import Pod

S = TypeVar("S")
_FREE_VOLUMES = "free volumes"
_FOLLOWED_ONE_BY_ONE = {*QUEUE_KINDS, *DEVICE_KINDS}
"""A change to any other of `Cluster.objects` counts as a change to the nodes."""


class Dependents(Generic[S]):
    def __init__(self) -> None:
        self._reads: dict[S, tuple[Hashable, ...]] = {}
        self._readers: dict[Hashable, set[S]] = defaultdict(set)

    def record(self, subject: S, reads: Iterable[Hashable]) -> None:
        """Records what the subject's diagnosis depends on, which is nothing once it is gone."""
        for thing in self._reads.pop(subject, ()):
            self._readers[thing].discard(subject)
            if not self._readers[thing]:
                del self._readers[thing]
        if things := tuple(dict.fromkeys(reads)):
            self._reads[subject] = things
            for thing in things:
                self._readers[thing].add(subject)

    def of(self, things: Iterable[Hashable]) -> Iterator[S]:
        for thing in things:
            yield from self._readers.get(thing, ())


def nodes_differ(old: Cluster, new: Cluster) -> bool:
    """Also true if other objects that decide which nodes a pod may use differ, such as storage classes."""
    kinds = (old.objects.keys() | new.objects.keys()) - _FOLLOWED_ONE_BY_ONE - {NodeClaim}
    return claims_say_otherwise(old, new) or any(
        before is not after and before != after
        for before, after in [
            (old.nodes, new.nodes),
            *((old.objects.get(k), new.objects.get(k)) for k in kinds),
        ]
    )


def readability_differs(old: Cluster, new: Cluster) -> bool:
    def unread(cluster: Cluster) -> tuple[object, ...]:
        kinds = set(filter(cluster.is_read, cluster.objects))
        return (
            cluster.claims is None,
            cluster.volumes is None,
            cluster.unread_claims,
            cluster.unwatched_since,
            kinds,
        )

    return unread(old) != unread(new)


def read_by(pod: Pod, cluster: Cluster) -> Iterator[Hashable]:
    if pod.owner:
        yield pod.owner
    if pod.pod_group:
        yield "group", f"{pod.namespace}/{pod.pod_group}"
    if pod.device_claims:
        yield from (DEVICE_KINDS, *references_of(pod))
    for name, claim in claims_of(pod, cluster).items():
        yield "claim", f"{pod.namespace}/{name}"
        if claim:
            yield ("volume", claim.volume) if claim.volume else _FREE_VOLUMES


def changed(old: Cluster, new: Cluster) -> Iterator[Hashable]:
    yield from differing(old.workloads, new.workloads)
    yield from differing(old.revisions, new.revisions)
    yield from differing(old.device_claims, new.device_claims)
    if devices_differ(old, new):
        yield DEVICE_KINDS
    for system in systems_in(old, new):
        yield from system.changes(old, new)
    for key in differing(old.claims, new.claims):
        yield "claim", key
    volumes = differing(old.volumes, new.volumes)
    for name in volumes:
        yield "volume", name
    versions = ((cluster.volumes or {}).get(name) for cluster in (old, new) for name in volumes)
    if any(volume and volume.is_free for volume in versions):
        yield _FREE_VOLUMES
