"""Kubernetes' additions to CEL: quantities, semantic versions, and functions of lists and sets.

The library has no opaque types. So a quantity or a version is a map with one entry, in a form that is equal
for equal values.
"""

import re
from collections.abc import Callable, Iterator
from fractions import Fraction
from itertools import pairwise, product
from typing import Any

from cel_expr_python import cel
from cel_expr_python.ext import ext_bindings, ext_optional, ext_strings

from exporter.errors import PastLimitError
from exporter.model.quantities import parse_quantity

UNSURE = "not modelled"
"""The error of a function whose true result is not known."""
_Opaque = dict[str, str]
_NUMBER = r"(0|[1-9]\d{0,18})"
_SEMVER = re.compile(rf"{_NUMBER}\.{_NUMBER}\.{_NUMBER}(?:-([0-9A-Za-z.-]+))?(?:\+[0-9A-Za-z.-]+)?", re.ASCII)


def quantity(text: str) -> _Opaque:
    try:
        thousandths = parse_quantity(text)
    except PastLimitError:
        raise ValueError(UNSURE) from None
    if thousandths != -parse_quantity(text[1:] if text.startswith("-") else f"-{text.removeprefix('+')}"):
        raise ValueError(UNSURE)  # It was rounded.
    return {"quantity": str(thousandths)}


def semver(text: str, normalize: bool = False) -> _Opaque:
    if normalize and (
        short := re.fullmatch(r"v?(\d{1,18})(?:\.(\d{1,18})(?:\.(\d{1,18})([-+].*)?)?)?", text)
    ):
        text = ".".join(str(int(part or 0)) for part in short.groups()[:3]) + (short[4] or "")
    if not _SEMVER.fullmatch(text):
        raise ValueError(f"not a semantic version: {text[:40]!r}")
    return {"version": text.partition("+")[0]}


def _parses(parse: Callable[..., object], *arguments: object) -> bool:
    try:
        return bool(parse(*arguments))
    except ValueError as error:
        if str(error) == UNSURE:
            raise
        return False


def _amount(value: _Opaque | int) -> Fraction:
    if isinstance(value, int):
        return Fraction(value)
    if "quantity" not in value:
        raise ValueError("no such overload: that is not a quantity")
    return Fraction(int(value["quantity"]), 1000)


def _version(value: _Opaque) -> tuple[Any, ...]:
    """In semver's order: a pre-release comes before its release, and a number in it before a word."""
    if not (parts := _SEMVER.fullmatch(value.get("version", ""))):
        raise ValueError("no such overload: that is not a version")
    words = [(0, int(each)) if each.isdecimal() else (1, each) for each in (parts[4] or "").split(".")]
    return *map(int, parts.groups()[:3]), not parts[4], words


def _compare(one: _Opaque, other: _Opaque) -> int:
    order: Callable[[_Opaque], Any] = _version if "version" in one else _amount
    return int(order(one) > order(other)) - int(order(one) < order(other))


def _sum(one: _Opaque, other: _Opaque | int, sign: int) -> _Opaque:
    return {"quantity": str((_amount(one) + sign * _amount(other)) * 1000)}


def _as_integer(value: _Opaque) -> int:
    """Whether Kubernetes takes a very large quantity for an integer depends on how it was written."""
    if abs(amount := _amount(value)) >= 1 << 40 or amount.denominator != 1:
        raise ValueError(UNSURE)
    return int(amount)


def _alike(*lists: list[Any]) -> list[Any]:
    """The first list. Python and CEL agree on comparisons only among numbers, or among strings."""
    types = {type(item) for items in lists for item in items}
    if not (types <= {int, float} or types <= {str}):
        raise ValueError(UNSURE)
    return lists[0]


def _position(items: list[Any], item: object, which: Callable[..., int]) -> int:
    return which((at for at, each in enumerate(_alike(items, [item])) if each == item), default=-1)


_FUNCTIONS: dict[str, Callable[..., object]] = {
    "quantity(string)": quantity,
    "isQuantity(string)": lambda text: _parses(quantity, text),
    "semver(string)": semver,
    "semver(string,bool)": semver,
    "isSemver(string)": lambda text: _parses(semver, text),
    "isSemver(string,bool)": lambda text, normalize: _parses(semver, text, normalize),
    ".compareTo(map,map)": _compare,
    ".isGreaterThan(map,map)": lambda one, other: _compare(one, other) > 0,
    ".isLessThan(map,map)": lambda one, other: _compare(one, other) < 0,
    ".add(map,map|int)": lambda one, other: _sum(one, other, 1),
    ".sub(map,map|int)": lambda one, other: _sum(one, other, -1),
    ".sign(map)": lambda value: _compare(value, quantity("0")),
    "sign(map)": lambda value: _compare(value, quantity("0")),
    ".isInteger(map)": lambda value: _amount(value).denominator == 1 and _as_integer(value) is not None,
    ".asInteger(map)": _as_integer,
    ".asApproximateFloat(map)": lambda value: float(_amount(value)),
    ".major(map)": lambda value: _version(value)[0],
    ".minor(map)": lambda value: _version(value)[1],
    ".patch(map)": lambda value: _version(value)[2],
    ".isSorted(list)": lambda items: all(one <= other for one, other in pairwise(_alike(items))),
    ".sum(list)": lambda items: sum(_alike(items, [0])),
    ".min(list)": lambda items: min(_alike(items)),
    ".max(list)": lambda items: max(_alike(items)),
    ".indexOf(list,string|int|double|bool|map|list)": lambda items, item: _position(items, item, min),
    ".lastIndexOf(list,string|int|double|bool|map|list)": lambda items, item: _position(items, item, max),
    "sets.contains(list,list)": lambda one, other: set(_alike(one, other)) >= set(other),
    "sets.intersects(list,list)": lambda one, other: not set(_alike(one, other)).isdisjoint(other),
    "sets.equivalent(list,list)": lambda one, other: set(_alike(one, other)) == set(other),
}
"""A leading dot marks a method of its first argument."""


def _declarations() -> Iterator[cel.FunctionDecl]:
    overloads: dict[str, list[cel.Overload]] = {}
    for signature, function in _FUNCTIONS.items():
        name, *parameters = re.split(r"[(,]", signature.removesuffix(")"))
        for names in product(*(each.split("|") for each in parameters)):
            types = [getattr(cel.Type, each.upper()) for each in names]
            overload = cel.Overload(f"{name}{names}", cel.Type.DYN, types, name.startswith("."), function)
            overloads.setdefault(name.removeprefix("."), []).append(overload)
    return (cel.FunctionDecl(name, each) for name, each in overloads.items())


_EXTENSIONS = [ext_bindings.ExtBindings(), ext_optional.ExtOptional(), ext_strings.ExtStrings()]
# The library's compiler refuses a second declaration of indexOf, which its runtime takes.
PARSER = cel.NewEnv(extensions=_EXTENSIONS)
RUNTIME = cel.NewEnv(
    variables={"device": cel.Type.DYN}, extensions=_EXTENSIONS, functions=list(_declarations())
)
