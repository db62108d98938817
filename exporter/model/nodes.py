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
