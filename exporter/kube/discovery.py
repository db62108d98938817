"""Discovery: which API groups the server serves, and in which versions."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable

import msgspec

KEPT_FOR = 15
"""Seconds. A CRD that is installed later goes unnoticed for up to twice as long."""


class _Version(msgspec.Struct, rename="camel"):
    group_version: str


class _Group(msgspec.Struct, rename="camel"):
    name: str
    versions: list[_Version]
    preferred_version: _Version


class _Groups(msgspec.Struct):
    groups: list[_Group]


class Discovery:
    """One request serves every optional kind in every namespace."""

    def __init__(self) -> None:
        self._versions: dict[str, tuple[str, ...]] = {}
        self._read_at = -math.inf
        self._turn = asyncio.Lock()

    async def versions(self, group: str, get: Callable[[str], Awaitable[bytes]]) -> tuple[str, ...]:
        """Each as an object's `apiVersion`, the preferred one first. Empty if the group is not served."""
        async with self._turn:
            if time.monotonic() - self._read_at >= KEPT_FOR:
                groups = msgspec.json.decode(await get("/apis"), type=_Groups).groups
                self._versions = {each.name: _by_preference(each) for each in groups}
                self._read_at = time.monotonic()
        return self._versions.get(group, ())

    def forget(self) -> None:
        self._read_at = -math.inf


def _by_preference(group: _Group) -> tuple[str, ...]:
    return tuple(dict.fromkeys(each.group_version for each in (group.preferred_version, *group.versions)))
