"""Gives every Pending, refused or queued pod its case."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from exporter.diagnosis.autoscaler import NO_AUTOSCALER, AutoscalerStatus, with_autoscalers
from exporter.diagnosis.diagnoser import Diagnoser
from exporter.diagnosis.messages.choice import events_of, scheduler_message
from exporter.diagnosis.naming import named, workload_of
from exporter.diagnosis.queues.gangs import Gangs
from exporter.diagnosis.queues.jobs import jobs_in
from exporter.diagnosis.queues.pods import as_part_of
from exporter.diagnosis.queues.system import InQueue, JobKey, Tie, tie_of, ties_of
from exporter.diagnosis.refusals import refusal_blocker, refused_pods, refused_since
from exporter.model.caching import cache_last
from exporter.model.cluster import Cluster
from exporter.model.events import PodEvent, Refusal
from exporter.model.overdue import UNSET, OverdueAfter
from exporter.model.pods import Pod
from exporter.model.references import WorkloadKey
from exporter.model.selectors import LabelPairs
from exporter.rules.framework.details import NO_DETAILS, Details
from exporter.rules.framework.diagnosis import Diagnosis
from exporter.rules.framework.node_index import EMPTY_INDEX, NodeIndex
from exporter.rules.framework.pending_pod import PendingPod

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

    @property
    def workload_key(self) -> WorkloadKey:
        return self.namespace, self.workload_type, self.workload


_labels = cache_last(Labels)


class Revision(NamedTuple):
    name: str = ""
    number: int = 0
    """Zero unless its ReplicaSet has been read."""


class Case(NamedTuple):
    """One Pending pod, or all the pods of one controller that are refused, or that a queue holds back."""

    labels: Labels
    diagnosis: Diagnosis
    since: float = 0
    priority: int = 0
    message: str = ""
    autoscaler: AutoscalerStatus = NO_AUTOSCALER
    pod: Pod | None = None
    pods: int = 1
    revision: Revision = Revision()
    pod_labels: LabelPairs = ()
    known_until: float = math.inf
    """When its namespace's watch was lost. The pod may have been placed since, so its wait stops there."""
    overdue_after: OverdueAfter = UNSET
    """Its pods' own. Their namespace's is in the cluster."""
    job: JobKey | None = None
    """The Workload or PodGroup that it belongs to."""
    in_queue: InQueue | None = None
    """Set while a queue holds that job."""
    operated: str = ""
    """For pods that an operator is refused: the kind and name of its object, which is not read."""

    def as_pending(
        self, cluster: Cluster, index: NodeIndex | None, details: Details = NO_DETAILS
    ) -> PendingPod:
        key, index = self.labels.workload_key, index or EMPTY_INDEX
        return PendingPod(self.pod, key, self.diagnosis, self.message, self.pods, cluster, index, details)


def cases(
    diagnoser: Diagnoser,
    cluster: Cluster,
    now: float,
    jobs: Iterable[JobKey] | None = None,
    beside: Iterable[Pod] = (),
) -> Iterator[Case]:
    """`jobs` limits those of the queues' jobs that count. The pods `beside` count only for their gangs."""
    diagnoser.set_cluster(cluster)
    diagnoser.gangs = Gangs([*beside, *cluster.pods.values()])
    keys, existing = diagnoser.conventions.workload_labels, Counter[JobKey | None]()
    for pod in cluster.pods.values():
        yield (case := pod_case(diagnoser, cluster, pod, now))
        existing[case.job] += 1
    refused = Counter[Tie]()
    for refusal in cluster.refusals:
        if found := refused_case(refusal, keys, now):
            refused.update(refused_by_tie(refusal, found))
            yield found
    for job in jobs_in(cluster) if jobs is None else jobs:
        if found := queued_case(diagnoser, cluster, job, existing[job], refused):
            yield found


