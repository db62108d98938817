"""What is still in the way after a plan, and the cures that may clear it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain

from exporter.diagnosis.case import Case
from exporter.fixes.context import Context
from exporter.fixes.jobs import delete_command
from exporter.fixes.strategies import make_way
from exporter.fixes.subject import Subject
from exporter.fixes.trial import Trial
from exporter.model import causes
from exporter.model.changes import Delete, LiftQuotas
from exporter.model.controllers import Member
from exporter.model.pod_spec import edited
from exporter.model.pods import Pod
from exporter.model.text import some_of
from exporter.rules.filtering import funnel
from exporter.rules.framework.cure import Cure, Harm, Plan, Renew, edits_of, effects_of
from exporter.rules.framework.diagnosis import Diagnosis, Step
from exporter.rules.framework.evidence import Blocker, OtherPodsEvidence, resource_list
from exporter.rules.framework.pending_pod import PendingPod
from exporter.rules.framework.pool_evidence import NO_SUCH_NODE, about_pools, lacks_a_node
from exporter.rules.node_unschedulable import OutOfService, states_of
from exporter.simulation.filters import constraints
from exporter.simulation.outcome import Outcome, Stuck
from exporter.simulation.run import simulate

ReportedBlockers = Sequence[tuple[Blocker, Case]]
"""The blockers that only events and messages show, and that the simulation does not find."""

GIVE_UP = "give up"
"""The kind of cure that only deletes a CronJob's waiting runs. It is never offered. An edit deletes them
too, so the search tries this to learn whether the edit itself achieves anything."""


def next_blockers(
    trial: Trial, reported: ReportedBlockers, subject: Subject, *, shared: bool
) -> Iterator[Context]:
    """The first blocker that is left. Where several each refuse some of the nodes, curing any may do."""
    outcome = trial.outcome
    context = partial(Context, subject=subject, outcome=outcome, platform_is_responsible=shared)
    if reported:
        blocker, case = reported[0]
        member = subject.member(case.pod.name) if case.pod else None
        alike = [(each, subject.pending(of)) for each, of in reported if each.finding == blocker.finding]
        yield context(blocker, member or _next_pod(subject, outcome), subject.pending(case), reported=alike)
    elif outcome.stuck:
        stuck = outcome.stuck[0]
        blockers, pending = stuck.blockers[:1], simulated_pod(stuck, outcome, subject)
        if isinstance(blockers[0].evidence, OtherPodsEvidence):
            tainted = pending.index.tainted(stuck.member.pod.needs.tolerations)
            suitable = stuck.fit.narrowing.given_to(Step.IN_SERVICE)
            blockers = (*stuck.blockers, *states_of(suitable, tainted, pending.index))
        elif isinstance(first := blockers[0].evidence, OutOfService):
            blockers += tuple(  # Other nodes may be in a state that is easier to end.
                each
                for each in stuck.blockers
                if isinstance(each.evidence, OutOfService) and each.evidence.nodes & ~first.nodes
            )
        blockers += tuple(each for each in _beside(stuck.blockers) if each not in blockers)
        yield from (context(each, stuck.member, pending) for each in blockers)
    else:
        for blocker in _refusals(trial, subject):
            case = subject.case._replace(diagnosis=Diagnosis((blocker,)))
            pending = _in_simulation(case, outcome, subject)
            yield context(blocker, _next_pod(subject, outcome), pending)


def _beside(blockers: Sequence[Blocker]) -> list[Blocker]:
    """A pool is another way to a node than the present ones, and so is each pool but the first."""
    if not about_pools(blockers[:1]):
        return about_pools(blockers) if lacks_a_node(blockers[0]) else []
    return [each for each in about_pools(blockers) if each.cause not in NO_SUCH_NODE]


def options(ctx: Context, plan: Plan) -> Iterator[Cure]:
    subject, before = ctx.subject, edited(ctx.subject.template.spec, edits_of(plan))
    fresh = subject.unstarted_jobs
    if subject.copy and fresh and not effects_of(plan, Delete):  # Anything else would run the work twice.
        summary = f"Delete {some_of((each.name for each in fresh), 3)}, now that {subject.copy} does the work"
        deletions = (Delete(each.key) for each in fresh)
        yield ctx.cure("delete", Harm.CORRECTION, summary, *deletions, command=delete_command(fresh))
        return
    rolls_by_itself = subject.top and subject.kind == "Deployment" and not subject.top.paused
    is_behind = subject.outdated and not (rolls_by_itself or subject.has_work_to_keep or renews(plan))
    if is_behind:
        summary = "Replace the waiting pods, which are of an older template"
        yield ctx.cure("renew", Harm.CORRECTION, summary, Renew())
    elif subject.kind == "CronJob" and fresh and not renews(plan):
        yield ctx.cure(GIVE_UP, Harm.SACRIFICE, "Give up the runs that wait", Renew())
    evidence = ctx.blocker.evidence
    # No change of strategy for a quota: after an old pod has freed it, the new ReplicaSet may back off for 17
    # minutes.
    strategies = make_way(ctx) if isinstance(evidence, OtherPodsEvidence) else ()
    for cure in chain(strategies, evidence.cures(ctx)):
        # What an outdated pod lacks says nothing of the template.
        edits = edits_of([cure])
        if not edits or (not is_behind and _helps(before, edited(before, edits), subject)):
            yield cure


def renews(plan: Plan) -> bool:
    return bool(edits_of(plan)) or bool(effects_of(plan, Renew))


def shortfalls(lifted: Outcome) -> list[Blocker]:
    """What each quota lacks, given the outcome of a simulation with `LiftQuotas`."""
    return [
        Blocker(causes.QUOTA_EXCEEDED, each, resource_list([need.resource for need in each.needs]))
        for each in lifted.state.quotas.shortfalls()
    ]


def simulated_pod(stuck: Stuck, outcome: Outcome, subject: Subject) -> PendingPod:
    """What a blocker needs to describe a pod that may exist only in the simulation."""
    pod, state, case = stuck.member.pod, outcome.state, subject.case
    own, index = constraints(pod, state), state.nodes.index
    diagnosis = Diagnosis(stuck.blockers, (), funnel(stuck.fit.narrowing, own, index), own.pinned)
    model = case.pod or Pod("", pod.namespace, pod.name, pod.workload, 0, 0)
    imagined = case._replace(diagnosis=diagnosis, pod=model._replace(needs=pod.needs, claims=pod.claims))
    member, pending = stuck.member, _in_simulation(imagined, outcome, subject)
    owner = state.controllers.get(member.owner) if member.owner else None
    is_of_its_template = owner and owner.revision in {"", member.revision}
    details = pending.details._replace(
        member=member, template=owner.template if owner and is_of_its_template else None
    )
    return replace(pending, details=details)


def _in_simulation(case: Case, outcome: Outcome, subject: Subject) -> PendingPod:
    state, details = outcome.state, subject.pending(case).details
    details = details._replace(infos=state.nodes if details.infos else None)
    return case.as_pending(state.volumes.cluster, state.nodes.index, details)


def _refusals(trial: Trial, subject: Subject) -> list[Blocker]:
    blockers = [each.blocker for each in trial.outcome.refusals][:1]
    if blockers and blockers[0].cause is causes.QUOTA_EXCEEDED:
        return shortfalls(simulate(subject.snapshot, [[LiftQuotas()], *trial.steps.change]))
    return blockers


def _next_pod(subject: Subject, outcome: Outcome) -> Member:
    top = outcome.state.controllers.get(subject.top.key) if subject.top else None
    return outcome.state.new_pod(top.template if top else subject.template, "", subject.workload)


def _helps(before: bytes, after: bytes, subject: Subject) -> bool:
    """Whether an edit changes the template, and gets its pods refused for nothing new.

    An edit to what admission added leaves the template as it was. So does one that a CronJob already has, but
    a Job that has begun may still need that one.
    """
    is_news = before != after or subject.has_work_to_keep
    return is_news and set(subject.admit(after).refusals) <= set(subject.admit(before).refusals)
