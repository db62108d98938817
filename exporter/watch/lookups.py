"""Reads single objects on demand, and only while a stuck or refused pod makes them matter."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Collection
from http import HTTPStatus
from typing import Generic, TypeVar
from urllib.parse import quote

import structlog

from exporter.values import Reference
from exporter.watch.api import Api, ApiError
from exporter.watch.resources import collection_path

T = TypeVar("T")

_AT_ONCE = 8
_REREADS_PER_SECOND = 20
_RETRY_AFTER = 5

log = structlog.get_logger()


async def read_object(api: Api, reference: Reference) -> bytes | None:
    plural = f"{reference.kind.lower()}s"
    path = collection_path(reference.api_version, reference.namespace, plural)
    try:
        return await api.get(f"{path}/{quote(reference.name, safe='')}")
    except ApiError as error:
        if error.status in {HTTPStatus.NOT_FOUND, HTTPStatus.BAD_REQUEST}:
            return None
        raise


class Lookup(Generic[T]):
    """The last value read for each wanted object. A failed read leaves it as it was."""

    def __init__(self, read: Callable[[Reference], Awaitable[T]], max_age: float) -> None:
        self._read, self._max_age = read, max_age
        self.values: dict[Reference, T] = {}
        self._read_at: dict[Reference, float] = {}
        self._last_round = time.monotonic()
        self._retry_at = 0.0
        self.failures: dict[str, ApiError] = {}
        """By kind: one forbidden kind must not hold up the others."""
        self.errors = 0

    async def refresh(self, wanted: Collection[Reference]) -> None:
        self.values = {key: value for key, value in self.values.items() if key in wanted}
        self._read_at = {key: moment for key, moment in self._read_at.items() if key in wanted}
        now = time.monotonic()
        if now < self._retry_at:
            return
        allowance = 1 + int(min(now - self._last_round, 5) * _REREADS_PER_SECOND)
        self._last_round = now
        aged = [key for key, moment in self._read_at.items() if now - moment >= self._max_age]
        unread = [key for key in wanted if key not in self._read_at]
        queue = iter(unread + sorted(aged, key=self._read_at.__getitem__)[:allowance])
        failures: dict[str, ApiError] = {}

        async def work() -> None:
            for key in queue:
                if key.kind in failures:
                    continue
                try:
                    self.values[key] = await self._read(key)
                    self._read_at[key] = time.monotonic()
                except ApiError as error:
                    failures[key.kind] = error

        await asyncio.gather(*(work() for _ in range(_AT_ONCE)))
        self._record(failures)

    def _record(self, failures: dict[str, ApiError]) -> None:
        for kind, error in failures.items():
            self.errors += 1
            self._retry_at = time.monotonic() + max(_RETRY_AFTER, error.retry_after)
            if kind in self.failures:
                continue
            if error.forbidden:
                log.error("missing permission", needs=f"get {kind.lower()}s", error=str(error))
            else:
                log.warning("read failed", kind=kind, error=str(error))
        self.failures = failures
