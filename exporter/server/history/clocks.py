"""Passes the start time ("clock") of a pod that was deleted unscheduled to the pod that replaces it.

Otherwise a workload whose pods are replaced more often than --overdue-after would never be overdue.
A pod's clock also starts anew when its queue lets it in, which Volcano records nowhere.
"""

import heapq
import time
from dataclasses import dataclass, field
from typing import NamedTuple

from exporter.diagnosis.case import Case
from exporter.model import causes
from exporter.model.pods import Pod
from exporter.model.references import Workload, WorkloadKey

_REPLACED_WITHIN = 75
"""A minute, and some slack for a CronJob that runs each minute."""
_ONE_BATCH = 2
"""A replica scheduled within this many seconds of a pod's creation does not show that the pod could be."""


class _Left(NamedTuple):
    since: float
    created: float
    deleted: float


class _Stay(NamedTuple):
    """Where a pod of a queue's job stands, and since when."""

    in_queue: bool
    awaits_its_turn: bool
    since: float


@dataclass(slots=True)
class _Line:
    """One workload's pods without a node."""

    key: WorkloadKey
    waiting: dict[str, float] = field(default_factory=dict)
    left: list[_Left] = field(default_factory=list)
    """The clocks of deleted pods, as a heap with the oldest on top."""
    last_scheduled: float = 0


class Clocks:
    def __init__(self) -> None:
        self._lines: dict[WorkloadKey, _Line] = {}
        self._line_of: dict[str, _Line] = {}
        self._with_clocks_left: set[WorkloadKey] = set()
        self._newly_left: set[WorkloadKey] = set()
        self._stays: dict[str, _Stay] = {}

    def timed(self, case: Case) -> Case:
        """The case of a pod without a node, with the clock that it has inherited, if any."""
        assert case.pod
        pod, key = case.pod, case.labels[:3]
        if case.job:
            case = self._in_its_stay(pod, case)
        if case.diagnosis.blockers[0].cause.held:  # Time held on purpose must never make a pod overdue.
            self._leave_line(pod)
            return case
        line, before = self._line(key), self._line_of.get(pod.uid)
        since = min(case.since, before.waiting[pod.uid]) if before else case.since
        if before is not line:
            self._leave_line(pod)
            self._line_of[pod.uid] = line
        if since == case.since and line.left and _replaces(pod, since, line.left[0]):
            since = heapq.heappop(line.left).since
        line.waiting[pod.uid] = since
        return case if since == case.since else case._replace(since=since)

    def scheduled(self, pod: Pod, workload: Workload, now: float) -> None:
        line = self._line_of.get(pod.uid) or self._lines.get((pod.namespace, *workload))
        if line:
            line.last_scheduled = now
            line.left.clear()
        self.forget(pod)

    def deleted(self, pod: Pod, now: float) -> None:
        line = self._line_of.get(pod.uid)
        if line and line.last_scheduled <= pod.created + _ONE_BATCH:
            heapq.heappush(line.left, _Left(line.waiting[pod.uid], pod.created, now))
            self._with_clocks_left.add(line.key)
            self._newly_left.add(line.key)
        self.forget(pod)

    def pods_to_retime(self) -> list[str]:
        """The UIDs of pods that may inherit the clock of a pod deleted since the last call."""
        lines = [line for key in self._newly_left if (line := self._lines.get(key)) and line.left]
        self._newly_left.clear()
        return [uid for line in lines for uid, since in line.waiting.items() if since > line.left[0].since]

    def forget(self, pod: Pod) -> None:
        self._stays.pop(pod.uid, None)
        self._leave_line(pod)

    def sweep(self, now: float) -> None:
        for key in list(self._with_clocks_left):
            line = self._line(key)
            line.left = sorted(left for left in line.left if now - left.deleted <= _REPLACED_WITHIN)
            if not line.left:
                self._with_clocks_left.remove(key)
                self._drop_if_empty(line)

    def _in_its_stay(self, pod: Pod, case: Case) -> Case:
        stay = _Stay(bool(case.in_queue), case.diagnosis.blockers[0].cause is causes.QUEUED, case.since)
        if before := self._stays.get(pod.uid):
            if before.in_queue and before[:2] != stay[:2] and not stay.awaits_its_turn:
                # It was let in, or its queue has ceased to be one in which to wait.
                self._leave_line(pod)
                stay = stay._replace(since=case.since if case.since > before.since else time.time())
            elif before[:2] == stay[:2] and not stay.awaits_its_turn:
                stay = before  # The events that showed when it was let in expire.
        self._stays[pod.uid] = stay
        return case._replace(since=stay.since) if stay.since > case.since else case

    def _leave_line(self, pod: Pod) -> None:
        if line := self._line_of.pop(pod.uid, None):
            del line.waiting[pod.uid]
            self._drop_if_empty(line)

    def _line(self, key: WorkloadKey) -> _Line:
        if key not in self._lines:
            self._lines[key] = _Line(key)
        return self._lines[key]

    def _drop_if_empty(self, line: _Line) -> None:
        if not (line.waiting or line.left):
            del self._lines[line.key]


def _replaces(pod: Pod, since: float, left: _Left) -> bool:
    """A rollout creates the new pod before it deletes the old one."""
    in_time = pod.created >= left.created and abs(pod.created - left.deleted) <= _REPLACED_WITHIN
    return in_time and left.since < since
