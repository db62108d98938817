"""Explains one case."""

from datetime import UTC, datetime
from typing import Any

from exporter.diagnosis.advice import Advice
from exporter.diagnosis.case import Case
from exporter.diagnosis.groups import Group
from exporter.diagnosis.messages.grammar import parse
from exporter.diagnosis.messages.ranking import other_possible_reasons
from exporter.diagnosis.next_step import MOST_BLOCKERS, next_step
from exporter.model import causes
from exporter.model.cluster import Cluster
from exporter.model.overdue import notes_on
from exporter.model.text import count, quote
from exporter.output import words
from exporter.output.model import (
    Autoscaler,
    Blocker,
    Contributing,
    Explanation,
    WorkloadExplanation,
)
from exporter.rules.framework.details import NO_DETAILS, Details
from exporter.rules.framework.evidence import Blocker as Found
from exporter.rules.framework.evidence import Description
from exporter.rules.framework.node_index import NodeIndex
from exporter.rules.framework.pending_pod import PendingPod

_MOST_CONTRIBUTING = 10
_SUMMARY_LABELS = ("namespace", "workload_type", "workload", "reason", "cause", "detail", "node_pool")


def explain_case(
    case: Case, advice: Advice, cluster: Cluster, index: NodeIndex | None, details: Details = NO_DETAILS
) -> Explanation:
    diagnosis, message = case.diagnosis, case.message
    (cause, detail), verdict = diagnosis.finding, parse(message)
    shown = _shown(case.as_pending(cluster, index, details))
    left_out = len(diagnosis.blockers) - len(shown)
    return Explanation(
        reason=cause.reason,
        cause=cause.name,
        detail=detail,
        verdict=words.verdict_sentence(diagnosis.finding),
        blockers=[worded(each, said) for each, said in shown],
        more_nodes_help=advice.more_nodes_help,
        responsible=advice.responsible,
        next_step=next_step([said.step for _, said in shown], case, advice),
        contributing=[
            Contributing(reason=other.reason, cause=other.name, detail=about)
            for other, about in diagnosis.contributing[:_MOST_CONTRIBUTING]
        ],
        possible_reasons=other_possible_reasons(diagnosis, verdict),
        preemption=words.preemption_outcome(verdict, nominated=cause is causes.AWAITING_PREEMPTION),
        message=quote(message),
        notes=[f"It has {count(left_out, 'more blocker')}."] if left_out else [],
    )


def _shown(pending: PendingPod) -> list[tuple[Found, Description]]:
    return [(blocker, blocker.describe(pending)) for blocker in pending.diagnosis.blockers[:MOST_BLOCKERS]]


def worded(blocker: Found, said: Description) -> Blocker:
    return Blocker(
        reason=blocker.cause.reason, cause=blocker.cause.name, detail=blocker.detail, text=said.text
    )


def explain_group(
    group: Group, cluster: Cluster, index: NodeIndex | None, details: Details = NO_DETAILS
) -> WorkloadExplanation:
    case = group.representative
    pod, labels = case.pod, case.labels
    fields: dict[str, Any] = dict(explain_case(case, group.advice, cluster, index, details))
    if group.outdated == group.pods:
        fields["notes"].append("These pods are of an older revision, which a newer one is replacing.")
    elif group.outdated:
        older = count(group.outdated, "pod")
        fields["notes"].append(
            f"This is about the newest revision. The count includes {older} of an older one."
        )
    if case.operated:
        least = f"At least {count(case.pods, 'pod')} cannot be created"
        fields["notes"].append(
            f"{least}: only the events of the {case.operated} are read, so it may lack more."
        )
    fields["notes"] += notes_on(case.overdue_after, cluster.alert_settings(labels.namespace).overdue_after)
    return WorkloadExplanation(
        **fields,
        namespace=labels.namespace,
        workload_type=labels.workload_type,
        workload=labels.workload,
        pod=pod.name if pod else "",
        pods=group.pods,
        since=moment(group.since),
        priority_class=labels.priority_class,
        node_pool=labels.node_pool,
        funnel=words.funnel(case.diagnosis, pod) if pod else [],
        autoscaler=Autoscaler(state=case.autoscaler.state, message=quote(case.autoscaler.message)),
    )


def summary_of(group: Group, cluster: Cluster, index: NodeIndex | None) -> dict[str, Any]:
    """Some fields of `explain_group`'s JSON, at half of its cost."""
    case = group.representative
    labels = {key: getattr(case.labels, key) for key in _SUMMARY_LABELS}
    return labels | {
        "pods": group.pods,
        "since": f"{moment(group.since):%Y-%m-%dT%H:%M:%SZ}",
        "more_nodes_help": group.advice.more_nodes_help,
        "responsible": group.advice.responsible,
        "blockers": [worded(*each).model_dump() for each in _shown(case.as_pending(cluster, index))],
    }


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(int(seconds), UTC)
