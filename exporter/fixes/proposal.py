"""A workload's fixes, and how far each can be trusted."""

from collections.abc import Sequence
from typing import NamedTuple

from exporter.diagnosis.case import Case
from exporter.diagnosis.diagnoser import ADDS_TOLERATIONS, MAKES_ITS_OWN_NODES
from exporter.diagnosis.messages.grammar import parse
from exporter.diagnosis.messages.own_nodes import without_unchecked_devices
from exporter.diagnosis.with_other_pods import is_modelled
from exporter.fixes.costs import changed_requests, side_effects
from exporter.fixes.jobs import KEEP_THE_JOB
from exporter.fixes.new_nodes import ADD_NODES
from exporter.fixes.recovery import awaited
from exporter.fixes.reported import may_pass, reported_blockers
from exporter.fixes.search import MOST_FIXES, Search
from exporter.fixes.steps import FixStep
from exporter.fixes.subject import Subject
from exporter.fixes.trial import Trial
from exporter.model.causes import Cause, Help
from exporter.model.text import some_of
from exporter.simulation.modelled import doubts_about_pod
from exporter.simulation.run import Outcome

MOST_PODS = 2000
_FITS = (
    "The pods that were read leave it a node. The scheduler is yet to try again, "
    "or goes by something that is not modelled."
)


class ProposedFix(NamedTuple):
    summary: str
    cost: str
    steps: Sequence[FixStep]
    doubts: Sequence[str]
    """Why it is not checked. Without any, it is."""


class Advised(NamedTuple):
    """What the diagnosis says to do, which is the fix where the simulation finds none."""

    cause: Cause
    next_step: str
    is_platforms: bool


class Proposal(NamedTuple):
    fixes: Sequence[ProposedFix] = ()
    awaited: Sequence[str] = ()
    notes: Sequence[str] = ()
    more_nodes_help: Help | None = None
    """Where the simulation has settled it."""


def left_to_others(subject: Subject) -> str:
    """Why it is not simulated, if it is not."""
    case, pod = subject.case, subject.case.pod
    if pod and pod.unreadable:
        return "It was not read."
    if "members" in subject.snapshot.policies.unread or not (subject.top or subject.snapshot.members):
        return "Its pods could not be read again."
    if (
        max([len(subject.snapshot.members), *(c.replicas for c in subject.snapshot.controllers.values())])
        > MOST_PODS
    ):
        return f"It has over {MOST_PODS:,} pods, which is more than is simulated."
    if pod is None or pod.node:
        return ""
    verdict = parse(case.message) if case.message else None
    if (
        pod.scheduler == MAKES_ITS_OWN_NODES
        or ADDS_TOLERATIONS in pod.gates
        or (verdict and verdict.is_unknown)
    ):
        return "What decides about it is not modelled."
    checked = (
        without_unchecked_devices(pod.needs, verdict, subject.index)
        if verdict and subject.index.all
        else pod.needs
    )
    if unknown := dict(pod.needs.requests).keys() - dict(checked.requests):
        return f"An extender or DRA serves {some_of(unknown)}, which is not modelled."
    return ""


def propose(subject: Subject, unchanged: Outcome, cases: Sequence[Case], advised: Advised) -> Proposal:
    reported = reported_blockers(cases, unchanged, subject)
    lasting = [each for each in reported if not may_pass(*each, subject)]
    if not lasting and (waits := awaited(unchanged, subject)):
        return Proposal(awaited=waits)
    # Where the simulation has an account of its own, that is the more recent one.
    reported = lasting if unchanged.missing or lasting else reported
    notes = [_FITS] if subject.sees_other_pods and any(is_modelled(each) for each, _ in reported) else []
    search = Search(subject, reported, shared=advised.is_platforms)
    if not (fixes := [_fix_of(trial, subject) for trial in search.run(unchanged)]):
        why = unchanged.doubts or [
            "By the simulation it needs no change, but it has waited longer than usual."
        ]
        why = (
            why
            if any(not each.plan for each in search.found)
            else ["The simulation found no way to get all of its pods running."]
        )
        return Proposal([advised_fix(advised, subject, *why)], notes=notes)
    if subject.case.autoscaler.obstacle:
        first = advised_fix(advised, subject, "What the autoscaler would add is not modelled.")
        return Proposal([first, *fixes][:MOST_FIXES], notes=notes)
    unread = any(kind in subject.snapshot.policies.unread for kind in ("nodes", "pods"))
    if unread or reported or search.cut_short or any(doubts_about_pod(each.spec) for each in subject.waiting):
        return Proposal(fixes, notes=notes)
    by_nodes = any(each.kinds == {ADD_NODES} for each in search.found)
    return Proposal(fixes, notes=notes, more_nodes_help="yes" if by_nodes else "no")


def advised_fix(advised: Advised, subject: Subject, *why_unchecked: str) -> ProposedFix:
    keep = f" {KEEP_THE_JOB}" if subject.has_work_to_keep else ""
    return ProposedFix(
        advised.next_step, "Not known.", [FixStep(advised.cause, advised.next_step + keep)], why_unchecked
    )


def _fix_of(trial: Trial, subject: Subject) -> ProposedFix:
    plan, steps, outcome, *_ = trial
    unread = subject.snapshot.policies.unread
    assumed = [f'The simulation cannot try "{each.summary}".' for each in plan if each.is_assumed]
    assumed = (
        ["The simulation cannot try it."] if assumed and len(plan) == len(plan[0].effects) == 1 else assumed
    )
    doubts = [*steps.doubts, *assumed, *outcome.doubts, unread.get("objects", "")]
    doubts += [unread.get("horizontalpodautoscalers", "")] if changed_requests(plan, subject) else []
    notes = list(filter(None, dict.fromkeys(doubts)))
    first, *rest = (each.summary for each in plan)
    summary = "; ".join([first, *(each[0].lower() + each[1:] for each in rest)])
    costs = [*(each.cost for each in plan), *side_effects(plan, outcome, subject), *steps.costs]
    cost = " ".join(filter(None, dict.fromkeys(costs))) or (
        "None that is known." if assumed else "Nothing is given up."
    )
    return ProposedFix(f"{summary}.", cost, steps.printed, notes)
