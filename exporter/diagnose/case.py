"""Gives every Pending or refused pod its case."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

from exporter.diagnose.autoscaler import NO_WORD, AutoscalerWord, autoscaler_word, lacks_a_kind_of_node
from exporter.diagnose.diagnosis import Diagnosis
from exporter.diagnose.message.choice import scheduler_message
from exporter.diagnose.naming import named, workload_of
from exporter.diagnose.pods import Diagnostician
from exporter.diagnose.refusals import refusal_blocker, refused_pods, refused_since
from exporter.values import Cluster, Event, LabelPairs, Pod, PodEvent

_SYSTEM_PRIORITY = 2_000_000_000


class Labels(NamedTuple):
    namespace: str
    workload_type: str
    workload: str
    priority_class: str
    reason: str
    cause: str
    detail: str
    node_pool: str
    autoscaler: str


class Revision(NamedTuple):
    name: str = ""
    number: int = 0
    """Zero unless its ReplicaSet has been read."""


class Case(NamedTuple):
    """One Pending pod, or all the refused pods of one controller."""

    labels: Labels
    diagnosis: Diagnosis
    since: float = 0
    priority: int = 0
    message: str = ""
    autoscaler: AutoscalerWord = NO_WORD
    pod: Pod | None = None
    pods: int = 1
    revision: Revision = Revision()
    pod_labels: LabelPairs = ()


def cases(diagnostician: Diagnostician, cluster: Cluster, now: float) -> Iterator[Case]:
    diagnostician.look_at(cluster)
    events: dict[str, list[Event]] = defaultdict(list)
    for event in sorted(cluster.pod_events, key=attrgetter("last")):
        events[event.subject.uid].append(event)
    for pod in cluster.pods.values():
        yield _pod_case(diagnostician, cluster, pod, events.get(pod.uid, []), now)
    yield from _refused_cases(cluster, diagnostician.conventions.workload_labels, now)


def _pod_case(
    diagnostician: Diagnostician, cluster: Cluster, pod: Pod, events: list[Event], now: float
) -> Case:
    unplaced = not (pod.node or pod.gates)
    message = scheduler_message(pod, events) if unplaced else ""
    diagnosis = diagnostician.diagnose(pod, message, events)
    word = autoscaler_word(pod, diagnosis, events, diagnostician.index, now) if unplaced else NO_WORD
    if (word.pool_exists or word.obstacle) and lacks_a_kind_of_node(diagnosis):
        # The present nodes are not the ones that it will get, so their other faults are no matter.
        diagnosis = diagnosis._replace(blockers=diagnosis.blockers[:1])
    since = pod.since
    if pod.ungated:
        # The pod's own trace moves with each new verdict. Its first event does not.
        since = min([since, *(event.first for event in events if event.reason == PodEvent.FAILED_SCHEDULING)])
    workload = workload_of(pod, cluster, diagnostician.conventions.workload_labels)
    revision = Revision(pod.revision, cluster.revisions.get(pod.owner, 0) if pod.owner else 0)
    cause, _, detail, *_ = diagnosis.blockers[0]
    pool = diagnosis.funnel.node_pool
    labels = Labels(
        pod.namespace, *workload, pod.priority_class, cause.reason, cause.name, detail, pool, word.state
    )
    return Case(labels, diagnosis, since, pod.priority, message, word, pod, 1, revision, pod.labels)


def _refused_cases(cluster: Cluster, keys: Sequence[str], now: float) -> Iterator[Case]:
    for refusal in cluster.refusals:
        event, controller = refusal.event, refusal.controller
        if (pods := refused_pods(refusal, now)) and (blocker := refusal_blocker(event.message)):
            cause, subject, priority_class = blocker.cause, event.subject, controller.priority_class
            about = (cause.reason, cause.name, blocker.detail, "", NO_WORD.state)
            yield Case(
                Labels(
                    subject.namespace,
                    *named(controller.workload, controller.pod_labels, keys),
                    priority_class,
                    *about,
                ),
                Diagnosis((blocker,)),
                refused_since(refusal),
                # Admission works out a pod's priority, and these pods never got through it.
                priority=_SYSTEM_PRIORITY if priority_class.startswith("system-") else 0,
                message=event.message,
                pods=pods,
                revision=Revision(subject.name if subject.kind == "ReplicaSet" else "", controller.revision),
                pod_labels=controller.pod_labels,
            )
