"""Gets single objects in the background, and only while a stuck or refused pod refers to them."""

import asyncio
import heapq
import math
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, zip_longest
from typing import Any, Generic, NoReturn, TypeVar

import structlog

from exporter.kube.api import ApiError
from exporter.kube.kinds import plural_of
from exporter.model.references import Reference

T = TypeVar("T")

_AT_ONCE, _AT_ONCE_IN_A_QUEUE = 16, 4
_RETRY_AFTER = 5
_IDLE = 0.25

log = structlog.get_logger()


@dataclass(slots=True)
class _WorkQueue:
    """The reads of one kind in one namespace. Queues take turns, so that none can hold up another."""

    queue: list[tuple[float, Reference]] = field(default_factory=list)
    under_way: int = 0
    paused_until: float = 0

    @property
    def is_ready(self) -> bool:
        due = max(self.queue[0][0] if self.queue else math.inf, self.paused_until)
        return due <= time.monotonic() and self.under_way < _AT_ONCE_IN_A_QUEUE


class Lookup(Generic[T]):
    """The last value read for each wanted object. A failed read leaves it as it was."""

    def __init__(
        self,
        read: Callable[[Reference], Awaitable[T | None]],
        keeps_for: Callable[[T | None], float] = lambda _: math.inf,
    ) -> None:
        self._read, self._keeps_for = read, keeps_for
        self.on_change: Callable[[], None] = lambda: None
        self.read_at: dict[Reference, float] = {}
        self.failures: dict[Reference, ApiError] = {}
        self.errors = self.unreadable = 0
        self._values: dict[Reference, T] = {}
        self._copy: Mapping[Reference, T] | None = None
        self._due: dict[Reference, float] = {}
        self._work_queues: dict[tuple[str, str], _WorkQueue] = {}

    @property
    def values(self) -> Mapping[Reference, T]:
        """A copy. The same object is returned until a value changes."""
        if self._copy is None:
            self._copy = self._values.copy()
        return self._copy

    def want(self, key: Reference, after: float = 0) -> None:
        """Schedules a read in `after` seconds, unless one is due sooner."""
        if (due := time.monotonic() + after) < self._due.get(key, math.inf):
            self._due[key] = due
            heapq.heappush(
                self._work_queues.setdefault((key.namespace, key.kind), _WorkQueue()).queue, (due, key)
            )

    def drop(self, key: Reference) -> None:
        for each in self._due, self.read_at, self.failures:
            each.pop(key, None)
        self._keep(key, None)

    def untried(self) -> list[Reference]:
        return [key for key in self._due if key not in self.read_at and key not in self.failures]

    def turns(self) -> Iterator[Callable[[], Awaitable[None]]]:
        """Yields one read from each work queue that has one due."""
        for name, work in list(self._work_queues.items()):
            while work.queue and self._due.get(work.queue[0][1]) != work.queue[0][0]:
                heapq.heappop(work.queue)  # A stale entry: its key was dropped or rescheduled.
            if not (work.queue or work.under_way):
                del self._work_queues[name]
            elif work.is_ready:
                work.under_way += 1
                yield partial(self._read_in, work, heapq.heappop(work.queue)[1])

    async def read(self, key: Reference) -> ApiError | None:
        if key not in self._due:
            return None
        self._due[key] = math.inf
        try:
            value = await self._read(key)
        except ValueError:
            value, self.unreadable = None, self.unreadable + 1
        except ApiError as error:
            self._fail(key, error)
            return error
        if key in self._due:
            if self.failures.pop(key, None) or key not in self.read_at:
                self.on_change()
            self.read_at[key] = time.time()
            self._keep(key, value)
            self.want(key, self._keeps_for(value))
        return None

    async def _read_in(self, work: _WorkQueue, key: Reference) -> None:
        error = await self.read(key)
        work.under_way -= 1
        if error and (error.forbidden or error.retry_after):
            work.paused_until = time.monotonic() + max(_RETRY_AFTER, error.retry_after)

    def _keep(self, key: Reference, value: T | None) -> None:
        if value != self._values.get(key):
            if value is None:
                del self._values[key]
            else:
                self._values[key] = value
            self._copy = None
            self.on_change()

    def _fail(self, key: Reference, error: ApiError) -> None:
        self.errors += 1
        if not any((key.kind, error.status) == (k.kind, known.status) for k, known in self.failures.items()):
            if error.forbidden:
                log.error("missing permission", needs=f"get {plural_of(key.kind)}", error=str(error))
            else:
                log.warning("read failed", kind=key.kind, error=str(error))
        if key in self._due:
            self.failures[key] = error
            self.want(key, _RETRY_AFTER)


class Lookups:
    def __init__(self, lookups: list[Lookup[Any]], on_change: Callable[[], None]) -> None:
        self.all, self._ended = lookups, asyncio.Event()
        for lookup in lookups:
            lookup.on_change = on_change

    def failures(self) -> Iterator[tuple[Reference, ApiError]]:
        return (failure for lookup in self.all for failure in lookup.failures.items())

    async def run(self) -> NoReturn:
        slots = asyncio.Semaphore(_AT_ONCE)

        async def read(turn: Callable[[], Awaitable[None]]) -> None:
            await turn()
            slots.release()
            self._ended.set()
            self._ended.clear()

        async with asyncio.TaskGroup() as reads:
            while True:
                started = False
                round_robin = chain.from_iterable(zip_longest(*(each.turns() for each in self.all)))
                for turn in filter(None, round_robin):
                    await slots.acquire()
                    started = bool(reads.create_task(read(turn)))
                if not started:
                    with suppress(TimeoutError):
                        async with asyncio.timeout(_IDLE):
                            await self._ended.wait()

    async def first_reads(self, seconds: float) -> None:
        """Waits until `run` has tried every wanted object once, or for `seconds` at most."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while any(lookup.untried() for lookup in self.all):
                    await self._ended.wait()

    async def read_once(self) -> None:
        """Reads each wanted object once, without `run`. Gives up on a kind at its first failure."""
        queue, failed = iter([(lookup, key) for lookup in self.all for key in lookup.untried()]), set()

        async def work() -> None:
            for lookup, key in queue:
                if key.kind not in failed and await lookup.read(key):
                    failed.add(key.kind)

        await asyncio.gather(*(work() for _ in range(_AT_ONCE // 2)))
