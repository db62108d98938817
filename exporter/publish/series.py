"""The pod metrics' series, kept within their limit."""

from collections.abc import Mapping
from typing import NamedTuple

from exporter.diagnose.census import Group, Labels


class Series(NamedTuple):
    pods: int
    overdue: int
    since: float


def workload_series(
    groups: Mapping[Labels, Group], overdue_before: float, limit: int
) -> tuple[dict[Labels, Series], int]:
    """The series, and how many groups were folded into `(other)`."""

    def importance(labels: Labels) -> tuple[bool, int, float, Labels]:
        oldest = groups[labels].oldest
        return labels.reason == "gated", -oldest.priority, oldest.since, labels

    series: dict[Labels, Series] = {}
    for position, labels in enumerate(sorted(groups, key=importance)):
        group = groups[labels]
        if position >= limit:
            labels = labels._replace(workload="(other)", workload_type="", detail="", node_pool="")
        pods, overdue, since = series.get(labels, Series(0, 0, group.oldest.since))
        series[labels] = Series(
            pods + group.pods, overdue + group.overdue(overdue_before), min(since, group.oldest.since)
        )
    return series, max(0, len(groups) - limit)
