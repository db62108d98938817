"""One list or one watch request for the objects of a kind."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from http import HTTPStatus
from typing import Generic, TypeVar

import structlog

from exporter.errors import PastLimitError
from exporter.kube.api import Api, ApiError, Parameters, Status, TooLargeError
from exporter.kube.decode.common import Object
from exporter.kube.kinds import collection_path
from exporter.kube.queries import Query
from exporter.kube.responses import Change, Page, Position, decode, object_in, unwrap
from exporter.model.pods import UNDECODABLE
from exporter.model.selectors import selector_text

T = TypeVar("T")

_LARGEST_PAGE = 8 << 20
_LONGEST_STRETCH = 0.2

log = structlog.get_logger()


class ListWatch(Generic[T]):
    def __init__(self, api: Api, query: Query[T], namespace: str = "") -> None:
        self._api, self.query, self.namespace = api, query, namespace
        self.api_version = query.kind.api_version
        """For an optional kind, the version that the last list used."""
        self._selector = ",".join(query.field_selector)
        self.version = ""
        """The resourceVersion from which the next watch resumes. Empty when a relist is needed."""
        self.unreadable, self._quiet_until = 0, 0.0
        self.heard_at = 0.0
        """When the API server last sent a page, an event or a bookmark, or accepted a watch."""

    async def list(self) -> dict[str, T]:
        items: dict[str, T] = {}
        await self.scan(items.__setitem__)
        return items

    async def scan(self, keep: Callable[[str, T], None]) -> None:
        """Lists, and passes each object to `keep`. `version` stays empty if the kind is not served."""
        self.version, kind = "", self.query.kind
        if (group := self.query.only_with_group) and not await self._api.versions(group):
            return
        # A kind need not be served in every version of its group.
        for api_version in await self._api.versions(kind.group) if kind.optional else [kind.api_version]:
            self.api_version = api_version
            try:
                await self._scan(keep)
                return
            except ApiError as error:
                if not self.is_not_served(error):
                    raise

    async def _scan(self, keep: Callable[[str, T], None]) -> None:
        token = ""
        limit, from_cache = self.query.page_size, self.query.from_cache
        while True:
            parameters: Parameters = {
                "fieldSelector": self._selector,
                "labelSelector": selector_text(self.query.labels),
                "resourceVersion": "0" if from_cache and not token else "",
                "limit": limit,
                "continue": token,
            }
            try:
                position, size = await self._read_page(parameters, keep)
            except TooLargeError:
                limit, from_cache = max(1, limit // 8), False
                continue
            if not (token := position.token):
                self.version = position.version
                return
            limit = min(self.query.page_size, 4 * limit, max(1, limit * _LARGEST_PAGE // 2 // size))

    @property
    def _path(self) -> str:
        return collection_path(self.api_version, self.namespace, self.query.kind.plural)

    def start_over(self) -> None:
        """Asks for a relist. An optional kind may have moved to a version that discovery has not seen."""
        self.version = ""
        if self.query.kind.optional:
            self._api.discovery.forget()

    def is_not_served(self, error: ApiError) -> bool:
        return self.query.kind.optional and error.status == HTTPStatus.NOT_FOUND

    @asynccontextmanager
    async def watch(self, seconds: int, grace: float) -> AsyncIterator[AsyncIterator[tuple[str, T | None]]]:
        """The changes after `version`, as a key and its new value, or `None` once it is gone."""
        parameters: Parameters = {
            "watch": "true",
            "fieldSelector": self._selector,
            "resourceVersion": self.version,
            "allowWatchBookmarks": "true",
            "timeoutSeconds": seconds,
        }
        async with self._api.stream(self._path, parameters, seconds + grace) as lines:
            self.heard_at = time.time()
            yield self._changes(lines)

    async def _read_page(
        self, parameters: Parameters, keep: Callable[[str, T], None]
    ) -> tuple[Position, int]:
        """Returns the page's list metadata and its size. Yields to the event loop if decoding is slow."""
        asked = {name: value for name, value in parameters.items() if value}
        body = await self._api.get(self._path, asked, math.inf if parameters["limit"] == 1 else _LARGEST_PAGE)
        page, deadline = await unwrap(Page, body), time.monotonic() + _LONGEST_STRETCH
        for written in page.items or ():
            item = await object_in(written, self.query.decoder)
            if (value := self._value(item)) is not None:
                keep(self.query.key(item.metadata), value)
            if time.monotonic() > deadline:
                await asyncio.sleep(0)
        self.heard_at = time.time()
        return page.metadata, len(body)

    async def _changes(self, lines: AsyncIterator[bytes]) -> AsyncIterator[tuple[str, T | None]]:
        async for line in lines:
            change = await unwrap(Change, line)
            if change.type == "ERROR":
                status = decode(Status, bytes(change.object))
                raise ApiError(status.code, status.message)
            item, self.heard_at = await object_in(change.object, self.query.decoder), time.time()
            if change.type == "DELETED":
                yield self.query.key(item.metadata), None
            elif change.type in {"ADDED", "MODIFIED"}:
                yield self.query.key(item.metadata), self._value(item)
            self.version = item.metadata.resource_version

    def _value(self, item: Object) -> T | None:
        query, metadata = self.query, item.metadata
        if query.within and metadata.namespace not in query.within:
            return None
        try:
            if not isinstance(item, query.decoder):
                raise ValueError
            return query.convert(item)
        except ValueError as error:
            self.unreadable += 1
            if time.monotonic() >= self._quiet_until:
                self._quiet_until = time.monotonic() + 1
                why = str(error) if isinstance(error, PastLimitError) else UNDECODABLE
                log.warning(
                    "cannot decode an object",
                    resource=query.name,
                    namespace=metadata.namespace,
                    name=metadata.name[:300],
                    has=why,
                )
            return query.unreadable(item, error)
