"""Which nodes cluster-autoscaler could add, and what may be hidden from a prediction about autoscalers."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence

from exporter.diagnosis.autoscaler.node_groups import own_groups
from exporter.model.cluster import Cluster
from exporter.model.labels import ZONE
from exporter.model.node_pools import NodeGroup, NodePool
from exporter.model.nodes import NodeSet
from exporter.model.pods import PodInfo
from exporter.model.text import some_of
from exporter.rules.framework.evidence import Blocker
from exporter.rules.framework.node_index import NodeIndex, union
from exporter.rules.framework.node_infos import NodeInfos
from exporter.rules.framework.pool_evidence import lacks_a_node
from exporter.simulation import filters
from exporter.simulation.cluster_autoscaler import ClusterAutoscaler, Group
from exporter.simulation.outcome import Outcome


class Autoscalers:
    """The status names neither a group's nodes nor its template, so groups are matched to pools by name."""

    def __init__(self, groups: Mapping[str, NodeGroup], infos: NodeInfos, lost: Collection[str] = ()) -> None:
        self._infos, self._all, index = infos, tuple(groups.values()), infos.index
        self._nodes = _nodes_by_groups(self._all, index, infos.cluster) if groups else {}
        self._uneven: dict[str, list[str]] = {}
        self._growing: list[Group] = []
        for own, nodes in self._nodes.items():
            replaced = (nodes & union(map(index.named, lost))).bit_count()
            room = sum(map(_room, own)) + replaced * any(not _is_down(each) for each in own)
            zones = [each & nodes for each in index.domains(ZONE).values() if each & nodes] or [nodes]
            name = f"the node group{'s' * (len(own) > 1)} {some_of(each.name for each in own)}"
            self._growing.append(Group(name, tuple(index.first(each).name for each in zones), room))
            if (
                zones[1:]
                and (full := [each.name for each in own if not _room(each)])
                and len(full) < len(own)
            ):
                self._uneven[name] = full

    def for_a_run(self) -> list[ClusterAutoscaler]:
        return [ClusterAutoscaler(self._growing, self._infos)] if self._growing else []

    def doubts_about_growth(self, outcome: Outcome, launched: Collection[str]) -> Iterator[str]:
        pods = [each.pod for each in outcome.state.members.values()]
        is_zonal = any(pod.claims or pod.needs.rules or ZONE in str(pod.needs.affinities) for pod in pods)
        for name in launched if is_zonal else ():
            if full := self._uneven.get(name):
                yield f"{some_of(full)} cannot grow, and the autoscaler's status does not say in which zone."

    def doubts_about_shortage(self, outcome: Outcome) -> Iterator[str]:
        """Why a workload that has no node might yet get one."""
        if not any(
            _wants_a_node(each.blockers) and not _is_pinned(each.member.pod, outcome)
            for each in outcome.stuck
        ):
            return
        yield from filter(None, [self._infos.cluster.unread_kinds.get(NodePool)])
        matched = {each for own in self._nodes for each in own}
        if unseen := [each.name for each in self._all if each not in matched and _room(each)]:
            yield (
                f"cluster-autoscaler may add nodes from {some_of(unseen)}, and no node that is known to be "
                "of such a group shows what they are like."
            )

    def why_no_growth(self, outcome: Outcome) -> Iterator[str]:
        index, real = outcome.state.nodes.index, self._infos.index
        wanted = union(each.fit.narrowing.nearest for each in outcome.stuck if _wants_a_node(each.blockers))
        suitable = union(real.named(node.name) for node in index.members(wanted))
        for group in (each for own, nodes in self._nodes.items() if nodes & suitable for each in own):
            if group.is_stale:
                yield f"cluster-autoscaler, which manages {group.name}, has stopped updating its status."
            elif group.is_failing:
                yield f"cluster-autoscaler is failing to add nodes to the group {group.name}."
            elif group.max_size is not None:
                yield f"The node group {group.name} has {group.target} of at most {group.max_size} nodes."


def _nodes_by_groups(
    groups: tuple[NodeGroup, ...], index: NodeIndex, cluster: Cluster
) -> dict[tuple[NodeGroup, ...], NodeSet]:
    pools: dict[str, NodeSet] = defaultdict(int)
    for node in index.members(index.workers):
        pools[index.conventions.pool_of(node)] |= index.named(node.name)
    found: dict[tuple[NodeGroup, ...], NodeSet] = defaultdict(int)
    for nodes in pools.values():
        if own := own_groups(groups, (), nodes, index, bool(cluster.all(NodePool)))[1]:
            found[own] |= nodes
    return found


def _is_down(group: NodeGroup) -> bool:
    return group.is_stale or group.is_failing


def _room(group: NodeGroup) -> int:
    """With the nodes that it has asked for and that are yet to come."""
    if _is_down(group) or group.max_size is None:
        return 0
    return max(0, group.max_size - min(group.target, group.registered + group.long_unregistered))


def _wants_a_node(blockers: Sequence[Blocker]) -> bool:
    return all(map(lacks_a_node, blockers))


def _is_pinned(pod: PodInfo, outcome: Outcome) -> bool:
    return filters.constraints(pod, outcome.state).pinned
