"""Groups the cases as the metrics label them, and gives each group its advice."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import reduce
from operator import add
from typing import NamedTuple

from exporter.diagnosis.advice import Advice, advise, shared_fault_key
from exporter.diagnosis.case import Case, Labels
from exporter.diagnosis.equivalence import equivalence_class
from exporter.diagnosis.queues.system import InQueue
from exporter.model import causes
from exporter.model.cluster import Cluster
from exporter.model.pods import PodInfo
from exporter.model.quantities import total_of
from exporter.model.references import WorkloadKey

PLATFORM_NAMESPACES = 3


class Wait(NamedTuple):
    since: float
    pods: int
    overdue_after: float | None
    """Set by its pods' own annotation."""


class Queued(NamedTuple):
    """The pods that one queue holds."""

    where: InQueue
    cause: str
    pods: int
    since: float


class Group(NamedTuple):
    """The cases with equal labels."""

    representative: Case
    """The oldest case of the newest revision."""
    advice: Advice
    waits: list[Wait]
    """One for each case."""
    pods: int
    since: float
    classes: Mapping[PodInfo, int]
    """The equivalence classes of the pods that exist and have no node."""
    outdated: int = 0
    """How many of the pods are of a revision that is being replaced."""
    known_until: float = math.inf
    overdue_after: float | None = None
    """Set by its namespace's annotation."""
    queued: tuple[Queued, ...] = ()
    """Equal labels do not mean one queue: a CronJob's or a pipeline's jobs may name several."""

    @property
    def workload_key(self) -> WorkloadKey:
        return self.representative.labels.workload_key

    @property
    def held(self) -> bool:
        return self.representative.diagnosis.finding.cause.held

    @property
    def alerts(self) -> bool:
        return not self.held and self.representative.labels.reason != "startup"

    @property
    def is_annotated(self) -> bool:
        return self.overdue_after is not None or any(own is not None for _, _, own in self.waits)

    def deadlines(self, default: float) -> Iterator[tuple[float, int]]:
        """When each case becomes overdue by its owners' clock, and how many pods it has."""
        usual = default if self.overdue_after is None else self.overdue_after
        return ((since + (usual if own is None else own), pods) for since, pods, own in self._timed)

    def overdue(self, now: float, default: float) -> int:
        now = min(now, self.known_until)
        return sum(pods for deadline, pods in self.deadlines(default) if deadline < now)

    def waited_over(self, seconds: float, now: float) -> int:
        """The pods that are overdue by the platform's clock, which no annotation moves."""
        began_before = min(now, self.known_until) - seconds
        return sum(each.pods for each in self._timed if each.since < began_before)

    @property
    def _timed(self) -> list[Wait]:
        """A job may wait its turn for days, and is never overdue."""
        return [] if self.representative.diagnosis.blockers[0].cause is causes.QUEUED else self.waits


class Batch:
    """The cases with equal labels and one revision."""

    __slots__ = ("classes", "known_until", "oldest", "outdated", "pods", "queued", "waits")

    def __init__(self, cases: Collection[Case]) -> None:
        self.oldest = min(cases, key=_seniority)
        self.waits = [Wait(case.since, case.pods, case.overdue_after.seconds) for case in cases]
        self.queued = _by_queue(
            [
                Queued(case.in_queue, case.labels.cause, case.pods, case.since)
                for case in cases
                if case.in_queue
            ]
        )
        self.pods = sum(case.pods for case in cases)
        self.classes = Counter(filter(None, map(equivalence_class, cases)))
        self.known_until = min(case.known_until for case in cases)
        self.outdated = False

    def shared_fault_keys(self) -> set[Hashable]:
        return set(filter(None, map(shared_fault_key, self.oldest.diagnosis.blockers)))


class Grouping:
    """Groups all the cases in one pass. `IncrementalGroups` must give the same result."""

    def __init__(self, cluster: Cluster, cases: Iterable[Case]) -> None:
        self._cluster = cluster
        alike = defaultdict(list)
        for case in cases:
            alike[case.labels, case.revision].append(case)
        self._batches = [Batch(each) for each in alike.values()]

    def shared_faults(self) -> set[Hashable]:
        """The unmet things that so many namespaces lack that they are the platform's."""
        namespaces = defaultdict(set)
        for batch in self._batches:
            for thing in batch.shared_fault_keys():
                namespaces[thing].add(batch.oldest.labels.namespace)
        return {thing for thing, found in namespaces.items() if len(found) >= PLATFORM_NAMESPACES}

    def groups(self, shared_faults: set[Hashable] | None = None) -> dict[Labels, Group]:
        """Pass the whole cluster's `shared_faults` if the cases are of only some namespaces."""
        by_workload = defaultdict(list)
        for batch in self._batches:
            by_workload[batch.oldest.labels.workload_key].append(batch)
        shared = self.shared_faults() if shared_faults is None else shared_faults
        found = (group for each in by_workload.values() for group in groups_of(each, self._cluster, shared))
        return {group.representative.labels: group for group in found}


