"""Logs each workload that becomes overdue, changes cause or recovers."""

import math
from typing import Any, NamedTuple

import structlog
from aiolimiter import AsyncLimiter

from exporter.diagnosis.groups import Group
from exporter.model import causes
from exporter.model.causes import Finding
from exporter.model.references import WorkloadKey
from exporter.output.explanation import summary_of
from exporter.server.results import Results

_LINES_PER_SECOND, _BURST = 5, 100
_RECOVERED_AFTER = 3
"""Seconds without an overdue pod before a recovery is logged, since a replacement pod comes a moment late."""

log = structlog.get_logger()


class _Told(NamedTuple):
    finding: Finding
    since: float
    fields: dict[str, Any]


class WorkloadLog:
    """Over the rate limit, a line is delayed and not dropped. It is written later if it is still true."""

    def __init__(self) -> None:
        self._told: dict[WorkloadKey, _Told] = {}
        self._results: Results | None = None
        self._unsettled: dict[WorkloadKey, float] = {}
        """The workloads that may need a line, and since when each has had no overdue pod."""
        self._limiter = AsyncLimiter(_BURST, _BURST / _LINES_PER_SECOND)

    def note(self, results: Results) -> None:
        for key in results.changed:
            if _largest_overdue(results, key):
                self._unsettled[key] = math.inf
            elif key in self._told:
                self._unsettled[key] = min(results.taken_at, self._unsettled.get(key, math.inf))
            else:
                self._unsettled.pop(key, None)
        self._results = results

    async def write(self, now: float) -> None:
        for key, clear_since in list(self._unsettled.items()):
            if not self._limiter.has_capacity() or self._results is None:
                return
            if group := _largest_overdue(self._results, key):
                if self._is_news(key, group):
                    await self._limiter.acquire()
                    self._tell(key, group, self._results)
            elif now - clear_since >= _RECOVERED_AFTER:
                await self._limiter.acquire()
                told = self._told.pop(key)
                log.info("workload recovered", waited_seconds=round(clear_since - told.since), **told.fields)
            else:
                continue
            del self._unsettled[key]

    def _is_news(self, key: WorkloadKey, group: Group) -> bool:
        told, finding = self._told.get(key), group.representative.diagnosis.finding
        # A replacement pod has no scheduler message for a moment, which is not a new cause.
        return told is None or (finding != told.finding and finding.cause is not causes.WAITING)

    def _tell(self, key: WorkloadKey, group: Group, results: Results) -> None:
        fields = summary_of(group, results.cluster, results.nodes)
        told = self._told.get(key)
        log.info("workload changed cause" if told else "workload overdue", **fields)
        self._told[key] = _Told(group.representative.diagnosis.finding, (told or group).since, fields)


def _largest_overdue(results: Results, key: WorkloadKey) -> Group | None:
    overdue = (group for group in results.workloads.get(key, ()) if not group.held and results.overdue(group))
    return max(overdue, key=lambda group: (group.pods, group.representative.labels), default=None)
