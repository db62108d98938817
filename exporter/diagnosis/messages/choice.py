"""Chooses between a pod's condition and its events, which are given oldest first."""

import re
from collections.abc import Sequence
from operator import attrgetter

from exporter.diagnosis.autoscaler import is_karpenters_refusal
from exporter.diagnosis.messages.grammar import parse
from exporter.model import causes
from exporter.model.cluster import Cluster
from exporter.model.events import Event, PodEvent
from exporter.model.pods import Pod

VERDICT_EVENTS = {PodEvent.FAILED_SCHEDULING, PodEvent.KAI_VERDICT}
_YUNIKORN_VERDICT = re.compile(r"Unschedulable request |Request \S+ (?:does not fit in queue|exceeds the)")
_YUNIKORN_RELEASE = re.compile(r"Request \S+ (?:has become schedulable|fits in the available)")
_YUNIKORN_CONDITION = "request is waiting for cluster resources"


def events_of(pod: Pod, cluster: Cluster) -> list[Event]:
    """Oldest first."""
    events = cluster.pod_events.get((pod.namespace, pod.uid))
    return sorted(events.values(), key=attrgetter("last")) if events else []


def scheduler_message(pod: Pod, events: Sequence[Event]) -> str:
    """The condition's message, unless an event says more. Events rank lower, as they keep their first
    text."""
    if pod.message and not _says_little(pod.message):
        return pod.message
    within_quota = False
    for event in reversed(events):
        if event.reason == PodEvent.YUNIKORN_NEWS:
            within_quota = within_quota or bool(_YUNIKORN_RELEASE.match(event.message))
            outdated = within_quota and event.message.startswith("Request ")
            if _YUNIKORN_VERDICT.match(event.message) and not outdated:
                return event.message
        elif event.reason in VERDICT_EVENTS and not is_karpenters_refusal(event):
            return event.message if not pod.message or _says_more(event) else pod.message
    return pod.message


def _says_little(message: str) -> bool:
    verdict = parse(message)
    unreadable = not verdict.total and verdict.clauses[0].cause is causes.UNRECOGNIZED
    return unreadable or message.startswith(_YUNIKORN_CONDITION)


def _says_more(event: Event) -> bool:
    # kube-scheduler writes one text to both, so its event can only be an older verdict.
    return not parse(event.message).total and not _says_little(event.message)
