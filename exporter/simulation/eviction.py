"""Other workloads' pods that must leave their nodes: whether they may, and where they go."""

from collections.abc import Iterator, Sequence

from exporter.model.pods import PodInfo
from exporter.model.policies import DisruptionBudget
from exporter.model.selectors import matches
from exporter.rules.framework.node_index import union
from exporter.simulation import filters
from exporter.simulation.devices import doubts_about_devices
from exporter.simulation.snapshot import Snapshot
from exporter.simulation.state import State


def budgets_of(pod: PodInfo, snapshot: Snapshot) -> list[DisruptionBudget]:
    budgets = snapshot.nodes.cluster.all(DisruptionBudget).values()
    return [b for b in budgets if b.namespace == pod.namespace and matches(b.selector, pod.labels)]


def is_protected(pod: PodInfo, snapshot: Snapshot) -> bool:
    return any(budget.disruptions_allowed < 1 for budget in budgets_of(pod, snapshot))


def move(pods: Sequence[PodInfo], state: State) -> None:
    """Evicts pods as a person would. A replacement is scheduled at once, and may get any feasible node."""
    for pod in (pod for pod in pods if not pod.terminating and pod.workload.type != "barepod"):
        successor = pod._replace(node="")
        # It has another name, so the devices of the pod that is still stopping are not its own.
        newcomer = successor._replace(name=f"{pod.name}-(new)") if pod.device_claims else successor
        places = filters.feasible(newcomer, state, filters.suitable(newcomer, state))
        state.places_of_moved[successor] = {node.name for node in state.nodes.index.members(places)}
    evict(pods, state)


def doubts_about_moved(state: State) -> Iterator[str]:
    """A moved pod's replacement may take the very room that the workload needs."""
    before = {(each.name, each.created, each.pod.node) for each in state.snapshot.members}
    needed = {m.pod.node for m in state.members.values() if (m.name, m.created, m.pod.node) not in before}
    for pod, places in state.places_of_moved.items():
        for node in sorted(places & needed):
            is_there = any(each.key == pod.key for each in state.nodes.on(node))
            if not (is_there or filters.feasible(pod, state, state.nodes.index.named(node))):
                where = "a new node" if node in state.cluster.new_nodes else node
                yield f"The replacement of {pod.namespace}/{pod.name} may take the room on {where}."
                break


def evict(pods: Sequence[PodInfo], state: State) -> None:
    """Takes the pods off their nodes, and finds each replacement a place on some other node."""
    index = state.nodes.index
    vacated = union(index.named(pod.node) for pod in pods)
    for pod in pods:
        if (member := state.members.get(pod.name)) and member.pod.key == pod.key:
            state.remove_pod(member)
        state.nodes.remove(pod)
        state.cluster.opened.add(pod.node)
        state.writes += 1
    for pod in filter(state.snapshot.is_overdue, pods):
        state.side_doubts.add(f"What keeps {pod.namespace}/{pod.name} from stopping is not known.")
    for pod in (pod for pod in pods if not pod.terminating):
        state.evictions.evicted.append(pod)
        _check_budgets(pod, state)
        name, successor = f"{pod.namespace}/{pod.name}", pod._replace(node="")
        elsewhere = filters.feasible(successor, state, filters.suitable(successor, state) & ~vacated)
        if pod.stays_with_its_node or not elsewhere:
            state.side_doubts.add(f"No other node is known to take {name}.")
            state.evictions.without_a_place.append(pod)
            if _would_preempt(pod, state):
                state.evictions.preempt_in_turn.append(pod)
            continue
        if shared := next((each.name for each in pod.device_claims if not each.template), None):
            state.side_doubts.add(
                f"The replacement of {name} may keep the ResourceClaim {shared} where it is."
            )
        elif pod.device_claims:
            state.side_doubts.add(*doubts_about_devices(successor, index.first(elsewhere).name, state))
        state.nodes.add(pod._replace(node=index.first(elsewhere).name))
        if pod.workload.type == "statefulset":
            state.side_doubts.add(
                f"{name} is made again only once it has gone, and may then take its old place."
            )


def _would_preempt(pod: PodInfo, state: State) -> bool:
    lowest = min([state.nodes.lowest_priority, *(each.pod.priority for each in state.members.values())])
    return pod.preempts and pod.priority > lowest and pod.workload.type != "barepod"


def _check_budgets(pod: PodInfo, state: State) -> None:
    state.side_doubts.add_if_unread("poddisruptionbudgets")
    budgets = budgets_of(pod, state.snapshot)
    for budget in budgets:
        taken = sum(budget in budgets_of(each, state.snapshot) for each in state.evictions.evicted)
        # The API server evicts no pod that two budgets select.
        if taken > budget.disruptions_allowed or len(budgets) > 1:
            name = f"{pod.namespace}/{pod.name}"
            state.side_doubts.add(
                f"The PodDisruptionBudget {budget.name} does not allow the eviction of {name}."
            )
