"""One list or one watch request for the objects of a kind."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import cache
from typing import Annotated, Any, Generic, TypeVar

import structlog
from pydantic import AfterValidator, AliasPath, Field, ValidationError, ValidationInfo

from exporter.decode.common import Object, Wire
from exporter.errors import PastLimitError
from exporter.target import selector_text
from exporter.values import UNDECODABLE
from exporter.watch.api import Api, ApiError, Query, Status, TooLargeError
from exporter.watch.resources import Resource

T = TypeVar("T")
M = TypeVar("M", bound=Object)
W = TypeVar("W", bound=Wire)

_LARGEST_PAGE = 8 << 20
_LONGEST_STRETCH = 0.2

log = structlog.get_logger()


def _hand_over(item: Object, info: ValidationInfo[Callable[[Object], None]]) -> None:
    """Each item is used and freed as it is read, while it is still in the CPU's cache."""
    info.context(item)


class _Page(Wire, Generic[M]):
    items: list[Annotated[M | Object, Field(union_mode="left_to_right"), AfterValidator(_hand_over)]] | None
    version: str = Field("", validation_alias=AliasPath("metadata", "resourceVersion"))
    token: str = Field("", validation_alias=AliasPath("metadata", "continue"))


class _Change(Wire, Generic[M]):
    type: str
    object: Annotated[M | Object, Field(union_mode="left_to_right")]


class _Failure(Wire):
    object: Status


@cache
def _envelopes(model: Any) -> tuple[type[_Page[Object]], type[_Change[Object]]]:
    return _Page[model], _Change[model]


def decode(model: type[W], body: bytes, on_item: Callable[[Object], None] | None = None) -> W:
    try:
        return model.model_validate_json(body, context=on_item)
    except ValidationError as error:
        raise ApiError(0, f"cannot decode the reply: {error.errors()[0]['msg']}") from error


class Collection(Generic[T]):
    def __init__(self, api: Api, resource: Resource[T], namespace: str = "") -> None:
        self._api, self.resource, self.namespace = api, resource, namespace
        self._path = resource.path(namespace)
        self._selector = ",".join(resource.selector)
        self._page, self._change = _envelopes(resource.model)
        self.version = ""
        """Where the next watch goes on from. Empty when only a list can bring us up to date."""
        self.unreadable, self._quiet_until = 0, 0.0
        self.heard_at = 0.0
        """When the server last said anything about it."""

    async def list(self) -> dict[str, T]:
        items: dict[str, T] = {}
        await self.scan(items.__setitem__)
        return items

    async def scan(self, keep: Callable[[str, T], None]) -> None:
        """A list that hands over each object as it is read."""
        self.version, token = "", ""
        limit, from_cache = self.resource.page_size, self.resource.from_cache
        while True:
            query: Query = {
                "fieldSelector": self._selector,
                "labelSelector": selector_text(self.resource.labels),
                "resourceVersion": "0" if from_cache and not token else "",
                "limit": limit,
                "continue": token,
            }
            try:
                page, size = await self._read_page(query, keep)
            except TooLargeError:
                limit, from_cache = max(1, limit // 8), False
                continue
            if not (token := page.token):
                self.version = page.version
                return
            limit = min(self.resource.page_size, 4 * limit, max(1, limit * _LARGEST_PAGE // 2 // size))

    @asynccontextmanager
    async def watch(self, seconds: int, grace: float) -> AsyncIterator[AsyncIterator[tuple[str, T | None]]]:
        """The changes after `version`, as a key and its new value, or `None` once it is gone."""
        query: Query = {
            "watch": "true",
            "fieldSelector": self._selector,
            "resourceVersion": self.version,
            "allowWatchBookmarks": "true",
            "timeoutSeconds": seconds,
        }
        async with self._api.stream(self._path, query, seconds + grace) as lines:
            self.heard_at = time.time()
            yield self._changes(lines)

    async def _read_page(self, query: Query, keep: Callable[[str, T], None]) -> tuple[_Page[Object], int]:
        """Also returns its size. Where its objects are costly, the last ones take turns with the probes."""
        asked = {name: value for name, value in query.items() if value}
        body = await self._api.get(self._path, asked, math.inf if query["limit"] == 1 else _LARGEST_PAGE)
        put_off, deadline = list[Object](), time.monotonic() + _LONGEST_STRETCH

        def convert(item: Object) -> None:
            if (value := self._value(item)) is not None:
                keep(self.resource.key(item.metadata), value)

        def convert_in_time(item: Object) -> None:
            convert(item) if time.monotonic() < deadline else put_off.append(item)

        page = decode(self._page, body, convert_in_time)
        for item in put_off:
            await asyncio.sleep(0)
            convert(item)
        self.heard_at = time.time()
        return page, len(body)

    async def _changes(self, lines: AsyncIterator[bytes]) -> AsyncIterator[tuple[str, T | None]]:
        async for line in lines:
            change = decode(self._change, line)
            if change.type == "ERROR":
                status = decode(_Failure, line).object
                raise ApiError(status.code, status.message)
            metadata, self.heard_at = change.object.metadata, time.time()
            if change.type == "DELETED":
                yield self.resource.key(metadata), None
            elif change.type in {"ADDED", "MODIFIED"}:
                yield self.resource.key(metadata), self._value(change.object)
            self.version = metadata.resource_version

    def _value(self, item: Object) -> T | None:
        resource, metadata = self.resource, item.metadata
        if resource.within and metadata.namespace not in resource.within:
            return None
        try:
            if not isinstance(item, resource.model):
                raise ValueError
            return resource.convert(item)
        except ValueError as error:
            self.unreadable += 1
            if time.monotonic() >= self._quiet_until:
                self._quiet_until = time.monotonic() + 1
                why = str(error) if isinstance(error, PastLimitError) else UNDECODABLE
                log.warning(
                    "cannot decode an object",
                    resource=resource.name,
                    namespace=metadata.namespace,
                    name=metadata.name[:300],
                    has=why,
                )
            return resource.unreadable(item, error)
