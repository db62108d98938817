"""The server's closer looks: cached, one at a time, and paced."""

import asyncio
import time
from typing import NamedTuple

from exporter.diagnose.advice import unmet_thing
from exporter.diagnose.census import Group
from exporter.diagnose.labels import Conventions
from exporter.explain.explanation import moment
from exporter.explain.model import WorkloadExplanation
from exporter.monitor import Monitor
from exporter.values import Workload
from exporter.watch.api import Allowance, Api

Key = tuple[str, str, str]

_KEPT_FOR, _MOST_KEPT, _MOST_WAITING = 15, 64, 32
_LONGEST_READING = 40
_REQUESTS_PER_SECOND = 40


class BusyError(Exception):
    pass


class _Look(NamedTuple):
    explanation: WorkloadExplanation
    of: object
    """What the server knew of the workload. Once that changes, the look is void."""
    until: float


class Looks:
    def __init__(self, monitor: Monitor, api: Api, conventions: Conventions) -> None:
        self._monitor, self._api, self._conventions = monitor, api, conventions
        self._kept: dict[Key, _Look] = {}
        self._turn, self._waiting, self._not_before = asyncio.Lock(), 0, 0.0

    def groups(self, key: Key) -> list[Group]:
        snapshot = self._monitor.snapshot
        return snapshot.workloads.get(key, []) if snapshot else []

    async def at(self, key: Key) -> WorkloadExplanation | None:
        """`None` for a workload that is not counted."""
        if not self.groups(key) or self._is_current(key):
            return self._kept[key].explanation if self._is_current(key) else None
        if self._waiting >= _MOST_WAITING:
            raise BusyError
        self._waiting += 1
        try:
            async with self._turn:
                return self._kept[key].explanation if self._is_current(key) else await self._look(key)
        finally:
            self._waiting -= 1

    def _is_current(self, key: Key) -> bool:
        look = self._kept.get(key)
        return look is not None and time.monotonic() < look.until and look.of == _state(self.groups(key))

    async def _look(self, key: Key) -> WorkloadExplanation | None:
        # Most replicas are never asked, and need not hold these.
        from exporter.look import MOST_REQUESTS, closer_look
        from exporter.look.question import pose
        from exporter.watch.store import LiveStore

        await asyncio.sleep(self._not_before - time.monotonic())
        groups, began = self.groups(key), time.monotonic()
        if not groups:
            return None
        shared = {unmet_thing(each.speaker.diagnosis.blockers[0]) for each in groups if each.advice.shared}
        about = key[0], Workload(*key[1:])
        question = await asyncio.to_thread(
            pose, self._monitor.cluster_of(key), self._conventions, time.time(), shared, *about
        )
        if question is None:
            return None
        allowance = Allowance(MOST_REQUESTS, began + _LONGEST_READING)
        try:
            explanation = await closer_look(question, LiveStore(self._api.drawing_on(allowance)))
        finally:
            took = time.monotonic() - began
            self._not_before = began + max(allowance.spent / _REQUESTS_PER_SECOND, min(2 * took, took + 10))
        explanation.since = moment(min(group.since for group in groups))  # The clock may be inherited.
        # A costly look is kept for longer, so that an open page does not keep the API server busy.
        self._kept.pop(key, None)
        self._kept[key] = _Look(
            explanation, _state(groups), time.monotonic() + max(_KEPT_FOR, min(10 * took, 120))
        )
        if len(self._kept) > _MOST_KEPT:
            del self._kept[next(iter(self._kept))]
        return explanation


def _state(groups: list[Group]) -> object:
    return {
        (
            each.speaker.labels,
            each.pods,
            each.speaker.revision,
            *(b.finding for b in each.speaker.diagnosis.blockers),
        )
        for each in groups
    }
