"""Pods that have a node and have not started."""

from collections.abc import Collection, Sequence

from exporter.diagnose import causes
from exporter.diagnose.diagnosis import Finding
from exporter.diagnose.taints import DEAD_NODE_TAINTS, node_state
from exporter.values import Event, Node, Pod

KUBELET_EVENTS = {
    "FailedMount": causes.VOLUME_MOUNT,
    "FailedAttachVolume": causes.VOLUME_MOUNT,
    "FailedMapVolume": causes.VOLUME_MOUNT,
    "FailedCreatePodSandBox": causes.SANDBOX,
    "NetworkNotReady": causes.SANDBOX,
}
_KUBELET_EVENT_LIFETIME = 15 * 60
"""The kubelet keeps retrying, and its recorder lets one event through every five minutes."""

_CONTAINER_WAITS = {
    "ErrImagePull": causes.IMAGE_PULL,
    "ImagePullBackOff": causes.IMAGE_PULL,
    "ErrImageNeverPull": causes.IMAGE_PULL,
    "InvalidImageName": causes.IMAGE_PULL,
    "ImageInspectError": causes.IMAGE_PULL,
    "RegistryUnavailable": causes.IMAGE_PULL,
    "SignatureValidationFailed": causes.IMAGE_PULL,
    "CreateContainerConfigError": causes.CONTAINER_CONFIG,
    "CreateContainerError": causes.CONTAINER_CONFIG,
    "RunContainerError": causes.CONTAINER_CONFIG,
}
_DOWN_TAINTS = {"node.kubernetes.io/not-ready", *DEAD_NODE_TAINTS}


def node_trouble(node: Node | None, lifecycle_taints: Collection[str]) -> Finding | None:
    """A cordon or pressure keeps new pods away, but does not stop one that is already there."""
    if node is None:
        return Finding(causes.NODE_GONE)
    keys = {taint.key for taint in node.taints}
    if node.ready and not keys & _DOWN_TAINTS:
        return None
    starting = Finding(causes.STARTING)
    states = {node_state(key, lifecycle_taints) for key in keys}
    if starting in states and not keys & DEAD_NODE_TAINTS:
        return starting
    return Finding(causes.NOT_READY)


def startup_finding(pod: Pod, events: Sequence[Event], now: float) -> Finding:
    for wait in pod.container_waits:
        if wait in _CONTAINER_WAITS:
            return Finding(_CONTAINER_WAITS[wait])
    if pod.init_started:
        return Finding(causes.INIT_CONTAINERS)
    # Volumes are mounted before the sandbox is made, so a ready sandbox outdates both complaints.
    if not pod.sandbox_ready:
        for event in reversed(events):
            if event.reason in KUBELET_EVENTS and now - event.last < _KUBELET_EVENT_LIFETIME:
                return Finding(KUBELET_EVENTS[event.reason])
    return Finding(causes.CREATING)
