"""Indexes events by `involvedObject`. Anyone may write any number of events, so only the newest are kept."""

import time
from collections import OrderedDict
from collections.abc import Callable, Hashable, Mapping
from typing import Generic, TypeVar

from exporter.model.events import Event
from exporter.model.pods import Pod

K = TypeVar("K", bound=Hashable)
Discard = Callable[[str, str], None]
"""Removes an event from its reflector's store, by namespace and key."""

_BYTES_FOR_A_SUBJECT, _BYTES_FOR_AN_ORPHAN, _BYTES_OF_AN_EVENT = 80 << 10, 8 << 10, 1 << 10
_MOST_ORPHANS = 2000
_ORPHANS_KEPT_FOR = 180
"""Longer than a stalled pod watch goes unnoticed, with the default --watch-timeout."""


class EventIndex(Generic[K]):
    def __init__(
        self, subject_of: Callable[[Event], K], discard: Discard, most_bytes: int = _BYTES_FOR_A_SUBJECT
    ) -> None:
        self.by_subject: dict[K, dict[str, Event]] = {}
        self._subject_of, self._discard, self._most_bytes = subject_of, discard, most_bytes

    def replace(self, key: str, old: Event | None, new: Event | None) -> set[K]:
        """Returns the objects whose events have changed."""
        subjects = set()
        if old:
            subjects.add(subject := self._subject_of(old))
            self.by_subject.get(subject, {}).pop(key, None)
        if new:
            subjects.add(subject := self._subject_of(new))
            self.by_subject.setdefault(subject, {})[key] = new
        for subject in subjects:
            self.trim(subject, self._most_bytes)
        return subjects

    def trim(self, subject: K, most: int) -> None:
        events = self.by_subject.get(subject, {})
        excess = sum(_BYTES_OF_AN_EVENT + len(event.message) for event in events.values()) - most
        for key in sorted(events, key=lambda key: events[key].last) if excess > 0 else ():
            event = events.pop(key)
            self._discard(event.subject.namespace, key)
            if (excess := excess - _BYTES_OF_AN_EVENT - len(event.message)) <= 0:
                break
        if not events:
            self.by_subject.pop(subject, None)


class PodEvents:
    """An orphan is an event about no Pending pod. It is kept for a while, since its pod may yet arrive."""

    def __init__(self, pods: Mapping[str, Pod], discard: Discard) -> None:
        self._pods = pods
        self.index = EventIndex(lambda event: (event.subject.namespace, event.subject.uid), discard)
        self._orphans: OrderedDict[tuple[str, str], float] = OrderedDict()

    def saw_event(self, key: str, old: Event | None, new: Event | None) -> list[str]:
        """Returns the UIDs of the Pending pods that the event is about."""
        waiting = []
        for namespace, uid in self.index.replace(key, old, new):
            if (pod := self._pods.get(uid)) and pod.namespace == namespace:
                waiting.append(uid)
            else:
                self.index.trim((namespace, uid), _BYTES_FOR_AN_ORPHAN)
                self._orphans.setdefault((namespace, uid), time.monotonic())
                self.sweep()
        return waiting

    def pod_came(self, pod: Pod) -> None:
        self._orphans.pop((pod.namespace, pod.uid), None)

    def pod_went(self, pod: Pod) -> None:
        self.index.trim((pod.namespace, pod.uid), 0)

    def sweep(self) -> None:
        too_old = time.monotonic() - _ORPHANS_KEPT_FOR
        while self._orphans and (
            len(self._orphans) > _MOST_ORPHANS or next(iter(self._orphans.values())) < too_old
        ):
            self.index.trim(self._orphans.popitem(last=False)[0], 0)
