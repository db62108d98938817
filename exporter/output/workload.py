"""Builds one workload's explanation: its state, every blocker, the room on the nodes, and the fixes."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from exporter.diagnosis.advice import advise
from exporter.diagnosis.case import Case
from exporter.diagnosis.groups import Group
from exporter.diagnosis.next_step import MOST_BLOCKERS, SHARED
from exporter.diagnosis.question import Question
from exporter.diagnosis.startup_attachments import is_the_platforms
from exporter.diagnosis.with_other_pods import with_other_pods
from exporter.fixes.operators import awaited_from_operator, operator_fix
from exporter.fixes.options import shortfalls, simulated_pod
from exporter.fixes.proposal import Advised, ProposedFix, advised_fix, propose, why_not_simulated
from exporter.fixes.queues import notes_on_queue, queue_fixes
from exporter.fixes.subject import Subject, with_claims_made
from exporter.model.changes import LiftQuotas
from exporter.output.explanation import explain_group, worded
from exporter.output.fixes import as_fix
from exporter.output.model import WorkloadExplanation
from exporter.output.scaling_up import (
    add_limits_ahead,
    awaited_from_autoscaler,
    is_scaling_up,
    with_failing_pools,
)
from exporter.output.shortage import shortage
from exporter.rules.admission.resource_quota import QuotaExceeded
from exporter.rules.framework.evidence import Blocker
from exporter.simulation.outcome import Outcome
from exporter.simulation.run import simulate

_MOST_CASES = 100


def explain_workload(question: Question, subject: Subject) -> WorkloadExplanation:
    subject = replace(subject, notes=[*notes_on_queue(question, subject), *subject.notes])
    if subject.case.in_queue:
        return _queued(question, subject)
    if subject.case.operated:
        return _of_an_operator(question, subject)
    subject, why = with_failing_pools(subject, question.cases), why_not_simulated(subject)
    if is_scaling_up(question, subject, simulated=not why):
        return _scaling_up(question, subject)
    return _not_simulated(question, subject, why) if why else _simulated(question, subject)


def _queued(question: Question, subject: Subject) -> WorkloadExplanation:
    explanation = _with_every_blocker(question, question.cases[:_MOST_CASES], None, subject)
    return _stuck(explanation, queue_fixes(subject, _advised(subject.case, explanation)), subject.notes)


def _of_an_operator(question: Question, subject: Subject) -> WorkloadExplanation:
    explanation = _with_every_blocker(question, question.cases[:_MOST_CASES], None, subject)
    if awaited := awaited_from_operator(subject):
        return _recovering(explanation, awaited, list(subject.notes))
    return _stuck(explanation, [operator_fix(subject, _advised(subject.case, explanation))], subject.notes)


def _scaling_up(question: Question, subject: Subject) -> WorkloadExplanation:
    explanation = _explain_group(question.group, question, subject)
    explanation.state, explanation.awaited = "recovering", awaited_from_autoscaler(subject)
    explanation.notes += subject.notes
    return explanation


def _not_simulated(question: Question, subject: Subject, why: str) -> WorkloadExplanation:
    explanation = _explain_group(question.group, question, subject)
    fix = advised_fix(_advised(subject.case, explanation), subject, why)
    return _stuck(explanation, [fix], subject.notes)


def _simulated(question: Question, subject: Subject) -> WorkloadExplanation:
    subject = with_claims_made(subject, question.cases)
    admitted = simulate(subject.snapshot, [[LiftQuotas()]]) if question.refusals else None
    short = shortfalls(admitted) if admitted else []
    cases = [_with_snapshot(case, short, subject) for case in question.cases[:_MOST_CASES]]
    explanation = _with_every_blocker(question, cases, admitted, subject)
    unchanged = simulate(subject.snapshot, ())
    if subject.case.autoscaler.state == "scaling_up":
        add_limits_ahead(explanation, unchanged, subject)
    proposal = propose(subject, unchanged, cases, _advised(cases[0], explanation))
    if proposal.awaited:
        return _recovering(explanation, proposal.awaited, list(subject.notes))
    if question.index and (pod := cases[0].pod) and not cases[0].autoscaler.for_new_node:
        infos = subject.snapshot.nodes if subject.sees_other_pods else None
        explanation.shortage = shortage(pod, cases[0].diagnosis, question.index, infos, subject.usage)
    explanation = _stuck(explanation, proposal.fixes, dict.fromkeys([*subject.notes, *proposal.notes]))
    explanation.more_nodes_help = proposal.more_nodes_help or explanation.more_nodes_help
    if (first := explanation.fixes[0]).checked or subject.case.autoscaler.awaited:
        explanation.next_step = f"{SHARED if question.group.advice.shared else ''} {first.summary}".strip()
    return explanation


def _with_snapshot(case: Case, short: list[Blocker], subject: Subject) -> Case:
    """Replaces what the messages only reported with what the other pods and the quotas show."""
    if case.pod is None:
        said = [b for b in case.diagnosis.blockers if not (short and isinstance(b.evidence, QuotaExceeded))]
        return case._replace(diagnosis=case.diagnosis._replace(blockers=(*said, *short)))
    member = subject.member(case.pod.name)
    if member is None or member.pod.node or case.autoscaler.for_new_node or not subject.sees_other_pods:
        return case
    return with_other_pods(case, member.pod, subject.snapshot.nodes)


def _with_every_blocker(
    question: Question, cases: list[Case], admitted: Outcome | None, subject: Subject
) -> WorkloadExplanation:
    """The first case's blockers, and then those that only the workload's other pods have."""
    group, first = question.group, cases[0]
    if first.diagnosis.finding.cause is not group.representative.diagnosis.finding.cause:
        group = group._replace(advice=advise(first, question.cluster))
    explanation = _explain_group(group._replace(representative=first), question, subject)
    if first.pod and first.pod.node and is_the_platforms(subject.pending(first)):
        explanation.responsible = "platform"
    others = [] if question.about_one_pod else list(map(subject.pending, cases[1:]))
    if first.pod is None and admitted:  # What would stop the refused pods next.
        others += [simulated_pod(stuck, admitted, subject) for stuck in admitted.stuck[:1]]
    named = {blocker.finding for blocker in first.diagnosis.blockers}
    for pending in others:
        news = [blocker for blocker in pending.diagnosis.blockers if blocker.finding not in named]
        named.update(blocker.finding for blocker in news)
        explanation.blockers += [worded(blocker, blocker.describe(pending)) for blocker in news]
    del explanation.blockers[MOST_BLOCKERS:]
    return explanation


def _explain_group(group: Group, question: Question, subject: Subject) -> WorkloadExplanation:
    pending = subject.pending(group.representative)
    return explain_group(group, pending.cluster, question.index, pending.details)


def _advised(case: Case, explanation: WorkloadExplanation) -> Advised:
    return Advised(case.diagnosis.finding.cause, explanation.next_step, explanation.responsible == "platform")


def _stuck(
    explanation: WorkloadExplanation, fixes: Iterable[ProposedFix], notes: Iterable[str]
) -> WorkloadExplanation:
    explanation.state, explanation.fixes = "stuck", list(map(as_fix, fixes))
    explanation.notes += notes
    return explanation


def _recovering(
    explanation: WorkloadExplanation, awaited: Sequence[str], notes: list[str]
) -> WorkloadExplanation:
    """Keeps the reason, under which the metrics still count the pods, and drops the rest of what is over."""
    over = {"blockers": [], "contributing": [], "funnel": [], "message": "", "preemption": ""}
    now = {
        "state": "recovering",
        "awaited": list(awaited),
        "verdict": "It needs no change, only time.",
        "next_step": f"Wait. {awaited[0]}",
        "more_nodes_help": "no",
        "notes": notes,
    }
    return explanation.model_copy(update={**over, **now})
