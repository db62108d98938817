"""Pods that differ only in name and age. When the nodes change, one is diagnosed for all."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field

from exporter.diagnose.case import Case, events_of
from exporter.diagnose.diagnosis import Diagnosis
from exporter.values import Cluster, PodEvent


@dataclass(slots=True)
class _Family:
    likeness: Hashable
    diagnosis: Diagnosis
    """The latest. A member's own case keeps the one that it was counted with."""
    members: dict[str, None] = field(default_factory=dict)


class Twins:
    def __init__(self) -> None:
        self._families: dict[Hashable, _Family] = {}
        self._family_of: dict[str, _Family] = {}
        self._unsorted: dict[str, Case] = {}
        """Most pods are gone before the nodes change."""

    def record(self, uid: str, case: Case | None) -> None:
        """`case` is absent if the pod is gone."""
        if family := self._family_of.pop(uid, None):
            del family.members[uid]
            if not family.members:
                del self._families[family.likeness]
        if case:
            self._unsorted[uid] = case
        else:
            self._unsorted.pop(uid, None)

    def ask_again(self, case_of: Callable[[str], Case | None], cluster: Cluster) -> Iterator[list[str]]:
        """Yields, step by step, the pods that may now be counted differently."""
        unsorted, self._unsorted = self._unsorted, {}
        for uid, counted in unsorted.items():
            if likeness := _likeness(counted, cluster):
                family = self._families.setdefault(likeness, _Family(likeness, counted.diagnosis))
                family.members[uid], self._family_of[uid] = None, family
            yield [] if likeness else [uid]
        for family in self._families.values():
            case = case_of(next(reversed(family.members)))
            if case and _likeness(case, cluster) == family.likeness:
                family.diagnosis = case.diagnosis
                yield []
            else:
                yield list(family.members)

    def current(self, case: Case) -> Case:
        family = case.pod and self._family_of.get(case.pod.uid)
        return case._replace(diagnosis=family.diagnosis) if family else case


def _likeness(case: Case, cluster: Cluster) -> Hashable | None:
    """`None` where the pod's own events say something of one node."""
    assert case.pod
    told = frozenset(event.reason for event in events_of(case.pod, cluster))
    if case.pod.node or PodEvent.NOMINATED in told:
        return None
    return case.pod.likeness(), case.labels, case.message, case.autoscaler, told
