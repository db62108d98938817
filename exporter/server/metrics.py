"""The metric families. Each is built afresh, so that series vanish with their pods."""

import platform
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from exporter import __version__
from exporter.diagnosis.case import Labels
from exporter.kube.watch.cache import Health
from exporter.model.causes import CAUSES, REASONS
from exporter.server.monitor import Monitor
from exporter.server.queue_series import QueueLabels, queue_series
from exporter.server.results import Results
from exporter.server.series import owners_of, queue_kinds_of, requests_of, workload_series
from exporter.settings import ServeSettings, metric_label

Rows = Iterable[tuple[Sequence[str], float]]


def pod_families(results: Results, settings: ServeSettings) -> Iterator[Metric]:
    series, folded = workload_series(results, settings.max_workload_series)
    by_reason: Counter[str] = Counter()
    for labels, values in series.items():
        by_reason[labels.reason] += values.pods
    yield _gauge(
        "pending_pods_by_reason",
        "Pending pods, and pods that the API server refused, by reason.",
        ["reason"],
        (([reason], by_reason[reason]) for reason in REASONS),
    )
    yield _gauge(
        "pending_pods_by_workload",
        "The same pods, by workload and cause.",
        Labels._fields,
        ((labels, values.pods) for labels, values in series.items()),
    )
    yield _gauge(
        "pending_pods_overdue",
        "Those of them that have waited longer than their overdue-after annotation, or else --overdue-after.",
        Labels._fields,
        ((labels, values.overdue) for labels, values in series.items() if values.overdue),
    )
    yield _gauge(
        "pending_pods_overdue_by_default",
        "Those that have waited longer than --overdue-after, only where that is not pending_pods_overdue.",
        Labels._fields,
        (
            (labels, values.overdue_by_default)
            for labels, values in series.items()
            if values.overdue_by_default != values.overdue
        ),
    )
    yield _gauge(
        "pending_pods_since_timestamp_seconds",
        "When the oldest of them began to wait.",
        Labels._fields,
        ((labels, values.since) for labels, values in series.items()),
    )
    yield _gauge(
        "pending_pods_advice_info",
        "For each workload series, whether more nodes would help, and who is responsible.",
        [*Labels._fields, "more_nodes_help", "responsible"],
        (
            ([*labels, each.advice.more_nodes_help, each.advice.responsible], 1)
            for labels, each in series.items()
        ),
    )
    workload, keys = Labels._fields[:3], settings.labels_allowlist
    yield _gauge(
        "pending_pods_requests",
        "What the pods under the reason resource ask for in all.",
        [*workload, "node_pool", "resource", "unit"],
        ((labels, thousandths / 1000) for labels, thousandths in requests_of(series).items()),
    )
    yield _gauge(
        "pending_pods_workload_labels",
        "The labels of --labels-allowlist, from each workload's pods or else from its namespace.",
        [*workload, *map(metric_label, keys)],
        (([*names, *values], 1) for names, values in owners_of(series, results.cluster, keys).items()),
    )
    yield _gauge(
        "pending_pods_blocked_queue_info",
        "The kind of each queue that is the detail of a job that it can never admit.",
        ["namespace", "cause", "detail", "queue_kind"],
        (([*labels, kind], 1) for labels, kind in queue_kinds_of(series).items()),
    )
    yield from _queue_families(results, keys)
    yield GaugeMetricFamily(
        "pending_pods_exporter_folded_series", "Series folded into the workload (other).", value=folded
    )
    yield GaugeMetricFamily(
        "pending_pods_exporter_message_only",
        "1 while nodes are not read, so that reasons come from the scheduler's messages alone.",
        value=results.cluster.nodes is None,
    )


def _queue_families(results: Results, keys: Sequence[str]) -> Iterator[Metric]:
    series = [(labels.values, each) for labels, each in queue_series(results, keys).items()]
    names = [*QueueLabels._fields[:-1], *map(metric_label, keys)]
    yield _gauge(
        "pending_pods_queued",
        "The pods that a Kueue or Volcano queue holds, whether or not they exist yet.",
        names,
        ((labels, each.pods) for labels, each in series),
    )
    yield _gauge(
        "pending_pods_queued_requests",
        "What those pods ask for in all.",
        [*names, "resource", "unit"],
        (
            ([*labels, *resource], thousandths / 1000)
            for labels, each in series
            for resource, thousandths in each.requests.items()
        ),
    )
    yield _gauge(
        "pending_pods_queued_since_timestamp_seconds",
        "When the oldest of those pods began to wait.",
        names,
        ((labels, each.since) for labels, each in series),
    )


