"""Follows each controller that has lately been refused a pod."""

import re
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from operator import attrgetter

from exporter.values import REFUSAL_LIFETIME, Controller, Event, Pod, Reference, Refusal
from exporter.watch import resources
from exporter.watch.api import Api
from exporter.watch.collection import Collection
from exporter.watch.lookups import Lookup
from exporter.watch.owners import CONTROLLERS, read_controller

_CREATIONS = resources.events("creations", "reason=SuccessfulCreate")
_POD_CREATED = re.compile(r"created? pod\b", re.IGNORECASE)


@dataclass
class _History:
    event: Event
    first_refused: float
    last_created: float = 0
    last_satisfied: float = 0


class Refusals:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._histories: dict[Reference, _History] = {}
        self._last_round = 0.0
        # Scaling down leaves no event, so the status has to be polled.
        self.controllers = Lookup(self._read, max_age=4)

    def saw_pod(self, pod: Pod) -> None:
        """Every new pod passes through Pending, if only for a moment."""
        if pod.owner and (history := self._histories.get(pod.owner)):
            history.last_created = max(history.last_created, pod.created)

    async def refresh(self, failed_creates: Iterable[Event]) -> None:
        now, histories = time.time(), {}
        for newest, began in latest_failures(failed_creates, now):
            # If it was not there last round it is new, though a reused event may be days old.
            began = max(began, min(self._last_round, newest.last))
            history = histories[newest.subject] = self._histories.get(newest.subject) or _History(
                newest, began
            )
            history.event = newest
        self._histories, self._last_round = histories, now
        await self.controllers.refresh(histories)

    def current(self) -> tuple[Refusal, ...]:
        return tuple(
            Refusal(
                history.event, controller, history.first_refused, history.last_created, history.last_satisfied
            )
            for subject, history in self._histories.items()
            if (controller := self.controllers.values.get(subject)) and controller.missing
        )

    async def _read(self, subject: Reference) -> Controller | None:
        known = self.controllers.values
        if subject in known and known[subject] is None:
            return None
        history = self._histories[subject]
        controller = await read_controller(self._api, subject)
        if controller and subject not in known:
            history.last_created = max([history.last_created, *await self._creation_times(subject)])
        if controller and not controller.missing:
            history.last_satisfied = time.time()
        return controller

    async def _creation_times(self, subject: Reference) -> list[float]:
        """For the pods that it created before we began to follow it."""
        creations = _CREATIONS.only(f"involvedObject.uid={subject.uid}")
        events = await Collection(self._api, creations, subject.namespace).list()
        return [event.last for event in events.values() if is_pod_creation(event)]


def latest_failures(failed_creates: Iterable[Event], now: float) -> Iterator[tuple[Event, float]]:
    """Each controller's newest FailedCreate event, if it is recent, and when its failures began."""
    by_subject = defaultdict(list)
    for event in failed_creates:
        if (event.subject.api_version, event.subject.kind) in CONTROLLERS:
            by_subject[event.subject].append(event)
    for events in by_subject.values():
        events.sort(key=attrgetter("last", "first"), reverse=True)
        if now - events[0].last <= REFUSAL_LIFETIME:
            yield events[0], _start_of_run(events)


def is_pod_creation(event: Event) -> bool:
    return event.reason == "SuccessfulCreate" and bool(_POD_CREATED.match(event.message))


def _start_of_run(newest_first: list[Event]) -> float:
    """When the unbroken run of failures began."""
    start = newest_first[0].first
    for event in newest_first:
        if start - event.last > REFUSAL_LIFETIME:
            break
        start = min(start, event.first)
    return start
