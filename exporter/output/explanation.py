"""Explains one case."""

from datetime import UTC, datetime
from typing import Any

from exporter.diagnosis.advice import Advice
from exporter.diagnosis.diagnosis import Blocker as Found
from exporter.diagnosis.groups import Group
from exporter.diagnosis.messages.grammar import parse
from exporter.diagnosis.messages.ranking import other_possible_reasons
from exporter.diagnosis.sentences import words_for
from exporter.diagnosis.sentences.scene import Description, Scene
from exporter.model import causes
from exporter.model.cluster import Cluster
from exporter.model.text import count, quote, some_of
from exporter.output import words
from exporter.output.model import Autoscaler, Blocker, Contributing, Explanation, WorkloadExplanation
from exporter.rules.framework.node_index import NodeIndex

MOST_BLOCKERS, _MOST_CONTRIBUTING = 20, 10
_SUMMARY_LABELS = ("namespace", "workload_type", "workload", "reason", "cause", "detail", "node_pool")
_SCALING_UP = "Wait: the autoscaler is adding a node for this pod. If none joins in 15 minutes, read its log."
_OBSTACLES = {
    "limit": "The autoscaler is at a limit, and adds no node for it: raise the limit of its pool{}.",
    "capacity": "The autoscaler cannot get a node from the cloud: raise the cloud's quota, or allow more "
    "instance types or zones.",
}
SHARED = "Pods in three or more namespaces lack the very same thing, so ask the platform's team first."


def explain_scene(scene: Scene, advice: Advice) -> Explanation:
    diagnosis, message = scene.case.diagnosis, scene.case.message
    (cause, detail), verdict = diagnosis.finding, parse(message)
    shown = _shown(scene)
    left_out = len(diagnosis.blockers) - len(shown)
    return Explanation(
        reason=cause.reason,
        cause=cause.name,
        detail=detail,
        verdict=words.verdict_sentence(diagnosis.finding),
        blockers=[worded(each, said) for each, said in shown],
        more_nodes_help=advice.more_nodes_help,
        responsible=advice.responsible,
        next_step=_next_step([said.step for _, said in shown], scene, advice),
        contributing=[
            Contributing(reason=other.reason, cause=other.name, detail=about)
            for other, about in diagnosis.contributing[:_MOST_CONTRIBUTING]
        ],
        possible_reasons=other_possible_reasons(diagnosis, verdict),
        preemption=words.preemption_outcome(verdict, nominated=cause is causes.AWAITING_PREEMPTION),
        message=quote(message),
        notes=[f"It has {count(left_out, 'more blocker')}."] if left_out else [],
    )


def _shown(scene: Scene) -> list[tuple[Found, Description]]:
    return [(blocker, words_for(blocker, scene)) for blocker in scene.case.diagnosis.blockers[:MOST_BLOCKERS]]


def worded(blocker: Found, said: Description) -> Blocker:
    return Blocker(
        reason=blocker.cause.reason, cause=blocker.cause.name, detail=blocker.detail, text=said.text
    )


def _next_step(steps: list[str], scene: Scene, advice: Advice) -> str:
    word = scene.case.autoscaler
    if word.state == "scaling_up" and advice.more_nodes_help == "yes":
        return _SCALING_UP  # A pool that grows from zero looks like a wrong selector.
    if word.obstacle:
        pools = some_of(word.pools)
        cure = _OBSTACLES[word.obstacle].format(f" ({pools})" if pools else "")
        steps = [cure, *steps[1:]] if word.pool_exists else [cure, "If it has no such pool:", *steps]
    return " ".join(dict.fromkeys([SHARED, *steps] if advice.shared else steps))


def explain_group(group: Group, cluster: Cluster, index: NodeIndex | None) -> WorkloadExplanation:
    case = group.representative
    pod, labels, word = case.pod, case.labels, case.autoscaler
    fields: dict[str, Any] = dict(explain_scene(Scene(case, cluster, index), group.advice))
    if group.outdated == group.pods:
        fields["notes"].append("These pods are of an older revision, which a newer one is replacing.")
    elif group.outdated:
        older = count(group.outdated, "pod")
        fields["notes"].append(
            f"This is about the newest revision. The count includes {older} of an older one."
        )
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
        autoscaler=Autoscaler(state=word.state, message=quote(word.message)),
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
        "blockers": [worded(*each).model_dump() for each in _shown(Scene(case, cluster, index))],
    }


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(int(seconds), UTC)
