"""Karpenter's NodePools, NodeClaims and NodeClasses, and cluster-autoscaler's node groups."""

from typing import NamedTuple

from exporter.model.nodes import NodeCondition, Taint
from exporter.model.quantities import AmountPairs
from exporter.model.selectors import LabelPairs, Term

NODE_POOL = "karpenter.sh/nodepool"
INSTANCE_TYPE = "node.kubernetes.io/instance-type"


class NodePool(NamedTuple):
    name: str
    requirements: Term = ()
    """Its template's labels and requirements. Gte and Lte are among the operators."""
    min_values: tuple[tuple[str, int], ...] = ()
    taints: tuple[Taint, ...] = ()
    """Without its startupTaints, which a pod need not tolerate."""
    limits: AmountPairs = ()
    used: AmountPairs | None = None
    """The capacity of its nodes and NodeClaims, of the resources that it limits. `None` if it is not said."""
    weight: int = 0
    replicas: int | None = None
    """Set for a static pool, which does not grow for a pod."""
    node_class: tuple[str, str] = ("", "")
    """The kind and the name."""
    not_ready: NodeCondition | None = None
    not_registering: NodeCondition | None = None
    """NodeRegistrationHealthy, if it is False."""
    deleting: bool = False
    created: float = 0
    changed: float = 0
    """When its spec or its readiness last changed. Zero if neither has since it was set up."""
    managers: tuple[str, ...] = ()
    has_status: bool = True


class InstanceType(NamedTuple):
    """As far as a node or a NodeClaim shows it."""

    name: str
    capacity: AmountPairs
    allocatable: AmountPairs


class Launch(NamedTuple):
    """How far a NodeClaim has come that is not yet initialized."""

    name: str
    since: float
    awaits: NodeCondition
    """The first of Launched, Registered and Initialized that is not True."""
    labels: LabelPairs = ()

    @property
    def is_refused(self) -> bool:
        """Whether the cloud has answered the launch with an error."""
        return self.awaits.type == "Launched" and bool(self.awaits.message)


class NodeClaim(NamedTuple):
    """Once initialized, the claims of one pool and instance type are equal, and share one value."""

    pool: str
    instance_type: InstanceType | None
    launch: Launch | None


class NodeClass(NamedTuple):
    failing: tuple[NodeCondition, ...]


class Ec2NodeClass(NodeClass):
    __slots__ = ()


class AksNodeClass(NodeClass):
    __slots__ = ()


class AutoModeNodeClass(NodeClass):
    __slots__ = ()


NODE_CLASSES: dict[str, type[NodeClass]] = {
    "EC2NodeClass": Ec2NodeClass,
    "AKSNodeClass": AksNodeClass,
    "NodeClass": AutoModeNodeClass,
}
"""By kind. `Cluster.objects` tells kinds apart by the type of their values."""

DEFAULT_STATUS = "kube-system/cluster-autoscaler-status"
EXPENDABLE = -10
"""By default, cluster-autoscaler gives a pod of a lower priority no node."""


class NodeGroup(NamedTuple):
    """A group in cluster-autoscaler's status."""

    name: str
    target: int = 0
    max_size: int | None = None
    registered: int = 0
    long_unregistered: int = 0
    healthy: bool = True
    scale_up: str = ""
    """NoActivity, InProgress, Backoff or Unhealthy."""
    error: str = ""
    """The cloud's words on a backoff. The text form of the status has none."""
    is_stale: bool = False
    """The status is too old to be believed."""

    @property
    def is_at_maximum(self) -> bool:
        return self.max_size is not None and self.target >= self.max_size

    @property
    def is_failing(self) -> bool:
        return self.scale_up in {"Backoff", "Unhealthy"} or not self.healthy
