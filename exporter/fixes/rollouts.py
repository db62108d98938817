"""What it takes for a new template or strategy to reach the waiting pods, and spare those that serve."""

from collections.abc import Sequence

from exporter.diagnose.causes import Cause
from exporter.fixes.commands import json_patch, kubectl
from exporter.fixes.patches import patch_template, strategy_operation
from exporter.fixes.remedy import Remedy, Renew, SetStrategy, effects_of
from exporter.fixes.steps import Steps
from exporter.fixes.subject import Subject
from exporter.model.controllers import Controller, Strategy
from exporter.simulation.change import Apply, DeletePods, Wait
from exporter.simulation.controllers.stateful_set import is_partitioned_off, names_by_ordinal

_HOLD = "The same patch holds the rollout, which would stop a serving member while another is down."
_NO_RETURN = "The same patch sets partition: 0, without which a member returns from the old revision."


def update_controller(remedies: Sequence[Remedy], subject: Subject, steps: Steps) -> bool:
    top, cause = subject.top, remedies[0].cause
    assert top
    edits = [each for each in remedies if not effects_of([each], Renew)]
    strategy = [top.strategy, *(each.strategy for each in effects_of(remedies, SetStrategy))][-1]
    if top.kind == "StatefulSet":
        _update_stateful_set(top, edits, cause, subject, steps)
        return True
    after = patch_template(top, edits, strategy, subject, steps) if edits else top
    if top.paused:
        guard = (
            "Somebody has paused the rollout, and a paused Deployment heeds neither template nor strategy."
        )
        steps.add(cause, "Resume the rollout.", Apply(after._replace(paused=False)), guard=guard)
    elif after.strategy.type in {"OnDelete", ""}:
        _delete_waiting(cause, subject, steps)
    return True


def _update_stateful_set(
    top: Controller, edits: list[Remedy], cause: Cause, subject: Subject, steps: Steps
) -> None:
    rolls, names = top.strategy.type == "RollingUpdate", names_by_ordinal(top)
    serving = [ordinal for ordinal, name in names.items() if (m := subject.member(name)) and m.serves]
    down = [
        ordinal
        for ordinal, name in names.items()
        if (m := subject.member(name)) is None or m in subject.waiting
    ]
    held_back = [ordinal for ordinal in down if is_partitioned_off(top, ordinal)]
    # Under Parallel, the controller replaces higher members without looking at whether lower ones are up.
    holds = bool(
        edits and rolls and not (top.ordered or top.owner) and min(down, default=0) < max(serving, default=0)
    )
    holds = holds and not held_back
    rolling = top.strategy._replace(partition=top.strategy.partition or 0) if rolls else top.strategy
    after = top
    if edits:
        why = _HOLD if holds else _NO_RETURN if rolling != top.strategy else ""
        after = patch_template(top, edits, Strategy("OnDelete") if holds else rolling, subject, steps, why)
    elif rolling != top.strategy and not top.owner:
        after = top._replace(strategy=rolling)
        text = "Set partition: 0, without which a member returns from the old revision."
        steps.add(cause, text, Apply(after), command=json_patch(top.reference, [strategy_operation(after)]))
    if held_back:
        lowest = min(held_back) - top.first_ordinal
        guard = f"Its partition of {top.strategy.partition} holds the release back from the members below it."
        lowered = after._replace(strategy=rolling._replace(partition=lowest))
        steps.add(cause, f"Lower the partition to {lowest}.", Apply(lowered), guard=guard)
    if top.ordered or holds or not (rolls and edits):
        _delete_waiting(cause, subject, steps)
    if holds:
        _release(after._replace(strategy=rolling), len(serving) + len(down), cause, steps)


def _release(stateful_set: Controller, ready: int, cause: Cause, steps: Steps) -> None:
    reference = stateful_set.reference
    until = ("wait", "statefulset", reference.name, f"--for=jsonpath={{.status.readyReplicas}}={ready}")
    command = kubectl(reference.namespace, *until, "--timeout=10m")
    steps.add(cause, f"Wait until {ready} members are ready.", Wait(), command=command)
    only_then = {"op": "test", "path": "/status/readyReplicas", "value": ready}
    command = json_patch(reference, [only_then, strategy_operation(stateful_set)])
    text = (
        "Let the rollout replace the others, one at a time. Until they are all ready, this patch is refused."
    )
    steps.add(cause, text, Apply(stateful_set), command=command)


def _delete_waiting(cause: Cause, subject: Subject, steps: Steps) -> None:
    if names := tuple(each.name for each in subject.waiting):
        # Pasted before a step in words has been taken, it would only bring the same pods back.
        by_command = all(step.command for step in steps.printed[-1:])
        command = kubectl(subject.namespace, "delete", "pod", *names, "--ignore-not-found")
        text = f"Delete what waits, because its {subject.kind} does not replace it by itself."
        steps.add(cause, text, DeletePods(names), command=command if by_command else None)
