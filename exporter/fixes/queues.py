"""Fixes for a job that a queue holds. The queues are not simulated, so none is `checked`."""

from collections.abc import Iterator

from exporter.diagnosis.question import Question
from exporter.diagnosis.queues.system import QueueEvidence
from exporter.fixes.kueue import notes_on_flavors
from exporter.fixes.proposal import Advised, ProposedFix, advised_fix
from exporter.fixes.search import MOST_FIXES
from exporter.fixes.steps import FixStep
from exporter.fixes.subject import Subject
from exporter.model.text import count

_NOT_SIMULATED = "What its queue would admit, and where its pods would then run, is not simulated."


def queue_fixes(subject: Subject, advised: Advised) -> list[ProposedFix]:
    blocker = subject.case.diagnosis.blockers[0]
    assert isinstance(blocker.evidence, QueueEvidence)
    fixes = [
        ProposedFix(
            f"{cure.summary}.",
            cure.cost or "None that is known.",
            [FixStep(cure.cause, cure.text, cure.command)],
            [_NOT_SIMULATED],
        )
        for cure in blocker.evidence.fixes(blocker, subject.pending(subject.case))
    ]
    return fixes[:MOST_FIXES] or [advised_fix(advised, subject, _NOT_SIMULATED)]


def notes_on_queue(question: Question, subject: Subject) -> Iterator[str]:
    """What a queue has to do with a workload whose explanation is about pods that it has let in."""
    if subject.case.in_queue:
        return
    if question.queued_pods:
        held = count(question.queued_pods, "pod")
        yield f"The count includes {held} that a queue holds. Those that it has let in keep their quota."
    yield from notes_on_flavors(subject)
