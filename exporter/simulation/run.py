"""`simulate`, and what it finds."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from exporter.model.changes import Action, Change, LiftQuotas, NextRun, Wait
from exporter.model.controllers import Key, Member
from exporter.rules.filtering import Fit
from exporter.rules.framework.evidence import Blocker
from exporter.simulation import actions, controllers, filters, kubelet
from exporter.simulation.controllers.job import doubts_about_later_pods, start_next_run
from exporter.simulation.eviction import doubts_about_moved
from exporter.simulation.modelled import doubts_about_controller
from exporter.simulation.scheduler import Scheduler
from exporter.simulation.snapshot import Snapshot
from exporter.simulation.state import Refusal, State

_MOST_EFFORT = 30_000


class Stuck(NamedTuple):
    member: Member
    fit: Fit
    blockers: tuple[Blocker, ...]


class Outcome:
    """Where the cluster comes to rest."""

    def __init__(self, state: State, scheduler: Scheduler) -> None:
        self.state, self.others_placed = state, scheduler.others_placed
        self.missing = 0 if state.effort > _MOST_EFFORT else controllers.missing(state)
        """How many of the pods that are wanted are not ready."""
        self.serving = state.serving
        """How many pods serve: at first, and after each change in their number."""
        self.doubts = list(state.doubts)
        """What bears on it, and is not modelled or was not read."""
        self.evictions = state.evictions
        self.interrupted, self.effort = state.interrupted, state.effort
        in_use = (
            node for node in state.new_nodes if not all(p.stays_with_its_node for p in state.nodes.on(node))
        )
        self.new_nodes_used = Counter(map(state.new_nodes.__getitem__, in_use))
        """By the node that they are like."""

    @property
    def refusals(self) -> list[Refusal]:
        return [each for key, each in self.state.refusals.items() if key not in self.state.disregarded]

    @cached_property
    def stuck(self) -> list[Stuck]:
        """One for each equivalence class of the pods that exist and cannot start."""
        return list(self._stuck())

    def _stuck(self) -> Iterator[Stuck]:
        state, seen = self.state, set()
        for member in sorted(state.members.values(), key=lambda each: -each.created if each.owner else 0):
            pod = member.pod
            if member.ready or pod.terminating or member.owner in state.disregarded:
                continue
            held = kubelet.disk_held_elsewhere(member, state) if pod.node else None
            if (held or not pod.node) and (equivalence_key := (pod.needs, pod.claims, pod.node)) not in seen:
                seen.add(equivalence_key)
                fit, blockers = filters.explained(pod, state)
                if blockers := (held,) if held else blockers:
                    yield Stuck(member, fit, blockers)


def simulate(snapshot: Snapshot, change: Change) -> Outcome:
    """The worse of two runs. In one the steps are pasted at once, and the scheduler packs. In the other the
    cluster comes to rest after each step, and the scheduler spreads."""
    hasty = _Run(snapshot, spreads=False).take(change)
    if hasty.missing:
        return hasty
    patient = _Run(snapshot, spreads=True).take(change)
    patient.effort += hasty.effort
    if not patient.missing:
        patient.serving = min(patient.serving, hasty.serving, key=min)
        patient.doubts = list(dict.fromkeys([*hasty.doubts, *patient.doubts]))
        patient.evictions |= hasty.evictions
        patient.new_nodes_used = hasty.new_nodes_used
        patient.interrupted = [*hasty.interrupted, *patient.interrupted]
        patient.others_placed = hasty.others_placed or patient.others_placed
        patient.state.quotas.allow_as_much_as(hasty.state.quotas)
    return patient


class _Run:
    def __init__(self, snapshot: Snapshot, *, spreads: bool) -> None:
        self._state = State(snapshot, spreads=spreads)
        self._scheduler = Scheduler(self._state)
        self._lifts_quotas = False

    def take(self, change: Change) -> Outcome:
        state = self._state
        for doubt in (d for each in state.controllers.values() for d in doubts_about_controller(each)):
            state.doubt(doubt)
        for step in change:
            for action in step:
                self._take(action)
            if state.spreads:
                self._come_to_rest()
            else:
                self._react()
        self._come_to_rest(lifting=self._lifts_quotas)
        self._look_past_failing_pods()
        later = [
            doubt for each in state.controllers.values() for doubt in doubts_about_later_pods(each, state)
        ]
        for doubt in (*later, *doubts_about_moved(state)):
            state.doubt(doubt)
        if state.effort > _MOST_EFFORT:
            state.doubt("Its rollout is too long to simulate to the end.")
        return Outcome(state, self._scheduler)

    def _take(self, action: Action) -> None:
        state = self._state
        if isinstance(action, LiftQuotas):
            self._lifts_quotas = True
        elif isinstance(action, Wait | NextRun):
            self._come_to_rest(lifting=self._lifts_quotas)
            if isinstance(action, NextRun) and not controllers.missing(state):
                start_next_run(state.controllers[action.key], state)
        else:
            actions.take(action, state)

    def _react(self) -> None:
        """Controllers and the scheduler act long before any pod has started or stopped."""
        state, writes = self._state, -1
        while writes != state.writes and state.effort <= _MOST_EFFORT:
            writes = state.writes
            controllers.sync(state)
            if writes == state.writes:
                self._scheduler.run()
            state.effort += 1 + len(state.members) // 100

    def _come_to_rest(self, *, lifting: bool = False) -> None:
        state, writes, refused_before = self._state, -1, set[Key]()
        while writes != state.writes and state.effort <= _MOST_EFFORT:
            self._react()
            writes, refused = (
                state.writes,
                {key for key in self._over_quota() if key and key[0] == "ReplicaSet"},
            )
            # A ReplicaSet's delay doubles until it has all its pods, and no other ReplicaSet's pod wakes it.
            if refused & refused_before and self._lifts_quotas:
                self._lift_quotas()
                continue
            state.backing_off |= refused & refused_before
            refused_before = refused
            kubelet.sync(state)
            if writes == state.writes and lifting:
                self._lift_quotas()

    def _look_past_failing_pods(self) -> None:
        """No fix makes a crashing pod ready. But a controller may be waiting for it."""
        state = self._state
        if not (failing := kubelet.failing(state)):
            return
        state.pods_may_fail = False
        kubelet.sync(state)
        writes = state.writes
        self._come_to_rest(lifting=self._lifts_quotas)
        if writes != state.writes:
            pod = failing[0].pod
            state.doubt(f"Its controller waits for {pod.name}, which does not become ready on {pod.node}.")

    def _over_quota(self) -> dict[Key | None, Refusal]:
        state = self._state
        return {
            key: each for key, each in state.refusals.items() if each.charges and key not in state.disregarded
        }

    def _lift_quotas(self) -> None:
        """For one pod more."""
        for refusal in list(self._over_quota().values())[:1]:
            for charge in refusal.charges:
                self._state.quotas.make_room_for(*charge)
            self._state.writes += 1
