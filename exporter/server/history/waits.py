"""The histogram of finished waits."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from typing import Literal, get_args

from prometheus_client import Histogram

from exporter.diagnosis.case import Case
from exporter.diagnosis.messages.grammar import parse
from exporter.diagnosis.messages.ranking import from_message
from exporter.model import causes
from exporter.model.pods import Pod

Outcome = Literal["scheduled", "deleted"]

BUCKETS = (1, 2, 5, 10, 30, 60, 120, 300, 600, 900, 1800, 3600, 3 * 3600, 6 * 3600, 24 * 3600)
_NEVER_REFUSED, _ON_PURPOSE = "none", "gated"
_REASONS = [_NEVER_REFUSED, *(reason for reason in causes.REASONS if reason not in {"admission", "startup"})]


@dataclass(slots=True)
class _Wait:
    since: float
    reason: str
    reason_since: float
    earlier: dict[str, float] | None = None
    """Seconds spent under each earlier reason. `None` saves memory, as most pods have only one reason."""

    def turn_to(self, reason: str, now: float) -> dict[str, float]:
        self.earlier = self.earlier or defaultdict(float)
        self.earlier[self.reason] += max(0, now - self.reason_since)
        self.reason, self.reason_since = reason, now
        return self.earlier


class Waits:
    def __init__(self, on_end: Callable[[Pod, Outcome, float], None] = lambda *_: None) -> None:
        """`on_end` gets the length of each wait that was not on purpose."""
        self._on_end = on_end
        self._open: dict[str, _Wait] = {}
        self._in_queue: set[str] = set()
        self._admitted: dict[str, float] = {}
        """When a queue let in the pods that were made before that."""
        self.observed = 0
        self.histogram = Histogram(
            "pending_pods_wait_seconds",
            "How long pods waited until they were scheduled or deleted, by the reason that took most of it.",
            ["reason", "outcome"],
            buckets=BUCKETS,
            registry=None,
        )
        # increase() misses the first observation of a series that did not exist at zero.
        for labels in product(_REASONS, get_args(Outcome)):
            self.histogram.labels(*labels)

    def note(self, case: Case, now: float) -> None:
        """Records the current reason of a pod that has no node."""
        assert case.pod
        uid, cause = case.pod.uid, case.diagnosis.blockers[0].cause
        self._follow_its_queue(case, now)
        since = max(case.since, self._admitted.get(uid, 0))
        if (wait := self._open.get(uid)) and since > wait.since:  # It was ungated, or its queue let it in.
            wait = None
            del self._open[uid]
        # The gap between two scheduling attempts counts under the earlier reason.
        if cause is causes.WAITING:
            return
        if wait is None:
            self._open[uid] = _Wait(since, cause.reason, since)
        elif wait.reason != cause.reason:
            wait.turn_to(cause.reason, now)

    def end(self, pod: Pod, outcome: Outcome, at: float) -> None:
        """`pod` is the last version that had no node."""
        wait, admitted = self._open.pop(pod.uid, None), self._admitted.pop(pod.uid, 0)
        was_queued = pod.uid in self._in_queue
        self._in_queue.discard(pod.uid)
        if was_queued and outcome == "scheduled":  # It was let in and placed between two diagnoses.
            reason, since = _NEVER_REFUSED, pod.since if pod.ungated else at
        elif wait and (wait.reason != _ON_PURPOSE or pod.since <= wait.since):
            spent = wait.turn_to("", at)
            reason, since = max(spent, key=spent.__getitem__), wait.since
        else:
            reason, since = _undiagnosed_reason(pod), max(pod.since, admitted)
        self.histogram.labels(reason, outcome).observe(seconds := max(0, at - since))
        self.observed += 1
        if reason != _ON_PURPOSE:
            self._on_end(pod, outcome, seconds)

    def _follow_its_queue(self, case: Case, now: float) -> None:
        assert case.pod
        uid = case.pod.uid
        if case.in_queue:
            self._in_queue.add(uid)
            self._admitted.pop(uid, None)
        elif uid in self._in_queue:
            self._in_queue.remove(uid)
            # Its own start has not moved if the queue does not record when it let the job in.
            self._admitted[uid] = case.since if case.since > self._open[uid].since else now
        elif case.job and case.since > case.pod.since:
            self._admitted[uid] = max(case.since, self._admitted.get(uid, 0))


def _undiagnosed_reason(pod: Pod) -> str:
    """For a wait that was over before the diagnosis got to it."""
    if pod.gates:
        return causes.SCHEDULING_GATE.reason
    if not pod.message or pod.condition_reason == "SchedulingGated":
        return _NEVER_REFUSED
    return from_message(parse(pod.message), ()).finding.cause.reason
