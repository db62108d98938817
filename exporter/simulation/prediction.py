"""Simulates several workloads together, many times, and keeps what the runs say of each.

Nobody can tell in which order pods will reach the scheduler, or how it will break ties. So the runs
differ in both, and in who is faster than whom. `make accuracy-check` shows what a change to them costs.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from random import Random

from exporter.model.controllers import Member
from exporter.model.pods import PodInfo
from exporter.model.references import WorkloadKey
from exporter.simulation import filters
from exporter.simulation.cluster_state import SnapshotOf
from exporter.simulation.controllers.job import has_failed
from exporter.simulation.outcome import Outcome
from exporter.simulation.run import Run, Timing
from exporter.simulation.scoring import DefaultProfile
from exporter.simulation.snapshot import Snapshot
from exporter.simulation.timed_run import TimedRun

MOST_RUNS, _LEAST_RUNS = 64, 3
_STUCK_IN_ORDER, _STUCK_IN_ANY_ORDER = 3 / 4, 31 / 32
"""The share of the runs that a stuck workload fails in. Manifests have a likely order, and evictions none."""
_NOISES = 2, 2, 10, 30
"""In the scheduler's points. With only the least, some real outcomes come up in no run."""
_EFFORT = 30_000
"""No further run begins after so much, once `least_runs` are done."""
_SMALL_RUN = 1_000
"""The effort of some hundred pods."""
_RUNS_EACH, _MOST_RIVALS = 2, 50


@dataclass
class Prediction:
    outcome: Outcome
    """From the first run that went badly for it, or else from its first."""
    failures: int = 0
    """In how many runs it lacked a pod, or held up the drain."""
    losses: int = 0
    """In how many it lost a pod for good."""
    is_certain: bool = False
    """Every run went alike for it."""
    is_stuck: bool = False
    """It failed in enough of the runs, or it `is_likeliest`."""
    is_likeliest: bool = False
    """Every run leaves some workload stuck, though none always, and this one most often."""
    rivals: set[WorkloadKey] = field(default_factory=set)
    """The workloads that may get the room or the quota instead."""
    doubts: dict[str, None] = field(default_factory=dict)
    launched: Counter[str] = field(default_factory=Counter)
    """The most new nodes that its pods were on, by their pool or group."""
    victims: Counter[PodInfo] = field(default_factory=Counter)
    """In how many runs it preempted each."""


@dataclass
class Predictions:
    workloads: dict[WorkloadKey, Prediction] = field(default_factory=dict)
    runs: int = 0
    effort: int = 0


def predict(
    snapshots: Sequence[Snapshot],
    play: Callable[[Run], None],
    victims: SnapshotOf,
    *,
    in_order: bool,
    least_runs: int = _LEAST_RUNS,
    progress: Callable[[int], None] = lambda _: None,
) -> Predictions:
    """`play` makes the change. The snapshots are `in_order` if that is the likely order of their pods."""
    found, always_fails, close_calls = Predictions(), True, list[tuple[WorkloadKey, WorkloadKey]]()
    for run in _runs(snapshots, victims, in_order, found) if snapshots else ():
        progress(found.runs + 1)
        play(run)
        outcomes = run.finish()
        found.runs, found.effort = found.runs + 1, found.effort + sum(each.effort for each in outcomes)
        for outcome in outcomes:
            _record(outcome, found.workloads.setdefault(outcome.state.snapshot.workload, Prediction(outcome)))
        always_fails &= any(map(fails, outcomes[: len(snapshots)]))
        close_calls += _could_change_places(outcomes)
        if found.runs >= least_runs and found.effort > _EFFORT:
            break
    for lucky, unlucky in close_calls if found.runs < _RUNS_EACH * len(snapshots) else ():
        found.workloads[lucky].rivals.add(unlucky)
        found.workloads[unlucky].rivals.add(lucky)
    for each in found.workloads.values():
        is_alike = each.failures == found.runs or not (each.failures or each.rivals)
        each.is_certain = is_alike and each.losses in {0, found.runs}
        each.is_stuck = each.failures >= found.runs * (_STUCK_IN_ORDER if in_order else _STUCK_IN_ANY_ORDER)
    own = [found.workloads[each.workload] for each in snapshots]
    if own and always_fails and not (worst := max(own, key=lambda each: each.failures)).is_stuck:
        worst.is_stuck = worst.is_likeliest = True
    return found


