"""What somebody set on purpose to prevent an accident. No command undoes one: a person must decide to.

`on_edit` and `on_nodes` judge what a change does, whichever cure proposed it. They return a sentence that
names the guard, or "" if the change crosses none.
"""

import json
import re
from collections.abc import Iterator

from exporter.fixes.subject import Subject
from exporter.model import causes
from exporter.model.changes import UpdateNodes
from exporter.model.labels import PLATFORMS, names_its_nodes
from exporter.model.node_pools import NodePool
from exporter.model.nodes import Node, NodeSet, Taint
from exporter.model.parse_needs import needs_in
from exporter.model.selectors import Requirement, requirements_in
from exporter.model.spelling import is_typo
from exporter.model.taints import (
    CONTROL_PLANE_ROLE,
    CONTROL_PLANE_TAINTS,
    MAINTENANCE,
    SYSTEM_TAINTS,
    node_state,
    tolerates,
)
from exporter.rules.framework.cure import Cure, effects_of
from exporter.rules.framework.node_index import NodeIndex

_ETCD = "node-role.kubernetes.io/etcd"
_PLATFORM_KEY = re.compile(r"(?:.*[/.])?(os|arch|windows-build)", re.IGNORECASE)
_USUAL = {"os": "linux", "arch": "amd64"}
_SPOT_LABELS = {
    "karpenter.sh/capacity-type": "spot",
    "eks.amazonaws.com/capacityType": "SPOT",
    "cloud.google.com/gke-spot": "true",
    "cloud.google.com/gke-preemptible": "true",
    "cloud.google.com/gke-provisioning": "spot",
    "kubernetes.azure.com/scalesetpriority": "spot",
}
_NOT_SPOT = {"on-demand", "reserved", "ON_DEMAND", "standard", "regular"}
_VIRTUAL_NODE_TAINTS = {"virtual-kubelet.io/provider", "eks.amazonaws.com/compute-type"}
_ADMINISTRATORS_LABEL = re.compile(r"(?:.*\.)?node-(?:role|restriction)\.kubernetes\.io/.*")


def on_edit(before: bytes, after: bytes, subject: Subject) -> str:
    index = subject.index
    opened = index.members(_reach(after, index) & ~_reach(before, index))
    opened += _pools_opened(before, after, subject)
    guards = (
        _chosen_priority(before, after, subject),
        _required_platform(before, after),
        _kept_off_spot(before, after),
        _data_on_its_node(before, after),
        _kept_off_by_role(before, after, opened, subject),
        *(guard for node in opened for guard in protecting_taints(node, subject)),
        *_other_platforms(opened, before, after, subject),
    )
    return next(filter(None, guards), "")


def on_cure(cure: Cure, subject: Subject) -> str:
    """For what it does to nodes."""
    index = subject.index
    nodes = (
        (index.first(index.named(name)), update)
        for names, update in effects_of([cure], UpdateNodes)
        for name in names
    )
    return next(filter(None, (on_nodes(node, update(node), subject) for node, update in nodes)), "")


def on_nodes(before: Node, after: Node, subject: Subject) -> str:
    for key in after.labels.keys() - before.labels.keys():
        if _PLATFORM_KEY.fullmatch(key) or _ADMINISTRATORS_LABEL.fullmatch(key):
            return f"The label {key} says what a node is, and keeps pods from those that are not."
    return why_out_of_service(before, subject) if set(before.taints) - set(after.taints) else ""


def why_out_of_service(node: Node, subject: Subject) -> str:
    """Empty if nothing shows that the node is out of service on purpose."""
    patterns = subject.index.conventions.lifecycle_taints
    states = {state.cause: taint.key for taint in node.taints if (state := node_state(taint.key, patterns))}
    sign = subject.cordons.get(node.name)
    if causes.DRAINING in states:
        sign = sign or f"is being removed, by its taint {states[causes.DRAINING]}"
    if sign:
        return f"Its cordon or taint guards work under way: {node.name} {sign}."
    if causes.CORDONED in states and is_off_limits(node, subject):
        return f"The cordon keeps applications off {node.name}, which is of the control plane."
    return ""


def is_off_limits(node: Node, subject: Subject) -> bool:
    """Whether the node is of the control plane, and the workload's author did not select that."""
    return bool(CONTROL_PLANE_TAINTS & node.labels.keys()) and not _selected_roles(subject)


def protecting_taints(node: Node, subject: Subject) -> Iterator[str]:
    written, patterns = subject.template.spec, subject.index.conventions.lifecycle_taints
    tolerations, roles = needs_in(written).tolerations, _selected_roles(subject)
    for taint in node.taints:
        key, value, _ = taint
        by_name = any(each.key and tolerates(each, taint) for each in tolerations)
        if by_name or key in roles or node_state(key, patterns):
            continue
        is_system = key in SYSTEM_TAINTS or any(map(CONTROL_PLANE_ROLE.fullmatch, (key, value)))
        if is_system or is_off_limits(node, subject):
            yield f"The taint {key} keeps applications off {node.name}, which the cluster itself depends on."
        if MAINTENANCE.search(f"{key} {value}"):
            yield f"The taint {key} guards work under way on {node.name}."
        if key in _VIRTUAL_NODE_TAINTS:
            yield f"The taint {key} keeps ordinary pods off {node.name}, which is no ordinary node."
        for what in _platforms_named(taint) - {what for what, _, _ in _platforms_required(written)}:
            yield f"The taint {key} keeps images that are built for another {what} off {node.name}."


