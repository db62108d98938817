"""The queueing systems. Each is imported late, since most clusters have none."""

from collections.abc import Iterator

from exporter.diagnosis.queues.system import QueueSystem
from exporter.model.cluster import Cluster
from exporter.model.kueue import ClusterQueue, Cohort, KueueWorkload, LocalQueue, ResourceFlavor
from exporter.model.volcano import PodGroup, Queue

QUEUE_KINDS = frozenset([KueueWorkload, LocalQueue, ClusterQueue, Cohort, ResourceFlavor, PodGroup, Queue])
"""The kinds that only the queueing systems read."""


def systems_in(*clusters: Cluster) -> Iterator[QueueSystem]:
    """Those that have a job in any of the clusters."""
    if any(each.objects.get(KueueWorkload) for each in clusters):
        from exporter.diagnosis.queues.kueue.system import KUEUE

        yield KUEUE
    if any(cluster.all(PodGroup) for cluster in clusters):
        from exporter.diagnosis.queues.volcano.system import VOLCANO

        yield VOLCANO
