"""What can be known of a new node's size. Only the cloud has the list of instance types."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from exporter.model.node_pools import INSTANCE_TYPE, NODE_POOL, InstanceType
from exporter.model.nodes import Node, NodeSet
from exporter.model.quantities import Amounts, is_extended
from exporter.model.taints import whole_number
from exporter.rules.framework.node_index import NodeIndex
from exporter.rules.node_pools.pools import Pool
from exporter.rules.node_pools.requirements import Values

CORE, MEBIBYTE = 1000, 1000 << 20
_SIZE_LABELS = {
    "cpu": (re.compile(r".+/(?:instance|sku)-cpu"), CORE),
    "memory": (re.compile(r"(?!karpenter\.kwok).+/(?:instance|sku)-memory"), MEBIBYTE),
}
_MOST_TYPES = 50


class Sizes(NamedTuple):
    types: tuple[InstanceType, ...]
    """Every instance type that is allowed, the smallest first. Empty unless all of them have been seen."""
    labelled: Mapping[str, Values]
    """What the requirements allow of each resource's label, such as karpenter.k8s.aws/instance-cpu."""

    def most(self, resource: str) -> float:
        """No new node has more of the resource allocatable."""
        if self.types and is_fixed_by_type(resource):
            return max(dict(each.allocatable).get(resource, 0) for each in self.types)
        if (values := self.labelled.get(resource)) is None:
            return math.inf
        # The system reserves some of each, so a request for all of it does not fit.
        return max(_numbers(values), default=values.bounds[1]) * _SIZE_LABELS[resource][1] - 1

    def least_holding(self, resource: str, request: int) -> int:
        """No node that holds the request has less capacity."""
        if resource not in _SIZE_LABELS:
            return request
        unit, values = _SIZE_LABELS[resource][1], self.labelled.get(resource, Values())
        above = request // unit + 1
        larger = [number for number in _numbers(values) if number >= above]
        return unit * int(min(larger, default=max(above, values.bounds[0])))

    def holding(self, requests: Amounts) -> list[InstanceType]:
        return [each for each in self.types if holds(each, requests)]

    @property
    def fixed(self) -> dict[str, int] | None:
        """The capacity, if the requirements allow one amount of CPU and one of memory."""
        only = {name: whole_number(values.only or "") for name, values in self.labelled.items()}
        amounts = {name: number * _SIZE_LABELS[name][1] for name, number in only.items() if number}
        return amounts if len(amounts) == len(_SIZE_LABELS) else None


def is_fixed_by_type(resource: str) -> bool:
    """The disk, huge pages and pod slots are set by the NodeClass."""
    return resource in _SIZE_LABELS or is_extended(resource)


def holds(instance_type: InstanceType, requests: Amounts) -> bool:
    allocatable = dict(instance_type.allocatable)
    return all(allocatable.get(name, 0) >= n for name, n in requests.items() if is_fixed_by_type(name))


def sizes_of(pool: Pool, allowed: Mapping[str, Values], index: NodeIndex) -> Sizes:
    labelled = {
        resource: values
        for key, values in allowed.items()
        for resource, (pattern, _) in _SIZE_LABELS.items()
        if pattern.fullmatch(key)
    }
    names = allowed.get(INSTANCE_TYPE, Values())
    if names.complement or len(names.listed) > _MOST_TYPES:
        return Sizes((), labelled)
    seen = [_seen(name, pool, index) for name in sorted(names.listed)]
    return Sizes(by_size(filter(None, seen)) if all(seen) else (), labelled)


def by_size(types: Iterable[InstanceType]) -> tuple[InstanceType, ...]:
    return tuple(
        sorted(types, key=lambda each: ([dict(each.capacity).get(n, 0) for n in _SIZE_LABELS], each))
    )


def nodes_of(pool: str, index: NodeIndex) -> NodeSet:
    return index.domains(NODE_POOL).get(pool, 0)


def node_of_type(name: str, pool: str, index: NodeIndex) -> Node | None:
    """One of the pool's own, if there is one."""
    nodes = index.domains(INSTANCE_TYPE).get(name, 0) & index.holding("cpu", 1)
    return index.first(nodes & nodes_of(pool, index) or nodes) if nodes else None


def type_of(node: Node) -> InstanceType:
    allocatable = {name: amount for name, amount in node.allocatable.items() if amount > 0}
    capacity = allocatable | dict(node.capacity)
    name = node.labels.get(INSTANCE_TYPE, "")
    return InstanceType(name, tuple(sorted(capacity.items())), tuple(sorted(allocatable.items())))


def _seen(name: str, pool: Pool, index: NodeIndex) -> InstanceType | None:
    """A NodeClaim lists the devices that its node is yet to report."""
    claimed = min((each for each in pool.instance_types if each.name == name), default=None)
    if (node := node_of_type(name, pool.name, index)) is None:
        return claimed
    seen = type_of(node)
    if claimed is None:
        return seen
    return InstanceType(
        name,
        tuple(sorted((dict(claimed.capacity) | dict(seen.capacity)).items())),
        tuple(sorted((dict(claimed.allocatable) | dict(seen.allocatable)).items())),
    )


def _numbers(values: Values) -> Iterator[int]:
    numbers = () if values.complement else map(whole_number, values.listed)
    return (each for each in numbers if each is not None)
