"""What the VolumeAttachments say about the disks of a pod that has a node and does not start."""

import re
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple

from exporter.model import causes
from exporter.model.pods import PodInfo
from exporter.model.storage import Attachment, Claim, Volume
from exporter.model.text import age, pod_list, quoted
from exporter.rules.framework.addons import storage_driver, trouble_of
from exporter.rules.framework.cure import Cure
from exporter.rules.framework.cure_context import CureContext
from exporter.rules.framework.evidence import Description
from exporter.rules.framework.pending_pod import PendingPod
from exporter.rules.framework.pod_status import why_idle

ATTACHED_ELSEWHERE = r"Multi-Attach|Waiting for detach"
"""The attach controller's words in older and newer releases. It says them once, and the event expires."""
_OF_ATTACHING = rf"(?i:attach)|{ATTACHED_ELSEWHERE}"
_OUT_OF_SERVICE = "node.kubernetes.io/out-of-service"
_MOST_DESCRIBED = 3


class _NodeState(Enum):
    UNKNOWN = auto()
    READY = auto()
    DOWN = auto()
    GONE = auto()


class _Held(NamedTuple):
    """A claim whose disk only one node can have, and another node has."""

    claim: str
    attachment: Attachment
    state: _NodeState
    users: Sequence[PodInfo] | None
    """The pods on that node that use the claim. `None` if they were not read."""


def is_about_attaching(messages: Sequence[str]) -> bool:
    return any(re.search(_OF_ATTACHING, each) for each in messages)


def behind_its_attachments(messages: Sequence[str], pending: PendingPod) -> Description | None:
    """`messages` are what the answer quotes already."""
    found = [_describe(each, pending) for each in _held_elsewhere(pending)][:_MOST_DESCRIBED]
    for claim, attachment in list(_failing_here(pending))[:_MOST_DESCRIBED]:
        if not any(attachment.attach_error in each for each in messages):
            text = f"The disk of its claim {claim} cannot be attached to {attachment.node}."
            step = f"Correct what {attachment.driver} reports."
            found.append(Description(f"{text} {_says(attachment, attachment.attach_error)}", step))
    steps = filter(None, (each.step for each in found))
    return Description(" ".join(each.text for each in found), next(steps, "")) if found else None


def is_held_elsewhere(pending: PendingPod) -> bool:
    return any(_held_elsewhere(pending))


def needs_a_person(pending: PendingPod) -> bool:
    """Whether a disk is held by more than an ordinary detach that is under way."""
    return any(_failing_here(pending)) or _will_not_detach(pending)


def is_the_platforms(pending: PendingPod) -> bool:
    """Whether a node that is down, or a driver that fails, keeps the pod's disk from it."""
    is_setting_up = pending.diagnosis.finding.cause in {causes.VOLUME_MOUNT, causes.CREATING}
    return is_setting_up and _will_not_detach(pending)


def with_its_risk(ctx: CureContext) -> Iterator[Cure]:
    """The step, with the cost of a forced detach, where it may come to that."""
    if _will_not_detach(ctx.pending):
        yield ctx.as_described()._replace(cost="A forced detach can corrupt data if the other machine runs.")


def awaited_detaches(pending: PendingPod) -> Iterator[str]:
    for each in list(_held_elsewhere(pending))[:_MOST_DESCRIBED]:
        yield f"The disk of its claim {each.claim} must be detached from {each.attachment.node}."


def step_for_a_node_that_is_down(node: str) -> str:
    return (
        f"Bring {node} back, or make sure that its machine is powered off and only then taint it "
        f"{_OUT_OF_SERVICE}. That detaches its disks by force, which can corrupt their data if the machine "
        "still runs."
    )


def _will_not_detach(pending: PendingPod) -> bool:
    """A pod on a node that is down keeps its disk even where no VolumeAttachment shows that."""
    infos, volumes, own = (
        pending.details.infos,
        pending.cluster.volumes or {},
        pending.pod and pending.pod.node,
    )
    nodes = {
        pod.node
        for name, claim in pending.claims.items()
        if infos and claim and (volume := volumes.get(claim.volume)) and volume.attaches_to_one_node
        for pod in infos.with_claim(pending.namespace, name)
        if pod.node != own
    }
    held = list(_held_elsewhere(pending))
    states = {_state_of(name, pending) for name in nodes} | {each.state for each in held}
    return any(each.attachment.detach_error for each in held) or bool(
        states & {_NodeState.DOWN, _NodeState.GONE}
    )


def _unattached(pending: PendingPod) -> Iterator[tuple[str, Claim, list[Attachment]]]:
    """Each claim whose disk the pod's own node does not have yet, with the disk's attachments."""
    pod, attachments = pending.pod, pending.details.background.attachments
    for name, claim in pending.claims.items() if attachments else ():
        if pod and claim and claim.volume:
            own = [each for each in attachments if each.volume == claim.volume]
            if not any(each.node == pod.node and each.attached and not each.deleted for each in own):
                yield name, claim, sorted(own)


