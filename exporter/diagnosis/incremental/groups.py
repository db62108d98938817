"""The incremental form of `Grouping`: keeps each workload's groups current as the cluster changes."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field

from exporter.diagnosis.autoscaler import NO_AUTOSCALER, next_change_of_status
from exporter.diagnosis.case import (
    Case,
    Labels,
    Revision,
    pod_case,
    queued_case,
    refused_by_tie,
    refused_case,
)
from exporter.diagnosis.diagnoser import Diagnoser
from exporter.diagnosis.groups import PLATFORM_NAMESPACES, Batch, Group, groups_of
from exporter.diagnosis.incremental.dependents import (
    Dependents,
    changed,
    nodes_differ,
    read_by,
    readability_differs,
)
from exporter.diagnosis.incremental.equivalence import EquivalenceClasses
from exporter.diagnosis.incremental.queues import JobsToDiagnose
from exporter.diagnosis.incremental.timers import Timers
from exporter.diagnosis.messages.choice import events_of
from exporter.diagnosis.queues.system import JobKey
from exporter.model.cluster import Cluster
from exporter.model.events import REFUSAL_LIFETIME, Refusal
from exporter.model.mappings import differing
from exporter.model.pods import Pod
from exporter.model.references import Reference, WorkloadKey

_Subject = str | Reference
"""A pod's UID, or a refused controller."""
_Counted = _Subject | JobKey
_BatchKey = tuple[Labels, Revision]


@dataclass(slots=True)
class _Workload:
    cases: dict[_BatchKey, dict[_Counted, Case]] = field(default_factory=dict)
    batches: dict[_BatchKey, Batch] = field(default_factory=dict)
    """A cache. A batch is dropped when one of its cases changes."""
    lacks: set[Hashable] = field(default_factory=set)


