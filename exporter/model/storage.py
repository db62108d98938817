"""Claims, volumes, storage classes, and what CSI drivers publish."""

from typing import NamedTuple

from exporter.model.nodes import NodeSet
from exporter.model.selectors import Affinity, LabelPairs, Term


class ClaimRequest(NamedTuple):
    """What a volume must be like for a claim."""

    size: int = 0
    access_modes: tuple[str, ...] = ("ReadWriteOnce",)
    volume_mode: str = "Filesystem"
    selector: Term | None = None
    fields: tuple[str, ...] = ()
    """The names of the fields that the claim's spec sets."""
    attributes_class: str = ""
    data_source: str = ""
    """Its kind and name."""


class Claim(NamedTuple):
    storage_class: str | None
    volume: str = ""
    bound: bool = False
    lost: bool = False
    deleting: bool = False
    selected_node: str = ""
    provisioner: str = ""
    """The provisioner that the claim has been handed to."""
    for_one_pod: bool = False
    for_one_node: bool = False
    request: ClaimRequest = ClaimRequest()
    uid: str = ""
    """Kept only until the claim is bound."""


class VolumeSpec(NamedTuple):
    """The fields by which a claim chooses among volumes."""

    storage_class: str = ""
    size: int = 0
    access_modes: tuple[str, ...] = ()
    volume_mode: str = "Filesystem"
    attributes_class: str = ""
    labels: LabelPairs = ()


class Volume(NamedTuple):
    affinities: tuple[Affinity, ...] = ()
    driver: str = ""
    attaches_to_one_node: bool = False
    spec: VolumeSpec = VolumeSpec()
    phase: str = "Bound"
    claim: str = ""
    """Its claimRef, as `namespace/name`."""
    claim_uid: str = ""
    """Kept only while the volume is not bound."""
    retained: bool = False
    deleting: bool = False

    @property
    def is_free(self) -> bool:
        """Whether some claim may yet bind it."""
        return self.phase not in {"Bound", "Released", "Failed"} and not self.deleting


class StorageClass(NamedTuple):
    waits_for_pod: bool
    default: bool = False
    provisioner: str = ""
    """Empty if its volumes are made by hand."""
    affinities: tuple[Affinity, ...] = ()
    """Its allowedTopologies."""
    parameters: tuple[str, ...] = ()
    """Only their names, since a value may be a password."""


class ClaimTemplate(NamedTuple):
    name: str
    storage_class: str | None
    request: ClaimRequest
    volume: str = ""
    """Set if it names its volume."""


class BoundClaim(NamedTuple):
    """A bound claim whose volume only some nodes can reach."""

    claim: str
    volume: str
    affinities: tuple[Affinity, ...]


class DelayedClaim(NamedTuple):
    """A claim with delayed binding (WaitForFirstConsumer): it gets its volume once a node is chosen."""

    name: str
    storage_class: str
    provisioner: str
    nodes: NodeSet
    """The nodes where the class can provision, or has a free volume."""
    local: bool = False
    """All of the class's volumes are made by hand, each on one node."""


class CsiDriver(NamedTuple):
    attaches: bool = True
    publishes_capacity: bool = False


class StorageCapacity(NamedTuple):
    storage_class: str
    nodes: Term | None
    capacity: int
    largest_volume: int


class Attachment(NamedTuple):
    """A VolumeAttachment: the attach controller's request that a CSI driver attach a volume to a node."""

    name: str
    volume: str
    node: str
    driver: str
    attached: bool = False
    deleted: float = 0
    """When the controller asked for the volume to be detached."""
    attach_error: str = ""
    detach_error: str = ""
