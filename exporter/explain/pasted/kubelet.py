"""Tells the kubelet's and the attach controller's messages by their words: a paste may lack the reason."""

import re
from collections.abc import Sequence

from exporter.diagnose.startup import CONFIG_WAITS, IMAGE_WAITS
from exporter.explain.pasted.records import Record
from exporter.values import Container, Event, Pod, PodEvent, Reference

_CRASH_LOOP, _PLACED = "CrashLoopBackOff", "Scheduled"
# The reason of an event, or of a container's wait. The first row that matches wins.
_WORDINGS = {
    PodEvent.FAILED_DEVICES: r"Failed to prepare dynamic resources|NodePrepareResources",
    PodEvent.FAILED_SANDBOX: r"(?:Failed (?:to )?create pod|failed to (?:setup network for|start)) sandbox",
    PodEvent.FAILED_CGROUP: r"unable to ensure pod container exists",
    PodEvent.NETWORK_NOT_READY: r"network is not ready",
    PodEvent.ATTACHED: r"AttachVolume\.Attach succeeded",
    PodEvent.FAILED_ATTACH: r"AttachVolume\.\w+ failed|Multi-Attach error",
    PodEvent.FAILED_MAP: r"MapVolume\.\w+ failed",
    PodEvent.FAILED_MOUNT: r"MountVolume\.\w+ failed|Unable to (?:attach or )?mount volumes",
    PodEvent.NO_PULL_SECRET: r"Unable to retrieve some image pull secrets",
    "ErrImagePull": (
        r"(?:Failed to (?:pull|pull and unpack|inspect)|Back-off pulling) image|pull access denied"
        r"|Failed to apply default image tag|is not present with pull policy of Never"
        rf"|\b(?:{'|'.join(sorted(IMAGE_WAITS))})\b"
    ),
    PodEvent.PULLING: r"^(?:Pulling|Successfully pulled) image ",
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
_NOBODY = Reference("", "", "", "")


def kubelet_reason(record: Record) -> str:
    """Empty if the words are not the kubelet's."""
    if record.reason in _OWN_REASON:
        return record.reason
    return next((reason for reason, pattern in _PATTERNS.items() if pattern.search(record.message)), "")


def as_kubelet_reported(pod: Pod, newest_first: Sequence[Record]) -> tuple[Pod, list[Event]]:
    """The pod with its containers' states, and its events, as the API would have them."""
    reasons = [(kubelet_reason(record), record) for record in reversed(newest_first)]
    waits = [(reason, record) for reason, record in reasons if reason not in {*_OWN_REASON, _PLACED}]
    events = [
        Event(_NOBODY, reason, record.message, "kubelet", -record.age, -record.age)
        for reason, record in reasons
        if reason in _OWN_REASON
    ]
    failures = [record for _, record in waits if record.message.startswith("Failed to pull")]
    events += [Event(_NOBODY, PodEvent.FAILED, each.message, "kubelet", 0, 0) for each in failures]
    if pod.containers:
        return pod._replace(containers=tuple(_with_message(each, waits) for each in pod.containers)), events
    if not waits and any(event.reason == PodEvent.NO_PULL_SECRET for event in events[-1:]):
        return pod._replace(containers=(Container("", waiting="ErrImagePull"),)), events
    if not waits:
        return pod, events
    # A back-off follows from another failure, if there is one, and the longest message says the most.
    reason, record = max(waits, key=lambda wait: (wait[0] != _CRASH_LOOP, len(wait[1].message)))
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


def _with_message(container: Container, waits: list[tuple[str, Record]]) -> Container:
    """`kubectl describe` prints why a container waits, but the words are only in the events."""
    said = [record.message for reason, record in waits if reason in CONFIG_WAITS]
    return container._replace(message=said[-1]) if said and container.waiting in CONFIG_WAITS else container
