"""Dynamic Resource Allocation: the devices that drivers publish, and the claims that ask for them."""

from typing import Literal, NamedTuple

from exporter.model.needs import Toleration
from exporter.model.nodes import Taint
from exporter.model.selectors import Affinity

GROUP = "resource.k8s.io"
MOST_CONSUMERS, MOST_DEVICES = 256, 32
"""How many pods may share one claim, and how many devices it may have."""

Reach = str | Affinity | None
"""The nodes that can use a device: one by name, those that a selector matches, or all."""


class Attribute(NamedTuple):
    """An attribute of a device or, if it is a quantity, a capacity."""

    domain: str
    name: str
    type: Literal["bool", "int", "string", "version", "quantity", "unknown"]
    value: str


class Device(NamedTuple):
    name: str
    attributes: tuple[Attribute, ...] = ()
    reach: Reach = None
    taints: tuple[Taint, ...] = ()
    unmodelled: tuple[str, ...] = ()
    """Here and below: the fields that are set, and whose effect is not modelled."""


class ResourceSlice(NamedTuple):
    driver: str
    pool: str = ""
    generation: int = 0
    slice_count: int = 1
    reach: Reach = None
    devices: tuple[Device, ...] | None = None
    """`None` if the slice could not be decoded."""


class DeviceClass(NamedTuple):
    name: str
    selectors: tuple[str, ...] = ()
    """CEL expressions."""
    unmodelled: tuple[str, ...] = ()


class DeviceTaintRule(NamedTuple):
    name: str
    taint: Taint | None
    driver: str = ""
    pool: str = ""
    device: str = ""
    device_class: str = ""
    selectors: tuple[str, ...] = ()
    unmodelled: tuple[str, ...] = ()


DEVICE_KINDS = (DeviceClass, ResourceSlice, DeviceTaintRule)
"""The watched kinds. They bear only on pods that have claims."""


class Request(NamedTuple):
    name: str
    """A subrequest's is `request/subrequest`."""
    device_class: str
    selectors: tuple[str, ...] = ()
    number: int | None = 1
    """Its count, or `None` for allocationMode All."""
    admin_access: bool = False
    tolerations: tuple[Toleration, ...] = ()
    unmodelled: tuple[str, ...] = ()
    path: str = ""
    """Where it stands in the claim's spec, as a JSON pointer. That differs between API versions."""


class Constraint(NamedTuple):
    match_attribute: str
    requests: tuple[str, ...] = ()

    def covers(self, request: Request) -> bool:
        return not self.requests or not {request.name, request.name.partition("/")[0]}.isdisjoint(
            self.requests
        )


class ClaimSpec(NamedTuple):
    requests: tuple[tuple[Request, ...], ...] = ()
    """Each is a request's alternatives, in order: several only for firstAvailable."""
    constraints: tuple[Constraint, ...] = ()
    unmodelled: tuple[str, ...] = ()

    @property
    def alternatives(self) -> list[Request]:
        return [each for request in self.requests for each in request]


class Allocation(NamedTuple):
    devices: tuple[tuple[str, str, str], ...] = ()
    """Each one's driver, pool and name. Those with admin access are left out, since they stay free."""
    affinities: tuple[Affinity, ...] = ()
    consumers: tuple[str, ...] = ()
    """From reservedFor: a pod's name, or `resource/name` for anything else."""


class ResourceClaim(NamedTuple):
    spec: ClaimSpec
    allocation: Allocation | None = None
    deleting: bool = False
    owned: bool = False
    """It belongs to one pod, as those that are made from a template do."""


class ResourceClaimTemplate(NamedTuple):
    spec: ClaimSpec
    created: float = 0
    managed_by: tuple[str, ...] = ()


LookedUp = ResourceClaim | ResourceClaimTemplate | Literal["missing"]


class WantedClaim(NamedTuple):
    """What one of a pod's claims asks for. It is equal for replicas whose claims come from one template."""

    name: str
    """The template's, if there is one."""
    from_template: bool
    spec: ClaimSpec
    allocated_on: tuple[Affinity, ...] | None = None
    """Set while other pods use the claim: the pod must then join them where its devices are."""

    @property
    def device_class(self) -> str:
        """That of its first request."""
        return next((each.device_class for each in self.spec.alternatives), "")

    def __str__(self) -> str:
        return f"{'ResourceClaimTemplate' if self.from_template else 'ResourceClaim'} {self.name}"
