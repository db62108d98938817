"""The facts behind each blocker. `exporter.explain.sentences` has the words for each type."""

from typing import NamedTuple

from exporter.model.needs import HostPort, PodRule, TinyMemory
from exporter.model.nodes import NodeSet
from exporter.model.pods import Container, DeviceClaim, PodInfo
from exporter.model.selectors import Requirement, Term
from exporter.model.storage import BoundClaim, Claim, DelayedClaim

# The pod itself


class Gates(NamedTuple):
    names: tuple[str, ...]


class Gang(NamedTuple):
    name: str


class UnusableDeviceClaim(NamedTuple):
    claim: DeviceClaim
    deleting: bool


class UnusableClaim(NamedTuple):
    name: str
    claim: Claim | None
    provisioner: str = ""


# The nodes. `nodes` are those that came closest.


class NoNodes(NamedTuple):
    pass


class UnmetRequirement(NamedTuple):
    requirement: Requirement | None
    """`None` for a node affinity without any."""
    nodes: NodeSet = 0
    beside: Term = ()
    """The pod's requirements that those nodes do meet."""
    met_elsewhere: bool = False
    meant: Requirement | None = None
    """What it looks like a slip for."""


class VolumesOutOfReach(NamedTuple):
    mounts: tuple[BoundClaim, ...]
    nodes: NodeSet
    apart: bool
    """No node could reach them all, wherever it stood."""


class NoVolumeFor(NamedTuple):
    claim: DelayedClaim
    nodes: NodeSet


class DeviceNotOffered(NamedTuple):
    resource: str
    nodes: NodeSet
    starting: bool
    """The nodes are still being set up, and may yet offer it."""


class Untolerated(NamedTuple):
    keys: tuple[str, ...]
    nodes: NodeSet
    unwanted: bool
    """They are the control plane's, and the pod does not ask for them."""


class TooLarge(NamedTuple):
    resources: tuple[str, ...]
    nodes: NodeSet
    only_together: bool
    """Some node is large enough for each, but none for all."""


class OutOfService(NamedTuple):
    nodes: NodeSet
    others: int = 0
    """How many of the pod's nodes are still in service."""


class NodeGone(NamedTuple):
    name: str


class TopologyLabelMissing(NamedTuple):
    rule: PodRule
    nodes: NodeSet


AboutNodes = (
    NoNodes
    | UnmetRequirement
    | VolumesOutOfReach
    | NoVolumeFor
    | DeviceNotOffered
    | Untolerated
    | TooLarge
    | OutOfService
    | TopologyLabelMissing
)

# Other pods, on a closer look


class NoRoom(NamedTuple):
    nodes: NodeSet
    most_free: tuple[tuple[str, int], ...]
    """Each resource that is short, and the most of it that any of the nodes has left."""
    largest: tuple[PodInfo, ...]
    """The pods that request the most of the first."""


class PortTaken(NamedTuple):
    nodes: NodeSet
    ports: tuple[HostPort, ...]
    holders: tuple[PodInfo, ...]


class AttachLimit(NamedTuple):
    nodes: NodeSet
    driver: str
    limit: int
    needed: int


class ClaimHeld(NamedTuple):
    nodes: NodeSet
    claim: str
    holders: tuple[PodInfo, ...]
    for_one_pod: bool = True
    """Otherwise its disk is for one node."""


class NotBeside(NamedTuple):
    nodes: NodeSet
    rules: tuple[PodRule, ...]
    followed: tuple[PodInfo, ...]
    """The pods that match all the rules, wherever they are."""


class Repelled(NamedTuple):
    nodes: NodeSet
    rule: PodRule
    pods: tuple[PodInfo, ...]
    theirs: bool
    """The rule is those pods', not its own."""


class Skewed(NamedTuple):
    nodes: NodeSet
    rule: PodRule
    counts: tuple[tuple[str, int], ...]
    """For each domain, the emptiest first."""
    emptiest: NodeSet
    """The nodes that make the emptiest domains count. Empty if minDomains decides."""


AboutNeighbours = NoRoom | PortTaken | AttachLimit | ClaimHeld | NotBeside | Repelled | Skewed

# The scheduler


class Reported(NamedTuple):
    """What only the message shows."""

    nodes: NodeSet = 0
    """The nodes that it is about, if they were read."""
    short_of: tuple[str, ...] = ()
    by_other_pods_rule: bool = False
    uncertain: bool = False
    """Nodes that the pod cannot use could account for it."""


class Unreadable(NamedTuple):
    why: str


class NoVerdict(NamedTuple):
    scheduler: str


class StaleVerdict(NamedTuple):
    pass


class Nominated(NamedTuple):
    node: str


# The kubelet


class ContainerTrouble(NamedTuple):
    container: Container
    messages: tuple[str, ...]
    tiny_memory: TinyMemory | None = None


class SetupTrouble(NamedTuple):
    """Before any container: volumes, devices and the sandbox."""

    messages: tuple[str, ...]
    tiny_memory: TinyMemory | None = None
    out_of_addresses: bool = False


class Preparing(NamedTuple):
    container: Container | None
    pulling: str = ""
    """The kubelet's words about the image that it is pulling."""


# Admission


class QuotaUse(NamedTuple):
    """As the API server spells them."""

    resource: str
    needed: str
    used: str
    hard: str


class QuotaExceeded(NamedTuple):
    quota: str
    uses: tuple[QuotaUse, ...]


class QuotaNeed(NamedTuple):
    resource: str
    used: int
    hard: int
    each: int
    in_all: int


class QuotaShort(NamedTuple):
    """On a closer look, for all the pods that are yet to be created."""

    quota: str
    needs: tuple[QuotaNeed, ...]


class NoQuota(NamedTuple):
    """The API server admits such pods only under a quota, and there is none."""

    needed_for: str
    is_scope: bool


class Refused(NamedTuple):
    message: str
    by: str = ""
    """The webhook, policy, level, account, class or quota."""
    foreseen: bool = False
    """The message is the simulation's, and not the API server's."""


Evidence = (
    Gates
    | Gang
    | UnusableDeviceClaim
    | UnusableClaim
    | AboutNodes
    | NodeGone
    | AboutNeighbours
    | Reported
    | Unreadable
    | NoVerdict
    | StaleVerdict
    | Nominated
    | ContainerTrouble
    | SetupTrouble
    | Preparing
    | QuotaExceeded
    | QuotaShort
    | NoQuota
    | Refused
)
