"""The resources that Kueue is seen to accept in each LocalQueue, whether or not it counts them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

from exporter.diagnosis.queues.kueue.memo import PerStore
from exporter.model.cluster import Cluster
from exporter.model.kueue import KueueWorkload
from exporter.model.mappings import differing

Accepted = Mapping[str, Counter[str]]
"""By LocalQueue and resource: the pod sets that ask for it, and that have quota or only wait for it."""


def _counted(workloads: Iterable[KueueWorkload | None]) -> Accepted:
    found = defaultdict[str, Counter[str]](Counter)
    for workload in filter(None, workloads):
        waiting = workload.waiting
        if waiting is None or waiting.reserved_in is not None or "insufficient unused" in waiting.message:
            names = [name for each in workload.pod_sets for name, _ in each.needs.requests]
            found[workload.local_queue].update(names)
    return dict(found)


accepted_in = PerStore(lambda cluster: _counted(cluster.all(KueueWorkload).values()), KueueWorkload)


def follow_accepted(old: Cluster, new: Cluster) -> list[str]:
    """The LocalQueues in which other resources are accepted than before. It counts only what has changed."""
    names = differing(old.all(KueueWorkload), new.all(KueueWorkload))
    went, came = (_counted(map(each.all(KueueWorkload).get, names)) for each in (old, new))
    before, none = accepted_in(old), Counter[str]()
    touched = {
        queue: before.get(queue, none) + came.get(queue, none) - went.get(queue, none)
        for queue in {*went, *came}
    }
    accepted_in.put(
        new, {queue: each for queue, each in {**before, **touched}.items() if each} if touched else before
    )
    return [queue for queue, each in touched.items() if each.keys() != before.get(queue, none).keys()]
