"""What is still in the way after a plan, and the remedies that may clear it."""

from collections.abc import Iterator, Sequence

from exporter.diagnosis.checks.service import states_of
from exporter.diagnosis.diagnosis import Blocker, Diagnosis, Step, resource_list
from exporter.diagnosis.evidence import AboutNeighbours
from exporter.diagnosis.narrowing import funnel
from exporter.diagnosis.sentences.scene import Scene
from exporter.fixes.jobs import delete_command
from exporter.fixes.remedies import cures_for
from exporter.fixes.remedies.context import Context
from exporter.fixes.subject import Subject
from exporter.fixes.trial import Trial
from exporter.model import causes
from exporter.model.changes import Delete, LiftQuotas
from exporter.model.controllers import Member
from exporter.model.pod_spec import edited
from exporter.model.pods import Pod
from exporter.model.text import some_of
from exporter.rules.framework.cure import Cure, Harm, Plan, Renew, edits_of, effects_of
from exporter.simulation.filters import ask_of
from exporter.simulation.run import Outcome, Stuck, simulate

Reported = Sequence[tuple[Blocker, Scene]]
"""The blockers that the simulation does not find for itself."""

GIVE_UP = "give up"
"""Deleting the waiting runs of a CronJob is no fix. But an edit does that too, and must add something."""


def next_blockers(trial: Trial, reported: Reported, subject: Subject, *, shared: bool) -> Iterator[Context]:
    """Where other pods refuse the nodes between them, curing any of those blockers may do."""
    outcome = trial.outcome
    if reported:
        blocker, scene = reported[0]
        member = subject.member(scene.case.pod.name) if scene.case.pod else None
        alike = [each for each in reported if each[0].finding == blocker.finding]
        yield Context(blocker, member or _next_pod(subject, outcome), scene, subject, outcome, shared, alike)
    elif outcome.stuck:
        stuck = outcome.stuck[0]
        blockers, scene = stuck.blockers[:1], scene_of(stuck, outcome, subject)
        if isinstance(blockers[0].evidence, AboutNeighbours):
            tainted = scene.index.tainted(stuck.member.pod.needs.tolerations)
            blockers = (*stuck.blockers, *states_of(stuck.fit.narrowing.given_to(Step.IN_SERVICE), tainted))
        yield from (Context(each, stuck.member, scene, subject, outcome, shared) for each in blockers)
    else:
        for blocker in _refusals(trial, subject):
            case = subject.case._replace(diagnosis=Diagnosis((blocker,)))
            scene = Scene(case, outcome.state.volumes.cluster, outcome.state.nodes.index)
            yield Context(blocker, _next_pod(subject, outcome), scene, subject, outcome, shared)


def options(at: Context, plan: Plan) -> Iterator[Cure]:
    subject, before = at.subject, edited(at.subject.template.spec, edits_of(plan))
    fresh = [job for job in subject.waiting_jobs if not subject.has_begun(job)]
    if subject.copy and fresh and not effects_of(plan, Delete):  # Anything else would run the work twice.
        summary = f"Delete {some_of((each.name for each in fresh), 3)}, now that {subject.copy} does the work"
        deletions = (Delete(each.key) for each in fresh)
        yield at.cure("delete", Harm.CORRECTION, summary, *deletions, command=delete_command(fresh))
        return
    rolls_by_itself = subject.top and subject.kind == "Deployment" and not subject.top.paused
    is_behind = subject.outdated and not (rolls_by_itself or subject.has_work_to_keep or renews(plan))
    if is_behind:
        summary = "Replace the waiting pods, which are of an older template"
        yield at.cure("renew", Harm.CORRECTION, summary, Renew())
    elif subject.kind == "CronJob" and fresh and not renews(plan):
        yield at.cure(GIVE_UP, Harm.SACRIFICE, "Give up the runs that wait", Renew())
    for cure in cures_for(at):
        # What an outdated pod lacks says nothing of the template.
        if not (edits := edits_of([cure])) or (
            not is_behind and _helps(before, edited(before, edits), subject)
        ):
            yield cure


def renews(plan: Plan) -> bool:
    return bool(edits_of(plan)) or bool(effects_of(plan, Renew))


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


def _refusals(trial: Trial, subject: Subject) -> list[Blocker]:
    blockers = [each.blocker for each in trial.outcome.refusals][:1]
    if blockers and blockers[0].cause is causes.QUOTA_EXCEEDED:
        return shortfalls(simulate(subject.snapshot, [[LiftQuotas()], *trial.steps.change]))
    return blockers


def _next_pod(subject: Subject, outcome: Outcome) -> Member:
    top = outcome.state.controllers.get(subject.top.key) if subject.top else None
    return outcome.state.new_pod(top.template if top else subject.template, "", subject.workload)


def _helps(before: bytes, after: bytes, subject: Subject) -> bool:
    """What admission has added to a pod cannot be changed in its template, and no edit may get it refused.
    A Job that has begun may still need an edit that its CronJob has had."""
    is_news = before != after or subject.has_work_to_keep
    return is_news and set(subject.admit(after).refusals) <= set(subject.admit(before).refusals)
