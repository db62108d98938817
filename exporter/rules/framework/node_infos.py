"""The scheduler's NodeInfo for every node: its pods, indexed so that adding or removing one is cheap."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from copy import copy
from typing import TYPE_CHECKING, Literal, NamedTuple, Self

from exporter.model.cluster import Cluster, RelatedObjects
from exporter.model.devices import ResourceClaim
from exporter.model.needs import PodRule, WeightedRule
from exporter.model.nodes import Node, NodeSet
from exporter.model.pod_selection import selects, selects_own_namespace, with_own_values
from exporter.model.pods import PodInfo
from exporter.model.quantities import Amounts
from exporter.model.selectors import LabelPairs, Requirement
from exporter.rules.framework.node_index import NodeIndex, union

if TYPE_CHECKING:
    from exporter.rules.framework.devices.allocations import Allocations

_Pods = tuple[PodInfo, ...]
_ANYWHERE = ""
_FEW_MOVES = 200
_HARD_POD_AFFINITY_WEIGHT = 1
_ANY_LABEL = "", ""


class _AntiAffinity(NamedTuple):
    rule: PodRule
    home: str
    """The namespace of the pods that have the rule, or `_ANYWHERE` if the rule chooses its namespaces."""


class _ScoredTerm(NamedTuple):
    """A term that draws the pods which it selects towards its own, or away from them."""

    term: WeightedRule
    home: str


_IndexKey = tuple[Literal["node", "port", "claim", "devices"], str | int] | _AntiAffinity | _ScoredTerm


class _LabelIndex:
    """The snapshot's pods by label, indexed on first use. Every copy of a `NodeInfos` shares one."""

    def __init__(self, pods: Sequence[PodInfo], namespaces: Mapping[str, LabelPairs]) -> None:
        self._pods, self._namespaces = pods, namespaces
        self._by_label: dict[str, dict[str, list[PodInfo]]] = {}
        self._selected: dict[tuple[PodRule, str], _Pods] = {}

    def selected_by(self, rule: PodRule, home: str) -> _Pods:
        if (rule, home) not in self._selected:
            found = (pod for pod in self._candidates(rule) if selects(rule, home, pod, self._namespaces))
            self._selected[rule, home] = tuple(found)
        return self._selected[rule, home]

    def _candidates(self, rule: PodRule) -> Iterable[PodInfo]:
        wanted = _first_in(rule)
        if wanted is None:
            return self._pods
        if wanted.key not in self._by_label:
            by_value = self._by_label[wanted.key] = {}
            for pod in self._pods:
                if (value := dict(pod.labels).get(wanted.key)) is not None:
                    by_value.setdefault(value, []).append(pod)
        by_value = self._by_label[wanted.key]
        return (pod for value in dict.fromkeys(wanted.values) for pod in by_value.get(value, ()))


