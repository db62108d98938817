"""Edits to a controller's template: one patch for those that a command may make, and words for the rest."""

from collections.abc import Sequence
from typing import NamedTuple

from exporter.fixes import guards
from exporter.fixes.steps import Steps
from exporter.fixes.subject import Subject
from exporter.model.changes import Apply
from exporter.model.controllers import Controller, Strategy
from exporter.model.pod_spec import edited
from exporter.rules.framework.cure import Cure, EditSpec, edits_of, effects_of
from exporter.rules.framework.kubectl import Operation, json_patch, spec_operations, undone_by


class Edits(NamedTuple):
    by_command: list[Cure]
    in_words: list[tuple[Cure, str]]
    """Cures that get no command, each with the guard that it crosses, if that is the reason."""


def split_edits(cures: Sequence[Cure], spec: bytes, subject: Subject, *, may_patch: bool) -> Edits:
    edits = Edits([], [])
    for cure in cures:
        after = edited(spec, edits_of([cure]))
        guard = guards.on_edit(spec, after, subject)
        if may_patch and not guard and all(each.showable for each in effects_of([cure], EditSpec)):
            edits.by_command.append(cure)
        else:
            edits.in_words.append((cure, guard))
        spec = spec if guard else after
    return edits


def text_of(cures: Sequence[Cure], *more: str) -> str:
    return " ".join(filter(None, [*(each.text for each in cures), *more]))


def note_owners(controller: Controller, steps: Steps) -> str:
    """Records who else manages the controller, and returns the warning for a step that changes it."""
    if (owner := controller.owner) is None:
        warning = undone_by(controller.managed_by)
        if controller.managed_by:
            steps.costs.append(warning)
        return warning
    steps.doubts.append(f"What the {owner.kind} {owner.name} does is not modelled.")
    if owner.kind in {"Deployment", "CronJob"}:
        return f"Make the change in the template of the {owner.kind} {owner.name}, which was not read."
    return (
        f"The {controller.kind} belongs to the {owner.kind} {owner.name}, "
        "whose operator would undo a patch: change that."
    )


def with_edits(controller: Controller, cures: Sequence[Cure]) -> Controller:
    template = controller.template
    return controller._replace(template=template._replace(spec=edited(template.spec, edits_of(cures))))


def patch_template(
    top: Controller, cures: Sequence[Cure], strategy: Strategy, subject: Subject, steps: Steps, why: str = ""
) -> Controller:
    """Returns the controller as it is afterwards. Every patch starts a rollout, so the edits share one."""
    edits = split_edits(cures, top.template.spec, subject, may_patch=not top.owner)
    aside = note_owners(top, steps)
    after = with_edits(top, edits.by_command)._replace(strategy=strategy)
    root = "/spec/jobTemplate/spec/template/spec" if top.kind == "CronJob" else "/spec/template/spec"
    operations = spec_operations(top.template.spec, after.template.spec, root)
    operations += [strategy_operation(after)] if strategy != top.strategy else []
    if operations and not top.owner:
        command = json_patch(top.reference, operations)
        cause = (edits.by_command or cures)[0].cause
        steps.add(cause, text_of(edits.by_command, why, aside), Apply(after), command=command)
    for cure, guard in edits.in_words:
        after, steps.awaits_a_person = with_edits(after, [cure]), True
        steps.add(cure.cause, text_of([cure], aside), Apply(after), guard=guard)
    return after


def strategy_operation(controller: Controller) -> Operation:
    strategy, settings = controller.strategy, dict[str, object]()
    if strategy.type == "RollingUpdate" and controller.kind == "StatefulSet":
        settings = {"partition": strategy.partition or 0}
        if strategy.max_unavailable != "0":
            settings["maxUnavailable"] = _number(strategy.max_unavailable)
    elif strategy.type == "RollingUpdate":
        settings = {
            "maxSurge": _number(strategy.max_surge),
            "maxUnavailable": _number(strategy.max_unavailable),
        }
    value = {"type": strategy.type} | ({"rollingUpdate": settings} if settings else {})
    field = "strategy" if controller.kind == "Deployment" else "updateStrategy"
    return {"op": "add", "path": f"/spec/{field}", "value": value}


def _number(written: str) -> int | str:
    return int(written) if written.isdecimal() else written
