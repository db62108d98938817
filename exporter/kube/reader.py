"""Reads on demand, from a cluster or from a dump."""

from copy import copy
from typing import Any, Protocol, Self, TypeVar

from exporter.kube.api import Api
from exporter.kube.list_watch import Collection
from exporter.kube.queries import Query
from exporter.kube.watch.lookups import read_object
from exporter.model.references import Reference

T = TypeVar("T")


class Reader(Protocol):
    """Both reads raise `ApiError`."""

    is_dump: bool
    """A dump ignores selectors, and all of it is at hand."""
    holds_every_pod: bool

    @property
    def unreadable(self) -> int: ...

    def limited(self, requests: int) -> Self: ...

    async def get(self, reference: Reference) -> bytes | None: ...

    async def list(self, resource: Query[T], namespace: str = "") -> dict[str, T]: ...


class ApiReader:
    is_dump, holds_every_pod = False, True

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

    async def list(self, resource: Query[T], namespace: str = "") -> dict[str, T]:
        collection = Collection(self._api, resource, namespace)
        self._lists.append(collection)
        return await collection.list()
