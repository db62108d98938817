"""What the name of an EC2 instance type says: g5.xlarge has the category g, the family g5, and so on."""

import re
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from exporter.model.node_pools import INSTANCE_TYPE

if TYPE_CHECKING:
    from exporter.rules.node_pools.requirements import Values

_LABEL = re.compile(r"(?:karpenter\.k8s\.aws|eks\.amazonaws\.com)/instance-(category|generation|family|size)")
_NAME = re.compile(r"(?P<family>(?P<category>[a-z]+)(?P<generation>\d+)[a-z0-9-]*)(?:\.(?P<size>[\w-]+))?")
_WITHOUT_ACCELERATORS, _WITH_NVIDIA = {"c", "m", "r", "t", "i", "x", "z"}, {"g", "p"}
_NVIDIA = "nvidia.com/gpu"
_ACCELERATORS = {_NVIDIA, "amd.com/gpu", "aws.amazon.com/neuron", "aws.amazon.com/neuroncore"}


def is_from_the_name(key: str) -> bool:
    return key == INSTANCE_TYPE or bool(_LABEL.fullmatch(key))


def may_exist(allowed: Mapping[str, "Values"]) -> bool:
    """False if each instance type, or each family, that is listed fails another of the requirements."""
    return all(any(_agrees(name, allowed) for name in names) for names in _listed(allowed))


def has_device(device: str, allowed: Mapping[str, "Values"], node_class: str) -> bool | None:
    """Whether some allowed category has such devices. `None` if the categories do not show that."""
    is_ec2 = node_class == "EC2NodeClass" or any(map(_LABEL.fullmatch, allowed))
    if device not in _ACCELERATORS or not is_ec2:
        return None
    known = [{_category(name) for name in names if _agrees(name, allowed)} for names in _listed(allowed)]
    known += [set(v.listed) for key, v in allowed.items() if _part(key) == "category" and not v.complement]
    if any(each <= _WITHOUT_ACCELERATORS for each in known):
        return False
    return (device == _NVIDIA and bool(known) and all(each & _WITH_NVIDIA for each in known)) or None


def _part(key: str) -> str:
    return found[1] if (found := _LABEL.fullmatch(key)) else ""


def _category(name: str) -> str:
    return found["category"] if (found := _NAME.fullmatch(name)) else ""


def _listed(allowed: Mapping[str, "Values"]) -> Iterator[frozenset[str]]:
    for key, values in allowed.items():
        if (key == INSTANCE_TYPE or _part(key) == "family") and values.listed and not values.complement:
            yield values.listed


def _agrees(name: str, allowed: Mapping[str, "Values"]) -> bool:
    parts = found.groupdict() if (found := _NAME.fullmatch(name)) else {}
    return all(values.has(part) for key, values in allowed.items() if (part := parts.get(_part(key))))
