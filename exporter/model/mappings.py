"""Comparing two states of a store."""

from collections.abc import Mapping
from typing import TypeVar

K = TypeVar("K")


def differing(old: Mapping[K, object] | None, new: Mapping[K, object] | None) -> set[K]:
    """The keys that were added, removed or changed. Only the changed values are hashed."""
    return set() if old is new else {key for key, _ in (old or {}).items() ^ (new or {}).items()}
