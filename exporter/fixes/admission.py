"""What the API server makes of a template, and what its pods cost a quota."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache, partial

from exporter.decode.needs import needs_in
from exporter.fixes.edits import Spec, containers, edited
from exporter.values import Amounts, ClaimTemplate, LimitRange, Quota, Requirement

_ONE = 1000


def admitted(template: bytes, limit_ranges: Sequence[LimitRange]) -> bytes:
    """Webhooks and RuntimeClasses may add more."""
    return edited(template, [partial(_fill_in, limit_ranges)])


def _fill_in(limit_ranges: Sequence[LimitRange], spec: Spec) -> None:
    for container in containers(spec):
        resources = container.get("resources") or {}
        limits = resources.get("limits") or {}
        requests = limits | (resources.get("requests") or {})
        for each in limit_ranges:
            limits, requests = {**each.default_limits, **limits}, {**each.default_requests, **requests}
        container["resources"] = {"requests": requests, "limits": limits}
        for port in container.get("ports") or () if spec.get("hostNetwork") else ():
            port.setdefault("hostPort", port.get("containerPort"))


@lru_cache(maxsize=64)
def pod_usage(spec: bytes) -> Amounts:
    """Under every name by which a quota may count it."""
    usage = {"pods": _ONE, "count/pods": _ONE}
    for name, amount in needs_in(spec).requests:
        usage[name] = usage[f"requests.{name}"] = amount
    limits = needs_in(edited(spec, [_limits_as_requests])).requests
    return usage | {f"limits.{name}": amount for name, amount in limits}


def _limits_as_requests(spec: Spec) -> None:
    for owner in (spec, *containers(spec)):
        owner["resources"] = {"requests": (owner.get("resources") or {}).get("limits")}


def claim_usage(claims: Iterable[ClaimTemplate]) -> Amounts:
    usage: Counter[str] = Counter()
    for claim in claims:
        usage["count/persistentvolumeclaims"] += _ONE
        for prefix in ("", f"{claim.storage_class}.storageclass.storage.k8s.io/"):
            usage.update({f"{prefix}persistentvolumeclaims": _ONE, f"{prefix}requests.storage": claim.size})
    return usage


def covers(quota: Quota, spec: bytes) -> bool:
    return all(_in_scope(scope, spec) for scope in quota.scopes)


@lru_cache(maxsize=64)
def _in_scope(scope: Requirement, spec: bytes) -> bool:
    written = json.loads(spec)
    if scope.key == "PriorityClass":
        name = written.get("priorityClassName")
        holds = name in scope.values if scope.operator in {"In", "NotIn"} else bool(name)
        return holds == (scope.operator in {"In", "Exists"})
    terminating = written.get("activeDeadlineSeconds") is not None
    best_effort = not any(name.endswith((".cpu", ".memory")) for name in pod_usage(spec))
    crosses = any(rule.namespaces or rule.namespace_selector is not None for rule in needs_in(spec).rules)
    return {
        "Terminating": terminating,
        "NotTerminating": not terminating,
        "BestEffort": best_effort,
        "NotBestEffort": not best_effort,
        "CrossNamespacePodAffinity": crosses,
    }.get(scope.key, False)
