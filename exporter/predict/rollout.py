"""Plays the manifests' workloads together, and gives each its verdict, its blockers and its fixes."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from exporter.fixes.manifest_edits import ManifestFixes, Source
from exporter.kube import kinds
from exporter.kube.manifests.kinds import Input
from exporter.model.changes import Action, Apply, CreateClaim, Delete
from exporter.model.controllers import Member
from exporter.model.manifests import at
from exporter.model.parse_needs import needs_in
from exporter.model.references import WorkloadKey
from exporter.model.storage import ClaimTemplate
from exporter.model.text import some_of
from exporter.output.fixes import as_editing_fixes
from exporter.output.verdicts import WorkloadVerdict
from exporter.predict import blockers, redacted, rejections
from exporter.predict.applied import MOST_PODS, Applied, Phase
from exporter.predict.autoscalers import Autoscalers
from exporter.predict.source import ClusterSource
from exporter.predict.verdict import verdict_on
from exporter.simulation import controllers
from exporter.simulation.outcome import Outcome
from exporter.simulation.prediction import Predictions, fails, predict
from exporter.simulation.run import Run, Timing
from exporter.simulation.scoring import DefaultProfile
from exporter.simulation.snapshot import DryRun, Snapshot
from exporter.simulation.state import State
from exporter.simulation.workloads import Snapshots

_EFFORT_FOR_FIXES = 60_000
"""No further search begins after so much."""


class Rollout:
    def __init__(
        self,
        workloads: Sequence[Applied],
        cluster: Snapshots,
        claims: Mapping[str, Sequence[ClaimTemplate]],
        dry_runs: Mapping[WorkloadKey, DryRun],
        given: Input,
        source: ClusterSource,
    ) -> None:
        self._cluster, self._given, self._source = cluster, given, source
        self._workloads = {each.key: each for each in workloads}
        self._rejected = {
            each.key: found for each in workloads if (found := rejections.of(each, cluster) or each.held)
        }
        self._snapshots = {
            each.key: replace(
                cluster.of(each.key, each.members, each.controllers),
                phase=each.phase,
                dry_run=dry_runs.get(each.key),
                flavor=each.flavor,
            )
            for each in workloads
            if each.key not in self._rejected
        }
        self._claims, self._spare_claims = _by_user(claims, [self._workloads[key] for key in self._snapshots])
        self._autoscalers = Autoscalers(source.node_groups, cluster.infos)
        self._effort = self._explained = 0

    def verdicts(self) -> list[WorkloadVerdict]:
        predictions = predict(
            list(self._snapshots.values()),
            self._play,
            self._cluster.of_victim,
            in_order=True,
            progress=lambda number: self._source.progress(f"Simulating: run {number}"),
        )
        return [self._rejected.get(key) or self._verdict(key, predictions) for key in self._workloads]

    def _play(self, run: Run, but: WorkloadKey = ()) -> None:
        """Claims come first, and then the workloads of each phase."""
        run.autoscalers = self._autoscalers.for_a_run()
        own = [(state, self._workloads[state.snapshot.workload]) for state in run.states]
        own = [(state, workload) for state, workload in own if workload.key != but]
        for namespace, state in {workload.key[0]: state for state, workload in own}.items():
            run.take(self._spare_claims[namespace], state)
            state.unstored.clear()  # No workload waits for those.
        for state, workload in own:
            run.take(self._claims[workload.key], state)
        for phase in sorted({workload.phase for _, workload in own}):
            due = [(state, workload) for state, workload in own if workload.phase == phase]
            for state, workload in due:
                self._end_earlier_runs(workload, state)
                run.take(_applying(workload, before_scaling=True), state)
                run.wait_for_next_request()
            run.wait_for_hpa()
            for state, workload in due:
                run.take([] if workload.unscaled is None else _applying(workload), state)
            run.come_to_rest()
            for state, workload in due if phase is Phase.BEFORE else ():
                run.take([] if controllers.missing(state) else [Delete(workload.controller.key)], state)

    def _end_earlier_runs(self, workload: Applied, state: State) -> None:
        """Unless runs may overlap, a CronJob's next one begins after those."""
        if at(workload.body, "spec", "concurrencyPolicy") in {"Forbid", "Replace"}:
            for job in at(workload.live, "status", "active") or ():
                for member in self._cluster.workloads.members.get(
                    (workload.key[0], "job", job.get("name")), ()
                ):
                    state.end_other_pod(member)

    def _verdict(self, key: WorkloadKey, predictions: Predictions) -> WorkloadVerdict:
        workload, outcome = self._workloads[key], predictions.workloads[key].outcome
        hopes = [*workload.hopes, *self._hidden_taints(workload, outcome)]
        verdict = verdict_on(key, predictions, self._autoscalers, workload.doubts, hopes)
        verdict.pods = controllers.wanted(workload.controller, outcome.state)
        verdict.notes += [*workload.notes, *_about_its_pods(workload, outcome, verdict.pods)]
        if outcome.state.unstored:
            verdict.unplaced = verdict.pods
        if fails(outcome):
            self._explain(workload, outcome, verdict)
        return verdict

    def _explain(self, workload: Applied, outcome: Outcome, verdict: WorkloadVerdict) -> None:
        if not (found := blockers.blockers_in(outcome)):
            verdict.notes += outcome.doubts
            return
        self._source.progress(f"Looking for fixes for {verdict.name}")
        self._explained += 1
        in_detail = self._explained <= blockers.MOST_IN_DETAIL and self._effort < _EFFORT_FOR_FIXES
        snapshot, pods = self._after_the_others(workload.key) if in_detail else (outcome.state.snapshot, None)
        subject = blockers.subject_of(snapshot, workload.controller, found, pods)
        claims = self._claims[workload.key]
        described = blockers.describe(outcome, subject, [[*claims, *_applying(workload)]])
        fixes = []
        is_editable = not (workload.is_existing_pod or workload.is_only_scaled or outcome.state.unstored)
        if in_detail and is_editable and workload.controller.replicas < MOST_PODS:
            search = ManifestFixes(subject, self._source_of(workload, claims))
            fixes = search.search()
            self._effort += search.effort
        verdict.blockers = [each.as_json() for each in described]
        verdict.fixes = as_editing_fixes(fixes or [each.as_fix() for each in described[:1]])

    def _after_the_others(self, key: WorkloadKey) -> tuple[Snapshot, list[Member]]:
        """A fix must do with what the other workloads leave. Also gives its namespace's pods by then."""
        run = Run(
            list(self._snapshots.values()), DefaultProfile(0, noise=1), Timing(), self._cluster.of_victim
        )
        self._play(run, but=key)
        outcomes = run.finish()
        self._effort += sum(each.effort for each in outcomes)
        states = [each.state for each in outcomes if each.state.snapshot.workload[0] == key[0]]
        simulated = {member.name for state in states for member in state.snapshot.members}
        unchanged = (
            each for each in self._cluster.workloads.in_namespace[key[0]] if each.name not in simulated
        )
        pods = [*unchanged, *(member for state in states for member in state.members.values())]
        return next(state for state in states if state.snapshot.workload == key).as_snapshot(), pods

    def _source_of(self, workload: Applied, claims: Sequence[Action]) -> Source:
        manifest = workload.manifest
        quotas = {
            each.name: each
            for each in self._given.related.get(kinds.QUOTA, ())
            if each.namespace == manifest.namespace
        }
        sets_replicas = at(manifest.body, "spec", "replicas") is not None and workload.unscaled is None
        least = (at(workload.live, "spec", "replicas") or 0) if sets_replicas else None
        return Source(manifest, workload.body, claims, quotas, least)

    def _hidden_taints(self, workload: Applied, outcome: Outcome) -> Iterator[str]:
        if self._source.is_redacted and fails(outcome):
            index, needs = self._cluster.infos.index, needs_in(workload.controller.template.spec)
            taints = (taint for node in index.members(index.all) for taint in node.taints)
            yield from sorted(set(redacted.about_taints(taints, needs.tolerations)))


