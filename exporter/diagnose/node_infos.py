"""The pods on the nodes, arranged so that a fix can be tried by adding and removing a few."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from copy import copy
from typing import Literal, NamedTuple, Self

from exporter.diagnose.node_index import NodeIndex, union
from exporter.diagnose.selectors import selects, stays_at_home
from exporter.values import Amounts, Cluster, LabelPairs, Node, NodeSet, PodInfo, PodRule

_Pods = tuple[PodInfo, ...]
_ANYWHERE = ""
_FEW_NODES = 8


class _Aversion(NamedTuple):
    rule: PodRule
    home: str


_Heading = tuple[Literal["node", "port", "claim"], str | int] | _Aversion


class Surroundings(NamedTuple):
    """What the closer look has read beside the pods."""

    cluster: Cluster
    namespaces: Mapping[str, LabelPairs] = {}
    attach_limits: Mapping[str, Mapping[str, int]] = {}
    """By node and driver."""
    unread_nodes: frozenset[str] = frozenset()
    """Only the pods that a rule selects are known on these."""


class NodeInfos:
    """Every collection of pods is a tuple that is replaced whole, so that copies can share it."""

    def __init__(self, index: NodeIndex, surroundings: Surroundings, pods: Iterable[PodInfo]) -> None:
        self.index, self.surroundings = index, surroundings
        filed: dict[_Heading, list[PodInfo]] = {}
        for pod in pods:
            for heading in _headings(pod):
                filed.setdefault(heading, []).append(pod)
        self._filed = {heading: tuple(found) for heading, found in filed.items()}
        self._rules = dict.fromkeys(heading for heading in filed if isinstance(heading, _Aversion))
        self._requested: dict[str, Amounts] = {}
        self._selected: dict[tuple[PodRule, str], _Pods] = {}
        self._lacking: dict[tuple[str, int], NodeSet] = {}
        self.lowest_priority = min((pod.priority for pod in self._everyone()), default=0)
        self.read = index.all & ~union(map(index.named, surroundings.unread_nodes))

    def changed(self, index: NodeIndex, surroundings: Surroundings) -> Self:
        """A copy, with the same pods."""
        other = copy(self)
        other.index, other.surroundings = index, surroundings
        other._filed, other._rules = dict(self._filed), dict(self._rules)
        other._requested, other._selected = dict(self._requested), dict(self._selected)
        other._lacking = dict(self._lacking) if index is self.index else {}
        other.read = index.all & ~union(map(index.named, surroundings.unread_nodes))
        return other

    def add(self, pod: PodInfo) -> None:
        self.lowest_priority = min(self.lowest_priority, pod.priority)
        for heading in _headings(pod):
            self._filed[heading] = (*self._filed.get(heading, ()), pod)
            if isinstance(heading, _Aversion):
                self._rules[heading] = None
        for (rule, home), found in self._selected.items():
            if selects(rule, home, pod, self.surroundings.namespaces):
                self._selected[rule, home] = (*found, pod)
        self._recount(pod.node)

    def remove(self, pod: PodInfo) -> None:
        def without(pods: _Pods) -> _Pods:
            return tuple(each for each in pods if each.name != pod.name or each.namespace != pod.namespace)

        for heading in _headings(pod):
            self._filed[heading] = without(self._filed.get(heading, ()))
        self._selected = {question: without(found) for question, found in self._selected.items()}
        self._recount(pod.node)

    def on(self, node: str) -> _Pods:
        return self._filed.get(("node", node), ())

    def with_port(self, number: int) -> _Pods:
        return self._filed.get(("port", number), ())

    def with_claim(self, namespace: str, claim: str) -> _Pods:
        return self._filed.get(("claim", f"{namespace}/{claim}"), ())

    def selected_by(self, rule: PodRule, home: str) -> _Pods:
        if (rule, home) not in self._selected:
            everyone, namespaces = self._everyone(), self.surroundings.namespaces
            self._selected[rule, home] = tuple(p for p in everyone if selects(rule, home, p, namespaces))
        return self._selected[rule, home]

    def terminating(self) -> list[PodInfo]:
        return [pod for pod in self._everyone() if pod.terminating]

    def repelling(self, pod: PodInfo) -> Iterator[tuple[PodRule, _Pods]]:
        """Each anti-affinity rule that selects the pod, and the pods that have it."""
        for rule, home in self._rules:
            if home in {pod.namespace, _ANYWHERE} and selects(rule, home, pod, self.surroundings.namespaces):
                yield rule, self._filed[_Aversion(rule, home)]

    def requested(self, node: str) -> Amounts:
        if node not in self._requested:
            total: Counter[str] = Counter(pods=1000 * len(self.on(node)))
            for pod in self.on(node):
                total.update(dict(pod.needs.requests))
            self._requested[node] = total
        return self._requested[node]

    def free(self, node: Node, resource: str) -> int:
        return node.allocatable.get(resource, 0) - self.requested(node.name).get(resource, 0)

    def lacking(self, resource: str, amount: int, among: NodeSet) -> NodeSet:
        if (resource, amount) in self._lacking:
            return among & self._lacking[resource, amount]
        few = among.bit_count() <= _FEW_NODES
        short = (
            n for n in self.index.members(among if few else self.read) if self.free(n, resource) < amount
        )
        found = union(self.index.named(node.name) for node in short)
        if not few:
            self._lacking[resource, amount] = found
        return among & found

    def domains_of(self, pods: Collection[PodInfo], key: str) -> NodeSet:
        return union(self.index.domain(key, node) for node in {pod.node for pod in pods})

    def _everyone(self) -> Iterator[PodInfo]:
        return (pod for (kind, _), pods in self._filed.items() if kind == "node" for pod in pods)

    def _recount(self, name: str) -> None:
        self._requested.pop(name, None)
        if node := self.index.node(name):
            bit = self.index.named(name)
            for (resource, amount), nodes in self._lacking.items():
                short = self.free(node, resource) < amount
                self._lacking[resource, amount] = nodes | bit if short else nodes & ~bit


def _headings(pod: PodInfo) -> set[_Heading]:
    headings: set[_Heading] = {("node", pod.node)}
    headings.update(("port", port.number) for port in pod.needs.host_ports)
    headings.update(("claim", f"{pod.namespace}/{claim}") for claim in pod.claims)
    for rule in pod.needs.rules:
        if rule.kind == "anti_affinity":
            headings.add(_Aversion(rule, pod.namespace if stays_at_home(rule) else _ANYWHERE))
    return headings
