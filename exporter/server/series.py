"""The pod metrics' series, kept within their limit."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import count
from typing import NamedTuple

from exporter.diagnosis.advice import Advice
from exporter.diagnosis.case import Labels
from exporter.diagnosis.groups import Group
from exporter.model.cluster import Cluster
from exporter.model.quantities import is_bytes
from exporter.server.results import Results

OTHER = "(other)"
_MOST_RESOURCES = 10


class Series(NamedTuple):
    pods: int
    overdue: int
    since: float
    advice: Advice
    groups: list[Group]


Fold = Callable[[Labels], Labels]


def _into_namespaces(labels: Labels) -> Labels:
    return labels._replace(workload=OTHER, workload_type="", detail="", node_pool="")


def _into_classes(labels: Labels) -> Labels:
    return _into_namespaces(labels)._replace(namespace=OTHER)


def _into_causes(labels: Labels) -> Labels:
    return _into_classes(labels)._replace(priority_class="", autoscaler="none")


def workload_series(results: Results, limit: int) -> tuple[dict[Labels, Series], int]:
    """The series, and how many groups were folded into `(other)`."""
    groups = _most_important_first(results.groups())
    names = [group.representative.labels for group in groups]
    kept, fold = _folding(names, limit)
    series: dict[Labels, Series] = {}
    for labels, group in zip([*names[:kept], *map(fold, names[kept:])], groups, strict=True):
        own = Series(group.pods, results.overdue(group), group.since, group.advice, [group])
        series[labels] = _folded(series[labels], own) if labels in series else own
    return series, len(groups) - kept


def _most_important_first(groups: list[Group]) -> list[Group]:
    """Interleaves namespaces, so that one with thousands of workloads gets only its own folded."""
    groups.sort(
        key=lambda group: (
            not group.alerts,
            -group.representative.priority,
            group.since,
            group.representative.labels,
        )
    )
    turns: dict[str, Iterator[int]] = defaultdict(count)
    return sorted(
        groups,
        key=lambda g: (
            not g.alerts,
            -g.representative.priority,
            next(turns[g.representative.labels.namespace]),
        ),
    )


def _folding(names: list[Labels], limit: int) -> tuple[int, Fold]:
    """How many series to keep, and the finest fold of the rest that fits. Folded series count too."""
    for fold in _into_namespaces, _into_classes, _into_causes:
        kept, folded = len(names), set[Labels]()
        while kept and kept + len(folded) > limit:
            kept -= 1
            folded.add(fold(names[kept]))
        if kept + len(folded) <= limit:
            break
    return kept, fold


def _folded(one: Series, other: Series) -> Series:
    """Advice that differs between the two becomes "maybe" and "application", which page nobody."""
    helps, responsible, _ = one.advice
    advice = Advice(
        helps if helps == other.advice.more_nodes_help else "maybe",
        responsible if responsible == other.advice.responsible else "application",
    )
    one.groups.extend(other.groups)
    since = min(one.since, other.since)
    return Series(one.pods + other.pods, one.overdue + other.overdue, since, advice, one.groups)


def requests_of(series: Mapping[Labels, Series]) -> Counter[tuple[str, ...]]:
    """Requests in thousandths, by workload, pool, resource and unit. Spelt as in kube-state-metrics."""
    totals: Counter[tuple[str, ...]] = Counter()
    for labels, each in series.items():
        asked: Counter[str] = Counter()
        for group in each.groups if labels.reason == "resource" else ():
            for pod, pods in group.classes.items():
                asked.update({name: amount * pods for name, amount in pod.needs.requests})
        for name in sorted(asked, key=lambda name: ("/" in name, -asked[name], name))[:_MOST_RESOURCES]:
            unit = "core" if name == "cpu" else "byte" if "/" not in name and is_bytes(name) else "integer"
            totals[*labels[:3], labels.node_pool, re.sub(r"\W", "_", name), unit] += asked[name]
    return totals


def owners_of(
    series: Mapping[Labels, Series], cluster: Cluster, keys: Sequence[str]
) -> dict[tuple[str, ...], list[str]]:
    """Each workload's values for the label `keys`. Folded workloads have only their namespace's."""
    owners: dict[tuple[str, ...], list[str]] = {}
    for labels, each in series.items() if keys else ():
        own = () if labels.workload == OTHER else each.groups[0].representative.pod_labels
        values = {key: value for key, value in (*cluster.namespaces.get(labels.namespace, ()), *own) if value}
        owners.setdefault(labels[:3], [values.get(key, "") for key in keys])
    return owners
