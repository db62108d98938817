"""The histogram of finished waits."""

from collections import defaultdict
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
_NEVER_REFUSED = "none"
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
    def __init__(self) -> None:
        self._open: dict[str, _Wait] = {}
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
        if (wait := self._open.get(uid)) and case.since > wait.since:  # Its scheduling gates were removed.
            wait = None
            del self._open[uid]
        # The gap between two scheduling attempts counts under the earlier reason.
        if cause is causes.WAITING:
            return
        if wait is None:
            self._open[uid] = _Wait(case.since, cause.reason, case.since)
        elif wait.reason != cause.reason:
            wait.turn_to(cause.reason, now)

    def end(self, pod: Pod, outcome: Outcome, at: float) -> None:
        """`pod` is the last version that had no node."""
        wait = self._open.pop(pod.uid, None)
        if wait and (wait.reason != "gated" or pod.since <= wait.since):
            spent = wait.turn_to("", at)
            reason, since = max(spent, key=spent.__getitem__), wait.since
        else:
            reason, since = _undiagnosed_reason(pod), pod.since
        self.histogram.labels(reason, outcome).observe(max(0, at - since))
        self.observed += 1


def _undiagnosed_reason(pod: Pod) -> str:
    """For a wait that was over before the diagnosis got to it."""
    if pod.gates:
        return causes.SCHEDULING_GATE.reason
    if not pod.message or pod.condition_reason == "SchedulingGated":
        return _NEVER_REFUSED
    return from_message(parse(pod.message), ()).finding.cause.reason
