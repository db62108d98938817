"""Pods that differ only in name and age. When the nodes change, one is diagnosed for all."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field

from exporter.diagnosis.case import Case, events_of
from exporter.model.cluster import Cluster
from exporter.model.events import PodEvent
from exporter.rules.framework.diagnosis import Diagnosis


@dataclass(slots=True)
class _Class:
    equivalence_key: Hashable
    diagnosis: Diagnosis
    """The latest. A member's own case keeps the one that it was counted with."""
    members: dict[str, None] = field(default_factory=dict)


class EquivalenceClasses:
    def __init__(self) -> None:
        self._classes: dict[Hashable, _Class] = {}
        self._class_of: dict[str, _Class] = {}
        self._unsorted: dict[str, Case] = {}
        """Most pods are gone before the nodes change."""

    def record(self, uid: str, case: Case | None) -> None:
        """`case` is absent if the pod is gone."""
        if family := self._class_of.pop(uid, None):
            del family.members[uid]
            if not family.members:
                del self._classes[family.equivalence_key]
        if case:
            self._unsorted[uid] = case
        else:
            self._unsorted.pop(uid, None)

    def ask_again(self, case_of: Callable[[str], Case | None], cluster: Cluster) -> Iterator[list[str]]:
        """Yields, step by step, the pods that may now be counted differently."""
        unsorted, self._unsorted = self._unsorted, {}
        for uid, counted in unsorted.items():
            if equivalence_key := _equivalence_key(counted, cluster):
                family = self._classes.setdefault(equivalence_key, _Class(equivalence_key, counted.diagnosis))
                family.members[uid], self._class_of[uid] = None, family
            yield [] if equivalence_key else [uid]
        for family in self._classes.values():
            case = case_of(next(reversed(family.members)))
            if case and _equivalence_key(case, cluster) == family.equivalence_key:
                family.diagnosis = case.diagnosis
                yield []
            else:
                yield list(family.members)

    def current(self, case: Case) -> Case:
        family = case.pod and self._class_of.get(case.pod.uid)
        return case._replace(diagnosis=family.diagnosis) if family else case


def _equivalence_key(case: Case, cluster: Cluster) -> Hashable | None:
    """`None` where the pod's own events say something of one node."""
    assert case.pod
    told = frozenset(event.reason for event in events_of(case.pod, cluster))
    if case.pod.node or PodEvent.NOMINATED in told:
        return None
    return case.pod.equivalence_key(), case.labels, case.message, case.autoscaler, told
