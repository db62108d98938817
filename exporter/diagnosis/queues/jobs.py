"""Finds the queues' jobs, and the job that a pod belongs to."""

from collections.abc import Iterator

from exporter.diagnosis.queues.registry import systems_in
from exporter.diagnosis.queues.system import JobKey, QueueSystem, tie_of, ties_of
from exporter.model.cluster import Cluster
from exporter.model.kueue import ADMISSION_GATE, KueueWorkload
from exporter.model.mappings import differing
from exporter.model.pods import Pod
from exporter.model.queues import QueuedJob


def jobs_in(cluster: Cluster) -> Iterator[JobKey]:
    return (JobKey(system, name) for system in systems_in(cluster) for name in cluster.all(system.job_kind))


def changed_jobs(old: Cluster, new: Cluster) -> Iterator[JobKey]:
    for system in systems_in(old, new):
        names = differing(old.objects.get(system.job_kind), new.objects.get(system.job_kind))
        yield from (JobKey(system, name) for name in names)


class JobIndex:
    def __init__(self) -> None:
        self._cluster = Cluster({})
        self._systems: list[QueueSystem] = []
        self._by_owner: dict[str, tuple[JobKey, ...]] | None = None
        """Kueue's Workloads by their owners' UIDs, and by the `namespace/name` of their PodGroups.
        It is made on first use: suspended jobs have no pods."""

    def set_cluster(self, cluster: Cluster) -> None:
        old, self._cluster, self._systems = self._cluster, cluster, list(systems_in(cluster))
        if self._by_owner is not None:
            _follow(self._by_owner, old, cluster)

    def job_of(self, pod: Pod) -> JobKey | None:
        """An owner that was resized may have several jobs, of which the newest counts."""
        if not self._systems or pod.node or pod.unreadable:
            return None
        here = f"{pod.namespace}/"
        keys = [*self._owned_by(pod.uid)]
        if pod.pod_group:
            keys += (JobKey(system, here + pod.pod_group) for system in self._systems)
        elif pod.owner and not keys:
            keys += self._owned_by(pod.owner.uid)
        found = {key: job for key in keys if key.name.startswith(here) and (job := key.job_in(self._cluster))}

        def precedence(key: JobKey) -> tuple[object, ...]:
            """A pod that is in both systems is Kueue's for as long as Kueue gates it."""
            has_the_say = (key.system.name == "kueue") == (ADMISSION_GATE in pod.gates)
            return has_the_say, key.name == here + pod.pod_group, found[key].created, key.name

        return max(found, key=precedence, default=None)

    def is_held_by_kueue_first(self, key: JobKey) -> bool:
        """Whether it is the PodGroup of a job that Kueue has suspended. The Workload counts those pods."""
        if key.system.job_kind is KueueWorkload or not (job := key.job_in(self._cluster)):
            return False
        keys = self._owned_by(job.owner.uid if job.owner else key.name)
        workloads = (self._cluster.all(KueueWorkload)[each.name] for each in keys)
        waiting = (each.job for each in workloads if each.waiting)
        return any(tie_of(job) in ties_of(each.owner, each.pod_group) for each in waiting)

    def _owned_by(self, uid: str) -> tuple[JobKey, ...]:
        if self._by_owner is None:
            self._by_owner = {}
            _follow(self._by_owner, Cluster({}), self._cluster)
        return self._by_owner.get(uid, ())


def _known_by(job: QueuedJob | None) -> set[str]:
    if job is None:
        return set()
    return {*job.owner_uids, *([f"{job.reference.namespace}/{job.pod_group}"] if job.pod_group else [])}


def _follow(by_owner: dict[str, tuple[JobKey, ...]], before: Cluster, after: Cluster) -> None:
    for key in changed_jobs(before, after):
        old, new = key.job_in(before), key.job_in(after)
        for uid in _known_by(old):
            if others := tuple(each for each in by_owner.pop(uid) if each != key):
                by_owner[uid] = others
        for uid in _known_by(new):
            by_owner[uid] = (*by_owner.get(uid, ()), key)
