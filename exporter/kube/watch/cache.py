"""The cache: every informer and lookup of one exporter, read as one `Cluster`."""

import asyncio
import time
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from exporter.kube import kinds, queries
from exporter.kube.api import Api, ApiError
from exporter.kube.kinds import Read, plural_of
from exporter.kube.watch.events import PodEvents
from exporter.kube.watch.failed_creates import Refusals
from exporter.kube.watch.informer import Informer
from exporter.kube.watch.lookups import Lookups
from exporter.kube.watch.namespaces import Namespaces
from exporter.kube.watch.node_groups import NodeGroups
from exporter.kube.watch.owners import Owners
from exporter.kube.watch.reflector import Reflector, State
from exporter.kube.watch.scope import Scope
from exporter.model.cluster import Cluster
from exporter.model.events import Event
from exporter.model.node_pools import NodeGroup
from exporter.model.pods import Pod

_AWAITED_AT_FIRST_FOR = 20
"""How long the first diagnosis waits for the other informers. Longer than a reflector's back-off."""


class Health(NamedTuple):
    up: bool
    errors: int
    unreadable: int = 0


class SyncStatus(NamedTuple):
    """Which reflectors are in sync. The error counts make it differ after a failure and a recovery."""

    whole: bool = False
    errors: int = 0
    pods: frozenset[tuple[str, int]] = frozenset()


