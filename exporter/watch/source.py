"""All the watches and lookups of one exporter, as one view of the cluster."""

import asyncio
import time
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, TypeVar

from exporter.values import Cluster, Pod
from exporter.watch import resources
from exporter.watch.api import Api
from exporter.watch.collection import Collection
from exporter.watch.lookups import Lookup
from exporter.watch.loop import Listener, State, Watch
from exporter.watch.owners import Owners
from exporter.watch.refusals import Refusals
from exporter.watch.resources import Resource

T = TypeVar("T")

_SWEEP_EVERY = 180
"""Longer than a silent watch of the pods goes unnoticed, by default."""


class Scope(NamedTuple):
    namespaces: tuple[str, ...] = ()
    """Empty for all."""
    denylist: tuple[str, ...] = ()
    cluster_wide_reads: bool = True
    keeps: Callable[[Iterable[str]], bool] | None = None
    """Chooses pods and refusals by their own and their owners' names."""
    pod_events: bool = True
    pod_labels: tuple[str, ...] = ()
    namespace_labels: tuple[str, ...] = ()
    """The keys to keep. Without any, namespaces are not read."""


class Health(NamedTuple):
    up: bool
    errors: int
    unreadable: int = 0


class Source:
    def __init__(self, api: Api, scope: Scope, lookups: Api | None = None) -> None:
        self._api, self._scope = api, scope
        self.changed = asyncio.Event()
        self.watches: list[Watch[Any]] = []
        self._strays: set[str] = set()
        self._next_sweep = 0.0
        self._owners, self._refusals = Owners(lookups or api), Refusals(lookups or api)
        self.lookups: list[Lookup[Any]] = [
            self._owners.parents,
            self._owners.replica_sets,
            self._owners.device_claims,
            self._refusals.controllers,
        ]
        self._pods = self._watch(resources.pods_keeping(scope.pod_labels), self._revise_pod)
        self._failed_creates = self._watch(resources.REFUSALS)
        self._pod_events = self._watch(resources.POD_EVENTS) if scope.pod_events else []
        self._claims = self._watch(resources.CLAIMS)
        self._nodes = self._watch(resources.NODES)
        self._volumes = self._watch(resources.VOLUMES)
        self._storage_classes = self._watch(resources.STORAGE_CLASSES)
        keys = scope.namespace_labels
        self._namespaces = self._watch(resources.namespaces_keeping(keys)) if keys else []

    def tell_of_pods(self, listener: Listener[Pod]) -> None:
        for watch in self._pods:
            watch.listener = listener

    def is_unplaced(self, pod: Pod) -> bool:
        """At this moment, and not as of the last copy."""
        return any((now := watch.items.get(pod.uid)) and not now.node for watch in self._pods)

    @property
    def can_count(self) -> bool:
        """Pods and refusals make the counts. The rest only sharpens reasons, and may be forbidden."""
        essential: list[Watch[Any]] = [*self._pods, *self._failed_creates]
        settled = all(watch.state in {State.CURRENT, State.FORBIDDEN} for watch in self.watches)
        return settled and all(watch.state is State.CURRENT for watch in essential)

    @property
    def heard_at(self) -> float:
        """About pods. On a quiet cluster, the API server sends a bookmark about once a minute."""
        return min(watch.collection.heard_at for watch in self._pods)

    def health(self) -> dict[str, Health]:
        health: dict[str, Health] = {}
        for watch in self.watches:
            up, errors, unreadable = health.get(watch.collection.resource.name, Health(True, 0))
            health[watch.collection.resource.name] = Health(
                up and watch.state is State.CURRENT,
                errors + watch.errors,
                unreadable + watch.collection.unreadable,
            )
        health["workloads"] = Health(
            not any(lookup.failures for lookup in self.lookups), sum(lookup.errors for lookup in self.lookups)
        )
        return health

    async def read(self) -> Cluster:
        """A copy, which later changes leave alone."""
        pods = _merged(self._pods) or {}
        refused = [event for watch in self._failed_creates for event in watch.items.values()]
        if keeps := self._scope.keeps:
            owners = {
                pod.workload
                for pod in pods.values()
                if keeps([pod.name, pod.owner.name if pod.owner else "", *dict(pod.labels).values()])
            }
            pods = {uid: pod for uid, pod in pods.items() if pod.workload in owners}
            refused = [event for event in refused if keeps([event.subject.name])]
        self._forget_events_of_others(pods)
        events = (event for watch in self._pod_events for event in watch.items.values())
        cluster = Cluster(
            pods=pods,
            nodes=_merged(self._nodes),
            claims=_merged(self._claims),
            volumes=_merged(self._volumes),
            storage_classes=_merged(self._storage_classes),
            namespaces=_merged(self._namespaces) or {},
            pod_events=tuple(event for event in events if event.subject.uid in pods),
        )
        await self._refusals.refresh(refused)
        await self._owners.refresh(cluster.pods.values())
        return cluster._replace(
            refusals=self._refusals.current(),
            workloads=self._owners.workloads(),
            revisions=self._owners.revisions(),
            unusable_device_claims=self._owners.unusable_device_claims(),
        )

    def _forget_events_of_others(self, pods: Mapping[str, Pod]) -> None:
        """Every image pull leaves an event. One may arrive before its pod, so it goes at the second sweep."""
        if time.monotonic() < self._next_sweep:
            return
        self._next_sweep = time.monotonic() + _SWEEP_EVERY
        strays = set()
        for watch in self._pod_events:
            strays_here = {key for key, event in watch.items.items() if event.subject.uid not in pods}
            for key in strays_here & self._strays:
                del watch.items[key]
            strays |= strays_here
        self._strays = strays - self._strays

    def _watch(
        self, resource: Resource[T], revise: Callable[[T | None, T], T] = lambda _, new: new
    ) -> list[Watch[T]]:
        scope = self._scope
        if not resource.namespaced:
            collections = [Collection(self._api, resource)] if scope.cluster_wide_reads else []
        elif scope.namespaces:
            collections = [
                Collection(self._api, resource, n) for n in scope.namespaces if n not in scope.denylist
            ]
        else:
            denied = (f"metadata.namespace!={name}" for name in scope.denylist)
            collections = [Collection(self._api, resource.only(*denied))]
        watches = [Watch(collection, self.changed.set, revise) for collection in collections]
        self.watches += watches
        return watches

    def _revise_pod(self, stored: Pod | None, pod: Pod) -> Pod:
        self._refusals.saw_pod(pod)
        if stored and stored.ungated and pod.ungated:
            # Its trace of the ungating moves with each new verdict, so the earliest seen is the best.
            return pod._replace(since=min(stored.since, pod.since))
        return pod


def _merged(watches: list[Watch[T]]) -> dict[str, T] | None:
    if not watches or any(watch.state is State.FORBIDDEN for watch in watches):
        return None
    merged: dict[str, T] = {}
    for watch in watches:
        merged |= watch.items
    return merged
