"""The pod metrics' series, kept within their limit."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from exporter.diagnose.advice import Advice
from exporter.diagnose.case import Labels
from exporter.diagnose.census import Group
from exporter.quantities import is_bytes
from exporter.values import Cluster

OTHER = "(other)"


class Series(NamedTuple):
    pods: int
    overdue: int
    since: float
    advice: Advice
    groups: list[Group]


def workload_series(
    groups: Mapping[Labels, Group], overdue_before: float, limit: int
) -> tuple[dict[Labels, Series], int]:
    """The series, and how many groups were folded into `(other)`."""

    def importance(labels: Labels) -> tuple[bool, int, float, Labels]:
        group = groups[labels]
        return not group.alerts, -group.speaker.priority, group.since, labels

    series: dict[Labels, Series] = {}
    for position, labels in enumerate(sorted(groups, key=importance)):
        group = groups[labels]
        if position >= limit:
            labels = labels._replace(workload=OTHER, workload_type="", detail="", node_pool="")
        own = Series(group.pods, group.overdue(overdue_before), group.since, group.advice, [group])
        series[labels] = _folded(series[labels], own) if labels in series else own
    return series, max(0, len(groups) - limit)


def _folded(one: Series, other: Series) -> Series:
    """Advice that differs becomes the kind that promises nothing and pages nobody."""
    helps, responsible, _ = one.advice
    advice = Advice(
        helps if helps == other.advice.more_nodes_help else "maybe",
        responsible if responsible == other.advice.responsible else "application",
    )
    one.groups.extend(other.groups)
    since = min(one.since, other.since)
    return Series(one.pods + other.pods, one.overdue + other.overdue, since, advice, one.groups)


def requests_of(series: Mapping[Labels, Series]) -> Counter[tuple[str, ...]]:
    """In thousandths, by workload, pool, resource and unit. The last two are as in kube-state-metrics."""
    totals: Counter[tuple[str, ...]] = Counter()
    for labels, each in series.items():
        groups = each.groups if labels.reason == "resource" else ()
        for shape, pods in (pair for group in groups for pair in group.shapes.items()):
            for name, amount in shape.requests:
                unit = (
                    "core" if name == "cpu" else "byte" if "/" not in name and is_bytes(name) else "integer"
                )
                totals[*labels[:3], labels.node_pool, re.sub(r"\W", "_", name), unit] += amount * pods
    return totals


def owners_of(
    series: Mapping[Labels, Series], cluster: Cluster, keys: Sequence[str]
) -> dict[tuple[str, ...], list[str]]:
    """Each workload's values for those labels. Folded workloads have only their namespace's."""
    owners: dict[tuple[str, ...], list[str]] = {}
    for labels, each in series.items() if keys else ():
        own = () if labels.workload == OTHER else each.groups[0].speaker.pod_labels
        values = {key: value for key, value in (*cluster.namespaces.get(labels.namespace, ()), *own) if value}
        owners.setdefault(labels[:3], [values.get(key, "") for key in keys])
    return owners
