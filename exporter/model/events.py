"""Events, and the controllers whose events say that they were refused a pod."""

import math
import re
from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from exporter.model.overdue import UNSET, OverdueAfter
from exporter.model.references import Reference, Workload
from exporter.model.selectors import LabelPairs


class PodEvent(StrEnum):
    """The reasons of the events about pods that are kept."""

    FAILED_SCHEDULING = "FailedScheduling"
    KAI_VERDICT = "Unschedulable"
    YUNIKORN_NEWS = "Informational"
    TRIGGERED_SCALE_UP = "TriggeredScaleUp"
    NOT_TRIGGER_SCALE_UP = "NotTriggerScaleUp"
    FAILED_SCALE_UP = "FailedScaleUp"
    NOMINATED = "Nominated"
    FAILED_BINDING = "FailedBinding"
    NETWORK_NOT_READY = "NetworkNotReady"
    FAILED_ATTACH = "FailedAttachVolume"
    FAILED_MOUNT = "FailedMount"
    FAILED_MAP = "FailedMapVolume"
    ATTACHED = "SuccessfulAttachVolume"
    FAILED_DEVICES = "FailedPrepareDynamicResources"
    FAILED_CGROUP = "FailedCreatePodContainer"
    FAILED_SANDBOX = "FailedCreatePodSandBox"
    NO_PULL_SECRET = "FailedToRetrieveImagePullSecret"
    PULLING = "Pulling"
    FAILED = "Failed"


class Event(NamedTuple):
    subject: Reference
    reason: str
    message: str
    reporter: str
    first: float
    last: float
    refused_pods: int = 0
    """For an operator's event, how many refused pods it proves. Its message is then only the API's error."""


class Creation(NamedTuple):
    """That a pod was created."""

    namespace: str
    name: str
    owner: Reference | None
    moment: float

    @classmethod
    def of(cls, event: Event) -> "Creation":
        return cls(event.subject.namespace, "", event.subject, event.last)


def is_pod_creation(event: Event) -> bool:
    return event.reason == "SuccessfulCreate" and bool(re.match(r"(?i)created? pod\b", event.message))


def start_of_run(newest_first: Sequence[Event], longest_silence: float) -> float:
    """When the unbroken run of these events began."""
    start = newest_first[0].first
    for event in newest_first:
        if start - event.last > longest_silence:
            break
        start = min(start, event.first)
    return start


class ControllerStatus(NamedTuple):
    """A ReplicaSet, StatefulSet, DaemonSet, Job or ReplicationController, or an operator's object."""

    workload: Workload
    missing: int = 0
    """Pods that it wants now and has not created."""
    priority_class: str = ""
    next_pod: str = ""
    """The name of the next pod, for a StatefulSet that creates its pods one at a time."""
    failing_since: float | None = None
    """From the ReplicaFailure condition, on the kinds that have one."""
    revision: int = 0
    """A ReplicaSet's place in its Deployment's history."""
    pod_labels: LabelPairs = ()
    overdue_after: OverdueAfter = UNSET
    pod_group: str = ""
    """The PodGroup that its pod template names."""


REFUSAL_LIFETIME = 25 * 60
"""Controllers retry at most 1,000 s apart, and the event recorder may then hold back for 300 s."""


class Refusal(NamedTuple):
    """A controller that was refused a pod, with what has happened to it since."""

    event: Event
    controller: ControllerStatus
    first_refused: float
    last_created: float = 0
    last_satisfied: float = 0
    known_until: float = math.inf
    """When its wait stops growing: its controller has gone unread for too long, or its events end."""

    @property
    def operated(self) -> str:
        """The kind and name of an operator's object, which is not read. Empty for a built-in controller."""
        return f"{self.event.subject.kind} {self.event.subject.name}" if self.event.refused_pods else ""
