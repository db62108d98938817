"""Explains all of a cluster's cases."""

from collections.abc import Collection, Iterable
from typing import Literal

from exporter.diagnosis.groups import Group
from exporter.model import causes
from exporter.model.cluster import Cluster
from exporter.model.references import WorkloadKey
from exporter.model.text import count, some_of
from exporter.output.explanation import explain_group, moment
from exporter.output.model import Report, SharedFault
from exporter.output.shared_faults import shared_faults
from exporter.rules.framework.node_index import NodeIndex

MOST_WORKLOADS = 200
MESSAGE_ONLY = "Nodes were not read, so reasons come from the scheduler's messages alone."
_PASSES_WITHIN = 120


def report(
    groups: Iterable[Group],
    cluster: Cluster,
    index: NodeIndex | None,
    *,
    now: float,
    as_of: float,
    fresh: bool,
    shown: slice = slice(0, MOST_WORKLOADS),
    faults: list[SharedFault] | None = None,
    recovering: Collection[WorkloadKey] = (),
) -> Report:
    """Pass the whole cluster's `faults` if `groups` are only some. `recovering` comes from the workloads'
    explanations, since only a simulation can tell."""
    oldest_first = sorted(
        groups, key=lambda g: (g.held, g.outdated == g.pods, g.since, g.representative.labels)
    )
    by_reason = dict.fromkeys(causes.REASONS, 0)
    for group in oldest_first:
        by_reason[group.representative.labels.reason] += group.pods
    waiting = [group for group in oldest_first if group.workload_key not in recovering]
    stuck = [group for group in waiting if _is_stuck(group, now)]
    extent, summary = _extent(stuck) if stuck else ("none", _why_none_is_stuck(waiting))
    workloads = [explain_group(group, cluster, index) for group in oldest_first[shown]]
    return Report(
        as_of=moment(as_of),
        fresh=fresh,
        pods=sum(by_reason.values()),
        by_reason=by_reason,
        extent=extent,
        summary=summary,
        shared_faults=shared_faults(waiting, cluster, index) if faults is None else faults,
        workloads=workloads,
        omitted_workloads=len(oldest_first) - len(workloads),
        notes=[MESSAGE_ONLY] * (index is None) + list(cluster.unread_kinds.values()),
    )


def _is_stuck(group: Group, now: float) -> bool:
    passing = group.representative.diagnosis.finding.cause.passing and now - group.since < _PASSES_WITHIN
    return not (passing or group.held)


def _why_none_is_stuck(groups: list[Group]) -> str:
    if held := sum(group.pods for group in groups if group.held):
        are = "is" if held == 1 else "are"
        return (
            f"{count(held, 'pod')} {are} held on purpose, by a gate, a gang or a queue, which alerts nobody."
        )
    return "They are on their way, and none has waited two minutes." if groups else "Nothing is stuck."


def _extent(stuck: list[Group]) -> tuple[Literal["application", "platform"], str]:
    workloads = {group.workload_key for group in stuck}
    platforms = {group.workload_key for group in stuck if group.advice.responsible == "platform"}
    own = workloads - platforms
    if platforms and own:
        wait = "waits" if len(platforms) == 1 else "wait"
        split = f"{len(platforms):,} of {len(workloads):,} stuck workloads {wait} for the platform"
        if len(platforms) >= len(own):
            return "platform", f"This looks like the platform: {split}."
        return "application", f"This looks mostly like the applications' own trouble, though {split}."
    if len(workloads) == 1:
        [(namespace, _, name)] = workloads
        where, whose = f"only {namespace}/{name} is stuck", "one application"
    else:
        namespaces = some_of((namespace for namespace, *_ in workloads), most=3)
        where = f"{len(workloads):,} workloads are stuck, in {namespaces}"
        whose = "the applications' own trouble"
    if platforms:
        return "platform", f"This looks like the platform: {where}."
    return "application", f"This looks like {whose}: {where}."
