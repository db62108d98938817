"""The fields of a live object that the API server lets nobody change."""

from typing import Any

from exporter.kube.manifests.defaults import without_defaults
from exporter.model.manifests import Json, Manifest, at

_FIELDS = {
    **dict.fromkeys(("Deployment", "ReplicaSet", "DaemonSet"), ("spec.selector",)),
    "StatefulSet": (
        "spec.selector",
        "spec.serviceName",
        "spec.podManagementPolicy",
        "spec.volumeClaimTemplates",
    ),
    "Job": ("spec.template",),
    "Pod": ("spec",),
    "PriorityClass": ("value",),
    "StorageClass": ("provisioner", "parameters"),
    "PersistentVolumeClaim": ("spec.storageClassName", "spec.accessModes"),
}
_OF_A_POD = {"image", "tolerations", "activeDeadlineSeconds", "schedulingGates"}
_OF_A_JOB_THAT_WAITS = {"metadata", "nodeSelector", "nodeAffinity", "tolerations", "schedulingGates"}
_OF_A_CLAIM = {"status", "kind"}


def changed_immutable(manifest: Manifest, live: Json, applied: Json) -> str:
    """The first such field that applying the manifest would change, if any."""
    waits = at(live, "spec", "suspend") and not at(live, "status", "startTime")
    mutable = {"Pod": _OF_A_POD, "Job": _OF_A_JOB_THAT_WAITS if waits else set()}.get(
        manifest.kind, _OF_A_CLAIM
    )
    for name in _FIELDS.get(manifest.kind, ()):
        before, after = (
            without_defaults(_without(at(each, *name.split(".")), mutable)) for each in (live, applied)
        )
        if (before or None) != (after or None):
            return name
    return ""


def _without(value: Any, names: set[str]) -> Any:
    if isinstance(value, dict):
        return {name: _without(each, names) for name, each in value.items() if name not in names}
    return [_without(each, names) for each in value] if isinstance(value, list) else value
