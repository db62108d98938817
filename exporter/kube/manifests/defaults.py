"""The API server's defaults."""

from contextlib import suppress
from typing import Any

from exporter.model.manifests import Json, at
from exporter.model.quantities import parse_quantity

_ROLLING = {
    "Deployment": ("strategy", {"maxSurge": "25%", "maxUnavailable": "25%"}),
    "DaemonSet": ("updateStrategy", {"maxSurge": 0, "maxUnavailable": 1}),
    "StatefulSet": ("updateStrategy", {"partition": 0}),
}
_OF_A_TEMPLATE: dict[str, object] = {
    "dnsPolicy": "ClusterFirst",
    "restartPolicy": "Always",
    "schedulerName": "default-scheduler",
    "terminationGracePeriodSeconds": 30,
    "terminationMessagePath": "/dev/termination-log",
    "terminationMessagePolicy": "File",
    "protocol": "TCP",
    "scheme": "HTTP",
    "path": "/",
    "timeoutSeconds": 1,
    "periodSeconds": 10,
    "successThreshold": 1,
    "failureThreshold": 3,
    "apiVersion": "v1",
    "defaultMode": 0o644,
    "expirationSeconds": 3600,
    "volumeMode": "Filesystem",
    "divisor": 0,
}
_DROPPED_IF_ZERO = {"hostNetwork", "hostPID", "hostIPC", "stdin", "stdinOnce", "tty", "readOnly", "hostPort"}
_DROPPED_IF_ZERO |= {"initialDelaySeconds", *_OF_A_TEMPLATE.keys() - {"terminationGracePeriodSeconds"}}
_OF_THE_USER = {"labels", "annotations", "matchLabels", "nodeSelector"}


def set_defaults(body: Json) -> None:
    """Those of the object itself. The simulation fills in a pod's."""
    kind, spec = body["kind"], body.get("spec")
    if not isinstance(spec, dict):
        return
    if kind in _ROLLING:
        _set_strategy(kind, spec)
    if kind == "StatefulSet":
        spec.setdefault("podManagementPolicy", "OrderedReady")
    job = spec if kind == "Job" else at(spec, "jobTemplate", "spec")
    if job and "parallelism" not in job:
        job.setdefault("completions", 1)
    for limit in spec.get("limits", ()) if kind == "LimitRange" else ():
        if limit.get("type") == "Container":
            limit["default"] = limit.get("max", {}) | limit.get("default", {})
            limit["defaultRequest"] = (
                limit.get("min", {}) | limit["default"] | limit.get("defaultRequest", {})
            )


def _set_strategy(kind: str, spec: Json) -> None:
    name, rolling = _ROLLING[kind]
    strategy = spec.setdefault(name, {})
    # A StatefulSet that names the type and has no rollingUpdate is not given one.
    is_left_out = kind == "StatefulSet" and strategy.get("type") and "rollingUpdate" not in strategy
    strategy["type"] = strategy.get("type") or "RollingUpdate"
    if strategy["type"] == "RollingUpdate" and not is_left_out:
        strategy["rollingUpdate"] = rolling | strategy.get("rollingUpdate", {})


def without_defaults(value: Any, name: str = "") -> Any:
    """Equal for two templates that the API server would store alike."""
    if isinstance(value, list):
        return [without_defaults(each, name) for each in value]
    if name in {"sizeLimit", "divisor"}:
        with suppress(ValueError):
            return parse_quantity(str(value))
    if not isinstance(value, dict):
        return value
    if name in _OF_THE_USER:
        return {key: each for key, each in value.items() if key != "pod-template-hash"}
    if name in {"requests", "limits", "overhead"}:
        return {key: without_defaults(each, "sizeLimit") for key, each in value.items()}
    defaults = _OF_A_TEMPLATE | {"imagePullPolicy": _pull_policy(str(value.get("image", "")))}
    if name == "initContainers":
        del defaults["restartPolicy"]
    if account := value.get("serviceAccountName") or value.get("serviceAccount"):
        value = value | {"serviceAccountName": account, "serviceAccount": None}
    fields = {key: without_defaults(each, key) for key, each in value.items()}
    return {
        key: each
        for key, each in fields.items()
        if each not in (None, "", [], {}, defaults.get(key)) and (each or key not in _DROPPED_IF_ZERO)
    }


def _pull_policy(image: str) -> str:
    name, has_digest, _ = image.rpartition("/")[2].partition("@")
    tag = name.partition(":")[2]
    return "Always" if tag == "latest" or not (tag or has_digest) else "IfNotPresent"
