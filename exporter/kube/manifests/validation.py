"""The API server's rules for a workload, as far as they bear on its pods. A dry run applies the rest."""

import re
from collections.abc import Iterator
from typing import Any

from exporter.kube.manifests.schema import Fault
from exporter.model.api import LabelSelector
from exporter.model.controllers import PODS_OR_PERCENT
from exporter.model.manifests import Json, Manifest, Path, at
from exporter.model.quantities import is_extended, parse_quantity
from exporter.model.selectors import matches

_OPERATORS = ("In", "NotIn", "Exists", "DoesNotExist")
_CHOICES = {
    ("tolerations", "operator"): ("Equal", "Exists", "Lt", "Gt"),
    ("tolerations", "effect"): ("NoSchedule", "PreferNoSchedule", "NoExecute"),
    ("matchExpressions", "operator"): (*_OPERATORS, "Gt", "Lt"),
    ("matchFields", "operator"): ("In", "NotIn"),
    ("topologySpreadConstraints", "whenUnsatisfiable"): ("DoNotSchedule", "ScheduleAnyway"),
    ("topologySpreadConstraints", "nodeAffinityPolicy"): ("Honor", "Ignore"),
    ("topologySpreadConstraints", "nodeTaintsPolicy"): ("Honor", "Ignore"),
    ("ports", "protocol"): ("TCP", "UDP", "SCTP"),
    ("strategy", "type"): ("RollingUpdate", "Recreate"),
    ("updateStrategy", "type"): ("RollingUpdate", "OnDelete"),
    ("spec", "podManagementPolicy"): ("OrderedReady", "Parallel"),
    ("spec", "concurrencyPolicy"): ("Allow", "Forbid", "Replace"),
}
_REQUIRED = {
    "containers": ("name", "image"),
    "initContainers": ("name", "image"),
    "volumes": ("name",),
    "ports": ("containerPort",),
    "matchExpressions": ("key", "operator"),
    "topologySpreadConstraints": ("topologyKey", "maxSkew", "whenUnsatisfiable"),
    "persistentVolumeClaim": ("claimName",),
}
_COUNTS = {"replicas", "parallelism", "completions", "partition", "maxSkew", "backoffLimit"}
_OF_THE_USER = {"labels", "annotations", "matchLabels", "nodeSelector", "managedFields", "status"}
_LONGEST_NAME = {"CronJob": 52, "Job": 63, "StatefulSet": 63}
_SCHEDULE = re.compile(r"\s*(?:@.+|(?:\S+=\S+\s+)?(?:\S+\s+){4}\S+\s*)")
_NAME = re.compile(r"[a-z0-9](?:[a-z0-9.-]{0,251}[a-z0-9])?")


def check_workload(manifest: Manifest, applied: Json) -> None:
    """`applied` has the live object's fields too, since a manifest may leave those out."""
    faults = (_of_fields(applied, ()), _of_the_object(manifest, applied), _of_the_strategy(applied))
    for path, why in (fault for each in faults for fault in each):
        raise manifest.invalid(manifest.own_path(path, applied), why)


def _of_the_object(manifest: Manifest, applied: Json) -> Iterator[Fault]:
    root, kind = manifest.template_path, manifest.kind
    if not _NAME.fullmatch(manifest.name if at(applied, "metadata", "name") else f"{manifest.name}x"):
        yield ("metadata", "name"), "may have only lower-case letters, digits, dashes and dots"
    if at(applied, "metadata", "name") and len(manifest.name) > _LONGEST_NAME.get(kind, 253):
        yield ("metadata", "name"), f"may have {_LONGEST_NAME.get(kind, 253)} characters at most"
    if kind == "StatefulSet" and "." in manifest.name:
        yield ("metadata", "name"), "may have no dot"
    if not at(applied, *root, "spec", "containers"):
        yield (*root, "spec", "containers"), "is required"
    policy, is_batch = at(applied, *root, "spec", "restartPolicy") or "Always", kind in {"Job", "CronJob"}
    if kind != "Pod" and policy not in (allowed := ("Never", "OnFailure") if is_batch else ("Always",)):
        yield (*root, "spec", "restartPolicy"), f"must be {' or '.join(allowed)}"
    if kind == "CronJob" and not _SCHEDULE.fullmatch(at(applied, "spec", "schedule") or ""):
        yield ("spec", "schedule"), "expected five fields, or a word such as @daily"
    if kind in {"Deployment", "ReplicaSet", "StatefulSet", "DaemonSet"}:
        yield from _of_a_server(applied["spec"])


def _of_a_server(spec: Json) -> Iterator[Fault]:
    if not (selector := LabelSelector.model_validate(spec.get("selector") or {}).value()):
        yield ("spec", "selector"), "is required"
    if not matches(selector, tuple((at(spec, "template", "metadata", "labels") or {}).items())):
        yield ("spec", "template", "metadata", "labels"), "spec.selector does not match them"
    if at(spec, "template", "spec", "activeDeadlineSeconds") is not None:
        yield ("spec", "template", "spec", "activeDeadlineSeconds"), "is only for Jobs and Pods"
    if "strategy" in spec and spec.get("minReadySeconds", 0) >= spec.get("progressDeadlineSeconds", 600):
        yield ("spec", "minReadySeconds"), "must be below progressDeadlineSeconds"


def _of_fields(value: Any, path: Path) -> Iterator[Fault]:
    if isinstance(value, list):
        for position, item in enumerate(value):
            yield from _of_fields(item, (*path, position))
    if not isinstance(value, dict):
        return
    parent = next((step for step in reversed(path) if isinstance(step, str)), "")
    yield from (((*path, name), "is required") for name in _REQUIRED.get(parent, ()) if not value.get(name))
    if parent == "resources" and "containers" in str(path).lower():
        yield from _of_resources(value, path)
    for name, item in value.items():
        if item and item not in (choices := _CHOICES.get((parent, name), (item,))):
            yield (*path, name), f"must be one of {', '.join(choices)}"
        if name in _COUNTS and isinstance(item, int) and item < 0:
            yield (*path, name), "must not be negative"
        if name not in _OF_THE_USER:
            yield from _of_fields(item, (*path, name))


def _of_resources(resources: Json, path: Path) -> Iterator[Fault]:
    for name, request in (resources.get("requests") or {}).items():
        amount, limit = parse_quantity(str(request)), at(resources, "limits", name)
        if is_extended(name) and (limit is None or amount != parse_quantity(str(limit))):
            yield (*path, "requests", name), "an extended resource needs a limit that equals its request"
        if limit is not None and amount > parse_quantity(str(limit)):
            yield (*path, "requests", name), "is above its limit"


def _of_the_strategy(applied: Json) -> Iterator[Fault]:
    for name in ("strategy", "updateStrategy"):
        path = ("spec", name, "rollingUpdate")
        if (rolling := at(applied, *path)) is None:
            continue
        if (written := at(applied, "spec", name, "type")) != "RollingUpdate" and applied[
            "kind"
        ] != "DaemonSet":
            yield path, f"may not be set with the type {written}: if the live object has it, set it to null"
        amounts = {each: rolling[each] for each in ("maxSurge", "maxUnavailable") if each in rolling}
        for each, amount in amounts.items():
            if not re.match(PODS_OR_PERCENT, str(amount)) or isinstance(amount, str) != str(amount).endswith(
                "%"
            ):
                yield (*path, each), "expected a whole number without quotes, or a percentage"
        if len(amounts) == 2 and set(amounts.values()) <= {0, "0%"}:
            yield (*path, "maxUnavailable"), "may not be 0 when maxSurge is 0"