def _pools_opened(before: bytes, after: bytes, subject: Subject) -> list[Node]:
    """A node for each NodePool that suits the pod only after the edit, with the labels that it fixes."""
    cluster = subject.snapshot.nodes.cluster
    if not cluster.all(NodePool):
        return []
    from exporter.rules.node_pools.offer import Demand, offer  # Late, since most clusters have no NodePools.
    from exporter.rules.node_pools.pools import pools_in

    nodes = []
    for pool in pools_in(cluster):
        old, new = (offer(pool, Demand(needs_in(spec)), subject.index) for spec in (before, after))
        if (old.unmet or old.untolerated) and not (new.unmet or new.untolerated):
            labels = {key: values.only for key, values in new.allowed.items() if values.only}
            nodes.append(Node(f"a node of the NodePool {pool.name}", labels, pool.spec.taints, {}))
    return nodes


def _reach(spec: bytes, index: NodeIndex) -> NodeSet:
    needs = needs_in(spec)
    return index.matching(needs.affinities) & ~index.tainted(needs.tolerations).reserved


def _requirements(spec: bytes) -> list[Requirement]:
    return requirements_in(needs_in(spec).affinities)


def _selected_roles(subject: Subject) -> set[str]:
    """The control-plane roles that the unedited template selects. All spellings but etcd's are one role."""
    selected = {
        each.key for each in _requirements(subject.template.spec) if each.operator in {"In", "Exists"}
    }
    roles = selected & CONTROL_PLANE_TAINTS
    return roles | (CONTROL_PLANE_TAINTS - {_ETCD} if roles - {_ETCD} else set())


def _kept_off_by_role(before: bytes, after: bytes, opened: list[Node], subject: Subject) -> str:
    """Some distributions do not taint their control plane, and only the pod's own rule keeps it away."""
    changed = set(_requirements(before)) ^ set(_requirements(after))
    roles = sorted(each.key for each in changed if _ADMINISTRATORS_LABEL.fullmatch(each.key))
    for node in (node for node in opened if roles and is_off_limits(node, subject)):
        return f"Its rule on node roles keeps it off {node.name}, which is of the control plane."
    return ""


def _kept_off_spot(before: bytes, after: bytes) -> str:
    def keys(spec: bytes) -> set[str]:
        return {each.key for each in _requirements(spec) if _excludes_spot(each)}

    for key in sorted(keys(before) - keys(after)):
        return f"Its rule on {key} keeps it off spot nodes, which the cloud may take back at any time."
    return ""


def _excludes_spot(rule: Requirement) -> bool:
    """A value that is no capacity type at all is a typo, and guards nothing."""
    if (spot := _SPOT_LABELS.get(rule.key)) is None:
        return False
    if rule.operator == "In":
        return spot not in rule.values and not _NOT_SPOT.isdisjoint(rule.values)
    return rule.operator == "DoesNotExist" or (rule.operator == "NotIn" and spot in rule.values)


def _data_on_its_node(before: bytes, after: bytes) -> str:
    old, new = needs_in(before).affinities, needs_in(after).affinities
    keeps_data = any("hostPath" in volume for volume in json.loads(before).get("volumes", ()))
    if keeps_data and names_its_nodes(old) and not names_its_nodes(new):
        return "It is pinned to the node that has the contents of its hostPath volume."
    return ""


def _chosen_priority(before: bytes, after: bytes, subject: Subject) -> str:
    old, new = json.loads(before), json.loads(after)
    chosen, given = old.get("priorityClassName"), new.get("priorityClassName") or ""
    if not (chosen or old.get("preemptionPolicy") == "Never") or (chosen or "") == given:
        return ""
    if chosen and chosen not in subject.snapshot.policies.priority_classes and is_typo(chosen, given):
        return ""
    return f"Its priority{f', {chosen},' if chosen else ''} was chosen, and decides who is evicted for whom."


def _platforms_required(spec: bytes) -> set[tuple[str, str, str]]:
    """A value that is no platform at all is a typo, and guards nothing."""
    return {
        (match[1].lower(), each.operator, value)
        for each in _requirements(spec)
        if (match := _PLATFORM_KEY.fullmatch(each.key))
        for value in each.values
        if value in PLATFORMS.get(match[1].lower(), [value])
    }


def _platforms_named(taint: Taint) -> set[str]:
    match, value = _PLATFORM_KEY.fullmatch(taint.key), taint.value.lower()
    by_value = {what for what, known in PLATFORMS.items() if value in known - {_USUAL[what]}}
    return by_value | ({match[1].lower()} if match else set())


def _required_platform(before: bytes, after: bytes) -> str:
    for what, operator, value in sorted(_platforms_required(before) - _platforms_required(after)):
        sign = "=" if operator == "In" else "!="
        return f"Its requirement of {what}{sign}{value} keeps it from nodes where its image cannot run."
    return ""


def _other_platforms(opened: list[Node], before: bytes, after: bytes, subject: Subject) -> Iterator[str]:
    index, known = subject.index, _reach(before, subject.index)
    for member in subject.snapshot.members:
        known |= index.named(member.pod.node) if member.started else 0
    declared = {"os": json.loads(after).get("os", {}).get("name")}
    for what in sorted(_USUAL.keys() - {what for what, _, _ in _platforms_required(after)}):
        key = f"kubernetes.io/{what}"
        everywhere = set(index.label_values(key))
        proven = index.values_on(key, known) or (everywhere if len(everywhere) == 1 else {_USUAL[what]})
        proven = {declared[what]} if declared.get(what) else proven
        for node in opened:
            if key in node.labels and node.labels[key] not in proven:
                yield f"Nothing shows that its image runs on {node.name}, whose {what} is {node.labels[key]}."
