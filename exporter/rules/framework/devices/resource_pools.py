"""A driver's pool of devices, which is worked out again only when its own ResourceSlices change."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypeVar

from exporter.model.devices import Attribute, Device, Reach, ResourceSlice
from exporter.model.nodes import Taint

K = TypeVar("K")
V = TypeVar("V")
DeviceSet = int
"""One bit for each device, in the order in which the allocator tries a pool's."""
Alike = Mapping[tuple[str, tuple[Attribute, ...]], Sequence[int]]
"""The devices' positions, by their driver and some of their attributes."""

_ONLY_RESTRICT = {"consumesCounters", "bindsToNode", "bindingConditions", "bindingFailureConditions"}
"""Fields that never let a device serve more claims than it would without them."""


class Published(NamedTuple):
    driver: str
    pool: str
    device: Device


class ResourcePool:
    """Its sets and positions count from its own first device."""

    __slots__ = ("_alike", "by_reach", "doubts", "published", "shareable", "slices", "tainted", "unsettled")

    def __init__(self, slices: list[ResourceSlice]) -> None:
        self.slices, (driver, name) = slices, (slices[0].driver, slices[0].pool)
        newest = max(each.generation for each in slices)
        current = [each for each in slices if each.generation == newest]
        reaches = list(dict.fromkeys(each.reach for each in current))
        # 1.34 looks for a newer generation only among the slices that the node can reach.
        lingering = [each for each in slices if each.generation < newest and each.reach not in reaches]
        self.published = [
            Published(driver, name, device)
            for each in (*current, *lingering)
            for device in each.devices or ()
        ]
        self.by_reach: dict[Reach, DeviceSet] = defaultdict(int)
        self.tainted: dict[Taint, DeviceSet] = defaultdict(int)
        self.doubts: dict[str, DeviceSet] = defaultdict(int)
        self.shareable = 0
        self._alike: dict[frozenset[str] | None, Alike] = {}
        for position, each in enumerate(self.published):
            self._add(each, 1 << position)

        names = [device.name for each in current for device in each.devices or ()]
        subject, expected = f"The pool {name} of {driver}", current[0].slice_count
        trouble, is_invalid = "", len(set(names)) < len(names)
        if is_invalid:
            trouble = f"{subject} is invalid: two of its devices have one name."
        elif len(current) != expected:
            # 1.34 allocates from an incomplete pool, and later releases do not.
            trouble = f"{subject} is incomplete: it has {len(current)} of its {expected} ResourceSlices."
        elif lingering:
            trouble = f"{subject} has ResourceSlices of an older generation."
        if trouble:
            self.doubts[trouble] = (1 << len(self.published)) - 1
        self.unsettled: tuple[str, list[Reach], bool] | None = None
        if trouble or reaches[1:]:
            why = trouble or f"{subject} spans nodes, so Kubernetes 1.34 takes it for incomplete."
            self.unsettled = why, [*reaches, *(each.reach for each in lingering)], is_invalid

    def _add(self, published: Published, bit: DeviceSet) -> None:
        device = published.device
        self.by_reach[device.reach] |= bit
        for taint in device.taints:
            self.tainted[taint] |= bit
        for field in device.unmodelled:
            self.doubts[f"The {field} of {published.driver}'s devices is not modelled."] |= bit
            self.shareable |= 0 if field in _ONLY_RESTRICT else bit

    def alike(self, names: frozenset[str] | None) -> Alike:
        """By the attributes that have these names, or else by all."""
        return kept(self._alike, 4, names, self._sort)

    def _sort(self, names: frozenset[str] | None) -> Alike:
        alike = defaultdict(list)
        for position, (driver, _, device) in enumerate(self.published):
            read = tuple([each for each in device.attributes if names is None or each.name in names])
            alike[driver, read].append(position)
        return alike


def kept(cache: dict[K, V], most: int, key: K, work: Callable[[K], V]) -> V:
    """`lru_cache` on a method would make a cycle, and keep each old object until a full collection."""
    if (found := cache.get(key)) is None:
        if len(cache) >= most:
            cache.clear()
        found = cache[key] = work(key)
    return found


_last: Mapping[tuple[str, str], ResourcePool] = {}


def pools_of(slices: Mapping[str, ResourceSlice]) -> Mapping[tuple[str, str], ResourcePool]:
    """By driver and name."""
    global _last
    members = defaultdict(list)
    for name in sorted(slices):
        members[slices[name].driver, slices[name].pool].append(slices[name])
    known = _last  # Another thread may replace it.
    pools = _last = {
        key: old if (old := known.get(key)) and old.slices == own else ResourcePool(own)
        for key, own in members.items()
    }
    return pools
