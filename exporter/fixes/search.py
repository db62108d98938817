"""Tries the remedies of one blocker after another, until the pods run. Then takes back all that it can."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from exporter.diagnose import causes
from exporter.diagnose.checks.service import states_of
from exporter.diagnose.diagnosis import Blocker, Diagnosis, Step, resource_list
from exporter.diagnose.evidence import AboutNeighbours, Repelled
from exporter.diagnose.narrowing import funnel
from exporter.explain.sentences.scene import Scene
from exporter.fixes.costs import serves_fewer
from exporter.fixes.ordering import steps_of
from exporter.fixes.remedies import remedies_for
from exporter.fixes.remedies.context import Context
from exporter.fixes.remedies.own import as_advised
from exporter.fixes.remedy import Harm, Plan, Remedy, Renew, edits_of, effects_of
from exporter.fixes.steps import Steps
from exporter.fixes.subject import Subject
from exporter.model.controllers import Member
from exporter.simulation.change import Change, LiftQuotas
from exporter.simulation.filters import ask_of
from exporter.simulation.run import Outcome, Stuck, simulate
from exporter.simulation.specs import edited
from exporter.values import Pod

Reported = Sequence[tuple[Blocker, Scene]]
"""The blockers that the simulation does not find for itself."""

MOST_FIXES, _MOST_REMEDIES = 3, 12
_MOST_SIMULATIONS, _MOST_EFFORT = 150, 30_000
"""For the search. Taking back may use as much again."""


class Trial(NamedTuple):
    plan: Plan
    steps: Steps
    outcome: Outcome


class Search:
    def __init__(self, subject: Subject, reported: Reported, *, shared: bool) -> None:
        self._subject, self._reported, self._shared = subject, reported, shared
        self._simulations = self._effort = 0
        self._tried: dict[frozenset[str], bool] = {}
        self._found: list[tuple[tuple[bool, int], Plan]] = []
        self.cut_short = False

    @property
    def plans(self) -> list[Plan]:
        return [plan for _, plan in sorted(self._found, key=lambda each: each[0])]

    def run(self, unchanged: Outcome) -> list[Trial]:
        """The least harmful first. Empty if the pods run as things are, or no way was found."""
        self._extend(Trial((), Steps(), unchanged))
        self.cut_short = self._spent()
        found: list[Trial] = []
        for plan in filter(None, self.plans):
            if len(found) >= 2 * MOST_FIXES or (found and self._spent(2)):
                break
            if not any(_kinds(other.plan) <= _kinds(plan) for other in found) and (
                trial := self._trial(plan)
            ):
                found.append(self._trimmed(trial))
        alternatives: list[Trial] = []
        for each in sorted(found, key=self._rank):
            if not any(_kinds(other.plan) <= _kinds(each.plan) for other in alternatives):
                alternatives.append(each)
        return alternatives[:MOST_FIXES]

    def _spent(self, allowances: int = 1) -> bool:
        return self._simulations > allowances * _MOST_SIMULATIONS or self._effort > allowances * _MOST_EFFORT

    def _simulate(self, change: Change) -> Outcome:
        outcome = simulate(self._subject.snapshot, change)
        self._simulations += 1
        self._effort += outcome.effort
        return outcome

    def _trial(self, plan: Plan) -> Trial | None:
        """Simulates the very steps that would be printed. `None` if they could do unforeseeable harm."""
        if (steps := steps_of(plan, self._subject)) is None:
            return None
        outcome = self._simulate(steps.change)
        # The simulation starts a pod whose blocker it does not see. The cluster would not have.
        held = {scene.case.pod.name for _, scene in self._reported if scene.case.pod}
        own = (each.pod for each in outcome.interrupted if each.name not in held)
        loses_work = any(
            pod.runs_to_completion for pod in (*outcome.preempted, *outcome.equally_likely_victims, *own)
        )
        return None if loses_work or outcome.state.preempt_in_turn else Trial(plan, steps, outcome)

    def _rank(self, trial: Trial) -> tuple[bool, int]:
        """Whatever keeps every pod serving comes first. Nodes for three zones count as one remedy."""
        plan, steps, outcome = trial
        stops_pods = serves_fewer(outcome, self._subject) or outcome.preempted or outcome.state.evicted
        return bool(stops_pods), steps.harm + sum(harm for _, harm in {(r.kind, r.harm) for r in plan})

    def _extend(self, trial: Trial) -> bool:
        """Whether some way on from here gets the pods running."""
        if self._is_done(trial.outcome):
            self._found.append((self._rank(trial), trial.plan))
            return True
        contexts = list(self._next_blockers(trial)) if len(trial.plan) < _MOST_REMEDIES else []
        options = [remedy for at in contexts for remedy in self._options(at, trial.plan)]
        worked: set[str] = set()
        for remedy in sorted(options, key=lambda remedy: remedy.harm):
            if remedy.kind not in worked and self._try(remedy, trial):
                worked.add(remedy.kind)
        return bool(worked or (contexts and self._try(as_advised(contexts[0]), trial)))

    def _try(self, remedy: Remedy, before: Trial) -> bool:
        plan = (*before.plan, remedy)
        key = frozenset(each.summary for each in plan)
        if key not in self._tried and len(key) == len(plan) and not self._spent(1 if self._found else 2):
            after = self._trial(plan)
            self._tried[key] = bool(
                after and self._standing(after) != self._standing(before) and self._extend(after)
            )
        return self._tried.get(key, False)

    def _is_done(self, outcome: Outcome) -> bool:
        return not outcome.missing and not self._still_reported(outcome)

    def _still_reported(self, outcome: Outcome) -> Reported:
        return [(each, scene) for each, scene in self._reported if each.finding not in outcome.state.assumed]

    def _standing(self, trial: Trial) -> tuple[object, ...]:
        """A remedy that leaves this as it was has achieved nothing."""
        plan, _, outcome = trial
        if not outcome.missing:
            return (len(self._still_reported(outcome)),)
        blockers = {
            (each.finding, isinstance(each.evidence, Repelled) and each.evidence.theirs)
            for stuck in outcome.stuck
            for each in stuck.blockers
        }
        refusals = {each.blocker.finding for each in outcome.refusals}
        renewed = self._subject.outdated and _renews(plan)
        quotas = outcome.state.quotas.hard if refusals else None
        return outcome.missing, blockers, refusals, len(self._still_reported(outcome)), renewed, quotas

    def _next_blockers(self, trial: Trial) -> Iterator[Context]:
        """Where other pods refuse the nodes between them, curing any of those blockers may do."""
        subject, outcome = self._subject, trial.outcome
        if reported := self._still_reported(outcome):
            blocker, scene = reported[0]
            member = subject.member(scene.case.pod.name) if scene.case.pod else None
            alike = [each for each in reported if each[0].finding == blocker.finding]
            yield Context(
                blocker, member or _next_pod(subject, outcome), scene, subject, outcome, self._shared, alike
            )
        elif outcome.stuck:
            stuck = outcome.stuck[0]
            blockers, scene = stuck.blockers[:1], scene_of(stuck, outcome, subject)
            if isinstance(blockers[0].evidence, AboutNeighbours):
                barriers = scene.index.barriers(stuck.member.pod.needs.tolerations)
                blockers = (
                    *stuck.blockers,
                    *states_of(stuck.fit.narrowing.given_to(Step.IN_SERVICE), barriers),
                )
            yield from (
                Context(each, stuck.member, scene, subject, outcome, self._shared) for each in blockers
            )
        else:
            for blocker in self._refusals(trial):
                case = subject.case._replace(diagnosis=Diagnosis((blocker,)))
                scene = Scene(case, outcome.state.volumes.cluster, outcome.state.nodes.index)
                yield Context(blocker, _next_pod(subject, outcome), scene, subject, outcome, self._shared)

    def _refusals(self, trial: Trial) -> list[Blocker]:
        blockers = [each.blocker for each in trial.outcome.refusals][:1]
        if blockers and blockers[0].cause is causes.QUOTA_EXCEEDED:
            lifted = self._simulate([[LiftQuotas()], *trial.steps.change])
            return shortfalls(lifted)
        return blockers

    def _options(self, at: Context, plan: Plan) -> Iterator[Remedy]:
        subject = self._subject
        rolls_by_itself = subject.top and subject.kind == "Deployment" and not subject.top.paused
        if subject.outdated and not (rolls_by_itself or _renews(plan)):
            yield at.remedy(
                "renew", Harm.CORRECTION, "Replace the waiting pods, which are of an older template", Renew()
            )
        before = edited(subject.template.spec, edits_of(plan))
        for remedy in remedies_for(at):
            if not (edits := edits_of([remedy])) or _is_an_improvement(
                before, edited(before, edits), subject
            ):
                yield remedy

    def _trimmed(self, trial: Trial) -> Trial:
        """Without the remedies that later ones made needless, and with the rest as small as they can be."""
        for remedy in sorted(trial.plan, key=lambda remedy: -remedy.harm):
            if not self._spent(2):
                trial = self._with_the_least_of(remedy, trial)
        return trial

    def _with_the_least_of(self, remedy: Remedy, trial: Trial) -> Trial:
        working = {remedy.level: trial}

        def works(level: int) -> bool:
            lesser = remedy.at_level(level) if level and remedy.at_level else remedy
            plan = tuple(
                lesser if each is remedy else each for each in trial.plan if level or each is not remedy
            )
            other = self._trial(plan)
            if other and self._is_done(other.outcome) and self._is_no_worse(other, trial):
                working[level] = other
            return level in working

        if not (len(trial.plan) > 1 and works(0)):
            bisect_left(range(1, remedy.level), True, key=works)
        return working[min(working)]

    def _is_no_worse(self, other: Trial, trial: Trial) -> bool:
        return self._rank(other) <= self._rank(trial) and len(other.outcome.doubts) <= len(
            trial.outcome.doubts
        )


def shortfalls(lifted: Outcome) -> list[Blocker]:
    """Of a simulation with `LiftQuotas`."""
    return [
        Blocker(causes.QUOTA_EXCEEDED, each, resource_list([need.resource for need in each.needs]))
        for each in lifted.state.quotas.shortfalls()
    ]


def scene_of(stuck: Stuck, outcome: Outcome, subject: Subject) -> Scene:
    """For the words about a pod that may exist only in the simulation."""
    pod, state, case = stuck.member.pod, outcome.state, subject.case
    ask, index = ask_of(pod, state), state.nodes.index
    diagnosis = Diagnosis(stuck.blockers, (), funnel(stuck.fit.narrowing, ask, index), ask.pinned)
    model = case.pod or Pod("", pod.namespace, pod.name, pod.workload, 0, 0)
    imagined = case._replace(diagnosis=diagnosis, pod=model._replace(needs=pod.needs, claims=pod.claims))
    return Scene(imagined, state.volumes.cluster, index)


def _next_pod(subject: Subject, outcome: Outcome) -> Member:
    top = outcome.state.controllers.get(subject.top.key) if subject.top else None
    return outcome.state.new_pod(top.template if top else subject.template, "", subject.workload)


def _is_an_improvement(before: bytes, after: bytes, subject: Subject) -> bool:
    """What admission has added to a pod cannot be changed in its template. And no edit may get it refused."""
    return before != after and set(subject.admit(after).refusals) <= set(subject.admit(before).refusals)


def _renews(plan: Plan) -> bool:
    return bool(edits_of(plan)) or bool(effects_of(plan, Renew))


def _kinds(plan: Plan) -> set[str]:
    return {remedy.kind for remedy in plan}
