"""Tracks each controller with a recent FailedCreate event, and how many pods it is short of."""

import math
import time
from collections import OrderedDict, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from operator import attrgetter

from exporter.kube import queries
from exporter.kube.api import Api
from exporter.kube.kinds import POD_CREATORS, plural_of
from exporter.kube.list_watch import ListWatch
from exporter.kube.operators import without_relayed
from exporter.kube.watch.events import Discard, EventIndex
from exporter.kube.watch.lookups import Lookup
from exporter.kube.watch.operator_refusals import OperatorRefusals
from exporter.kube.watch.owners import read_controller
from exporter.kube.watch.scans import Scans
from exporter.model.events import (
    REFUSAL_LIFETIME,
    ControllerStatus,
    Creation,
    Event,
    Refusal,
    is_pod_creation,
    start_of_run,
)
from exporter.model.pods import Pod
from exporter.model.references import Reference

_FIRST_READ_WITHIN, _OUTDATED_AFTER = 5, 45
_MOST_CREATORS, _MOST_NAMED = 5000, 10


@dataclass(slots=True)
class _History:
    event: Event
    first_refused: float
    read_by: float
    """If the controller has not been read by this time, the counts are reported as incomplete."""
    awaits_creations: bool
    """Its failures began before the pod watch did, so SuccessfulCreate events must tell of pods since."""
    last_created: float = 0
    last_satisfied: float = 0


class Refusals:
    def __init__(self, api: Api, discard: Discard) -> None:
        self._api = api
        self.controllers = Lookup(self._read, _keeps_for)
        self.creations = Scans(self._read_creations)
        self.operators = OperatorRefusals(api, discard)
        self.behind: set[tuple[str, str]] = set()
        """Some of the kinds and namespaces whose count is outdated."""
        self._events = EventIndex[Reference](attrgetter("subject"), discard)
        self._histories: dict[Reference, _History] = {}
        self._last_created: OrderedDict[str, float] = OrderedDict()
        """By controller UID, when it last created a pod. The pod may arrive before a FailedCreate event."""
        self._news: set[Reference] = set()
        self._current: tuple[Refusal, ...] = ()
        self._watched_until = 0.0

    def saw_pod(self, pod: Pod) -> None:
        """Notes that the owner created a pod. Every new pod is Pending, if only for a moment."""
        self.operators.saw_pod(Creation(pod.namespace, pod.name, pod.owner, pod.created))
        if pod.owner is None:
            return
        if history := self._histories.get(pod.owner):
            history.last_created = max(history.last_created, pod.created)
        self._last_created[pod.owner.uid] = max(self._last_created.pop(pod.owner.uid, 0), pod.created)
        if len(self._last_created) > _MOST_CREATORS:
            self._last_created.popitem(last=False)

    def saw_event(self, key: str, old: Event | None, new: Event | None) -> None:
        of_operators = [each if each and each.refused_pods else None for each in (old, new)]
        old, new = (None if each in of_operators else each for each in (old, new))
        self._news |= self._events.replace(key, old, new)
        self.operators.saw_event(key, *of_operators)

    def current(self, pods_listed_at: float, watched: bool) -> tuple[Refusal, ...]:
        """The same tuple until something changes. `watched` says that the event reflectors are in sync."""
        now = time.time()
        self._news.update(
            s for s, each in self._histories.items() if now - each.event.last > REFUSAL_LIFETIME
        )
        while self._news:
            self._follow(self._news.pop(), pods_listed_at, now)
        of_operators = self.operators.current(now, pods_listed_at, self._watched_until)
        if watched:
            self._watched_until = now
        self._apply_scans()
        self.behind = set()
        refusals = tuple(filter(None, (self._refusal(*each, now) for each in self._histories.items())))
        failures = (each.event for each in self._histories.values())
        refusals += tuple(without_relayed(of_operators, failures, refusals))
        if refusals != self._current:
            self._current = refusals
        return self._current

    def _follow(self, subject: Reference, pods_listed_at: float, now: float) -> None:
        failure = next(latest_failures(self._events.by_subject.get(subject, {}).values(), now), None)
        if failure is None:
            self._histories.pop(subject, None)
            self.controllers.drop(subject)
            return
        newest, began = failure
        if subject not in self._histories:
            # A failure that the watch did not show a moment ago is new, even if its reused Event is days old.
            began = max(began, min(self._watched_until, newest.last))
            missed, last_created = began <= pods_listed_at, self._last_created.get(subject.uid, 0)
            read_by = now if missed else now + _FIRST_READ_WITHIN
            self._histories[subject] = _History(newest, began, read_by, missed, last_created)
        self._histories[subject].event = newest
        self.controllers.want(subject, 1 if subject in self.controllers.read_at else 0)

    def _apply_scans(self) -> None:
        """One scan of a namespace's events serves all of its controllers."""
        scans, wanted = self.creations, set()
        for subject, history in self._histories.items():
            if history.awaits_creations:
                scan = Reference("v1", "Event", subject.namespace, "")
                if scan in scans.read_at or scan in scans.failures:
                    created = scans.values.get(scan, {}).get(subject.uid, 0)
                    history.last_created, history.awaits_creations = max(history.last_created, created), False
                else:
                    wanted.add(scan)
        scans.want_only(wanted)

    def _refusal(self, subject: Reference, history: _History, now: float) -> Refusal | None:
        read_at = None if history.awaits_creations else self.controllers.read_at.get(subject)
        controller = self.controllers.values.get(subject)
        if read_at and not (controller and controller.missing):
            return None
        known_until = read_at + _OUTDATED_AFTER if read_at else history.read_by
        outdated = now >= known_until
        if (outdated or subject in self.controllers.failures) and len(self.behind) < _MOST_NAMED:
            self.behind.add((plural_of(subject.kind), subject.namespace))
        if not (read_at and controller):
            return None
        times = history.first_refused, history.last_created, history.last_satisfied
        return Refusal(history.event, controller, *times, known_until if outdated else math.inf)

    async def _read(self, subject: Reference) -> ControllerStatus | None:
        controller = await read_controller(self._api, subject)
        if controller and not controller.missing and subject in self._histories:
            self._histories[subject].last_satisfied = time.time()
        return controller

    async def _read_creations(self, scan: Reference) -> dict[str, float]:
        """When each controller that we follow last created a pod, by its UID."""
        latest: dict[str, float] = {}

        def note(_: str, event: Event) -> None:
            if event.subject in self._histories and is_pod_creation(event):
                latest[event.subject.uid] = max(event.last, latest.get(event.subject.uid, 0))

        await ListWatch(self._api, queries.SUCCESSFUL_CREATES, scan.namespace).scan(note)
        return latest


def _keeps_for(controller: ControllerStatus | None) -> float:
    """Scaling down leaves no event, so the status has to be polled."""
    return math.inf if controller is None else 4 if controller.missing else 15


def latest_failures(failed_creates: Iterable[Event], now: float) -> Iterator[tuple[Event, float]]:
    """Each controller's newest FailedCreate event, if it is recent, and when its failures began."""
    by_subject = defaultdict(list)
    for event in failed_creates:
        if (event.subject.api_version, event.subject.kind) in POD_CREATORS:
            by_subject[event.subject].append(event)
    for events in by_subject.values():
        events.sort(key=attrgetter("last", "first"), reverse=True)
        if now - events[0].last <= REFUSAL_LIFETIME:
            yield events[0], start_of_run(events, REFUSAL_LIFETIME)
