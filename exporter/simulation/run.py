"""Runs a simulation: the controllers, the scheduler, the kubelets and the autoscalers take turns."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

from exporter.model.changes import Action, Change, LiftQuotas, NextRun, SetPoolLimits, Wait
from exporter.model.controllers import Key
from exporter.model.node_pools import NodePool
from exporter.simulation import actions, controllers, kubelet
from exporter.simulation.cluster_state import ClusterState, SnapshotOf
from exporter.simulation.controllers.job import doubts_about_later_pods, start_next_run
from exporter.simulation.eviction import doubts_about_moved
from exporter.simulation.modelled import doubts_about_controller
from exporter.simulation.outcome import Outcome
from exporter.simulation.records import Refusal
from exporter.simulation.scheduler import Scheduler
from exporter.simulation.scoring import FirstFit, RoundRobin, Scoring
from exporter.simulation.snapshot import Snapshot
from exporter.simulation.state import State

if TYPE_CHECKING:
    from exporter.simulation.cluster_autoscaler import ClusterAutoscaler
    from exporter.simulation.karpenter import Karpenter


class Timing(NamedTuple):
    """Who is faster than whom in one run."""

    one_at_a_time: bool = False
    """The cluster comes to rest after each step."""
    drains: Literal["at once", "by name", "in any order"] = "at once"
    """Unless they go at once, the cluster comes to rest after each node."""
    victims_take_time: bool = False
    """Preempted pods stop like any others. That is too slow for thousands."""
    late_scaling: bool = False
    """A HorizontalPodAutoscaler, which acts every 15 s, does so only once the rest has rolled out."""
    backs_off: bool = False
    """A ReplicaSet that a quota has refused twice does not try again in time."""


def simulate(snapshot: Snapshot, change: Change) -> Outcome:
    """Applies the change's steps in order, and lets the cluster react until nothing moves.

    Neither the scheduler's scores nor a person's pace can be foreseen, so there are two runs, at opposite
    extremes. In the first the steps are pasted at once, and the scheduler packs. In the second the cluster
    comes to rest after each step, and the scheduler spreads. A run that leaves pods missing is the result. If
    neither does, the result has the costs and the doubts of both.
    """
    packed = _outcome(snapshot, change, FirstFit(), Timing(backs_off=True))
    if packed.missing:
        return packed
    spread = _outcome(snapshot, change, RoundRobin(), Timing(one_at_a_time=True, backs_off=True))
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


def _outcome(snapshot: Snapshot, change: Change, scoring: Scoring, timing: Timing) -> Outcome:
    run = Run([snapshot], scoring, timing)
    for step in change:
        run.take(step, run.states[0])
        run.come_to_rest() if timing.one_at_a_time else run.react()
    [outcome] = run.finish()
    return outcome


class Run:
    """One run, of one workload or of several. Where they compete, the earlier goes first."""

    def __init__(
        self,
        snapshots: Sequence[Snapshot],
        scoring: Scoring,
        timing: Timing,
        victims: SnapshotOf | None = None,
    ) -> None:
        self.cluster = ClusterState(
            snapshots[0], scoring, victims, victims_take_time=timing.victims_take_time
        )
        self.timing = timing
        for snapshot in snapshots:
            State(snapshot, self.cluster)
        self.states = self.cluster.states
        """Those of the snapshots, and then those of the workloads that were preempted."""
        self.autoscalers: list[ClusterAutoscaler] = []
        queue = [pod for pod in snapshots[0].queue if pod.key not in self.cluster.owners]
        self._scheduler = Scheduler(self.cluster, queue)
        self._karpenters: dict[State, Karpenter] = {}
        self._idle: dict[State, int] = {}
        """The workloads whose pods all serve, each with its number of writes, so that a change shows."""
        self._lifts_quotas = False
        self._pods_may_fail = True

    @property
    def writes(self) -> int:
        return sum(state.writes for state in self.states)

    def take(self, step: Iterable[Action], state: State) -> None:
        for action in step:
            if isinstance(action, LiftQuotas):
                self._lifts_quotas = True
            elif isinstance(action, Wait | NextRun):
                self.come_to_rest(lifting=self._lifts_quotas)
                if isinstance(action, NextRun) and not controllers.missing(state):
                    start_next_run(state.controllers[action.key], state)
            elif isinstance(action, SetPoolLimits) and (karpenter := self._karpenter(state)):
                karpenter.set_limits(action)
            else:
                actions.take(action, state)
            self._idle.pop(state, None)
            self._scheduler.forget()

    def finish(self) -> list[Outcome]:
        self.come_to_rest(lifting=self._lifts_quotas)
        self._start_failing_pods()
        for state in self.states:
            for controller in (*state.snapshot.controllers.values(), *state.controllers.values()):
                state.doubts.add(*doubts_about_controller(controller))
            for controller in state.controllers.values():
                state.doubts.add(*doubts_about_later_pods(controller, state))
            state.doubts.add(*doubts_about_moved(state))
            if state.gave_up:
                state.doubts.add("Its rollout is too long to simulate to the end.")
        others = self._scheduler.others_placed
        outcomes = [Outcome(state, others, self._karpenters.get(state)) for state in self.states]
        # Without these cycles, an outcome is freed as soon as it is dropped.
        self.cluster.states.clear()
        self.cluster.owners.clear()
        return outcomes

    def wait_for_next_request(self) -> None:
        """In this run no time passes between two objects that are applied."""

    def wait_for_next_eviction(self) -> None:
        """Nor between two pods that are evicted."""

    def wait_for_hpa(self) -> None:
        self.come_to_rest() if self.timing.late_scaling else self.react()

    def react(self) -> None:
        """Controllers and the scheduler act long before any pod has started or stopped."""
        writes = -1
        while writes != self.writes and (busy := self._busy()):
            writes = self.writes
            for state in busy:
                self._sync(state)
            if writes == self.writes:
                self._scheduler.run(busy)

    def come_to_rest(self, *, lifting: bool = False) -> None:
        writes, refused_before = -1, set[tuple[State, Key]]()
        while writes != self.writes and self._busy():
            self.react()
            writes = self.writes
            refused = {(state, key) for state, key, _ in self._over_quota() if key and key[0] == "ReplicaSet"}
            # A ReplicaSet's delay doubles until it has all its pods, and no other ReplicaSet's pod wakes it.
            if refused & refused_before and self._lifts_quotas:
                self._lift_quotas()
                continue
            for state, key in refused & refused_before if self.timing.backs_off else ():
                state.backing_off.add(key)
            refused_before = refused
            self._sync_kubelets()
            if writes == self.writes:
                self._scale_up()
            if writes == self.writes and lifting:
                self._lift_quotas()

    def _busy(self) -> list[State]:
        return [state for state in self.states if self._idle.get(state) != state.writes and not state.gave_up]

    def _sync(self, state: State) -> None:
        writes, cluster = state.writes, self.cluster
        controllers.sync(state)
        state.effort += 1 + len(state.members) // 100
        is_awaited = state.refusals or cluster.stopping or cluster.opened
        if writes == state.writes and not is_awaited and all(each.serves for each in state.members.values()):
            self._idle[state] = writes

    def _sync_kubelets(self) -> None:
        for state in self._busy():
            kubelet.sync(state, pods_may_fail=self._pods_may_fail)

    def _scale_up(self) -> None:
        for state in self._busy():
            if karpenter := self._karpenter(state):
                karpenter.run()
            if self.cluster.opened:  # The next workload may find room on those nodes.
                self._scheduler.run(self._busy())
        for autoscaler in self.autoscalers:
            if autoscaler.run(self._busy(), self._scheduler):
                return

    def _karpenter(self, state: State) -> "Karpenter | None":
        cluster = state.snapshot.nodes.cluster
        if state not in self._karpenters and cluster.all(NodePool) and cluster.nodes is not None:
            from exporter.simulation.karpenter import Karpenter  # Late, since few clusters have NodePools.

            self._karpenters[state] = Karpenter(state)
        return self._karpenters.get(state)

    def _start_failing_pods(self) -> None:
        """Lets crashing pods become ready, since no fix can. If a controller waited for one, that is a
        doubt."""
        if not (failing := {state: pods[0] for state in self.states if (pods := kubelet.failing(state))}):
            return
        self._pods_may_fail = False
        self._sync_kubelets()
        writes = {state: state.writes for state in failing}
        self.come_to_rest(lifting=self._lifts_quotas)
        for state, member in failing.items():
            if writes[state] != state.writes:
                name, node = member.name, member.pod.node
                state.doubts.add(f"Its controller waits for {name}, which does not become ready on {node}.")

    def _over_quota(self) -> list[tuple[State, Key | None, Refusal]]:
        return [
            (state, key, each)
            for state in self.states
            for key, each in state.refusals.items()
            if each.charges and key not in state.disregarded
        ]

    def _lift_quotas(self) -> None:
        """Raises the quotas just enough to admit one more pod."""
        for state, _, refusal in self._over_quota()[:1]:
            for charge in refusal.charges:
                state.quotas.make_room_for(*charge)
            state.writes += 1
