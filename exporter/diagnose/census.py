"""Groups the cases as the metrics label them, and gives each group its advice."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from exporter.diagnose import causes
from exporter.diagnose.advice import Advice, advise, unmet_thing
from exporter.diagnose.case import Case, Labels, Revision
from exporter.diagnose.demand import Shape, shape_of
from exporter.values import Cluster

PLATFORM_NAMESPACES = 3


class Group(NamedTuple):
    """The cases with equal labels."""

    speaker: Case
    """The oldest of the newest revision."""
    advice: Advice
    waits: list[tuple[float, int]]
    """Since when, and how many pods."""
    pods: int
    since: float
    shapes: Mapping[Shape, int]
    """Of the pods that exist and have no node."""
    outdated: int = 0
    """How many of the pods are of a revision that is being replaced."""

    @property
    def held(self) -> bool:
        return self.speaker.diagnosis.finding.cause.held

    @property
    def alerts(self) -> bool:
        return not self.held and self.speaker.labels.reason != "startup"

    def overdue(self, began_before: float) -> int:
        return sum(pods for since, pods in self.waits if since < began_before)


@dataclass(slots=True)
class _Batch:
    """The cases with equal labels and one revision."""

    oldest: Case
    waits: list[tuple[float, int]] = field(default_factory=list)
    shapes: Counter[Shape] = field(default_factory=Counter)
    outdated: bool = False

    @property
    def pods(self) -> int:
        return sum(pods for _, pods in self.waits)


class Census:
    def __init__(self, cluster: Cluster, cases: Iterable[Case] = ()) -> None:
        self._cluster = cluster
        self._batches: dict[tuple[Labels, Revision], _Batch] = {}
        for case in cases:
            self.add(case)

    def add(self, case: Case) -> None:
        batch = self._batches.get((case.labels, case.revision))
        if batch is None:
            batch = self._batches[case.labels, case.revision] = _Batch(case)
        elif case.since <= batch.oldest.since and _seniority(case) < _seniority(batch.oldest):
            batch.oldest = case
        batch.waits.append((case.since, case.pods))
        if shape := shape_of(case):
            batch.shapes[shape] += 1

    def shared_faults(self) -> set[Hashable]:
        """The unmet things that so many namespaces lack that they are the platform's."""
        namespaces = defaultdict(set)
        for batch in self._batches.values():
            for blocker in batch.oldest.diagnosis.blockers:
                namespaces[unmet_thing(blocker)].add(batch.oldest.labels.namespace)
        return {thing for thing, found in namespaces.items() if thing and len(found) >= PLATFORM_NAMESPACES}

    def groups(self, shared_faults: set[Hashable] | None = None) -> dict[Labels, Group]:
        """`shared_faults` is for a census of only some of the namespaces."""
        by_workload, by_labels = defaultdict(list), defaultdict(list)
        for (labels, _), batch in self._batches.items():
            by_workload[labels[:3]].append(batch)
        for batches in by_workload.values():
            for labels, batch in _under_newest_revision(batches):
                by_labels[labels].append(batch)
        shared = self.shared_faults() if shared_faults is None else shared_faults
        return {labels: self._group(batches, shared) for labels, batches in by_labels.items()}

    def _group(self, batches: list[_Batch], shared: set[Hashable]) -> Group:
        speaker = min(batches, key=lambda batch: (batch.outdated, _seniority(batch.oldest))).oldest
        shapes: Counter[Shape] = Counter()
        for batch in batches:
            shapes.update(batch.shapes)
        return Group(
            speaker,
            advise(speaker, self._cluster, shared),
            waits=[wait for batch in batches for wait in batch.waits],
            pods=sum(batch.pods for batch in batches),
            since=min(batch.oldest.since for batch in batches),
            shapes=shapes,
            outdated=sum(batch.pods for batch in batches if batch.outdated),
        )


def _seniority(case: Case) -> tuple[float, str]:
    """Replicas are created in the same second, and every reader should be shown the same one."""
    return case.since, case.pod.name if case.pod else ""


def _under_newest_revision(batches: list[_Batch]) -> Iterator[tuple[Labels, _Batch]]:
    """One workload's batches, each with the labels that it is counted under.

    A Deployment's old pods go once its new ones run, so it is the new ones' trouble that needs mending.
    A DaemonSet's or StatefulSet's pods each have a node or volumes of their own, and keep their own cause.
    """
    newest = _newest_revision([batch.oldest for batch in batches])
    for batch in batches:
        batch.outdated = batch.oldest.revision.name not in {newest, ""}
    current = sorted(
        (batch for batch in batches if not batch.outdated), key=lambda b: (-b.pods, b.oldest.labels)
    )
    for batch in batches:
        alike = (each for each in current if batch.outdated and _speaks_for(each.oldest, batch.oldest))
        yield next(alike, batch).oldest.labels, batch


def _newest_revision(cases: list[Case]) -> str:
    cases = [case for case in cases if case.revision.name]
    numbered = all(case.revision.number for case in cases)
    began: dict[str, float] = {}
    for case in cases:
        moment = case.revision.number if numbered else case.pod.created if case.pod else case.since
        began[case.revision.name] = min(moment, began.get(case.revision.name, moment))
    return max(sorted(began), key=began.__getitem__, default="")


def _speaks_for(new: Case, old: Case) -> bool:
    """Only where both got as far: refused, or without a node. And the new one needs its verdict first."""
    if new.labels.workload_type != "deployment" or new.diagnosis.finding.cause is causes.WAITING:
        return False
    return not (new.pod.node or old.pod.node) if new.pod and old.pod else new.pod is old.pod