class NodeInfos:
    """Every collection of pods is a tuple that is replaced whole, so that copies can share it."""

    def __init__(self, index: NodeIndex, related: RelatedObjects, pods: Iterable[PodInfo] = ()) -> None:
        self.index, self.related = index, related
        pods = list(pods)
        indexed: dict[_IndexKey, list[PodInfo]] = {}
        for pod in pods:
            for index_key in _index_keys(pod):
                indexed.setdefault(index_key, []).append(pod)
        self._indexed = {index_key: tuple(found) for index_key, found in indexed.items()}
        self._rules = dict.fromkeys(key for key in indexed if isinstance(key, _AntiAffinity))
        self._scored: dict[tuple[str, str], tuple[_ScoredTerm, ...]] = {}
        """By a label that a pod needs to be selected."""
        for index_key in indexed:
            self._note_if_scored(index_key)
        self._requested: dict[str, Amounts] = {}
        self._labels = _LabelIndex(pods, related.namespaces)
        self._moves: list[tuple[PodInfo, bool]] = []
        """Each pod that was added (True) or removed (False) since the snapshot."""
        self._moves_by_label: dict[tuple[str, str], list[int]] = {}
        self._moves_indexed = 0
        self._selected: dict[tuple[PodRule, str], tuple[int, _Pods]] = {}
        """For each rule, how many of `_moves` have been applied, and the pods that it selects."""
        self._lacking: dict[tuple[str, int], tuple[NodeSet, NodeSet]] = {}
        """For each resource and amount, the nodes already computed, and which of them lack it."""
        self.lowest_priority = min((pod.priority for pod in pods), default=0)
        self.read = index.all & ~union(map(index.named, related.unread_nodes))
        """The nodes whose pods are all known."""
        self.originals: Mapping[str, str] = {}
        """The node that each added node is a copy of."""
        self._allocations: Allocations | None = None

    @property
    def cluster(self) -> Cluster:
        return self.related.cluster

    @property
    def allocations(self) -> "Allocations":
        if self._allocations is None:
            from exporter.rules.framework.devices.allocations import Allocations  # Few clusters need it.

            self._allocations = Allocations(self)
        return self._allocations

    def changed(self, index: NodeIndex, related: RelatedObjects) -> Self:
        """A copy with the same pods, on other nodes or with other related objects."""
        other = copy(self)
        other.index, other.related = index, related
        other._indexed, other._rules, other._moves = dict(self._indexed), dict(self._rules), list(self._moves)
        other._scored, other._moves_by_label, other._moves_indexed = dict(self._scored), {}, 0
        other._requested, other._selected = dict(self._requested), dict(self._selected)
        other._lacking = dict(self._lacking) if index is self.index else {}
        other.read = index.all & ~union(map(index.named, related.unread_nodes))
        claims = self.cluster.objects.get(ResourceClaim)
        carries_over = related.cluster.objects.get(ResourceClaim) is claims and (claims or self._allocations)
        other._allocations = self.allocations.copy_for(other) if carries_over else None
        return other

    def add(self, pod: PodInfo, *, with_devices: bool = True) -> None:
        if with_devices and (pod.device_claims or pod.wanted_claims):
            self.allocations.reserve(pod)
        self.lowest_priority = min(self.lowest_priority, pod.priority)
        for index_key in _index_keys(pod):
            if index_key not in self._indexed:
                self._note_if_scored(index_key)
            self._indexed[index_key] = (*self._indexed.get(index_key, ()), pod)
            if isinstance(index_key, _AntiAffinity):
                self._rules[index_key] = None
        self._moves.append((pod, True))
        before = self._requested.get(pod.node)
        self._recount(pod.node)
        if before is not None:
            more = {name: before.get(name, 0) + amount for name, amount in pod.requests.items()}
            self._requested[pod.node] = {**before, **more}

    def remove(self, pod: PodInfo, *, with_devices: bool = True) -> None:
        if with_devices and (pod.device_claims or pod.wanted_claims):
            self.allocations.release(pod)
        for index_key in _index_keys(pod):
            self._indexed[index_key] = _without(pod, self._indexed.get(index_key, ()))
        self._moves.append((pod, False))
        self._recount(pod.node)

    def on(self, node: str) -> _Pods:
        return self._indexed.get(("node", node), ())

    def with_port(self, number: int) -> _Pods:
        return self._indexed.get(("port", number), ())

    def with_claim(self, namespace: str, claim: str) -> _Pods:
        return self._indexed.get(("claim", f"{namespace}/{claim}"), ())

    def claiming_devices(self, namespace: str, name: str) -> _Pods:
        """The pod of that name, if it has a node and a ResourceClaim."""
        return self._indexed.get(("devices", f"{namespace}/{name}"), ())

    def selected_by(self, rule: PodRule, home: str) -> _Pods:
        seen, found = self._selected.get((rule, home)) or (0, self._labels.selected_by(rule, home))
        for pod, has_come in self._moves_since(seen, rule):
            if selects(rule, home, pod, self.related.namespaces):
                found = (*found, pod) if has_come else _without(pod, found)
        self._selected[rule, home] = len(self._moves), found
        return found

    def _moves_since(self, seen: int, rule: PodRule) -> Iterable[tuple[PodInfo, bool]]:
        """At least those of pods that the rule selects. A drain makes thousands, of which that is a few."""
        wanted = _first_in(rule)
        if wanted is None or len(self._moves) - seen < _FEW_MOVES:
            return self._moves[seen:]
        for position in range(self._moves_indexed, len(self._moves)):
            for label in self._moves[position][0].labels:
                self._moves_by_label.setdefault(label, []).append(position)
        self._moves_indexed = len(self._moves)
        positions = (
            each for value in set(wanted.values) for each in self._moves_by_label.get((wanted.key, value), ())
        )
        return [self._moves[each] for each in sorted(positions) if each >= seen]

    def pods(self) -> Iterator[PodInfo]:
        return (pod for (kind, _), pods in self._indexed.items() if kind == "node" for pod in pods)

    def pods_on(self, nodes: NodeSet) -> list[PodInfo]:
        return [pod for node in self.index.members(nodes) for pod in self.on(node.name)]

    def terminating(self) -> list[PodInfo]:
        return [pod for pod in self.pods() if pod.terminating]

    def repelling(self, pod: PodInfo) -> Iterator[tuple[PodRule, _Pods]]:
        """Each anti-affinity rule that selects the pod, and the pods that have it."""
        for rule, home in self._rules:
            if home in {pod.namespace, _ANYWHERE} and selects(rule, home, pod, self.related.namespaces):
                yield rule, self._indexed[_AntiAffinity(rule, home)]

    def minding(self, pod: PodInfo) -> Iterator[tuple[WeightedRule, _Pods]]:
        """Each term that selects the pod and counts in a node's score, and the pods that have it."""
        for label in (_ANY_LABEL, *pod.labels):
            for each in self._scored.get(label, ()):
                if selects(each.term.rule, each.home, pod, self.related.namespaces):
                    yield each.term, self._indexed[each]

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
        known, short = self._lacking.get((resource, amount), (0, 0))
        if unknown := among & ~known:
            nodes = (node for node in self.index.members(unknown) if self.free(node, resource) < amount)
            short = short & known | union(self.index.named(node.name) for node in nodes)
            self._lacking[resource, amount] = known | unknown, short
        return among & short

    def domains_of(self, pods: Collection[PodInfo], key: str) -> NodeSet:
        return union(self.index.domain(key, node) for node in {pod.node for pod in pods})

    def _note_if_scored(self, key: _IndexKey) -> None:
        if isinstance(key, _ScoredTerm):
            wanted = _first_in(key.term.rule)
            for label in {(wanted.key, value) for value in wanted.values} if wanted else [_ANY_LABEL]:
                self._scored[label] = (*self._scored.get(label, ()), key)

    def _recount(self, name: str) -> None:
        self._requested.pop(name, None)
        others = ~self.index.named(name)
        self._lacking = {key: (known & others, short) for key, (known, short) in self._lacking.items()}


