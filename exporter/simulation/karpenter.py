"""Karpenter: launches a node from a NodePool for the pods that the scheduler cannot place.

`simulate` runs it wherever the cluster has NodePools. `Outcome.launched` then says which pools the pods need,
and `Outcome.stuck` why no pool takes the rest.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence

from exporter.model.changes import SetPoolLimits
from exporter.model.controllers import Member
from exporter.model.labels import HOSTNAME
from exporter.model.node_pools import NODE_POOL, NodeClaim
from exporter.model.nodes import Node
from exporter.model.pods import PodInfo
from exporter.model.quantities import Amounts
from exporter.rules.filtering import Fit, funnel, pre_filter
from exporter.rules.framework.evidence import Blocker
from exporter.rules.framework.node_index import NodeIndex
from exporter.rules.framework.pool_evidence import about_pools
from exporter.rules.node_pools import obstacles
from exporter.rules.node_pools.blockers import (
    bearing_on,
    may_get_a_node,
    of_the_pod_itself,
    with_nearest_pool,
    with_pools,
)
from exporter.rules.node_pools.limits import AtLimit, at_limit, in_order, static
from exporter.rules.node_pools.offer import Demand, Offer, demand_of, offers, over_limits
from exporter.rules.node_pools.pools import pools_in
from exporter.rules.node_pools.template import known_allocatable, nearest_node, renamed, residents, templates
from exporter.simulation import filters
from exporter.simulation.scheduler import ELSEWHERE
from exporter.simulation.state import State


class Karpenter:
    def __init__(self, state: State) -> None:
        self._state, self._real = state, state.snapshot.nodes
        self._pools = pools_in(self._real.cluster)
        self._failing = dict(state.snapshot.failing_pools)
        use = state.cluster.pools
        self._limits, self._scaled, self._added, self._taken = (
            use.limits,
            use.replicas,
            use.capacity,
            use.claims,
        )
        for pool in self._pools:
            self._limits.setdefault(pool.name, dict(pool.spec.limits))
        self._offers: dict[Demand, list[Offer]] = {}
        self._latest: dict[Demand, str] = {}
        """The last node that was launched for each kind of pod."""
        self.launched = Counter[str]()

    def set_limits(self, action: SetPoolLimits) -> None:
        name = action.pool
        self._limits[name].update(action.limits)
        if name in self._failing and isinstance(self._failing[name].evidence, AtLimit):
            del self._failing[name]
        for pool in self._pools:
            if pool.name == name and action.replicas is not None:
                self._scaled[name] = action.replicas - (pool.spec.replicas or 0) - self.launched[name]

    def run(self) -> None:
        """Launches nodes for the first kind of pod that a pool takes."""
        state, waiting = self._state, defaultdict(list)
        for member in state.members.values():
            if member.is_unscheduled and member.owner not in state.disregarded:
                waiting[member.pod.needs, member.pod.claims].append(member)
        for members in waiting.values():
            pod = members[0].pod
            if (demand := self._demand(pod)) is None:
                continue
            if state.assumed and self._is_assumed_cured(pod, demand):
                for member in members:
                    state.update_pod(member._replace(pod=member.pod._replace(node=ELSEWHERE)))
                return
            if self._is_idle(self._latest.get(demand)) or self._is_held(pod):
                continue
            if any(self._launch(each, demand, members) for each in self._suiting(demand)):
                state.writes += 1
                return

    def corrected(self, pod: PodInfo, fit: Fit, blockers: Sequence[Blocker]) -> tuple[Blocker, ...]:
        """A stuck pod's blockers on the present nodes, as judged against the pools."""
        found = self._judged(pod, fit, blockers)
        return tuple(each for each in found if each.finding not in self._state.assumed) or tuple(blockers)

    def _judged(self, pod: PodInfo, fit: Fit, blockers: Sequence[Blocker]) -> Sequence[Blocker]:
        state, demand = self._state, self._demand(pod)
        if demand is None or not may_get_a_node(pod.needs, blockers):
            return blockers
        if suiting := bearing_on(blockers, self._suiting(demand), self._real.index):
            found = in_order(filter(None, map(self._obstacle, suiting)))
            return with_pools(blockers, found, suiting[0]) or blockers
        index = state.nodes.index
        candidates = funnel(fit.narrowing, filters.constraints(pod, state), index).candidates
        return with_nearest_pool(blockers, self._offers[demand], candidates, index)[0]

    def _demand(self, pod: PodInfo) -> Demand | None:
        state = self._state
        demand = None if filters.constraints(pod, state).pinned else demand_of(pod, state.volumes.cluster)
        if demand and demand not in self._offers:
            self._offers[demand] = offers(self._pools, demand, self._real.index)
        return demand

    def _suiting(self, demand: Demand) -> list[Offer]:
        return [each for each in self._offers[demand] if not each.mismatches]

    def _is_held(self, pod: PodInfo) -> bool:
        return bool(pre_filter(pod, self._state.nodes))

    def _is_idle(self, node: str | None) -> bool:
        """If the scheduler has not used the last node, it would not use another."""
        return node is not None and all(pod.stays_with_its_node for pod in self._state.nodes.on(node))

    def _is_assumed_cured(self, pod: PodInfo, demand: Demand) -> bool:
        """Whether a person's steps, which cannot be simulated, would let some pool take the pod."""
        state = self._state
        fit, blockers = filters.explained(pod, state)
        found = self._judged(pod, fit, (*blockers, *(b for b in fit.blockers if b not in blockers)))
        suiting, cured = self._suiting(demand), [each.finding in state.assumed for each in about_pools(found)]
        if of_the_pod_itself(blockers):
            return False
        if suiting and self._is_held(pod) and not all(map(self._obstacle, suiting)):
            return True
        return any(cured) if suiting else bool(cured) and all(cured)

    def _used(self, offered: Offer) -> dict[str, int]:
        used = Counter(offered.used(self._real.index))
        used.update(self._added[offered.pool.name])
        return dict(used)

    def _obstacle(self, offered: Offer) -> Blocker | None:
        spec = offered.pool.spec
        if found := obstacles.not_ready(spec) or self._failing.get(spec.name):
            return found
        if spec.replicas is not None:
            return None if self._scaled.get(spec.name, 0) > 0 else static(spec)
        limits = self._limits[spec.name]
        return obstacles.not_joining(offered, self._state.snapshot.now) or at_limit(
            offered, limits, self._used(offered), self._real.index
        )

    def _launch(self, offered: Offer, demand: Demand, members: list[Member]) -> bool:
        spec, pod, now = offered.pool.spec, members[0].pod, self._state.snapshot.now
        if spec.name not in self._failing and not obstacles.not_joining(offered, now):
            # The NodeClaims under way already count against the limits.
            for claim in (each for each in offered.launching() if each not in self._taken):
                self._taken.add(claim)
                size = _sized_for(pod, len(members)) | dict(
                    claim.instance_type.allocatable if claim.instance_type else ()
                )
                if self._add(offered, demand, pod, size, 1):
                    self._doubt_its_size(offered)
                    return True
        if self._obstacle(offered):
            return False
        allocatable, capacity, holds = self._next_node(offered, pod, len(members))
        number = 1 if pod.needs.has_rules_beyond_the_node else max(1, len(members) // holds)
        limits, used = self._limits[spec.name], self._used(offered)
        room = (
            (limit - used.get(name, 0)) // capacity[name]
            for name, limit in limits.items()
            if capacity.get(name)
        )
        number = min(number, self._scaled[spec.name]) if spec.replicas is not None else min([number, *room])
        if number < 1 or not self._add(offered, demand, pod, allocatable, number):
            return False
        self._added[spec.name].update({name: number * amount for name, amount in capacity.items()})
        if spec.replicas is not None:
            self._scaled[spec.name] -= number
        self._doubt_its_size(offered)
        return True

    def _next_node(self, offered: Offer, pod: PodInfo, waiting: int) -> tuple[Amounts, Amounts, int]:
        """Its allocatable, its capacity, and the most of these pods that it could hold."""
        index, name = self._real.index, offered.pool.name
        limits, used, sizes = self._limits[name], self._used(offered), offered.sizes
        is_static = offered.pool.spec.replicas is not None
        like = nearest_node(offered, index)
        allocatable = known_allocatable(offered, index) if sizes.types or sizes.fixed else None
        if is_static and not allocatable and like and like.labels.get(NODE_POOL) == name:
            allocatable = dict(like.allocatable)
        one_a_node = bool(pod.needs.host_ports) or any(
            rule.topology_key == HOSTNAME and rule.kind != "affinity" for rule in pod.needs.rules
        )
        if allocatable:
            # The NodeClass sets the disk, and the instance type the devices, where the labels do not say.
            allocatable = _sized_for(pod, waiting) | allocatable
            most = min(allocatable[each] // amount for each, amount in pod.requests.items() if amount)
            return allocatable, offered.smallest(offered.requests)[0], 1 if one_a_node else max(1, most)
        # Any size may exist, so the node is just large enough, and counts as little as it could.
        holds = 1 if one_a_node or is_static or pod.needs.has_rules_beyond_the_node else waiting
        while True:
            allocatable = _sized_for(pod, holds)
            [capacity] = offered.smallest({each: allocatable[each] for each in offered.requests})
            is_allowed = all(amount <= sizes.most(each) for each, amount in allocatable.items())
            if holds == 1 or (is_allowed and not over_limits(capacity, limits, used)):
                return allocatable, capacity, holds
            holds //= 2

    def _add(self, offered: Offer, demand: Demand, pod: PodInfo, allocatable: Amounts, number: int) -> bool:
        """Adds the nodes in the first topology domain where the scheduler would use them."""
        state, before, spec = self._state, self._state.nodes, offered.pool.spec
        like, index = nearest_node(offered, self._real.index), before.index
        own = {member.pod.key for member in state.members.values()}
        daemons = [each for each in self._real.on(like.name) if each.key not in own] if like else []
        has_size = offered.sizes.types or offered.sizes.fixed
        for template in templates(offered, demand, allocatable, self._real.index):
            nodes = [renamed(template, state.new_name(template.name)) for _ in range(number)]
            state.nodes = before.changed(
                NodeIndex([*index.members(index.all), *nodes], index.conventions), before.related
            )
            if like and like.labels.get(NODE_POOL) == spec.name:  # They publish devices as that one does.
                state.nodes.originals = {**before.originals, **{node.name: like.name for node in nodes}}
            state.effort += 1 + index.all.bit_length() // 10
            for daemon in residents(template, daemons, index) if has_size else ():
                for node in nodes:
                    state.nodes.add(daemon._replace(name=f"{daemon.name}-{node.name}", node=node.name))
            if self._takes(nodes[0], pod):
                state.cluster.opened.update(node.name for node in nodes)
                state.cluster.launched |= {node.name: f"the NodePool {spec.name}" for node in nodes}
                self._latest[demand] = nodes[0].name
                self.launched[spec.name] += number
                if pod.device_claims and spec.replicas is None:
                    state.doubts.add(obstacles.IgnoresClaims(spec, has_said_so=False).summary)
                return True
        state.nodes = before
        return False

    def _takes(self, node: Node, pod: PodInfo) -> bool:
        state = self._state
        return bool(
            filters.feasible(pod, state, state.nodes.index.named(node.name) & filters.suitable(pod, state))
        )

    def _doubt_its_size(self, offered: Offer) -> None:
        """Only a node of the pool's one instance type shows all of a new one: its size and its DaemonSets."""
        name, index, doubts = offered.pool.name, self._real.index, self._state.side_doubts
        like, types = nearest_node(offered, index), offered.sizes.types
        if len(types) != 1:
            doubts.add(f"Which instance type Karpenter would choose in the NodePool {name} is not known.")
        elif not (like and like.labels.get(NODE_POOL) == name and index.named(like.name) & self._real.read):
            doubts.add(f"No node of the NodePool {name} shows what its DaemonSets would take of a new one.")
        elif not index.named(like.name) & index.holding_all(offered.requests.items()):
            doubts.add(
                f"No node of the NodePool {name} shows that a new one would have all that it requests."
            )
        if not self._real.cluster.is_read(NodeClaim):
            doubts.add("The NodeClaims were not read.")


def _sized_for(pod: PodInfo, number: int) -> dict[str, int]:
    return {name: number * amount for name, amount in pod.requests.items()}
