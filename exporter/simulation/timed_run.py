"""A run in which everything takes time, so that workloads overtake each other as they do in a cluster.

The unit of time is a controller's round trip to the API server, of about 15 ms.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from random import Random
from typing import NamedTuple

from exporter.model.controllers import Member
from exporter.simulation import kubelet
from exporter.simulation.cluster_state import SnapshotOf
from exporter.simulation.run import Run, Timing
from exporter.simulation.scoring import Scoring
from exporter.simulation.snapshot import Snapshot
from exporter.simulation.state import State

_SECOND = 70
_BETWEEN_REQUESTS = 2, 4, 8
"""From a client near the API server to a distant one."""
_JOB_BACKOFF = _SECOND, 10 * _SECOND
_HPA_DELAY = _SECOND // 2, 15 * _SECOND
_TO_PROVISION = _SECOND, 5 * _SECOND


class _Kubelets(NamedTuple):
    """The least and the most time that pods take. Each workload draws its own."""

    to_start: tuple[float, float]
    to_stop: tuple[float, float]


_FAST, _SLOW = _Kubelets((6, 10), (3, 6)), _Kubelets((100, 400), (20, 400))
"""Pods start while later objects are still being applied, or only after the last."""
_PodChange = tuple[str, float, bool]
"""A pod's name and time of creation, and whether it is to stop or to start."""


class TimedRun(Run):
    def __init__(
        self, snapshots: Sequence[Snapshot], scoring: Scoring, victims: SnapshotOf, seed: int
    ) -> None:
        self._random = random = Random(seed)
        timing = Timing(drains=random.choice(["at once", "by name", "in any order"]), victims_take_time=True)
        super().__init__(snapshots, scoring, timing, victims)
        self._between_requests = random.choice(_BETWEEN_REQUESTS)
        kubelets = random.choice([_FAST, _SLOW])
        self._to_start = defaultdict[State, float](lambda: random.uniform(*kubelets.to_start))
        self._to_stop = defaultdict[State, float](lambda: random.uniform(*kubelets.to_stop))
        self._to_provision = random.uniform(*_TO_PROVISION)

        self._now = 0.0
        self._planned: dict[tuple[Callable[[State], None], State], float] = {}
        self._pods_due = defaultdict[State, dict[_PodChange, float]](dict)
        self._writes_seen: dict[State, int] = {}
        self._evictions_seen = defaultdict[State, int](int)
        self._resumes = defaultdict[State, float](float)
        self._refused_since: dict[State, float] = {}
        self._batches = defaultdict[State, int](lambda: 1)

    def wait_for_next_request(self) -> None:
        self._wait(self._between_requests * self._random.gammavariate(2, 0.5))

    def wait_for_next_eviction(self) -> None:
        self._wait(self._random.expovariate(3 / self._between_requests))

    def wait_for_hpa(self) -> None:
        self._wait(self._random.uniform(*_HPA_DELAY))

    def react(self) -> None:
        self._wait(math.inf)
        super().react()

    def _wait(self, time: float) -> None:
        end = self._now + time
        self._notice_changes()
        while self._planned:
            task = action, state = min(self._planned, key=self._planned.__getitem__)
            if self._planned[task] > end:
                break
            self._now = self._planned.pop(task)
            action(state)
            self._notice_changes()
        self._now = end if end < math.inf else self._now

    def _plan(self, action: Callable[[State], None], state: State, time: float) -> None:
        self._planned[action, state] = min(time, self._planned.get((action, state), math.inf))

    def _notice_changes(self) -> None:
        changed = [state for state in self.states if self._writes_seen.get(state) != state.writes]
        for state in changed:
            self._writes_seen[state] = state.writes
            if not state.gave_up:
                self._plan_controllers(state)
                self._plan_kubelets(state)
        if changed:
            self._plan(self._schedule, self.states[0], self._now + 0.4)
            self._plan_retries()

    def _plan_controllers(self, state: State) -> None:
        """A Job waits before it replaces a pod, and so comes after the other workloads."""
        is_job = state.snapshot.workload[1] in {"job", "cronjob"}
        if is_job and self._evictions_seen[state] < len(state.evicted):
            self._evictions_seen[state] = len(state.evicted)
            self._resumes[state] = self._now + self._random.uniform(*_JOB_BACKOFF)
        soonest = self._now + 0.5 + self._random.expovariate(2)
        self._plan(self._sync_in_batches, state, max(soonest, self._resumes[state]))

    def _plan_retries(self) -> None:
        """A controller that is refused doubles its delay each time."""
        self._refused_since = {s: self._refused_since.get(s, self._now) for s in self.states if s.refusals}
        for state, since in self._refused_since.items():
            if (self._sync_in_batches, state) not in self._planned and not state.gave_up:
                delay = self._random.uniform(0, self._now - since + 2)
                self._plan(self._sync_in_batches, state, self._now + delay)

    def _plan_kubelets(self, state: State) -> None:
        known, claims = self._pods_due[state], state.snapshot.nodes.cluster.claims or {}
        variation = self._random.uniform(0.8, 1.25)

        def due(member: Member) -> float:
            pod = member.pod
            if pod.terminating:
                return self._now + self._to_stop[state] * variation
            own = (claims.get(f"{pod.namespace}/{name}") for name in pod.claims)
            has_volumes = all(claim and claim.bound for claim in own)
            return self._now + self._to_start[state] * variation + (0 if has_volumes else self._to_provision)

        changing = {
            _change_of(each): each for each in state.members.values() if each.pod.node and not each.serves
        }
        self._pods_due[state] = {key: known.get(key) or due(each) for key, each in changing.items()}
        if later := [time for time in self._pods_due[state].values() if time > self._now]:
            self._plan(self._start_and_stop_pods, state, min(later))

    def _sync_in_batches(self, state: State) -> None:
        """Controllers create one pod, then two, then four."""
        state.creations_left = self._batches[state]
        self._sync(state)
        self._batches[state] *= 1 if state.creations_left else 2
        state.creations_left = math.inf

    def _schedule(self, _: State) -> None:
        self._scheduler.run(self._busy())

    def _start_and_stop_pods(self, state: State) -> None:
        kubelet.sync(state, pods_may_fail=self._pods_may_fail, is_due=partial(self._is_due, state))
        self._plan_kubelets(state)

    def _is_due(self, state: State, member: Member) -> bool:
        return self._pods_due[state].get(_change_of(member), math.inf) <= self._now


def _change_of(member: Member) -> _PodChange:
    return member.name, member.created, member.pod.terminating
