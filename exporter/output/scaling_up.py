"""What an autoscaler's pools add to a workload's explanation: whether waiting is enough, and the limits."""

from collections.abc import Sequence
from dataclasses import replace

from exporter.diagnosis.case import Case
from exporter.diagnosis.question import Question
from exporter.fixes.options import simulated_pod
from exporter.fixes.subject import Subject
from exporter.model import causes
from exporter.model.text import count
from exporter.output.explanation import worded
from exporter.output.model import WorkloadExplanation
from exporter.rules.framework.evidence import Blocker, Description
from exporter.rules.framework.pool_evidence import PoolEvidence
from exporter.simulation.outcome import Outcome, Stuck
from exporter.simulation.run import simulate

_AUTOSCALER = (
    "The autoscaler is adding a node for it. If none joins in 15 minutes, read the autoscaler's log."
)


def awaited_from_autoscaler(subject: Subject) -> list[str]:
    return [subject.case.autoscaler.awaited or _AUTOSCALER]


def with_failing_pools(subject: Subject, cases: Sequence[Case]) -> Subject:
    blockers = (each for case in reversed(cases) for each in case.diagnosis.blockers)
    failing = {
        b.detail: b for b in blockers if isinstance(b.evidence, PoolEvidence) and b.evidence.is_reported
    }
    return replace(subject, snapshot=replace(subject.snapshot, failing_pools=failing)) if failing else subject


def is_scaling_up(question: Question, subject: Subject, *, simulated: bool) -> bool:
    """Whether waiting is enough. It is not if the pool's limit leaves room for only some of the pods."""
    status = subject.case.autoscaler
    if status.state != "scaling_up" or question.group.advice.more_nodes_help != "yes":
        return False
    if question.about_one_pod or not (simulated and status.pools):
        return True
    return not _pool_limits(simulate(subject.snapshot, ()))


def _pool_limits(outcome: Outcome) -> list[tuple[Stuck, Blocker]]:
    return [
        (stuck, each) for stuck in outcome.stuck for each in stuck.blockers if each.cause is causes.POOL_LIMIT
    ]


def add_limits_ahead(explanation: WorkloadExplanation, unchanged: Outcome, subject: Subject) -> None:
    if not any(each.cause == causes.POOL_LIMIT.name for each in explanation.blockers):
        for stuck, blocker in _pool_limits(unchanged)[:1]:
            text, step = blocker.describe(simulated_pod(stuck, unchanged, subject))
            ahead = f"Once it has those nodes, {count(unchanged.missing, 'pod')} will still wait: {text}"
            explanation.blockers.append(worded(blocker, Description(ahead, step)))
