"""What it takes for a new template or strategy to reach the waiting pods, and spare those that serve."""

from collections.abc import Mapping, Sequence

from exporter.fixes.patches import patch_template, strategy_operation
from exporter.fixes.pods import patch_pods
from exporter.fixes.steps import Steps
from exporter.fixes.subject import Subject
from exporter.model.causes import Cause
from exporter.model.changes import Apply, DeletePods, Wait
from exporter.model.controllers import Controller, Member, Strategy
from exporter.rules.framework.cure import Cure, Renew, SetStrategy, effects_of
from exporter.rules.framework.kubectl import json_patch, kubectl
from exporter.simulation.controllers.stateful_set import is_partitioned_off, names_by_ordinal

_PAUSED = "Somebody has paused the rollout, and a paused Deployment heeds neither template nor strategy."
_HOLD = "The same patch holds the rollout, which would stop a serving member while another is down."
_NO_RETURN = "The same patch sets partition: 0, without which a member returns from the old revision."


def update_controller(cures: Sequence[Cure], subject: Subject, steps: Steps) -> bool:
    top, cause = subject.top, cures[0].cause
    assert top
    edits = [each for each in cures if not effects_of([each], Renew)]
    strategy = [top.strategy, *(each.strategy for each in effects_of(cures, SetStrategy))][-1]
    if top.kind == "StatefulSet":
        _update_stateful_set(top, edits, cause, subject, steps)
        return True
    after = patch_template(top, edits, strategy, subject, steps) if edits else top
    if top.paused:
        _under_a_pause(after, edits, cause, subject, steps)
    elif after.strategy.type in {"OnDelete", ""}:
        _delete_waiting(cause, subject, steps)
    return True


def _under_a_pause(
    after: Controller, edits: list[Cure], cause: Cause, subject: Subject, steps: Steps
) -> None:
    may_patch = edits and not subject.refusal and not steps.awaits_a_person
    if may_patch and patch_pods(edits, subject.waiting, subject, steps):
        steps.costs.append("It stays paused, so until it is resumed a pod that is made anew may wait again.")
    else:
        steps.add(cause, "Resume the rollout.", Apply(after._replace(paused=False)), guard=_PAUSED)


def _update_stateful_set(
    top: Controller, edits: list[Cure], cause: Cause, subject: Subject, steps: Steps
) -> None:
    rolls = top.strategy.type == "RollingUpdate"
    members = {ordinal: subject.member(name) for ordinal, name in names_by_ordinal(top).items()}
    held_back = [
        n for n, each in members.items() if is_partitioned_off(top, n) and each in (None, *subject.waiting)
    ]
    holds = bool(edits and rolls and not (top.owner or held_back)) and _would_stop_another(top, members)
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
        steps.awaits_a_person = True
    if top.ordered or holds or not (rolls and edits):
        _delete_waiting(cause, subject, steps)
    if holds:
        steps.costs.append("Until the last step its updateStrategy is OnDelete, and no release rolls out.")
        unready = sum(each.started and not each.ready for each in members.values() if each)
        _release(after._replace(strategy=rolling), top.replicas - unready, cause, steps)


def _would_stop_another(stateful_set: Controller, members: Mapping[int, Member | None]) -> bool:
    """Under Parallel, the controller replaces higher ordinals even while lower ones are down."""
    serving = [ordinal for ordinal, each in members.items() if each and each.serves]
    return not stateful_set.ordered and any(n < max(serving, default=0) for n in members.keys() - serving)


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
        command = kubectl(subject.namespace, "delete", "pod", *names, "--ignore-not-found")
        text = f"Delete what waits, because its {subject.kind} does not replace it by itself."
        steps.add(cause, text, DeletePods(names), command=None if steps.awaits_a_person else command)
