"""Reads on demand, from a cluster or from a dump."""

from copy import copy
from typing import Any, Protocol, Self, TypeVar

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
    holds_every_pod: bool

    @property
    def unreadable(self) -> int: ...

    def limited(self, requests: int) -> Self: ...

    async def get(self, reference: Reference) -> bytes | None: ...

    async def list(self, resource: Resource[T], namespace: str = "") -> dict[str, T]: ...


class LiveStore:
    is_saved, holds_every_pod = False, True

    def __init__(self, api: Api) -> None:
        self._api, self._lists = api, list[Collection[Any]]()

    @property
    def unreadable(self) -> int:
        return sum(each.unreadable for each in self._lists)

    def limited(self, requests: int) -> Self:
        other = copy(self)
        other._api = self._api.limited(requests)
        return other

    async def get(self, reference: Reference) -> bytes | None:
        return await read_object(self._api, reference)

    async def list(self, resource: Resource[T], namespace: str = "") -> dict[str, T]:
        collection = Collection(self._api, resource, namespace)
        self._lists.append(collection)
        return await collection.list()
