"""What the blockers that concern an autoscaler's pools have in common."""

from collections.abc import Iterable

from exporter.model import causes
from exporter.rules.framework.evidence import Blocker, NodeEvidence

NO_SUCH_NODE = {
    *(causes.NO_NODES, causes.NO_MATCHING_NODE, causes.NOT_OFFERED),
    *(causes.UNTOLERATED, causes.TOO_LARGE, causes.VOLUME_NODE_AFFINITY),
}
"""With one of these, no present node could take the pod even when empty."""
NO_ROOM = {
    *(causes.INSUFFICIENT, causes.HOST_PORT, causes.VOLUME_LIMIT),
    *(causes.POD_ANTI_AFFINITY, causes.TOPOLOGY_SPREAD),
}


class PoolEvidence(NodeEvidence, frozen=True):
    """Why a NodePool or a node group gives the pod no node, or has not yet."""

    @property
    def summary(self) -> str:
        """For `autoscaler.message`, where the autoscaler has written nothing on the pod."""
        return ""

    @property
    def is_reported(self) -> bool:
        """Whether only events or the passing of time show it, so that the simulation must be told."""
        return False


class NodeGroupEvidence(PoolEvidence, frozen=True):
    """About cluster-autoscaler, which is not simulated."""

    def step(self, nodes: int) -> str:
        """What to do for so many more nodes, if their number bears on that."""
        return ""


class SelectorEvidence(NodeEvidence, frozen=True):
    """No present node meets a requirement of the pod."""

    @property
    def is_typo(self) -> bool:
        """Whether some node has a label that the pod seems to mean."""
        return False


class DeviceEvidence(NodeEvidence, frozen=True):
    """No present node could meet a request of the pod's ResourceClaims."""

    @property
    def may_suit_other_nodes(self) -> bool:
        """Whether another kind of node might, because nothing shows a fault in the request."""
        return True


def lacks_devices(blocker: Blocker) -> bool:
    """Whether the pod may be waiting for a pool that has no nodes, and so publishes no ResourceSlice."""
    return isinstance(blocker.evidence, DeviceEvidence) and blocker.evidence.may_suit_other_nodes


def lacks_room(blocker: Blocker) -> bool:
    if blocker.cause is causes.DEVICE_CLAIM:
        return blocker.more_nodes_help == "yes"  # The devices are taken, and each node brings its own.
    return blocker.cause in NO_ROOM or blocker.cause.reason == "node-state"


def lacks_a_node(blocker: Blocker) -> bool:
    return blocker.cause in NO_SUCH_NODE or lacks_room(blocker) or lacks_devices(blocker)


def beside_an_empty_pool(blockers: Iterable[Blocker]) -> list[Blocker]:
    """Its nodes may bring other devices than the present ones have."""
    return [each._replace(more_nodes_help="maybe") if lacks_devices(each) else each for each in blockers]


def about_pools(blockers: Iterable[Blocker]) -> list[Blocker]:
    return [each for each in blockers if isinstance(each.evidence, PoolEvidence)]
