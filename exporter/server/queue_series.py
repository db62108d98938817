"""What waits in each queue. It is summed from all the groups, so folding the workloads changes nothing."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cache, partial
from typing import NamedTuple

from exporter.diagnosis.groups import Queued
from exporter.server.folding import OTHER, fold, turns
from exporter.server.results import Results
from exporter.server.series import owner_values, spelt

MOST_SERIES, MOST_RESOURCES = 500, 10


class QueueLabels(NamedTuple):
    namespace: str
    queue_system: str
    queue: str
    cluster_queue: str
    cause: str
    owners: tuple[str, ...]
    """The values for --labels-allowlist."""

    @property
    def values(self) -> tuple[str, ...]:
        return *self[:-1], *self.owners


class QueueSeries(NamedTuple):
    pods: int
    since: float
    requests: Counter[tuple[str, str]]
    """In thousandths, by resource and unit."""


def queue_series(results: Results, keys: Sequence[str]) -> dict[QueueLabels, QueueSeries]:
    owners = cache(partial(owner_values, results.cluster, keys))
    found: dict[QueueLabels, list[Queued]] = defaultdict(list)
    for group in results.groups():
        for each in group.queued:
            namespace, (system, queue, cluster_queue, _) = group.representative.labels.namespace, each.where
            values = owners(namespace, group.representative.pod_labels if keys else ())
            found[QueueLabels(namespace, system, queue, cluster_queue, each.cause, values)].append(each)

    def into_queues(labels: QueueLabels) -> QueueLabels:
        return labels._replace(owners=owners(labels.namespace, ()))

    def into_namespaces(labels: QueueLabels) -> QueueLabels:
        return into_queues(labels)._replace(queue=OTHER)

    def into_cluster_queues(labels: QueueLabels) -> QueueLabels:
        return into_namespaces(labels._replace(namespace=OTHER))

    def into_causes(labels: QueueLabels) -> QueueLabels:
        return into_cluster_queues(labels)._replace(cluster_queue=labels.cluster_queue and OTHER)

    names = _most_important_first(found)
    folded, _ = fold(names, MOST_SERIES, [into_queues, into_namespaces, into_cluster_queues, into_causes])
    series: dict[QueueLabels, list[Queued]] = defaultdict(list)
    for name, labels in zip(names, folded, strict=True):
        series[labels] += found[name]
    return {labels: _summed(queued) for labels, queued in series.items()}


def _most_important_first(found: dict[QueueLabels, list[Queued]]) -> list[QueueLabels]:
    """Queues that exist come first, since a tenant can name any number that do not. Then the oldest."""
    turn = turns()
    names = sorted(found, key=lambda name: (not name.cluster_queue, min(q.since for q in found[name]), name))
    return sorted(names, key=lambda name: (not name.cluster_queue, turn(name.namespace)))


def _summed(queued: Iterable[Queued]) -> QueueSeries:
    pods, since, asked, askers = 0, math.inf, Counter[str](), Counter[str]()
    for each in queued:
        pods, since = pods + each.pods, min(since, each.since)
        for name, amount in each.where.requests:
            asked[name] += amount
            askers[name] += 1

    def rank(name: str) -> tuple[bool, bool, int, str]:
        """Not by amount: one job could then push out the GPUs with resources that it invents."""
        return name not in {"cpu", "memory"}, "gpu" not in name, -askers[name], name

    requests = Counter[tuple[str, str]]()
    for name in sorted(asked, key=rank)[:MOST_RESOURCES]:
        requests[spelt(name)] += asked[name]
    return QueueSeries(pods, since, requests)
