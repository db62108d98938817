"""A node has come for a pod with ResourceClaims, and its driver is yet to publish the devices."""

from exporter.diagnosis.autoscaler.status import AutoscalerStatus
from exporter.model import causes
from exporter.model.cluster import Cluster
from exporter.model.device_claims import wanted_claims
from exporter.model.labels import selects_specific_nodes
from exporter.model.pods import Pod
from exporter.rules.framework.devices.allocator import demand_of
from exporter.rules.framework.devices.inventory import inventory_of
from exporter.rules.framework.diagnosis import Diagnosis
from exporter.rules.framework.node_index import NodeIndex, union
from exporter.rules.framework.pool_evidence import lacks_devices, lacks_room

_PUBLISHES_WITHIN = 5 * 60


def awaiting_slices(
    pod: Pod, diagnosis: Diagnosis, cluster: Cluster, index: NodeIndex, now: float
) -> AutoscalerStatus | None:
    """Only a node that is younger than the pod's wait counts, and only if something points to its devices."""
    if not all(
        each.cause is causes.DEVICE_CLAIM and (lacks_room(each) or lacks_devices(each))
        for each in diagnosis.blockers
    ):
        return None
    suiting = index.matching(pod.needs.affinities) & ~index.tainted(pod.needs.tolerations).reserved
    joined_after = max(pod.since, now - _PUBLISHES_WITHIN)
    young = [node for node in index.members(suiting) if node.created > joined_after]
    if not (young and (inventory := inventory_of(cluster))):
        return None
    options = demand_of(inventory, tuple(each.spec for each in wanted_claims(pod, cluster))).options
    of_class, usable = (
        union(each.of_class.devices for each in options),
        union(each.usable for each in options),
    )
    pool_of, published = index.conventions.pool_of, inventory.by_reach
    pools = {pool_of(node) for node in index.members(suiting) if published.get(node.name, 0) & usable} - {""}
    # Where no node shows the devices, the pod's own selector is all that points to one.
    is_selected = not of_class and selects_specific_nodes(pod.needs.affinities)
    is_short = any(map(lacks_room, diagnosis.blockers))
    for node in young:
        is_alike = is_short and pool_of(node) in pools
        if (is_selected or is_alike) and not published.get(node.name, 0) & of_class:
            awaited = f"The node {node.name} has just joined, and no driver has published its devices yet."
            until = node.created + _PUBLISHES_WITHIN
            return AutoscalerStatus("scaling_up", awaited, pool_exists=True, awaited=awaited, until=until)
    return None
