"""Words the blockers of a workload that is stuck only in a simulation."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from exporter.diagnosis.autoscaler import NO_AUTOSCALER
from exporter.diagnosis.case import Case, Labels
from exporter.diagnosis.next_step import MOST_BLOCKERS
from exporter.fixes.options import shortfalls, simulated_pod
from exporter.fixes.proposal import ProposedFix
from exporter.fixes.steps import FixStep
from exporter.fixes.subject import Subject
from exporter.model import causes
from exporter.model.background import Background
from exporter.model.changes import Change, LiftQuotas
from exporter.model.controllers import Controller, Member
from exporter.output import model
from exporter.output.explanation import worded
from exporter.rules.framework.diagnosis import Diagnosis
from exporter.rules.framework.evidence import Blocker, Description, resource_list
from exporter.rules.framework.pending_pod import PendingPod
from exporter.simulation.outcome import Outcome, Stuck
from exporter.simulation.records import Refusal
from exporter.simulation.run import simulate
from exporter.simulation.snapshot import Snapshot

_MADE_UP = re.compile(r"\(new-\d+\)")
NOT_TRIED = "The simulation has not tried it."
MOST_IN_DETAIL = 20
"""For so many stuck workloads a blocker also says who holds the room, which takes a pass over all pods."""


class Described(NamedTuple):
    blocker: Blocker
    said: Description

    def as_json(self) -> model.Blocker:
        return worded(self.blocker, self.said._replace(text=_MADE_UP.sub("(new)", self.said.text)))

    def as_fix(self) -> ProposedFix:
        return untried_fix(self.blocker.cause, self.said.step)


def untried_fix(cause: causes.Cause, step: str, summary: str = "") -> ProposedFix:
    """By default its summary is the step's first sentence."""
    summary = summary or f"{step.partition('. ')[0].removesuffix('.')}."
    return ProposedFix(summary, "Not known.", [FixStep(cause, step)], [NOT_TRIED])


def blockers_in(outcome: Outcome) -> list[Blocker]:
    refusals = (*outcome.state.unstored, *outcome.refusals)
    return [*(each.blocker for each in refusals), *(b for each in outcome.stuck for b in each.blockers)]


def subject_of(
    snapshot: Snapshot, top: Controller | None, blockers: Sequence[Blocker], pods: Sequence[Member] | None
) -> Subject:
    """`pods` are those of its namespace. Without them, the blockers say nothing of other pods."""
    cause, _, detail, *_ = blockers[0]
    namespace, kind, name = snapshot.workload
    labels = Labels(namespace, kind, name, "", cause.reason, cause.name, detail, "", NO_AUTOSCALER.state)
    case, background = Case(labels, Diagnosis(tuple(blockers))), Background(namespace_pods=pods)
    return Subject(
        case, snapshot, top, sees_other_pods=pods is not None, queue=snapshot.queue, background=background
    )


def describe(outcome: Outcome, subject: Subject, change: Change) -> list[Described]:
    """`change` leads from the subject's snapshot to the outcome. Each finding is named once."""
    found: dict[causes.Finding, Described] = {}
    for blocker, pending in _with_their_pods(outcome, subject, change):
        if blocker.finding not in found and len(found) < MOST_BLOCKERS:
            found[blocker.finding] = Described(blocker, blocker.describe(pending))
    return list(found.values())


def describe_refusals(blockers: Sequence[Blocker], subject: Subject) -> list[Described]:
    return [Described(each, each.describe(_refused(each, subject))) for each in blockers]


def _with_their_pods(
    outcome: Outcome, subject: Subject, change: Change
) -> Iterator[tuple[Blocker, PendingPod]]:
    refused = [each.blocker for each in outcome.refusals if not each.charges]
    behind: Sequence[tuple[Outcome, Stuck]] = ()
    if over_quota := [each for each in outcome.refusals if each.charges]:
        # With the quotas lifted, the simulation shows all that they lack, and what would stop the pods next.
        lifted = simulate(subject.snapshot, [[LiftQuotas()], *change]) if subject.sees_other_pods else None
        refused += (shortfalls(lifted) if lifted else []) or _one_short(over_quota, outcome)
        behind = [(lifted, each) for each in lifted.stuck[:1]] if lifted else ()
    unstored = outcome.state.unstored
    refused = [
        *(each.blocker for each in unstored if not each.charges),
        *_one_short(unstored, outcome),
        *refused,
    ]
    yield from ((each, _refused(each, subject)) for each in refused)
    for of, stuck in (*((outcome, each) for each in outcome.stuck), *behind):
        pending = simulated_pod(stuck, of, subject)
        yield from ((each, pending) for each in stuck.blockers)


def _one_short(refusals: Sequence[Refusal], outcome: Outcome) -> list[Blocker]:
    short = outcome.state.quotas.short_of(charge for each in refusals for charge in each.charges)
    return [
        Blocker(causes.QUOTA_EXCEEDED, each, resource_list([n.resource for n in each.needs]))
        for each in short
    ]


def _refused(blocker: Blocker, subject: Subject) -> PendingPod:
    return subject.pending(subject.case._replace(diagnosis=Diagnosis((blocker,))))
