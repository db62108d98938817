"""Puts a closer look together: the state, every blocker, the room on the nodes, and the fixes. No I/O."""

from collections.abc import Sequence

from exporter.diagnosis.advice import advise
from exporter.diagnosis.case import Case
from exporter.diagnosis.checks.check import Ask
from exporter.diagnosis.closer import fit, refined
from exporter.diagnosis.diagnosis import Blocker
from exporter.diagnosis.evidence import QuotaExceeded
from exporter.diagnosis.narrowing import narrow
from exporter.diagnosis.sentences import words_for
from exporter.diagnosis.sentences.scene import Scene
from exporter.fixes.options import scene_of, shortfalls
from exporter.fixes.proposal import advised_fix, left_to_others, propose
from exporter.fixes.subject import Subject
from exporter.look.question import Question
from exporter.look.survey import Survey
from exporter.model.changes import LiftQuotas
from exporter.model.cluster import bound_claims_of
from exporter.output.explanation import MOST_BLOCKERS, SHARED, explain_group, worded
from exporter.output.model import WorkloadExplanation
from exporter.output.shortage import shortage
from exporter.rules.framework.delayed_claims import DelayedClaims
from exporter.simulation.run import Outcome, simulate

_MOST_CASES = 100
_AUTOSCALER = (
    "The autoscaler is adding a node for it. If none joins in 15 minutes, read the autoscaler's log."
)


def answer(question: Question, survey: Survey) -> WorkloadExplanation:
    subject = survey.subject
    is_scaling_up = (
        subject.case.autoscaler.state == "scaling_up" and question.group.advice.more_nodes_help == "yes"
    )
    if is_scaling_up or (excuse := left_to_others(subject)):
        explanation = explain_group(question.group, question.cluster, question.index)
        explanation.notes += survey.notes
        if is_scaling_up:
            explanation.state, explanation.awaited = "recovering", [_AUTOSCALER]
        else:
            explanation.state, explanation.fixes = "stuck", [advised_fix(explanation, subject, excuse)]
        return explanation

    nodes = subject.snapshot.nodes
    admitted = simulate(subject.snapshot, [[LiftQuotas()]]) if question.refusals else None
    short = shortfalls(admitted) if admitted else []
    cases = [_looked_at(case, short, subject) for case in question.cases[:_MOST_CASES]]
    scenes = [Scene(case, nodes.related.cluster, question.index) for case in cases]
    explanation = _explained(question, scenes, admitted, subject)
    proposal = propose(subject, simulate(subject.snapshot, ()), scenes, explanation)
    if proposal.awaited:
        return _recovering(explanation, proposal.awaited, survey.notes)

    if question.index and (pod := cases[0].pod):
        read = nodes if subject.sees_other_pods else None
        explanation.shortage = shortage(pod, cases[0].diagnosis, question.index, read, survey.usage)
    explanation.state, explanation.fixes = "stuck", list(proposal.fixes)
    explanation.more_nodes_help = proposal.more_nodes_help or explanation.more_nodes_help
    explanation.notes += dict.fromkeys([*survey.notes, *proposal.notes])
    if (first := proposal.fixes[0]).checked:
        explanation.next_step = f"{SHARED if question.group.advice.shared else ''} {first.summary}".strip()
    return explanation


def _recovering(
    explanation: WorkloadExplanation, awaited: Sequence[str], notes: list[str]
) -> WorkloadExplanation:
    """It keeps the reason under which the metrics still count it, and nothing else of what is over."""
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


def _looked_at(case: Case, short: list[Blocker], subject: Subject) -> Case:
    if case.pod is None:
        said = [b for b in case.diagnosis.blockers if not (short and isinstance(b.evidence, QuotaExceeded))]
        return case._replace(diagnosis=case.diagnosis._replace(blockers=(*said, *short)))
    member, nodes = subject.member(case.pod.name), subject.snapshot.nodes
    if member is None or member.pod.node or not subject.sees_other_pods:
        return case
    pod, cluster = member.pod, nodes.related.cluster
    ask = Ask(pod.needs, bound_claims_of(pod, cluster), DelayedClaims(cluster, nodes.index).of(pod))
    return case._replace(diagnosis=refined(case.diagnosis, fit(pod, narrow(ask, nodes.index), nodes)))


def _explained(
    question: Question, scenes: list[Scene], admitted: Outcome | None, subject: Subject
) -> WorkloadExplanation:
    """The speaker's blockers, and then those that only the workload's other pods have."""
    group, representative = question.group, scenes[0].case
    if representative.diagnosis.finding.cause is not group.representative.diagnosis.finding.cause:
        group = group._replace(advice=advise(representative, question.cluster))
    explanation = explain_group(
        group._replace(representative=representative), scenes[0].cluster, question.index
    )
    others = [] if question.about_one_pod else scenes[1:]
    if representative.pod is None and admitted:  # What would stop the refused pods next.
        others += [scene_of(stuck, admitted, subject) for stuck in admitted.stuck[:1]]
    named = {blocker.finding for blocker in representative.diagnosis.blockers}
    for scene in others:
        news = [blocker for blocker in scene.case.diagnosis.blockers if blocker.finding not in named]
        named.update(blocker.finding for blocker in news)
        explanation.blockers += [worded(blocker, words_for(blocker, scene)) for blocker in news]
    del explanation.blockers[MOST_BLOCKERS:]
    return explanation
