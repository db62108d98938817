"""The result of one round of diagnosis. It never changes, so a thread may read it."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from exporter.diagnosis.groups import Group
from exporter.model.cluster import Cluster
from exporter.model.references import WorkloadKey
from exporter.rules.framework.node_index import NodeIndex


class Results(NamedTuple):
    cluster: Cluster
    """Without its pods and their events."""
    nodes: NodeIndex | None
    workloads: Mapping[WorkloadKey, list[Group]]
    changed: Collection[WorkloadKey]
    """The workloads that differ from the previous results."""
    taken_at: float
    overdue_after: float

    def groups(self) -> list[Group]:
        return [group for groups in self.workloads.values() for group in groups]

    def overdue(self, group: Group) -> int:
        return group.overdue(self.taken_at, self.overdue_after)

    def overdue_by_default(self, group: Group) -> int:
        """By --overdue-after, whatever the annotations say."""
        return group.waited_over(self.overdue_after, self.taken_at)
