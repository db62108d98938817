"""Explains one case, or all of a cluster's."""

from collections import Counter
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any, Literal

from exporter.diagnose import causes
from exporter.diagnose.census import Case, Group
from exporter.diagnose.diagnosis import Diagnosis
from exporter.diagnose.message import parse
from exporter.diagnose.node_index import NodeIndex
from exporter.diagnose.ranking import other_possible_reasons
from exporter.explain import advice, words
from exporter.explain.model import Autoscaler, Contributing, Explanation, Report, WorkloadExplanation
from exporter.values import Cluster

MOST_WORKLOADS = 200
MESSAGE_ONLY = "Nodes were not read, so reasons come from the scheduler's messages alone."

_PLATFORM_NAMESPACES = 3
_PASSING = {causes.WAITING, causes.CREATING, causes.INIT_CONTAINERS}
_PASSES_WITHIN = 120


def explain_diagnosis(diagnosis: Diagnosis, message: str) -> Explanation:
    """What can be said without the pod."""
    cause, detail = diagnosis.finding
    verdict = parse(message)
    return Explanation(
        reason=cause.reason,
        cause=cause.name,
        detail=detail,
        verdict=words.verdict_sentence(diagnosis.finding),
        more_nodes_help=cause.more_nodes_help,
        next_step=cause.fix,
        contributing=[
            Contributing(reason=other.reason, cause=other.name, detail=about)
            for other, about in diagnosis.contributing[:10]
        ],
        possible_reasons=other_possible_reasons(diagnosis, verdict),
        preemption=words.preemption_outcome(verdict),
        message=words.quote(message),
    )


def explain_case(case: Case, pods: int, cluster: Cluster, index: NodeIndex | None) -> WorkloadExplanation:
    pod, diagnosis, labels = case.pod, case.diagnosis, case.labels
    fields: dict[str, Any] = dict(explain_diagnosis(diagnosis, case.message))
    if pod:
        fields["next_step"] = advice.next_step(advice.Situation(pod, diagnosis, cluster, index))
    if diagnosis.finding.cause is causes.AWAITING_PREEMPTION:
        fields["preemption"] = (
            "It has been nominated for a node, where lower-priority pods are being evicted."
        )
    if case.autoscaler.state == "scaling_up":  # A pool that grows from zero looks like a wrong selector.
        fields |= {"next_step": advice.SCALING_UP, "more_nodes_help": "yes"}
    return WorkloadExplanation(
        **fields,
        namespace=labels.namespace,
        workload_type=labels.workload_type,
        workload=labels.workload,
        pod=pod.name if pod else "",
        pods=pods,
        since=_moment(case.since),
        priority_class=labels.priority_class,
        node_pool=labels.node_pool,
        funnel=words.funnel(diagnosis, pod) if pod else [],
        autoscaler=Autoscaler(state=case.autoscaler.state, message=words.quote(case.autoscaler.message)),
    )


def report(
    groups: Iterable[Group], cluster: Cluster, index: NodeIndex | None, *, as_of: float, fresh: bool
) -> Report:
    oldest_first = sorted(groups, key=lambda g: (_is_held(g), g.oldest.since, g.oldest.labels))
    by_reason = dict.fromkeys(causes.REASONS, 0)
    for group in oldest_first:
        by_reason[group.oldest.labels.reason] += group.pods
    extent, summary = _extent([group for group in oldest_first if _is_stuck(group, as_of)])
    return Report(
        as_of=_moment(as_of),
        fresh=fresh,
        pods=sum(by_reason.values()),
        by_reason=by_reason,
        extent=extent,
        summary=summary,
        workloads=[explain_case(g.oldest, g.pods, cluster, index) for g in oldest_first[:MOST_WORKLOADS]],
        omitted_workloads=max(0, len(oldest_first) - MOST_WORKLOADS),
        notes=[MESSAGE_ONLY] if index is None else [],
    )


def _is_held(group: Group) -> bool:
    cause = group.oldest.diagnosis.finding.cause
    return cause.reason == "gated" or cause is causes.QUEUE


def _is_stuck(group: Group, now: float) -> bool:
    passing = group.oldest.diagnosis.finding.cause in _PASSING and now - group.oldest.since < _PASSES_WITHIN
    return not (passing or _is_held(group))


def _extent(stuck: list[Group]) -> tuple[Literal["none", "application", "platform"], str]:
    if not stuck:
        return "none", "Nothing is stuck."
    reasons: Counter[str] = Counter()
    for group in stuck:
        reasons[group.oldest.labels.reason] += group.pods
    namespaces = {group.oldest.labels.namespace for group in stuck}
    workloads = {group.oldest.labels[:3] for group in stuck}
    if len(namespaces) >= _PLATFORM_NAMESPACES:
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


def _moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(int(seconds), UTC)
