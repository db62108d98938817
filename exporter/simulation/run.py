"""Runs the simulation of one change, and reports where the cluster comes to rest."""

from collections import Counter
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from exporter.model.changes import Action, Change, LiftQuotas, NextRun, SetPoolLimits, Wait
from exporter.model.controllers import Key, Member
from exporter.model.node_pools import NodePool
from exporter.rules.filtering import Fit
from exporter.rules.framework.evidence import Blocker
from exporter.simulation import actions, controllers, filters, kubelet
from exporter.simulation.controllers.job import doubts_about_later_pods, start_next_run
from exporter.simulation.eviction import doubts_about_moved
from exporter.simulation.modelled import doubts_about_controller
from exporter.simulation.scheduler import Scheduler
from exporter.simulation.snapshot import Snapshot
from exporter.simulation.state import Refusal, State

if TYPE_CHECKING:
    from exporter.simulation.karpenter import Karpenter


class Stuck(NamedTuple):
    member: Member
    fit: Fit
    blockers: tuple[Blocker, ...]


class Outcome:
    """Where the cluster comes to rest."""

    def __init__(self, state: State, scheduler: Scheduler, karpenter: "Karpenter | None") -> None:
        self._karpenter = karpenter
        self.launched = karpenter.launched if karpenter else Counter()
        """How many nodes Karpenter launches, by NodePool."""
        self.state, self.others_placed = state, scheduler.others_placed
        self.missing = 0 if state.gave_up else controllers.missing(state)
        """How many of the pods that are wanted are not ready."""
        self.serving = state.serving.history
        """How many pods serve: at first, and after each change in their number."""
        self.doubts = list(state.doubts)
        """What bears on the outcome, and is not modelled or was not read."""
        self.evictions = state.evictions
        self.interrupted, self.effort = state.interrupted, state.effort
        self.new_nodes_used = Counter(
            like
            for node, like in state.new_nodes.items()
            if not all(pod.stays_with_its_node for pod in state.nodes.on(node))
        )
        """How many added nodes got a pod, by the name of the node that they copy."""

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


def simulate(snapshot: Snapshot, change: Change) -> Outcome:
    """Applies the change's steps in order, and lets the cluster react until nothing moves.

    Neither the scheduler's scores nor a person's pace can be foreseen, so there are two runs, at opposite
    extremes. In the first the steps are pasted at once, and the scheduler packs. In the second the cluster
    comes to rest after each step, and the scheduler spreads. A run that leaves pods missing is the result. If
    neither does, the result has the costs and the doubts of both.
    """
    packed = _Run(snapshot, spreads=False).take(change)
    if packed.missing:
        return packed
    spread = _Run(snapshot, spreads=True).take(change)
    spread.effort += packed.effort
    if not spread.missing:
        spread.serving = min(spread.serving, packed.serving, key=min)
        spread.doubts = list(dict.fromkeys([*packed.doubts, *spread.doubts]))
        spread.evictions |= packed.evictions
        spread.new_nodes_used = packed.new_nodes_used
        spread.interrupted = [*packed.interrupted, *spread.interrupted]
        spread.others_placed = packed.others_placed or spread.others_placed
        spread.state.quotas.allow_as_much_as(packed.state.quotas)
    return spread


def _karpenter_in(state: State) -> "Karpenter | None":
    cluster = state.snapshot.nodes.cluster
    if not cluster.all(NodePool) or cluster.nodes is None:
        return None
    from exporter.simulation.karpenter import Karpenter  # Late, since most clusters have no NodePools.

    return Karpenter(state)


class _Run:
    def __init__(self, snapshot: Snapshot, *, spreads: bool) -> None:
        self._state = State(snapshot, spreads=spreads)
        self._scheduler = Scheduler(self._state)
        self._karpenter = _karpenter_in(self._state)
        self._lifts_quotas = False
        self._pods_may_fail = True

    def take(self, change: Change) -> Outcome:
        state = self._state
        for controller in state.controllers.values():
            state.doubts.add(*doubts_about_controller(controller))
        for step in change:
            for action in step:
                self._take(action)
            if state.spreads:
                self._come_to_rest()
            else:
                self._react()
        self._come_to_rest(lifting=self._lifts_quotas)
        self._start_failing_pods()
        for controller in state.controllers.values():
            state.doubts.add(*doubts_about_later_pods(controller, state))
        state.doubts.add(*doubts_about_moved(state))
        if state.gave_up:
            state.doubts.add("Its rollout is too long to simulate to the end.")
        return Outcome(state, self._scheduler, self._karpenter)

    def _take(self, action: Action) -> None:
        state = self._state
        if isinstance(action, LiftQuotas):
            self._lifts_quotas = True
        elif isinstance(action, Wait | NextRun):
            self._come_to_rest(lifting=self._lifts_quotas)
            if isinstance(action, NextRun) and not controllers.missing(state):
                start_next_run(state.controllers[action.key], state)
        elif isinstance(action, SetPoolLimits) and self._karpenter:
            self._karpenter.set_limits(action)
        else:
            actions.take(action, state)

    def _react(self) -> None:
        """Controllers and the scheduler act long before any pod has started or stopped."""
        state, writes = self._state, -1
        while writes != state.writes and not state.gave_up:
            writes = state.writes
            controllers.sync(state)
            if writes == state.writes:
                self._scheduler.run()
            state.effort += 1 + len(state.members) // 100

    def _come_to_rest(self, *, lifting: bool = False) -> None:
        state, writes, refused_before = self._state, -1, set[Key]()
        while writes != state.writes and not state.gave_up:
            self._react()
            writes = state.writes
            refused = {key for key in self._over_quota() if key and key[0] == "ReplicaSet"}
            # A ReplicaSet's delay doubles until it has all its pods, and no other ReplicaSet's pod wakes it.
            if refused & refused_before and self._lifts_quotas:
                self._lift_quotas()
                continue
            state.backing_off |= refused & refused_before
            refused_before = refused
            kubelet.sync(state, pods_may_fail=self._pods_may_fail)
            if writes == state.writes and self._karpenter:
                self._karpenter.run()
            if writes == state.writes and lifting:
                self._lift_quotas()

    def _start_failing_pods(self) -> None:
        """Lets crashing pods become ready, since no fix can. If a controller waited for one, that is a
        doubt."""
        state = self._state
        if not (failing := kubelet.failing(state)):
            return
        self._pods_may_fail = False
        kubelet.sync(state, pods_may_fail=self._pods_may_fail)
        writes = state.writes
        self._come_to_rest(lifting=self._lifts_quotas)
        if writes != state.writes:
            name, node = failing[0].name, failing[0].pod.node
            state.doubts.add(f"Its controller waits for {name}, which does not become ready on {node}.")

    def _over_quota(self) -> dict[Key | None, Refusal]:
        state = self._state
        return {
            key: each for key, each in state.refusals.items() if each.charges and key not in state.disregarded
        }

    def _lift_quotas(self) -> None:
        """Raises the quotas just enough to admit one more pod."""
        for refusal in list(self._over_quota().values())[:1]:
            for charge in refusal.charges:
                self._state.quotas.make_room_for(*charge)
            self._state.writes += 1
