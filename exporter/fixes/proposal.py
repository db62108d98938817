"""A workload's fixes, and how far each can be trusted."""

from collections.abc import Sequence
from typing import NamedTuple

from exporter.diagnosis.case import Case
from exporter.diagnosis.diagnoser import MAKES_ITS_OWN_NODES
from exporter.diagnosis.messages.grammar import parse
from exporter.diagnosis.messages.own_nodes import without_unchecked_devices
from exporter.diagnosis.next_step import SHARED
from exporter.diagnosis.with_other_pods import is_modelled
from exporter.fixes import kueue
from exporter.fixes.costs import changed_requests, side_effects
from exporter.fixes.jobs import KEEP_THE_JOB
from exporter.fixes.new_nodes import ADD_NODES
from exporter.fixes.recovery import awaited
from exporter.fixes.reported import may_pass, reported_blockers
from exporter.fixes.search import MOST_FIXES, Search
from exporter.fixes.steps import FixStep, Steps
from exporter.fixes.subject import Subject
from exporter.fixes.trial import Trial
from exporter.model.causes import Cause, Help
from exporter.model.changes import AddNodes
from exporter.model.kueue import ADMISSION_GATE
from exporter.model.text import some_of
from exporter.rules.framework.cure import effects_of
from exporter.rules.framework.pool_evidence import NodeGroupEvidence, about_pools
from exporter.simulation.modelled import doubts_about_pod
from exporter.simulation.outcome import Outcome

MOST_PODS = 2000
_FITS = (
    "The pods that were read leave it a node. The scheduler is yet to try again, "
    "or goes by something that is not modelled."
)
_NO_WAY = "The simulation found no way to get all of its pods running."
_AUTOSCALER = "What the autoscaler would add is not modelled."
_OVERDUE = "By the simulation it needs no change, but it has waited longer than usual."


class ProposedFix(NamedTuple):
    summary: str
    cost: str
    steps: Sequence[FixStep]
    doubts: Sequence[str]
    """Why the fix is not `checked`. Empty if it is."""


class Advised(NamedTuple):
    """What the diagnosis says to do, which is the fix where the simulation finds none."""

    cause: Cause
    next_step: str
    platform_is_responsible: bool


class Proposal(NamedTuple):
    fixes: Sequence[ProposedFix] = ()
    awaited: Sequence[str] = ()
    notes: Sequence[str] = ()
    more_nodes_help: Help | None = None
    """`None` unless the simulation has settled it."""


def why_not_simulated(subject: Subject) -> str:
    """Why the workload cannot be simulated. Empty if it can."""
    case, pod = subject.case, subject.case.pod
    if pod and pod.unreadable:
        return "It was not read."
    if "members" in subject.snapshot.policies.unread or not (subject.top or subject.snapshot.members):
        return "Its pods could not be read again."
    replicas = (each.replicas for each in subject.snapshot.controllers.values())
    if max([len(subject.snapshot.members), *replicas]) > MOST_PODS:
        return f"It has over {MOST_PODS:,} pods, which is more than is simulated."
    if pod is None or pod.node:
        return ""
    if isinstance(case.diagnosis.blockers[0].evidence, NodeGroupEvidence):
        return _AUTOSCALER
    verdict = parse(case.message) if case.message else None
    has_own_rules = pod.scheduler == MAKES_ITS_OWN_NODES or ADMISSION_GATE in pod.gates
    if has_own_rules or (verdict and verdict.is_unknown):
        return "What decides about it is not modelled."
    if verdict and subject.index.all:
        filtered = without_unchecked_devices(pod.needs, verdict, subject.index)
        if unknown := dict(pod.needs.requests).keys() - dict(filtered.requests):
            return f"An extender or DRA serves {some_of(unknown)}, which is not modelled."
    return ""


