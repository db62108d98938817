"""Which devices each node can use, and on which nodes some requests can be met."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property

from exporter.model.devices import MOST_DEVICES, Reach, WantedClaim
from exporter.model.nodes import NodeSet
from exporter.rules.framework.devices.allocator import Demand, Option, Search, demand_of
from exporter.rules.framework.devices.inventory import Inventory
from exporter.rules.framework.devices.resource_pools import DeviceSet
from exporter.rules.framework.node_index import NodeIndex, union


class NodeDevices:
    def __init__(self, inventory: Inventory, index: NodeIndex, originals: Mapping[str, str]) -> None:
        """`originals` has the node that each added node copies. A copy has copies of its local devices."""
        self.inventory, self.index, self._originals = inventory, index, originals
        self._remote = [
            (self.nodes_of(reach), devices)
            for reach, devices in inventory.by_reach.items()
            if not isinstance(reach, str)
        ]
        self._errors: dict[tuple[Demand, NodeSet], list[str]] = {}
        self.remote = union(devices for _, devices in self._remote)
        """The devices that belong to no one node."""

    def demand(self, claims: Sequence[WantedClaim]) -> Demand:
        """Its options refer to the claims by their position among those that are yet to be allocated."""
        return demand_of(self.inventory, tuple(each.spec for each in claims if each.allocated_on is None))

    def nodes_of(self, reach: Reach) -> NodeSet:
        if isinstance(reach, str):
            return self.index.named(reach)
        return self.index.all if reach is None else self.index.matching([reach])

    def on(self, node: str) -> DeviceSet:
        return self.inventory.by_reach.get(self._originals.get(node, node), 0) | self._shared.get(node, 0)

    @cached_property
    def _shared(self) -> Mapping[str, DeviceSet]:
        found: dict[str, DeviceSet] = defaultdict(int)
        for nodes, devices in self._remote:
            for node in self.index.members(nodes):
                found[node.name] |= devices
        return found

    def on_any(self, nodes: NodeSet) -> DeviceSet:
        return union(self.on(node.name) for node in self.index.members(nodes))

    def having(self, devices: DeviceSet, among: NodeSet, at_least: int = 1) -> NodeSet:
        names = (node.name for node in self.index.members(among))
        return union(self.index.named(n) for n in names if (self.on(n) & devices).bit_count() >= at_least)

    def meeting(
        self,
        requests: Sequence[Sequence[Option]],
        among: NodeSet,
        taken_on: Callable[[str], DeviceSet] = lambda _: 0,
    ) -> NodeSet:
        """The nodes that can meet the requests, or on which the search ran out of steps."""
        search, found = Search(self.inventory, requests), 0
        for node in self.index.members(among):
            if search.may_succeed_on(self.on(node.name), taken_on(node.name)):
                found |= self.index.named(node.name)
        return found

    def errors(self, demand: Demand, among: NodeSet) -> list[str]:
        """What may make the allocator fail on one of these nodes, which ends the attempt on all of them."""
        if (demand, among) not in self._errors:
            self._errors[demand, among] = list(dict.fromkeys(self._find_errors(demand, among)))
        return self._errors[demand, among]

    def _find_errors(self, demand: Demand, among: NodeSet) -> Iterator[str]:
        wants_all = [each for each in demand.options if each.request.number is None]
        for why, reaches, is_invalid in self.inventory.unsettled_pools if demand.requests else ():
            if (wants_all or is_invalid) and among & union(map(self.nodes_of, reaches)):
                yield why
        for option in demand.options:
            if option.failing and self.having(option.failing, among):
                yield f"A selector for {option.request.device_class} fails to evaluate on some devices."
            if option.unsure and (option.of_class.unsure or option.selected.unsure):
                yield from demand.doubts_among(self.on_any(among))
        for option in wants_all:
            if option.constraints:
                yield "A constraint on a request for all devices is not modelled."
            others = sum(each.request.number or 0 for each in demand.options if each.claim == option.claim)
            if self.having(option.selected.devices, among, max(1, MOST_DEVICES + 1 - others)):
                yield f"It asks for all devices, and a claim may have only {MOST_DEVICES}."
