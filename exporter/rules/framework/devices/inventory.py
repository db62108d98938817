"""The devices that the ResourceSlices publish, indexed so that a selector runs once for equal devices."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from exporter.model.caching import cache_last
from exporter.model.cluster import Cluster
from exporter.model.devices import Attribute, DeviceClass, DeviceTaintRule, Reach, ResourceSlice
from exporter.model.nodes import Taint
from exporter.rules.framework.devices.resource_pools import (
    Alike,
    DeviceSet,
    Published,
    ResourcePool,
    kept,
    pools_of,
)
from exporter.rules.framework.node_index import union

MOST_COST = 150_000_000
"""For all of one pod's selectors on all devices: about 0.15 s."""
_TO_SORT_A_DEVICE, _TO_PARSE_A_CHARACTER = 1500, 5000


class Selected(NamedTuple):
    devices: DeviceSet
    """Those that meet the selectors, or may."""
    unsure: DeviceSet = 0
    why_unsure: str = ""
    failing: DeviceSet = 0
    failure: tuple[str, str] = ("", "")
    """The first selector that fails to evaluate, and its error."""


class Inventory:
    def __init__(
        self,
        slices: Mapping[str, ResourceSlice],
        classes: Mapping[str, DeviceClass],
        rules: Mapping[str, DeviceTaintRule],
    ) -> None:
        self.classes, self.drivers = classes, {each.driver for each in slices.values()}
        self.is_whole = all(each.devices is not None for each in slices.values())
        self.published: list[Published] = []
        self.by_reach: dict[Reach, DeviceSet] = defaultdict(int)
        self.tainted: dict[tuple[Taint, str], DeviceSet] = defaultdict(int)
        """By the taint, and the DeviceTaintRule that sets it, if one does."""
        self.doubts: dict[str, DeviceSet] = defaultdict(int)
        self.shareable = 0
        """Those that may serve several claims at once."""
        self.unsettled_pools: list[tuple[str, list[Reach], bool]] = []
        """A sentence, the pool's nodes, and whether it troubles more than requests for all devices."""
        self._in_pool: dict[tuple[str, str], range] = {}
        self._pools = pools_of(slices)
        for key, pool in self._pools.items():
            self._add_pool(key, pool)
        self.all: DeviceSet = (1 << len(self.published)) - 1
        self._alike: dict[frozenset[str] | None, Alike] = {}
        self._by_value: dict[str, dict[Attribute, DeviceSet]] = {}
        self._meeting: dict[str, Selected] = {}
        for rule in rules.values():
            self._apply(rule)

    def members(self, devices: DeviceSet) -> Iterator[Published]:
        while devices:
            yield self.published[(devices & -devices).bit_length() - 1]
            devices &= devices - 1

    def named(self, devices: Iterable[tuple[str, str, str]]) -> DeviceSet:
        return union(1 << position for each in devices for position in self._positions.get(each, ()))

    @cached_property
    def _positions(self) -> Mapping[tuple[str, str, str], Sequence[int]]:
        found = defaultdict(list)
        for position, (driver, pool, device) in enumerate(self.published):
            found[driver, pool, device.name].append(position)
        return found

    def affordable(self, selectors: Iterable[str]) -> set[str]:
        """The first of them, as far as `MOST_COST` goes. Costs are counted, so that answers repeat."""
        left, chosen = MOST_COST, set()
        for selector in dict.fromkeys(selectors):
            if (left := left - _TO_PARSE_A_CHARACTER * len(selector)) < 0:
                break
            if (left := left - self._cost(selector)) < 0:
                break
            chosen.add(selector)
        return chosen

    def select(self, selectors: Sequence[str], affordable: set[str], among: DeviceSet) -> Selected:
        """As the allocator does, each selector is tried only on the devices that met the earlier ones."""
        found = Selected(among)
        for selector in selectors:
            left = found.devices
            if not left:
                break
            step = Selected(left, left, "may cost too much to evaluate")
            if selector in affordable:
                step = kept(self._meeting, 256, selector, self._evaluate)
            found = Selected(
                left & step.devices,
                found.unsure | left & step.unsure,
                found.why_unsure or (step.why_unsure if left & step.unsure else ""),
                found.failing | left & step.failing,
                found.failure if found.failing else step.failure,
            )
        return found

    def _cost(self, selector: str) -> int:
        if not self.published:
            return 0
        from exporter.rules.framework.devices.cel import compiled  # The library is large.

        if isinstance(program := compiled(selector), str):
            return 0
        return _TO_SORT_A_DEVICE * len(self.published) + program.cost * len(self.alike(program.names))

    def _evaluate(self, selector: str) -> Selected:
        from exporter.rules.framework.devices.cel import Failure, compiled, evaluate

        if isinstance(program := compiled(selector), str):
            return Selected(self.all, self.all, program)
        met, unsure, failing, error = list[int](), list[int](), list[int](), ""
        for (driver, attributes), positions in self.alike(program.names).items():
            verdict = evaluate(selector, driver, attributes)
            if isinstance(verdict, Failure):
                failing += positions
                error = error or verdict.message
            elif verdict is not False:
                met += positions
                unsure += () if verdict else positions
        why = "has a result that is not known for some devices"
        return Selected(self.as_set(met), self.as_set(unsure), why, self.as_set(failing), (selector, error))

    def as_set(self, positions: Iterable[int]) -> DeviceSet:
        bits = bytearray(len(self.published) // 8 + 1)
        for position in positions:
            bits[position >> 3] |= 1 << (position & 7)
        return int.from_bytes(bits, "little")

    def alike(self, names: frozenset[str] | None) -> Alike:
        """By the attributes that have these names, or else by all."""
        return kept(self._alike, 16, names, self._sort)

    def _sort(self, names: frozenset[str] | None) -> Alike:
        alike: dict[tuple[str, tuple[Attribute, ...]], list[int]] = defaultdict(list)
        for pool, positions in zip(self._pools.values(), self._in_pool.values(), strict=True):
            for key, own in pool.alike(names).items():
                alike[key] += map(positions.__getitem__, own)
        return dict(alike)

    def by_value(self, qualified: str) -> dict[Attribute, DeviceSet]:
        """The devices with each value of an attribute, which is named `domain/name`."""
        return kept(self._by_value, 4, qualified, self._sort_by_value)

    def _sort_by_value(self, qualified: str) -> dict[Attribute, DeviceSet]:
        domain, _, name = qualified.rpartition("/")
        found: dict[Attribute, DeviceSet] = defaultdict(int)
        for (_, attributes), positions in self.alike(frozenset([name])).items():
            for each in attributes:
                if each.domain == domain and each.type != "quantity":
                    found[each] |= union(1 << position for position in positions)
        return dict(found)

    def _add_pool(self, key: tuple[str, str], pool: ResourcePool) -> None:
        first = len(self.published)
        self.published += pool.published
        self._in_pool[key] = range(first, len(self.published))
        for reach, devices in pool.by_reach.items():
            self.by_reach[reach] |= devices << first
        for taint, devices in pool.tainted.items():
            self.tainted[taint, ""] |= devices << first
        for doubt, devices in pool.doubts.items():
            self.doubts[doubt] |= devices << first
        self.shareable |= pool.shareable << first
        if pool.unsettled:
            self.unsettled_pools.append(pool.unsettled)

    def _apply(self, rule: DeviceTaintRule) -> None:
        device_class = self.classes.get(rule.device_class)
        if rule.taint is None or (rule.device_class and not device_class):
            return
        among = self.as_set(
            position
            for (driver, pool), positions in self._in_pool.items()
            if rule.driver in {"", driver} and rule.pool in {"", pool}
            for position in positions
            if rule.device in {"", self.published[position].device.name}
        )
        selectors = (*(device_class.selectors if device_class else ()), *rule.selectors)
        found = self.select(selectors, self.affordable(selectors), among)
        unsure = found.devices & (self.all if rule.unmodelled else found.unsure)
        self.tainted[rule.taint, rule.name] |= found.devices & ~unsure
        self.doubts[f"Which devices the DeviceTaintRule {rule.name} taints is not known."] |= unsure


_inventory = cache_last(Inventory)


def inventory_of(cluster: Cluster) -> Inventory | None:
    """`None` unless every class and slice is known."""
    if not (cluster.is_read(DeviceClass) and cluster.is_read(ResourceSlice)):
        return None
    found = _inventory(cluster.all(ResourceSlice), cluster.all(DeviceClass), cluster.all(DeviceTaintRule))
    return found if found.is_whole else None
