"""What Kueue has to do with the pod that replaces an evicted one.

A Job or a StatefulSet keeps its quota and its flavors. A pod that has a Workload of its own goes through the
queue again.
"""

from collections.abc import Iterator

from exporter.model.kueue import (
    PREFIX,
    QUEUE_LABEL,
    TOPOLOGY_GATE,
    ClusterQueue,
    KueueWorkload,
    LocalQueue,
    ResourceFlavor,
)
from exporter.simulation.state import State


def other_places(state: State) -> Iterator[str]:
    """Why the new pod may get other nodes than the simulation tried."""
    if any(TOPOLOGY_GATE.encode() in each.template.spec for each in state.controllers.values()) or any(
        f"{PREFIX}tas" in dict(each.pod.labels) for each in state.evicted
    ):
        yield "Kueue has assigned its pods to places in a Topology. Whether it finds others is not modelled."
    for name, _, queue in _queues(state):
        groups = (queue and queue.quota.groups) or ()
        flavors = (
            state.snapshot.nodes.cluster.all(ResourceFlavor).get(one.flavor)
            for each in groups
            for one in each.flavors
        )
        if (
            not groups
            or any(each.flavors[1:] for each in groups)
            or any(each and each.topology for each in flavors)
        ):
            yield f"Its new pods go through the LocalQueue {name} again, which may send them to other nodes."


def waits(state: State) -> Iterator[str]:
    """Why the new pod may not get the old one's quota at once."""
    cluster = state.snapshot.nodes.cluster
    for name, local, queue in _queues(state):
        if not (local and queue):
            continue
        rivals = (
            cluster.all(LocalQueue).get(w.local_queue)
            for w in cluster.all(KueueWorkload).values()
            if w.waiting
        )
        is_contested = any(each and each.cluster_queue == local.cluster_queue for each in rivals)
        is_stopped = local.stop_policy or queue.stop_policy or queue.inactive
        if (
            is_stopped
            or is_contested
            or queue.checks
            or queue.quota.parent
            or not cluster.is_read(KueueWorkload)
        ):
            yield f"Its new pods go through the LocalQueue {name} again, where they may have to wait."


def _queues(state: State) -> Iterator[tuple[str, LocalQueue | None, ClusterQueue | None]]:
    cluster, namespace = state.snapshot.nodes.cluster, state.snapshot.workload[0]
    labels = (
        dict(each.pod.labels) for each in state.evicted if each.owner and each.owner[0] != "StatefulSet"
    )
    for name in sorted({each.get(QUEUE_LABEL, "") for each in labels if f"{PREFIX}managed" in each} - {""}):
        local = cluster.all(LocalQueue).get(f"{namespace}/{name}")
        yield name, local, cluster.all(ClusterQueue).get(local.cluster_queue) if local else None
