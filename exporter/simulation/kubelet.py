"""The kubelets: pods that were deleted stop, and those that have a node start and become ready."""

from collections.abc import Callable

from exporter.model import causes
from exporter.model.causes import Finding
from exporter.model.controllers import Member
from exporter.rules.framework.evidence import Blocker
from exporter.rules.volume_restrictions import ClaimHeld
from exporter.simulation.state import State

USUAL_START = 600
"""Seconds within which a pod that has its node usually becomes ready."""


def sync(state: State, *, pods_may_fail: bool, is_due: Callable[[Member], bool] = lambda _: True) -> None:
    cluster = state.cluster
    while cluster.stopping:
        if (pod := cluster.stopping.pop()).key not in cluster.owners:
            state.nodes.remove(pod)
            cluster.opened.add(pod.node)
            state.writes += 1
    stuck = {member.name for member in failing(state)} if pods_may_fail else ()
    for member in [each for each in state.members.values() if each.pod.node and not each.serves]:
        if member.name in stuck or not is_due(member):
            continue
        if not member.pod.terminating:
            if not disk_held_elsewhere(member, state):
                state.update_pod(member._replace(started=True, ready=True, ready_since=member.created))
        elif not state.snapshot.is_overdue(member.pod):
            state.remove_pod(member)


def failing(state: State) -> list[Member]:
    """The pods that have a node and will not become ready there, nor stop if their node is dead."""
    index, snapshot = state.nodes.index, state.snapshot
    dead = index.tainted(()).dead

    def fails(member: Member) -> bool:
        never_ready = member.crashes or (member.started and snapshot.now - member.created > USUAL_START)
        return bool(dead & index.named(member.pod.node)) or (never_ready and not member.pod.terminating)

    return [each for each in state.members.values() if each.pod.node and not each.serves and fails(each)]


def disk_held_elsewhere(member: Member, state: State) -> Blocker | None:
    """The kubelet's Multi-Attach error: a pod on another node still has one of this pod's disks."""
    pod = member.pod
    if member.started or Finding(causes.VOLUME_MOUNT) in state.assumed:
        return None
    for claim in state.volumes.attached_to_one_node(pod):
        holders = tuple(
            other
            for other in state.nodes.with_claim(pod.namespace, claim)
            if other.node != pod.node
            and (other.name not in state.members or state.members[other.name].started)
        )
        if holders:
            return Blocker(causes.VOLUME_MOUNT, ClaimHeld(0, claim, holders, for_one_pod=False))
    return None
