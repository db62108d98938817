"""Plays a drain or a loss of nodes, and gives each workload its verdict, its blockers and its fixes."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial

from exporter.fixes.proposal import ProposedFix
from exporter.fixes.steps import FixStep
from exporter.model import causes
from exporter.model.changes import AddNodes
from exporter.model.controllers import BUILT_IN_WORKLOADS, Controller
from exporter.model.references import WorkloadKey
from exporter.model.text import count, listed, some_of
from exporter.output.fixes import as_editing_fixes
from exporter.output.model import NewNodes
from exporter.output.verdicts import Verdicts, WorkloadVerdict
from exporter.predict import blockers, evictions
from exporter.predict.autoscalers import Autoscalers
from exporter.predict.queues import evicted
from exporter.predict.source import ClusterSource
from exporter.predict.verdict import named, verdict_on
from exporter.rules.framework.node_index import union
from exporter.simulation import filters
from exporter.simulation.drain import drain, lose, must_leave
from exporter.simulation.outcome import Outcome
from exporter.simulation.prediction import Predictions, lost_pods, predict
from exporter.simulation.replacement_nodes import Replacements, replacements
from exporter.simulation.run import Run
from exporter.simulation.snapshot import Snapshot
from exporter.simulation.workloads import Snapshots


class Evacuation:
    def __init__(
        self,
        snapshots: Sequence[Snapshot],
        nodes: Collection[str],
        cluster: Snapshots,
        source: ClusterSource,
        *,
        is_drain: bool,
    ) -> None:
        self._snapshots, self._nodes, self._cluster, self._source = snapshots, nodes, cluster, source
        self._is_drain = is_drain
        self._autoscalers = Autoscalers(source.node_groups, cluster.infos, () if is_drain else nodes)
        self._explained = 0

    def verdicts(self) -> Verdicts:
        progress = self._source.progress
        predictions = predict(
            self._snapshots,
            self._play,
            self._cluster.of_victim,
            in_order=False,
            progress=lambda number: progress(f"Simulating: run {number}"),
        )
        verdicts = {key: self._verdict(key, predictions) for key in sorted(predictions.workloads)}
        at_risk = [key for key, each in predictions.workloads.items() if each.failures or not each.is_certain]
        outcomes = {key: predictions.workloads[key].outcome for key in at_risk}
        held = [key for key, each in outcomes.items() if each.state.refused_evictions and not each.missing]
        play = partial(self._play, heeds_budgets=not held)
        if held:  # Relaxing the budget must not strand the pod.
            behind = predict(self._snapshots, play, self._cluster.of_victim, in_order=False, least_runs=1)
            outcomes |= {key: each.outcome for key in held if (each := behind.workloads[key]).failures}
            for key in held:
                verdicts[key].blockers += [blocker for blocker, _ in self._about_placing(outcomes[key])]
        if not any(each.stuck for each in outcomes.values()):
            return Verdicts(workloads=list(verdicts.values()), notes=[])
        progress("Counting the nodes that would make it safe")
        found = replacements(self._snapshots, play, self._cluster.of_victim, self._nodes)
        helped = [key for key in at_risk if found.nodes and key not in found.still_at_risk]
        for key in (key for key in helped if key not in held):
            verdicts[key].fixes = as_editing_fixes([self._adding(found)])
        for key in (key for key in helped if key in held and outcomes[key].missing):
            verdicts[key].notes.append("Once the budget lets its pods go, they need the new nodes too.")
        unsafe = [
            key
            for key, each in verdicts.items()
            if each.verdict == "lost" or key in held or (key in at_risk and key not in helped)
        ]
        return Verdicts(
            workloads=list(verdicts.values()),
            notes=[self._about_nodes(found, helped, unsafe)],
            nodes_needed=[
                NewNodes(like=like, count=number) for like, number in found.nodes.items() if helped
            ],
        )

    def _play(self, run: Run, *, heeds_budgets: bool = True) -> None:
        run.autoscalers[:0] = self._autoscalers.for_a_run()
        drain(self._nodes, run, heeds_budgets=heeds_budgets) if self._is_drain else lose(self._nodes, run)

    def _verdict(self, key: WorkloadKey, predictions: Predictions) -> WorkloadVerdict:
        outcome = predictions.workloads[key].outcome
        state, doubts = outcome.state, [*self._source.doubts, *_about_its_owner(outcome)]
        hopes = list(evicted.other_places(state))
        doubts += [*hopes, *evicted.waits(state), *self._with_no_other_node(outcome)]
        verdict = verdict_on(key, predictions, self._autoscalers, doubts, hopes)
        leaving = [each for each in state.snapshot.members if must_leave(each, self._nodes)]
        lost, refused = lost_pods(outcome), state.refused_evictions
        verdict.pods = len({each.name for each in (*leaving, *state.evicted) if state.is_original(each)})
        verdict.unplaced = len(lost) or outcome.missing + len(refused)
        found = [
            *evictions.about_losses(lost, state, is_drain=self._is_drain),
            *evictions.about_budgets(state),
        ]
        placing = [] if lost else self._about_placing(outcome)
        # A budget that waits for a replacement is not the cause.
        found = [*placing, *found]
        verdict.blockers = [blocker for blocker, _ in found]
        verdict.fixes = as_editing_fixes([fix for _, fix in found[:1]])
        verdict.notes += evictions.notes(leaving, outcome, self._nodes, is_drain=self._is_drain)
        return verdict

    def _with_no_other_node(self, outcome: Outcome) -> Iterator[str]:
        """For a pod that tolerates the cordon."""
        state = outcome.state
        back = [
            m.pod for m in state.members.values() if m.pod.node in self._nodes and not state.is_original(m)
        ]
        for pod in (each._replace(node="") for each in back[:1]):
            going = union(map(state.nodes.index.named, self._nodes))
            if not filters.feasible(pod, state, filters.suitable(pod, state) & ~going):
                yield "Its only place is on a node that is drained, where it stays for as long as that is up."

    def _about_placing(self, outcome: Outcome) -> list[evictions.Found]:
        if not (outcome.missing and (found := blockers.blockers_in(outcome))):
            return []
        self._explained += 1
        state, in_detail = outcome.state, self._explained <= blockers.MOST_IN_DETAIL
        pods = self._cluster.workloads.in_namespace[state.snapshot.workload[0]] if in_detail else None
        snapshot = state.as_snapshot() if in_detail else state.snapshot
        subject = blockers.subject_of(snapshot, _top(state.snapshot), found, pods)
        described = map(_without_uncordoning, blockers.describe(outcome, subject, ()))
        return [(each.as_json(), each.as_fix()) for each in described]

    def _adding(self, found: Replacements) -> ProposedFix:
        when = " first" if self._is_drain else ""
        steps = [
            FixStep(
                causes.INSUFFICIENT, f"Add {_nodes({like: number})}{when}.", add_nodes=AddNodes(like, number)
            )
            for like, number in found.nodes.items()
        ]
        return ProposedFix(f"Add {_nodes(found.nodes)}{when}.", "More nodes to pay for.", steps, found.doubts)

    def _about_nodes(
        self, found: Replacements, cured: Sequence[WorkloadKey], unsafe: Sequence[WorkloadKey]
    ) -> str:
        if not cured:
            return "No number of new nodes like those would make it safe."
        nodes = f"{'About ' * bool(found.doubts)}{count(found.nodes.total(), 'more node')}"
        kinds = f"like {next(iter(found.nodes))}" if len(found.nodes) == 1 else f"({_nodes(found.nodes)})"
        but = f", except for {some_of(map(named, unsafe), 4)}" if unsafe else ""
        return f"{nodes} {kinds} would make it safe{but}."


def _nodes(numbers: Mapping[str, int]) -> str:
    kinds = [f"{count(number, 'node')} like {like}" for like, number in numbers.items()]
    return listed(
        kinds if len(kinds) <= 4 else [*kinds[:3], f"{sum(list(numbers.values())[3:]):,} of other kinds"]
    )


def _top(snapshot: Snapshot) -> Controller | None:
    own = (each for each in snapshot.controllers.values() if each.kind.lower() == snapshot.workload[1])
    return next(own, None)


def _about_its_owner(outcome: Outcome) -> Iterator[str]:
    """The next pod of a ReplicaSet, or of a DaemonSet that is preempted, is taken to be like its last."""
    state = outcome.state
    for kind, name in sorted({each.owner for each in state.evicted if each.owner} - state.controllers.keys()):
        if kind.lower() not in BUILT_IN_WORKLOADS:
            yield f"The same pod would fit again. Whether its {kind} {name} makes that pod is not modelled."
        elif kind not in {"ReplicaSet", "DaemonSet"}:
            yield f"Its {kind} {name} was not read."


def _without_uncordoning(described: blockers.Described) -> blockers.Described:
    """The usual step for a cordon would undo the drain."""
    if described.blocker.cause is not causes.CORDONED:
        return described
    step = "Give it another node that suits it, or plan for it to be down until one of those is back."
    return described._replace(said=described.said._replace(step=step))
