"""A NodePool that may not grow: it is at a limit, or has a fixed number of replicas."""

import math
from collections.abc import Iterable, Iterator
from functools import partial

from exporter.model import causes
from exporter.model.changes import SetPoolLimits
from exporter.model.node_pools import NodePool
from exporter.model.quantities import AmountPairs, Amounts, exact_quantity, format_quantity
from exporter.model.references import Reference
from exporter.model.text import count, listed
from exporter.rules.framework.cure import Cure, Harm, graded
from exporter.rules.framework.cure_context import CureContext
from exporter.rules.framework.evidence import Blocker, Description
from exporter.rules.framework.kubectl import kubectl, merge_patch, undone_by
from exporter.rules.framework.node_index import NodeIndex
from exporter.rules.framework.pending_pod import PendingPod
from exporter.rules.node_pools.obstacles import Obstacle
from exporter.rules.node_pools.offer import Offer, over_limits
from exporter.rules.node_pools.sizes import CORE, MEBIBYTE, by_size, holds, nodes_of, type_of

_MOST_POOLS = 3
_KIND = "nodepools.karpenter.sh"
"""In full, since other projects have a NodePool too."""
_USUAL_MEMORY_PER_CORE = 4096 * MEBIBYTE


def static(pool: NodePool) -> Blocker:
    return Blocker(causes.POOL_LIMIT, Static(pool), pool.name)


def in_order(blockers: Iterable[Blocker]) -> list[Blocker]:
    """A few pools' obstacles, any of which is enough to clear. Those that were meant come last."""

    def is_meant(blocker: Blocker) -> bool:
        evidence = blocker.evidence
        return isinstance(evidence, Static) or (isinstance(evidence, AtLimit) and evidence.is_switched_off)

    return sorted(blockers, key=is_meant)[:_MOST_POOLS]


def at_limit(offer: Offer, limits: Amounts, used: Amounts, index: NodeIndex) -> Blocker | None:
    """If even the smallest node that could hold the pod is more than the limits leave."""
    over = min((over_limits(each, limits, used) for each in offer.smallest(offer.requests)), key=len)
    return limit_blocker(offer, over, limits, used, index) if over else None


def limit_blocker(
    offer: Offer,
    over: tuple[str, ...],
    limits: Amounts,
    used: Amounts,
    index: NodeIndex,
    *,
    is_reported: bool = False,
) -> Blocker:
    spec = offer.pool.spec._replace(limits=tuple(limits.items()), used=tuple(sorted(used.items())))
    node, is_known = likely_node(offer, index)
    evidence = AtLimit(spec, over, tuple(sorted(node.items())), is_known, is_reported)
    return Blocker(causes.POOL_LIMIT, evidence, spec.name)


