"""The scheduler's choice of victims."""

from itertools import islice

from exporter.model.controllers import Member
from exporter.model.nodes import Node, NodeSet
from exporter.model.pods import PodInfo
from exporter.model.quantities import total_of
from exporter.simulation import filters
from exporter.simulation.eviction import evict, is_protected
from exporter.simulation.nominations import nominate
from exporter.simulation.state import State

_MOST_CANDIDATES = 20


def preempt(member: Member, state: State, suitable: NodeSet) -> NodeSet:
    """Evicts the victims, and returns their node if it has room at once."""
    pod, infos = member.pod, state.nodes
    if not pod.preempts or pod.priority <= infos.lowest_priority:
        return 0
    if member.nominated_node and any(each.terminating for each in infos.on(member.nominated_node)):
        return 0  # It waits for its earlier victims to stop.
    nodes = [node for node in infos.index.members(suitable & infos.read) if _may_help(pod, node, state)]
    tried = ((node.name, _victims(pod, node, state)) for node in state.cluster.scoring.in_any_order(nodes))
    helping = ((_cost(victims, state), name, victims) for name, victims in tried if victims)
    if not (choices := list(islice(helping, _MOST_CANDIDATES))):
        return 0
    if nodes[_MOST_CANDIDATES:]:
        state.side_doubts.add(f"The scheduler may choose its victims on any of {len(nodes):,} nodes.")
    # A pod that is stopping costs as much as one that is not, and the scheduler may pass it over.
    least, name, victims = min(choices, key=lambda c: (c[0], all(each.terminating for each in c[2])))
    if state.cluster.victims_take_time:
        evict([each for each in victims if not _evict_from_its_workload(each, state)], state)
        state.evictions.preempted += (each for each in victims if not each.terminating)
        nominate(member, name, state)
        return 0
    # Otherwise, among several workloads victims go at once, which stands for a nomination.
    waits = state.cluster.snapshot_of is None
    is_own = {each: waits and state.cluster.owners.get(each.key) is state for each in victims}
    for each in filter(is_own.get, victims):  # A new revision that has a higher priority evicts the old one.
        state.delete_pod(state.members[each.name])
    if any(is_own[each] or each.terminating for each in victims):
        state.update_pod(member._replace(nominated_node=name))
    victims = [each for each in victims if not (is_own[each] or each.terminating)]
    _note_ties(pod, [(node, found) for cost, node, found in choices if cost == least], victims, state)
    state.evictions.repellers += (
        each for _, pods in infos.repelling(pod) for each in pods if each in victims
    )
    evict([each for each in victims if not _evict_from_its_workload(each, state)], state)
    state.evictions.preempted += victims
    for each in (each for each in victims if each.workload.type == "barepod"):
        state.side_doubts.add(f"No controller would make {each.namespace}/{each.name} again.")
    return filters.feasible(pod, state, infos.index.named(name))


def _evict_from_its_workload(pod: PodInfo, state: State) -> bool:
    """False if the run does not simulate other workloads."""
    cluster = state.cluster
    if pod.key not in cluster.owners and cluster.snapshot_of and (snapshot := cluster.snapshot_of(pod)):
        State(snapshot, cluster)
    if owner := cluster.owners.get(pod.key):
        owner.evict_pod(owner.members[pod.name], at_once=not cluster.victims_take_time)
    return bool(owner)


def _note_ties(
    pod: PodInfo, best: list[tuple[str, list[PodInfo]]], victims: list[PodInfo], state: State
) -> None:
    """Among pods of equal priority the scheduler goes by start time, so any of them may be a victim."""
    tied = [
        each
        for node, found in best
        for each in state.nodes.on(node)
        if each.workload != pod.workload and each not in victims and not each.terminating
        if each.priority in {victim.priority for victim in found} and each.requests.keys() > {"pods"}
    ]
    state.evictions.equally_likely += tied
    if {each.workload for each in tied} - {each.workload for each in victims}:
        state.side_doubts.add(
            "The scheduler may as well evict other pods, for which no place was looked for."
        )


def _lower(pod: PodInfo, node: Node, state: State) -> list[PodInfo]:
    return [each for each in state.nodes.on(node.name) if each.priority < pod.priority]


def _may_help(pod: PodInfo, node: Node, state: State) -> bool:
    """Whether the node has pods of lower priority, and would have room without them."""
    if not (lower := _lower(pod, node, state)):
        return False
    freed = total_of(each.requests.items() for each in lower)
    return all(state.nodes.free(node, name) + freed[name] >= amount for name, amount in pod.requests.items())


def _victims(pod: PodInfo, node: Node, state: State) -> list[PodInfo]:
    """As the scheduler does: removes every lower-priority pod, and then reprieves as many as still leave
    room, beginning with those that a PodDisruptionBudget protects and those of the highest priority.

    It does not count on their devices, and so never preempts for one.
    """
    lower = state.cluster.scoring.in_any_order(_lower(pod, node, state))
    here, victims = state.nodes.index.named(node.name), []
    for each in lower:
        state.nodes.remove(each, with_devices=False)
    helps = filters.feasible(pod, state, here)
    for each in sorted(
        lower, key=lambda each: (not is_protected(each, state.snapshot), *_importance(each, state))
    ):
        state.nodes.add(each, with_devices=False)
        if helps and not filters.feasible(pod, state, here):
            state.nodes.remove(each, with_devices=False)
            victims.append(each)
    for each in victims:
        state.nodes.add(each, with_devices=False)
    return victims


def _importance(pod: PodInfo, state: State) -> tuple[int, float]:
    """The most important first."""
    return -pod.priority, state.cluster.scoring.start_of(pod)


def _cost(victims: list[PodInfo], state: State) -> tuple[float, ...]:
    """The order in which the scheduler prefers nodes for preemption, the lowest first."""
    priorities = [each.priority for each in victims]
    protected = sum(is_protected(each, state.snapshot) for each in victims)
    _, began = min(_importance(each, state) for each in victims)
    return protected, max(priorities), len(victims), sum(priorities), -began
