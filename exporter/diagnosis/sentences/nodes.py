"""Nodes that are reserved, out of service or gone."""

import json

from exporter.diagnosis.diagnosis import Blocker
from exporter.diagnosis.evidence import NodeGone, NoNodes, OutOfService, Untolerated
from exporter.diagnosis.sentences.scene import Description, Scene
from exporter.model import causes
from exporter.model.labels import HOSTNAME, Intent, intent
from exporter.model.nodes import NodeSet
from exporter.model.selectors import requirements_in
from exporter.model.taints import node_state
from exporter.model.text import count, some_of

_STATES = {
    causes.CORDONED: ("cordoned", "Uncordon {} once the maintenance is over."),
    causes.NOT_READY: ("not ready", "Repair or replace {}: check the machine, its kubelet and its network."),
    causes.PRESSURE: ("under {} pressure", "Find what fills {}, and limit or remove it."),
    causes.STARTING: (
        "still being set up",
        "Wait for {}. If the taint stays, check the agent that removes it.",
    ),
    causes.DRAINING: ("being removed", "Check that a replacement for {} is coming."),
}


def no_nodes(_: NoNodes, blocker: Blocker, __: Scene) -> Description:
    return Description(blocker.cause.meaning, blocker.cause.fix)


def node_gone(evidence: NodeGone, blocker: Blocker, _: Scene) -> Description:
    return Description(f"It is assigned to {evidence.name}, and there is no such node.", blocker.cause.fix)


def untolerated(evidence: Untolerated, _: Blocker, scene: Scene) -> Description:
    keys, nodes, unwanted = evidence
    taints = f"the {'taint' if len(keys) == 1 else 'taints'} {some_of(keys, most=20)}"
    if unwanted:
        return Description(
            f"Only system nodes ({scene.names(nodes)}) are there for it, with {taints}. "
            "It does not ask for them.",
            "Find out why there are no workers for it, and add some.",
        )
    subject = scene.its_nodes(nodes, "has", "have")
    if not scene.pinned and nodes != scene.case.diagnosis.funnel.candidates:
        subject = scene.nearest(nodes, "has", "have")
    tolerations = ", ".join(f"{{key: {json.dumps(key)}, operator: Exists}}" for key in keys[:20])
    tolerated = some_of({each.key for each in scene.needs.tolerations}.intersection(keys))
    mismatch = f"Its toleration of {tolerated} has another value or effect." if tolerated else ""
    return Description(
        f"{subject} {taints}, which it does not tolerate. {mismatch}",
        f"It needs tolerations: [{tolerations}], if it belongs there.",
    )


def out_of_service(evidence: OutOfService, blocker: Blocker, scene: Scene) -> Description:
    nodes, others = evidence
    state = _STATES[blocker.cause][0]
    names, pod = scene.names(nodes), scene.case.pod
    if pod and pod.node:
        subject = f"It is on {names}, which is"
    elif scene.pinned and nodes.bit_count() == 1:
        subject = scene.its_nodes(nodes, "is", "are")
    else:
        subject = f"{names} {'is' if nodes.bit_count() == 1 else 'are'}"
    patterns = scene.index.conventions.lifecycle_taints
    keys = {taint.key for node in scene.index.members(nodes) for taint in node.taints}
    signs = some_of(key for key in keys if node_state(key, patterns) == blocker.finding)
    place = scene.place(nodes)
    text = f"{subject} {state.format(blocker.detail)} ({signs or 'its Ready condition'})."
    text += f" {'It is' if nodes.bit_count() == 1 else 'They are'}{place}." if place else ""
    text += f" That leaves {count(others, 'node')} in service for it." if others else ""
    return Description(f"{text} {_needed_domain(nodes, scene)}", way_back(blocker, nodes, scene))


def way_back(blocker: Blocker, nodes: NodeSet, scene: Scene) -> str:
    taints = {taint.key for node in scene.index.members(nodes) for taint in node.taints}
    return _remedy(blocker, nodes, taints, scene).format(scene.names(nodes))


def _remedy(blocker: Blocker, nodes: NodeSet, taints: set[str], scene: Scene) -> str:
    """One state often follows from another: a node that is leaving is cordoned, and a new one not ready."""
    tainted, cause = scene.index.tainted(()), blocker.cause
    if not nodes & ~tainted.by_state.get(causes.Finding(causes.DRAINING), 0):
        cause = causes.DRAINING
    elif cause is causes.NOT_READY and not nodes & ~tainted.starting:
        cause = causes.STARTING
    elif cause is causes.STARTING and not nodes & ~tainted.dead:
        cause = causes.NOT_READY
    elif cause is causes.NOT_READY and not any(key.startswith("node.") for key in taints):
        return "Find out who put that taint on {}, and when it is to go."
    return _STATES[cause][1]


def _needed_domain(nodes: NodeSet, scene: Scene) -> str:
    """Why a node in another zone is no substitute."""
    if (pod := scene.case.pod) is None or pod.node or scene.pinned:
        return ""
    for mount in scene.mounts:
        if any(intent(requirement) is Intent.BROAD for requirement in requirements_in(mount.affinities)):
            return f"The volume of its claim {mount.claim} is there, so nodes elsewhere do not help."
    if all(blocker.cause is not causes.TOPOLOGY_SPREAD for blocker in scene.case.diagnosis.blockers):
        return ""
    for key in (
        r.topology_key for r in scene.needs.rules if r.kind == "spread" and r.topology_key != HOSTNAME
    ):
        if lost := scene.index.values_on(key, nodes) - scene.index.values_on(
            key, scene.case.diagnosis.funnel.candidates
        ):
            return (
                f"Its spread constraint still counts {key}={scene.values(key, lost)}, which has no node in "
                "service, so nodes elsewhere do not help."
            )
    return ""
