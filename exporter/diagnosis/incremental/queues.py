"""Finds the queues' jobs to diagnose again, and the pods that belong to them."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping

from exporter.diagnosis.incremental.dependents import Dependents
from exporter.diagnosis.queues.jobs import changed_jobs, jobs_in
from exporter.diagnosis.queues.system import JobKey, Tie, tie_of, ties_of
from exporter.model.cluster import Cluster
from exporter.model.references import Reference


class JobsToDiagnose:
    def __init__(self, pods: Dependents[str]) -> None:
        self._pods, self._jobs = pods, Dependents[JobKey]()
        self._job_of: dict[str, JobKey] = {}
        self._members: dict[JobKey, set[str]] = {}
        self._due: dict[JobKey, None] = {}
        self._refused_to: dict[Reference, Mapping[Tie, int]] = {}
        self.refused = Counter[Tie]()
        """How many pods are refused. Several controllers may name one PodGroup."""

    def follow(self, old: Cluster, new: Cluster, changed: Iterable[Hashable] | None) -> Iterator[str]:
        """Notes the jobs that the changes touch, which are all if `changed` is `None`. Yields their pods."""
        for key in (*changed_jobs(old, new), *(jobs_in(new) if changed is None else self._jobs.of(changed))):
            self._due[key] = None
            yield from self._members.get(key, ())
            for job in filter(None, (key.job_in(old), key.job_in(new))):
                yield from filter(new.pods.__contains__, job.owner_uids)
                yield from self._pods.of([job.owner, ("group", key.name)])
                if job.owner_uids:  # A Workload decides whether its owner's PodGroup counts.
                    tied = self._jobs.of(ties_of(job.owner, job.pod_group))
                    others = (each for each in tied if each.system is not key.system)
                    self._due.update(dict.fromkeys(others))

    def note_pod(self, uid: str, job: JobKey | None) -> None:
        """A pod that exists is one that its job no longer counts."""
        if (before := self._job_of.get(uid)) == job:
            return
        if before:
            del self._job_of[uid]
            self._members[before].remove(uid)
            if not self._members[before]:
                del self._members[before]
            self._due[before] = None
        if job:
            self._job_of[uid], self._due[job] = job, None
            self._members.setdefault(job, set()).add(uid)

    def note_refused(self, controller: Reference, pods: Mapping[Tie, int]) -> None:
        """A pod that is refused is one that its controller's job no longer counts."""
        if (before := self._refused_to.pop(controller, {})) != pods:
            self._due.update(dict.fromkeys(self._jobs.of({*before, *pods})))
            self.refused.update(pods)
            self.refused.subtract(before)
            for tie in before:
                if not self.refused[tie]:
                    del self.refused[tie]
        if pods:
            self._refused_to[controller] = pods

    def take_due(self, cluster: Cluster) -> Iterator[tuple[JobKey, int]]:
        """Each job to diagnose, and how many pods it has."""
        due, self._due = self._due, {}
        for key in due:
            job = key.job_in(cluster)
            self._jobs.record(key, (tie_of(job), *key.system.depends_on(key.name, cluster)) if job else ())
            yield key, len(self._members.get(key, ()))
