"""Pods that have a node and have not started. Events are given oldest first."""

import re
from collections.abc import Sequence

from exporter.diagnosis.startup_attachments import ATTACHED_ELSEWHERE
from exporter.diagnosis.startup_evidence import ContainerTrouble, NodeGone, Preparing, SetupTrouble
from exporter.diagnosis.startup_node import OUT_OF_ADDRESSES
from exporter.model import causes
from exporter.model.causes import Cause, Responsible
from exporter.model.events import Event, PodEvent
from exporter.model.needs import TinyMemory
from exporter.model.pods import Container, Pod
from exporter.model.taints import DEAD_NODE_TAINTS, node_state
from exporter.rules.framework.diagnosis import Diagnosis, Funnel
from exporter.rules.framework.evidence import Blocker
from exporter.rules.framework.node_index import NodeIndex
from exporter.rules.node_unschedulable import OutOfService

_SETUP_STAGES: tuple[tuple[Cause, set[str]], ...] = (
    (causes.SANDBOX, {PodEvent.NETWORK_NOT_READY, PodEvent.FAILED_CGROUP}),
    (causes.VOLUME_MOUNT, {PodEvent.FAILED_ATTACH, PodEvent.FAILED_MOUNT, PodEvent.FAILED_MAP}),
    (causes.DEVICE_SETUP, {PodEvent.FAILED_DEVICES}),
    (causes.SANDBOX, {PodEvent.FAILED_SANDBOX}),
)
"""In the kubelet's order. It gets to a stage only once the earlier ones have succeeded."""
_SILENCE = 10 * 60
"""The kubelet's recorder lets one warning through in five minutes. So an event's age alone says nothing,
but a warning that has fallen this far behind a newer one has stopped."""

IMAGE_WAITS = {
    *("ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName", "ImageInspectError"),
    *("RegistryUnavailable", "SignatureValidationFailed"),
}
CONFIG_WAITS = {"CreateContainerConfigError", "CreateContainerError", "RunContainerError"}
"""Any other wait that ends in Error, such as a hook's, counts as one of these."""
_DOWN_TAINTS = {"node.kubernetes.io/not-ready", *DEAD_NODE_TAINTS}
_VOLUME = re.compile(r'for volume "([^"]*)"')
_AUTHORS_VOLUME = re.compile(
    r'(?:secrets?|configmaps?) "[^"]*" not found|non-existent \w+ key|hostPath type'
    rf"|{ATTACHED_ELSEWHERE}"
    r"|[Ss]ecret[Pp]rovider[Cc]lass\S* \S+ not found"
)
_NODES_FAULT = re.compile(
    r"no space left|failed to sync \w+ cache|failed to reserve container name"
    r"|^(?:Error: )?context deadline exceeded"
)
_ABOUT_MEMORY = re.compile(r"\bOOM|memory", re.IGNORECASE)


def on_its_node(pod: Pod, events: Sequence[Event], index: NodeIndex | None) -> Diagnosis:
    blockers = startup_blockers(pod, events)
    if index is None:
        return Diagnosis(blockers)
    if trouble := _node_trouble(pod.node, index):
        # A network agent that cannot pull its image may be why its node is not ready.
        blockers = (trouble, *(blocker for blocker in blockers if blocker.cause is not causes.CREATING))
    return Diagnosis(blockers, funnel=Funnel(node_pool=index.shared_pool(index.named(pod.node))))


def _node_trouble(name: str, index: NodeIndex) -> Blocker | None:
    """A cordon or pressure keeps new pods away, but does not stop one that is already there."""
    if (node := index.node(name)) is None:
        return Blocker(causes.NODE_GONE, NodeGone(name))
    keys = {taint.key for taint in node.taints}
    if node.ready and not keys & _DOWN_TAINTS:
        return None
    states = (node_state(key, index.conventions.lifecycle_taints) for key in keys)
    starting = (
        any(state and state.cause is causes.STARTING for state in states) and not keys & DEAD_NODE_TAINTS
    )
    cause = causes.STARTING if starting else causes.NOT_READY
    return Blocker(cause, OutOfService(index.named(name)), more_nodes_help="no")


def startup_blockers(pod: Pod, events: Sequence[Event]) -> tuple[Blocker, ...]:
    failing = [
        _container_trouble(cause, container, pod, events)
        for container in pod.containers
        if (cause := _container_cause(container))
    ]
    if failing:
        return tuple(failing)
    # Volumes are mounted before the sandbox is made, so a ready sandbox outdates every such complaint.
    if not pod.sandbox_ready and (trouble := _setup_trouble(pod, events)):
        return (trouble,)
    pulls = [event.message for event in events if event.reason == PodEvent.PULLING]
    pulled = [c for c in pod.containers if pulls and f'"{c.image}"' in pulls[-1]]
    pulling = pulls[-1] if pulled or (pulls and not pod.containers) else ""
    return (Blocker(causes.CREATING, Preparing(next(iter([*pulled, *pod.containers]), None), pulling)),)


