"""Which of the feasible nodes the scheduler takes.

Its real scores turn on its configuration, on preferences and images, and on chance. So each run of a
simulation has one of these, and an answer is what the runs agree on.
"""

import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from random import Random
from typing import TypeVar

from exporter.model.api import equalities
from exporter.model.labels import HOSTNAME, ZONE
from exporter.model.needs import PodRule
from exporter.model.nodes import Node, NodeSet
from exporter.model.pods import PodInfo
from exporter.rules.framework.node_infos import NodeInfos

T = TypeVar("T")

_SCORED = 12
"""The real scheduler, too, scores only some of a large cluster's nodes."""
_DEFAULT_CPU, _DEFAULT_MEMORY = 100, 200_000 << 20
"""What a pod that requests none counts as, for LeastAllocated alone."""
_DEFAULT_SKEWS = {HOSTNAME: 3, ZONE: 5}
_ANY_PREFERENCE = 200
_TIME_TO_START = 30
_OF_ONE_POD = {
    "statefulset.kubernetes.io/pod-name",
    "apps.kubernetes.io/pod-index",
    "controller-revision-hash",
}


class Scoring(ABC):
    """By default it takes the worst case wherever that is known, and breaks ties by name."""

    assumes_the_worst = True
    spreads = False

    @abstractmethod
    def best(self, pod: PodInfo, nodes: NodeSet, infos: NodeInfos, spec: bytes) -> Node: ...

    def scored(self, nodes: NodeSet) -> NodeSet:
        """The nodes to filter first. The rest count only if none of these passes."""
        return nodes

    def in_any_order(self, tied: Sequence[T]) -> Sequence[T]:
        return tied

    def start_of(self, pod: PodInfo) -> float:
        """Among pods of one priority, those that started last are preempted first."""
        return 0

    def zone_among(self, zones: Sequence[str]) -> str | None:
        """Where a volume is made that does not wait for its pod. `None` leaves that open."""
        return None


class FirstFit(Scoring):
    def best(self, pod: PodInfo, nodes: NodeSet, infos: NodeInfos, spec: bytes) -> Node:
        return infos.index.first(nodes)


class RoundRobin(Scoring):
    spreads = True
    _last = 0

    def best(self, pod: PodInfo, nodes: NodeSet, infos: NodeInfos, spec: bytes) -> Node:
        node = infos.index.first(nodes >> self._last << self._last or nodes)
        self._last = infos.index.named(node.name).bit_length()
        return node


class DefaultProfile(Scoring):
    """kube-scheduler's default scores, in its own points. `noise` stands for those that are not simulated,
    such as for the images on a node. A pod with preferences of its own may be drawn to any node."""

    def __init__(self, seed: int, noise: float, *, assumes_the_worst: bool = False) -> None:
        self._random, self._noise, self.assumes_the_worst = Random(seed), noise, assumes_the_worst
        self.spreads = bool(seed % 2)

    def best(self, pod: PodInfo, nodes: NodeSet, infos: NodeInfos, spec: bytes) -> Node:
        scored = infos.index.members(self.scored(nodes))
        if not scored[1:]:
            return scored[0]
        has_preferences = b"preferredDuring" in spec or b"ScheduleAnyway" in spec
        noise, spread = (
            _ANY_PREFERENCE if has_preferences else self._noise,
            _default_spread(pod, scored, infos),
        )
        return max(
            scored,
            key=lambda node: (
                _by_resources(pod, node, infos) + 2 * spread[node.name] + self._random.uniform(0, noise)
            ),
        )

    def scored(self, nodes: NodeSet) -> NodeSet:
        if nodes.bit_count() <= _SCORED:
            return nodes
        chosen = 0
        for _ in range(_SCORED // 2):
            start = self._random.randrange(nodes.bit_length())
            later = nodes >> start << start
            chosen |= later & -later
        return chosen

    def in_any_order(self, tied: Sequence[T]) -> Sequence[T]:
        return self._random.sample(tied, len(tied))

    def start_of(self, pod: PodInfo) -> float:
        return pod.created + self._random.uniform(0, _TIME_TO_START) if pod.created else math.inf

    def zone_among(self, zones: Sequence[str]) -> str | None:
        return self._random.choice(zones)


def _by_resources(pod: PodInfo, node: Node, infos: NodeInfos) -> float:
    """NodeResourcesFit with LeastAllocated, and NodeResourcesBalancedAllocation."""
    requested, own = infos.requested(node.name), dict(pod.needs.requests)
    without_any = sum(not each.needs.requests for each in infos.on(node.name)) + (not own)
    asked, counted = [], []
    for name, default in ("cpu", _DEFAULT_CPU), ("memory", _DEFAULT_MEMORY):
        amount, size = requested.get(name, 0) + own.get(name, 0), node.allocatable.get(name) or 1
        asked.append(min(1, amount / size))
        counted.append(min(1, (amount + default * without_any) / size))
    return 100 * (1 - sum(counted) / 2) - (50 * abs(asked[0] - asked[1]) if own else 0)


def _default_spread(pod: PodInfo, nodes: Sequence[Node], infos: NodeInfos) -> Counter[str]:
    """PodTopologySpread's default constraints, which keep one controller's pods apart."""
    labels = {key: value for key, value in pod.labels if key not in _OF_ONE_POD}
    is_spread = pod.workload.type in {"deployment", "replicaset", "replicationcontroller", "statefulset"}
    if not (is_spread and labels) or any(rule.kind == "spread" for rule in pod.needs.rules):
        return Counter()
    index, peers = (
        infos.index,
        infos.selected_by(PodRule("spread", HOSTNAME, equalities(labels)), pod.namespace),
    )
    theirs = [node for each in peers if not each.terminating and (node := index.node(each.node))]
    costs = dict.fromkeys((node.name for node in nodes), 0.0)
    for key, skew in _DEFAULT_SKEWS.items():
        counts, labelled = (
            Counter(node.labels.get(key) for node in theirs),
            [n for n in nodes if key in n.labels],
        )
        weight = math.log(len({node.labels.get(key) for node in nodes}) + 2)
        for node in labelled:
            costs[node.name] += counts[node.labels[key]] * weight + skew - 1
    least, most = round(min(costs.values())), round(max(costs.values()))
    return Counter({name: 100 * (most + least - round(cost)) // most for name, cost in costs.items() if most})
