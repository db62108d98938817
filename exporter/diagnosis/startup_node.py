"""What it is about a pod's node that the kubelet's message turns on."""

import json
import re
from collections.abc import Callable, Iterator, Sequence

from exporter.diagnosis import startup_volumes
from exporter.diagnosis.startup_attachments import ATTACHED_ELSEWHERE
from exporter.model.changes import Assume
from exporter.model.labels import PLATFORMS
from exporter.model.nodes import Node, NodeSet
from exporter.model.pod_spec import Spec
from exporter.model.quantities import format_quantity
from exporter.model.selectors import requirements_in
from exporter.model.text import quote, some_of
from exporter.rules.framework.addons import (
    NETWORK_PLUGIN,
    Addon,
    is_installed,
    trouble_on,
)
from exporter.rules.framework.cure import Cure, Harm, edit
from exporter.rules.framework.cure_context import CureContext
from exporter.rules.framework.evidence import Description
from exporter.rules.framework.node_conditions import said, why_no_network
from exporter.rules.framework.node_index import union
from exporter.rules.framework.pending_pod import PendingPod

OUT_OF_ADDRESSES = r"assign an IP|(?:no|not enough) (?:available )?IP(?:s| addresses)|range is full"
_WRONG_PLATFORM = (
    r"no match for platform|no matching manifest|exec format error|cannot be used on this platform"
    r"|does not match the (?:detected )?host|does not match the specified platform"
    r"|not supported (?:by|on) [wW]indows"
)
_ABOUT_THE_POD = re.compile(
    r'(?:secret|configmap)s? "[^"]*" not found|couldn.t find key|non-existent \w+ key|runAsNonRoot'
    rf"|invalid reference format|InvalidImageName|manifest unknown|: not found|{ATTACHED_ELSEWHERE}",
)
"""Failures that would be the same on any node."""
_OS = "kubernetes.io/os"
_PLATFORM_LABELS = tuple(f"kubernetes.io/{what}" for what in PLATFORMS)


def about_its_node(messages: Sequence[str], pending: PendingPod) -> Description | None:
    node = pending.index.node(pending.pod.node) if pending.pod else None
    if node is None:
        return None
    text = " ".join(map(quote, messages[:4]))
    matches = ((re.search(pattern, text, re.IGNORECASE), explain) for pattern, explain in _BY_MESSAGE.items())
    words = next(filter(None, (explain(found, node, pending) for found, explain in matches if found)), None)
    is_of_its_platform = re.search(_WRONG_PLATFORM, text)
    if _ABOUT_THE_POD.search(text) and not is_of_its_platform:
        return words
    here = pending.index.named(node.name)
    system = "" if is_of_its_platform else _on_windows_by_chance(node, pending)
    conditions = (said(each, here, 0, pending) for each in node.conditions[:2] if each.type != "Ready")
    return (words or Description("", "")).with_cause(
        Description(" ".join([*conditions, _beside_its_replicas(node, pending), system]), "")
    )


def to_its_platform(messages: Sequence[str], ctx: CureContext) -> Iterator[Cure]:
    """Selects the only other platform that the pod may use. Nothing shows that its image is built for it."""
    node = ctx.index.node(ctx.pod.node)
    if node is None or not any(re.search(_WRONG_PLATFORM, each) for each in messages):
        return
    selected = {each.key for each in requirements_in(ctx.pod.needs.affinities)}
    others = _with_its_replicas(ctx.pending) or _usable(ctx.pending)
    for key in (key for key in _PLATFORM_LABELS if key in node.labels and key not in selected):
        if len(values := ctx.index.values_on(key, others) - {node.labels[key]}) == 1:
            [value] = values
            yield ctx.cure(
                "platform",
                Harm.SETTING,
                f"Select the nodes with {key}={value}",
                edit(_select, key, value),
                Assume(ctx.blocker.finding),
                cost=f"It then runs only on {value}: check that its image is built for that.",
            )
            return


def _select(key: str, value: str, spec: Spec) -> None:
    spec.setdefault("nodeSelector", {})[key] = value


