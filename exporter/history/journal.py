"""Logs each workload that becomes overdue, changes cause or recovers."""

from typing import Any, NamedTuple

import structlog

from exporter.diagnose import causes
from exporter.diagnose.causes import Finding
from exporter.diagnose.census import Group
from exporter.explain.explanation import explain_group
from exporter.snapshot import Snapshot

_LINES_PER_SECOND, _BURST = 5, 100
_RECOVERED_AFTER = 3
"""A pod's replacement comes a moment after it."""
_FIELDS = {
    *("namespace", "workload_type", "workload", "reason", "cause", "detail", "node_pool", "pods", "since"),
    *("more_nodes_help", "responsible", "blockers"),
}

Key = tuple[str, ...]
log = structlog.get_logger()


class _Told(NamedTuple):
    finding: Finding
    since: float
    fields: dict[str, Any]


class Journal:
    """Past its rate, a line is put off and not dropped: it is written if it still holds by then."""

    def __init__(self) -> None:
        self._told: dict[Key, _Told] = {}
        self._clear_since: dict[Key, float] = {}
        self._settled: Snapshot | None = None
        self._lines, self._counted_at = float(_BURST), 0.0

    def write(self, snapshot: Snapshot, now: float) -> None:
        if snapshot is self._settled:
            return
        self._lines = min(_BURST, self._lines + max(0, now - self._counted_at) * _LINES_PER_SECOND)
        self._counted_at, overdue = now, _overdue(snapshot)
        self._clear_since = {key: self._clear_since.get(key, now) for key in self._told.keys() - overdue}
        for key, moment in self._clear_since.items():
            if now - moment >= _RECOVERED_AFTER and self._may_write():
                told = self._told.pop(key)
                log.info("workload recovered", waited_seconds=round(moment - told.since), **told.fields)
        for key, group in overdue.items():
            if self._is_news(key, group) and self._may_write():
                self._tell(key, group, snapshot)
        self._settled = snapshot if self._lines >= 1 and not self._clear_since else None

    def _is_news(self, key: Key, group: Group) -> bool:
        told, finding = self._told.get(key), group.speaker.diagnosis.finding
        # A replacement is without a verdict for a moment.
        return told is None or (finding != told.finding and finding.cause is not causes.WAITING)

    def _may_write(self) -> bool:
        allowed = self._lines >= 1
        self._lines -= allowed
        return allowed

    def _tell(self, key: Key, group: Group, snapshot: Snapshot) -> None:
        fields = explain_group(group, snapshot.cluster, snapshot.nodes).model_dump(
            mode="json", include=_FIELDS
        )
        told = self._told.get(key)
        log.info("workload changed cause" if told else "workload overdue", **fields)
        self._told[key] = _Told(group.speaker.diagnosis.finding, (told or group).since, fields)


def _overdue(snapshot: Snapshot) -> dict[Key, Group]:
    """The largest overdue group of each workload."""
    groups = (g for g in snapshot.groups.values() if g.since < snapshot.overdue_before and not g.held)
    return {g.speaker.labels[:3]: g for g in sorted(groups, key=lambda g: (g.pods, g.speaker.labels))}