def constant_families(settings: ServeSettings) -> Iterator[Metric]:
    yield _gauge(
        "pending_pods_cause_info",
        "Every cause, and whether more nodes of the same kind usually help.",
        ["reason", "cause", "more_nodes_help"],
        (([cause.reason, cause.name, cause.more_nodes_help], 1) for cause in CAUSES),
    )
    yield _gauge(
        "pending_pods_exporter_build_info",
        "The exporter's version.",
        ["version", "python_version"],
        [([__version__, platform.python_version()], 1)],
    )
    yield _gauge(
        "pending_pods_exporter_shard_info",
        "The namespaces that this instance covers. Instances with the same shard are replicas.",
        ["shard"],
        [([settings.shard], 1)],
    )
    yield GaugeMetricFamily(
        "pending_pods_exporter_overdue_after_seconds", "--overdue-after.", value=settings.overdue_after
    )


class Readings(NamedTuple):
    """Values that change between diagnoses. Comparing them costs far less than rendering their metrics."""

    nodes_needed: dict[str, int]
    fresh: bool
    counting: bool
    missing: list[tuple[str, str]]
    health: dict[str, Health]
    unrecognized: int
    diagnoses: int

    @classmethod
    def of(cls, monitor: Monitor) -> "Readings":
        return cls(
            nodes_needed=monitor.capacity.nodes_needed,
            fresh=monitor.fresh,
            counting=monitor.counting,
            missing=monitor.cache.missing(),
            health=monitor.cache.health(),
            unrecognized=monitor.unrecognized.total,
            diagnoses=monitor.diagnoser.filter_runs,
        )


def demand_and_health(readings: Readings) -> Iterator[Metric]:
    yield _gauge(
        "pending_pods_nodes_needed",
        "An estimate of the further nodes that would hold the pods that more nodes would help.",
        ["node_pool"],
        (([pool], nodes) for pool, nodes in readings.nodes_needed.items()),
    )
    yield GaugeMetricFamily(
        "pending_pods_exporter_fresh",
        "1 while every watch is current and the gauges show it.",
        value=readings.fresh,
    )
    yield GaugeMetricFamily(
        "pending_pods_exporter_counting",
        "1 while the pods that can be read are counted, whatever else is missing.",
        value=readings.counting,
    )
    yield _gauge(
        "pending_pods_exporter_missing",
        "1 for each kind that is not current, with the namespace if it is only there.",
        ["kind", "in_namespace"],
        ((labels, 1) for labels in readings.missing),
    )
    yield _gauge(
        "pending_pods_exporter_watch_up",
        "1 while the exporter's copy of this resource is current.",
        ["resource"],
        (([name], state.up) for name, state in readings.health.items()),
    )
    errors = CounterMetricFamily(
        "pending_pods_exporter_watch_errors", "Failed reads of the API.", labels=["resource"]
    )
    unreadable = CounterMetricFamily(
        "pending_pods_exporter_unreadable_objects",
        "Objects that could not be decoded, or are past a limit.",
        labels=["resource"],
    )
    for name, state in readings.health.items():
        errors.add_metric([name], state.errors)
        unreadable.add_metric([name], state.unreadable)
    yield errors
    yield unreadable
    yield CounterMetricFamily(
        "pending_pods_exporter_unrecognized_clauses",
        "Distinct wordings met in schedulers' messages that the exporter does not know.",
        value=readings.unrecognized,
    )
    yield CounterMetricFamily(
        "pending_pods_exporter_diagnoses",
        "Times that a set of constraints was checked against the nodes.",
        value=readings.diagnoses,
    )


def _gauge(name: str, description: str, labels: Sequence[str], rows: Rows) -> Metric:
    family = GaugeMetricFamily(name, description, labels=labels)
    for values, value in rows:
        family.add_metric(values, value)
    return family
