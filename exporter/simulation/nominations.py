"""The room that the scheduler keeps for a pod while its victims stop."""

from collections.abc import Iterator
from contextlib import contextmanager

from exporter.model.controllers import Member
from exporter.model.pods import PodInfo
from exporter.simulation.state import State


@contextmanager
def room_kept_from(pod: PodInfo, state: State) -> Iterator[None]:
    """Meanwhile the nominated pods count as being on their nodes, but for those of a lower priority."""
    others = (each for each in state.cluster.nominated.values() if each.key != pod.key)
    kept = [each for each in others if each.priority >= pod.priority]
    for each in kept:
        state.nodes.add(each, with_devices=False)
    yield
    for each in kept:
        state.nodes.remove(each, with_devices=False)


def nominate(member: Member, node: str, state: State) -> None:
    """Pods of a lower priority lose their nomination for that node."""
    cluster = state.cluster
    for each in list(cluster.nominated.values()):
        if each.node == node and each.priority < member.pod.priority:
            owner = cluster.owners[each.key]
            owner.update_pod(owner.members[each.name]._replace(nominated_node=""))
    state.update_pod(member._replace(nominated_node=node))


def give_up_if_in_vain(name: str, state: State) -> None:
    """For a pod that has found no node although its victims have gone."""
    member = state.members[name]
    pod = state.cluster.nominated.get(member.pod.key)
    if pod and not any(each.terminating for each in state.nodes.on(pod.node)):
        state.update_pod(member._replace(nominated_node=""))
