"""Reads on demand, from a cluster or from a dump."""

from typing import Protocol, Self, TypeVar

from exporter.values import Reference
from exporter.watch.api import Api
from exporter.watch.collection import Collection
from exporter.watch.lookups import read_object
from exporter.watch.resources import Resource

T = TypeVar("T")


class Store(Protocol):
    """Both reads raise `ApiError`."""

    is_saved: bool
    """A dump ignores selectors, and all of it is at hand."""
    unreadable: int

    def limited(self, requests: int) -> Self: ...

    async def get(self, reference: Reference) -> bytes | None: ...

    async def list(self, resource: Resource[T], namespace: str = "") -> dict[str, T]: ...


class LiveStore:
    is_saved = False

    def __init__(self, api: Api) -> None:
        self._api, self.unreadable = api, 0

    def limited(self, requests: int) -> Self:
        return type(self)(self._api.limited(requests))

    async def get(self, reference: Reference) -> bytes | None:
        return await read_object(self._api, reference)

    async def list(self, resource: Resource[T], namespace: str = "") -> dict[str, T]:
        collection = Collection(self._api, resource, namespace)
        found = await collection.list()
        self.unreadable += collection.unreadable
        return found
