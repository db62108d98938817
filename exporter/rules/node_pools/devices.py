"""Which NodePools are known to have the devices that a pod's ResourceClaims ask for."""

from collections.abc import Mapping

from exporter.model.caching import cache_last
from exporter.model.cluster import Cluster
from exporter.model.device_claims import wanted_claims
from exporter.model.devices import ClaimSpec
from exporter.model.node_pools import NODE_POOL
from exporter.model.nodes import Node
from exporter.model.pods import Pod, PodInfo
from exporter.rules.framework.devices.allocator import demand_of
from exporter.rules.framework.devices.inventory import Inventory, inventory_of
from exporter.rules.framework.node_index import union


def pools_with_devices(pod: Pod | PodInfo, cluster: Cluster) -> frozenset[str] | None:
    """Those with a node that publishes a device of the pod's classes. `None` if any pool may do."""
    inventory, claims = inventory_of(cluster), wanted_claims(pod, cluster)
    specs = tuple(each.spec for each in claims if each.allocated_on is None)
    return _publishing(inventory, specs, cluster.nodes or {}) if inventory and specs else None


@cache_last
def _publishing(
    inventory: Inventory, specs: tuple[ClaimSpec, ...], nodes: Mapping[str, Node]
) -> frozenset[str] | None:
    wanted, pools = union(each.of_class.devices for each in demand_of(inventory, specs).options), set()
    for reach in (reach for reach, devices in inventory.by_reach.items() if devices & wanted):
        if not isinstance(reach, str):
            return None  # Nodes share these devices.
        if (node := nodes.get(reach)) and NODE_POOL in node.labels:
            pools.add(node.labels[NODE_POOL])
    return frozenset(pools)
