"""ReplicaSets and ReplicationControllers."""

from collections import Counter

from exporter.model.controllers import Controller, Member
from exporter.model.pods import PodInfo
from exporter.model.references import Workload
from exporter.simulation import filters
from exporter.simulation.state import State

_MOST_TRIED = 30


def sync(replica_set: Controller, state: State, successor: PodInfo | None = None) -> None:
    """During a rollout, `successor` is a pod of the new ReplicaSet."""
    active = state.active_pods_of(replica_set.key)
    for _ in range(0 if replica_set.key in state.backing_off else replica_set.replicas - len(active)):
        if not state.create_pod(new_pod(replica_set, state), replica_set.template):
            break
    if (surplus := len(active) - replica_set.replicas) > 0:
        for member in _first_to_go(active, state, successor)[:surplus]:
            state.delete_pod(member)


def missing(replica_set: Controller, state: State) -> int:
    return max(0, replica_set.replicas - available(replica_set, state))


def available(replica_set: Controller, state: State) -> int:
    return min(replica_set.replicas, sum(each.serves for each in state.pods_of(replica_set.key)))


def new_pod(controller: Controller, state: State) -> Member:
    owner = controller.owner if controller.owner and controller.kind == "ReplicaSet" else controller.reference
    workload = Workload(owner.kind.lower(), owner.name)
    member = state.new_pod(controller.template, state.new_name(owner.name), workload)
    return member._replace(owner=controller.key)


def _first_to_go(active: list[Member], state: State, successor: PodInfo | None) -> list[Member]:
    """The order in which the controller deletes pods.

    It breaks ties by age on a logarithmic scale, and then by UID. That order changes as pods age, so it
    is left to chance. At worst, the pods whose going makes no room for a successor go first.
    """
    on_same_node = Counter(each.pod.node for each in state.members.values() if not each.pod.terminating)
    scoring = state.cluster.scoring
    suitable = filters.suitable(successor, state) if successor and scoring.assumes_the_worst else 0

    def makes_room(pod: PodInfo) -> bool:
        node = suitable & state.nodes.index.named(pod.node)
        if not (node and successor) or len(active) > _MOST_TRIED:
            return bool(node)
        state.nodes.remove(pod)
        fits = filters.feasible(successor, state, suitable)
        state.nodes.add(pod)
        return bool(fits)

    def rank(member: Member) -> tuple[object, ...]:
        progress = bool(member.pod.node), member.started, member.ready
        age = member.ready_since * scoring.by_age
        return *progress, member.deletion_cost, -on_same_node[member.pod.node], makes_room(member.pod), age

    state.effort += len(active) // 10
    return sorted(scoring.in_any_order(active), key=rank)
