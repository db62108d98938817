"""The pod metrics' series, kept within their limit."""

from collections.abc import Mapping
from typing import NamedTuple

from exporter.diagnose.advice import Advice
from exporter.diagnose.case import Labels
from exporter.diagnose.census import Group


class Series(NamedTuple):
    pods: int
    overdue: int
    since: float
    advice: Advice


def workload_series(
    groups: Mapping[Labels, Group], overdue_before: float, limit: int
) -> tuple[dict[Labels, Series], int]:
    """The series, and how many groups were folded into `(other)`."""

    def importance(labels: Labels) -> tuple[bool, int, float, Labels]:
        group = groups[labels]
        return group.held, -group.speaker.priority, group.since, labels

    series: dict[Labels, Series] = {}
    for position, labels in enumerate(sorted(groups, key=importance)):
        group = groups[labels]
        if position >= limit:
            labels = labels._replace(workload="(other)", workload_type="", detail="", node_pool="")
        own = Series(group.pods, group.overdue(overdue_before), group.since, group.advice)
        series[labels] = _folded(series[labels], own) if labels in series else own
    return series, max(0, len(groups) - limit)


def _folded(one: Series, other: Series) -> Series:
    """Advice that differs becomes the kind that promises nothing and pages nobody."""
    helps, responsible, _ = one.advice
    advice = Advice(
        helps if helps == other.advice.more_nodes_help else "maybe",
        responsible if responsible == other.advice.responsible else "application",
    )
    return Series(one.pods + other.pods, one.overdue + other.overdue, min(one.since, other.since), advice)