def _about_its_pods(workload: Applied, outcome: Outcome, wanted: int) -> Iterator[str]:
    state, kind = outcome.state, workload.manifest.kind
    if kind == "DaemonSet" and not wanted:
        yield "It selects no node."
    if kind in {"StatefulSet", "DaemonSet"} and (top := state.controllers.get(workload.controller.key)):
        waiting = (each for each in state.members.values() if each.is_unscheduled and state.is_original(each))
        if old := [each.name for each in waiting if each.revision != top.revision]:
            yield f"{some_of(old)} waits with an older template: delete it after the apply."


def _applying(workload: Applied, *, before_scaling: bool = False) -> list[Action]:
    controller = workload.controller
    if before_scaling and workload.unscaled is not None:
        controller = controller._replace(replicas=workload.unscaled)
    return [] if workload.is_existing_pod else [Apply(controller)]


def _by_user(
    claims: Mapping[str, Sequence[ClaimTemplate]], workloads: Sequence[Applied]
) -> tuple[dict[WorkloadKey, list[Action]], dict[str, list[Action]]]:
    """A claim goes with the first workload that mounts it, or else with its namespace."""
    used, spare = defaultdict[WorkloadKey, list[Action]](list), defaultdict[str, list[Action]](list)
    for namespace, claim in ((namespace, each) for namespace, own in claims.items() for each in own):
        user = next(
            (each for each in workloads if each.key[0] == namespace and each.mounts(claim.name)), None
        )
        (used[user.key] if user else spare[namespace]).append(CreateClaim(claim))
    return used, spare
