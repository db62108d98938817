"""Reads that may fail, and that several questions share."""

import asyncio
from collections.abc import Hashable
from typing import Any, TypeVar

from exporter.kube import queries
from exporter.kube.api import ApiError, unread_note
from exporter.kube.kinds import Kind
from exporter.kube.queries import Query
from exporter.kube.reader import Reader
from exporter.model.references import Reference

T = TypeVar("T")
_AT_ONCE = 6


class SharedReads:
    """Each list and object is read once, however many questions need it."""

    def __init__(self, reader: Reader) -> None:
        self.reader, self._turns = reader, asyncio.Semaphore(_AT_ONCE)
        self._lists: dict[Hashable, dict[str, Any] | ApiError] = {}
        self._objects: dict[Reference, bytes | None] = {}
        self._locks: dict[Hashable, asyncio.Lock] = {}

    async def get(self, reference: Reference) -> bytes | None:
        async with self._locks.setdefault(reference, asyncio.Lock()), self._turns:
            if reference not in self._objects:
                self._objects[reference] = await self.reader.get(reference)
        return self._objects[reference]

    async def list(self, query: Query[T], namespace: str, most_requests: int) -> dict[str, T] | ApiError:
        key = query, namespace
        async with self._locks.setdefault(key, asyncio.Lock()), self._turns:
            if key not in self._lists:
                try:
                    self._lists[key] = await self.reader.limited(most_requests).list(query, namespace)
                except ApiError as error:
                    self._lists[key] = error
        return self._lists[key]


class Reads:
    """The reads for one workload. A read that fails gives `None`, and leaves a note in `unread`."""

    def __init__(self, shared: SharedReads) -> None:
        self.shared, self.reader = shared, shared.reader
        self.unread: dict[str, str] = {}
        """A note on each failed read, by the kind's plural. Those that matter become doubts."""

    async def get(self, reference: Reference) -> bytes | None:
        try:
            if body := await self.shared.get(reference):
                return body
            where = "in the dump" if self.reader.is_dump else "there"
            self.unread.setdefault("objects", f"The {reference.kind} {reference.name} is not {where}.")
        except ApiError as error:
            self.unread.setdefault("objects", unread_note(f"get {reference.kind.lower()}s", error))
        return None

    async def list(
        self, query: Query[T], namespace: str = "", *, under: str = "", most_requests: int = 80
    ) -> dict[str, T] | None:
        found = await self.shared.list(query, namespace, most_requests)
        if not isinstance(found, ApiError):
            return found
        where = " in all namespaces" if query.kind.namespaced and not namespace else ""
        self.unread[under or query.kind.plural] = unread_note(f"list {query.kind.plural}{where}", found)
        return None

    async def all(self, kind: Kind, namespace: str = "", *, needed: object = True) -> dict[str, Any]:
        """Empty if it is not needed, or could not be read."""
        if not needed:
            return {}
        return await self.list(queries.query(kind), namespace if kind.is_read_by_namespace else "") or {}
