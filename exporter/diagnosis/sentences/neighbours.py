"""The other pods that are in a pod's way, by name."""

from collections.abc import Collection

from exporter.diagnosis.diagnosis import Blocker
from exporter.diagnosis.evidence import (
    AttachLimit,
    ClaimHeld,
    NoRoom,
    NotBeside,
    PortTaken,
    Repelled,
    Reported,
    Skewed,
)
from exporter.diagnosis.sentences.scene import Description, Scene
from exporter.diagnosis.sentences.size import no_room
from exporter.model.labels import HOSTNAME
from exporter.model.pods import PodInfo
from exporter.model.text import amount_of, count, pod_list, some_of

_MOST_DOMAINS = 12


def room_taken(evidence: NoRoom, blocker: Blocker, scene: Scene) -> Description:
    nodes, most_free, largest = evidence
    text, step = no_room(Reported(nodes, tuple(name for name, _ in most_free)), blocker, scene)
    if free := " and ".join(amount_of(name, n) for name, n in most_free if n and name != "pods"):
        text += (
            f" It has {free} free." if nodes.bit_count() == 1 else f" The most that one has free is {free}."
        )
    if largest:
        name = most_free[0][0]
        amount = amount_of(name, dict(largest[0].needs.requests)[name])
        text += f" The largest request there, {amount}, is that of {pod_list(largest[:1])}."
    return Description(text, step)


def port_taken(evidence: PortTaken, _: Blocker, scene: Scene) -> Description:
    nodes, ports, holders = evidence
    port = f"the host {'port' if len(ports) == 1 else 'ports'} {some_of(map(str, ports))}"
    more = "" if any(holder.stays_with_its_node for holder in holders) else scene.or_add_nodes(nodes)
    return Description(
        f"{scene.refusing(nodes, 'has', 'have')} {port} taken, by {_whose(holders, scene)}.",
        f"Choose another port, or remove the pod that holds it{more}.",
    )


def attach_limit(evidence: AttachLimit, _: Blocker, scene: Scene) -> Description:
    nodes, driver, limit, needed = evidence
    return Description(
        f"{scene.refusing(nodes, 'has', 'have')} no room for {count(needed, 'more volume')} of {driver}, "
        f"which attaches at most {limit} to a node.",
        f"Move away pods that have volumes{scene.or_add_nodes(nodes)}.",
    )


def claim_held(evidence: ClaimHeld, blocker: Blocker, scene: Scene) -> Description:
    mode = "ReadWriteOncePod" if evidence.for_one_pod else "ReadWriteOnce"
    return Description(
        f"Its {mode} claim {evidence.claim} is in use by {_whose(evidence.holders, scene)}.",
        "Roll out with the Recreate strategy." if _are_own(evidence.holders, scene) else blocker.cause.fix,
    )


def not_beside(evidence: NotBeside, _: Blocker, scene: Scene) -> Description:
    nodes, rules, followed = evidence
    text = f"Its own affinity keeps it beside {', and '.join(map(scene.selection, rules[:4]))}."
    if followed:
        text += f" {scene.refusing(nodes, 'is', 'are')} not beside any: there is only {pod_list(followed)}."
    else:
        text += " No such pod is on any node" + (", and one must match every rule." if rules[1:] else ".")
    return Description(
        text, "Start those pods where it may run, or correct the rule's selector and namespaces."
    )


def repelled(evidence: Repelled, _: Blocker, scene: Scene) -> Description:
    nodes, rule, pods, theirs = evidence
    subject, key = scene.refusing(nodes, "is", "are"), rule.topology_key
    more = scene.or_add_nodes(nodes) if key == HOSTNAME else f", or add a node with a new {key}"
    if theirs:
        return Description(
            f"{subject} closed to it by the anti-affinity of {_whose(pods, scene)}, "
            f"which keeps away {scene.selection(rule)}.",
            f"Move those pods, or narrow their rule{more}.",
        )
    return Description(
        f"Its own anti-affinity keeps it apart from {scene.selection(rule)}. "
        f"{subject} beside {_whose(pods, scene)}.",
        f"Make the rule preferred, or move those pods{more}.",
    )


def skewed(evidence: Skewed, _: Blocker, scene: Scene) -> Description:
    _nodes, rule, counts, emptiest = evidence
    key, half = rule.topology_key, _MOST_DOMAINS // 2
    shown = counts if len(counts) <= _MOST_DOMAINS else (*counts[:half], *counts[-half:])
    figures = ", ".join(f"{scene.values(key, [value])} has {pods}" for value, pods in shown)
    figures += f" (of {len(counts)} domains)" if len(shown) < len(counts) else ""
    text = f"Its own constraint spreads {scene.selection(rule)}, with maxSkew {rule.max_skew}: {figures}."
    if not emptiest:
        return Description(
            f"{text} It asks for minDomains {rule.min_domains}, and there are {len(counts)}, "
            "so the emptiest counts as 0.",
            f"Lower minDomains, or add nodes with a new {key}.",
        )
    names = scene.names(emptiest)
    if not emptiest & scene.index.matching(scene.needs.affinities) and not rule.honours_affinity:
        return Description(
            f"{text} The emptiest has only {names}, outside its selector, which counts because "
            "nodeAffinityPolicy is Ignore.",
            "Set nodeAffinityPolicy: Honor on the constraint.",
        )
    if not emptiest & ~scene.index.tainted_against(scene.needs.tolerations):
        taints = some_of(taint.key for node in scene.index.members(emptiest) for taint in node.taints)
        return Description(
            f"{text} The emptiest has only {names}, tainted {taints}, "
            "which counts unless nodeTaintsPolicy is Honor.",
            "Set nodeTaintsPolicy: Honor on the constraint, or give it a node there.",
        )
    return Description(
        f"{text} Only the emptiest may take another.", f"Make room on {names}, or raise maxSkew."
    )


def _are_own(pods: Collection[PodInfo], scene: Scene) -> bool:
    return all((pod.namespace, *pod.workload) == scene.case.labels[:3] for pod in pods)


def _whose(pods: Collection[PodInfo], scene: Scene) -> str:
    own = f"its own {'replica' if len(pods) == 1 else 'replicas'} " if _are_own(pods, scene) else ""
    return own + pod_list(pods)