def likely_node(offer: Offer, index: NodeIndex) -> tuple[dict[str, int], bool]:
    """The capacity to leave room for, and whether the pool is known to have such nodes for the pod."""
    requests, sizes = offer.requests, offer.sizes
    if sizes.types or sizes.fixed:
        return offer.smallest(requests)[0], True
    nodes = nodes_of(offer.pool.name, index) & index.matching(offer.needs.affinities)
    nodes &= index.holding_all(requests.items())
    seen = (
        [type_of(index.first(nodes))]
        if nodes
        else [t for t in offer.pool.instance_types if holds(t, requests)]
    )
    if seen:
        return dict(by_size(seen)[0].capacity) | {"nodes": 1000}, True
    # Clouds sell cores and memory in powers of two.
    [least] = offer.smallest(requests)
    cpu = max(2 * CORE, _power_of_two(least["cpu"], CORE))
    memory = max(cpu // CORE * _USUAL_MEMORY_PER_CORE, _power_of_two(least["memory"], MEBIBYTE))
    return least | {"cpu": cpu, "memory": memory}, False


def _power_of_two(amount: int, unit: int) -> int:
    return unit << (math.ceil(amount / unit) - 1).bit_length()


class Static(Obstacle, frozen=True):
    @property
    def summary(self) -> str:
        return f"The NodePool {self.pool.name} has a fixed number of nodes."

    def describe(self, blocker: Blocker, pending: PendingPod) -> Description:
        name = self.pool.name
        return Description(
            f"The NodePool {name} is static, with replicas: {self.pool.replicas}, "
            "so it does not grow for a pod.",
            f"Raise the replicas of the NodePool {name}.",
        )

    def cures(self, ctx: CureContext) -> Iterator[Cure]:
        if self.pool.replicas and dict(self.pool.limits).get("nodes") != 0:
            yield graded(partial(self._scaling, ctx), _most_nodes(ctx))
        else:
            yield _switching_on(self.pool, "Its size of zero", ctx)

    def _scaling(self, ctx: CureContext, nodes: int) -> Cure:
        pool, replicas = self.pool, (self.pool.replicas or 0) + nodes
        command = kubectl("", "scale", _KIND, pool.name, f"--replicas={replicas}")
        raised: AmountPairs = ()
        if dict(pool.limits).get("nodes", math.inf) < replicas * 1000:
            raised = (("nodes", replicas * 1000),)
            command = _patch(pool, {"replicas": replicas, "limits": {"nodes": str(replicas)}})
        return ctx.cure(
            "raise the pool",
            Harm.CAPACITY,
            f"Scale the NodePool {pool.name} to {count(replicas, 'replica')}",
            SetPoolLimits(pool.name, raised, replicas),
            command=command,
            cost=f"{count(nodes, 'more node')} to pay for. {undone_by(pool.managers)}",
        )


class AtLimit(Obstacle, frozen=True):
    resources: tuple[str, ...]
    node: AmountPairs
    """The capacity of the node to leave room for."""
    is_known: bool
    by_karpenters_word: bool

    @property
    def is_reported(self) -> bool:
        return self.by_karpenters_word

    @property
    def summary(self) -> str:
        return f"The NodePool {self.pool.name} is at its limit."

    def describe(self, blocker: Blocker, pending: PendingPod) -> Description:
        name, limits, used = self.pool.name, dict(self.pool.limits), dict(self.pool.used or ())
        uses = listed(
            f"{format_quantity(each, used.get(each, 0))} of its {each} limit of "
            f"{format_quantity(each, limits[each])}"
            for each in self.resources
        )
        text = f"The NodePool {name} uses {uses}, so Karpenter launches no node for it."
        if any(used.get(each, 0) < limits[each] for each in self.resources):
            text += " What is left is less than a whole node that could hold it."
        if self.is_switched_off:
            return Description(text, f"Ask the owner of the NodePool {name} why its limit is zero.")
        return Description(text, f"Raise the limit of the NodePool {name}.")

    @property
    def is_switched_off(self) -> bool:
        return any(dict(self.pool.limits)[each] <= 0 for each in self.resources)

    def cures(self, ctx: CureContext) -> Iterator[Cure]:
        if self.is_switched_off:
            yield _switching_on(self.pool, "Its limit of zero", ctx)
        else:
            yield graded(partial(self._raising, ctx), _most_nodes(ctx))

    def _raising(self, ctx: CureContext, nodes: int) -> Cure:
        pool, used, node = self.pool, dict(self.pool.used or ()), dict(self.node)
        limits = dict(pool.limits)
        wanted = {name: _whole(name, used.get(name, 0) + nodes * node.get(name, 0)) for name in limits}
        raised = {name: amount for name, amount in wanted.items() if amount > limits[name] > 0}
        # Karpenter has refused what seems to fit, so its smallest node is larger than was thought.
        for name in self.resources:
            raised.setdefault(name, _whole(name, limits[name] + nodes * node.get(name, 1000)))
        changes = listed(
            f"{name} from {format_quantity(name, limits[name])} to {format_quantity(name, amount)}"
            for name, amount in raised.items()
        )
        unsure = "Karpenter counts whole nodes, and no node of this pool shows their size: it may need more."
        return ctx.cure(
            "raise the pool",
            Harm.CAPACITY,
            f"Raise the limit of the NodePool {pool.name}: {changes}",
            SetPoolLimits(pool.name, tuple(raised.items())),
            command=_patch(pool, {"limits": {name: exact_quantity(name, n) for name, n in raised.items()}}),
            detail="" if self.is_known else unsure,
            cost=f"More nodes to pay for: the limit caps what the pool may cost. {undone_by(pool.managers)}",
        )


def _whole(resource: str, amount: int) -> int:
    unit = 1024 * MEBIBYTE if resource.endswith(("memory", "storage")) else 1000
    return -(-amount // unit) * unit


def _most_nodes(ctx: CureContext) -> int:
    return max(1, ctx.missing + len(ctx.pending.details.queue))


def _patch(pool: NodePool, spec: object) -> str:
    return merge_patch(Reference("karpenter.sh/v1", _KIND, "", pool.name), spec)


def _switching_on(pool: NodePool, guard: str, ctx: CureContext) -> Cure:
    return ctx.by_hand(
        Harm.CAPACITY,
        f"Ask the owner of the NodePool {pool.name} to let it have nodes",
        detail=f"{guard} is a guard that somebody set on purpose. Only a person may decide to raise it, so "
        "there is no command.",
        cost=f"More nodes to pay for. {undone_by(pool.managers)}",
    )
