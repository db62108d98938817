"""Explains all of a cluster's cases."""

from collections import Counter
from collections.abc import Iterable
from typing import Literal

from exporter.diagnose import causes
from exporter.diagnose.census import PLATFORM_NAMESPACES, Group
from exporter.diagnose.node_index import NodeIndex
from exporter.explain.explanation import explain_group, moment
from exporter.explain.model import Report
from exporter.values import Cluster

MOST_WORKLOADS = 200
MESSAGE_ONLY = "Nodes were not read, so reasons come from the scheduler's messages alone."

_PASSING = {causes.WAITING, causes.CREATING, causes.INIT_CONTAINERS}
_PASSES_WITHIN = 120


def report(
    groups: Iterable[Group], cluster: Cluster, index: NodeIndex | None, *, as_of: float, fresh: bool
) -> Report:
    oldest_first = sorted(groups, key=lambda g: (g.held, g.outdated == g.pods, g.since, g.speaker.labels))
    by_reason = dict.fromkeys(causes.REASONS, 0)
    for group in oldest_first:
        by_reason[group.speaker.labels.reason] += group.pods
    extent, summary = _extent([group for group in oldest_first if _is_stuck(group, as_of)])
    return Report(
        as_of=moment(as_of),
        fresh=fresh,
        pods=sum(by_reason.values()),
        by_reason=by_reason,
        extent=extent,
        summary=summary,
        workloads=[explain_group(g, cluster, index) for g in oldest_first[:MOST_WORKLOADS]],
        omitted_workloads=max(0, len(oldest_first) - MOST_WORKLOADS),
        notes=[MESSAGE_ONLY] if index is None else [],
    )


def _is_stuck(group: Group, now: float) -> bool:
    passing = group.speaker.diagnosis.finding.cause in _PASSING and now - group.since < _PASSES_WITHIN
    return not (passing or group.held)


def _extent(stuck: list[Group]) -> tuple[Literal["none", "application", "platform"], str]:
    if not stuck:
        return "none", "Nothing is stuck."
    reasons: Counter[str] = Counter()
    for group in stuck:
        reasons[group.speaker.labels.reason] += group.pods
    namespaces = {group.speaker.labels.namespace for group in stuck}
    workloads = {group.speaker.labels[:3] for group in stuck}
    if len(namespaces) >= PLATFORM_NAMESPACES:
        commonest = f"The commonest reason is {reasons.most_common(1)[0][0]}."
        return (
            "platform",
            f"This looks like the platform: {len(namespaces)} namespaces are affected. {commonest}",
        )
    if 2 * reasons["node-state"] > reasons.total():
        return "platform", "This looks like the platform: most stuck pods wait for nodes to be in service."
    if len(workloads) == 1:
        namespace, _, workload = workloads.pop()
        return "application", f"This looks like one application: only {namespace}/{workload} is stuck."
    where = f"{len(workloads)} workloads are stuck, all in {' and '.join(sorted(namespaces))}"
    return "application", f"This looks like the applications' own trouble: {where}."
