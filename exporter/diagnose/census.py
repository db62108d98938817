"""Gives every Pending or refused pod its case, and groups the cases as the metrics label them."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from operator import attrgetter
from typing import NamedTuple

from exporter.diagnose.diagnosis import Diagnosis
from exporter.diagnose.events import NO_WORD, AutoscalerWord, autoscaler_word, scheduler_message
from exporter.diagnose.pods import Diagnostician
from exporter.diagnose.quota import quota_finding, refused_pods, refused_since
from exporter.values import Cluster, Event, Pod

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


class Case(NamedTuple):
    """One Pending pod, or all the refused pods of one controller."""

    labels: Labels
    diagnosis: Diagnosis
    since: float
    priority: int
    message: str
    autoscaler: AutoscalerWord = NO_WORD
    pod: Pod | None = None
    pods: int = 1


@dataclass(slots=True)
class Group:
    """The cases with equal labels. The oldest speaks for them."""

    oldest: Case
    pods: int = 0
    waits: list[tuple[float, int]] = field(default_factory=list)
    """Since when, and how many pods."""

    def overdue(self, began_before: float) -> int:
        return sum(pods for since, pods in self.waits if since < began_before)


def add_case(groups: dict[Labels, Group], case: Case) -> None:
    group = groups.get(case.labels)
    if group is None:
        group = groups[case.labels] = Group(case)
    elif case.since <= group.oldest.since and _seniority(case) < _seniority(group.oldest):
        group.oldest = case
    group.pods += case.pods
    group.waits.append((case.since, case.pods))


def _seniority(case: Case) -> tuple[float, str]:
    """Replicas are created in the same second, and every reader should be shown the same one."""
    return case.since, case.pod.name if case.pod else ""


def cases(diagnostician: Diagnostician, cluster: Cluster, now: float) -> Iterator[Case]:
    diagnostician.look_at(cluster)
    events: dict[str, list[Event]] = defaultdict(list)
    for event in sorted(
        (e for e in cluster.pod_events if e.subject.uid in cluster.pods), key=attrgetter("last")
    ):
        events[event.subject.uid].append(event)
    for pod in cluster.pods.values():
        yield _pod_case(diagnostician, cluster, pod, events.get(pod.uid, []), now)
    yield from _refused_cases(cluster, now)


def _pod_case(
    diagnostician: Diagnostician, cluster: Cluster, pod: Pod, events: list[Event], now: float
) -> Case:
    unplaced = not (pod.node or pod.gates)
    message = scheduler_message(pod, events) if unplaced else ""
    word = autoscaler_word(events, now) if unplaced else NO_WORD
    diagnosis = diagnostician.diagnose(pod, message, events, now)
    since = pod.since
    if pod.ungated:
        # The pod's own trace moves with each new verdict. Its first event does not.
        since = min([since, *(event.first for event in events if event.reason == "FailedScheduling")])
    workload = cluster.workloads.get(pod.owner, pod.workload) if pod.owner else pod.workload
    cause, detail = diagnosis.finding
    labels = Labels(
        pod.namespace,
        *workload,
        pod.priority_class,
        cause.reason,
        cause.name,
        detail,
        diagnosis.node_pool,
        word.state,
    )
    return Case(labels, diagnosis, since, pod.priority, message, word, pod)


def _refused_cases(cluster: Cluster, now: float) -> Iterator[Case]:
    for refusal in cluster.refusals:
        event, controller = refusal.event, refusal.controller
        finding, pods = quota_finding(event.message), refused_pods(refusal, now)
        if finding and pods:
            cause, detail = finding
            workload, priority_class = controller.workload, controller.priority_class
            labels = Labels(
                event.subject.namespace,
                *workload,
                priority_class,
                cause.reason,
                cause.name,
                detail,
                "",
                "none",
            )
            # Admission works out a pod's priority, and these pods never got through it.
            priority = _SYSTEM_PRIORITY if priority_class.startswith("system-") else 0
            yield Case(labels, Diagnosis(finding), refused_since(refusal), priority, event.message, pods=pods)