def fails(outcome: Outcome) -> bool:
    return bool(outcome.missing or outcome.state.refused_evictions or outcome.state.unstored)


def lost_pods(outcome: Outcome) -> list[Member]:
    """Those that nothing makes again: they have no owner, or their Job fails."""
    state = outcome.state
    failing = {key for key, each in state.controllers.items() if has_failed(each, state)}
    return [each for each in state.evicted if each.owner is None or each.owner in failing]


def _runs(
    snapshots: Sequence[Snapshot], victims: SnapshotOf, in_order: bool, found: Predictions
) -> Iterator[Run]:
    """In the first runs everything comes at once. Small pods first is the worst order, and last the best.

    The others are timed, unless the first show that this would leave effort for too few.
    """
    random, by_size = Random(0), sorted(snapshots, key=_size)
    first = [snapshots] if in_order else [snapshots, by_size, by_size[::-1]]
    disorder, is_small = 1 if in_order else 10 * len(snapshots), False
    for number in range(MOST_RUNS):
        is_small |= number == len(first) and found.effort < number * _SMALL_RUN
        noise, seed = random.choice(_NOISES), random.getrandbits(32)
        scoring = DefaultProfile(seed, noise, scores_many=is_small, assumes_the_worst=number % 8 == 1)
        if is_small:
            yield TimedRun(snapshots, scoring, victims, random.getrandbits(32))
        else:
            places = {each: random.gauss(position, disorder) for position, each in enumerate(snapshots)}
            order = first[number] if first[number:] else sorted(snapshots, key=places.__getitem__)
            yield Run(order, scoring, Timing(late_scaling=number % 4 != 1), victims)


def _size(snapshot: Snapshot) -> tuple[int, int]:
    requests = snapshot.members[0].pod.requests if snapshot.members else {}
    return requests.get("cpu", 0), requests.get("memory", 0)


def _record(outcome: Outcome, prediction: Prediction) -> None:
    state, went_badly, has_lost = outcome.state, fails(outcome), bool(lost_pods(outcome))
    if (went_badly or has_lost) and not (prediction.failures or prediction.losses):
        prediction.outcome = outcome
    prediction.failures += went_badly
    prediction.losses += has_lost
    prediction.doubts |= dict.fromkeys(state.doubts)
    prediction.victims.update(set(outcome.evictions.preempted))
    new_nodes = {each.pod.node for each in state.members.values()} & state.cluster.launched.keys()
    prediction.launched |= Counter(state.cluster.launched[node] for node in new_nodes)


def _could_change_places(outcomes: Sequence[Outcome]) -> Iterator[tuple[WorkloadKey, WorkloadKey]]:
    """Pairs of a workload that was lucky, and a stuck one whose pod would fit in the place that it got.

    Among many workloads, a few runs do not give each its turn to be the last.
    """
    waiting = [
        (each.state, member.pod, filters.suitable(member.pod, each.state))
        for each in outcomes
        if each.missing
        and (member := next((m for m in each.state.members.values() if m.is_unscheduled), None))
    ]
    waiting.sort(key=lambda each: each[1].needs.requests)
    for state in (each.state for each in outcomes if waiting and not fails(each)):
        infos = state.nodes
        placed = {
            m.pod.node: m.pod for m in state.members.values() if m.pod.node and not state.is_original(m)
        }
        for pod in placed.values():
            here, again = infos.index.named(pod.node), pod._replace(node="")
            rivals = [each for each in waiting if each[2] & here and each[1].priority >= pod.priority]
            rivals = [each for each in rivals if each[0].snapshot.phase <= state.snapshot.phase]
            if not rivals:
                continue
            infos.remove(pod)
            has_another = filters.feasible(again, state, filters.suitable(again, state) & ~here)
            taking = (its for its, other, _ in rivals[:_MOST_RIVALS] if filters.feasible(other, its, here))
            rival = None if has_another else next(taking, None)
            infos.add(pod)
            if rival:
                yield state.snapshot.workload, rival.snapshot.workload
            if rival or has_another:
                break
