"""Builds a cluster from a dump's objects, decoded as the informers would decode them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from typing import Literal, NamedTuple, TypeVar, get_args

from pydantic import AliasPath, Field

from exporter.errors import CommandError
from exporter.kube import kinds, queries
from exporter.kube.decode.controllers import ControllerObject, CreationObject
from exporter.kube.dump import redactions
from exporter.kube.dump.contents import Contents
from exporter.kube.dump.node_groups import groups_in
from exporter.kube.dump.reader import DumpReader, decoded
from exporter.kube.dump.unreadable import Unreadable
from exporter.kube.kinds import POD_CREATORS, Read
from exporter.kube.operators import refusals_in_a_dump, without_relayed
from exporter.kube.queries import Query
from exporter.kube.reader import Reader
from exporter.kube.watch.failed_creates import latest_failures
from exporter.model.api import ApiModel
from exporter.model.cluster import Cluster
from exporter.model.device_claims import references_of
from exporter.model.devices import LookedUp
from exporter.model.events import ControllerStatus, Creation, Event, Refusal, is_pod_creation
from exporter.model.node_pools import DEFAULT_STATUS, NodeGroup
from exporter.model.pods import Pod
from exporter.model.references import Reference
from exporter.model.text import some_of

T = TypeVar("T")

_YEAR = 365 * 86400
_Phase = Literal["Pending", "Running", "Succeeded", "Failed", "Unknown"]


class Dump(NamedTuple):
    cluster: Cluster
    taken_at: float
    """If the dump does not say: the latest moment that any object shows."""
    contents: Contents
    unreadable: Unreadable
    """It grows as the reader decodes more."""
    reader: Reader


class _Phased(ApiModel):
    phase: _Phase = Field(validation_alias=AliasPath("status", "phase"))


def dump_of(contents: Contents, pod_labels: Collection[str], status: str = DEFAULT_STATUS) -> Dump:
    if not contents.kinds and not contents.coverage.namespaces(kinds.POD):
        broken = "".join(f": {each}" for each in contents.broken_files[:1])
        raise CommandError(f"the dump has no pods, nodes, events or controllers that can be read{broken}")
    if (pods := contents.all(kinds.POD)) and not any(pod.phase for pod in pods):
        raise CommandError(
            "the dump's pods have no status: it needs what `kubectl get` writes, not manifests"
        )
    return _Builder(contents).dump(queries.pods_keeping(pod_labels), status)


class _Builder:
    def __init__(self, contents: Contents) -> None:
        self._contents, self._coverage, self._unreadable = contents, contents.coverage, Unreadable()

    def dump(self, pending_pods: Query[Pod], status: str) -> Dump:
        events = list(self._all(queries.query(kinds.EVENT)).values())
        pod_events: dict[tuple[str, str], dict[str, Event]] = defaultdict(dict)
        for number, event in enumerate(events):
            if event.reason in queries.KEPT_POD_EVENTS:
                pod_events[event.subject.namespace, event.subject.uid][str(number)] = event
        now, controllers = self._contents.taken_at or self._latest_moment(events), dict(self._controllers())
        pods = self._all(pending_pods)
        for pod in self._contents.all(kinds.POD):
            if pod.phase not in get_args(_Phase):  # It may be a pending one, which would go unmentioned.
                self._unreadable.add(pod, _Phased.model_validate_json)
        cluster = Cluster(
            # The decoder starts a just-ungated pod's wait at the present, which is after the dump.
            pods={key: pod._replace(since=min(pod.since, now)) for key, pod in pods.items()},
            nodes=None if redactions.hides_node_names(self._contents) else self._if_covered(queries.NODES),
            claims=self._if_covered(queries.CLAIMS),
            volumes=self._if_covered(queries.VOLUMES),
            objects={
                kept_as: values
                for kept_as, kind in kinds.kept(Read.WATCH).items()
                if (values := self._if_covered(queries.query(kind))) is not None
            }
            | {NodeGroup: groups_in(self._contents, status, now)},
            unread_kinds=dict(self._partly_covered()),
            namespaces=self._all(queries.namespaces_keeping(())),
            pod_events=dict(pod_events),
            refusals=tuple(self._refusals(events, controllers, now)),
            workloads={owner: controller.workload for owner, controller in controllers.items()},
            revisions={owner: controller.revision for owner, controller in controllers.items()},
            device_claims=dict(self._device_claims(pods.values())),
            unread_claims=self._unread_claims(),
        )
        doubt = redactions.doubt_about(self._contents, cluster)
        reader = DumpReader(self._contents, self._unreadable, doubt)
        return Dump(cluster, now, self._contents, self._unreadable, reader)

    def _all(self, query: Query[T], namespace: str = "") -> dict[str, T]:
        return decoded(self._contents, query, namespace, self._unreadable)[0]

    def _if_covered(self, query: Query[T]) -> dict[str, T] | None:
        if not self._coverage.namespaces(query.kind):
            return None
        values, faulty = decoded(self._contents, query, "", self._unreadable)
        return None if faulty and not values else values  # It has some, so it must not seem to have none.

    def _partly_covered(self) -> Iterator[tuple[type, str]]:
        """The kinds that are covered, but not in every namespace that has their project's other objects."""
        for kept_as, kind in kinds.kept(Read.WATCH).items():
            if kind.namespaced and self._coverage.namespaces(kind):
                peers = (
                    each for each in self._contents.kinds if each.group == kind.group and each.namespaced
                )
                used = {item.namespace for each in peers for item in self._contents.all(each)}
                if left_out := [each for each in used if not self._coverage.covers(kind, each)]:
                    yield (
                        kept_as,
                        f"The dump lacks the {kind.plural} of these namespaces: {some_of(left_out)}.",
                    )

    def _unread_claims(self) -> frozenset[str]:
        if not self._coverage.namespaces(kinds.CLAIM):
            return frozenset()
        namespaces = {item.namespace for kind in self._contents.kinds for item in self._contents.all(kind)}
        return frozenset(each for each in namespaces - {""} if not self._coverage.covers(kinds.CLAIM, each))

    def _latest_moment(self, events: list[Event]) -> float:
        items = [item for kind in self._contents.kinds for item in self._contents.all(kind)]
        created = max(_moments({item.created for item in items}), default=0)
        conditions = (condition for item in items for condition in item.conditions)
        times = {t for c in conditions for t in (c.last_heartbeat_time, c.last_transition_time)}
        moments = [*_moments(times), *(event.last for event in events)]
        # Only creation times are the API server's own. Anyone may write an event for the year 2999.
        return max([created, *(moment for moment in moments if moment < created + _YEAR)])

    def _controllers(self) -> Iterator[tuple[Reference, ControllerStatus]]:
        def with_reference(each: ControllerObject) -> tuple[Reference, ControllerStatus]:
            kind, metadata = kinds.WORKLOAD_KINDS[each.kind.lower()], each.metadata
            return kind.reference(metadata.namespace, metadata.name, metadata.uid), each.value()

        for kind in POD_CREATORS.values():
            yield from self._all(queries.query(kind, convert=with_reference)).values()

    def _refusals(
        self, events: list[Event], controllers: Mapping[Reference, ControllerStatus], now: float
    ) -> Iterator[Refusal]:
        failures = list(latest_failures((each for each in events if each.reason == "FailedCreate"), now))
        of_operators = [each for each in events if each.refused_pods]
        creations = [Creation.of(event) for event in events if is_pod_creation(event)]
        namespaces = {each.subject.namespace for each in (*dict(failures), *of_operators)}
        for pod in (pod for pod in self._contents.all(kinds.POD) if pod.namespace in namespaces):
            with suppress(ValueError):
                creations.append(CreationObject.model_validate_json(pod.body).value())
        last_created = {each.owner: each.moment for each in sorted(creations, key=lambda each: each.moment)}
        built_in = [
            Refusal(event, controller, began, last_created.get(event.subject, 0))
            for event, began in failures
            if (controller := controllers.get(event.subject))
        ]
        yield from built_in
        yield from without_relayed(
            [*refusals_in_a_dump(of_operators, creations, now)], dict(failures), built_in
        )

    def _device_claims(self, pods: Iterable[Pod]) -> Iterator[tuple[Reference, LookedUp]]:
        wanted = {each for pod in pods if not pod.node for each in references_of(pod)}
        for kind in (kinds.RESOURCE_CLAIM, kinds.CLAIM_TEMPLATE) if wanted else ():
            found = self._all(queries.query(kind))
            for each in (each for each in wanted if each.kind == kind.name):
                if (key := f"{each.namespace}/{each.name}") in found or self._coverage.covers(
                    kind, each.namespace
                ):
                    yield each, found.get(key, "missing")


def _moments(times: Iterable[str | None]) -> Iterator[float]:
    for written in filter(None, times):
        with suppress(ValueError):
            yield datetime.fromisoformat(written).timestamp()
