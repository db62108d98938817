"""The node that a NodePool would launch for a pod."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import islice, product

from exporter.model.cluster import Cluster
from exporter.model.labels import HOSTNAME, ZONE, Intent, intent
from exporter.model.node_pools import NODE_POOL
from exporter.model.nodes import Node
from exporter.model.pods import Pod, PodInfo
from exporter.model.quantities import Amounts
from exporter.model.selectors import Requirement, requirements_in
from exporter.rules.framework.node_index import NodeIndex
from exporter.rules.node_pools.offer import Demand, Offer, demand_of, offer
from exporter.rules.node_pools.pools import pools_in
from exporter.rules.node_pools.requirements import normalized, undefined
from exporter.rules.node_pools.sizes import by_size, holds, node_of_type, nodes_of

_USUAL_POD_SLOTS = 110_000
_MOST_PLACES = 12


def known_allocatable(offer: Offer, index: NodeIndex) -> dict[str, int] | None:
    """That of the smallest allowed type that holds the pod. For a pool without nodes, its NodeClaims'."""
    types, fixed = offer.sizes.holding(offer.requests), offer.sizes.fixed
    if not (types or nodes_of(offer.pool.name, index)):
        types = list(by_size(each for each in offer.pool.instance_types if holds(each, offer.requests)))
    if types:
        return {"pods": _USUAL_POD_SLOTS} | dict(types[0].allocatable)
    if fixed is None:
        return None
    if alike := _of_that_size(offer, index):
        return dict(alike.allocatable)
    # The system's share is not known, but is more than nothing.
    return {name: amount - 1 for name, amount in fixed.items()} | {"pods": _USUAL_POD_SLOTS}


def _of_that_size(offer: Offer, index: NodeIndex) -> Node | None:
    nodes = index.holding("cpu", 1)
    for key, values in offer.allowed.items():
        if values in offer.sizes.labelled.values() and values.only:
            nodes &= index.domains(key).get(values.only, 0)
    return index.first(nodes) if nodes else None


def nearest_node(offer: Offer, index: NodeIndex) -> Node | None:
    """The present node that best shows which DaemonSets a new one would run."""
    types = offer.sizes.holding(offer.requests)
    alike = node_of_type(types[0].name, offer.pool.name, index) if types else None
    if alike and alike.labels.get(NODE_POOL) == offer.pool.name:
        return alike
    nodes = (
        nodes_of(offer.pool.name, index) or index.meeting(Requirement(NODE_POOL, "Exists")) or index.workers
    )
    return index.first(nodes) if nodes else None


def templates(offer: Offer, demand: Demand, allocatable: Amounts, index: NodeIndex) -> Iterator[Node]:
    """One for each topology domain that the pod's rules tell apart. It is named after the pool."""
    name, like = offer.pool.name, nearest_node(offer, index)
    labels = {"kubernetes.io/os": "linux"}
    if like and like.labels.get(NODE_POOL) == name:
        labels |= {
            key: v for key, v in like.labels.items() if intent(Requirement(key, "In")) is not Intent.HOST
        }
    for key, values in offer.allowed.items():
        if not values.has(labels.get(key, "")) or key not in labels:
            labels.pop(key, None)
            value = (
                None
                if values.may_be_absent and values.complement
                else next(_choices(key, offer, index), None)
            )
            labels |= {} if value is None else {key: value}
    keys = sorted({normalized(rule.topology_key) for rule in demand.needs.rules} - {HOSTNAME})
    keys = [key for key in keys if next(_choices(key, offer, index), None) is not None]
    aliases = {each.key for each in requirements_in((*demand.needs.affinities, *demand.volumes))}
    aliases |= {rule.topology_key for rule in demand.needs.rules}
    for place in islice(product(*(list(_choices(key, offer, index)) for key in keys)), _MOST_PLACES):
        own = labels | dict(zip(keys, place, strict=True)) | {HOSTNAME: name}
        own |= {key: own[normalized(key)] for key in aliases if normalized(key) in own}
        yield Node(name, own, offer.pool.spec.taints, allocatable, frozenset(allocatable))


def sized_template(
    pod: Pod, pools: Collection[str], cluster: Cluster, index: NodeIndex
) -> tuple[Node, str] | None:
    """A new node of the pod's pool if its size is known, and the name of `nearest_node`."""
    demand = demand_of(pod, cluster)
    for pool in pools_in(cluster) if demand and pools else ():
        assert demand
        if pool.name in pools and (
            allocatable := known_allocatable(offered := offer(pool, demand, index), index)
        ):
            like, node = nearest_node(offered, index), next(templates(offered, demand, allocatable, index))
            return renamed(node, f"({pool.name})"), like.name if like else ""
    return None


def _choices(key: str, offer: Offer, index: NodeIndex) -> Iterator[str]:
    """Where a pool leaves a label open, the values that nodes have are known to exist."""
    values = offer.allowed.get(key) or undefined(key)
    seen = sorted(filter(values.has, index.label_values(key)))
    if values.complement:
        yield from seen or filter(None, [values.example() if key != ZONE or key in offer.allowed else None])
    else:
        yield from dict.fromkeys([*seen, *sorted(values.listed)])


def residents(node: Node, candidates: Iterable[PodInfo], index: NodeIndex) -> list[PodInfo]:
    """Those of another node's DaemonSet pods that this one would run too."""
    alone = NodeIndex([node], index.conventions)

    def would_run(pod: PodInfo) -> bool:
        unpinned = (
            each for each in pod.needs.affinities if not any(r.is_field for r in requirements_in([each]))
        )
        return bool(alone.matching(unpinned) & ~alone.tainted(pod.needs.tolerations).reserved)

    staying = (pod for pod in candidates if pod.workload.type == "daemonset" and not pod.terminating)
    return [pod._replace(node=node.name) for pod in staying if would_run(pod)]


def renamed(node: Node, name: str) -> Node:
    labels: Mapping[str, str] = {**node.labels, HOSTNAME: name}
    return node._replace(name=name, labels=labels)