def pod_case(diagnoser: Diagnoser, cluster: Cluster, pod: Pod, now: float) -> Case:
    events, unplaced = events_of(pod, cluster), not (pod.node or pod.gates or pod.unreadable)
    message = scheduler_message(pod, events) if unplaced else ""
    if job := diagnoser.jobs.job_of(pod):
        diagnosis, not_before, in_queue = as_part_of(job, pod, message, cluster, diagnoser, events)
    else:
        diagnosis, not_before, in_queue = diagnoser.diagnose(pod, message, events), 0, None
    status = NO_AUTOSCALER
    if (unplaced or pod.gates) and not in_queue:
        diagnosis, status = with_autoscalers(pod, diagnosis, events, cluster, diagnoser.index, now)
    since = pod.since
    if pod.ungated:
        # The condition of a pod that was gated changes with each verdict, but its first event does not.
        since = min([since, *(event.first for event in events if event.reason == PodEvent.FAILED_SCHEDULING)])
    workload = workload_of(pod, cluster, diagnoser.conventions.workload_labels)
    revision = Revision(pod.revision, cluster.revisions.get(pod.owner, 0) if pod.owner else 0)
    cause, _, detail, *_ = diagnosis.blockers[0]
    pool = diagnosis.funnel.node_pool
    labels = _labels(
        pod.namespace, *workload, pod.priority_class, cause.reason, cause.name, detail, pool, status.state
    )
    return Case(
        labels,
        diagnosis,
        max(since, not_before),
        pod.priority,
        message,
        status,
        pod,
        revision=revision,
        pod_labels=pod.labels,
        known_until=cluster.unwatched_since.get(pod.namespace, math.inf),
        overdue_after=pod.overdue_after,
        job=job,
        in_queue=in_queue,
    )


def refused_case(refusal: Refusal, keys: Sequence[str], now: float) -> Case | None:
    event, controller = refusal.event, refusal.controller
    if not (pods := refused_pods(refusal, now)) or not (blocker := refusal_blocker(event.message)):
        return None
    cause, subject, priority_class = blocker.cause, event.subject, controller.priority_class
    workload = named(controller.workload, controller.pod_labels, keys)
    about = (cause.reason, cause.name, blocker.detail, "", NO_AUTOSCALER.state)
    return Case(
        Labels(subject.namespace, *workload, priority_class, *about),
        Diagnosis((blocker,)),
        refused_since(refusal),
        # Admission works out a pod's priority, and these pods never got through it.
        priority=_SYSTEM_PRIORITY if priority_class.startswith("system-") else 0,
        message=event.message,
        pods=pods,
        revision=Revision(subject.name if subject.kind == "ReplicaSet" else "", controller.revision),
        pod_labels=controller.pod_labels,
        known_until=refusal.known_until,
        overdue_after=controller.overdue_after,
        operated=refusal.operated,
    )


def refused_by_tie(refusal: Refusal, case: Case) -> dict[Tie, int]:
    return dict.fromkeys(ties_of(refusal.event.subject, refusal.controller.pod_group), case.pods)


def queued_case(
    diagnoser: Diagnoser, cluster: Cluster, key: JobKey, existing: int, refused: Mapping[Tie, int]
) -> Case | None:
    """The pods that a held job is yet to have. Those that exist, or that its owner is refused, have cases of
    their own."""
    if (job := key.job_in(cluster)) is None or diagnoser.jobs.is_held_by_kueue_first(key):
        return None
    existing += refused.get(tie_of(job), 0)
    if (pods := job.pods - existing) <= 0 or not (held := key.system.held(key.name, cluster)):
        return None
    keys = diagnoser.conventions.workload_labels
    (cause, _, detail, *_), namespace = held.blockers[0], job.reference.namespace
    about = (cause.reason, cause.name, detail, "", NO_AUTOSCALER.state)
    requests = (
        tuple((name, total * pods // job.pods) for name, total in job.requests) if existing else job.requests
    )
    return Case(
        Labels(namespace, *workload_of(job, cluster, keys), job.priority_class, *about),
        Diagnosis(held.blockers),
        held.since,
        job.priority,
        pods=pods,
        pod_labels=job.labels,
        known_until=cluster.unwatched_since.get(namespace, math.inf),
        overdue_after=job.overdue_after,
        job=key,
        in_queue=InQueue(key.system.name, job.queue, held.cluster_queue, requests),
    )
