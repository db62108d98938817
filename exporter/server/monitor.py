"""Runs the diagnosis as the cluster changes, and holds the latest result."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import NoReturn

import structlog

from exporter.diagnosis.case import Case
from exporter.diagnosis.diagnoser import Diagnoser
from exporter.diagnosis.incremental.groups import IncrementalGroups
from exporter.diagnosis.naming import workload_of
from exporter.kube.api import Api
from exporter.kube.watch.cache import ClusterCache, SyncStatus
from exporter.model.cluster import Cluster
from exporter.model.pods import Pod
from exporter.model.references import Workload, WorkloadKey
from exporter.server.capacity import Capacity
from exporter.server.history.endings import Endings
from exporter.server.history.recoveries import Recoveries
from exporter.server.history.unrecognized import Unrecognized
from exporter.server.history.workload_log import WorkloadLog
from exporter.server.results import Results
from exporter.settings import ServeSettings

_TICK = 1.0
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.8, 5
"""Between rounds. A longer pause lets more pods come and go undiagnosed, but delays the gauges."""
_PAUSE_PER_CPU_SECOND = 3
"""However fast the cluster changes, the diagnosis takes about a quarter of a core at most."""
_LONGEST_SLICE = 0.02
_OUTDATED_AFTER = 15
_HEAD_START = 2
"""Seconds that the first diagnosis waits for lookups, so that a restart does not hide refused pods."""
_TIDY_EVERY = 30

log = structlog.get_logger()


class Monitor:
    def __init__(self, api: Api, cache: ClusterCache, diagnoser: Diagnoser, settings: ServeSettings) -> None:
        self.cache, self.diagnoser, self._overdue_after = cache, diagnoser, settings.overdue_after
        self.unrecognized, self._workload_log = Unrecognized(), WorkloadLog()
        self.endings, self.capacity = (
            Endings(api, self._workload_of, settings.labels_allowlist),
            Capacity(api),
        )
        self.recoveries = Recoveries(diagnoser.conventions.workload_labels)
        cache.listener = self.endings.saw
        self._groups = IncrementalGroups(diagnoser, settings.overdue_after, self._with_history)
        self.results: Results | None = None
        """`None` until the first sync, and unchanged through an outage."""
        self.versions = 0
        self._cluster = Cluster({})
        self._sync_status = SyncStatus()
        self._confirmed_at = self._tidied_at = 0.0

    @property
    def fresh(self) -> bool:
        """Whether every reflector is in sync, and the diagnosis has caught up with them."""
        return self._sync_status.whole and self._sync_status == self.cache.sync_status() and self._keeps_up

    @property
    def counting(self) -> bool:
        """Like `fresh`, but only for the pods that can be read."""
        return bool(self._sync_status.pods & self.cache.sync_status().pods) and self._keeps_up

    @property
    def as_of(self) -> float:
        """When the results were last known to hold. A stalled watch seems in sync until it times out."""
        return min(self._confirmed_at, self.cache.heard_at)

    @property
    def cluster(self) -> Cluster:
        """Not for use in a thread: its pods are a live view."""
        return self._cluster

    def cluster_of(self, key: WorkloadKey) -> Cluster:
        """A copy with one workload's pods, and the rest of their gangs."""
        pods = {pod.uid: pod for pod in self._groups.pods_of(key)}
        pods = {pod.uid: pod for pod in self.diagnoser.gangs.beside(pods.values())} | pods
        subjects = ((pod.namespace, pod.uid) for pod in pods.values())
        events = {subject: dict(self._cluster.pod_events.get(subject, {})) for subject in subjects}
        return self._cluster._replace(pods=pods, pod_events=events)

    async def run(self) -> NoReturn:
        while not self.cache.has_settled:
            await self._next_change()
        self.cache.read()
        await self.cache.lookups.first_reads(_HEAD_START)
        while True:
            if (sync_status := self.cache.sync_status()).pods:
                spent = await self._update(sync_status)
                await asyncio.sleep(min(max(_SHORTEST_PAUSE, spent * _PAUSE_PER_CPU_SECOND), _LONGEST_PAUSE))
            await self._next_change()

    @property
    def _keeps_up(self) -> bool:
        return time.time() - self._confirmed_at < _OUTDATED_AFTER

    async def _next_change(self) -> None:
        if not self.cache.changed.is_set():
            with suppress(TimeoutError):
                async with asyncio.timeout(_TICK):
                    await self.cache.changed.wait()
        self.cache.changed.clear()

    async def _update(self, sync_status: SyncStatus) -> float:
        """Returns the time that it spent computing."""
        now, cluster = time.time(), self.cache.read()
        self.endings.teams.count(cluster, now)
        self._tidy(now)
        touched = [*self.cache.take_touched(), *self.endings.clocks.pods_to_retime()]
        spent = await _in_slices(self._groups.update(cluster, touched, now))
        if self.results is None or self._groups.changed or cluster is not self._cluster:
            self._publish(cluster, now)
        self._sync_status, self._confirmed_at = sync_status, now
        await self._workload_log.write(now)
        return spent

    def _publish(self, cluster: Cluster, now: float) -> None:
        if self.results is None:
            log.info("synced", pending_pods=len(cluster.pods))
        if cluster.nodes is None and (self.results is None or self._cluster.nodes is not None):
            log.warning("nodes are not read: diagnosing from the scheduler's messages alone")
        self._cluster, groups = cluster, self._groups
        rest, index = cluster._replace(pods={}, pod_events={}), self.diagnoser.index
        self.results = Results(rest, index, groups.groups.copy(), groups.changed, now, self._overdue_after)
        self.versions += 1
        self._workload_log.note(self.results)
        self.recoveries.note(self.results)
        self.capacity.note(self.results)

    def _tidy(self, now: float) -> None:
        if abs(now - self._tidied_at) > _TIDY_EVERY:
            self._tidied_at = now
            self.endings.clocks.sweep(now)
            self.endings.teams.sweep(now)
            self.diagnoser.forget()

    def _with_history(self, case: Case) -> Case:
        assert case.pod
        if case.message:
            self.unrecognized.report(case.message)
        if case.pod.node:
            return case
        self.endings.waits.note(case, time.time())
        return self.endings.clocks.timed(case)

    def _workload_of(self, pod: Pod) -> Workload:
        return workload_of(pod, self._cluster, self.diagnoser.conventions.workload_labels)


async def _in_slices(steps: Iterator[None]) -> float:
    """Runs the steps, pausing for probes and scrapes. Returns the time that the steps took."""
    spent, began = 0.0, time.monotonic()
    for _ in steps:
        if (elapsed := time.monotonic() - began) > _LONGEST_SLICE:
            await asyncio.sleep(0)
            spent, began = spent + elapsed, time.monotonic()
    return spent + time.monotonic() - began
