"""What somebody set on purpose to prevent an accident. No command undoes one: a person must decide to.

The checks look at what a change does, whichever remedy proposed it. Each returns the guard, as a sentence.
"""

import json
import re
from collections.abc import Iterator

from exporter.decode.needs import needs_in
from exporter.diagnose import causes
from exporter.diagnose.labels import requirements_in
from exporter.diagnose.node_index import NodeIndex
from exporter.diagnose.spelling import is_typo
from exporter.diagnose.taints import CONTROL_PLANE_TAINTS, SYSTEM_TAINTS, node_state
from exporter.fixes.subject import Subject
from exporter.values import Needs, Node, NodeSet

_CONTROL_PLANE = re.compile(r"(?:.*[/.])?(?:control-?plane|master|etcd)", re.IGNORECASE)
_PLATFORM_KEY = re.compile(r"(?:.*[/.])?(os|arch|windows-build)", re.IGNORECASE)
_PLATFORMS = {
    "os": {"linux", "windows"},
    "arch": {"amd64", "arm64", "arm", "386", "ppc64le", "s390x", "riscv64"},
}
_USUAL = {"os": "linux", "arch": "amd64"}
_ADMINISTRATORS_LABEL = re.compile(r"(?:.*\.)?node-(?:role|restriction)\.kubernetes\.io/.*")


def on_edit(before: bytes, after: bytes, subject: Subject, *, is_correction: bool) -> str:
    """A correction leads to the nodes that the author meant, so it is for them that the image is built."""
    old, new, index = needs_in(before), needs_in(after), subject.index
    opened = index.members(_reach(new, index) & ~_reach(old, index))
    guards = (
        _chosen_priority(before, after, subject),
        _required_platform(old, new),
        *(guard for node in opened for guard in _protecting_taints(node, new, index)),
        *(() if is_correction else _other_platforms(opened, old, new, subject)),
    )
    return next(filter(None, guards), "")


def on_nodes(before: Node, after: Node, subject: Subject) -> str:
    for key in after.labels.keys() - before.labels.keys():
        if _PLATFORM_KEY.fullmatch(key) or _ADMINISTRATORS_LABEL.fullmatch(key):
            return f"The label {key} says what a node is, and keeps pods from those that are not."
    lifted = {taint.key for taint in set(before.taints) - set(after.taints)}
    return why_cordoned(before, subject) if lifted else ""


def why_cordoned(node: Node, subject: Subject) -> str:
    """Empty unless something is at work on the node."""
    patterns = subject.index.conventions.lifecycle_taints
    states = {taint.key: node_state(taint.key, patterns) for taint in node.taints}
    leaving = [
        f"is being removed, by its taint {k}" for k, s in states.items() if s and s.cause is causes.DRAINING
    ]
    sign = subject.cordons.get(node.name) or next(iter(leaving), "")
    return sign and f"Its cordon or taint guards work under way: {node.name} {sign}."


def is_protected(node: Node, needs: Needs, index: NodeIndex) -> bool:
    return any(_protecting_taints(node, needs, index))


def _reach(needs: Needs, index: NodeIndex) -> NodeSet:
    return index.matching(needs.affinities) & ~index.barriers(needs.tolerations).reserved


def _chosen_priority(before: bytes, after: bytes, subject: Subject) -> str:
    old, new = json.loads(before), json.loads(after)
    chosen, given = old.get("priorityClassName"), new.get("priorityClassName") or ""
    if not (chosen or old.get("preemptionPolicy") == "Never") or (chosen or "") == given:
        return ""
    if chosen and chosen not in subject.snapshot.policies.priority_classes and is_typo(chosen, given):
        return ""
    return f"Its priority{f', {chosen},' if chosen else ''} was chosen, and decides who is evicted for whom."


def _platforms_required(needs: Needs) -> set[tuple[str, str, str]]:
    """A value that is no platform at all is a slip, and guards nothing."""
    return {
        (match[1].lower(), each.operator, value)
        for each in requirements_in(needs.affinities)
        if (match := _PLATFORM_KEY.fullmatch(each.key))
        for value in each.values
        if value in _PLATFORMS.get(match[1].lower(), [value])
    }


def _required_platform(old: Needs, new: Needs) -> str:
    for what, operator, value in sorted(_platforms_required(old) - _platforms_required(new)):
        sign = "=" if operator == "In" else "!="
        return f"Its requirement of {what}{sign}{value} keeps it from nodes where its image cannot run."
    return ""


def _protecting_taints(node: Node, needs: Needs, index: NodeIndex) -> Iterator[str]:
    """A pod that selects the control plane by its role's label is meant for it."""
    asked_for = {each.key for each in requirements_in(needs.affinities) if each.operator in {"In", "Exists"}}
    if asked_for & (same_role := CONTROL_PLANE_TAINTS - {"node-role.kubernetes.io/etcd"}):
        asked_for |= same_role
    has_the_role = bool(CONTROL_PLANE_TAINTS & node.labels.keys() and not CONTROL_PLANE_TAINTS & asked_for)
    required = {what for what, _, _ in _platforms_required(needs)}
    for key, value, _ in node.taints:
        if key in asked_for or node_state(key, index.conventions.lifecycle_taints):
            continue
        if has_the_role or key in SYSTEM_TAINTS or any(map(_CONTROL_PLANE.fullmatch, (key, value))):
            yield f"The taint {key} keeps applications off {node.name}, which the cluster itself depends on."
        for what, known in _PLATFORMS.items():
            named = (match := _PLATFORM_KEY.fullmatch(key)) and match[1].lower() == what
            if what not in required and (named or value.lower() in known - {_USUAL[what]}):
                yield f"The taint {key} keeps images that are built for another {what} off {node.name}."


def _other_platforms(opened: list[Node], old: Needs, new: Needs, subject: Subject) -> Iterator[str]:
    index, known = subject.index, _reach(old, subject.index)
    for member in subject.snapshot.members:
        known |= index.named(member.pod.node) if member.started else 0
    for what in sorted(_USUAL.keys() - {what for what, _, _ in _platforms_required(new)}):
        key = f"kubernetes.io/{what}"
        everywhere = set(index.label_values(key))
        proven = index.values_on(key, known) or (everywhere if len(everywhere) == 1 else {_USUAL[what]})
        for node in opened:
            if key in node.labels and node.labels[key] not in proven:
                yield f"Nothing shows that its image runs on {node.name}, whose {what} is {node.labels[key]}."
