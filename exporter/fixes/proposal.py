"""A workload's fixes, and how far each can be trusted."""

from collections.abc import Sequence
from typing import NamedTuple

from exporter.diagnose import evidence as e
from exporter.diagnose.causes import Help
from exporter.diagnose.closer import is_modelled
from exporter.diagnose.node_infos import NodeInfos
from exporter.explain.model import Explanation, Fix, Step
from exporter.explain.sentences.scene import Scene
from exporter.fixes.doubts import doubts_about
from exporter.fixes.remedies.nodes import ADD_NODES
from exporter.fixes.search import MOST_FIXES, Search
from exporter.fixes.steps import fix_of
from exporter.fixes.subject import Subject

_FOUND_BY_THE_MODEL = e.AboutNodes | e.AboutNeighbours | e.QuotaShort
_FITS = (
    "The pods that were read leave it a node. The scheduler is yet to try again, "
    "or goes by something that is not modelled."
)


class Proposal(NamedTuple):
    fixes: list[Fix]
    notes: list[str]
    more_nodes_help: Help | None = None
    """Where the model has settled it."""


def propose(
    subject: Subject,
    around: NodeInfos,
    scenes: Sequence[Scene],
    explanation: Explanation,
    gaps: list[str],
) -> Proposal:
    holds = [
        (blocker, scene)
        for scene in scenes
        for blocker in scene.case.diagnosis.blockers
        if not isinstance(blocker.evidence, _FOUND_BY_THE_MODEL) or (scene.case.pod and scene.case.pod.node)
    ]
    search = Search(subject, around, holds, shared=explanation.responsible == "platform")
    doubts, fixes = list(doubts_about(subject, around.surroundings.cluster)), []
    notes = [*doubts, *([_FITS] if not gaps and any(is_modelled(blocker) for blocker, _ in holds) else [])]
    for plan, on_unread_nodes in search.run():
        own = [f'The model cannot try this step: "{each.summary}".' for each in plan if not each.modelled]
        own += ["A fix leads to nodes whose pods were not read."] if on_unread_nodes else []
        fixes.append(fix_of(plan, subject, checked=not (gaps or doubts or own)))
        notes += own
    if not search.plans:
        return Proposal(
            [advised_fix(explanation)], [*notes, "The model found no way to place all of its pods."]
        )
    if not fixes:
        return Proposal(
            [], [*notes, "By the model, its pods are placed without any change, as its rollout goes on."]
        )
    if subject.case.autoscaler.obstacle:
        notes.append("What the autoscaler would add is not modelled.")
        return Proposal([advised_fix(explanation), *fixes][:MOST_FIXES], notes)
    if gaps or doubts or holds or search.cut_short:
        return Proposal(fixes, notes)
    by_nodes = any(all(change.kind == ADD_NODES for change in plan) for plan in search.plans)
    return Proposal(fixes, notes, "yes" if by_nodes else "no")


def advised_fix(explanation: Explanation) -> Fix:
    step = Step(cause=explanation.cause, text=explanation.next_step)
    return Fix(summary=explanation.next_step, cost="Not known.", checked=False, steps=[step])
