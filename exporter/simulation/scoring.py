"""Which of the feasible nodes the scheduler takes.

Its real scores turn on its configuration, on images, and on chance. So each run of a
simulation has one of these, and an answer is what the runs agree on.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from random import Random
from typing import TypeVar

from exporter.model.nodes import Node, NodeSet
from exporter.model.pods import PodInfo
from exporter.rules.framework.node_index import NodeIndex
from exporter.rules.framework.node_infos import NodeInfos
from exporter.simulation.score_plugins import scores

T = TypeVar("T")

_FEW, _MANY = 12, 100
"""How many nodes are scored. The real scheduler, too, scores only some of more than 100."""
_TIME_TO_START = 30


class Scoring(ABC):
    """By default it takes the worst case wherever that is known, and breaks ties by name."""

    assumes_the_worst = True
    by_age = -1
    """Which pod a ReplicaSet deletes first: the newest (-1), the oldest (1), or any (0)."""

    @abstractmethod
    def best(self, pod: PodInfo, nodes: NodeSet, infos: NodeInfos) -> Node: ...

    def scored(self, pod: PodInfo, nodes: NodeSet, index: NodeIndex) -> NodeSet:
        """The nodes to filter first. The rest count only if none of these passes."""
        return nodes

    def effort(self, nodes: NodeSet) -> int:
        """That of choosing among them."""
        return 0

    def in_any_order(self, tied: Sequence[T]) -> Sequence[T]:
        return tied

    def start_of(self, pod: PodInfo) -> float:
        """Among pods of one priority, those that started last are preempted first."""
        return 0

    def zone_among(self, zones: Sequence[str]) -> str | None:
        """Where a volume is made that does not wait for its pod. `None` leaves that open."""
        return None


class FirstFit(Scoring):
    def best(self, pod: PodInfo, nodes: NodeSet, infos: NodeInfos) -> Node:
        return infos.index.first(nodes)


class RoundRobin(Scoring):
    by_age = 1
    _last = 0

    def best(self, pod: PodInfo, nodes: NodeSet, infos: NodeInfos) -> Node:
        node = infos.index.first(nodes >> self._last << self._last or nodes)
        self._last = infos.index.named(node.name).bit_length()
        return node


class DefaultProfile(Scoring):
    """kube-scheduler's default scores, in its own points. `noise` stands for those that are not simulated,
    such as for the images on a node."""

    by_age = 0

    def __init__(
        self, seed: int, noise: float, *, scores_many: bool = False, assumes_the_worst: bool = False
    ) -> None:
        self._random, self._noise, self.assumes_the_worst = Random(seed), noise, assumes_the_worst
        self._most_scored = _MANY if scores_many else _FEW

    def best(self, pod: PodInfo, nodes: NodeSet, infos: NodeInfos) -> Node:
        scored = infos.index.members(self.scored(pod, nodes, infos.index))
        if not scored[1:]:
            return scored[0]
        points = [each + self._random.uniform(0, self._noise) for each in scores(pod, scored, infos)]
        return scored[points.index(max(points))]

    def scored(self, pod: PodInfo, nodes: NodeSet, index: NodeIndex) -> NodeSet:
        if nodes.bit_count() <= self._most_scored:
            return nodes
        preferred = nodes & index.matching([tuple(term for _, term in pod.preferences.nodes)])
        chosen = 0
        for turn in range(self._most_scored // 2):
            among = preferred if preferred and turn % 2 else nodes
            start = self._random.randrange(among.bit_length())
            later = among >> start << start
            chosen |= later & -later
        return chosen

    def effort(self, nodes: NodeSet) -> int:
        return max(0, min(nodes.bit_count(), self._most_scored) - _FEW) // 4

    def in_any_order(self, tied: Sequence[T]) -> Sequence[T]:
        return self._random.sample(tied, len(tied))

    def start_of(self, pod: PodInfo) -> float:
        return pod.created + self._random.uniform(0, _TIME_TO_START) if pod.created else math.inf

    def zone_among(self, zones: Sequence[str]) -> str | None:
        return self._random.choice(zones)
