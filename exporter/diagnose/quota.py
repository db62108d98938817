"""Pods that a ResourceQuota refuses. They are never created, so only their controller shows them."""

import re

from exporter.diagnose import causes
from exporter.diagnose.diagnosis import Finding
from exporter.diagnose.ranking import resource_list
from exporter.diagnose.wordings import NAME
from exporter.values import REFUSAL_LIFETIME, Refusal

# Tied to admission's own prefix, so that a webhook that speaks of quotas is not taken for one.
_EXCEEDED = re.compile(r'" is forbidden: exceeded quota: \S{1,254}, requested: (\S*)', re.IGNORECASE)
_OTHERS = {
    re.compile(r'" is forbidden: failed quota: \S{1,254}: must specify'): causes.REQUEST_UNSPECIFIED,
    re.compile(r'" is forbidden: (?:status unknown for quota|quota usage is negative)'): causes.USAGE_UNKNOWN,
    re.compile(r": insufficient quota to (?:consume|match these scopes):"): causes.QUOTA_EXCEEDED,
}


def quota_finding(message: str) -> Finding | None:
    """`None` for a FailedCreate that has another cause, such as a webhook or Pod Security."""
    if exceeded := _EXCEEDED.search(message):
        names = (pair.partition("=")[0] for pair in exceeded[1].split(","))
        valid = {name for name in names if re.fullmatch(NAME, name, re.IGNORECASE)}
        return Finding(causes.QUOTA_EXCEEDED, resource_list(valid))
    return next((Finding(cause) for pattern, cause in _OTHERS.items() if pattern.search(message)), None)


def refused_pods(refusal: Refusal, now: float) -> int:
    """How many pods the quota keeps from existing at present."""
    event, controller = refusal.event, refusal.controller
    if now - event.last > REFUSAL_LIFETIME:
        return 0
    # Times are whole seconds. In a tie, a controller that creates pods in a batch was refused the rest
    # of it, while an ordered StatefulSet got its pod in the end.
    tie = event.last == refusal.last_created and not controller.one_at_a_time
    # ReplicaFailure goes at the first sync that succeeds, so it outlasts events that the recorder drops.
    refused_again = event.last > refusal.last_created or tie or controller.failing_since is not None
    return controller.missing if refused_again else 0


def refused_since(refusal: Refusal) -> float:
    began = refusal.controller.failing_since or refusal.first_refused
    return max(began, refusal.last_created, refusal.last_satisfied)
