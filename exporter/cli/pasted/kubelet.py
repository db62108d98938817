"""Recognizes the kubelet's and the attach controller's messages by wording: a paste may lack the reason."""

import re
from collections.abc import Sequence

from exporter.cli.pasted.records import Record, as_event
from exporter.diagnosis.startup import CONFIG_WAITS, IMAGE_WAITS
from exporter.model.events import Event, PodEvent
from exporter.model.pods import Container, Pod

_CRASH_LOOP, _PLACED, _PULLED = "CrashLoopBackOff", "Scheduled", "Pulled"
# By event reason, or by a container's `waiting.reason`. The first row that matches wins.
_WORDINGS = {
    PodEvent.FAILED_DEVICES: r"Failed to prepare dynamic resources|NodePrepareResources",
    PodEvent.FAILED_SANDBOX: r"(?:Failed (?:to )?create pod|failed to (?:setup network for|start)) sandbox",
    PodEvent.FAILED_CGROUP: r"unable to ensure pod container exists",
    PodEvent.NETWORK_NOT_READY: r"network is not ready",
    PodEvent.ATTACHED: r"AttachVolume\.Attach succeeded",
    PodEvent.FAILED_ATTACH: r"AttachVolume\.\w+ failed|Multi-Attach error|Waiting for detach",
    PodEvent.FAILED_MAP: r"MapVolume\.\w+ failed",
    PodEvent.FAILED_MOUNT: r"MountVolume\.\w+ failed|Unable to (?:attach or )?mount volumes",
    PodEvent.NO_PULL_SECRET: r"Unable to retrieve some image pull secrets",
    "ErrImagePull": (
        r"(?:Failed to (?:pull|pull and unpack|inspect)|Back-off pulling) image|pull access denied"
        r"|Failed to apply default image tag|is not present with pull policy of Never"
        rf"|\b(?:{'|'.join(sorted(IMAGE_WAITS))})\b"
    ),
    PodEvent.PULLING: r"^Pulling image ",
    _PULLED: r"^Successfully pulled image |^Container image .* already present",
    "CreateContainerConfigError": (
        r'\b(?:secret|configmap) "[^"]*" not found|couldn.?t find key \S+ in |failed to sync \w+ cache'
        r"|container(?: has runAsNonRoot|.s runAsUser)|OCI runtime create failed"
        r"|failed to (?:create containerd (?:task|container)|generate container|prepare subPath)"
        rf"|\b(?:{'|'.join(sorted(CONFIG_WAITS))})\b"
    ),
    _CRASH_LOOP: r"back-off (?:\S+ )?restarting failed container|Init:(?:CrashLoopBackOff|Error)",
    _PLACED: r"^Successfully assigned ",
}
_PATTERNS = {reason: re.compile(pattern, re.IGNORECASE) for reason, pattern in _WORDINGS.items()}
_OWN_REASON = set(PodEvent).intersection(_WORDINGS)
_IMAGE = re.compile(r'image (?:tag )?"([^"]*)"')
_CONTAINER = re.compile(r"failed container[ =]([\w-]+)")


def kubelet_reason(record: Record) -> str:
    """Empty if the message is not the kubelet's."""
    if record.reason in _OWN_REASON:
        return record.reason
    # Each runtime has its own words for a container that it cannot create.
    otherwise = "CreateContainerError" if record.reason == PodEvent.FAILED else ""
    return next((name for name, pattern in _PATTERNS.items() if pattern.search(record.message)), otherwise)


def as_kubelet_reported(pod: Pod, newest_first: Sequence[Record]) -> tuple[Pod, list[Event]]:
    """The pod with its containers' states, and its events, as the API would have them."""
    reasons = _standing([(kubelet_reason(record), record) for record in reversed(newest_first)])
    waits = [(reason, record) for reason, record in reasons if reason not in {*_OWN_REASON, _PLACED}]
    events = [as_event(reason, record) for reason, record in reasons if reason in _OWN_REASON]
    failures = [record for _, record in waits if record.message.startswith("Failed to pull")]
    events += [as_event(PodEvent.FAILED, each) for each in failures]
    if pod.containers:
        return pod._replace(containers=_with_messages(pod.containers, waits)), events
    if not waits and any(event.reason == PodEvent.NO_PULL_SECRET for event in events[-1:]):
        return pod._replace(containers=(Container("", waiting="ErrImagePull"),)), events
    if not waits:
        return pod, events
    # A back-off only follows from another failure, so prefer that failure. Among the messages with the newest
    # reason, the longest says the most.
    kind = next((reason for reason, _ in reversed(waits) if reason != _CRASH_LOOP), _CRASH_LOOP)
    reason, record = max((wait for wait in waits if wait[0] == kind), key=lambda wait: len(wait[1].message))
    image, name = _IMAGE.search(record.message), _CONTAINER.search(" ".join(r.message for _, r in waits))
    container = Container(
        name[1] if name else "",
        image[1] if image else "",
        reason == _CRASH_LOOP,
        False,
        reason,
        record.message,
    )
    return pod._replace(containers=(container,)), events


def _standing(oldest_first: list[tuple[str, Record]]) -> list[tuple[str, Record]]:
    """Drops what a later Pulled event outdates: that image's errors, and those of the steps before a pull."""
    kept: list[tuple[str, Record]] = []
    for reason, record in oldest_first:
        if reason == _PULLED:
            image = _IMAGE.findall(record.message)[:1]
            kept = [
                (earlier, said)
                for earlier, said in kept
                if earlier not in _OWN_REASON - {PodEvent.NO_PULL_SECRET}
                and not (earlier == "ErrImagePull" and _IMAGE.findall(said.message)[:1] in ([], image))
            ]
        else:
            kept.append((reason, record))
    return kept


def _with_messages(containers: Sequence[Container], waits: list[tuple[str, Record]]) -> tuple[Container, ...]:
    """`kubectl describe` has each container's reason. Messages are in events, which name no container."""
    said = list(dict.fromkeys(record.message for reason, record in waits if reason in CONFIG_WAITS))
    failing = [container for container in containers if container.waiting in CONFIG_WAITS]
    message = "; ".join(said[-len(failing) :])
    return tuple(each._replace(message=message) if each in failing else each for each in containers)
