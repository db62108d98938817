"""The incremental form of `Grouping`: keeps each workload's groups current as the cluster changes."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field

from exporter.diagnosis.autoscaler import NO_AUTOSCALER, next_change_of_status
from exporter.diagnosis.case import Case, Labels, Revision, events_of, pod_case, refused_case
from exporter.diagnosis.diagnoser import Diagnoser
from exporter.diagnosis.groups import PLATFORM_NAMESPACES, Batch, Group, groups_of
from exporter.diagnosis.incremental.dependents import Dependents, differing, nodes_differ, readability_differs
from exporter.diagnosis.incremental.equivalence import EquivalenceClasses
from exporter.diagnosis.incremental.timers import Timers
from exporter.model.cluster import Cluster
from exporter.model.events import REFUSAL_LIFETIME, Refusal
from exporter.model.pods import Pod
from exporter.model.references import Reference, WorkloadKey

_Subject = str | Reference
"""A pod's UID, or a refused controller."""
_BatchKey = tuple[Labels, Revision]


@dataclass(slots=True)
class _Workload:
    cases: dict[_BatchKey, dict[_Subject, Case]] = field(default_factory=dict)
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
        self._counted_under: dict[_Subject, _BatchKey] = {}
        self._workloads: dict[WorkloadKey, _Workload] = defaultdict(_Workload)
        self._lacking: dict[Hashable, dict[str, set[WorkloadKey]]] = {}
        """For each `shared_fault_key`, such as a node label, the workloads that lack it, by namespace."""
        self._shared: set[Hashable] = set()
        self._dependents, self._classes = Dependents(), EquivalenceClasses()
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
        if nodes_differ(old, cluster):
            self.changed.update(self._workloads)
            for uids in self._classes.ask_again(lambda uid: self._diagnose(uid, now), cluster):
                subjects += uids
                yield
        for subject in dict.fromkeys(subjects):
            case = self._of_pod(subject, now) if isinstance(subject, str) else self._of_refusal(subject, now)
            self._count(subject, case)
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
        everything = readability_differs(old, cluster)
        subjects: list[_Subject] = [
            *(cluster.pods if everything else self._dependents.of_changes(old, cluster))
        ]
        if cluster.refusals is not old.refusals:
            before, self._refusals = self._refusals, {each.event.subject: each for each in cluster.refusals}
            subjects += differing(before, self._refusals)
        return subjects

    def _diagnose(self, uid: str, now: float) -> Case | None:
        pod = self._cluster.pods.get(uid)
        return pod and pod_case(self._diagnoser, self._cluster, pod, now)

    def _of_pod(self, uid: str, now: float) -> Case | None:
        cluster, pod = self._cluster, self._cluster.pods.get(uid)
        self._dependents.record(uid, pod, cluster)
        case, expiry = self._diagnose(uid, now), math.inf
        if pod and case and case.autoscaler is not NO_AUTOSCALER:
            expiry = next_change_of_status(events_of(pod, cluster), self._diagnoser.index, now)
        self._expiries.set(uid, expiry)
        return case and self._revise(case)

    def _of_refusal(self, controller: Reference, now: float) -> Case | None:
        refusal = self._refusals.get(controller)
        case = refusal and refused_case(refusal, self._diagnoser.conventions.workload_labels, now)
        self._expiries.set(
            controller, refusal.event.last + REFUSAL_LIFETIME if refusal and case else math.inf
        )
        return case

    def _count(self, subject: _Subject, case: Case | None) -> None:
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
        line = now - self._overdue_after
        next_in_line = min((since for g in groups for since, _ in g.waits if since >= line), default=math.inf)
        self._overdue.set(key, next_in_line + self._overdue_after)