def _platform_of(node: Node) -> str:
    return "/".join(filter(None, map(node.labels.get, _PLATFORM_LABELS)))


def _usable(pending: PendingPod) -> NodeSet:
    index, needs = pending.index, pending.needs
    tainted = index.tainted(needs.tolerations)
    return index.matching(needs.affinities) & ~tainted.reserved & ~tainted.out_of_service


def _with_its_replicas(pending: PendingPod) -> NodeSet:
    """The nodes on which a pod of the same revision is ready."""
    own = pending.details.member
    ready = (
        each for each in pending.details.members if own and each.serves and each.revision == own.revision
    )
    return union(pending.index.named(each.pod.node) for each in ready)


def _beside_its_replicas(node: Node, pending: PendingPod) -> str:
    working = _with_its_replicas(pending)
    if not working or working & pending.index.named(node.name):
        return ""
    other = pending.index.first(working)
    facts = {
        "platform": (_platform_of(node), _platform_of(other)),
        "OS image": (node.system.os_image, other.system.os_image),
        "kernel": (node.system.kernel, other.system.kernel),
        "runtime": (node.system.runtime, other.system.runtime),
        "kubelet": (node.system.kubelet, other.system.kubelet),
    }
    differences = [
        f"{what} ({own}, not {theirs})"
        for what, (own, theirs) in facts.items()
        if own and theirs and own != theirs
    ]
    differs = (
        f" {node.name} differs from {other.name} in its {', '.join(differences)}." if differences else ""
    )
    return f"A pod of the same revision runs on {pending.names(working)}.{differs}"


def _on_windows_by_chance(node: Node, pending: PendingPod) -> str:
    """A Linux pod fails there in many ways, and few of the messages name the cause."""
    if node.labels.get(_OS) != "windows" or "linux" not in pending.index.values_on(_OS, _usable(pending)):
        return ""
    return f"{node.name} runs Windows, and no selector for {_OS} keeps the pod on either that or Linux."


def _platform(_: re.Match[str], node: Node, pending: PendingPod) -> Description | None:
    if not (own := _platform_of(node)):
        return None
    others = [
        each for each in pending.index.members(pending.index.all) if _platform_of(each) not in {own, ""}
    ]
    if not others:
        return Description(f"{node.name} is {own}, like every other node.", f"Build the image for {own}.")
    kinds = some_of((f"{each.name} is {_platform_of(each)}" for each in others), 3)
    selected = [each for each in requirements_in(pending.needs.affinities) if each.key in _PLATFORM_LABELS]
    selects = (
        f"It selects {pending.term(selected)}." if selected else "It selects no kubernetes.io/arch or os."
    )
    return Description(
        f"{node.name} is {own}, while {kinds}. {selects}",
        f"Build the image for {own}, or select the nodes that it is built for.",
    )


def _runtime_handler(found: re.Match[str], node: Node, pending: PendingPod) -> Description:
    handler, index, name = found[1], pending.index, pending.needs.runtime_class
    having = union(
        index.named(n.name) for n in index.members(index.all) if handler in n.system.runtime_handlers
    )
    own = node.system.runtime_handlers
    sentences = (
        [f"{node.name} has the runtime handlers {some_of(own)}."] if own and handler not in own else []
    )
    sentences += [f"{handler} is on {pending.names(having)}."] if having else []
    runtime_class = pending.details.policies.runtime_classes.get(name)
    if runtime_class and not runtime_class.node_selector:
        sentences.append(
            f"The RuntimeClass {name} has no scheduling.nodeSelector, so its pods may get any node."
        )
    step = (
        f"Give the RuntimeClass {name} a scheduling.nodeSelector for {pending.names(having)}."
        if having
        else ""
    )
    return Description(" ".join(sentences), step)


