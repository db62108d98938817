"""Tracks the custom resources whose events say that their operator was refused a pod."""

from collections import Counter, OrderedDict

from exporter.kube import kinds, queries
from exporter.kube.api import Api
from exporter.kube.decode.operator_events import LONGEST_SILENCE
from exporter.kube.list_watch import ListWatch
from exporter.kube.operators import (
    Owner,
    PodName,
    creators,
    is_awaited,
    owner_of,
    refusal_of,
    refused_pods_by_name,
)
from exporter.kube.watch.events import Discard, EventIndex
from exporter.kube.watch.scans import Scans
from exporter.model.events import Creation, Event, Refusal, is_pod_creation
from exporter.model.references import Reference

MOST_OWNERS = 1000
_MOST_CREATORS, _BYTES_FOR_AN_OWNER = 5000, 8 << 10


class OperatorRefusals:
    def __init__(self, api: Api, discard: Discard) -> None:
        self._api = api
        self.scans = Scans(self._scan)
        """By namespace, the pods that were created before the pod watch began, which may be running."""
        self._scanned: dict[Owner, float] = {}
        """The list of pods since which each owner's creations are known."""
        self._events = EventIndex[Owner](lambda event: owner_of(event.subject), discard, _BYTES_FOR_AN_OWNER)
        self._owners_in = Counter[str]()
        self._refusals: dict[Owner, Refusal] = {}
        self._by_pod: dict[PodName, Owner] = {}
        self._last_created: OrderedDict[Owner, float] = OrderedDict()
        self._news: set[Owner] = set()

    def saw_event(self, key: str, old: Event | None, new: Event | None) -> None:
        events = self._events.by_subject
        if new and owner_of(new.subject) not in events:
            self._owners_in[new.subject.namespace] += 1
        known = old and owner_of(old.subject) in events
        for owner in self._events.replace(key, old if known else None, new):
            if owner in events:
                self._news.add(owner)
            else:
                self._forget(owner)
        if len(events) > MOST_OWNERS:  # A flood in one namespace must not push out another's refusals.
            [(namespace, _)] = self._owners_in.most_common(1)
            self._forget(next(owner for owner in events if owner[0] == namespace))

    def saw_pod(self, pod: Creation) -> None:
        for owner in creators(pod, self._by_pod):
            # Times are whole seconds. Within one, a pod that comes once the refusal is known is the later.
            is_tie = (known := self._refusals.get(owner)) and int(known.event.last) == pod.moment
            self._note_creation(owner, pod.moment + (0.5 if is_tie else 0))

    def current(self, now: float, pods_listed_at: float, watched_until: float) -> list[Refusal]:
        """`watched_until` is when the events were last known to be in sync."""
        for owner in [o for o, each in self._refusals.items() if now - each.event.last > LONGEST_SILENCE]:
            self._forget(owner)
        self._follow_news(now, watched_until)
        self._apply_scans(pods_listed_at)
        self._follow_news(now, watched_until)
        known = (each for owner, each in self._refusals.items() if owner in self._scanned)
        return [each for each in known if is_awaited(each, now)]

    def _note_creation(self, owner: Owner, moment: float) -> None:
        self._last_created[owner] = max(self._last_created.pop(owner, 0), moment)
        if len(self._last_created) > _MOST_CREATORS:
            self._last_created.popitem(last=False)
        if owner in self._refusals:
            self._news.add(owner)

    def _follow_news(self, now: float, watched_until: float) -> None:
        if self._news:
            while self._news:
                self._follow(self._news.pop(), now, watched_until)
            self._by_pod = refused_pods_by_name(each.event for each in self._refusals.values())

    def _follow(self, owner: Owner, now: float, watched_until: float) -> None:
        events, old = self._events.by_subject[owner].values(), self._refusals.get(owner)
        new = refusal_of(events, self._last_created.get(owner, 0), now)
        if new is None:
            self._forget(owner)
            return
        began = new.first_refused
        if old is None or old.event.subject.uid != new.event.subject.uid:
            # A failure that the watch did not show a moment ago is new, even if its reused Event is days old.
            began = max(began, min(watched_until, new.event.last))
        elif old.first_refused >= new.last_created:  # Its first events may have expired.
            began = old.first_refused
        self._refusals[owner] = new._replace(first_refused=began)

    def _forget(self, owner: Owner) -> None:
        self._events.trim(owner, 0)
        self._news.discard(owner)
        for each in self._refusals, self._scanned:
            each.pop(owner, None)
        self._owners_in[owner[0]] -= 1
        if not self._owners_in[owner[0]]:
            del self._owners_in[owner[0]]

    def _apply_scans(self, pods_listed_at: float) -> None:
        """One scan of a namespace serves all of its owners."""
        scans, wanted = self.scans, set()
        for owner, refusal in self._refusals.items():
            if self._scanned.get(owner) == pods_listed_at:
                continue
            scan = kinds.POD.reference(owner[0], "")
            if refusal.first_refused > pods_listed_at or scan in scans.read_at or scan in scans.failures:
                self._scanned[owner] = pods_listed_at
                if created := scans.values.get(scan, {}).get(owner):
                    self._note_creation(owner, created)
            else:
                wanted.add(scan)
        scans.want_only(wanted)

    async def _scan(self, scan: Reference) -> dict[Owner, float]:
        latest: dict[Owner, float] = {}

        def note(_: str, pod: Creation) -> None:
            for owner in creators(pod, self._by_pod):
                latest[owner] = max(pod.moment, latest.get(owner, 0))

        def note_event(key: str, event: Event) -> None:
            if is_pod_creation(event):  # That pod may be gone.
                note(key, Creation.of(event))

        await ListWatch(self._api, queries.CREATIONS, scan.namespace).scan(note)
        await ListWatch(self._api, queries.SUCCESSFUL_CREATES, scan.namespace).scan(note_event)
        return latest
