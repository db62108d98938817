"""Nodes that go: `kubectl drain`, which PodDisruptionBudgets hold up, and a loss, which nothing does."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cache
from itertools import chain

from exporter.model.changes import UpdateNodes
from exporter.model.controllers import Member, pods_in
from exporter.model.node_pools import NODE_POOL
from exporter.model.nodes import CORDON, Node
from exporter.model.policies import EVICTION, DisruptionBudget
from exporter.model.selectors import LabelPairs, matches
from exporter.rules.framework.node_index import NodeIndex
from exporter.simulation.records import RefusedEviction
from exporter.simulation.run import Run
from exporter.simulation.state import State

_Pods = list[tuple[State, Member]]


def must_leave(member: Member, nodes: Collection[str]) -> bool:
    pod = member.pod
    return pod.node in nodes and not (pod.terminating or pod.stays_with_its_node)


def lose(nodes: Collection[str], run: Run) -> None:
    """The Node objects are deleted, and their pods with them."""
    cluster, index = run.cluster, run.cluster.nodes.index
    for node in filter(None, map(index.node, nodes)):
        for pod in cluster.nodes.on(node.name):
            if pod.key not in cluster.owners:
                cluster.nodes.remove(pod)
        if pool := node.labels.get(NODE_POOL):
            cluster.pools.capacity[pool].subtract({**node.allocatable, **dict(node.capacity), "nodes": 1000})
    left = NodeIndex((node for node in index.members(index.all) if node.name not in nodes), index.conventions)
    cluster.nodes = cluster.nodes.changed(left, cluster.nodes.related)
    for state, member in _in_any_order(run, lambda each: each.pod.node in nodes):
        if still := _if_still_there(member, state):
            state.evict_pod(still, at_once=True)
            run.wait_for_next_eviction()


def drain(nodes: Collection[str], run: Run, *, heeds_budgets: bool = True) -> None:
    """Cordons all the nodes, and then retries each eviction for as long as anything moves."""
    run.take([UpdateNodes(tuple(nodes), _cordoned)], run.states[0])
    budgets, writes = _Budgets(run.states, heeds_budgets), -1
    for state in run.states:
        state.doubts.add_if_unread("poddisruptionbudgets")
        state.doubts.add(*_doubts_about_leaving(state, nodes))
    turns = defaultdict[str, _Pods](list)
    if run.timing.drains == "by name":
        turns.update({node: [] for node in sorted(nodes)})
    for state, member in _in_any_order(run, lambda each: must_leave(each, nodes)):
        turns["" if run.timing.drains == "at once" else member.pod.node].append((state, member))
    while writes != run.writes:
        writes = run.writes
        for node, pods in turns.items():
            turns[node] = [(state, each) for state, each in pods if not _evict(each, state, budgets, run)]
            run.come_to_rest()
    for state, member in chain.from_iterable(turns.values()):
        state.refused_evictions += filter(None, [budgets.refusal(state.members[member.name])])
    budgets.doubt_recoveries()


def with_status(budget: DisruptionBudget, pods: Sequence[Member]) -> DisruptionBudget:
    """For a budget so new that the disruption controller is yet to count its namespace's `pods`."""
    if budget.healthy is not None:
        return budget
    own = [each for each in pods if matches(budget.selector, each.pod.labels) and not each.pod.terminating]
    desired = pods_in(budget.min_available or "0", len(own), math.ceil)
    if budget.max_unavailable:
        desired = max(0, len(own) - pods_in(budget.max_unavailable, len(own), math.ceil))
    healthy = sum(each.serves for each in own)
    return budget._replace(
        healthy=healthy, desired_healthy=desired, disruptions_allowed=max(0, healthy - desired)
    )