def groups_of(batches: list[Batch], cluster: Cluster, shared: Collection[Hashable]) -> list[Group]:
    """The groups of one workload's batches."""
    by_labels = defaultdict(list)
    for labels, batch in _under_newest_revision(batches):
        by_labels[labels].append(batch)
    return [_group(alike, cluster, shared) for alike in by_labels.values()]


def _group(batches: list[Batch], cluster: Cluster, shared: Collection[Hashable]) -> Group:
    representative = min(batches, key=lambda batch: (batch.outdated, _seniority(batch.oldest))).oldest
    return Group(
        representative,
        advise(representative, cluster, shared),
        waits=reduce(add, (batch.waits for batch in batches)),
        pods=sum(batch.pods for batch in batches),
        since=min(batch.oldest.since for batch in batches),
        classes=reduce(add, (batch.classes for batch in batches)),
        outdated=sum(batch.pods for batch in batches if batch.outdated),
        known_until=min(batch.known_until for batch in batches),
        overdue_after=cluster.alert_settings(representative.labels.namespace).overdue_after.seconds,
        queued=_by_queue(reduce(add, (batch.queued for batch in batches))),
    )


def _by_queue(queued: Sequence[Queued]) -> tuple[Queued, ...]:
    if len(queued) < 2:
        return tuple(queued)
    alike = defaultdict(list)
    for each in queued:
        alike[each.where[:3], each.cause].append(each)
    return tuple(_summed(alike[key]) for key in sorted(alike))


def _summed(alike: list[Queued]) -> Queued:
    total = total_of(each.where.requests for each in alike)
    where = alike[0].where._replace(requests=tuple(sorted(total.items())))
    return Queued(where, alike[0].cause, sum(each.pods for each in alike), min(each.since for each in alike))


def _seniority(case: Case) -> tuple[float, str]:
    """Oldest first, then by name: replicas are created in the same second, and the choice must be stable."""
    named = case.pod or case.job
    return case.since, named.name if named else case.revision.name + case.message


def _under_newest_revision(batches: list[Batch]) -> Iterator[tuple[Labels, Batch]]:
    """One workload's batches, each with the labels that it is counted under.

    A Deployment's old pods go once its new ones run, so it is the new ones' trouble that needs a fix.
    A DaemonSet's or StatefulSet's pods each have a node or volumes of their own, and keep their own cause.
    """
    newest = _newest_revision([batch.oldest for batch in batches])
    for batch in batches:
        batch.outdated = batch.oldest.revision.name not in {newest, ""}
    current = sorted(
        (batch for batch in batches if not batch.outdated), key=lambda b: (-b.pods, b.oldest.labels)
    )
    for batch in batches:
        alike = (each for each in current if batch.outdated and _represents(each.oldest, batch.oldest))
        yield next(alike, batch).oldest.labels, batch


def _newest_revision(cases: list[Case]) -> str:
    cases = [case for case in cases if case.revision.name]
    numbered = all(case.revision.number for case in cases)
    began: dict[str, float] = {}
    for case in cases:
        moment = case.revision.number if numbered else case.pod.created if case.pod else case.since
        began[case.revision.name] = min(moment, began.get(case.revision.name, moment))
    return max(sorted(began), key=began.__getitem__, default="")


def _represents(new: Case, old: Case) -> bool:
    """Whether an old revision's case is counted under the new one's labels. Both must be refused or both
    unscheduled, and the new one must have the scheduler's verdict."""
    if new.labels.workload_type != "deployment" or new.diagnosis.finding.cause is causes.WAITING:
        return False
    if new.in_queue or old.in_queue:  # An old pod that is stuck may hold the quota that a new one waits for.
        return False
    return not (new.pod.node or old.pod.node) if new.pod and old.pod else new.pod is old.pod
