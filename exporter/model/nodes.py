"""Nodes."""

from collections.abc import Mapping
from typing import NamedTuple

from exporter.model.quantities import Amounts

NodeSet = int
"""One bit for each node of a `NodeIndex`, so that a step over 5,000 nodes is one integer operation."""


class Taint(NamedTuple):
    key: str
    value: str = ""
    effect: str = "NoSchedule"


CORDON = Taint("node.kubernetes.io/unschedulable")


class NodeCondition(NamedTuple):
    type: str
    status: str
    reason: str = ""
    message: str = ""


class NodeSystem(NamedTuple):
    """What a node runs, and how it is set up."""

    os_image: str = ""
    kernel: str = ""
    runtime: str = ""
    kubelet: str = ""
    runtime_handlers: tuple[str, ...] = ()
    """Empty if the runtime does not report them."""
    pod_addresses: int = 0
    """The size of its IPv4 podCIDR, if it has one."""


class Node(NamedTuple):
    name: str
    labels: Mapping[str, str]
    taints: tuple[Taint, ...]
    """The taints that keep pods away. A cordon counts as one."""
    allocatable: Amounts
    offers: frozenset[str] = frozenset()
    """The resources that the node lists, even with an amount of zero."""
    ready: bool = True
    created: float = 0
    ready_since: float = 0
    bare_cordon: bool = False
    """The node is cordoned, and the node controller is yet to add the taint."""
    conditions: tuple[NodeCondition, ...] = ()
    """Only those that report trouble."""
    capacity: tuple[tuple[str, int], ...] = ()
    """Only of the resources that are not all allocatable."""
    system: NodeSystem = NodeSystem()
    prefer_no_schedule: tuple[Taint, ...] = ()
