"""cluster-autoscaler: adds copies of a group's node for the pods that would fit on one."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from exporter.model.labels import HOSTNAME
from exporter.model.node_pools import EXPENDABLE
from exporter.model.pods import PodInfo
from exporter.model.quantities import total_of
from exporter.model.selectors import matches
from exporter.rules.framework.node_infos import NodeInfos
from exporter.simulation import filters
from exporter.simulation.actions import with_copies
from exporter.simulation.scheduler import Scheduler
from exporter.simulation.state import State


class Group(NamedTuple):
    name: str
    """In words, to follow "from"."""
    likes: tuple[str, ...]
    """A node of each of its zones."""
    room: int
    """How many more nodes it may have."""


_Waiting = list[tuple[PodInfo, State]]


class ClusterAutoscaler:
    def __init__(self, groups: Sequence[Group], real: NodeInfos, least_priority: float = EXPENDABLE) -> None:
        self._groups, self._real, self._least_priority = groups, real, least_priority
        self._room = {group: group.room for group in groups}
        self.added = Counter[str]()
        """How many nodes it has added that got a pod, by the node that they copy."""

    def run(self, states: Sequence[State], scheduler: Scheduler) -> bool:
        """Tries each group once. True if some pod got a node."""
        before = self.added.total()
        for group, like in ((each, like) for each in self._groups for like in each.likes):
            if self._room[group] > 0 and (waiting := self._waiting(states)):
                number = min(self._room[group], self._nodes_for(waiting, like, states[0]))
                self._add(group, like, number, states, scheduler)
        return self.added.total() > before

    def _waiting(self, states: Sequence[State]) -> list[_Waiting]:
        """By equivalence class."""
        found: dict[Hashable, _Waiting] = defaultdict(list)
        for state in states:
            for member in state.members.values():
                pod = member.pod
                if member.is_unscheduled and member.owner not in state.disregarded:
                    found[pod.namespace, pod.needs, pod.labels, pod.claims].append((pod, state))
        return [pods for pods in found.values() if pods[0][0].priority >= self._least_priority]

    def _nodes_for(self, waiting: list[_Waiting], like: str, state: State) -> int:
        """A lower bound on the copies of `like` that the pods which fit on one would need."""
        before, name = state.nodes, state.new_name(like)
        state.nodes = infos = with_copies(before, like, [name], source=self._real)
        here = infos.index.named(name)

        def fits(pod: PodInfo, its: State) -> bool:
            return bool(filters.feasible(pod, its, here & filters.suitable(pod, its)))

        # A rule about zones may let only one more pod into this one.
        taken = [
            [pod for pod, _ in pods[: 1 if pods[0][0].needs.has_rules_beyond_the_node else None]]
            for pods in waiting
            if fits(*pods[0])
        ]
        state.nodes, node = before, infos.index.first(here)
        requested = total_of(pod.requests.items() for pods in taken for pod in pods)
        by_room = (math.ceil(amount / infos.free(node, each)) for each, amount in requested.items() if amount)
        return max([*by_room, *(len(pods) for pods in taken if _is_alone_on_its_node(pods[0]))], default=0)

    def _add(
        self, group: Group, like: str, number: int, states: Sequence[State], scheduler: Scheduler
    ) -> None:
        if not number:
            return
        cluster, names = states[0].cluster, [states[0].new_name(like) for _ in range(number)]
        cluster.nodes = with_copies(cluster.nodes, like, names, source=self._real)
        cluster.opened.update(names)
        cluster.launched |= dict.fromkeys(names, group.name)
        states[0].effort += cluster.nodes.index.all.bit_length() // 10
        scheduler.run(states)
        used = sum(not all(pod.stays_with_its_node for pod in cluster.nodes.on(name)) for name in names)
        self.added[like] += used
        # Nodes that the scheduler has not used show that more of them would not help.
        self._room[group] = self._room[group] - number if used else 0


def _is_alone_on_its_node(pod: PodInfo) -> bool:
    apart = (
        rule for rule in pod.needs.rules if rule.kind == "anti_affinity" and rule.topology_key == HOSTNAME
    )
    return bool(pod.needs.host_ports) or any(matches(rule.selector, pod.labels) for rule in apart)