class IncrementalGroups:
    def __init__(
        self, diagnoser: Diagnoser, overdue_after: float, revise: Callable[[Case], Case] = lambda c: c
    ) -> None:
        """`revise` gets each pod's new case, and returns the one to count."""
        self._diagnoser, self._overdue_after, self._revise = diagnoser, overdue_after, revise
        self.groups: dict[WorkloadKey, list[Group]] = {}
        self.changed: set[WorkloadKey] = set()
        """The workloads that the last update changed, including those with a newly overdue pod."""
        self._cluster = Cluster({})
        self._refusals: dict[Reference, Refusal] = {}
        self._counted_under: dict[_Counted, _BatchKey] = {}
        self._workloads: dict[WorkloadKey, _Workload] = defaultdict(_Workload)
        self._lacking: dict[Hashable, dict[str, set[WorkloadKey]]] = {}
        """For each `shared_fault_key`, such as a node label, the workloads that lack it, by namespace."""
        self._shared: set[Hashable] = set()
        self._dependents, self._classes = Dependents[str](), EquivalenceClasses()
        self._jobs = JobsToDiagnose(self._dependents)
        self._expiries, self._overdue = Timers[_Subject](), Timers[WorkloadKey]()

    def pods_of(self, key: WorkloadKey) -> Iterator[Pod]:
        batches = self._workloads[key].cases.values() if key in self._workloads else ()
        return (case.pod for cases in batches for case in cases.values() if case.pod)

    def update(self, cluster: Cluster, touched: Iterable[str], now: float) -> Iterator[None]:
        """`touched` has the UIDs of pods that were added, updated or deleted, or whose events were.

        Yields after each step, so that the caller can let other tasks run. Meanwhile pods and events may
        change, but nothing else in `cluster` may.
        """
        old, self._cluster = self._cluster, cluster
        self.changed = set(self._overdue.take_due(now))
        subjects = [*touched, *self._expiries.take_due(now), *self._follow(old, cluster)]
        subjects += self._diagnoser.gangs.follow(old, cluster, subjects)
        if nodes_differ(old, cluster):
            self.changed.update(key for key, groups in self.groups.items() if _has_pods(groups))
            for uids in self._classes.ask_again(lambda uid: self._diagnose(uid, now), cluster):
                subjects += uids
                yield
        for subject in dict.fromkeys(subjects):
            case = self._of_pod(subject, now) if isinstance(subject, str) else self._of_refusal(subject, now)
            self._count(subject, case)
            yield
        for job, pods in self._jobs.take_due(cluster):
            self._count(job, queued_case(self._diagnoser, cluster, job, pods, self._jobs.refused))
            yield
        for key in list(self.changed):
            self._sum_up(key)
            yield
        for key in self.changed:
            self._regroup(key, now)
            yield

    def _follow(self, old: Cluster, cluster: Cluster) -> list[_Subject]:
        """The pods and controllers affected by changes to anything but pods, events and nodes."""
        if cluster is old:
            return []
        self._diagnoser.set_cluster(cluster)
        things = None if readability_differs(old, cluster) else list(changed(old, cluster))
        subjects: list[_Subject] = [*(cluster.pods if things is None else self._dependents.of(things))]
        subjects += self._jobs.follow(old, cluster, things)
        if namespaces := differing(old.namespaces, cluster.namespaces):
            self.changed.update(key for key in self.groups if key[0] in namespaces)
        if cluster.refusals is not old.refusals:
            before, self._refusals = self._refusals, {each.event.subject: each for each in cluster.refusals}
            subjects += differing(before, self._refusals)
        return subjects

    def _diagnose(self, uid: str, now: float) -> Case | None:
        pod = self._cluster.pods.get(uid)
        return pod and pod_case(self._diagnoser, self._cluster, pod, now)

    def _of_pod(self, uid: str, now: float) -> Case | None:
        cluster, pod = self._cluster, self._cluster.pods.get(uid)
        self._dependents.record(uid, read_by(pod, cluster) if pod else ())
        case, expiry = self._diagnose(uid, now), math.inf
        self._jobs.note_pod(uid, case.job if case else None)
        if pod and case and case.autoscaler is not NO_AUTOSCALER:
            expiry = next_change_of_status(
                case.autoscaler, events_of(pod, cluster), self._diagnoser.index, now
            )
        self._expiries.set(uid, expiry)
        return case and self._revise(case)

    def _of_refusal(self, controller: Reference, now: float) -> Case | None:
        refusal = self._refusals.get(controller)
        case = refusal and refused_case(refusal, self._diagnoser.conventions.workload_labels, now)
        self._jobs.note_refused(controller, refused_by_tie(refusal, case) if refusal and case else {})
        self._expiries.set(
            controller, refusal.event.last + REFUSAL_LIFETIME if refusal and case else math.inf
        )
        return case

    def _count(self, subject: _Counted, case: Case | None) -> None:
        if before := self._counted_under.pop(subject, None):
            cases = self._touch(before).cases
            del cases[before][subject]
            if not cases[before]:
                del cases[before]
        if case:
            key = case.labels, case.revision
            alike = self._touch(key).cases.setdefault(key, {})
            if sibling := next(iter(alike), None):  # Replicas hold one copy of their labels.
                key = self._counted_under[sibling]
                case = case if case.labels is key[0] else Case(key[0], *case[1:])
            alike[subject], self._counted_under[subject] = case, key
        if isinstance(subject, str):
            self._classes.record(subject, case)

    def _touch(self, batch: _BatchKey) -> _Workload:
        self.changed.add(key := batch[0][:3])
        self._workloads[key].batches.pop(batch, None)
        return self._workloads[key]

    def _sum_up(self, key: WorkloadKey) -> None:
        workload = self._workloads[key]
        for batch in workload.cases.keys() - workload.batches:
            workload.batches[batch] = Batch(workload.cases[batch].values())
        for each in workload.batches.values():
            each.oldest = self._classes.current(each.oldest)
        lacks = {thing for batch in workload.batches.values() for thing in batch.shared_fault_keys()}
        for thing in lacks ^ workload.lacks:
            self._toggle(thing, key)
        workload.lacks = lacks

    def _toggle(self, thing: Hashable, key: WorkloadKey) -> None:
        """Records that the workload has begun, or has ceased, to lack `thing`."""
        namespaces = self._lacking.setdefault(thing, {})
        namespaces.setdefault(key[0], set()).symmetric_difference_update([key])
        if not namespaces[key[0]]:
            del namespaces[key[0]]
        if (len(namespaces) >= PLATFORM_NAMESPACES) != (thing in self._shared):
            self._shared ^= {thing}
            self.changed.update(*namespaces.values())
        if not namespaces:
            del self._lacking[thing]

    def _regroup(self, key: WorkloadKey, now: float) -> None:
        groups = self.groups[key] = groups_of(
            [*self._workloads[key].batches.values()], self._cluster, self._shared
        )
        if not groups:
            del self.groups[key], self._workloads[key]
        default = self._overdue_after
        moments = [moment for group in groups for moment, _ in group.deadlines(default)]
        moments += (wait.since + default for group in groups for wait in group.waits)
        self._overdue.set(key, min((moment for moment in moments if moment >= now), default=math.inf))


def _has_pods(groups: list[Group]) -> bool:
    """A job that has none is judged without the nodes."""
    return any(group.classes or group.representative.pod for group in groups)
