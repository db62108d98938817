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
    """Those that keep pods away, with a cordon among them."""
    allocatable: Amounts
    offers: frozenset[str] = frozenset()
    ready: bool = True
    created: float = 0
    ready_since: float = 0
    bare_cordon: bool = False
    """The node controller is yet to turn its cordon into a taint."""
