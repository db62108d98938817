"""Kubernetes quantities, as whole thousandths of their unit."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import lru_cache

from exporter.errors import PastLimitError

_QUANTITY = re.compile(r"([+-]?(?:\d+\.?\d*|\.\d+))(?:[eE]([+-]?\d{1,3})|([KMGTPE]i|[numkMGTPE])?)")
_BINARY = {f"{prefix}i": 1024**power for power, prefix in enumerate("KMGTPE", start=1)}
_POWERS_OF_TEN = {"n": -9, "u": -6, "m": -3, "k": 3, "M": 6, "G": 9, "T": 12, "P": 15, "E": 18}
_LARGEST = 1000 << 63
_TOO_FEW_BYTES = 1000 << 20

AmountPairs = tuple[tuple[str, int], ...]
Amounts = Mapping[str, int]
"""Resource name to thousandths of its unit, so that every quantity is a whole number."""


@lru_cache(maxsize=1024)
def parse_quantity(text: str) -> int:
    if len(text) > 64:
        raise PastLimitError("over 64 digits in a quantity")
    match = _QUANTITY.fullmatch(text)
    if not match:
        raise ValueError(f"not a quantity: {text[:40]!r}")
    number, exponent, suffix = match.groups()
    whole, _, decimals = number.partition(".")
    digits = int(whole + decimals) * _BINARY.get(suffix, 1)
    power = int(exponent or _POWERS_OF_TEN.get(suffix, 0)) + 3 - len(decimals)
    amount = int(digits * 10**power if power >= 0 else -(-digits // 10**-power))  # Rounded up.
    if abs(amount) > _LARGEST:
        raise PastLimitError("a quantity over 8Ei")
    return amount


def format_quantity(resource: str, thousandths: int) -> str:
    """For people: bytes are rounded to two decimals of a binary unit."""
    if is_bytes(resource):
        for suffix, size in reversed(_BINARY.items()):
            if abs(thousandths) >= size * 1000:
                return f"{round(thousandths / size / 1000, 2):g}{suffix}"
    for suffix in "TGM":
        if thousandths and not thousandths % (size := 10 ** (_POWERS_OF_TEN[suffix] + 3)):
            return f"{thousandths // size}{suffix}"
    return f"{thousandths}m" if thousandths % 1000 else str(thousandths // 1000)


def exact_quantity(resource: str, thousandths: int) -> str:
    """For the API server: nothing is rounded."""
    for suffix, size in reversed(_BINARY.items()) if thousandths and is_bytes(resource) else ():
        if not thousandths % (size * 1000):
            return f"{thousandths // (size * 1000)}{suffix}"
    return format_quantity("", thousandths)


def bytes_meant(resource: str, thousandths: int) -> int | None:
    """The amount with Mi in place of m, if it is a fraction of a byte, and so surely a typo."""
    is_typo = is_bytes(resource) and thousandths % 1000 and thousandths < _TOO_FEW_BYTES
    return thousandths * 1000 * _BINARY["Mi"] if is_typo else None


def unit_hint(resource: str, thousandths: int) -> str:
    """Words to follow an amount of bytes that is too small to be meant."""
    if bytes_meant(resource, thousandths):
        return f" ({thousandths / 1000:g} bytes: m stands for thousandths, and Mi for mebibytes)"
    is_tiny = is_bytes(resource) and 0 < thousandths < _TOO_FEW_BYTES
    has_no_unit = exact_quantity(resource, thousandths).isdecimal()
    return " (a number without a unit is bytes)" if is_tiny and has_no_unit else ""


def is_bytes(resource: str) -> bool:
    """Goes by part of the name, because a quota adds a prefix, as in `limits.memory`."""
    return resource.endswith(("memory", "storage")) or "hugepages-" in resource


def amounts(quantities: Mapping[str, str] | None) -> dict[str, int]:
    return {name: parse_quantity(text) for name, text in quantities.items()} if quantities else {}


def total_of(resources: Iterable[Iterable[tuple[str, int]]]) -> Counter[str]:
    total: Counter[str] = Counter()
    for each in resources:
        total.update(dict(each))
    return total


def is_extended(resource: str) -> bool:
    return "/" in resource and "kubernetes.io/" not in resource
