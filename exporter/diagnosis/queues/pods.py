"""Diagnoses an unscheduled pod that belongs to a queue's job."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from exporter.diagnosis.diagnoser import Diagnoser
from exporter.diagnosis.queues.gangs import GangSystem
from exporter.diagnosis.queues.system import InQueue, JobKey
from exporter.model import causes
from exporter.model.cluster import Cluster
from exporter.model.events import Event
from exporter.model.pods import Pod
from exporter.rules.framework.diagnosis import Diagnosis
from exporter.rules.framework.evidence import Blocker


class OfItsJob(NamedTuple):
    diagnosis: Diagnosis
    since: float
    """Time spent waiting its turn must never make a pod overdue, so its wait begins no earlier than this."""
    in_queue: InQueue | None = None


def as_part_of(
    key: JobKey, pod: Pod, message: str, cluster: Cluster, diagnoser: Diagnoser, events: Sequence[Event]
) -> OfItsJob:
    system, job = key.system, key.job_in(cluster)
    assert job
    diagnose = partial(diagnoser.diagnose, pod, events=events)
    if isinstance(system, GangSystem):
        gang = diagnoser.gangs.of(system, key.name, pod, cluster)
        if (held := gang.held) is None:
            diagnose_any = partial(diagnoser.diagnose, events=())  # Events matter once a pod has a node.
            return OfItsJob(system.of_member(gang, pod, message, diagnose_any), gang.since)
    elif (held := system.held(key.name, cluster)) is None:
        return OfItsJob(diagnose(message), job.admitted)
    own = diagnose("")
    blockers = (*held.blockers, *(each for each in own.blockers if not _follows_from_the_hold(each, pod)))
    in_queue = InQueue(system.name, job.queue, held.cluster_queue, pod.needs.requests)
    return OfItsJob(own._replace(blockers=blockers), held.since, in_queue)


def _follows_from_the_hold(blocker: Blocker, pod: Pod) -> bool:
    if blocker.cause is causes.SCHEDULING_GATE:
        return all(gate.startswith(("kueue.", "scheduling.volcano.sh/")) for gate in pod.gates)
    return blocker.cause.passing or blocker.cause.held
