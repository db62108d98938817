"""Whether an autoscaler will give a pod a node, and if not, why.

`events` reads what either autoscaler wrote on the pod. `karpenter` goes by the NodePools and NodeClaims, and
`node_groups` by cluster-autoscaler's status. `new_devices` is about a node that has come, and has no
ResourceSlices yet. Those three are loaded only in a cluster that needs them.
"""

from collections.abc import Iterable, Sequence

from exporter.diagnosis.autoscaler.events import (
    autoscaler_status,
    is_karpenters_refusal,
    next_change_of_status,
)
from exporter.diagnosis.autoscaler.status import NO_AUTOSCALER, AutoscalerStatus, lacks_a_kind_of_node
from exporter.model import causes
from exporter.model.cluster import Cluster
from exporter.model.events import Event
from exporter.model.node_pools import NodeClaim, NodeGroup, NodePool
from exporter.model.pods import Pod
from exporter.model.taints import without_values_of
from exporter.rules.framework.diagnosis import Diagnosis
from exporter.rules.framework.node_index import EMPTY_INDEX, NodeIndex

__all__ = [
    "NO_AUTOSCALER",
    "AutoscalerStatus",
    "autoscaler_status",
    "claims_say_otherwise",
    "is_karpenters_refusal",
    "lacks_a_kind_of_node",
    "next_change_of_status",
    "with_autoscalers",
]


def with_autoscalers(
    pod: Pod,
    diagnosis: Diagnosis,
    events: Sequence[Event],
    cluster: Cluster,
    index: NodeIndex | None,
    now: float,
) -> tuple[Diagnosis, AutoscalerStatus]:
    """For a pod that has no node. `events` are its own, oldest first."""
    if pools := cluster.all(NodePool):
        events = [_without_taints_of(pools.values(), each) for each in events]
    status = NO_AUTOSCALER if pod.gates else autoscaler_status(pod, diagnosis, events, index, now)
    if index is None and diagnosis.finding.cause is causes.NO_NODES:
        index = EMPTY_INDEX  # kubectl writes no trace of an empty list, but the scheduler says that it is.
    if index and not (diagnosis.pinned or diagnosis.from_message_alone):
        if awaited := _awaiting_slices(pod, diagnosis, cluster, index, now):
            return diagnosis, awaited
        before = diagnosis, status
        if pools:
            from exporter.diagnosis.autoscaler.karpenter import by_node_pools

            diagnosis, status = by_node_pools(pod, diagnosis, status, events, cluster, index, now)
        if pod.gates:  # No autoscaler looks at it yet.
            return diagnosis, status._replace(state="none", message="") if status.message else status
        is_open = not (status.for_new_node or status.awaited)
        suits_no_pool = status.for_new_node and not status.pools
        if (is_open or suits_no_pool) and (cluster.all(NodeGroup) or status.state == "cannot_help"):
            from exporter.diagnosis.autoscaler.node_groups import by_node_groups

            # A node group that is known to be the pod's comes before a NodePool that it nearly suits.
            given = (diagnosis, status) if is_open else before
            found = by_node_groups(pod, *given, events, cluster, index, now)
            if is_open or found[1].for_new_node:
                diagnosis, status = found
    if (
        (status.pool_exists or status.obstacle)
        and not status.for_new_node
        and lacks_a_kind_of_node(diagnosis)
    ):
        # The pod will get a new node, so what else is wrong with the present ones does not matter.
        diagnosis = diagnosis._replace(blockers=diagnosis.blockers[:1])
    return diagnosis, status


def _awaiting_slices(
    pod: Pod, diagnosis: Diagnosis, cluster: Cluster, index: NodeIndex, now: float
) -> AutoscalerStatus | None:
    if pod.gates or not pod.device_claims:
        return None
    from exporter.diagnosis.autoscaler.new_devices import awaiting_slices

    return awaiting_slices(pod, diagnosis, cluster, index, now)


def _without_taints_of(pools: Iterable[NodePool], event: Event) -> Event:
    if not is_karpenters_refusal(event):
        return event
    return event._replace(
        message=without_values_of((t for each in pools for t in each.taints), event.message)
    )


def claims_say_otherwise(old: Cluster, new: Cluster) -> bool:
    """Whether the NodeClaims now say something else of some pool."""
    if old.objects.get(NodeClaim) is new.objects.get(NodeClaim) or not new.all(NodePool):
        return False
    from exporter.rules.node_pools.pools import pools_in

    return pools_in(old) != pools_in(new)
