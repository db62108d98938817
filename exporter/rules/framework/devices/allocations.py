"""Which claim has which devices, as pods come and go."""

from collections.abc import Iterator
from contextlib import suppress
from copy import copy
from typing import TYPE_CHECKING, NamedTuple, Self
from weakref import proxy

from exporter.model.device_claims import wanted_claim
from exporter.model.devices import ResourceClaim, WantedClaim
from exporter.model.nodes import NodeSet
from exporter.model.pods import PodInfo
from exporter.model.selectors import Affinity, Requirement
from exporter.rules.framework.devices.allocator import Chosen, Demand, Search, TooHardError
from exporter.rules.framework.devices.inventory import inventory_of
from exporter.rules.framework.devices.nodes import NodeDevices
from exporter.rules.framework.devices.resource_pools import DeviceSet
from exporter.rules.framework.node_index import union

if TYPE_CHECKING:
    from exporter.rules.framework.node_infos import NodeInfos


class Held(NamedTuple):
    """An allocated claim."""

    devices: DeviceSet
    affinities: tuple[Affinity, ...]
    consumers: tuple[str, ...]
    on_copy: str = ""
    """The added node whose copies of local devices these are."""


class Allocations:
    """Claims go by `namespace/name`. One that the simulation makes from a template goes by its pod."""

    def __init__(self, infos: "NodeInfos") -> None:
        self._infos: NodeInfos = proxy(infos)  # It holds this, and a cycle would keep old clusters.
        self._nodes: NodeDevices | None = None
        self._listed = infos.cluster.all(ResourceClaim)
        self._inventory = inventory = inventory_of(infos.cluster)
        self.held = {
            key: Held(inventory.named(found.devices) if inventory else 0, found.affinities, found.consumers)
            for key, claim in self._listed.items()
            if (found := claim.allocation)
        }
        self._taken = {"": union(each.devices for each in self.held.values())}
        """By added node. The empty name has the real devices."""
        self._fitting: dict[Demand, tuple[NodeSet, NodeSet]] = {}
        """The nodes already searched, and which of them have the devices free."""
        self.searched = 0
        """How many searches of a node there have been, as a measure of effort."""

    def copy_for(self, infos: "NodeInfos") -> Self:
        other = copy(self)
        other._infos, other.held, other._taken = proxy(infos), dict(self.held), dict(self._taken)
        other._nodes, other._fitting = None, {}
        return other

    @property
    def nodes(self) -> NodeDevices | None:
        """`None` if the classes or the slices were not read."""
        if self._nodes is None and self._inventory:
            self._nodes = NodeDevices(self._inventory, self._infos.index, self._infos.originals)
        return self._nodes

    def claims_of(self, pod: PodInfo) -> dict[str, WantedClaim]:
        """Those that are known, as they are now."""
        found = [(each.name, wanted_claim(pod, each, self._infos.cluster)) for each in pod.device_claims]
        claims = {}
        for position, (name, wanted) in enumerate(
            [*found, *((each.name, each) for each in pod.wanted_claims)]
        ):
            if wanted is None:
                continue
            key = f"{pod.namespace}/{name}"
            if wanted.from_template and not self._is_own(key, pod):
                key = f"{pod.namespace}/{pod.name}/{position}"
            # Where claims were not listed, the one that was looked up says where it is.
            if (held := self.held.get(key)) or key in self._listed:
                is_shared = held and any(each != pod.name for each in held.consumers)
                wanted = wanted._replace(allocated_on=held.affinities if held and is_shared else None)
            claims[key] = wanted
        return claims

    def _is_own(self, key: str, pod: PodInfo) -> bool:
        """A pod's copy on an added node names the original's claim, and needs one of its own."""
        claim = self._listed.get(key)
        return bool(claim and claim.allocation and claim.allocation.consumers in {(), (pod.name,)})

    def taken_on(self, node: str) -> DeviceSet:
        if node in self._infos.originals and self.nodes:
            return self._taken[""] & self.nodes.remote | self._taken.get(node, 0)
        return self._taken[""]

    def fitting(self, claims: dict[str, WantedClaim], among: NodeSet) -> NodeSet:
        """The nodes that may have free devices for those of the claims that are yet to be allocated."""
        if (nodes := self.nodes) is None:
            return among
        demand = nodes.demand(list(claims.values()))
        if own := self._own(claims):
            self.searched += among.bit_count()
            return nodes.meeting(demand.requests, among, lambda node: self.taken_on(node) & ~own)
        known, fit = self._fitting.get(demand, (0, 0))
        if unknown := among & ~known:
            self.searched += unknown.bit_count()
            fit = fit & known | nodes.meeting(demand.requests, unknown, self.taken_on)
            self._fitting[demand] = known | unknown, fit
        return among & fit

    def _own(self, claims: dict[str, WantedClaim]) -> DeviceSet:
        """What the claims have that no other pod uses. The scheduler keeps it, or gives it up."""
        unshared = (key for key, each in claims.items() if each.allocated_on is None)
        return union(self.held[key].devices for key in unshared if key in self.held)

    def choice(self, claims: dict[str, WantedClaim], node: str) -> tuple[Chosen, ...] | None:
        if nodes := self.nodes:
            search = Search(nodes.inventory, nodes.demand(list(claims.values())).requests)
            with suppress(TooHardError):
                return search.on(nodes.on(node), self.taken_on(node) & ~self._own(claims))
        return None

    def reserve(self, pod: PodInfo) -> None:
        claims = self.claims_of(pod)
        chosen = self.choice(claims, pod.node) or ()
        for position, key in enumerate(key for key, each in claims.items() if each.allocated_on is None):
            own = [each for each in chosen if each.option.claim == position]
            devices = union(each.device for each in own if not each.option.request.admin_access)
            where = tuple(dict.fromkeys(self._affinities(union(each.device for each in own), pod.node)))
            self._put(key, Held(devices, where, (), pod.node if pod.node in self._infos.originals else ""))
        for key in claims.keys() & self.held.keys():
            consumers = tuple(dict.fromkeys((*self.held[key].consumers, pod.name)))
            self.held[key] = self.held[key]._replace(consumers=consumers)

    def release(self, pod: PodInfo) -> None:
        """The controller manager frees a claim's devices once its last pod has gone."""
        for key in self.claims_of(pod):
            if (held := self.held.get(key)) and pod.name in held.consumers:
                others = tuple(each for each in held.consumers if each != pod.name)
                self._put(key, held._replace(consumers=others) if others else None)

    def _affinities(self, devices: DeviceSet, node: str) -> Iterator[Affinity]:
        for each in self._inventory.members(devices) if self._inventory else ():
            if isinstance(reach := each.device.reach, str):
                yield ((Requirement("metadata.name", "In", (node,), True),),)
            elif reach is not None:
                yield reach

    def _put(self, key: str, held: Held | None) -> None:
        if before := self.held.pop(key, None):
            self._mark(before, is_taken=False)
        if held:
            self.held[key] = held
            self._mark(held, is_taken=True)

    def _mark(self, held: Held, *, is_taken: bool) -> None:
        if (nodes := self.nodes) is None:
            return
        for place, devices in ("", held.devices & nodes.remote), (held.on_copy, held.devices & ~nodes.remote):
            before = self._taken.get(place, 0)
            self._taken[place] = before | devices if is_taken else before & ~devices
        touched = union(nodes.nodes_of(each.device.reach) for each in nodes.inventory.members(held.devices))
        touched |= nodes.index.named(held.on_copy)
        self._fitting = {each: (known & ~touched, fit) for each, (known, fit) in self._fitting.items()}