def propose(subject: Subject, unchanged: Outcome, cases: Sequence[Case], advised: Advised) -> Proposal:
    """The fixes, or what a recovering workload waits for. `unchanged` is the simulation of no change."""
    reported = reported_blockers(cases, unchanged, subject)
    lasting = [each for each in reported if not may_pass(*each, subject)]
    if not (lasting or kueue.gates_some(subject)) and (waits := awaited(unchanged, subject)):
        return Proposal(awaited=waits)
    # The simulation's blockers are newer than the messages. So a reported blocker that may pass counts only
    # if nothing else explains the wait.
    reported = lasting if unchanged.missing or lasting else reported
    notes = [_FITS] if subject.sees_other_pods and any(is_modelled(each) for each, _ in reported) else []
    search = Search(subject, reported, shared=advised.platform_is_responsible)
    trials = search.run(Trial((), Steps(), unchanged))
    if first := _of_node_group(trials, advised, subject):
        others = (fix_of(each, subject) for each in trials if ADD_NODES not in each.kinds)
        return Proposal([first, *others][:MOST_FIXES], notes=notes)
    if not (fixes := [fix_of(trial, subject) for trial in trials]):
        why = [_NO_WAY]
        if any(not each.plan for each in search.found):
            why = unchanged.doubts or [_OVERDUE]
        return Proposal([advised_fix(advised, subject, *why)], notes=notes)
    if subject.case.autoscaler.obstacle or subject.case.autoscaler.hint:
        first = advised_fix(advised, subject, _AUTOSCALER)
        return Proposal([first, *fixes][:MOST_FIXES], notes=notes)
    unread = any(kind in subject.snapshot.policies.unread for kind in ("nodes", "pods"))
    if unread or reported or search.cut_short or any(doubts_about_pod(each.spec) for each in subject.waiting):
        return Proposal(fixes, notes=notes)
    if any(
        each.cause.more_nodes_help != "no"
        for stuck in unchanged.stuck
        for each in about_pools(stuck.blockers)
    ) or about_pools(subject.case.diagnosis.blockers):
        return Proposal(fixes, notes=notes)
    by_nodes = any(each.kinds == {ADD_NODES} for each in search.found)
    return Proposal(fixes, notes=notes, more_nodes_help="yes" if by_nodes else "no")


def _of_node_group(trials: Sequence[Trial], advised: Advised, subject: Subject) -> ProposedFix | None:
    """cluster-autoscaler's group is to get the nodes that the search would add by hand."""
    for blocker in subject.case.diagnosis.blockers:
        if isinstance(blocker.evidence, NodeGroupEvidence):
            plans = (each.plan for each in trials if each.kinds == {ADD_NODES})
            nodes = sum(each.number for each in effects_of(next(plans, ()), AddNodes))
            step = blocker.evidence.step(nodes) or advised.next_step
            fix = advised_fix(advised._replace(cause=blocker.cause, next_step=step), subject, _AUTOSCALER)
            return fix._replace(cost="More nodes to pay for.")
    return None


def advised_fix(advised: Advised, subject: Subject, *why_unchecked: str) -> ProposedFix:
    keep = f" {KEEP_THE_JOB}" if subject.has_work_to_keep else ""
    summary = _about_the_autoscaler(advised, subject) if _AUTOSCALER in why_unchecked else advised.next_step
    return ProposedFix(
        summary, "Not known.", [FixStep(advised.cause, advised.next_step + keep)], why_unchecked
    )


def _about_the_autoscaler(advised: Advised, subject: Subject) -> str:
    """One sentence. The step has the rest."""
    if subject.case.autoscaler.hint and not subject.case.autoscaler.obstacle:
        return "Check first why the autoscaler gives it no node."
    first = advised.next_step.removeprefix(SHARED).strip().partition(". ")[0]
    return f"{first.removesuffix('.')}."


def fix_of(trial: Trial, subject: Subject) -> ProposedFix:
    plan, steps, outcome, *_ = trial
    unread = subject.snapshot.policies.unread
    assumed = [f'The simulation cannot try "{each.summary}".' for each in plan if each.is_assumed]
    if assumed and len(plan) == len(plan[0].effects) == 1:
        assumed = ["The simulation cannot try it."]
    doubts = [*steps.doubts, *assumed, *outcome.doubts, unread.get("objects", "")]
    doubts += [unread.get("horizontalpodautoscalers", "")] if changed_requests(plan, subject) else []
    doubts += kueue.doubts_about(steps, subject)
    notes = list(filter(None, dict.fromkeys(doubts)))
    first, *rest = (each.summary for each in plan)
    summary = "; ".join([first, *(each[0].lower() + each[1:] for each in rest)])
    costs = [*(each.cost for each in plan), *side_effects(plan, outcome, subject), *steps.costs]
    cost = " ".join(filter(None, dict.fromkeys(costs))) or (
        "None that is known." if assumed else "Nothing is given up."
    )
    return ProposedFix(f"{summary}.", cost, steps.printed, notes)
