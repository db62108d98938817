"""Puts a plan's cures into the order in which to take them."""

from functools import partial

from exporter.fixes import guards, kueue
from exporter.fixes.jobs import update_cron_job, update_job
from exporter.fixes.new_nodes import adds_nodes
from exporter.fixes.pods import update_unmanaged_pods
from exporter.fixes.rollouts import update_controller
from exporter.fixes.steps import Steps
from exporter.fixes.subject import Subject
from exporter.model import causes
from exporter.model.changes import (
    Action,
    DeletePods,
    Evict,
    NextRun,
    SetQuota,
)
from exporter.model.events import Refusal
from exporter.model.selectors import selector_text
from exporter.rules.framework.cure import Cure, EditSpec, Plan, Renew, SetStrategy, effects_of
from exporter.rules.framework.kubectl import kubectl

_ON_THE_WORKLOAD = EditSpec | SetStrategy | Renew
_UPDATES = {"": update_unmanaged_pods, "Job": update_job, "CronJob": update_cron_job}


def steps_of(plan: Plan, subject: Subject) -> Steps | None:
    """`None` if Kubernetes has no way to make the plan's edits without losing work.

    Changes to the cluster come first, so that new pods find it ready. But a Job is replaced before new room
    can start it, and a StatefulSet is edited before it can make a pod that it would never replace.
    """
    own = [each for each in plan if any(isinstance(effect, _ON_THE_WORKLOAD) for effect in each.effects)]
    if own and kueue.overrules(own, subject):
        return None
    others = sorted(
        (each for each in plan if each not in own),
        key=partial(_place_in_line, moves=any(effects_of(plan, Evict))),
    )
    first, is_edited_first = others, False
    if subject.is_batch:
        first = [each for each in others if effects_of([each], SetQuota) and not subject.refusal]
    elif is_edited_first := bool(own and subject.refusal and subject.kind == "StatefulSet"):
        first = []
    steps = Steps()
    for cure in first:
        _add(cure, subject, steps)
    for cause, (text, command) in ((each.cause, each.beforehand) for each in own if each.beforehand):
        steps.add(cause, text, command=command)
    steps.change.append([action for each in own for action in _actions(each)])
    if own and not _UPDATES.get(subject.kind, update_controller)(own, subject, steps):
        return None
    for cure in (each for each in others if each not in first):
        _add(cure, subject, steps)
    if is_edited_first or not effects_of(own, EditSpec):
        _wake(plan, subject, steps)
    if plan and subject.top and subject.kind == "CronJob":
        steps.change.append([NextRun(subject.top.key)])
    return steps


def retry_command(refusal: Refusal, subject: Subject) -> str:
    """Nothing wakes a controller when its pods would be admitted, except a change to itself."""
    target = refusal.event.subject
    controller = subject.snapshot.controllers.get((target.kind, target.name))
    mark = f"pending-pods-exporter/retry={controller.version if controller else int(refusal.event.last)}"
    return kubectl(target.namespace, "annotate", target.kind.lower(), target.name, mark, "--overwrite")


def _place_in_line(cure: Cure, *, moves: bool) -> int:
    """Steps without a command may prove impossible, so they come before anything is changed or paid for.
    New nodes come last, unless pods that are moved may need them."""
    if adds_nodes(cure):
        return -1 if moves else 2
    return int(bool(cure.command))


def _actions(cure: Cure) -> list[Action]:
    return [each for each in cure.effects if not isinstance(each, _ON_THE_WORKLOAD)]


def _add(cure: Cure, subject: Subject, steps: Steps) -> None:
    steps.add(
        cure.cause, cure.text, *_actions(cure), command=cure.command, guard=guards.on_cure(cure, subject)
    )
    if cure.cause is causes.CORDONED and cure.command and "cordons" in subject.snapshot.policies.unread:
        steps.doubts.append(subject.snapshot.policies.unread["cordons"])


def _wake(plan: Plan, subject: Subject, steps: Steps) -> None:
    """The steps without which the waiting pods would notice only minutes later."""
    if plan and subject.refusal:
        command, kind = retry_command(subject.refusal, subject), subject.refusal.event.subject.kind
        if all(step.command != command for step in steps.printed):
            text = f"Make its {kind} try again now. By itself, it can take up to 17 minutes."
            steps.add(subject.case.diagnosis.finding.cause, text, command=command)
    # kubernetes/kubernetes#134393: a pod that was repelled is not tried again when its repeller goes.
    repelled = [each for each in plan if each.cause is causes.POD_ANTI_AFFINITY]
    moved = (pod for each in effects_of(repelled, Evict) for pod in each.pods)
    repellers_go = any(rule.kind == "anti_affinity" for pod in moved for rule in pod.needs.rules)
    # A Job would count a deleted pod as a failure.
    if repellers_go and subject.top and subject.top.selector and not subject.is_batch:
        waiting = [f"--selector={selector_text(subject.top.selector)}", "--field-selector=spec.nodeName="]
        steps.add(
            causes.POD_ANTI_AFFINITY,
            "Once the pods that repel it have gone, replace those of its own that still wait. "
            "Before Kubernetes 1.35, the scheduler can take five minutes to notice by itself.",
            DeletePods(tuple(each.name for each in subject.waiting)),
            command=kubectl(subject.namespace, "delete", "pod", *waiting),
        )
