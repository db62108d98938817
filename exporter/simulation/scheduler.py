"""kube-scheduler. Its scores are not simulated: it packs, or it spreads, and a fix must survive both."""

import json
from functools import lru_cache

from exporter.model.cluster import bound_claims_of
from exporter.model.controllers import Member
from exporter.model.nodes import NodeSet
from exporter.model.pod_selection import rules_of
from exporter.model.pods import PodInfo
from exporter.rules.framework.node_index import union
from exporter.rules.registry import READ_BY_RULES
from exporter.simulation import filters
from exporter.simulation.devices import doubts_about_devices
from exporter.simulation.modelled import doubts_about_pod
from exporter.simulation.preemption import preempt
from exporter.simulation.state import State

ELSEWHERE = "(another node)"
"""Stands for a node whose pods were not read, or which a person is to provide."""


class Scheduler:
    def __init__(self, state: State) -> None:
        self._state, self._others = state, list(state.snapshot.queue)
        self._last_choice = 0
        self.others_placed: list[PodInfo] = []

    def run(self) -> None:
        """One pass over the queue, by priority. Among equals, other workloads' waiting pods go first."""
        state, refused = self._state, set[object]()
        opened = union(map(state.nodes.index.named, state.opened))
        own = sorted((m for m in state.members.values() if m.is_unscheduled), key=lambda m: m.created)
        queue: list[tuple[PodInfo, Member | None]] = [(pod, None) for pod in self._others if opened]
        queue += ((member.pod, member) for member in own)
        state.opened.clear()
        for pod, member in sorted(queue, key=lambda each: -each[0].priority):
            equivalence_key = (
                pod.namespace,
                pod.needs,
                pod.labels,
                pod.claims,
                pod.device_claims,
                member is None,
            )
            if equivalence_key in refused:
                continue
            if not (self._schedule(member) if member else self._schedule_other(pod, opened)):
                refused.add(equivalence_key)

    def _schedule_other(self, pod: PodInfo, opened: NodeSet) -> bool:
        """Another workload's pod is tried only on nodes that changed: the real scheduler refused the rest."""
        state = self._state
        if node := self._choose(pod, filters.feasible(pod, state, opened & filters.suitable(pod, state))):
            state.nodes.add(pod._replace(node=node))
            self._others.remove(pod)
            self.others_placed.append(pod)
        return bool(node)

    def _schedule(self, member: Member) -> bool:
        state = self._state
        if node := ELSEWHERE if state.volumes.cluster.nodes is None else self._node_for(member):
            _note_doubts(member, node, state)
            state.update_pod(member._replace(pod=member.pod._replace(node=node)))
        return bool(node)

    def _node_for(self, member: Member) -> str:
        state, pod = self._state, member.pod
        suitable = filters.suitable(pod, state)
        if node := self._choose(pod, filters.feasible(pod, state, suitable)):
            return node
        if suitable and not suitable & state.nodes.read:
            state.doubts.add("It is meant for nodes whose pods were not read.")
            return ELSEWHERE
        if state.assumed:
            seen, blockers = filters.explained(pod, state)
            if not blockers:
                return state.nodes.index.first(seen.nodes).name if seen.nodes else ELSEWHERE
        return self._choose(pod, preempt(member, state, suitable))

    def _choose(self, pod: PodInfo, nodes: NodeSet) -> str:
        """Picks the least favourable of these nodes that can bind the claims. Empty if none can."""
        state, index = self._state, self._state.nodes.index
        while nodes:
            worst = _away_from_its_disks(pod, state, _in_the_smallest_domain(pod, state, nodes))
            later = worst >> self._last_choice << self._last_choice if state.spreads else 0
            node = index.first(later or worst)
            if state.volumes.bind_on(pod, node, index):
                self._last_choice = index.named(node.name).bit_length()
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


@lru_cache(maxsize=8)
def _os_of(spec: bytes) -> str:
    return str(json.loads(spec).get("os", {}).get("name", ""))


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
