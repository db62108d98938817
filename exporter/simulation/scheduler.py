"""kube-scheduler: its queue, and the way from a pod to a node."""

import json
import math
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from exporter.model.cluster import bound_claims_of
from exporter.model.controllers import Member
from exporter.model.nodes import NodeSet
from exporter.model.pod_selection import rules_of
from exporter.model.pods import PodInfo
from exporter.rules.framework.node_index import union
from exporter.rules.registry import READ_BY_RULES
from exporter.simulation import filters, nominations
from exporter.simulation.cluster_state import ClusterState
from exporter.simulation.devices import doubts_about_devices
from exporter.simulation.modelled import doubts_about_pod
from exporter.simulation.preemption import preempt
from exporter.simulation.state import State

ELSEWHERE = "(another node)"
"""Stands for a node whose pods were not read, or which a person is to provide."""


class _Queued(NamedTuple):
    rank: int
    age: float
    pod: PodInfo
    member: Member | None
    state: State

    @property
    def equivalence_key(self) -> Hashable:
        pod, is_another = self.pod, self.member is None
        nominated = self.state.cluster.nominated.get(pod.key)
        return pod.namespace, pod.needs, pod.labels, pod.claims, pod.device_claims, is_another, nominated


class Scheduler:
    def __init__(self, cluster: ClusterState, queue: Sequence[PodInfo]) -> None:
        self._cluster, self._others = cluster, list(queue)
        self._refused: set[Hashable] = set()
        """The equivalence classes that the last pass refused."""
        self.others_placed: list[PodInfo] = []

    def forget(self) -> None:
        self._refused.clear()

    def run(self, states: Sequence[State]) -> None:
        """One pass over the queue. Among equals, other workloads' waiting pods go first."""
        cluster, refused = self._cluster, set[Hashable]()
        opened = union(map(cluster.nodes.index.named, cluster.opened))
        cluster.opened.clear()
        queue = [_Queued(-pod.priority, -math.inf, pod, None, states[0]) for pod in self._others if opened]
        for state in states:
            waiting = (each for each in state.members.values() if each.is_unscheduled)
            queue += (_Queued(-m.pod.priority, m.created - state.began, m.pod, m, state) for m in waiting)
        for queued in self._in_turn(queue):
            (_, _, pod, member, state), key = queued, queued.equivalence_key
            if key in refused or state.gave_up or (member and member.name not in state.members):
                continue
            if member is None:
                is_placed = self._schedule_other(pod, state, opened)
            else:
                is_worth_trying = key not in self._refused or self._may_have_a_place(pod, state, opened)
                is_placed = is_worth_trying and self._schedule(state.members[member.name], state)
            if not is_placed and key == queued.equivalence_key:  # Or it has just preempted, as the next may.
                refused.add(key)
        self._refused = refused

    def _in_turn(self, queue: list[_Queued]) -> list[_Queued]:
        """By priority and age. But the pods that were refused return as their back-offs end, in any order."""
        queue.sort(key=lambda each: each.age)
        places = [place for place, each in enumerate(queue) if each.equivalence_key in self._refused]
        retried = self._cluster.scoring.in_any_order([queue[place] for place in places])
        for place, each in zip(places, retried, strict=True):
            queue[place] = each
        return sorted(queue, key=lambda each: each.rank)

    def _may_have_a_place(self, pod: PodInfo, state: State, opened: NodeSet) -> bool:
        """For a pod that was refused before. Like the scheduler's queueing hints, this spares retries."""
        infos = state.nodes
        depends_on_more = pod.needs.rules or pod.claims or pod.device_claims or any(infos.repelling(pod))
        return bool(
            depends_on_more or state.assumed or self._cluster.opened or opened & filters.suitable(pod, state)
        )

    def _schedule_other(self, pod: PodInfo, state: State, opened: NodeSet) -> bool:
        """Another workload's pod is tried only on nodes that changed: the real scheduler refused the rest."""
        if node := _choose(pod, filters.feasible(pod, state, opened & filters.suitable(pod, state)), state):
            state.nodes.add(pod._replace(node=node))
            self._others.remove(pod)
            self.others_placed.append(pod)
        return bool(node)

    def _schedule(self, member: Member, state: State) -> bool:
        with nominations.room_kept_from(member.pod, state):
            node = ELSEWHERE if state.volumes.cluster.nodes is None else _node_for(member, state)
        if node:
            _note_doubts(member, node, state)
            state.update_pod(member._replace(pod=member.pod._replace(node=node)))
        else:
            nominations.give_up_if_in_vain(member.name, state)
        return bool(node)


