"""What one NodePool offers one pod."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice, product
from typing import NamedTuple

from exporter.model.cluster import Cluster, bound_claims_of, claims_of
from exporter.model.labels import Intent, intent
from exporter.model.needs import Needs
from exporter.model.node_pools import NodeClaim
from exporter.model.pods import Pod, PodInfo
from exporter.model.quantities import Amounts, is_extended
from exporter.model.selectors import Affinity, Requirement, Term
from exporter.model.spelling import meant_by
from exporter.model.taints import tolerates
from exporter.rules.framework.node_index import NodeIndex
from exporter.rules.node_pools import ec2
from exporter.rules.node_pools.pools import Pool
from exporter.rules.node_pools.requirements import Values, narrowed, normalized, values_of
from exporter.rules.node_pools.sizes import Sizes, holds, nodes_of, sizes_of

_MOST_ALTERNATIVES = 16
_SURELY_MILLICORES = 250_000
"""So many CPUs are a forgotten unit, unless some node has them."""
_FOR_DEVICES = re.compile(r"gpu|nvidia|accelerator|neuron", re.IGNORECASE)


class Demand(NamedTuple):
    """What a pod needs of a new node. Replicas have equal ones."""

    needs: Needs
    volumes: tuple[Affinity, ...] = ()
    """Where its volumes are, or may be made."""
    pools_with_devices: frozenset[str] | None = None
    """Set if its ResourceClaims need devices on the node: the pools whose nodes publish some."""


def demand_of(pod: Pod | PodInfo, cluster: Cluster) -> Demand | None:
    """`None` if no new node could have its volumes."""
    volumes = [affinity for each in bound_claims_of(pod, cluster) or () for affinity in each.affinities]
    for claim in claims_of(pod, cluster).values():
        name = claim.storage_class if claim and not claim.bound else None
        if (storage_class := (cluster.storage_classes or {}).get(name or "")) and storage_class.waits_for_pod:
            if not storage_class.provisioner:
                return None
            volumes += storage_class.affinities
    if not pod.device_claims:
        return Demand(pod.needs, tuple(volumes))
    from exporter.rules.node_pools.devices import pools_with_devices  # Late, since few pods have claims.

    return Demand(pod.needs, tuple(volumes), pools_with_devices(pod, cluster))


class Offer(NamedTuple):
    pool: Pool
    needs: Needs
    allowed: Mapping[str, Values]
    """What both the pool and the pod allow."""
    sizes: Sizes
    offered: Term
    """The pod's requirements that the pool meets with a label or a requirement of its own."""
    unmet: Term
    out_of_reach: Term
    """The requirements of the pod's volumes that the pool does not meet."""
    untolerated: tuple[str, ...]
    too_small: tuple[str, ...]
    may_lack: tuple[str, ...]
    """The devices of which nothing shows that the pool has them."""

    @property
    def mismatches(self) -> int:
        return sum(map(len, (self.unmet, self.out_of_reach, self.untolerated, self.too_small, self.may_lack)))

    @property
    def is_selected(self) -> bool:
        """Whether the pod asks for something that sets this pool apart."""
        return _sets_apart(self.offered)

    @property
    def requests(self) -> dict[str, int]:
        return dict(self.needs.requests)

    def rules_out(self, device: str) -> bool:
        """Whether the requirements alone show that no instance type has the device."""
        return ec2.has_device(device, self.allowed, self.pool.spec.node_class[0]) is False

    def launching(self) -> list[NodeClaim]:
        """The NodeClaims under way whose node would take the pod, as far as they show."""
        return list(filter(self._would_take, self.pool.launching))

    def _would_take(self, claim: NodeClaim) -> bool:
        labels = claim.launch.labels if claim.launch else ()
        agrees = all(self.allowed[key].has(value) for key, value in labels if key in self.allowed)
        # A NodeClaim that waits for a device plugin names the resource that its node should have.
        awaits = claim.launch.awaits.message if claim.launch else ""
        requests = {name: amount for name, amount in self.needs.requests if f'"{name}"' not in awaits}
        return agrees and (claim.instance_type is None or holds(claim.instance_type, requests))

    def used(self, index: NodeIndex) -> dict[str, int]:
        """What counts against the pool's limits. Where its status does not say, its nodes do."""
        spec, nodes = self.pool.spec, nodes_of(self.pool.name, index)
        used = {"nodes": 1000 * nodes.bit_count()}
        if spec.used is None:
            members = index.members(nodes) if spec.limits else []
            for name in dict(spec.limits).keys() - used.keys():
                used[name] = sum(dict(n.capacity).get(name, n.allocatable.get(name, 0)) for n in members)
        return used | dict(spec.used or ())

    def smallest(self, requests: Amounts) -> list[dict[str, int]]:
        """The capacities that a node for these requests may have, or a bound below them all."""
        if types := self.sizes.holding(requests):
            return [dict(each.capacity) | {"nodes": 1000} for each in types]
        names = {"cpu", "memory", *requests}
        return [
            {name: self.sizes.least_holding(name, requests.get(name, 0)) for name in names} | {"nodes": 1000}
        ]