def _failing_here(pending: PendingPod) -> Iterator[tuple[str, Attachment]]:
    for name, _, attachments in _unattached(pending):
        for each in attachments:
            if pending.pod and each.node == pending.pod.node and each.attach_error:
                yield name, each


def _held_elsewhere(pending: PendingPod) -> Iterator[_Held]:
    infos, volumes = pending.details.infos, pending.cluster.volumes or {}
    for name, claim, attachments in _unattached(pending):
        for each in attachments if _is_for_one_node(claim, volumes.get(claim.volume)) else ():
            if pending.pod and each.node != pending.pod.node:
                users = [
                    pod
                    for pod in (infos.with_claim(pending.namespace, name) if infos else ())
                    if pod.node == each.node
                ]
                is_read = infos and infos.read & pending.index.named(each.node)
                is_known = users or (is_read and "pods" not in pending.details.policies.unread)
                yield _Held(name, each, _state_of(each.node, pending), users if is_known else None)


def _is_for_one_node(claim: Claim, volume: Volume | None) -> bool:
    """The attach controller goes by the volume's access modes."""
    modes = volume.spec.access_modes if volume else claim.request.access_modes
    return bool(modes) and {"ReadWriteMany", "ReadOnlyMany"}.isdisjoint(modes)


def _state_of(name: str, pending: PendingPod) -> _NodeState:
    index = pending.index
    if node := index.node(name):
        is_up = node.ready and not index.named(name) & index.tainted(()).dead
        return _NodeState.READY if is_up else _NodeState.DOWN
    return _NodeState.UNKNOWN if pending.cluster.nodes is None else _NodeState.GONE


def _describe(held: _Held, pending: PendingPod) -> Description:
    attachment = held.attachment
    how = "is still attached to" if attachment.attached or attachment.deleted else "is being attached to"
    sentences = [f"The disk of its claim {held.claim} {how} {attachment.node}{_about_the_node(held)}."]
    if held.users:
        sentences.append(f"It is in use by {pod_list(held.users)}{_about_its_user(held, pending)}.")
    deletion = "is not being deleted"
    if attachment.deleted:
        deletion = f"has been waiting to be deleted for {age(pending.details.now - attachment.deleted)}"
    sentences.append(f"The VolumeAttachment {attachment.name} {deletion}.")
    if error := attachment.detach_error or ("" if attachment.attached else attachment.attach_error):
        sentences.append(_says(attachment, error))
    words = Description(" ".join(sentences), _step(held, pending))
    is_silent = attachment.deleted and not attachment.detach_error
    return words.with_cause(trouble_of(storage_driver(attachment.driver), pending) if is_silent else None)


def _about_the_node(held: _Held) -> str:
    return {
        _NodeState.UNKNOWN: "",
        _NodeState.READY: f", which is ready{' and runs no pod that uses it' if held.users == [] else ''}",
        _NodeState.DOWN: ", which is not ready",
        _NodeState.GONE: ", which no longer exists as a node",
    }[held.state]


def _about_its_user(held: _Held, pending: PendingPod) -> str:
    if held.state is not _NodeState.READY or not held.users:
        return ""
    if held.users[0].key in pending.details.old_pods:
        return ", which its RollingUpdate keeps until this pod is ready"
    return f", which is {idle}" if (idle := why_idle(held.users[0], pending)) else ""


def _says(attachment: Attachment, error: str) -> str:
    return f"The driver {attachment.driver} says: {quoted(error)}"


def _step(held: _Held, pending: PendingPod) -> str:
    """Never a command: only a person can know that the other machine has stopped writing."""
    attachment, name = held.attachment, held.attachment.node
    by_force = (
        "Detach the disk by force, or remove the VolumeAttachment's finalizer, only once you are sure that "
        f"{name} is powered off or has unmounted it: otherwise its data can be corrupted."
    )
    if attachment.detach_error:
        return f"Correct what keeps {attachment.driver} from detaching the disk from {name}. {by_force}"
    if attachment.deleted:
        return f"Check the controller of {attachment.driver}, which is to detach the disk. {by_force}"
    node = pending.index.node(name)
    if held.state is _NodeState.DOWN and node and all(each.key != _OUT_OF_SERVICE for each in node.taints):
        return step_for_a_node_that_is_down(name)
    if held.state in {_NodeState.DOWN, _NodeState.GONE}:
        return (
            f"Make sure that the machine of {name} is powered off. The attach controller usually lets go of "
            "the disk within 6 minutes once no pod there uses it; if it does not, read the log of "
            f"kube-controller-manager. {by_force}"
        )
    if held.users == []:
        return f"Check the kubelet of {name}, which must unmount the disk before it is detached. {by_force}"
    return "The disk is free once its pod on that node has gone. A rollout needs the Recreate strategy."