def _container_cause(container: Container) -> Cause | None:
    if container.waiting in IMAGE_WAITS:
        return causes.IMAGE_PULL
    # A container that cannot start is in turn terminated, RunContainerError and CrashLoopBackOff.
    never_ran = container.last_exit and container.last_exit.never_ran and not container.running
    if container.waiting.endswith("Error") or never_ran:
        return causes.CONTAINER_CONFIG
    has_run = container.running or container.last_exit or container.waiting == "CrashLoopBackOff"
    return causes.INIT_CONTAINERS if container.is_init and has_run else None


def _container_trouble(cause: Cause, container: Container, pod: Pod, events: Sequence[Event]) -> Blocker:
    ended = container.last_exit
    if cause is causes.IMAGE_PULL:
        # Until 1.32, a back-off's message does not say what went wrong.
        failures = [
            e.message for e in events if e.reason == PodEvent.FAILED and f'"{container.image}"' in e.message
        ]
        bare = container.message in {"", f'Back-off pulling image "{container.image}"'}
        secrets = [event.message for event in events if event.reason == PodEvent.NO_PULL_SECRET]
        messages = [*(failures[-1:] if bare and failures else [container.message]), *secrets[-1:]]
        return _whose(Blocker(cause, ContainerTrouble(container, tuple(filter(None, messages)))), messages[0])
    message = container.message if container.waiting.endswith("Error") else ""
    message = message or (ended.message if ended and ended.never_ran else "")
    tiny = _fatal(pod.needs.tiny_memory, message, container.name)
    if not _ABOUT_MEMORY.search(f"{message} {ended.reason if ended else ''}"):
        tiny = None
    return _whose(Blocker(cause, ContainerTrouble(container, (message,) if message else (), tiny)), message)


def _whose(blocker: Blocker, message: str) -> Blocker:
    return blocker._replace(responsible="platform") if _NODES_FAULT.search(message) else blocker


def _setup_trouble(pod: Pod, events: Sequence[Event]) -> Blocker | None:
    complaints = _unanswered(events)
    if not complaints:
        return None
    cause, reasons = [stage for stage in _SETUP_STAGES if any(e.reason in stage[1] for e in complaints)][-1]
    current = [event for event in complaints if event.reason in reasons]
    if cause is causes.VOLUME_MOUNT:
        # The newest message about each volume. "Timed out waiting" names none, and is only a fallback.
        by_volume = {found[1]: e.message for e in current if (found := _VOLUME.search(e.message))}
        messages = tuple(by_volume.values()) or (current[-1].message,)
        by_author = any(map(_AUTHORS_VOLUME.search, messages))
        return Blocker(cause, SetupTrouble(messages), responsible="application" if by_author else "platform")
    message = current[-1].message
    if re.search(OUT_OF_ADDRESSES, message, re.IGNORECASE):
        return Blocker(cause, SetupTrouble((message,), out_of_addresses=True), more_nodes_help="maybe")
    may_be_memory = current[-1].reason in {PodEvent.FAILED_SANDBOX, PodEvent.FAILED_CGROUP}
    tiny = _fatal(pod.needs.tiny_memory, message) if may_be_memory else None
    responsible: Responsible = "application" if tiny else "platform"
    return Blocker(cause, SetupTrouble((message,), tiny), more_nodes_help="no", responsible=responsible)


def _unanswered(events: Sequence[Event]) -> list[Event]:
    """The complaints about the set-up that no later success outdates, and that have not fallen silent."""
    complaints = [event for event in events if any(event.reason in reasons for _, reasons in _SETUP_STAGES)]
    for success in events:
        if success.reason in {PodEvent.PULLING, PodEvent.ATTACHED}:
            complaints = [
                each for each in complaints if each.last > success.last or not _answers(success, each)
            ]
    return [event for event in complaints if complaints[-1].last - event.last <= _SILENCE]


def _answers(success: Event, complaint: Event) -> bool:
    if success.reason == PodEvent.PULLING:
        return True
    volumes = _VOLUME.findall(complaint.message)
    if complaint.reason == PodEvent.FAILED_MOUNT:
        return not volumes
    return complaint.reason == PodEvent.FAILED_ATTACH and volumes[:1] == _VOLUME.findall(success.message)[:1]


def _fatal(typos: Sequence[TinyMemory], message: str, container: str = "") -> TinyMemory | None:
    """The memory typo that explains the failure: any tiny limit, or a tiny request if the message agrees."""
    own = (typo for typo in typos if container in {"", typo.container})
    return next((typo for typo in own if typo.is_limit or _ABOUT_MEMORY.search(message)), None)
