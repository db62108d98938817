"""The allocator's search for devices that meet all of a pod's claims on one node.

It gives a claim the benefit of every doubt: where something is not modelled, the search is made easier. So
its "no" is certain, and its "yes" is certain only without `doubts`.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import chain
from typing import NamedTuple

from exporter.model.devices import MOST_DEVICES, Attribute, ClaimSpec, Request
from exporter.model.taints import tolerates
from exporter.rules.framework.devices.inventory import Inventory, Selected
from exporter.rules.framework.devices.resource_pools import DeviceSet
from exporter.rules.framework.node_index import union

_MOST_REQUESTS, _MOST_ATTRIBUTES, _MOST_CHOSEN = 64, 4, 128
_STEPS, _STEPS_A_NODE = 10_000, 40


class TooHardError(Exception):
    """The search ran out of steps."""


class Option(NamedTuple):
    """A request, or one of its subrequests, with the devices that could meet it on any node."""

    claim: int
    request: Request
    of_class: Selected
    selected: Selected
    usable: DeviceSet
    """Those of `selected` whose taints it tolerates."""
    constraints: tuple[tuple[int, str], ...]
    """Each as its position in the claim, and its attribute."""
    unsure: DeviceSet

    @property
    def failing(self) -> DeviceSet:
        return self.of_class.failing | self.selected.failing


class Chosen(NamedTuple):
    option: Option
    device: DeviceSet


class _Partial(NamedTuple):
    chosen: tuple[Chosen, ...] = ()
    in_pod: DeviceSet = 0
    in_claim: DeviceSet = 0
    matching: tuple[tuple[tuple[int, str], DeviceSet], ...] = ()
    """For the constraints of the current claim that have a value, the devices with that value."""


class Demand:
    """The requests of the claims that are to be allocated together."""

    def __init__(self, inventory: Inventory, specs: Sequence[ClaimSpec]) -> None:
        self.inventory, self.doubts = inventory, list[str]()
        self.requests: list[list[Option]] = []
        every = [each for spec in specs for each in spec.alternatives]
        attributes = {each.match_attribute for spec in specs for each in spec.constraints}
        if len(every) > _MOST_REQUESTS or len(attributes) > _MOST_ATTRIBUTES:
            self.doubts.append("Its claims have more requests or constraints than are modelled.")
            return
        classes = filter(None, (inventory.classes.get(each.device_class) for each in every))
        affordable = inventory.affordable(
            chain(*(each.selectors for each in classes), *(each.selectors for each in every))
        )
        for position, spec in enumerate(specs):
            self.doubts += (f"Its claim's {field} is not modelled." for field in spec.unmodelled)
            for alternatives in spec.requests:
                options = [self._option(position, spec, each, affordable) for each in alternatives]
                if all(options):
                    self.requests.append(list(filter(None, options)))

    @property
    def options(self) -> list[Option]:
        return [option for request in self.requests for option in request]

    def _option(self, claim: int, spec: ClaimSpec, request: Request, affordable: set[str]) -> Option | None:
        """`None` leaves the request out of the search."""
        inventory, found = self.inventory, self.inventory.classes.get(request.device_class)
        self.doubts += (f"The {field} of its request is not modelled." for field in request.unmodelled)
        if found is None or set(request.unmodelled) - {"capacity"}:
            return None
        if found.unmodelled:
            self.doubts.append(f"The {found.unmodelled[0]} of the DeviceClass {found.name} is not modelled.")
            return None
        of_class = inventory.select(found.selectors, affordable, inventory.all)
        selected = inventory.select(request.selectors, affordable, of_class.devices)
        usable = selected.devices & ~union(
            devices
            for (taint, _), devices in inventory.tainted.items()
            if not any(tolerates(each, taint) for each in request.tolerations)
        )
        constraints = []
        for position, (attribute, _) in (c for c in enumerate(spec.constraints) if c[1].covers(request)):
            if any(each.type == "unknown" for each in inventory.by_value(attribute)):
                self.doubts.append(f"The type of the attribute {attribute} is not modelled.")
            else:
                constraints.append((position, attribute))
        unsure = of_class.unsure | selected.unsure | union(inventory.doubts.values())
        unsure = selected.devices & (inventory.all if request.unmodelled else unsure)
        return Option(claim, request, of_class, selected, usable, tuple(constraints), unsure)

    def doubts_among(self, devices: DeviceSet) -> Iterator[str]:
        """What is not known about those of `devices` that a request might get."""
        yield from self.doubts
        for option in self.options:
            own = option.selected.devices & devices
            for each in option.of_class, option.selected:
                if own & each.unsure:
                    yield f"A selector for {option.request.device_class} {each.why_unsure}."
            yield from (doubt for doubt, doubtful in self.inventory.doubts.items() if own & doubtful)


def demand_of(inventory: Inventory, specs: tuple[ClaimSpec, ...]) -> Demand:
    return _cache_for(inventory)(specs)


@lru_cache(maxsize=1)
def _cache_for(inventory: Inventory) -> Callable[[tuple[ClaimSpec, ...]], Demand]:
    """One cache for all inventories would keep the old ones in memory."""
    return lru_cache(maxsize=64)(partial(Demand, inventory))


class Search:
    """Depth first and in the allocator's order, except that it never tries two devices that are alike."""

    def __init__(self, inventory: Inventory, requests: Sequence[Sequence[Option]]) -> None:
        self._inventory, self._requests, self._steps = inventory, requests, _STEPS
        options = [option for request in requests for option in request]
        self._values = {name: inventory.by_value(name) for each in options for _, name in each.constraints}
        self._having = {name: union(values.values()) for name, values in self._values.items()}
        self._telling = {devices for each in options for devices in (each.usable, each.selected.devices)}
        self._reach = self._free = 0
        plain = [
            each
            for each in options
            if each.request.number and not (each.constraints or each.request.admin_access)
        ]
        self._only = plain[0] if len(plain) == len(options) == 1 else None

    def may_succeed_on(self, reach: DeviceSet, taken: DeviceSet) -> bool:
        if only := self._only:  # The usual claim, for which counting is enough.
            free = only.usable & reach & (~taken | self._inventory.shareable)
            return (only.request.number or 0) <= min(free.bit_count(), MOST_DEVICES)
        try:
            return self.on(reach, taken) is not None
        except TooHardError:
            return True

    def on(self, reach: DeviceSet, taken: DeviceSet = 0) -> tuple[Chosen, ...] | None:
        """`reach` is the devices that a node can use. Raises `TooHardError`."""
        self._reach, self._free = reach, reach & (~taken | self._inventory.shareable)
        self._steps = max(self._steps, 0) + _STEPS_A_NODE
        return self._meet(0, _Partial())

    def _meet(self, position: int, so_far: _Partial) -> tuple[Chosen, ...] | None:
        if position == len(self._requests):
            return so_far.chosen
        for option in self._requests[position]:
            self._step(so_far)
            if so_far.chosen and so_far.chosen[-1].option.claim != option.claim:
                so_far = _Partial(so_far.chosen, so_far.in_pod)
            number = option.request.number
            if number is None:  # All of them, and at least one.
                there = option.selected.devices & self._reach
                number = 1 if there & option.unsure else max(1, there.bit_count())
            if number + so_far.in_claim.bit_count() <= MOST_DEVICES:
                found = self._choose(position, option, self._candidates(option, so_far), number, so_far)
                if found is not None:
                    return found
        return None

    def _candidates(self, option: Option, so_far: _Partial) -> DeviceSet:
        is_admin = option.request.admin_access
        open_ = self._reach & ~so_far.in_claim if is_admin else self._free & ~so_far.in_pod
        devices = option.usable & (open_ | self._reach & self._inventory.shareable)
        matching = dict(so_far.matching)
        for constraint in option.constraints:
            devices &= matching.get(constraint, self._having[constraint[1]])
        return devices

    def _choose(
        self, position: int, option: Option, candidates: DeviceSet, number: int, so_far: _Partial
    ) -> tuple[Chosen, ...] | None:
        if not number:
            return self._meet(position + 1, so_far)
        while candidates.bit_count() >= number:
            self._step(so_far)
            device, rest, matching = candidates & -candidates, candidates, dict(so_far.matching)
            for constraint in option.constraints:
                matching[constraint] = self._with_its_value(constraint[1], device)
                rest &= matching[constraint]
            chosen = (*so_far.chosen, Chosen(option, device))
            after = _Partial(
                chosen, so_far.in_pod | device, so_far.in_claim | device, tuple(matching.items())
            )
            if (found := self._choose(position, option, rest & ~device, number - 1, after)) is not None:
                return found
            candidates &= ~self._like(device, so_far)
        return None

    def _with_its_value(self, qualified: str, device: DeviceSet) -> DeviceSet:
        """For a device that lacks the attribute: those that lack it too."""
        values: dict[Attribute, DeviceSet] = self._values[qualified]
        attributes = self._inventory.published[device.bit_length() - 1].device.attributes
        return next((values[each] for each in attributes if each in values), ~self._having[qualified])

    def _like(self, device: DeviceSet, so_far: _Partial) -> DeviceSet:
        """The devices that nothing tells from this one, and that would therefore fail in its place too."""
        alike = self._reach
        for each in (*self._telling, self._free, self._inventory.shareable, so_far.in_pod, so_far.in_claim):
            alike &= each if each & device else ~each
        for name in self._values:
            alike &= self._with_its_value(name, device)
        self._steps -= len(self._telling) // 8
        return alike

    def _step(self, so_far: _Partial) -> None:
        self._steps -= 1
        if self._steps < 0 or len(so_far.chosen) > _MOST_CHOSEN:
            raise TooHardError
