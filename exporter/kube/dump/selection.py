"""Which objects a dump holds, and by which decoders each is read."""

from typing import Any

from exporter.kube import kinds
from exporter.kube.decode.events import operators_message
from exporter.kube.decode.operator_events import is_custom
from exporter.kube.decode.pods import PodObject
from exporter.kube.decode.workloads import MemberObject
from exporter.kube.dump.fields import fields_of
from exporter.kube.dump.prune import Pruner
from exporter.kube.kinds import KINDS, Kind
from exporter.kube.queries import KEPT_POD_EVENTS
from exporter.model.node_pools import NodePool

IN_ORDER = sorted(
    KINDS, key=lambda kind: (kind is not kinds.NODE, kind.kept_as is not NodePool, kind is not kinds.POD)
)
"""Nodes and NodePools decide how tolerations are written, and pods which events are kept."""
_CONTROLLER_EVENTS = {"FailedCreate", "SuccessfulCreate"}


class Selection:
    """Takes the kinds `IN_ORDER`."""

    def __init__(self, namespace: str = "") -> None:
        self._namespace, self._pruner = namespace, Pruner()
        self._pending: set[str] = set()

    def item(self, kind: Kind, written: dict[str, Any]) -> dict[str, Any] | None:
        """The object as the dump holds it, if it does."""
        unused = self._unused_for_pod(written) if kind is kinds.POD else ()
        if unused is None:
            return None
        if kind is kinds.EVENT and (message := operators_message(written)):
            written = written | {"message": message}
        elif kind is kinds.EVENT and not self._is_read(written):
            return None
        if kind is kinds.NODE:
            self._pruner.leave_taints_that_are_labels(written)
        elif kind.kept_as is NodePool:
            self._pruner.leave_taints_of_pool(written)
        fields = fields_of(*(each for each in kind.decoders if each not in unused))
        kept: dict[str, Any] = self._pruner.pruned(written, fields)
        return {"apiVersion": kind.api_version, "kind": kind.name} | kept

    def _unused_for_pod(self, pod: dict[str, Any]) -> tuple[type, ...] | None:
        """The decoders that never see this pod, or `None` if none does."""
        metadata, phase = pod["metadata"], (pod.get("status") or {}).get("phase")
        if self._namespace not in {"", metadata.get("namespace")}:
            return None if phase in {"Succeeded", "Failed"} else (PodObject, MemberObject)
        if phase != "Pending":
            return (PodObject,)
        self._pending.add(metadata.get("uid", ""))
        return ()

    def _is_read(self, event: dict[str, Any]) -> bool:
        subject, reason = event.get("involvedObject") or {}, event.get("reason")
        if reason == "FailedCreate" and is_custom(subject.get("apiVersion") or "", subject.get("kind") or ""):
            return False
        if reason in _CONTROLLER_EVENTS or subject.get("kind") == kinds.CLAIM.name:
            return True
        return reason in KEPT_POD_EVENTS and subject.get("uid", "") in self._pending
