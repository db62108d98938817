"""What the workloads of one run share: the nodes, the volumes, and each namespace's quotas."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from itertools import count
from typing import TYPE_CHECKING

from exporter.model.node_pools import NodeClaim
from exporter.model.pods import PodInfo
from exporter.rules.filtering import narrow
from exporter.simulation.admission.resource_quota import Quotas
from exporter.simulation.scoring import Scoring
from exporter.simulation.snapshot import Snapshot
from exporter.simulation.volumes import Storage

if TYPE_CHECKING:
    from exporter.simulation.state import State

SnapshotOf = Callable[[PodInfo], Snapshot | None]
"""Gives the workload of a pod that is preempted, which from then on is simulated too."""


@dataclass
class PoolUse:
    """What a run has changed about Karpenter's NodePools, each by its name."""

    limits: defaultdict[str, dict[str, int]] = field(default_factory=lambda: defaultdict(dict))
    capacity: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    """That of the nodes which were launched, less that of those which were lost."""
    replicas: dict[str, int] = field(default_factory=dict)
    """How many a static pool has been given, and is yet to launch."""
    claims: set[NodeClaim] = field(default_factory=set)
    """Those that were under way, and have been given pods."""


class ClusterState:
    def __init__(
        self,
        snapshot: Snapshot,
        scoring: Scoring,
        snapshot_of: SnapshotOf | None = None,
        *,
        victims_take_time: bool = False,
    ) -> None:
        """The snapshots of one run have the same nodes, so any of them will do."""
        self.scoring, self.snapshot_of, real = scoring, snapshot_of, snapshot.nodes
        self.narrow = cache(narrow)
        self.serial = count(snapshot.names_used + 1)

        self.storage = Storage(snapshot)
        self.nodes = real.changed(real.index, real.related._replace(cluster=self.storage.cluster))
        self.quotas: dict[str, Quotas] = {}
        self.pools = PoolUse()
        self.states: list[State] = []
        self.owners: dict[tuple[str, str], State] = {}
        """The workload of each simulated pod, by the pod's key."""
        self.stopping = list(snapshot.stopping)
        self.victims_take_time = victims_take_time
        self.nominated: dict[tuple[str, str], PodInfo] = {}
        """If so, the pods that wait for their victims to stop, each as though it had its node."""

        self.opened: set[str] = set()
        """The nodes that were added, changed or left by a pod since the scheduler last ran."""
        self.new_nodes: dict[str, str] = {}
        """Each added node's name, and that of the node which it copies."""
        self.launched: dict[str, str] = {}
        """Each node that an autoscaler has added, and its pool or group in words."""

    def keep_room(self, pod: PodInfo, node: str) -> None:
        """On that node, or on none if it is empty."""
        if not self.victims_take_time:
            return
        if (before := self.nominated.pop(pod.key, None)) and before.node != node:
            self.opened.add(before.node)
        if node:
            self.nominated[pod.key] = pod._replace(node=node)