def _addresses(_: re.Match[str], node: Node, pending: PendingPod) -> Description | None:
    infos, addresses = pending.details.infos, node.system.pod_addresses
    slots = node.allocatable.get("pods", 0) // 1000
    kind = node.labels.get("node.kubernetes.io/instance-type")
    text = f"{node.name}{f', of the type {kind},' if kind else ''} accepts up to {slots} pods (maxPods)"
    if infos and infos.read & pending.index.named(node.name):
        text += f" and has {len(infos.on(node.name))}"
    if not addresses:
        return Description(f"{text}.", "")
    text += f". Its podCIDR is a /{33 - addresses.bit_length()}, with {addresses:,} addresses."
    if addresses < slots:
        return Description(text, f"Give {node.name} a larger podCIDR, or lower its maxPods to fit.")
    return Description(text, "")


def _no_network(_: re.Match[str], node: Node, pending: PendingPod) -> Description:
    return why_no_network(pending.index.named(node.name), pending)


def _network_plugin(found: re.Match[str], node: Node, pending: PendingPod) -> Description | None:
    index = pending.index
    named = re.search(r'type="(calico|cilium|weave|flannel|multus|istio|linkerd|antrea)', found.string)
    plugin = (
        Addon((named[1].replace("calico", "calico|canal"), "^(?!.*operator)")) if named else NETWORK_PLUGIN
    )
    if named and is_installed(plugin, pending) is False and is_installed(NETWORK_PLUGIN, pending):
        return Description(
            f"The CNI configuration of {node.name} names {named[1]}, while the cluster's DaemonSets are "
            "those of another network plugin.",
            f"Remove what is left of {named[1]} from /etc/cni/net.d on {node.name}, or install it again.",
        )
    trouble = trouble_on(index.named(node.name), plugin, pending)
    goes_by_cidr = re.search("flannel|cidr", found.string, re.IGNORECASE)
    if goes_by_cidr and not node.system.pod_addresses:
        return Description(f"{node.name} has no IPv4 podCIDR.", "").with_cause(trouble)
    return trouble


def _disk(_: re.Match[str], node: Node, pending: PendingPod) -> Description | None:
    size = node.allocatable.get("ephemeral-storage")
    return (
        Description(f"{node.name} has {format_quantity('storage', size)} of ephemeral storage in all.", "")
        if size
        else None
    )


def _pull_secrets(_: re.Match[str], node: Node, pending: PendingPod) -> Description | None:
    if (member := pending.details.member) is None:
        return None
    spec, template = json.loads(member.spec), pending.details.template
    account = f"its ServiceAccount {spec.get('serviceAccountName', 'default')}"
    if not (names := some_of(each.get("name", "") for each in spec.get("imagePullSecrets", ()))):
        return Description(f"It has no imagePullSecrets, and got none from {account}.", "")
    is_inherited = template and b'"imagePullSecrets"' not in template.spec
    return Description(f"Its imagePullSecrets are {names}{f', from {account}' if is_inherited else ''}.", "")


_BY_MESSAGE: dict[str, Callable[[re.Match[str], Node, PendingPod], Description | None]] = {
    _WRONG_PLATFORM: _platform,
    r'(?:no runtime for|failed to find runtime handler|RuntimeHandler) "?([\w.-]+)': _runtime_handler,
    r"driver name ([\w.-]+) not found": startup_volumes.unregistered_driver,
    r"does not contain driver ([\w.-]*\w)": startup_volumes.unregistered_driver,
    ATTACHED_ELSEWHERE: startup_volumes.attached_elsewhere,
    r"AttachVolume\.Attach failed|external-attacher|csi\.sock": startup_volumes.attacher,
    OUT_OF_ADDRESSES: _addresses,
    r"NetworkPluginNotReady|cni (?:config un|plugin not )initialized": _no_network,
    r"\bcni\b|set ?up network|pod network": _network_plugin,
    r"no space left": _disk,
    r"hostPath type check failed|NewMounter initialization failed.* does not exist": (
        startup_volumes.host_path
    ),
    r"mount\.\S+ helper program|unknown filesystem type|iscsiadm.* not found": startup_volumes.mount_helper,
    r"pull.*(?:\b40[13]\b|unauthorized|authoriz\w+ failed|access denied|no basic auth)": _pull_secrets,
}
"""The first that matches, and has something to say, is used."""
