"""Turns changes into the steps of a fix, in the order in which to take them."""

from collections.abc import Iterator, Sequence

from exporter.explain.model import Fix, NewNodes, Step
from exporter.fixes.change import AddNodes, Change, EditSpec, Renew, Roll, effects_of
from exporter.fixes.commands import merge_patch, template_patch
from exporter.fixes.edits import edited
from exporter.fixes.follow_up import renewal, requeue, retry
from exporter.fixes.subject import Subject

_GITOPS = "A GitOps source needs the same edit."
_BUILT_IN = {
    "deployment",
    "statefulset",
    "daemonset",
    "cronjob",
    "replicaset",
    "replicationcontroller",
    "job",
}


def fix_of(changes: Sequence[Change], subject: Subject, checked: bool) -> Fix:
    """The cluster first, so that the new pods find it ready. Then the template, from the last blocker to the
    first: each patch starts a rollout, and those before the last must place no pod."""
    edits = [change for change in changes if effects_of([change], EditSpec)]
    others = [change for change in changes if change not in edits]
    others.sort(key=lambda change: bool(effects_of([change], AddNodes)))
    steps = [_step(change, subject) for change in others if not effects_of([change], Renew)]
    steps += _template_steps(edits[::-1], subject)
    renewing = [change for change in changes if change in edits or effects_of([change], Renew)]
    if renewing:
        by_command = all(step.command for step in steps[len(steps) - len(edits) :])
        steps += renewal(renewing[0].cause.name, subject, by_command)
    elif (again := retry(subject)) and all(step.command != again.command for step in steps):
        steps.append(again)
    steps += requeue(changes, subject)
    first, *rest = (change.summary for change in changes)
    summary = "; ".join([first, *(each[0].lower() + each[1:] for each in rest)])
    costs = [change.cost for change in changes]
    is_rollback = subject.restored_by([each.edit for each in effects_of(edits, EditSpec)])
    if edits and not is_rollback and subject.kind in {"Deployment", "StatefulSet", "DaemonSet"}:
        costs.append("Its running pods are replaced." if any(m.ready for m in subject.members) else "")
    free = "Nothing is given up." if all(change.modelled for change in changes) else "None that is known."
    cost = " ".join(filter(None, dict.fromkeys(costs))) or free
    return Fix(summary=f"{summary}.", cost=cost, checked=checked, steps=steps)


def _text(change: Change, *more: str) -> str:
    return " ".join(filter(None, [f"{change.summary}.", change.detail, *more]))


def _step(change: Change, subject: Subject) -> Step:
    step = Step(cause=change.cause.name, text=_text(change), command=change.command)
    for like, number in effects_of([change], AddNodes):
        step.add_nodes = NewNodes(like=like, count=number)
    for strategy, surge, unavailable in effects_of([change], Roll):
        step.text = _text(change, _obstacle(subject) or _GITOPS)
        if subject.top and not _obstacle(subject):
            daemon = subject.kind == "DaemonSet"
            setting = {"maxUnavailable": unavailable} | ({"maxSurge": surge} if daemon else {})
            body = {"type": strategy, "rollingUpdate": None if strategy == "Recreate" else setting}
            step.command = merge_patch(
                subject.top.reference, {"updateStrategy" if daemon else "strategy": body}
            )
    return step


def _template_steps(changes: Sequence[Change], subject: Subject) -> Iterator[Step]:
    top, obstacle = subject.top, _obstacle(subject)
    spec = top.spec if top else b"{}"
    for change in changes:
        edits = effects_of([change], EditSpec)
        step = Step(cause=change.cause.name, text=_text(change, obstacle or _GITOPS))
        before, spec = spec, edited(spec, [each.edit for each in edits])
        if top and not obstacle and all(each.showable for each in edits):
            step.command = template_patch(top.reference, before, spec)
        yield step


def _obstacle(subject: Subject) -> str:
    """Why no patch would do."""
    top, (kind, name) = subject.top, subject.workload
    if top and top.owner:
        owner = f"{top.owner.kind} {top.owner.name}"
        return f"The {subject.kind} belongs to the {owner}, whose operator would undo a patch: change that."
    if kind == "barepod":
        return "A bare pod is immutable: delete it, and create it again with this change."
    if kind == "job":
        return "A Job's template is immutable: delete the Job, and create it again with this change."
    if kind not in _BUILT_IN:
        return f"Its pods belong to the {kind} {name}, an operator's object: make the change there."
    return "" if top else f"Make the change in the template of the {kind} {name}, which was not read."