def over_limits(capacity: Amounts, limits: Amounts, used: Amounts) -> tuple[str, ...]:
    """Karpenter counts a node's whole capacity. A pool that is over any limit launches nothing."""
    return tuple(name for name, limit in limits.items() if used.get(name, 0) + capacity.get(name, 0) > limit)


def offers(pools: Iterable[Pool], demand: Demand, index: NodeIndex) -> list[Offer]:
    """For a pod with ResourceClaims, only of the pools that something shows to have devices."""
    found, known = (offer(pool, demand, index) for pool in pools), demand.pools_with_devices
    return [
        each
        for each in found
        if known is None or each.pool.name in known or each.is_selected or _is_for_devices(each.pool)
    ]


def offer(pool: Pool, demand: Demand, index: NodeIndex) -> Offer:
    needs, min_values = demand.needs, {normalized(key): least for key, least in pool.spec.min_values}
    spread = [Requirement(rule.topology_key, "Exists") for rule in needs.rules if rule.kind == "spread"]
    attempts = []
    for wanted in _alternatives(needs.affinities):
        selected, unmet = narrowed(pool.allowed, [*wanted, *spread], min_values)
        for of_volumes in _alternatives(demand.volumes):
            allowed, out_of_reach = narrowed(selected, of_volumes, min_values)
            attempts.append((wanted, allowed, tuple(unmet), tuple(out_of_reach)))
    wanted, allowed, missed, away = min(attempts, key=lambda each: (len(each[2]), len(each[3])))
    offered = tuple(
        each
        for each in wanted
        if each not in missed and normalized(each.key) in pool.allowed and not values_of(each).may_be_absent
    )
    taints = (t.key for t in pool.spec.taints if not any(tolerates(each, t) for each in needs.tolerations))
    sizes = sizes_of(pool, allowed, index)
    devices = [name for name, _ in needs.requests if is_extended(name)]
    return Offer(
        pool,
        needs,
        allowed,
        sizes,
        offered,
        missed,
        away,
        tuple(dict.fromkeys(taints)),
        _too_small(sizes, {name: n for name, n in needs.requests if sizes.most(name)}, index),
        tuple(name for name in devices if not _may_have(name, pool, allowed, sizes, offered, index)),
    )


def _alternatives(affinities: tuple[Affinity, ...]) -> Iterator[Term]:
    """Karpenter tries a pod's terms one after another. An empty term matches no node."""
    nothing = (Requirement("metadata.name", "In", is_field=True),)
    choices = product(*([term for term in terms if term] or [nothing] for terms in affinities))
    return (tuple(dict.fromkeys(chain(*terms))) for terms in islice(choices, _MOST_ALTERNATIVES))


def _sets_apart(offered: Term) -> bool:
    return any(intent(each) is not Intent.BROAD and "capacity-type" not in each.key for each in offered)


def _too_small(sizes: Sizes, requests: Amounts, index: NodeIndex) -> tuple[str, ...]:
    if short := tuple(name for name, amount in requests.items() if amount > sizes.most(name)):
        return short
    if sizes.types:
        return () if sizes.holding(requests) else tuple(requests)
    cpu = requests.get("cpu", 0)
    return ("cpu",) if cpu >= _SURELY_MILLICORES and not index.holding("cpu", cpu) else ()


def _may_have(
    device: str, pool: Pool, allowed: Mapping[str, Values], sizes: Sizes, offered: Term, index: NodeIndex
) -> bool:
    if sizes.types:
        # A node whose device plugin is down does not show what its instance type has.
        return bool(sizes.most(device) or nodes_of(pool.name, index) & index.offering(device))
    has_had = any(device in dict(each.allocatable) for each in pool.instance_types)
    limits = dict(pool.spec.limits)
    if has_had or nodes_of(pool.name, index) & index.offering(device):
        return True
    by_category = ec2.has_device(device, allowed, pool.spec.node_class[0])
    if by_category is False:
        return False
    if device in limits or (by_category and not nodes_of(pool.name, index)):
        return True
    if meant_by(device, (*index.resources(), *limits)) not in {None, device}:
        return False
    return _sets_apart(offered) or _is_for_devices(pool)


def _is_for_devices(pool: Pool) -> bool:
    wanted = (each for each in pool.spec.requirements if each.operator not in {"NotIn", "DoesNotExist"})
    words = [
        *(word for each in wanted for word in (each.key, *each.values)),
        *(t.key for t in pool.spec.taints),
    ]
    return any(map(_FOR_DEVICES.search, words))
