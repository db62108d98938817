"""Equivalence classes: pods that differ only in name and age. After a node change, one stands for all."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field

from exporter.diagnosis.case import Case
from exporter.diagnosis.messages.choice import events_of
from exporter.model.cluster import Cluster
from exporter.model.events import PodEvent
from exporter.rules.framework.diagnosis import Diagnosis


@dataclass(slots=True)
class _Class:
    equivalence_key: Hashable
    diagnosis: Diagnosis
    """The latest diagnosis. Each member's `Case` still holds the one from when it was counted."""
    members: dict[str, None] = field(default_factory=dict)


class EquivalenceClasses:
    def __init__(self) -> None:
        self._classes: dict[Hashable, _Class] = {}
        self._class_of: dict[str, _Class] = {}
        self._unsorted: dict[str, Case] = {}
        """Pods not yet put in a class. That waits for a node change, by which time most are gone."""

    def record(self, uid: str, case: Case | None) -> None:
        """`case` is `None` if the pod is gone."""
        if class_ := self._class_of.pop(uid, None):
            del class_.members[uid]
            if not class_.members:
                del self._classes[class_.equivalence_key]
        if case:
            self._unsorted[uid] = case
        else:
            self._unsorted.pop(uid, None)

    def ask_again(self, case_of: Callable[[str], Case | None], cluster: Cluster) -> Iterator[list[str]]:
        """Diagnoses one pod of each class again, and yields the UIDs whose labels may have changed."""
        unsorted, self._unsorted = self._unsorted, {}
        for uid, counted in unsorted.items():
            if equivalence_key := _equivalence_key(counted, cluster):
                class_ = self._classes.setdefault(equivalence_key, _Class(equivalence_key, counted.diagnosis))
                class_.members[uid], self._class_of[uid] = None, class_
            yield [] if equivalence_key else [uid]
        for class_ in self._classes.values():
            case = case_of(next(reversed(class_.members)))
            if case and _equivalence_key(case, cluster) == class_.equivalence_key:
                class_.diagnosis = case.diagnosis
                yield []
            else:
                yield list(class_.members)

    def current(self, case: Case) -> Case:
        class_ = case.pod and self._class_of.get(case.pod.uid)
        return case._replace(diagnosis=class_.diagnosis) if class_ else case


def _equivalence_key(case: Case, cluster: Cluster) -> Hashable | None:
    """`None` for a pod that is bound or nominated: its diagnosis depends on that one node."""
    assert case.pod
    told = frozenset(event.reason for event in events_of(case.pod, cluster))
    if case.pod.node or PodEvent.NOMINATED in told:
        return None
    return (
        case.pod.equivalence_key(),
        case.labels,
        case.message,
        case.autoscaler,
        case.job,
        told,
        case.diagnosis.claims_of_a_new_node,
    )