class ClusterCache:
    def __init__(self, api: Api, scope: Scope, lookups: Api) -> None:
        self._api, self._scope = api, scope
        self.changed = asyncio.Event()
        self.listener: Callable[[Pod | None, Pod | None, bool], None] = lambda *_: None
        self.watches: list[Reflector[Any]] = []
        self._essential: list[Reflector[Any]] = []
        notify = self.changed.set
        self._pods = Informer(queries.pods_keeping(scope.pod_labels), notify, self._saw_pod)
        self._pod_events = Informer(queries.POD_EVENTS, notify, self._saw_event)
        self._failed_creates = Informer(queries.FAILED_CREATES, notify, self._saw_refusal)
        self._tekton_refusals = Informer(queries.TEKTON_REFUSALS, notify, self._saw_refusal)
        self._claims, self._volumes = Informer(queries.CLAIMS, notify), Informer(queries.VOLUMES, notify)
        self._nodes = Informer(queries.NODES, notify)
        self._others = {
            kept_as: Informer(queries.query(kind), notify) for kept_as, kind in kinds.kept(Read.WATCH).items()
        }
        self._namespaces = Namespaces(lookups, scope, notify)

        self._node_groups = NodeGroups(lookups, scope.autoscaler_status)
        self._waiting: dict[str, Pod] = {}
        self._touched: dict[str, None] = {}
        self._events = PodEvents(self._waiting, self._pod_events.discard)
        self._owners = owners = Owners(lookups)
        self._refusals = refusals = Refusals(lookups, self._discard_refusal)
        self.lookups = Lookups(
            [
                refusals.controllers,
                refusals.creations,
                refusals.operators.scans,
                owners.parents,
                owners.revisions,
                owners.device_claims,
                self._namespaces.lookup,
                self._node_groups.lookup,
            ],
            notify,
        )
        self._cluster = Cluster({})

    async def open(self) -> None:
        scope, one_by_one = self._scope, await self._scope.is_watched_one_by_one(self._api)
        informers: list[Informer[Any]] = [self._pods, self._failed_creates, self._tekton_refusals]
        informers += [self._claims, self._nodes, self._volumes]
        informers += [
            each for each in self._others.values() if scope.in_detail or not each.query.kind.namespaced
        ]
        informers += [self._pod_events, self._namespaces.informer] if scope.in_detail else []
        for informer in informers:
            informer.open(self._api, *scope.watches_of(informer.query, one_by_one))
            self.watches += informer.watches.values()
        self._essential = [watch for watch in self.watches if not watch.list_watch.query.dispensable]
        for namespace, watch in self._pod_events.watches.items():
            watch.after = self._pods.watches[namespace]  # Only the pod list tells which events to keep.

    async def load(self, keeps: Callable[[Iterable[str]], bool]) -> list[tuple[str, ApiError]]:
        """Lists and looks up everything once, without watching.

        Returns each essential read that failed, with its error. `keeps` chooses pods and refusals by their
        own and their owners' names.
        """
        await self.open()
        for pods in self._pods.watches.values():
            if error := await pods.load_once():
                raise error
        others = [watch for watch in self.watches if watch.state is State.STARTING]
        await asyncio.gather(*(watch.load_once() for watch in others))
        named = {pod.workload for pod in self._waiting.values() if keeps(_names_of(pod))}
        for pod in [pod for pod in self._waiting.values() if pod.workload not in named]:
            self._saw_pod(pod.uid, pod, None, False)
        for watch in (*self._failed_creates.watches.values(), *self._tekton_refusals.watches.values()):
            for key, event in [each for each in watch.items.items() if not keeps([each[1].subject.name])]:
                self._saw_refusal(key, event, None, False)
        self.read()
        await self.lookups.read_once()
        await self.lookups.read_once()  # A ResourceClaimTemplate shows which claims must be read too.
        lists = ((f"list {watch.list_watch.query.kind.plural}", watch.error) for watch in self._essential)
        gets = {f"get {plural_of(key.kind)}": error for key, error in self.lookups.failures()}
        return [(action, error) for action, error in (*lists, *gets.items()) if error]

    @property
    def has_settled(self) -> bool:
        """Whether some pods are synced, and every other reflector has synced, is forbidden or is overdue."""
        began = self._outage_ended()
        return bool(began) and not any(
            time.time() - max(began, watch.list_watch.heard_at) < _AWAITED_AT_FIRST_FOR
            for watch in self.watches
            if {watch.state, (watch.after or watch).state}.isdisjoint([State.FORBIDDEN])
            and watch.state is not State.CURRENT
        )

    @property
    def heard_at(self) -> float:
        """When the pod watches last heard from the API server. It sends a bookmark about once a minute."""
        watches = self._pods.watches.values()
        current = [watch for watch in watches if watch.state is State.CURRENT]
        return min((watch.list_watch.heard_at for watch in current or watches), default=0)

    def sync_status(self) -> SyncStatus:
        pods = self._pods.watches.items()
        return SyncStatus(
            whole=all(each.state is State.CURRENT for each in self._essential)
            and not self._missing_lookups(),
            errors=sum(watch.errors for watch in self._essential),
            pods=frozenset((name, watch.errors) for name, watch in pods if watch.state is State.CURRENT),
        )

    def missing(self) -> list[tuple[str, str]]:
        """The essential kinds that are not in sync, each with its namespace if it is watched by namespace."""
        behind = (watch.list_watch for watch in self._essential if watch.state is not State.CURRENT)
        found = {(each.query.kind.plural, each.namespace) for each in behind} | self._missing_lookups()
        return sorted(
            (kind, where) for kind, where in found if kind == "pods" or ("pods", where) not in found
        )

    def health(self) -> dict[str, Health]:
        health: dict[str, Health] = {}
        for watch in self.watches:
            up, errors, unreadable = health.get(watch.list_watch.query.name, Health(True, 0))
            health[watch.list_watch.query.name] = Health(
                up and watch.state is State.CURRENT,
                errors + watch.errors,
                unreadable + watch.list_watch.unreadable,
            )
        lookups = self.lookups.all
        errors, unreadable = sum(each.errors for each in lookups), sum(each.unreadable for each in lookups)
        return health | {"workloads": Health(not self._missing_lookups(), errors, unreadable)}

    def read(self) -> Cluster:
        """The cluster now.

        Its pods and pod events are live views. The same object is returned until something else changes.
        """
        self._events.sweep()
        began, pods = self._outage_ended(), self._pods.watches
        watched = all(watch.state is State.CURRENT for watch in self._failed_creates.watches.values())
        cluster = Cluster(
            pods=self._waiting,
            pod_events=self._events.index.by_subject,
            nodes=self._nodes.copy(began),
            claims=self._claims.copy(began),
            unread_claims=self._claims.unread(began),
            volumes=self._volumes.copy(began),
            objects={
                kept_as: copy
                for kept_as, each in self._others.items()
                if (copy := each.copy(began)) is not None
            }
            | {NodeGroup: self._node_groups.current()},
            unread_kinds={
                kept_as: note
                for kept_as, each in self._others.items()
                if each.query.dispensable and (note := each.note())
            },
            namespaces=self._namespaces.current(),
            refusals=self._refusals.current(max(watch.listed_at for watch in pods.values()), watched),
            workloads=self._owners.parents.values,
            revisions=self._owners.revisions.values,
            device_claims=self._owners.device_claims.values,
            unwatched_since={
                name: each.lost_at for name, each in pods.items() if each.state is not State.CURRENT
            },
        )
        if cluster != self._cluster or cluster.pods is not self._cluster.pods:
            self._cluster = cluster
        return self._cluster

    def take_touched(self) -> Iterable[str]:
        """The UIDs of pods that were added, updated or deleted since the last call, or whose events were."""
        touched, self._touched = self._touched, {}
        return touched

    def _outage_ended(self) -> float:
        """Since when a pod reflector has been in sync; zero if none is."""
        watches = self._pods.watches.values()
        return min((watch.state_since for watch in watches if watch.state is State.CURRENT), default=0)

    def _missing_lookups(self) -> set[tuple[str, str]]:
        """Other failures to read an owner are left out, because the counts stay right without it."""
        failures = (
            each for each in self.lookups.failures() if each[0].api_version != kinds.RESOURCE_CLAIM.group
        )
        forbidden = {(plural_of(key.kind), "") for key, error in failures if error.forbidden}
        return forbidden | self._refusals.behind

    def _saw_pod(self, uid: str, old: Pod | None, new: Pod | None, watched: bool) -> None:
        old, self._touched[uid] = self._waiting.get(uid), None
        if old and new and old.ungated and new.ungated:
            # The estimate of when it was ungated moves later with each status update, so keep the earliest.
            new = new._replace(since=min(old.since, new.since))
        if new:
            self._waiting[uid] = new
            if old is None:
                self._events.pod_came(new)
                self._refusals.saw_pod(new)
        elif old:
            del self._waiting[uid]
            self._events.pod_went(old)
        self._owners.saw(old, new)
        self._node_groups.saw(old, new)
        self.listener(old, new, watched)

    def _saw_event(self, key: str, old: Event | None, new: Event | None, _: bool) -> None:
        self._touched.update(dict.fromkeys(self._events.saw_event(key, old, new)))

    def _saw_refusal(self, key: str, old: Event | None, new: Event | None, _: bool) -> None:
        self._refusals.saw_event(key, old, new)

    def _discard_refusal(self, namespace: str, key: str) -> None:
        for informer in self._failed_creates, self._tekton_refusals:
            informer.discard(namespace, key)


def _names_of(pod: Pod) -> list[str]:
    return [pod.name, pod.owner.name if pod.owner else "", *dict(pod.labels).values()]
