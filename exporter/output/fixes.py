"""Fixes as JSON."""

from collections.abc import Sequence

from exporter.fixes.proposal import ProposedFix
from exporter.output.model import Fix, NewNodes, Step
from exporter.output.verdicts import Edit, EditingFix, EditingStep


def as_fix(proposed: ProposedFix) -> Fix:
    steps = [
        Step(
            cause=cause.name,
            text=text,
            command=command,
            add_nodes=nodes and NewNodes(like=nodes.like, count=nodes.number),
        )
        for cause, text, command, nodes, _ in proposed.steps
    ]
    notes = list(proposed.doubts)
    return Fix(summary=proposed.summary, cost=proposed.cost, checked=not notes, steps=steps, notes=notes)


def as_editing_fixes(proposed: Sequence[ProposedFix]) -> list[EditingFix]:
    fixes = []
    for each in proposed:
        fix = as_fix(each)
        steps: list[Step] = [
            EditingStep(**dict(step), edits=[Edit.model_validate(edit._asdict()) for edit in own.edits])
            for step, own in zip(fix.steps, each.steps, strict=True)
        ]
        fixes.append(EditingFix(**dict(fix) | {"steps": steps}))
    return fixes
