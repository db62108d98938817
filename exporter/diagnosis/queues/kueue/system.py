"""Kueue as a `QueueSystem`."""

from collections.abc import Hashable, Iterator
from functools import lru_cache

from exporter.diagnosis.queues.kueue.accepted import follow_accepted
from exporter.diagnosis.queues.kueue.cohorts import cohorts_in
from exporter.diagnosis.queues.kueue.memo import forget_all_but
from exporter.diagnosis.queues.kueue.verdict import held
from exporter.diagnosis.queues.system import QueueSystem
from exporter.model.cluster import Cluster
from exporter.model.kueue import ClusterQueue, Cohort, KueueWorkload, LocalQueue, ResourceFlavor
from exporter.model.mappings import differing


def _depends_on(name: str, cluster: Cluster) -> tuple[Hashable, ...]:
    workload = cluster.all(KueueWorkload)[name]
    if workload.waiting is None:
        return ()
    local = cluster.all(LocalQueue).get(workload.local_queue)
    return _queues(workload.local_queue, local.cluster_queue if local else "", cluster.is_read(LocalQueue))


@lru_cache(maxsize=1024)
def _queues(local_queue: str, cluster_queue: str, is_read: bool) -> tuple[Hashable, ...]:
    """Cached, so that a queue's jobs hold one copy."""
    if cluster_queue:
        return (LocalQueue, local_queue), (ClusterQueue, cluster_queue)
    # Where LocalQueues are not read, Kueue's message may name any ClusterQueue.
    return (LocalQueue, local_queue), *([] if is_read else [ClusterQueue])


def _changes(old: Cluster, new: Cluster) -> Iterator[Hashable]:
    for name in (*differing(old.all(LocalQueue), new.all(LocalQueue)), *follow_accepted(old, new)):
        yield LocalQueue, name
    for name in set(_changed_cluster_queues(old, new)):
        yield from (ClusterQueue, (ClusterQueue, name))
    forget_all_but(new)


def _changed_cluster_queues(old: Cluster, new: Cluster) -> Iterator[str]:
    cohorts = differing(old.all(Cohort), new.all(Cohort))
    for name in differing(old.all(ClusterQueue), new.all(ClusterQueue)):
        before, after = (each.all(ClusterQueue).get(name) for each in (old, new))
        if not (before and after) or before._replace(usage=()) != after._replace(usage=()):
            yield name
        if (before and before.quota) != (after and after.quota):
            cohorts.update(each.quota.parent for each in (before, after) if each)
    yield from (name for each in (old, new) for one in cohorts for name in cohorts_in(each).queues_with(one))
    if flavors := differing(old.all(ResourceFlavor), new.all(ResourceFlavor)):
        for name, queue in new.all(ClusterQueue).items():
            if any(each.flavor in flavors for group in queue.quota.groups or () for each in group.flavors):
                yield name


KUEUE = QueueSystem("kueue", KueueWorkload, held, _depends_on, _changes)
