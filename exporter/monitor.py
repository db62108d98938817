"""Runs the diagnosis as the cluster changes, and holds the latest result."""

import asyncio
import time
from contextlib import suppress
from typing import NoReturn

import structlog

from exporter.capacity import Capacity
from exporter.diagnose.case import cases
from exporter.diagnose.census import Census
from exporter.diagnose.naming import workload_of
from exporter.diagnose.pods import Diagnostician
from exporter.history.endings import Endings
from exporter.history.journal import Journal
from exporter.snapshot import Snapshot
from exporter.unrecognized import Unrecognized
from exporter.values import Cluster, Pod, Workload
from exporter.watch.api import Api
from exporter.watch.source import Source

_TICK = 1.0
_SHORTEST_PAUSE = 0.2
_PAUSE_PER_CPU_SECOND = 3
"""However fast the cluster changes, the diagnosis takes at most a quarter of a core."""
_LONGEST_SLICE = 0.02
_EVENTS_AGE_EVERY = 30

log = structlog.get_logger()


class Monitor:
    def __init__(self, api: Api, source: Source, diagnostician: Diagnostician, overdue_after: float) -> None:
        self.source, self.diagnostician, self._overdue_after = source, diagnostician, overdue_after
        self.unrecognized, self._journal = Unrecognized(), Journal()
        self.endings = Endings(api, self._workload_of)
        self.capacity = Capacity(api, lambda: self.snapshot)
        source.tell_of_pods(self.endings.saw)
        self.snapshot: Snapshot | None = None
        """Absent until the first full sync, and left as it is through an outage."""
        self.confirmed_at = 0.0
        self._errors_when_confirmed = -1

    @property
    def fresh(self) -> bool:
        """Not merely that the watches are back: the snapshot must have caught up with them."""
        all_up = all(health.up for health in self.source.health().values())
        return all_up and self._errors_when_confirmed == self._errors()

    @property
    def as_of(self) -> float:
        """A connection that has gone silent looks current until its watch times out."""
        return min(self.confirmed_at, self.source.heard_at)

    async def run(self) -> NoReturn:
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(_TICK):
                    await self.source.changed.wait()
            self.source.changed.clear()
            if self.source.can_count:
                spent = await self._update()
                await asyncio.sleep(max(_SHORTEST_PAUSE, spent * _PAUSE_PER_CPU_SECOND))

    async def _update(self) -> float:
        """Returns the time that it spent computing."""
        all_up, errors = all(health.up for health in self.source.health().values()), self._errors()
        cluster, now = await self.source.read(), time.time()
        failures = [error for lookup in self.source.lookups for error in lookup.failures.values()]
        if self.snapshot is None and not all(error.forbidden for error in failures):
            return 0  # Refused pods may be missing from the count.
        spent = 0.0
        if self.snapshot is None or cluster != self.snapshot.cluster or now >= self.snapshot.valid_until:
            snapshot, spent = await self._diagnose(cluster, now)
            self._announce(snapshot)
            self.snapshot = snapshot
        self.confirmed_at, self._errors_when_confirmed = now, errors if all_up else -1
        self._journal.write(self.snapshot, now)
        return spent

    async def _diagnose(self, cluster: Cluster, now: float) -> tuple[Snapshot, float]:
        census = Census(cluster)
        messages: set[str] = set()
        overdue_before, valid_until = now - self._overdue_after, now + _EVENTS_AGE_EVERY
        spent, slice_began = 0.0, time.monotonic()
        for case in cases(self.diagnostician, cluster, now):
            # A pod may have been placed while this pass was paused, and its wait is then over.
            if case.pod and self.source.is_unplaced(case.pod):
                self.endings.waits.note(case, now)
                case = self.endings.clocks.timed(case)
            census.add(case)
            if case.pod and case.message:
                messages.add(case.message)
            if case.since >= overdue_before:
                valid_until = min(valid_until, case.since + self._overdue_after)
            if (elapsed := time.monotonic() - slice_began) > _LONGEST_SLICE:
                await asyncio.sleep(0)  # Probes and scrapes are answered in between.
                spent, slice_began = spent + elapsed, time.monotonic()
        self.endings.clocks.sweep(now)
        self.unrecognized.report(messages)
        snapshot = Snapshot(cluster, self.diagnostician.index, census.groups(), overdue_before, valid_until)
        return snapshot, spent + time.monotonic() - slice_began

    def _workload_of(self, pod: Pod) -> Workload:
        cluster = self.snapshot.cluster if self.snapshot else Cluster({})
        return workload_of(pod, cluster, self.diagnostician.conventions.workload_labels)

    def _announce(self, snapshot: Snapshot) -> None:
        if self.snapshot is None:
            log.info("synced", pending_pods=len(snapshot.cluster.pods))
        if snapshot.cluster.nodes is None and (
            self.snapshot is None or self.snapshot.cluster.nodes is not None
        ):
            log.warning("nodes are not read: diagnosing from the scheduler's messages alone")

    def _errors(self) -> int:
        return sum(health.errors for health in self.source.health().values())
