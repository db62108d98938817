"""Checks a manifest's fields and their types, against the models that the client library has of the API."""

import pkgutil
from collections.abc import Iterator
from functools import cache
from importlib import import_module

import exporter.kube.access.library  # noqa: F401  Keeps the models that are not needed from being loaded.
from exporter.kube.kinds import is_built_in
from exporter.model.manifests import Manifest, Path
from exporter.model.quantities import parse_quantity
from exporter.model.spelling import meant_by

_MODELS = "kubernetes_asyncio.client.models"
_QUANTITIES = {"requests", "limits", "hard", "overhead", "podFixed", "capacity", "allocatable", "min", "max"}
_QUANTITIES |= {"default", "defaultRequest", "maxLimitRequestRatio"}
"""The fields that are maps of quantities."""
_QUANTITY = {"sizeLimit", "divisor"}
_MAP = "dict(str, "
_SCALARS: dict[str, tuple[type, str]] = {
    "str": (str, "a string, in quotes"),
    "int": (int, "a whole number"),
    "bool": (bool, "true or false"),
}

Fault = tuple[Path, str]


def check_schema(manifest: Manifest, *, strict: bool) -> None:
    """Unless it is `strict`, a field that the library does not know may be one of a newer release."""
    model = manifest.api_version.rpartition("/")[2].capitalize() + manifest.kind
    if is_built_in(manifest.group) and _fields_of(model):
        body = {name: value for name, value in manifest.body.items() if name != "status"}
        faults = _faults(body, model, (), strict)
    else:
        faults = _faults(manifest.body.get("metadata"), "V1ObjectMeta", ("metadata",), strict=False)
    for path, why in faults:
        raise manifest.invalid(path, why)


def _faults(value: object, expected: str, path: Path, strict: bool) -> Iterator[Fault]:
    if value is None:
        return
    if expected.startswith("list["):
        yield from _of_a_list(value, expected[5:-1], path, strict)
    elif expected.startswith(_MAP) or _fields_of(expected):
        yield from _of_a_map(value, expected, path, strict)
    elif expected in _SCALARS and type(value) is not _SCALARS[expected][0]:
        yield path, f"expected {_SCALARS[expected][1]}"


def _of_a_list(value: object, item_type: str, path: Path, strict: bool) -> Iterator[Fault]:
    if not isinstance(value, list):
        yield path, "expected a list"
        return
    for position, item in enumerate(value):
        if item is None and _fields_of(item_type):
            yield (*path, position), "is empty"
        yield from _faults(item, item_type, (*path, position), strict)


def _of_a_map(value: object, expected: str, path: Path, strict: bool) -> Iterator[Fault]:
    if not isinstance(value, dict):
        yield path, "expected a map"
        return
    fields = _fields_of(expected)
    for name, item in value.items():
        if fields.get(name) == "str" and name in _QUANTITY if fields else path[-1] in _QUANTITIES:
            yield from _not_a_quantity(item, (*path, name))
            value[name] = item.strip() if isinstance(item, str) else item  # As the API server does.
        elif inner := fields.get(name) if fields else expected[len(_MAP) : -1]:
            yield from _faults(item, inner, (*path, name), strict)
        elif strict:
            meant = meant_by(name[:100], tuple(fields))
            hint = f"did you mean {meant}?" if meant else "check its indentation, or use --no-strict-fields"
            yield (*path, name), f"unknown field: {hint}"


def _not_a_quantity(value: object, path: Path) -> Iterator[Fault]:
    try:
        if value is not None and parse_quantity(str(value).strip()) < 0:
            yield path, "must not be negative"
    except ValueError:
        yield path, "expected a quantity, such as 500m or 2Gi"


@cache
def _fields_of(model: str) -> dict[str, str]:
    """The type of each field. Empty if there is no such model."""
    if not (module := _modules().get(model.lower())):
        return {}
    found = getattr(import_module(f"{_MODELS}.{module}"), model, None)
    return {name: found.openapi_types[each] for each, name in found.attribute_map.items()} if found else {}


@cache
def _modules() -> dict[str, str]:
    names = (each.name for each in pkgutil.iter_modules(import_module(_MODELS).__path__))
    return {name.replace("_", ""): name for name in names}
