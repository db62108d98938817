"""What a run records of one workload: refusals, evictions, and how many pods serve."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from exporter.model.pods import PodInfo
from exporter.model.policies import DisruptionBudget
from exporter.model.quantities import Amounts
from exporter.rules.framework.evidence import Blocker

Charge = tuple[Amounts, bytes | None]
"""What an object costs the quotas, and its spec if it is a pod."""


class Refusal(NamedTuple):
    blocker: Blocker
    charges: Sequence[Charge] = ()


class RefusedEviction(NamedTuple):
    pod: PodInfo
    budgets: Sequence[DisruptionBudget]
    healthy: int
    """How many of the first budget's pods are ready by then."""


@dataclass
class Evictions:
    """The other workloads' pods that a change forces off their nodes."""

    evicted: list[PodInfo] = field(default_factory=list)
    preempted: list[PodInfo] = field(default_factory=list)
    """The evicted pods that the scheduler chose as victims."""
    equally_likely: list[PodInfo] = field(default_factory=list)
    """Pods that the scheduler might choose as victims instead."""
    without_a_place: list[PodInfo] = field(default_factory=list)
    preempt_in_turn: list[PodInfo] = field(default_factory=list)
    """Evicted pods that fit nowhere else, and whose replacements would preempt yet others."""
    repellers: list[PodInfo] = field(default_factory=list)
    """Victims whose anti-affinity was in the way. Before 1.35, the scheduler may not notice them go."""

    def __or__(self, other: "Evictions") -> "Evictions":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Evictions(*(list(dict.fromkeys([*own, *theirs])) for own, theirs in pairs))


class Serving:
    """How many of the workload's pods serve, over the course of a simulation."""

    def __init__(self, at_first: int) -> None:
        self._now = at_first
        self.history = [at_first]
        self.floor = 0
        """The real low point, set by a controller that simulates the waves of a long rollout all at once."""

    def change_by(self, pods: int) -> None:
        self._now += pods
        self.history.append(max(self._now, self.floor))
