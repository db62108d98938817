"""Reads that may fail, and that several questions share."""

import asyncio
from collections.abc import Hashable
from http import HTTPStatus
from typing import Any, TypeVar

from exporter.kube.api import ApiError
from exporter.kube.queries import Query
from exporter.kube.reader import Reader
from exporter.model.references import Reference

T = TypeVar("T")
_AT_ONCE = 6


class SharedReads:
    """Each list is read once, however many questions need it."""

    def __init__(self, store: Reader) -> None:
        self.store, self._turns = store, asyncio.Semaphore(_AT_ONCE)
        self._lists: dict[Hashable, dict[str, Any] | ApiError] = {}
        self._locks: dict[Hashable, asyncio.Lock] = {}

    async def get(self, reference: Reference) -> bytes | None:
        async with self._turns:
            return await self.store.get(reference)

    async def list(self, resource: Query[T], namespace: str, most_requests: int) -> dict[str, T] | ApiError:
        key = resource, namespace
        async with self._locks.setdefault(key, asyncio.Lock()), self._turns:
            if key not in self._lists:
                try:
                    self._lists[key] = await self.store.limited(most_requests).list(resource, namespace)
                except ApiError as error:  # A kind that this release does not serve has no objects.
                    self._lists[key] = {} if error.status == HTTPStatus.NOT_FOUND else error
        return self._lists[key]


class Reading:
    """One question's."""

    def __init__(self, shared: SharedReads) -> None:
        self.shared, self.store = shared, shared.store
        self.unread: dict[str, str] = {}
        """Why, by the kind's plural. A fix that depends on one of them is not checked."""

    async def get(self, reference: Reference) -> bytes | None:
        try:
            if body := await self.shared.get(reference):
                return body
            where = "in the dump" if self.store.is_dump else "there"
            self.unread.setdefault("objects", f"The {reference.kind} {reference.name} is not {where}.")
        except ApiError as error:
            self.unread.setdefault("objects", left_out(f"get {reference.kind.lower()}s", error))
        return None

    async def list(
        self, resource: Query[T], namespace: str = "", *, under: str = "", most_requests: int = 80
    ) -> dict[str, T] | None:
        found = await self.shared.list(resource, namespace, most_requests)
        if not isinstance(found, ApiError):
            return found
        where = " in all namespaces" if resource.namespaced and not namespace else ""
        self.unread[under or resource.plural] = left_out(f"list {resource.plural}{where}", found)
        return None

    async def list_or_empty(
        self, resource: Query[T], namespace: str = "", *, needed: object = True
    ) -> dict[str, T]:
        """Empty if it is not needed, or could not be read."""
        return (await self.list(resource, namespace) if needed else None) or {}


def left_out(action: str, error: ApiError) -> str:
    why = f"You may not {action}" if error.forbidden else f"Could not {action} ({error})"
    return f"{why}, so this answer leaves that out."
