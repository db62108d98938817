"""Each NodePool, with what its NodeClaims say of it."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from exporter.model.cluster import Cluster
from exporter.model.node_pools import InstanceType, NodeClaim, NodePool
from exporter.rules.node_pools.requirements import Values, by_key


class Pool(NamedTuple):
    spec: NodePool
    allowed: Mapping[str, Values]
    launching: tuple[NodeClaim, ...]
    """The NodeClaims that are not yet initialized."""
    instance_types: frozenset[InstanceType]

    @property
    def name(self) -> str:
        return self.spec.name


_last: tuple[object, object, tuple[Pool, ...]] = (None, None, ())


def pools_in(cluster: Cluster) -> tuple[Pool, ...]:
    """In the order in which Karpenter tries them. The same object is returned until what it says changes."""
    global _last
    specs, claims, known = cluster.all(NodePool), cluster.objects.get(NodeClaim), _last
    if known[0] is not specs or known[1] is not claims:
        pools = _summed_up(specs, claims or {})
        known = _last = specs, claims, known[2] if pools == known[2] else pools
    return known[2]


def _summed_up(specs: Mapping[str, NodePool], claims: Mapping[str, NodeClaim]) -> tuple[Pool, ...]:
    of_pool = defaultdict(list)
    for claim in set(claims.values()):
        of_pool[claim.pool].append(claim)
    return tuple(
        Pool(
            spec,
            by_key(spec.requirements),
            tuple(sorted((each for each in of_pool[spec.name] if each.launch), key=lambda c: c.launch or ())),
            frozenset(each.instance_type for each in of_pool[spec.name] if each.instance_type),
        )
        for spec in sorted(specs.values(), key=lambda each: (each.weight, each.name), reverse=True)
    )
