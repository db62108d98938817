"""What a pod's events add to its condition. Events are given oldest first."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from exporter.diagnose import causes
from exporter.diagnose.message import parse
from exporter.diagnose.wordings import KARPENTER_PREFIX
from exporter.values import Event, Pod

AutoscalerState = Literal["scaling_up", "cannot_help", "none"]

AUTOSCALER_LIFETIME = 15 * 60
"""cluster-autoscaler gives a new node this long to arrive, and repeats a refusal every five minutes."""

_AUTOSCALER_EVENTS: dict[str, AutoscalerState] = {
    "TriggeredScaleUp": "scaling_up",
    "Nominated": "scaling_up",
    "NotTriggerScaleUp": "cannot_help",
    "FailedScaleUp": "cannot_help",
}
_NOMINATED_TO_FOREIGN_NODE = "Pod should schedule on: node/"  # Without a nodeclaim, nothing is launched.
_VERDICT_EVENTS = {"FailedScheduling", "Unschedulable"}  # The second is KAI's.
_YUNIKORN_EVENT = "Informational"
_YUNIKORN_VERDICT = re.compile(r"Unschedulable request |Request \S+ (?:does not fit in queue|exceeds the)")
_YUNIKORN_RELEASE = re.compile(r"Request \S+ (?:has become schedulable|fits in the available)")
_YUNIKORN_CONDITION = "request is waiting for cluster resources"


class AutoscalerWord(NamedTuple):
    state: AutoscalerState = "none"
    message: str = ""


NO_WORD = AutoscalerWord()


def autoscaler_word(events: Sequence[Event], now: float) -> AutoscalerWord:
    for event in reversed(events):
        if now - event.last > AUTOSCALER_LIFETIME:
            break
        if event.message.startswith(_NOMINATED_TO_FOREIGN_NODE):
            break
        if event.reason in _AUTOSCALER_EVENTS:
            return AutoscalerWord(_AUTOSCALER_EVENTS[event.reason], event.message)
        if _is_karpenters_refusal(event):
            return AutoscalerWord("cannot_help", event.message)
    return NO_WORD


def scheduler_message(pod: Pod, events: Sequence[Event]) -> str:
    """The condition, unless it is silent or says less: an event keeps its first text for ever."""
    if pod.message and not _says_little(pod.message):
        return pod.message
    within_quota = False
    for event in reversed(events):
        if event.reason == _YUNIKORN_EVENT:
            within_quota = within_quota or bool(_YUNIKORN_RELEASE.match(event.message))
            outdated = within_quota and event.message.startswith("Request ")
            if _YUNIKORN_VERDICT.match(event.message) and not outdated:
                return event.message
        elif event.reason in _VERDICT_EVENTS and not _is_karpenters_refusal(event):
            return event.message if not pod.message or _says_more(event) else pod.message
    return pod.message


def _says_little(message: str) -> bool:
    verdict = parse(message)
    unreadable = not verdict.total and verdict.clauses[0].cause is causes.UNRECOGNIZED
    return unreadable or message.startswith(_YUNIKORN_CONDITION)


def _says_more(event: Event) -> bool:
    # kube-scheduler writes one text to both, so its event can only be an older verdict.
    return not parse(event.message).total and not _says_little(event.message)


def _is_karpenters_refusal(event: Event) -> bool:
    return event.reason == "FailedScheduling" and bool(
        event.reporter == "karpenter" or KARPENTER_PREFIX.match(event.message)
    )
