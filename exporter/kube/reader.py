"""Reads on demand, from a cluster or from a dump."""

import re
from copy import copy
from http import HTTPStatus
from typing import Any, Protocol, Self, TypeVar
from urllib.parse import quote

from exporter.kube.api import Api, ApiError
from exporter.kube.kinds import collection_path, plural_of
from exporter.kube.list_watch import ListWatch
from exporter.kube.queries import Query
from exporter.model.references import Reference

T = TypeVar("T")

_NO_NAME = re.compile(r"\A\.{0,2}\Z|[/%]")


class Reader(Protocol):
    """`get` and `list` raise `ApiError`."""

    is_dump: bool
    """A dump may ignore selectors, and costs no requests."""
    holds_every_pod: bool
    guesses: bool
    """The dump does not say what it covers, so a list that is empty may have been left out."""
    doubt: str
    """Why else no fix can be checked against what it reads."""

    @property
    def unreadable(self) -> int: ...

    def limited(self, requests: int) -> Self: ...

    async def get(self, reference: Reference) -> bytes | None: ...

    async def list(self, query: Query[T], namespace: str = "") -> dict[str, T]: ...


class ApiReader:
    is_dump, holds_every_pod, guesses, doubt = False, True, False, ""

    def __init__(self, api: Api) -> None:
        self._api, self._lists = api, list[ListWatch[Any]]()

    @property
    def unreadable(self) -> int:
        return sum(each.unreadable for each in self._lists)

    def limited(self, requests: int) -> Self:
        other = copy(self)
        other._api = self._api.limited(requests)
        return other

    async def get(self, reference: Reference) -> bytes | None:
        return await read_object(self._api, reference)

    async def list(self, query: Query[T], namespace: str = "") -> dict[str, T]:
        list_watch = ListWatch(self._api, query, namespace)
        self._lists.append(list_watch)
        return await list_watch.list()


async def read_object(api: Api, reference: Reference) -> bytes | None:
    # An ownerReference's name may be any text, and could alter the URL's path.
    if _NO_NAME.search(reference.name):
        return None
    path = collection_path(reference.api_version, reference.namespace, plural_of(reference.kind))
    try:
        return await api.get(f"{path}/{quote(reference.name, safe='')}")
    except ApiError as error:
        if error.status in {HTTPStatus.NOT_FOUND, HTTPStatus.BAD_REQUEST}:
            return None
        raise


async def read_optional(api: Api, reference: Reference) -> bytes | None:
    """Reads an object of an optional kind, whose `api_version` is only its group."""
    for version in await api.versions(reference.api_version):
        if body := await read_object(api, reference._replace(api_version=version)):
            return body
    return None
