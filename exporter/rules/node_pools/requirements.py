"""Karpenter's requirements: for each label, the set of values that a new node may have."""

import math
import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

from exporter.model.labels import HOSTNAME, PLATFORMS, RENAMED_LABELS, ZONE
from exporter.model.node_pools import INSTANCE_TYPE
from exporter.model.selectors import Requirement
from exporter.model.taints import whole_number
from exporter.rules.node_pools import ec2

_CSI_ZONE = re.compile(r"topology\.[\w.-]+/zone")
_OF_A_PROVIDER = re.compile(
    r"karpenter\.(?!sh/)[\w.-]+/.+|topology\.k8s\.aws/zone-id|node\.kubernetes\.io/windows-build"
    r"|eks\.amazonaws\.com/(?:instance-.+|compute-type)"
    r"|kubernetes\.azure\.com/(?:cluster|mode|scalesetpriority|priority|os-sku.*|sku-.+|fips_enabled)"
)
_BOUNDS = {"Gt": (1, 0), "Gte": (0, 0), "Lt": (-1, 1), "Lte": (0, 1)}


class Values(NamedTuple):
    listed: frozenset[str] = frozenset()
    complement: bool = True
    """Every value but those listed."""
    bounds: tuple[float, float] = (-math.inf, math.inf)
    may_be_absent: bool = True

    def has(self, value: str) -> bool:
        if (value in self.listed) == self.complement:
            return False
        if self.bounds == ANY.bounds:
            return True
        number = whole_number(value)
        return number is not None and self.bounds[0] <= number <= self.bounds[1]

    def both(self, other: "Values") -> "Values":
        absent = self.may_be_absent and other.may_be_absent
        if self.complement and other.complement:
            bounds = max(self.bounds[0], other.bounds[0]), min(self.bounds[1], other.bounds[1])
            return Values(self.listed | other.listed, True, bounds, absent)
        finite, rest = (other, self) if self.complement else (self, other)
        return Values(frozenset(filter(rest.has, finite.listed)), False, may_be_absent=absent)

    @property
    def is_possible(self) -> bool:
        return self.may_be_absent or self.example() is not None

    @property
    def only(self) -> str | None:
        if self.complement:
            return str(int(self.bounds[0])) if self.bounds[0] == self.bounds[1] else None
        return min(self.listed) if len(self.listed) == 1 else None

    def example(self) -> str | None:
        """`None` if the label must be absent."""
        if not self.complement:
            return min(self.listed, default=None)
        least, most = self.bounds
        start = int(least if least > -math.inf else min(0, most - len(self.listed)))
        return next(filter(self.has, map(str, range(start, start + len(self.listed) + 1))), None)


ANY, _PRESENT, _ABSENT = Values(), Values(may_be_absent=False), Values(complement=False)


def one_of(values: Iterable[str]) -> Values:
    return Values(frozenset(values), complement=False, may_be_absent=False)


_ON_EVERY_NODE = {
    **dict.fromkeys([HOSTNAME, ZONE, "topology.kubernetes.io/region", INSTANCE_TYPE], _PRESENT),
    **{f"kubernetes.io/{name}": one_of(values) for name, values in PLATFORMS.items()},
    "karpenter.sh/capacity-type": one_of(["on-demand", "spot", "reserved"]),
}


@lru_cache(maxsize=256)
def normalized(key: str) -> str:
    """Karpenter and its providers take the old keys, and the storage drivers' zone labels, as aliases."""
    if _CSI_ZONE.fullmatch(key):
        return ZONE
    return RENAMED_LABELS.get(key, key) if "beta." in key else key


def is_well_known(key: str) -> bool:
    """Such a label comes from the instance type or its offering, so a pool need not define it."""
    return key in _ON_EVERY_NODE or bool(_OF_A_PROVIDER.fullmatch(key))


def bear_on_each_other(one: str, other: str) -> bool:
    one, other = normalized(one), normalized(other)
    return one == other or (ec2.is_from_the_name(one) and ec2.is_from_the_name(other))


def undefined(key: str) -> Values:
    """What a pool allows of a label that it does not mention."""
    return _ON_EVERY_NODE.get(key) or (ANY if is_well_known(key) else _ABSENT)


def values_of(requirement: Requirement) -> Values:
    key, operator, values, is_field = requirement
    if is_field or (key == HOSTNAME and operator == "In"):
        return one_of(())
    if operator in _BOUNDS and len(values) == 1 and (number := whole_number(values[0])) is not None:
        offset, is_upper = _BOUNDS[operator]
        return _PRESENT._replace(
            bounds=(-math.inf, number + offset) if is_upper else (number + offset, math.inf)
        )
    by_operator = {"NotIn": Values(frozenset(values)), "Exists": _PRESENT, "DoesNotExist": _ABSENT}
    return by_operator.get(operator) or one_of(values if operator == "In" else ())


def by_key(requirements: Iterable[Requirement]) -> dict[str, Values]:
    allowed: dict[str, Values] = {}
    for each in requirements:
        key = normalized(each.key)
        allowed[key] = allowed.get(key, _ON_EVERY_NODE.get(key, ANY)).both(values_of(each))
    return allowed


def narrowed(
    allowed: Mapping[str, Values], wanted: Iterable[Requirement], min_values: Mapping[str, int]
) -> tuple[dict[str, Values], list[Requirement]]:
    """What is left once the requirements that can be met are added, and those that cannot."""
    left, unmet = dict(allowed), []
    for each in wanted:
        key = normalized(each.key)
        both = (left.get(key) or undefined(key)).both(values_of(each))
        exists = not ec2.is_from_the_name(key) or ec2.may_exist(left | {key: both})
        if exists and both.is_possible and (both.complement or len(both.listed) >= min_values.get(key, 0)):
            left[key] = both
        else:
            unmet.append(each)
    return left, unmet
