"""The namespace's quotas, as pods, claims and controllers come and go."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from exporter.model.controllers import Member
from exporter.model.parse_needs import needs_in
from exporter.model.pod_spec import containers, pod_totals, qos_class, resources
from exporter.model.pods import PodInfo
from exporter.model.policies import Quota
from exporter.model.quantities import Amounts
from exporter.model.selectors import Requirement
from exporter.rules.admission.resource_quota import QuotaNeed, QuotaShort

ONE = 1000
"""One object. All amounts are in thousandths."""
_MUST_BE_SET = {f"{kind}{name}" for kind in ("", "requests.", "limits.") for name in ("cpu", "memory")}


class Quotas:
    """Each quota's limits and use. `spec` is that of the pod which is charged, and `None` for other
    objects."""

    def __init__(self, quotas: Sequence[Quota]) -> None:
        self._at_first = {quota.name: quota for quota in quotas}
        self.hard = {quota.name: dict(quota.hard) for quota in quotas}
        self._used = {quota.name: Counter(quota.used) for quota in quotas}
        self._largest: Counter[str] = Counter()

    def current(self) -> list[Quota]:
        return [
            each._replace(hard=dict(self.hard[name]), used=dict(self._used[name]))
            for name, each in self._at_first.items()
        ]

    def exceeded_by(self, usage: Amounts, spec: bytes | None) -> list[str]:
        return list(dict.fromkeys(quota for quota, _ in self._overruns(usage, spec)))

    def charge(self, usage: Amounts, spec: bytes | None) -> None:
        for quota in self._covering(spec):
            self._used[quota].update(usage)
            self._largest |= Counter(usage)

    def release(self, usage: Amounts, spec: bytes | None) -> None:
        for quota in self._covering(spec):
            self._used[quota].subtract(usage)

    def make_room_for(self, usage: Amounts, spec: bytes | None) -> None:
        for quota, name in list(self._overruns(usage, spec)):
            self.hard[quota][name] = self._used[quota][name] + usage[name]

    def allow_as_much_as(self, other: "Quotas") -> None:
        for quota, limits in other.hard.items():
            self.hard[quota] = {name: max(hard, self.hard[quota][name]) for name, hard in limits.items()}

    def unspecified_in(self, spec: bytes) -> Iterator[tuple[str, str]]:
        """Each quota, with a request or limit that it counts and that some container does not set."""
        for quota in self._covering(spec):
            yield from ((quota, name) for name in _unset(spec) if name in self.hard[quota])

    def shortfalls(self) -> Iterator[QuotaShort]:
        """By how much `make_room_for` has raised each quota."""
        for quota in self._at_first.values():
            needs = tuple(
                QuotaNeed(name, used, quota.hard[name], self._largest[name], hard - used)
                for name, hard in sorted(self.hard[quota.name].items())
                for used in [quota.used.get(name, 0)]
                if hard > quota.hard[name]
            )
            if needs:
                yield QuotaShort(quota.name, needs)

    def short_of(self, charges: Iterable[tuple[Amounts, bytes | None]]) -> list[QuotaShort]:
        """What each quota lacks for these charges alone."""
        lifted = Quotas(self.current())
        for charge in charges:
            lifted.make_room_for(*charge)
            lifted.charge(*charge)
        return list(lifted.shortfalls())

    def usage_by_pod(self, pods: Sequence[Member], now: float) -> dict[str, list[tuple[PodInfo, Amounts]]]:
        """A pod that has finished, or is past its grace period, counts only as an object."""
        found: dict[str, list[tuple[PodInfo, Amounts]]] = {name: [] for name in self._at_first}
        for pod, spec, *_ in pods:
            is_over = pod.status in {"Succeeded", "Failed"} or 0 < pod.grace_ends < now
            for quota in self._covering(spec):
                found[quota].append((pod, {"count/pods": ONE} if is_over else pod_usage(spec)))
        return found

    def _overruns(self, usage: Amounts, spec: bytes | None) -> Iterator[tuple[str, str]]:
        for quota in self._covering(spec):
            for name, hard in self.hard[quota].items():
                if usage.get(name) and self._used[quota][name] + usage[name] > hard:
                    yield quota, name

    def _covering(self, spec: bytes | None) -> Iterator[str]:
        for quota in self._at_first.values():
            if all(spec is not None and _in_scope(scope, spec) for scope in quota.scopes):
                yield quota.name


@lru_cache(maxsize=64)
def pod_usage(spec: bytes) -> Amounts:
    """What the pod costs, under every name by which a quota may count it."""
    requests, limits = pod_totals(spec)
    usage = {"pods": ONE, "count/pods": ONE, **requests}
    for kind, totals in (("requests", requests), ("limits", limits)):
        usage |= {f"{kind}.{name}": amount for name, amount in totals.items()}
    return usage


def claim_usage(claims: Iterable[tuple[str, int]]) -> Amounts:
    """What the claims cost. Each is given as a storage class and a size."""
    usage: Counter[str] = Counter()
    for storage_class, size in claims:
        usage["count/persistentvolumeclaims"] += ONE
        for prefix in ("", f"{storage_class}.storageclass.storage.k8s.io/"):
            usage.update({f"{prefix}persistentvolumeclaims": ONE, f"{prefix}requests.storage": size})
    return usage


@lru_cache(maxsize=64)
def _unset(written: bytes) -> list[str]:
    spec = json.loads(written)

    def is_set(name: str) -> bool:
        kind, _, resource = name.rpartition(".")
        amounts = (resources(each, "limits" if kind == "limits" else "requests") for each in containers(spec))
        return all(resource in each for each in amounts)

    return [] if spec.get("resources") else [name for name in sorted(_MUST_BE_SET) if not is_set(name)]


@lru_cache(maxsize=64)
def _in_scope(scope: Requirement, spec: bytes) -> bool:
    written = json.loads(spec)
    if scope.key == "PriorityClass":
        name = written.get("priorityClassName")
        holds = name in scope.values if scope.operator in {"In", "NotIn"} else bool(name)
        return holds == (scope.operator in {"In", "Exists"})
    terminating = written.get("activeDeadlineSeconds") is not None
    best_effort = qos_class(spec) == "BestEffort"
    crosses = any(rule.namespaces or rule.namespace_selector is not None for rule in needs_in(spec).rules)
    return {
        "Terminating": terminating,
        "NotTerminating": not terminating,
        "BestEffort": best_effort,
        "NotBestEffort": not best_effort,
        "CrossNamespacePodAffinity": crosses,
    }.get(scope.key, False)
