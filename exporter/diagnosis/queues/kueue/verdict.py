"""Decides why a Workload is not admitted, in the order in which Kueue asks.

The queues' objects are newer than the Workload's message, which decides only where they were not read.
"""

from exporter.diagnosis.queues.kueue.cohorts import cohorts_in
from exporter.diagnosis.queues.kueue.faults import (
    CohortCycle,
    Deactivated,
    InactiveQueue,
    InvalidRequests,
    NamespaceExcluded,
    NoClusterQueue,
    NoLocalQueue,
)
from exporter.diagnosis.queues.kueue.messages import Said, parse
from exporter.diagnosis.queues.kueue.misfit_evidence import DoesNotFit
from exporter.diagnosis.queues.kueue.too_small import is_said_never, misfits_in
from exporter.diagnosis.queues.kueue.turn import AwaitsChecks, AwaitsQuota
from exporter.diagnosis.queues.system import Held, QueueEvidence
from exporter.model import causes
from exporter.model.cluster import Cluster
from exporter.model.kueue import ClusterQueue, Inactive, KueueWorkload, LocalQueue, ResourceFlavor
from exporter.model.selectors import matches
from exporter.rules.framework.evidence import Blocker

_NAME_LABEL = "kubernetes.io/metadata.name"

_Fault = tuple[Blocker, float]
"""What no wait will cure, and when it began. That is zero if it is not known."""


def held(name: str, cluster: Cluster) -> Held | None:
    workload = cluster.all(KueueWorkload)[name]
    if (waiting := workload.waiting) is None:
        return None
    local, said = cluster.all(LocalQueue).get(workload.local_queue), parse(waiting.message)
    named = said.queue if said.queue_kind == "ClusterQueue" else ""
    named = "" if cluster.is_read(LocalQueue) else named
    queue = waiting.reserved_in or (local.cluster_queue if local else "") or named
    detail = queue or workload.job.queue
    if waiting.is_deactivated:
        given_up = Blocker(causes.QUEUE_TOO_SMALL, Deactivated(name), workload.job.queue)
        return Held((given_up,), workload.since, queue)
    if waiting.reserved_in is not None:
        return Held((Blocker(causes.QUEUED, AwaitsChecks(name, queue), detail),), workload.since, queue)
    fault = (
        _of_local_queue(name, workload, local, said, cluster)
        or _of_cluster_queue(queue, workload, local, said, cluster)
        or _of_workload(name, queue, workload, said, cluster)
    )
    blocker, began = fault or (Blocker(causes.QUEUED, AwaitsQuota(name, queue), detail), 0)
    return Held(
        (blocker,), max(workload.since, began), "" if blocker.cause is causes.QUEUE_MISSING else queue
    )


def _of_local_queue(
    name: str, workload: KueueWorkload, local: LocalQueue | None, said: Said, cluster: Cluster
) -> _Fault | None:
    queue = workload.job.queue
    is_said = (said.queue_kind, said.queue) == ("LocalQueue", queue)
    if local is None and (not queue or cluster.is_read(LocalQueue) or (is_said and said.is_missing)):
        return Blocker(causes.QUEUE_MISSING, NoLocalQueue(name), queue), workload.written if is_said else 0
    if local is None:
        evidence = InactiveQueue("LocalQueue", queue)
        return (Blocker(causes.QUEUE_INACTIVE, evidence, queue), workload.written) if is_said else None
    stopped = local.inactive if local.inactive and local.inactive.reason == "Stopped" else None
    if not (local.stop_policy or stopped):
        return None
    evidence = InactiveQueue("LocalQueue", queue, local.stop_policy, stopped)
    began = _since(local.inactive) or local.changed or (workload.written if is_said else 0)
    return Blocker(causes.QUEUE_INACTIVE, evidence, queue), began


def _of_cluster_queue(
    queue: str, workload: KueueWorkload, local: LocalQueue | None, said: Said, cluster: Cluster
) -> _Fault | None:
    if not queue:
        return None
    is_said, of_local = (said.queue_kind, said.queue) == ("ClusterQueue", queue), local and local.inactive
    began = _since(of_local) or (workload.written if is_said else 0)
    if found := cluster.all(ClusterQueue).get(queue):
        if (evidence := _why_inactive(queue, found, said, cluster)) is None:
            return None
        began = _since(found.inactive) or began or cohorts_in(cluster).changed(queue)
        return Blocker(causes.QUEUE_INACTIVE, evidence, queue), began
    reason = of_local.reason if of_local else ""
    if cluster.is_read(ClusterQueue) or reason == "ClusterQueueDoesNotExist" or (is_said and said.is_missing):
        missing = NoClusterQueue(workload.job.queue, queue)
        return Blocker(causes.QUEUE_MISSING, missing, queue, responsible="platform"), began
    if is_said or reason == "ClusterQueueIsInactive":
        return Blocker(causes.QUEUE_INACTIVE, InactiveQueue("ClusterQueue", queue), queue), began
    return None


def _why_inactive(name: str, queue: ClusterQueue, said: Said, cluster: Cluster) -> QueueEvidence | None:
    cohorts = cohorts_in(cluster)
    if cohorts.has_a_cycle(queue.quota.parent):
        return CohortCycle(name, tuple(cohorts.path(queue.quota.parent)))
    may_be_inactive = queue.inactive or not (queue.is_active or said.pod_sets)
    missing = _missing_flavors(queue, cluster) if may_be_inactive else ()
    is_said = (said.queue_kind, said.queue, said.is_missing) == ("ClusterQueue", name, False)
    if queue.stop_policy or queue.inactive or missing or (is_said and may_be_inactive):
        return InactiveQueue("ClusterQueue", name, queue.stop_policy, queue.inactive, missing)
    return None


def _since(inactive: Inactive | None) -> float:
    return inactive.since if inactive else 0


def _missing_flavors(queue: ClusterQueue, cluster: Cluster) -> tuple[str, ...]:
    named = (each.flavor for group in queue.quota.groups or () for each in group.flavors)
    known = cluster.all(ResourceFlavor)
    return tuple(name for name in named if name not in known) if cluster.is_read(ResourceFlavor) else ()


def _of_workload(
    name: str, queue: str, workload: KueueWorkload, said: Said, cluster: Cluster
) -> _Fault | None:
    found, detail = cluster.all(ClusterQueue).get(queue), queue or workload.job.queue
    selector = found.namespace_selector if found else None
    # Of a namespace's labels, only its name is known here.
    by_name = tuple(each for each in selector or () if each.key == _NAME_LABEL)
    is_named = matches(by_name, ((_NAME_LABEL, workload.job.reference.namespace),))
    if not is_named or (said.excludes_namespace and selector != by_name):
        began = workload.written if said.excludes_namespace else found.quota.changed if found else 0
        return Blocker(
            causes.QUEUE_TOO_SMALL, NamespaceExcluded(queue), detail, responsible="platform"
        ), began
    if said.is_invalid:
        return Blocker(causes.QUEUE_TOO_SMALL, InvalidRequests(name), detail), 0
    misfits = misfits_in(queue, workload, said, cluster) if found else ()
    if not (misfits or is_said_never(queue, workload, said, cluster)):
        return None
    # Either may have moved for another reason: a message lists its resources in any order.
    edited = cohorts_in(cluster).changed(queue) if found else 0
    began = min(edited, workload.written) if workload.written and said.pod_sets else edited
    return Blocker(causes.QUEUE_TOO_SMALL, DoesNotFit(name, queue, misfits), detail), began
