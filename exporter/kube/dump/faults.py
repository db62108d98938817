"""Finds the field for which a decoder refuses an object."""

import json
from collections.abc import Callable, Collection
from typing import Any

from pydantic import ValidationError

_MOST_TRIES, _MOST_BYTES, _MOST_KEYS = 300, 4 << 20, 40
"""Each try decodes the whole object again. So a large one gets fewer, and a long list is named as a whole."""

Decode = Callable[[bytes], object]
Path = list[str | int]


def error_of(decode: Decode, body: bytes) -> ValueError | None:
    try:
        decode(body)
    except ValueError as error:
        return error
    return None


def path_to(error: ValueError, decode: Decode, body: bytes) -> Path:
    """Empty if the fault is the whole object's."""
    try:
        whole, tries = json.loads(body), min(_MOST_TRIES, _MOST_BYTES // len(body))
        return _stated_path(error, whole) or _searched_path(error, decode, whole, tries)
    except (ValueError, RecursionError):
        return []


def _stated_path(error: ValueError, whole: Any) -> Path:
    """As much of pydantic's path as the object has. It also has the names of a union's types."""
    path: Path = []
    value = whole
    for key in error.errors()[0]["loc"] if isinstance(error, ValidationError) else ():
        if key not in _keys(value):
            return [*path, key] if _is_about_a_missing_field(error) else path
        path.append(key)
        value = value[key]
    return path


def _searched_path(error: ValueError, decode: Decode, whole: Any, tries: int) -> Path:
    """Other errors do not say where they arose. So this descends into the field without which they do not."""
    path: Path = []
    value, untried = whole, iter(_keys(whole))
    for _ in range(tries):
        if len(_keys(value)) > _MOST_KEYS or (key := next(untried, None)) is None:
            break
        other = error_of(decode, json.dumps(_without(whole, [*path, key])).encode())
        if other is None or (str(other) != str(error) and not _is_about_a_missing_field(other)):
            path.append(key)
            value = value[key]
            untried = iter(_keys(value))
    return path


def _without(value: Any, path: Path) -> Any:
    """A copy. An object at the path is emptied and not removed, because it may be required."""
    key, copy = path[0], value.copy()
    if path[1:]:
        copy[key] = _without(value[key], path[1:])
    elif isinstance(value[key], dict):
        copy[key] = {}
    else:
        del copy[key]
    return copy


def _is_about_a_missing_field(error: ValueError) -> bool:
    return isinstance(error, ValidationError) and error.errors()[0]["type"] == "missing"


def _keys(value: object) -> Collection[str | int]:
    return value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
