"""Explains workloads for the server. Requests that wait together share a snapshot, and answers are cached."""

import asyncio
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from aiolimiter import AsyncLimiter

from exporter.diagnosis.advice import shared_fault_key
from exporter.diagnosis.diagnoser import Diagnoser
from exporter.diagnosis.groups import Group
from exporter.kube.api import Allowance, Api
from exporter.model.cluster import Cluster
from exporter.model.labels import Conventions
from exporter.model.references import Workload
from exporter.output.explanation import moment
from exporter.output.model import WorkloadExplanation
from exporter.server.monitor import Monitor

if TYPE_CHECKING:
    from exporter.diagnosis.question import Question

Key = tuple[str, str, str]
_Answer = asyncio.Future[WorkloadExplanation | None]

_KEPT_FOR, _MOST_KEPT, _MOST_WAITING = 3, 128, 128
_LONGEST_READING, _GATHER_FOR = 40, 0.03
_MOST_REQUESTS_IN_TEN_SECONDS = 400


class BusyError(Exception):
    pass


class _Cached(NamedTuple):
    explanation: WorkloadExplanation
    of: object
    """The workload's `_state` at the time. The explanation is void once that changes."""
    until: float


class Explanations:
    def __init__(self, monitor: Monitor, api: Api, conventions: Conventions) -> None:
        self._monitor, self._api, self._conventions = monitor, api, conventions
        self._kept: dict[Key, _Cached] = {}
        self._waiting: dict[Key, _Answer] = {}
        self._worker: asyncio.Task[None] | None = None
        self._limiter, self._not_before = AsyncLimiter(_MOST_REQUESTS_IN_TEN_SECONDS, 10), 0.0

    def groups(self, key: Key) -> list[Group]:
        results = self._monitor.results
        return results.workloads.get(key, []) if results else []

    async def at(self, key: Key) -> WorkloadExplanation | None:
        """`None` if the workload has no pending pod."""
        if not self.groups(key) or self._is_current(key):
            return self._kept[key].explanation if self._is_current(key) else None
        if key not in self._waiting:
            if len(self._waiting) >= _MOST_WAITING:
                raise BusyError
            self._waiting[key] = asyncio.get_running_loop().create_future()
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._answer_all())
        return await asyncio.shield(self._waiting[key])

    def _is_current(self, key: Key) -> bool:
        cached = self._kept.get(key)
        return (
            cached is not None and time.monotonic() < cached.until and cached.of == _state(self.groups(key))
        )

    async def _answer_all(self) -> None:
        while self._waiting:
            await asyncio.sleep(max(_GATHER_FOR, self._not_before - time.monotonic()))
            keys = list(self._waiting)
            try:
                await self._answer(keys)
            except Exception as error:  # Raised in each waiting request instead.
                for key in filter(self._waiting.__contains__, keys):
                    self._waiting.pop(key).set_exception(error)

    async def _answer(self, keys: list[Key]) -> None:
        # Imported late, since most servers are never asked for an explanation.
        from exporter.explain import MOST_REQUESTS, read_for
        from exporter.kube.reader import ApiReader
        from exporter.output.workload import explain_workload

        began, groups = time.monotonic(), {key: self.groups(key) for key in keys}
        clusters = {key: self._monitor.cluster_of(key) for key in keys if groups[key]}
        questions = await asyncio.to_thread(dict, self._posed(clusters, groups))
        for key in (key for key in keys if key not in questions):
            self._waiting.pop(key).set_result(None)
        if not questions:
            return
        allowance = Allowance(MOST_REQUESTS * len(questions), began + _LONGEST_READING)
        subjects = await read_for(list(questions.values()), ApiReader(self._api.drawing_on(allowance)))
        reading = time.monotonic() - began
        self._not_before = began + min(2 * reading, reading + 10)
        for key, question in questions.items():
            started = time.monotonic()
            try:
                explanation = await asyncio.to_thread(explain_workload, question, subjects.pop(0))
            except Exception as error:  # A failure for one workload must not fail the others.
                self._waiting.pop(key).set_exception(error)
                continue
            self._keep(key, explanation, groups[key], reading + time.monotonic() - started)
            self._waiting.pop(key).set_result(explanation)
        # Paid afterwards, so that the rate limit delays the next requests and not these.
        for _ in range(allowance.spent):
            await self._limiter.acquire()

    def _posed(
        self, clusters: dict[Key, Cluster], groups: dict[Key, list[Group]]
    ) -> Iterator[tuple[Key, "Question"]]:
        from exporter.diagnosis.question import question_about

        diagnoser = Diagnoser(self._conventions)
        for key, cluster in clusters.items():
            shared = {
                shared_fault_key(each.representative.diagnosis.blockers[0])
                for each in groups[key]
                if each.advice.shared
            }
            about = key[0], Workload(*key[1:])
            if question := question_about(
                cluster, self._conventions, time.time(), shared, *about, diagnoser=diagnoser
            ):
                yield key, question

    def _keep(self, key: Key, explanation: WorkloadExplanation, groups: list[Group], took: float) -> None:
        """A costly explanation is cached for longer, so that an open page does not load the API server."""
        # A pod may have inherited its start time.
        explanation.since = moment(min(group.since for group in groups))
        self._kept.pop(key, None)
        self._kept[key] = _Cached(
            explanation, _state(groups), time.monotonic() + max(_KEPT_FOR, min(10 * took, 120))
        )
        if len(self._kept) > _MOST_KEPT:
            del self._kept[next(iter(self._kept))]


def _state(groups: list[Group]) -> object:
    return {
        (
            each.representative.labels,
            each.pods,
            each.representative.revision,
            *(b.finding for b in each.representative.diagnosis.blockers),
        )
        for each in groups
    }
