"""The result of one round of diagnosis."""

from typing import NamedTuple

from exporter.diagnose.case import Labels
from exporter.diagnose.census import Group
from exporter.diagnose.node_index import NodeIndex
from exporter.values import Cluster


class Snapshot(NamedTuple):
    cluster: Cluster
    nodes: NodeIndex | None
    groups: dict[Labels, Group]
    overdue_before: float
    valid_until: float
    """When time alone may change it: a pod becomes overdue, or an event grows too old."""
