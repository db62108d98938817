"""Which objects of a kind to list or watch, and what to keep of them."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Generic, TypeVar

from exporter.kube import kinds
from exporter.kube.decode.common import Metadata, Object
from exporter.kube.decode.controllers import CreationObject
from exporter.kube.decode.cordons import CordonObject
from exporter.kube.decode.events import EventObject
from exporter.kube.decode.operator_events import OTHER_KINDS, OTHER_REASONS, TEKTON_REASON
from exporter.kube.decode.pod_infos import PodInfoObject
from exporter.kube.decode.pods import BindingObject, PodObject, unreadable_pod
from exporter.kube.decode.storage import unreadable_claim
from exporter.kube.kinds import Kind, collection_path
from exporter.model.events import Creation, Event, PodEvent
from exporter.model.nodes import Node
from exporter.model.pods import Pod, PodInfo
from exporter.model.policies import AlertSettings
from exporter.model.quantities import Amounts
from exporter.model.selectors import LabelPairs, Term
from exporter.model.storage import Claim, Volume

T = TypeVar("T")


@dataclass(frozen=True)
class Query(Generic[T]):
    kind: Kind
    other_decoder: type[Object] | None
    """In place of the kind's own."""
    convert: Callable[[Any], T | None]
    """Turns an instance of `decoder` into the value to keep. `None` leaves the object out."""
    key: Callable[[Metadata], str]
    name: str
    """The `resource` label of the exporter's own metrics."""
    unreadable: Callable[[Object, ValueError], T | None] = lambda *_: None
    """Gives a placeholder for an object that cannot be decoded."""
    field_selector: tuple[str, ...] = ()
    labels: Term = ()
    within: frozenset[str] = frozenset()
    """The namespaces to keep, if not all. Filtered here, because a field selector has no "or"."""
    page_size: int = 500
    """A page is held whole, so large objects get smaller pages."""
    from_cache: bool = False
    """Lists with resourceVersion=0. That spares etcd, but may be stale, and ignores the page size."""
    dispensable: bool = False
    """The exporter stays fresh while it cannot read this."""
    only_with_group: str = ""
    """It is neither listed nor watched until the cluster serves this API group."""

    @cached_property
    def decoder(self) -> type[Object]:
        return self.other_decoder or self.kind.decoder

    def only(self, *terms: str) -> "Query[T]":
        return replace(self, field_selector=self.field_selector + terms)

    def path(self, namespace: str) -> str:
        return collection_path(self.kind.api_version, namespace, self.kind.plural)


def query(kind: Kind, decoder: type[Object] | None = None, **options: Any) -> Query[Any]:
    """Without options: every object, by the table's decoder, under its name or its `namespace/name`."""
    key = _full_name if kind.namespaced else _name
    usual: dict[str, Any] = {
        "convert": _value,
        "key": key,
        "name": kind.resource,
        "dispensable": kind.optional,
    }
    return Query(kind, decoder, **usual | options)


def _value(decoded: Any) -> Any:
    return decoded.value()


def _name(metadata: Metadata) -> str:
    return metadata.name


def _full_name(metadata: Metadata) -> str:
    return f"{metadata.namespace}/{metadata.name}"


def _uid(metadata: Metadata) -> str:
    return metadata.uid


def _events(name: str, *field_selector: str, **options: Any) -> Query[Event]:
    return query(kinds.EVENT, key=_uid, name=name, field_selector=field_selector, **options)


# A selector cannot say "or", and each further watch makes the API server decode every event in the
# cluster once more. So one watch leaves out the usual events of running pods, and the rest is dropped here.
_OF_RUNNING_PODS = (
    *("Scheduled", "Pulled", "Created", "Started", "Killing", "BackOff", "Unhealthy", "ProbeWarning"),
    *("SandboxChanged", "AddedInterface", "DNSConfigForming"),
    *("Evicted", "Preempted", "NodeNotReady", "TaintManagerEviction", "PolicyViolation"),
)
KEPT_POD_EVENTS = frozenset(PodEvent)

POD_EVENTS = _events(
    "pod_events",
    "involvedObject.kind=Pod",
    *(f"reason!={reason}" for reason in _OF_RUNNING_PODS),
    convert=lambda event: event.value() if event.reason in KEPT_POD_EVENTS else None,
)
CLAIM_EVENTS = _events(
    "claim_events",
    "involvedObject.kind=PersistentVolumeClaim",
    convert=lambda event: event.value() if event.involved_object.kind == kinds.CLAIM.name else None,
)
# Each operator has a reason of its own, so one watch takes the warnings of all kinds that may be theirs.
FAILED_CREATES = _events(
    "failed_create_events",
    "type!=Normal",
    *(f"involvedObject.kind!={kind}" for kind in OTHER_KINDS),
    *(f"reason!={reason}" for reason in OTHER_REASONS),
    convert=EventObject.failed_create,
)
TEKTON_REFUSALS = _events(
    FAILED_CREATES.name,
    "type=Normal",
    f"reason={TEKTON_REASON}",
    convert=EventObject.failed_create,
    dispensable=True,
    only_with_group="tekton.dev",
)
SUCCESSFUL_CREATES = _events("creations", "reason=SuccessfulCreate")

PENDING_PODS: Query[Pod] = query(
    kinds.POD, key=_uid, unreadable=unreadable_pod, field_selector=("status.phase=Pending",), page_size=150
)
ACTIVE_PODS = query(
    kinds.POD,
    PodInfoObject,
    convert=PodInfoObject.bound,
    field_selector=("status.phase!=Succeeded", "status.phase!=Failed"),
)
BOUND_PODS: Query[PodInfo] = ACTIVE_PODS.only("spec.nodeName!=")
QUEUED_PODS: Query[PodInfo] = replace(ACTIVE_PODS, convert=PodInfoObject.queued).only("spec.nodeName=")
CREATIONS: Query[Creation] = query(kinds.POD, CreationObject, key=_uid)
BINDINGS: Query[float] = query(kinds.POD, BindingObject, key=_uid)

CLAIMS: Query[Claim] = query(kinds.CLAIM, unreadable=unreadable_claim)
VOLUMES: Query[Volume] = query(kinds.VOLUME)
NODES: Query[Node] = query(kinds.NODE, page_size=100)
CORDONS: Query[str] = query(kinds.NODE, CordonObject, page_size=100).only("spec.unschedulable=true")
NODE_USAGE: Query[Amounts] = query(kinds.NODE_METRICS, page_size=0)
NAMESPACES: Query[LabelPairs] = query(kinds.NAMESPACE)


def pods_on(node: str) -> Query[PodInfo]:
    return replace(ACTIVE_PODS, from_cache=True).only(f"spec.nodeName={node}")


def pods_keeping(labels: Collection[str]) -> Query[Pod]:
    return replace(PENDING_PODS, convert=partial(PodObject.value, kept_labels=frozenset(labels)))


def namespaces_keeping(labels: Collection[str]) -> Query[AlertSettings]:
    """Alerts are routed by these labels, so without them the exporter is not fresh."""
    return query(kinds.NAMESPACE, convert=lambda each: each.for_alerts(labels), dispensable=not labels)
