"""The queues as a tree, and the most that Volcano's proportion and capacity plugins let each one have."""

from collections import Counter
from collections.abc import Collection, Mapping
from functools import cached_property

from exporter.model.caching import cache_last
from exporter.model.cluster import Cluster
from exporter.model.nodes import Node
from exporter.model.quantities import AmountPairs, Amounts, total_of
from exporter.model.volcano import PodGroup, Queue

ROOT = "root"
_DEEPEST = 32


class Hierarchy:
    def __init__(self, queues: Mapping[str, Queue], allocatable: Amounts | None) -> None:
        self.queues = queues
        self._children: dict[str, list[Queue]] = {}
        for queue in queues.values():
            if queue.name not in {ROOT, queue.parent}:
                self._children.setdefault(queue.parent or ROOT, []).append(queue)
        self._guaranteed = {
            parent: total_of(each.guarantee for each in children)
            for parent, children in self._children.items()
        }
        self._leaves = [each for name, each in queues.items() if name != ROOT and not self.children(name)]
        self.allocated = total_of(each.allocated for each in self._leaves)
        """By all the queues. A parent's would count its children's again."""
        # If pods have more than the nodes show, then the nodes are not all that Volcano goes by.
        is_whole = all(used <= (allocatable or {}).get(name, 0) for name, used in self.allocated.items())
        self._allocatable = allocatable if is_whole else None

    def children(self, name: str) -> list[str]:
        """Those that name it as their parent."""
        return sorted(each.name for each in self._children.get(name, ()) if each.parent)

    def path(self, name: str) -> list[Queue]:
        """The queue, and then each one above it."""
        path: dict[str, Queue] = {}
        while (queue := self.queues.get(name)) and name not in path and len(path) < _DEEPEST:
            path[name], name = self._root if name == ROOT else queue, queue.parent
        return list(path.values())

    @cached_property
    def _root(self) -> Queue:
        """Some releases keep the cluster's size in its capability, which is then no limit of its own."""
        root = self.queues[ROOT]
        limits = ((pair, self.allocatable(pair[0])) for pair in root.capability)
        return root._replace(capability=tuple(pair for pair, total in limits if total and pair[1] < total))

    def guaranteed_beside(self, queue: Queue, resource: str) -> int:
        """What its siblings are guaranteed, which it never gets."""
        if queue.name in {ROOT, queue.parent}:
            return 0
        return self._guaranteed[queue.parent or ROOT][resource] - dict(queue.guarantee).get(resource, 0)

    def guarantors(self, above: Queue | None, name: str, resources: Collection[str]) -> list[str]:
        """The queues whose guarantees of these resources `within` takes off."""
        path = [each for each in self._below(above, name) if each.name not in {ROOT, each.parent}]
        siblings = (one for each in path for one in self._children[each.parent or ROOT] if one is not each)
        return sorted(each.name for each in siblings if any(r in resources for r, _ in each.guarantee))

    def within(self, above: Queue | None, name: str, resource: str) -> int | None:
        """The most that the capability of `above`, or else the nodes, leave to the queue `name`."""
        most = dict(above.capability).get(resource) if above else self.allocatable(resource)
        below = self._below(above, name)
        return most and max(0, most - sum(self.guaranteed_beside(each, resource) for each in below))

    def _below(self, above: Queue | None, name: str) -> list[Queue]:
        path = self.path(name)
        return path[: path.index(above)] if above else path

    def allocatable(self, resource: str) -> int | None:
        """Of all the nodes. `None` if that is unknown."""
        return None if self._allocatable is None else self._allocatable.get(resource, 0)

    def share(self, queue: Queue, resource: str) -> int | None:
        """What it is sure to get while other queues compete. `None` if none does."""
        others = [each for each in self._leaves if each.has_jobs and each.name != queue.name]
        if not others:
            return None
        if deserved := dict(queue.deserved).get(resource):
            return deserved
        total = self.allocatable(resource)
        return total and total * queue.weight // (queue.weight + sum(each.weight for each in others))

    @cached_property
    def limits(self) -> object:
        """Equal for two hierarchies in which the same jobs could ever be let in."""
        queues = {name: each.without_usage() for name, each in self.queues.items()}
        return queues, self._allocatable


def hierarchy_of(cluster: Cluster) -> Hierarchy:
    return _hierarchy(cluster.all(Queue), _allocatable(cluster.nodes))


_hierarchy = cache_last(Hierarchy)


@cache_last
def _allocatable(nodes: Mapping[str, Node] | None) -> Amounts | None:
    return total_of(node.allocatable.items() for node in nodes.values()) if nodes else None


def promised_in(cluster: Cluster, name: str) -> Counter[str]:
    """What the queue and those below it keep for PodGroups that are let in and yet to start."""
    hierarchy = hierarchy_of(cluster)
    return total_of(
        amounts.items()
        for queue, amounts in _promised(cluster.all(PodGroup)).items()
        if any(each.name == name for each in hierarchy.path(queue))
    )


@cache_last
def _promised(groups: Mapping[str, PodGroup]) -> dict[str, Counter[str]]:
    by_queue: dict[str, list[AmountPairs]] = {}
    for group in groups.values():
        if group.phase == "Inqueue":
            by_queue.setdefault(group.job.queue, []).append(group.job.requests)
    return {queue: total_of(requests) for queue, requests in by_queue.items()}
