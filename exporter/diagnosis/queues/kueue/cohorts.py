"""The most that a ClusterQueue could ever use: its own quota, and all that its cohorts would lend it."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from exporter.diagnosis.queues.kueue.memo import PerStore
from exporter.model.cluster import Cluster
from exporter.model.kueue import ClusterQueue, Cohort, ResourceQuota

FlavorResource = tuple[str, str]
_DEEPEST = 100
_IMPLICIT = Cohort()


class _Node(NamedTuple):
    quotas: dict[FlavorResource, ResourceQuota]
    subtree: Counter[FlavorResource]
    """Its own quota, and what its children lend it."""

    def kept(self, key: FlavorResource) -> int:
        """What it does not lend to its parent."""
        limit = self.quotas[key].lending_limit if key in self.quotas else None
        return 0 if limit is None else max(0, self.subtree[key] - limit)


@dataclass(slots=True)
class _Tree:
    queues: list[str] = field(default_factory=list)
    cohorts: list[str] = field(default_factory=list)
    changed: float = 0
    is_known: bool = True
    nodes: dict[str, _Node] = field(default_factory=dict)
    """Its cohorts', once they are needed."""


def quotas_of(cohort: Cohort) -> dict[FlavorResource, ResourceQuota]:
    flavors = (each for group in cohort.groups or () for each in group.flavors)
    return {(each.flavor, quota.resource): quota for each in flavors for quota in each.quotas}


class Cohorts:
    def __init__(self, cluster: Cluster) -> None:
        self._queues, self._cohorts = cluster.all(ClusterQueue), cluster.all(Cohort)
        self._is_read = cluster.is_read(ClusterQueue) and cluster.is_read(Cohort)
        self._trees = defaultdict[str, _Tree](_Tree)
        """By root."""
        for name, queue in self._queues.items():
            if queue.quota.parent:
                self._tree_with(queue.quota.parent, queue.quota).queues.append(name)
        for name, cohort in self._cohorts.items():
            self._tree_with(name, cohort).cohorts.append(name)
        self._capacities: dict[str, dict[FlavorResource, int] | None] = {}

    def path(self, cohort: str) -> list[str]:
        """From the cohort up to its root. A cohort that is only named, and has no object, is a root."""
        path: list[str] = []
        while cohort and cohort not in path and len(path) < _DEEPEST:
            path.append(cohort)
            cohort = self._cohort(cohort).parent
        return path

    def has_a_cycle(self, cohort: str) -> bool:
        path = self.path(cohort)
        return bool(path) and self._cohort(path[-1]).parent in path

    def queues_with(self, cohort: str) -> list[str]:
        """The ClusterQueues in the same tree."""
        return [name for tree in self._trees_of(cohort) for name in tree.queues]

    def changed(self, queue: str) -> float:
        """When a quota that bears on the queue was last edited."""
        own = self._queues[queue].quota
        return max([own.changed, *(each.changed for each in self._trees_of(own.parent))])

    def capacity(self, queue: str) -> dict[FlavorResource, int] | None:
        """`None` if a part of its tree is unknown."""
        if queue not in self._capacities:
            self._capacities[queue] = self._capacity(self._queues[queue].quota)
        return self._capacities[queue]

    def unused(self, queue: str, key: FlavorResource) -> int:
        """What it can be given now, without preemption. Its `capacity` must be known."""
        own = self._queues[queue]
        path = self.path(own.quota.parent)
        tree, used = self._trees[path[-1]] if path else _Tree(), Counter[str]()
        for each in map(self._queues.__getitem__, tree.queues):
            used[each.quota.parent] += max(0, dict(each.usage).get(key, 0) - _node(each.quota).kept(key))
        for name in sorted(tree.nodes, key=lambda name: -len(self.path(name))):
            used[self._cohort(name).parent] += max(0, used[name] - tree.nodes[name].kept(key))
        *below, (root, total) = [
            (_node(own.quota), dict(own.usage).get(key, 0)),
            *((tree.nodes[name], used[name]) for name in path),
        ]
        left = root.subtree[key] - total
        for node, usage in reversed(below):
            left += max(0, node.kept(key) - usage)
            if key in node.quotas and (limit := node.quotas[key].borrowing_limit) is not None:
                left = min(left, node.subtree[key] + limit - usage)
        return max(0, left)

    def _capacity(self, own: Cohort) -> dict[FlavorResource, int] | None:
        path = self.path(own.parent)
        if path and (not self._is_read or self._cohort(path[-1]).parent):
            return None
        tree = self._trees[path[-1]] if path else _Tree()
        if own.groups is None or not tree.is_known:
            return None
        if path and not tree.nodes:
            tree.nodes = self._added_up(path[-1], tree)
        *below, root = nodes = [_node(own), *(tree.nodes[name] for name in path)]
        capacity = {key: root.subtree[key] for key in nodes[0].quotas}
        for node in reversed(below):
            for key in capacity:
                capacity[key] += node.kept(key)
                if key in node.quotas and (limit := node.quotas[key].borrowing_limit) is not None:
                    capacity[key] = min(capacity[key], node.subtree[key] + limit)
        return capacity

    def _added_up(self, root: str, tree: _Tree) -> dict[str, _Node]:
        nodes = {name: _node(self._cohort(name)) for name in (root, *tree.cohorts)}
        deepest_first = sorted(nodes.keys() - {root}, key=lambda name: -len(self.path(name)))
        children = [(_node(each), each.parent) for each in (self._queues[name].quota for name in tree.queues)]
        children += ((nodes[name], self._cohort(name).parent) for name in deepest_first)
        for child, parent in children:
            nodes[parent].subtree.update({key: n - child.kept(key) for key, n in child.subtree.items()})
        return nodes

    def _cohort(self, name: str) -> Cohort:
        return self._cohorts.get(name, _IMPLICIT)

    def _trees_of(self, cohort: str) -> list[_Tree]:
        """There are several only in a cycle, which has no one root."""
        return [self._trees[name] for name in self.path(cohort) if name in self._trees]

    def _tree_with(self, cohort: str, member: Cohort) -> _Tree:
        tree = self._trees["".join(self.path(cohort)[-1:])]
        tree.changed, tree.is_known = (
            max(tree.changed, member.changed),
            tree.is_known and member.groups is not None,
        )
        return tree


def _node(cohort: Cohort) -> _Node:
    quotas = quotas_of(cohort)
    return _Node(quotas, Counter({key: quota.nominal for key, quota in quotas.items()}))


cohorts_in = PerStore(Cohorts, ClusterQueue, Cohort)
