"""Builds a cluster from a dump's objects, decoded as the informers would decode them."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any, Literal, NamedTuple, Self, TypeVar

from pydantic import AliasPath, Field
from pydantic_core import to_json

from exporter.errors import CommandError, PastLimitError
from exporter.kube import kinds, queries
from exporter.kube.api import ApiError
from exporter.kube.decode.common import Moment, Object, OwnedMetadata
from exporter.kube.decode.controllers import ControllerObject
from exporter.kube.decode.events import EventObject
from exporter.kube.documents import Document, FromAllNamespaces
from exporter.kube.kinds import KINDS, POD_CREATORS, Kind, Read
from exporter.kube.queries import Query
from exporter.kube.reader import Reader
from exporter.kube.watch.failed_creates import is_pod_creation, latest_failures
from exporter.model.api import ApiModel
from exporter.model.cluster import Cluster
from exporter.model.events import ControllerStatus, Event, Refusal
from exporter.model.pods import Pod, device_claim_reference
from exporter.model.references import Reference

T = TypeVar("T")
M = TypeVar("M", bound=ApiModel)

_NEWER_EVENT_FIELDS = {
    "regarding": "involvedObject",
    "note": "message",
    "reportingController": "reportingComponent",
    "deprecatedSource": "source",
    "deprecatedFirstTimestamp": "firstTimestamp",
    "deprecatedLastTimestamp": "lastTimestamp",
}
_YEAR = 365 * 86400


class Dump(NamedTuple):
    cluster: Cluster
    taken_at: float
    """The latest moment that any object shows."""
    absent_kinds: tuple[str, ...]
    unreadable: int
    pod_states: Mapping[tuple[str, str], str]
    """The phase of every pod, by namespace and name."""
    reader: Reader


class _Times(ApiModel):
    last_heartbeat_time: Moment = 0
    last_transition_time: Moment = 0


class _Any(Object):
    metadata: OwnedMetadata
    phase: str = Field("", validation_alias=AliasPath("status", "phase"))
    conditions: tuple[_Times, ...] | None = Field(None, validation_alias=AliasPath("status", "conditions"))


_Objects = dict[Kind, dict[tuple[str, str], tuple[_Any, bytes]]]
"""By namespace and name, each with its JSON."""


def read_dump(objects: Iterable[Document], pod_labels: Collection[str] = ()) -> Dump:
    return _Loader(objects).dump(queries.pods_keeping(pod_labels))


class _Loader:
    def __init__(self, objects: Iterable[Document]) -> None:
        self._kinds: _Objects = defaultdict(dict)
        self._unreadable = others = 0
        self._holds_every_pod = False
        for item in map(_as_core_event, objects):
            self._holds_every_pod |= item["kind"] == "Pod" and isinstance(item, FromAllNamespaces)
            if (kind := _kind_of(item)) is None:
                others += 1
            elif decoded := self._attempt(_with_json, item):
                metadata = decoded[0].metadata
                self._kinds[kind][metadata.namespace, metadata.name or metadata.uid] = decoded
        if (others or self._unreadable) and not self._kinds:
            raise CommandError("the dump has no pods, nodes, events or controllers that can be read")
        if self._all(kinds.POD) and not any(pod.phase for pod in self._all(kinds.POD)):
            raise CommandError(
                "the dump's pods have no status: it needs what `kubectl get` writes, not manifests"
            )

    def dump(self, pending_pods: Query[Pod]) -> Dump:
        decoded = self._decoded(kinds.EVENT, EventObject)
        events = list(filter(None, (self._attempt(EventObject.value, each) for each in decoded)))
        pod_events: dict[tuple[str, str], dict[str, Event]] = defaultdict(dict)
        for number, event in enumerate(events):
            if event.reason in queries.KEPT_POD_EVENTS:
                pod_events[event.subject.namespace, event.subject.uid][str(number)] = event
        now, controllers = self._latest_moment(events), dict(self._controllers())
        pods = self._values(pending_pods, lambda pod: pod.phase == "Pending") or {}
        cluster = Cluster(
            # The decoder starts a just-ungated pod's wait at the present, which is after the dump.
            pods={key: pod._replace(since=min(pod.since, now)) for key, pod in pods.items()},
            nodes=self._values(queries.NODES),
            claims=self._values(queries.CLAIMS),
            volumes=self._values(queries.VOLUMES),
            objects={
                kept_as: values or {}
                for kept_as, kind in kinds.kept(Read.WATCH).items()
                if (values := self._values(queries.query(kind))) is not None or kind.optional
            },
            pod_events=dict(pod_events),
            refusals=tuple(self._refusals(events, controllers, now)),
            workloads={owner: controller.workload for owner, controller in controllers.items()},
            revisions={owner: controller.revision for owner, controller in controllers.items()},
            unusable_device_claims=dict(self._unusable_device_claims(pods.values())),
        )
        states = {(pod.metadata.namespace, pod.metadata.name): _state(pod) for pod in self._all(kinds.POD)}
        expected = (kind for kind in KINDS if kind.read & (Read.WATCH | Read.GET) and not kind.optional)
        absent = tuple(kind.name for kind in expected if kind not in self._kinds)
        reader = _DumpReader(self._kinds, holds_every_pod=self._holds_every_pod)
        return Dump(cluster, now, absent, self._unreadable, states, reader)

    def _all(self, kind: Kind) -> list[_Any]:
        return [item for item, _ in self._kinds.get(kind, {}).values()]

    def _attempt(self, decode: Callable[[Any], T], source: object) -> T | None:
        with suppress(ValueError):
            return decode(source)
        self._unreadable += 1
        return None

    def _decoded(self, kind: Kind, model: type[M]) -> Iterator[M]:
        bodies = (body for _, body in self._kinds.get(kind, {}).values())
        return filter(None, (self._attempt(model.model_validate_json, body) for body in bodies))

    def _values(self, query: Query[T], wanted: Callable[[_Any], bool] = bool) -> dict[str, T] | None:
        if query.kind not in self._kinds:
            return None
        values = {}
        for item, body in self._kinds[query.kind].values():
            decoded: Object = item
            try:
                decoded = query.decoder.model_validate_json(body) if wanted(item) else item
                value = query.convert(decoded) if wanted(item) else None
            except ValueError as error:
                self._unreadable += 1
                value = query.unreadable(decoded, error)
            if value is not None:
                values[query.key(item.metadata) or f"{item.metadata.namespace}/{item.metadata.name}"] = value
        return values

    def _latest_moment(self, events: list[Event]) -> float:
        objects = [item for kind in self._kinds for item in self._all(kind)]
        created = max((item.metadata.creation_timestamp for item in objects), default=0)
        conditions = (condition for item in objects for condition in item.conditions or ())
        moments = [t for c in conditions for t in (c.last_heartbeat_time, c.last_transition_time)]
        moments += [event.last for event in events]
        # Only creation times are the API server's own. Anyone may write an event for the year 2999.
        return max([created, *(moment for moment in moments if moment < created + _YEAR)])

    def _controllers(self) -> Iterator[tuple[Reference, ControllerStatus]]:
        for kind in POD_CREATORS.values():
            for each in self._decoded(kind, ControllerObject):
                metadata = each.metadata
                if controller := self._attempt(ControllerObject.value, each):
                    yield kind.reference(metadata.namespace, metadata.name, metadata.uid), controller

    def _refusals(
        self, events: list[Event], controllers: Mapping[Reference, ControllerStatus], now: float
    ) -> Iterator[Refusal]:
        creations = [(event.last, event.subject) for event in events if is_pod_creation(event)]
        for metadata in (pod.metadata for pod in self._all(kinds.POD)):
            with suppress(PastLimitError):
                if owner := metadata.owner():
                    creations.append((metadata.creation_timestamp, owner))
        last_created = {owner: moment for moment, owner in sorted(creations)}
        for event, began in latest_failures((e for e in events if e.reason == "FailedCreate"), now):
            if controller := controllers.get(event.subject):
                yield Refusal(event, controller, began, last_created.get(event.subject, 0))

    def _unusable_device_claims(
        self, pods: Iterable[Pod]
    ) -> Iterator[tuple[Reference, Literal["missing", "deleting"]]]:
        dump = self._kinds.get(kinds.RESOURCE_CLAIM, {})
        wanted = (device_claim_reference(pod, claim) for pod in pods for claim in pod.device_claims)
        for claim in wanted if dump else ():
            if (found := dump.get((claim.namespace, claim.name))) is None:
                yield claim, "missing"
            elif found[0].metadata.deletion_timestamp:
                yield claim, "deleting"


class _DumpReader:
    is_dump = True

    def __init__(self, objects: _Objects, *, holds_every_pod: bool) -> None:
        self._objects, self.holds_every_pod, self.unreadable = objects, holds_every_pod, 0

    def limited(self, requests: int) -> Self:
        return self

    async def get(self, reference: Reference) -> bytes | None:
        kind = _kind_of({"kind": reference.kind, "apiVersion": reference.api_version})
        found = self._objects.get(kind, {}).get((reference.namespace, reference.name)) if kind else None
        return found[1] if found else None

    async def list(self, query: Query[T], namespace: str = "") -> dict[str, T]:
        if query.kind.seldom_empty and query.kind not in self._objects:
            raise ApiError(0, "the dump has none")
        values = {}
        for item, body in self._objects.get(query.kind, {}).values():
            try:
                wanted = namespace in {"", item.metadata.namespace}
                if wanted and (value := query.convert(query.decoder.model_validate_json(body))) is not None:
                    values[query.key(item.metadata)] = value
            except ValueError:
                self.unreadable += 1
        return values


def _kind_of(item: Document) -> Kind | None:
    """Other projects have a Node or a Job of their own, so the group counts too."""
    for kind in KINDS:
        if (
            kind.name == item["kind"]
            and kind.group == str(item.get("apiVersion", kind.api_version)).rpartition("/")[0]
        ):
            return kind
    return None


def _with_json(item: Document) -> tuple[_Any, bytes]:
    body = to_json(item)
    return _Any.model_validate_json(body), body


def _as_core_event(item: Document) -> Document:
    if not str(item.get("apiVersion")).startswith("events.k8s.io/"):
        return item
    return {_NEWER_EVENT_FIELDS.get(name, name): value for name, value in item.items()} | {"apiVersion": "v1"}


def _state(pod: _Any) -> str:
    return "Terminating" if pod.metadata.deletion_timestamp else pod.phase