def _node_for(member: Member, state: State) -> str:
    pod, scoring = member.pod, state.cluster.scoring
    suitable = filters.suitable(pod, state)
    index = state.nodes.index
    tries = [suitable & index.named(member.nominated_node)] if pod.key in state.cluster.nominated else []
    for among in dict.fromkeys([*tries, scoring.scored(pod, suitable, index), suitable]):
        if node := _choose(pod, filters.feasible(pod, state, among), state):
            return node
    if suitable and not suitable & state.nodes.read:
        state.doubts.add("It is meant for nodes whose pods were not read.")
        return ELSEWHERE
    if state.assumed:
        seen, blockers = filters.explained(pod, state)
        if not blockers:
            return index.first(seen.nodes).name if seen.nodes else ELSEWHERE
    return _choose(pod, preempt(member, state, suitable), state)


def _choose(pod: PodInfo, nodes: NodeSet, state: State) -> str:
    """Picks one of these nodes that can bind the claims. Empty if none can."""
    scoring, index = state.cluster.scoring, state.nodes.index
    while nodes:
        among = nodes
        if scoring.assumes_the_worst:
            among = _away_from_its_disks(pod, state, _in_the_smallest_domain(pod, state, nodes))
        state.effort += scoring.effort(among)
        node = scoring.best(pod, among, state.nodes)
        if state.volumes.bind_on(pod, node, index):
            return node.name
        nodes &= ~index.named(node.name)
    return ""


def _note_doubts(member: Member, node: str, state: State) -> None:
    doubts = state.doubts
    doubts.add_if_unread("nodes", "pods", "queue", "labels")
    doubts.add(*doubts_about_pod(member.spec))
    unread = (kind for kind in READ_BY_RULES if kind not in state.nodes.cluster.objects)
    doubts.add(*(f"The {kind.__name__} objects were not read." for kind in unread))
    if member.pod.claims:
        doubts.add_if_unread("csinodes", "persistentvolumeclaims")
    if bound_claims_of(member.pod, state.volumes.cluster) is None:
        doubts.add("Its claims or their volumes were not read.")
    if member.pod.device_claims:
        doubts.add(*doubts_about_devices(member.pod, node, state))
    if (chosen := state.nodes.index.node(node)) is None:
        return
    if not chosen.ready:
        doubts.add(f"It may be given {node}, which is not ready.")
    if (wanted := _os_of(member.spec)) and wanted != chosen.labels.get("kubernetes.io/os", wanted):
        doubts.add(f"It is for {wanted}, and may be given {node}, whose kubelet would reject it.")


def _os_of(spec: bytes) -> str:
    return str(json.loads(spec).get("os", {}).get("name", "")) if b'"os"' in spec else ""


def _in_the_smallest_domain(pod: PodInfo, state: State, nodes: NodeSet) -> NodeSet:
    """The worst case for the first pod with affinity to its own kind: the rest must fit in its domain."""
    infos, index = state.nodes, state.nodes.index

    def places(domain: NodeSet) -> int:
        requests = [(name, amount) for name, amount in pod.requests.items() if amount]
        return sum(min(infos.free(node, name) // n for name, n in requests) for node in index.members(domain))

    for rule in rules_of(pod, "affinity"):
        if not infos.selected_by(rule, pod.namespace):
            domains = filter(None, (each & nodes for each in index.domains(rule.topology_key).values()))
            nodes = min(domains, key=places, default=nodes)
    return nodes


def _away_from_its_disks(pod: PodInfo, state: State, nodes: NodeSet) -> NodeSet:
    """The worst case, since the scheduler does not know where a disk is attached."""
    for claim in state.volumes.attached_to_one_node(pod):
        holders = state.nodes.with_claim(pod.namespace, claim)
        nodes = nodes & ~union(state.nodes.index.named(each.node) for each in holders) or nodes
    return nodes
