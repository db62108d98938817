"""Where one workload comes to rest."""

from collections import Counter
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from exporter.model.controllers import Member
from exporter.model.pods import PodInfo
from exporter.rules.filtering import Fit
from exporter.rules.framework.evidence import Blocker
from exporter.simulation import controllers, filters, kubelet
from exporter.simulation.records import Refusal
from exporter.simulation.state import State

if TYPE_CHECKING:
    from exporter.simulation.karpenter import Karpenter


class Stuck(NamedTuple):
    member: Member
    fit: Fit
    blockers: tuple[Blocker, ...]


class Outcome:
    def __init__(self, state: State, others_placed: list[PodInfo], karpenter: "Karpenter | None") -> None:
        self._karpenter = karpenter
        self.launched = karpenter.launched if karpenter else Counter()
        """How many nodes Karpenter launches, by NodePool."""
        self.state, self.others_placed = state, others_placed
        self.missing = 0 if state.gave_up else controllers.missing(state)
        """How many of the pods that are wanted are not ready."""
        self.serving = state.serving.history
        """How many pods serve: at first, and after each change in their number."""
        self.doubts = [*state.doubts, *state.side_doubts]
        """What bears on the outcome, and is not modelled or was not read."""
        self.evictions = state.evictions
        self.interrupted, self.effort = state.interrupted, state.effort

    @cached_property
    def new_nodes_used(self) -> Counter[str]:
        """How many added nodes got a pod, by the name of the node that they copy."""
        state = self.state
        return Counter(
            like
            for node, like in state.cluster.new_nodes.items()
            if not all(pod.stays_with_its_node for pod in state.nodes.on(node))
        )

    @property
    def refusals(self) -> list[Refusal]:
        return [each for key, each in self.state.refusals.items() if key not in self.state.disregarded]

    @cached_property
    def stuck(self) -> list[Stuck]:
        """The pods that exist and cannot start: one for each equivalence class."""
        state, seen, stuck = self.state, set(), []
        for member in sorted(state.members.values(), key=lambda each: -each.created if each.owner else 0):
            pod = member.pod
            if member.ready or pod.terminating or member.owner in state.disregarded:
                continue
            held = kubelet.disk_held_elsewhere(member, state) if pod.node else None
            if (held or not pod.node) and (equivalence_key := (pod.needs, pod.claims, pod.node)) not in seen:
                seen.add(equivalence_key)
                fit, blockers = filters.explained(pod, state)
                if self._karpenter and blockers and not pod.node:
                    blockers = self._karpenter.corrected(pod, fit, blockers)
                if blockers := (held,) if held else blockers:
                    stuck.append(Stuck(member, fit, blockers))
        return stuck