def _first_in(rule: PodRule) -> Requirement | None:
    return next((each for each in rule.selector or () if each.operator == "In"), None)


def _without(pod: PodInfo, pods: _Pods) -> _Pods:
    return tuple(each for each in pods if each.name != pod.name or each.namespace != pod.namespace)


def _index_keys(pod: PodInfo) -> set[_IndexKey]:
    keys: set[_IndexKey] = {("node", pod.node)}
    keys.update(("port", port.number) for port in pod.needs.host_ports)
    keys.update(("claim", f"{pod.namespace}/{claim}") for claim in pod.claims)
    if pod.device_claims:
        keys.add(("devices", f"{pod.namespace}/{pod.name}"))
    for rule in pod.needs.rules:
        if rule.kind == "anti_affinity":
            keys.add(_AntiAffinity(rule, pod.namespace if selects_own_namespace(rule) else _ANYWHERE))
        elif rule.kind == "affinity":
            keys.add(_scored_term(_HARD_POD_AFFINITY_WEIGHT, rule, pod))
    keys.update(_scored_term(weight, rule, pod) for weight, rule in pod.preferences.pods)
    return keys


def _scored_term(weight: int, rule: PodRule, pod: PodInfo) -> _ScoredTerm:
    return _ScoredTerm(WeightedRule(weight, with_own_values(rule, pod.labels)), pod.namespace)
