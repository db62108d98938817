"""More nodes, tolerations, and nodes that come back into service."""

from collections.abc import Iterator, Sequence
from functools import partial

from exporter.diagnosis.evidence import OutOfService, Untolerated
from exporter.diagnosis.sentences.nodes import way_back
from exporter.fixes import guards
from exporter.fixes.remedies.context import Context, edit
from exporter.model import causes
from exporter.model.causes import Cause
from exporter.model.changes import AddNodes, UpdateNodes
from exporter.model.labels import HOSTNAME, ZONE
from exporter.model.nodes import Node, NodeSet
from exporter.model.pods import PodInfo
from exporter.model.selectors import requirements_in
from exporter.model.spelling import is_typo
from exporter.model.taints import CONTROL_PLANE_TAINTS, node_state
from exporter.model.text import count, some_of
from exporter.rules.framework import edits
from exporter.rules.framework.cure import Cure, Harm, graded
from exporter.rules.framework.kubectl import kubectl
from exporter.rules.framework.node_index import union

ADD_NODES = "add nodes"
MOST_NAMED = 50
_MOST_PLACES = 4


def more_nodes(nodes: NodeSet, at: Context) -> Iterator[Cure]:
    """Like one of these, in each of a few zones, since a rule may close some to the pod."""
    if at.scene.pinned or not at.outcome.missing:
        return
    pod = at.member.pod
    keys = sorted({ZONE, *(rule.topology_key for rule in pod.needs.rules)} - {HOSTNAME})
    down = at.index.tainted(pod.needs.tolerations).out_of_service
    models: dict[tuple[str | None, ...], Node] = {}
    candidates = (*at.real(nodes & ~down), *at.real(nodes & down))
    workers = [node for node in candidates if not guards.is_off_limits(node, at.subject)]
    for node in workers or candidates:
        models.setdefault(tuple(map(node.labels.get, keys)), node)

    def adding(like: str, number: int) -> Cure:
        place = at.scene.place(at.index.named(like))
        return at.cure(
            ADD_NODES,
            Harm.CAPACITY,
            f"Add {count(number, 'node')} like {like}",
            AddNodes(like, number),
            detail=f"That is{place}." if place else "",
            cost="More nodes to pay for.",
        )

    for node in list(models.values())[:_MOST_PLACES]:
        yield graded(partial(adding, node.name), at.outcome.missing + len(at.subject.snapshot.queue))


def nodes_like_those_of(pods: Sequence[PodInfo], purpose: str, cause: Cause) -> Cure:
    def adding(number: int) -> Cure:
        summary = f"Add {count(number, 'node')} like {pods[0].node}, {purpose}"
        effects = (AddNodes(pods[0].node, number),)
        return Cure(ADD_NODES, cause, Harm.CAPACITY, summary, effects, cost="More nodes to pay for.")

    return graded(adding, len(pods))


def untolerated(evidence: Untolerated, at: Context) -> Iterator[Cure]:
    keys, nodes, unwanted = evidence
    asked_for = {requirement.key for requirement in requirements_in(at.member.pod.needs.affinities)}
    trespasses = CONTROL_PLANE_TAINTS.intersection(keys) and not (
        at.scene.pinned or CONTROL_PLANE_TAINTS & asked_for
    )
    protected = (any(guards.protecting_taints(node, at.subject)) for node in at.real(nodes))
    if unwanted or trespasses or (not at.scene.pinned and any(protected)):
        yield at.by_hand(Harm.CAPACITY, "Add worker nodes that suit it", cost="More nodes to pay for.")
    if unwanted or trespasses:
        return
    present = {(t.key, t.effect) for node in at.index.members(nodes) for t in node.taints if t.key in keys}
    tolerations = [{"key": key, "operator": "Exists", "effect": effect} for key, effect in sorted(present)]
    selected = at.real(nodes | at.index.matching(at.member.pod.needs.affinities))
    holders = {taint[:2]: node.name for node in selected for taint in node.taints if taint.key in keys}
    several = ", for all of its purposes" if len(holders) > len(keys) else ""
    yield from _corrected_tolerations(holders, at) if several else ()
    yield at.cure(
        "tolerate",
        Harm.SETTING,
        f"Tolerate the {'taint' if len(keys) == 1 else 'taints'} {some_of(keys)}",
        edit(edits.tolerate, tolerations),
        cost=f"It may then run on every node that {some_of(keys)} reserves{several}: "
        "check that it belongs there.",
    )


def _corrected_tolerations(holders: dict[tuple[str, str], str], at: Context) -> Iterator[Cure]:
    """`holders` has a node for each taint's key and value. The value is not to be shown."""
    for own in at.member.pod.needs.tolerations:
        for (key, value), node in holders.items():
            if own.key == key and own.value and is_typo(own.value, value):
                yield at.cure(
                    "toleration's value",
                    Harm.CORRECTION,
                    f"Correct the value in its toleration of {key} to that of {node}",
                    edit(edits.change_toleration, key, own.value, value)._replace(showable=False),
                    detail=f"`kubectl describe node {node}` shows it.",
                )


def out_of_service(evidence: OutOfService, at: Context) -> Iterator[Cure]:
    """Its taint is never tolerated: a pod would be bound there, and not run."""
    if at.member.pod.node:
        return
    nodes, state = evidence.nodes, at.blocker.finding
    for _, other in at.kin():
        nodes |= other.nodes
    yield from more_nodes(evidence.nodes, at)
    patterns = at.index.conventions.lifecycle_taints
    held = [node.name for node in at.real(nodes) if guards.why_out_of_service(node, at.subject)]
    # A node that is down as well is left as it is, if another would do.
    others = union(each for s, each in at.index.tainted(()).by_state.items() if s != state)
    free = nodes & ~union(map(at.index.named, held))
    names = tuple(node.name for node in at.real(free & ~others) or at.real(free))

    def mended(node: Node) -> Node:
        return node._replace(taints=tuple(t for t in node.taints if node_state(t.key, patterns) != state))

    def bringing_back(names: Sequence[str], advice: str) -> Cure:
        summary, cost = f"Bring {some_of(names, 4)} back into service", "It waits until the nodes are back."
        update = UpdateNodes(tuple(names), mended)
        return at.cure(f"mend {state.cause}", Harm.ADAPTATION, summary, update, detail=advice, cost=cost)

    if state.cause is causes.CORDONED and names:
        yield at.cure(
            "uncordon",
            Harm.SETTING,
            f"Uncordon {some_of(names[:MOST_NAMED], 4)}",
            UpdateNodes(names[:MOST_NAMED], mended),
            command=kubectl("", "uncordon", *names[:MOST_NAMED]),
            cost="Whoever cordoned them may not be done: ask first.",
        )
    elif names:
        yield bringing_back(names, way_back(at.blocker, union(map(at.index.named, names)), at.scene))
    if held and at.scene.pinned:
        yield bringing_back(held, "It is pinned there, so wait for that work to end, or call it off.")
