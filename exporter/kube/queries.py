"""The kinds that are read, and how each is selected and decoded."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Generic, TypeVar

from exporter.kube.decode.common import Metadata, Object
from exporter.kube.decode.events import EventObject
from exporter.kube.decode.nodes import NodeObject
from exporter.kube.decode.pod_infos import PodInfoObject
from exporter.kube.decode.pods import BindingObject, PodObject, unreadable_pod
from exporter.kube.decode.policies import NamespaceObject
from exporter.kube.decode.storage import ClaimObject, StorageClassObject, VolumeObject, unreadable_claim
from exporter.model.events import Event, PodEvent
from exporter.model.pods import Pod
from exporter.model.selectors import LabelPairs, Term

T = TypeVar("T")


@dataclass(frozen=True)
class Query(Generic[T]):
    name: str
    """The `resource` label of the exporter's own metrics."""
    plural: str
    model: type[Object]
    convert: Callable[[Any], T | None]
    """From an instance of `model`. `None` leaves the object out."""
    key: Callable[[Metadata], str] = lambda metadata: metadata.name
    unreadable: Callable[[Object, ValueError], T | None] = lambda *_: None
    group: str = ""
    namespaced: bool = False
    selector: tuple[str, ...] = ()
    labels: Term = ()
    within: frozenset[str] = frozenset()
    """The namespaces to keep, if not all. A selector cannot say "or"."""
    version: str = "v1"
    has_bookmarks: bool = True
    page_size: int = 500
    """A page is held whole, so large objects get smaller pages."""
    from_cache: bool = False
    """Spares the API server a scan of etcd, but may be a little stale, and ignores the page size."""

    def only(self, *terms: str) -> "Query[T]":
        return replace(self, selector=self.selector + terms)

    def path(self, namespace: str) -> str:
        return collection_path(f"{self.group}/{self.version}".lstrip("/"), namespace, self.plural)


def collection_path(api_version: str, namespace: str, plural: str) -> str:
    root = f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"
    return f"{root}/namespaces/{namespace}/{plural}" if namespace else f"{root}/{plural}"


def _uid(metadata: Metadata) -> str:
    return metadata.uid


def full_name(metadata: Metadata) -> str:
    return f"{metadata.namespace}/{metadata.name}"


def events(
    name: str, *selector: str, convert: Callable[[EventObject], Event | None] = EventObject.value
) -> Query[Event]:
    # Events bypass the API server's watch cache, which is what sends bookmarks.
    return Query(
        name, "events", EventObject, convert, _uid, namespaced=True, selector=selector, has_bookmarks=False
    )


# A selector cannot say "or", and each further watch makes the API server decode every event in the
# cluster once more. So one watch leaves out what running pods chatter, and the rest is dropped here.
_CHATTER = (
    *("Scheduled", "Pulled", "Created", "Started", "Killing", "BackOff", "Unhealthy", "ProbeWarning"),
    *("SandboxChanged", "AddedInterface", "DNSConfigForming"),
    *("Evicted", "Preempted", "NodeNotReady", "TaintManagerEviction", "PolicyViolation"),
)
KEPT_POD_EVENTS = frozenset(PodEvent)

PODS = Query(
    "pods",
    "pods",
    PodObject,
    PodObject.value,
    _uid,
    unreadable_pod,
    namespaced=True,
    selector=("status.phase=Pending",),
    page_size=150,
)
POD_EVENTS = events(
    "pod_events",
    "involvedObject.kind=Pod",
    *(f"reason!={reason}" for reason in _CHATTER),
    convert=lambda event: event.value() if event.reason in KEPT_POD_EVENTS else None,
)
REFUSALS = events("failed_create_events", "reason=FailedCreate")
CLAIMS = Query(
    "persistentvolumeclaims",
    "persistentvolumeclaims",
    ClaimObject,
    ClaimObject.value,
    full_name,
    unreadable_claim,
    namespaced=True,
)
NODES = Query("nodes", "nodes", NodeObject, NodeObject.value, page_size=100)
VOLUMES = Query("persistentvolumes", "persistentvolumes", VolumeObject, VolumeObject.value)
STORAGE_CLASSES = Query(
    "storageclasses", "storageclasses", StorageClassObject, StorageClassObject.value, group="storage.k8s.io"
)


def pods_keeping(labels: Collection[str]) -> Query[Pod]:
    return replace(PODS, convert=partial(PodObject.value, kept_labels=frozenset(labels)))


def namespaces_keeping(labels: Collection[str]) -> Query[LabelPairs]:
    return replace(NAMESPACES, convert=lambda each: tuple(pair for pair in each.value() if pair[0] in labels))


# These are only listed, on demand.


def listed(plural: str, model: Any, **options: Any) -> Query[Any]:
    return Query(plural, plural, model, model.value, **options)


ACTIVE_PODS: Query[Any] = Query(
    "pods",
    "pods",
    PodInfoObject,
    PodInfoObject.bound,
    full_name,
    namespaced=True,
    selector=("status.phase!=Succeeded", "status.phase!=Failed"),
)
BOUND_PODS = ACTIVE_PODS.only("spec.nodeName!=")
FEW_PODS = replace(ACTIVE_PODS, from_cache=True)
"""For a selector that leaves few."""
BINDINGS = listed("pods", BindingObject, key=_uid, namespaced=True)
NAMESPACES = listed("namespaces", NamespaceObject)
