"""Cures that add nodes."""

from collections.abc import Iterator, Sequence
from functools import partial

from exporter.fixes import guards
from exporter.fixes.subject import Subject
from exporter.model.causes import Cause
from exporter.model.changes import AddNodes, SetPoolLimits
from exporter.model.labels import HOSTNAME, ZONE
from exporter.model.node_pools import NODE_POOL, NodePool
from exporter.model.nodes import Node, NodeSet
from exporter.model.pods import PodInfo
from exporter.model.text import count
from exporter.rules.framework.cure import Cure, Harm, graded
from exporter.rules.framework.cure_context import CureContext

ADD_NODES = "add nodes"
_MOST_PLACES = 4


def more_nodes(nodes: NodeSet, ctx: CureContext, subject: Subject) -> Iterator[Cure]:
    """Cures that copy one of `nodes`: one for each of a few zones, since a rule may close some to the pod."""
    if ctx.pending.pinned or not ctx.missing:
        return
    pod = ctx.pod
    keys = sorted({ZONE, *(rule.topology_key for rule in pod.needs.rules)} - {HOSTNAME})
    down = ctx.index.tainted(pod.needs.tolerations).out_of_service
    models: dict[tuple[str | None, ...], Node] = {}
    candidates = (*ctx.existing(nodes & ~down), *ctx.existing(nodes & down))
    candidates = tuple(node for node in candidates if not is_karpenters(node.name, subject))
    workers = [node for node in candidates if not guards.is_off_limits(node, subject)]
    for node in workers or candidates:
        models.setdefault(tuple(map(node.labels.get, keys)), node)

    def adding(like: str, number: int) -> Cure:
        place = ctx.pending.place(ctx.index.named(like))
        return ctx.cure(
            ADD_NODES,
            Harm.CAPACITY,
            f"Add {count(number, 'node')} like {like}",
            AddNodes(like, number),
            detail=f"That is{place}." if place else "",
            cost="More nodes to pay for.",
        )

    for node in list(models.values())[:_MOST_PLACES]:
        yield graded(partial(adding, node.name), ctx.missing + len(subject.snapshot.queue))


def adds_nodes(cure: Cure) -> bool:
    return any(isinstance(each, AddNodes | SetPoolLimits) for each in cure.effects)


def is_karpenters(name: str, subject: Subject) -> bool:
    """Such nodes are not added by hand: Karpenter launches them, and removes those that it does not need."""
    node = subject.index.node(name)
    return bool(node and node.labels.get(NODE_POOL, "") in subject.snapshot.nodes.cluster.all(NodePool))


def nodes_like_those_of(pods: Sequence[PodInfo], purpose: str, cause: Cause) -> Cure:
    def adding(number: int) -> Cure:
        summary = f"Add {count(number, 'node')} like {pods[0].node}, {purpose}"
        effects = (AddNodes(pods[0].node, number),)
        return Cure(ADD_NODES, cause, Harm.CAPACITY, summary, effects, cost="More nodes to pay for.")

    return graded(adding, len(pods))
