"""A reflector, as in client-go: keeps a store in sync by list and watch, and relists after a failure."""

import asyncio
import random
import time
from collections.abc import Callable
from enum import Enum, auto
from http import HTTPStatus
from typing import Any, Generic, NoReturn, TypeVar

import structlog

from exporter.kube import discovery, kinds
from exporter.kube.api import ApiError
from exporter.kube.list_watch import ListWatch

T = TypeVar("T")
Listener = Callable[[str, T | None, T | None, bool], None]
"""Gets an object's key, its old and new value, and whether the change came from a watch or a list."""

_FIRST_DELAY, _LONGEST_DELAY = 1.0, 16.0
_STEADY_AFTER = 0.9
"""A watch that ends within this many seconds counts as failed, even without an error."""

log = structlog.get_logger()


class State(Enum):
    STARTING = auto()
    CURRENT = auto()
    FAILING = auto()
    FORBIDDEN = auto()


class Reflector(Generic[T]):
    def __init__(
        self, list_watch: ListWatch[T], on_change: Callable[[], None], listener: Listener[T] | None = None
    ) -> None:
        self.list_watch, self._on_change, self._listener = list_watch, on_change, listener
        self.items: dict[str, T] = {}
        self.after: Reflector[Any] | None = None
        """Another reflector, which must be in sync before this one lists."""
        self.state, self.state_since = State.STARTING, 0.0
        self.listed_at = self.lost_at = 0.0
        self.errors = self.changes = 0
        self._is_current = asyncio.Event()
        self._log = log.bind(resource=list_watch.query.name, namespace=list_watch.namespace)
        self.error: ApiError | None = None
        """Why it is not in sync."""
        self._last_error = ""

    async def load_once(self) -> ApiError | None:
        """Lists once, without watching."""
        try:
            await self._load()
        except ApiError as error:
            self.error = error
            self._enter(State.FORBIDDEN)
            return error
        self._enter(State.CURRENT)
        return None

    async def run(self, watch_seconds: float) -> NoReturn:
        delay = _FIRST_DELAY
        while True:
            began, was_current = time.monotonic(), self.state is State.CURRENT
            try:
                await self._list_and_watch(watch_seconds)
                delay = _FIRST_DELAY
            except ApiError as error:
                if self.state is State.CURRENT and time.monotonic() - began > _LONGEST_DELAY:
                    delay = _FIRST_DELAY
                if was_current and self._needs_only_a_list(error) and delay == _FIRST_DELAY:
                    self.list_watch.start_over()
                else:
                    self._fail(error)
                    await asyncio.sleep(max(error.retry_after, delay * random.uniform(0.5, 1)))
                delay = min(delay * 2, _LONGEST_DELAY)

    async def _load(self) -> None:
        unseen = set(self.items)

        def keep(key: str, value: T) -> None:
            unseen.discard(key)
            self._store(key, value, watched=False)

        await self.list_watch.scan(keep)
        for key in unseen:
            self._store(key, None, watched=False)
        self.listed_at = time.time()

    async def _list_and_watch(self, watch_seconds: float) -> None:
        if not self.list_watch.version:
            if self.after:
                await self.after._is_current.wait()
            await self._load()
        if not self.list_watch.version:  # An optional kind that is not served, until its CRD is installed.
            self._recover()
            await asyncio.sleep(min(watch_seconds, discovery.KEPT_FOR))
            return
        began = time.monotonic()
        # The server ends each watch, so one that outlives its time is a connection that has gone silent.
        seconds = max(1, round(watch_seconds * random.uniform(0.75, 1)))
        async with self.list_watch.watch(seconds, grace=min(watch_seconds + 2, 15)) as changes:
            self._recover()
            async for key, value in changes:
                self._store(key, value, watched=True)
        if time.monotonic() - began < _STEADY_AFTER:
            raise ApiError(0, "the server ended the watch at once")

    def _store(self, key: str, value: T | None, watched: bool) -> None:
        stored = self.items.get(key)
        if value == stored:
            return
        if value is None:
            del self.items[key]
        else:
            self.items[key] = value
        self.changes += 1
        if self._listener:
            self._listener(key, stored, value, watched)
        self._on_change()

    def _needs_only_a_list(self, error: ApiError) -> bool:
        """Whether to relist without counting a failure.

        Events bypass the API server's watch cache, which is what sends bookmarks. So a quiet watch of events
        falls behind etcd's compaction every few minutes.
        """
        has_expired = error.status == HTTPStatus.GONE and self.list_watch.query.kind is kinds.EVENT
        return has_expired or self.list_watch.is_not_served(error)

    def _recover(self) -> None:
        if self.state is State.CURRENT:
            return
        if self.state is not State.STARTING:
            self._log.info("watch recovered")
        self.error, self._last_error = None, ""
        self._enter(State.CURRENT)

    def _enter(self, state: State) -> None:
        if self.state is State.CURRENT:
            self.lost_at = time.time()
        if state is not self.state:
            self.state, self.state_since = state, time.time()
        if state is State.CURRENT:
            self._is_current.set()
        else:
            self._is_current.clear()
        self._on_change()

    def _fail(self, error: ApiError) -> None:
        # Always relist. A resumed watch would report being in sync before it had caught up, and after a
        # restore of etcd it would wait silently for a resourceVersion from the future.
        self.list_watch.version, self.error = "", error
        self._enter(State.FORBIDDEN if error.forbidden else State.FAILING)
        self.errors += 1
        # One missing permission is worded in two ways: "cannot watch", then "cannot list".
        if (what := "forbidden" if error.forbidden else str(error)) != self._last_error:
            self._last_error = what
            if error.forbidden:
                needs = f"list and watch {self.list_watch.query.kind.plural}"
                self._log.error("missing permission", needs=needs, error=str(error))
            else:
                self._log.warning("watch failed", error=str(error))
