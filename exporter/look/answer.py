"""Puts a closer look together: every blocker, the room on the nodes, and the fixes. No I/O."""

from exporter.diagnose.advice import advise
from exporter.diagnose.case import Case
from exporter.diagnose.closer import refined
from exporter.diagnose.evidence import QuotaExceeded
from exporter.diagnose.node_infos import NodeInfos
from exporter.explain.explanation import MOST_BLOCKERS, SHARED, explain_group, worded
from exporter.explain.model import WorkloadExplanation
from exporter.explain.report import MESSAGE_ONLY
from exporter.explain.sentences import words_for
from exporter.explain.sentences.scene import Scene
from exporter.explain.shortage import shortage
from exporter.fixes.doubts import left_to_others
from exporter.fixes.proposal import advised_fix, propose
from exporter.fixes.rehearsal import Rehearsal
from exporter.fixes.search import scene_of
from exporter.fixes.world import World
from exporter.look.question import Question
from exporter.look.survey import Survey

_MOST_CASES = 100


def answer(question: Question, survey: Survey) -> WorkloadExplanation:
    subject = survey.subject
    gaps = [*([] if question.index else [MESSAGE_ONLY]), *survey.gaps]
    if excuse := left_to_others(subject):
        explanation = explain_group(question.group, question.cluster, question.index)
        explanation.fixes = [advised_fix(explanation)]
        explanation.notes += dict.fromkeys([*gaps, *survey.notes, excuse])
        return explanation

    around = NodeInfos(subject.index, survey.surroundings, survey.neighbours or ())
    now, admitted = World(subject, around, ()), Rehearsal(World(subject, around, ()), with_quotas=False)
    cases = [_looked_at(case, now, admitted, survey) for case in question.cases[:_MOST_CASES]]
    scenes = [Scene(case, survey.surroundings.cluster, question.index) for case in cases]
    explanation = _explained(question, scenes, admitted)
    if question.index and (pod := cases[0].pod):
        read = None if survey.neighbours is None else around
        explanation.shortage = shortage(pod, cases[0].diagnosis, question.index, read, survey.usage)

    proposal = propose(subject, around, scenes, explanation, gaps)
    explanation.fixes = proposal.fixes
    explanation.more_nodes_help = proposal.more_nodes_help or explanation.more_nodes_help
    explanation.notes += dict.fromkeys([*gaps, *survey.notes, *proposal.notes])
    if proposal.fixes and proposal.fixes[0].checked:
        explanation.next_step = (
            f"{SHARED if question.group.advice.shared else ''} {proposal.fixes[0].summary}".strip()
        )
    return explanation


def _looked_at(case: Case, now: World, admitted: Rehearsal, survey: Survey) -> Case:
    if case.pod is None:
        shortfalls = tuple(admitted.ledger.shortfalls())
        said = [
            each
            for each in case.diagnosis.blockers
            if not (shortfalls and isinstance(each.evidence, QuotaExceeded))
        ]
        return case._replace(diagnosis=case.diagnosis._replace(blockers=(*said, *shortfalls)))
    member = survey.subject.member(case.pod.name)
    if member is None or member.pod.node or survey.neighbours is None:
        return case
    return case._replace(diagnosis=refined(case.diagnosis, now.fit(member.pod)))


def _explained(question: Question, scenes: list[Scene], admitted: Rehearsal) -> WorkloadExplanation:
    """The speaker's blockers, and then those that only the workload's other pods have."""
    group, speaker = question.group, scenes[0].case
    if speaker.diagnosis.finding.cause is not group.speaker.diagnosis.finding.cause:
        group = group._replace(advice=advise(speaker, question.cluster))
    explanation = explain_group(group._replace(speaker=speaker), scenes[0].cluster, question.index)
    others = [] if question.about_one_pod else scenes[1:]
    if speaker.pod is None:  # What would stop the refused pods next.
        others += [scene_of(stuck, admitted.world) for stuck in admitted.stuck[:1]]
    named = {blocker.finding for blocker in speaker.diagnosis.blockers}
    for scene in others:
        news = [blocker for blocker in scene.case.diagnosis.blockers if blocker.finding not in named]
        named.update(blocker.finding for blocker in news)
        explanation.blockers += [worded(blocker, words_for(blocker, scene)) for blocker in news]
    del explanation.blockers[MOST_BLOCKERS:]
    return explanation
