"""Edits to pods themselves: the few that Kubernetes allows, and those to pods that no template makes."""

import re
from collections.abc import Sequence

from exporter.fixes.patches import split_edits, text_of
from exporter.fixes.steps import Steps
from exporter.fixes.subject import Subject
from exporter.model.changes import RecreatePod, UpdatePod
from exporter.model.controllers import BUILT_IN_WORKLOADS, Member, PodTemplate
from exporter.model.pod_spec import edited, qos_class
from exporter.rules.framework.cure import Cure, edits_of
from exporter.rules.framework.kubectl import Operation, kubectl, patch_flags, spec_operations

_MOST_NAMED = 50
_NEW_TOLERATION = re.compile(r"/spec/tolerations(?:/-)?")
_REQUEST = re.compile(r"/spec/containers/\d+/resources/(?:requests|limits)/(?:cpu|memory)")


def patch_pods(cures: Sequence[Cure], pods: Sequence[Member], subject: Subject, steps: Steps) -> bool:
    """Patches the pods in place, if the cures only add tolerations or (1.33+) resize within a QoS class."""
    if not 0 < len(pods) <= _MOST_NAMED or len({each.spec for each in pods}) > 1:
        return False
    spec, names, patches = pods[0].spec, [each.name for each in pods], []
    if split_edits(cures, spec, subject, may_patch=True).in_words:
        return False
    for cure in cures:
        before, spec = spec, edited(spec, edits_of([cure]))
        operations = spec_operations(before, spec, "/spec")
        may_resize = pods[0].resizable and qos_class(before) == qos_class(spec)
        if _all(operations, "add", _NEW_TOLERATION):
            patches.append((cure, spec, patch_flags(operations)))
        elif may_resize and _all(operations, "replace", _REQUEST) and not subject.admit(spec).refusals:
            patches.append((cure, spec, ["--subresource=resize", *patch_flags(operations)]))
        else:
            return False
    for cure, patched, flags in patches:
        text = text_of([cure], f"This changes the waiting {'pod' if len(pods) == 1 else 'pods'} in place.")
        command = kubectl(subject.namespace, "patch", "pod", *names, *flags)
        steps.add(cure.cause, text, *(UpdatePod(name, patched) for name in names), command=command)
    return True


def _all(operations: list[Operation], verb: str, path: re.Pattern[str]) -> bool:
    return bool(operations) and all(o["op"] == verb and path.fullmatch(str(o["path"])) for o in operations)


def update_unmanaged_pods(cures: Sequence[Cure], subject: Subject, steps: Steps) -> bool:
    """Bare pods, and those whose controller is an operator's or was not read."""
    kind, name = subject.workload
    if kind == "barepod" and patch_pods(cures, subject.waiting, subject, steps):
        return True
    may_have_begun = kind in {"job", "cronjob"} and (not subject.waiting_jobs or subject.has_work_to_keep)
    if may_have_begun or any(each.started for each in subject.waiting):
        return False
    if kind == "barepod":
        how = "A bare pod is immutable: save it, delete it, and create it again with this change."
    elif kind in BUILT_IN_WORKLOADS:
        how = f"Make the change in the template of the {kind} {name}, which was not read."
        steps.doubts.append(f"The {kind} {name} was not read.")
    else:
        how = f"Its pods belong to the {kind} {name}, an operator's object: make the change there."
        steps.doubts.append(f"What the {kind} {name} does is not modelled.")
    for cure, guard in split_edits(cures, subject.template.spec, subject, may_patch=False).in_words:
        steps.add(cure.cause, text_of([cure], how), guard=guard)
    steps.change.append([RecreatePod(each, _remade(each, cures)) for each in subject.waiting])
    return True


def _remade(member: Member, cures: Sequence[Cure]) -> PodTemplate:
    return PodTemplate(edited(member.spec, edits_of(cures)), member.pod.labels)
