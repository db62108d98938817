"""More nodes, tolerations, and nodes that come back into service."""

from collections.abc import Iterator
from functools import partial

from exporter.diagnose import causes
from exporter.diagnose.evidence import OutOfService, Untolerated
from exporter.diagnose.labels import HOSTNAME, ZONE, requirements_in
from exporter.diagnose.spelling import is_typo
from exporter.diagnose.taints import CONTROL_PLANE_TAINTS, node_state
from exporter.explain.sentences.nodes import way_back
from exporter.explain.words import count, some_of
from exporter.fixes import edits
from exporter.fixes.change import AddNodes, AlterNodes, Change, Harm, graded
from exporter.fixes.commands import kubectl
from exporter.fixes.remedies.impasse import Impasse, edit
from exporter.values import Node, NodeSet

ADD_NODES = "add nodes"
MOST_NAMED = 50
_MOST_PLACES = 4


def more_nodes(nodes: NodeSet, at: Impasse) -> Iterator[Change]:
    """Like one of these, in each of a few zones, since a rule may close some to the pod."""
    if at.scene.pinned or not at.rehearsal.unplaced:
        return
    pod = at.member.pod
    keys = sorted({ZONE, *(rule.topology_key for rule in pod.needs.rules)} - {HOSTNAME})
    down = at.index.barriers(pod.needs.tolerations).out_of_service
    models: dict[tuple[str | None, ...], Node] = {}
    for node in (*at.real(nodes & ~down), *at.real(nodes & down)):
        models.setdefault(tuple(map(node.labels.get, keys)), node)

    def adding(like: str, number: int) -> Change:
        place = at.scene.place(at.index.named(like))
        return at.change(
            ADD_NODES,
            Harm.CAPACITY,
            f"Add {count(number, 'node')} like {like}",
            AddNodes(like, number),
            detail=f"That is{place}." if place else "",
            cost="More nodes to pay for.",
        )

    for node in list(models.values())[:_MOST_PLACES]:
        yield graded(partial(adding, node.name), at.rehearsal.unplaced)


def untolerated(evidence: Untolerated, at: Impasse) -> Iterator[Change]:
    keys, nodes, unwanted = evidence
    asked_for = {requirement.key for requirement in requirements_in(at.member.pod.needs.affinities)}
    trespasses = CONTROL_PLANE_TAINTS.intersection(keys) and not (
        at.scene.pinned or CONTROL_PLANE_TAINTS & asked_for
    )
    if unwanted or trespasses:
        yield at.by_hand(Harm.CAPACITY, "Add worker nodes that suit it", cost="More nodes to pay for.")
        return
    present = {(t.key, t.effect) for node in at.index.members(nodes) for t in node.taints if t.key in keys}
    tolerations = [{"key": key, "operator": "Exists", "effect": effect} for key, effect in sorted(present)]
    selected = at.real(nodes | at.index.matching(at.member.pod.needs.affinities))
    holders = {taint[:2]: node.name for node in selected for taint in node.taints if taint.key in keys}
    several = ", for all of its purposes" if len(holders) > len(keys) else ""
    yield from _corrected_tolerations(holders, at) if several else ()
    yield at.change(
        "tolerate",
        Harm.SETTING,
        f"Tolerate the {'taint' if len(keys) == 1 else 'taints'} {some_of(keys)}",
        edit(edits.tolerate, tolerations),
        cost=f"It may then run on every node that {some_of(keys)} reserves{several}: "
        "check that it belongs there.",
    )


def _corrected_tolerations(holders: dict[tuple[str, str], str], at: Impasse) -> Iterator[Change]:
    """`holders` has a node for each taint's key and value. The value is not to be shown."""
    for own in at.member.pod.needs.tolerations:
        for (key, value), node in holders.items():
            if own.key == key and own.value and is_typo(own.value, value):
                yield at.change(
                    "toleration's value",
                    Harm.CORRECTION,
                    f"Correct the value in its toleration of {key} to that of {node}",
                    edit(edits.change_toleration, key, own.value, value)._replace(showable=False),
                    detail=f"`kubectl describe node {node}` shows it.",
                )


def out_of_service(evidence: OutOfService, at: Impasse) -> Iterator[Change]:
    """Its taint is never tolerated: a pod would be bound there, and not run."""
    if at.member.pod.node:
        return
    nodes, state = evidence.nodes, at.blocker.finding
    for _, other in at.kin():
        nodes |= other.nodes
    yield from more_nodes(evidence.nodes, at)
    patterns = at.index.conventions.lifecycle_taints
    leaving = at.index.barriers(()).by_state.get(causes.Finding(causes.DRAINING), 0)
    if not at.scene.pinned:
        nodes &= ~leaving
    names = tuple(node.name for node in at.real(nodes))

    def mended(node: Node) -> Node:
        return node._replace(taints=tuple(t for t in node.taints if node_state(t.key, patterns) != state))

    if state.cause is causes.CORDONED and names and not nodes & leaving:
        yield at.change(
            "uncordon",
            Harm.SETTING,
            f"Uncordon {some_of(names[:MOST_NAMED], 4)}",
            AlterNodes(names[:MOST_NAMED], mended),
            command=kubectl("", "uncordon", *names[:MOST_NAMED]),
            cost="Whoever cordoned them may not be done: ask first.",
        )
    elif names:
        advice = "It is pinned to a node that is being removed." if nodes & leaving else ""
        yield at.change(
            f"mend {state.cause}",
            Harm.ADAPTATION,
            f"Bring {some_of(names, 4)} back into service",
            AlterNodes(names, mended),
            detail=advice or way_back(at.blocker, nodes, at.scene),
            cost="It waits until the nodes are back.",
        )
