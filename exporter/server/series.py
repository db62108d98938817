"""The pod metrics' series, kept within their limit."""

import math
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from exporter.diagnosis.advice import Advice
from exporter.diagnosis.case import Labels
from exporter.diagnosis.groups import Group
from exporter.model.cluster import Cluster
from exporter.model.quantities import is_bytes
from exporter.model.selectors import LabelPairs
from exporter.server.blocked_queues import BlockedQueue, blocked_queue
from exporter.server.folding import OTHER, fold, turns
from exporter.server.results import Results

_MOST_RESOURCES = 10
_SERIES_FOR_EACH_NAMED_QUEUE = 10


class Series(NamedTuple):
    pods: int
    overdue: int
    overdue_by_default: int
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
    named = _queues_to_name(groups, math.ceil(limit / _SERIES_FOR_EACH_NAMED_QUEUE))
    folds = [_keeping(named, each) for each in (_into_namespaces, _into_classes, _into_causes)]
    names, folded = fold([group.representative.labels for group in groups], limit, folds)
    series: dict[Labels, Series] = {}
    for labels, group in zip(names, groups, strict=True):
        by_default = results.overdue_by_default(group)
        overdue = results.overdue(group) if group.is_annotated else by_default
        own = Series(group.pods, overdue, by_default, group.since, group.advice, [group])
        series[labels] = _folded(series[labels], own) if labels in series else own
    return series, folded


def _most_important_first(groups: list[Group]) -> list[Group]:
    groups.sort(
        key=lambda group: (
            not group.alerts,
            -group.representative.priority,
            group.since,
            group.representative.labels,
        )
    )
    turn = turns()
    return sorted(
        groups,
        key=lambda g: (not g.alerts, -g.representative.priority, turn(g.representative.labels.namespace)),
    )


def _queues_to_name(groups: list[Group], most: int) -> dict[Labels, BlockedQueue]:
    """The groups that keep their queue's name when folded, so that a blocked queue has one alert.

    A tenant can name any number of queues, so the platform's come first and namespaces take turns.
    """
    blocked = [(group, queue) for group in groups if group.queued and (queue := blocked_queue(group))]
    ranks, turn = dict[BlockedQueue, tuple[bool, int]](), turns()
    for group, queue in blocked:
        if queue not in ranks:
            ranks[queue] = group.advice.responsible != "platform", turn(group.representative.labels.namespace)
    named = set(sorted(ranks, key=ranks.__getitem__)[:most])
    return {group.representative.labels: queue for group, queue in blocked if queue in named}


def _keeping(named: Mapping[Labels, BlockedQueue], coarser: Fold) -> Fold:
    def with_its_queue(labels: Labels) -> Labels:
        folded, queue = coarser(labels), named.get(labels)
        return (
            folded._replace(namespace=queue.namespace or folded.namespace, detail=queue.name)
            if queue
            else folded
        )

    return with_its_queue if named else coarser


def _folded(one: Series, other: Series) -> Series:
    """Advice that differs between the two becomes "maybe" and "application", which page nobody."""
    helps, responsible, _ = one.advice
    advice = Advice(
        helps if helps == other.advice.more_nodes_help else "maybe",
        responsible if responsible == other.advice.responsible else "application",
    )
    one.groups.extend(other.groups)
    overdue = one.overdue + other.overdue, one.overdue_by_default + other.overdue_by_default
    return Series(one.pods + other.pods, *overdue, min(one.since, other.since), advice, one.groups)


def queue_kinds_of(series: Mapping[Labels, Series]) -> dict[tuple[str, str, str], str]:
    """The kind of each blocked queue, by namespace, cause and name."""
    return {
        (labels.namespace, labels.cause, labels.detail): queue.kind
        for labels, each in series.items()
        if (queue := blocked_queue(each.groups[0])) and queue.name == labels.detail
    }


def spelt(resource: str) -> tuple[str, str]:
    """A resource's name and unit, as kube-state-metrics spells them."""
    unit = (
        "core" if resource == "cpu" else "byte" if "/" not in resource and is_bytes(resource) else "integer"
    )
    return re.sub(r"\W", "_", resource), unit


def requests_of(series: Mapping[Labels, Series]) -> Counter[tuple[str, ...]]:
    """Requests in thousandths, by workload, pool, resource and unit."""
    totals: Counter[tuple[str, ...]] = Counter()
    for labels, each in series.items():
        asked: Counter[str] = Counter()
        for group in each.groups if labels.reason == "resource" else ():
            for pod, pods in group.classes.items():
                asked.update({name: amount * pods for name, amount in pod.needs.requests})
        for name in sorted(asked, key=lambda name: ("/" in name, -asked[name], name))[:_MOST_RESOURCES]:
            totals[*labels[:3], labels.node_pool, *spelt(name)] += asked[name]
    return totals


def owners_of(
    series: Mapping[Labels, Series], cluster: Cluster, keys: Sequence[str]
) -> dict[tuple[str, ...], tuple[str, ...]]:
    """Each workload's values for the label `keys`. Folded workloads have only their namespace's."""
    owners: dict[tuple[str, ...], tuple[str, ...]] = {}
    for labels, each in series.items() if keys else ():
        own = () if labels.workload == OTHER else each.groups[0].representative.pod_labels
        owners.setdefault(labels[:3], owner_values(cluster, keys, labels.namespace, own))
    return owners


def owner_values(cluster: Cluster, keys: Sequence[str], namespace: str, own: LabelPairs) -> tuple[str, ...]:
    """For each of `keys`, the value in a pod's `own` labels, or else in its namespace's."""
    values = {key: value for key, value in (*cluster.alert_settings(namespace).labels, *own) if value}
    return tuple(values.get(key, "") for key in keys)