def _doubts_about_leaving(state: State, nodes: Collection[str]) -> Iterator[str]:
    """What may keep the drain from ending, beside a budget."""
    index = state.nodes.index
    for member in state.snapshot.members:
        pod = member.pod
        if pod.node not in nodes or pod.stays_with_its_node:
            continue
        if index.tainted(()).dead & index.named(pod.node):
            yield f"{pod.node} is down, so its pods never stop, and the drain may never end. See --lose."
        elif state.snapshot.is_overdue(pod):
            yield f"{pod.name} is stuck terminating, and the drain would wait for it."
        elif member.finalizers:
            yield f"The drain would wait for its pods' finalizer {member.finalizers[0]}."
        # An Eviction has no labels of its own.
        yield from (
            f"The {each.name} may refuse to evict its pods."
            for each in state.policies.webhooks_for((), EVICTION)
        )


def _cordoned(node: Node) -> Node:
    return node if CORDON in node.taints else node._replace(taints=(*node.taints, CORDON))


def _in_any_order(run: Run, is_leaving: Callable[[Member], bool]) -> Sequence[tuple[State, Member]]:
    pods = [(state, each) for state in run.states for each in state.members.values() if is_leaving(each)]
    return run.cluster.scoring.in_any_order(pods)


def _if_still_there(original: Member, state: State) -> Member | None:
    """Its controller or the scheduler may have deleted it first."""
    member = state.members.get(original.name)
    return member if member and member.created == original.created else None


def _evict(original: Member, state: State, budgets: "_Budgets", run: Run) -> bool:
    if (member := _if_still_there(original, state)) is None:
        return True
    if not member.pod.terminating and budgets.refusal(member):
        return False
    state.evict_pod(member)
    run.wait_for_next_eviction()
    return True


class _Budgets:
    """The Eviction API. A budget starts from its status, and follows the pods that are simulated."""

    def __init__(self, states: Sequence[State], are_heeded: bool) -> None:
        by_namespace = defaultdict(list)
        for budget in states[0].nodes.cluster.all(DisruptionBudget).values() if are_heeded else ():
            by_namespace[budget.namespace].append(budget)

        @cache
        def selecting(namespace: str, labels: LabelPairs) -> list[DisruptionBudget]:
            return [each for each in by_namespace[namespace] if matches(each.selector, labels)]

        self._selecting = selecting
        self._workloads: dict[DisruptionBudget, list[State]] = defaultdict(list)
        for state in states:
            for budget in {budget for member in state.members.values() for budget in self._of(member)}:
                self._workloads[budget].append(state)
        self._at_first = {budget: self._serving(budget) for budget in self._workloads}

    def refusal(self, member: Member) -> RefusedEviction | None:
        if not (member.started and (budgets := self._of(member))):  # No budget guards a Pending pod.
            return None
        budget = budgets[0]
        gained = self._serving(budget) - self._at_first[budget]
        at_first, desired = budget.healthy or 0, budget.desired_healthy
        # With pods to spare and no disruption allowed, the controller could not count the expected ones.
        is_broken = at_first > desired and not budget.disruptions_allowed
        spare = gained + (budget.disruptions_allowed or at_first - desired)
        is_unguarded = not member.ready and (budget.always_evicts_unhealthy or (spare >= 0 and desired > 0))
        if budgets[1:] or not (is_unguarded or (spare > 0 and not is_broken)):
            return RefusedEviction(member.pod, budgets, at_first + gained)
        return None

    def doubt_recoveries(self) -> None:
        """The simulation makes every new pod ready, even one that replaces a pod which keeps failing."""
        for budget, states in self._workloads.items():
            evicted = [(state, m) for state in states for m in state.evicted if budget in self._of(m)]
            failing = next((member for _, member in evicted if member.crashes), None)
            for state, member in evicted if failing and not budget.disruptions_allowed else ():
                if failing and member.ready:
                    state.doubts.add(
                        f"The PodDisruptionBudget {budget.name} lets its pods go only if the replacement of "
                        f"{failing.name}, which is not ready now, becomes ready."
                    )

    def _of(self, member: Member) -> list[DisruptionBudget]:
        return self._selecting(member.pod.namespace, member.pod.labels)

    def _serving(self, budget: DisruptionBudget) -> int:
        members = (each for state in self._workloads[budget] for each in state.members.values())
        return sum(each.serves and budget in self._of(each) for each in members)
