"""The list of pending workloads, as a page and as JSON."""

import time
from collections import Counter
from functools import partial
from typing import TypedDict

from aiohttp import web

from exporter.diagnosis.groups import Group
from exporter.model.causes import CAUSES, REASONS
from exporter.output.cluster_flags import ClusterFlags
from exporter.output.model import Report, SharedFault
from exporter.output.report import MOST_WORKLOADS, report
from exporter.output.shared_faults import MOST_FAULTS, fault_of, sum_by_fault
from exporter.server.filters import Filters
from exporter.server.html import HEADERS, render
from exporter.server.monitor import Monitor
from exporter.server.replies import ReplyLimiter
from exporter.server.results import Results

_ROWS = 50


class Freshness(TypedDict):
    fresh: bool
    connected: bool
    """Whether any pods can be read."""
    behind: list[str]
    as_of: float
    now: float


class Pages:
    def __init__(self, monitor: Monitor, flags: ClusterFlags, replies: ReplyLimiter) -> None:
        self._monitor, self._flags, self._replies = monitor, flags, replies
        self._faults_of: Results | None = None
        self._faults: list[tuple[str, Group]] = []

    async def json(self, request: web.Request) -> web.StreamResponse:
        filters = Filters.of(request.query)
        if filters.reason not in {"", *REASONS, *(cause.name for cause in CAUSES)}:
            raise web.HTTPBadRequest(text=f"reason must be a cause, or one of: {', '.join(REASONS)}\n")
        return await self._replies.reply(partial(self._json, filters, freshness(self._monitor)), request)

    async def page(self, request: web.Request) -> web.StreamResponse:
        make = partial(self._page, Filters.of(request.query), freshness(self._monitor))
        return await self._replies.reply(make, request)

    def _json(self, filters: Filters, state: Freshness) -> web.Response:
        if (results := self._monitor.results) is None:
            return not_synced()
        text = self._flags.in_answer(self._report(results, filters, MOST_WORKLOADS, state)).model_dump_json()
        return web.json_response(text=text, headers=HEADERS)

    def _page(self, filters: Filters, state: Freshness) -> web.Response:
        if (results := self._monitor.results) is None:
            return render("syncing.html", status=503, **state)
        # The tiles lead to the other reasons, so they are not filtered by reason.
        tiles: Counter[str] = Counter(dict.fromkeys(REASONS, 0))
        for _, group in self._matching(results, filters._replace(reason="")):
            tiles[group.representative.labels.reason] += group.pods
        matching = len(self._matching(results, filters))
        pages = max(1, -(-matching // _ROWS))
        # The list may have shrunk under its reader.
        filters = filters._replace(page=min(filters.page, pages))
        return render(
            "pending.html",
            report=self._report(results, filters, _ROWS, state),
            filters=filters,
            tiles=tiles,
            first=(filters.page - 1) * _ROWS + 1,
            matching=matching,
            pages=pages,
            all_pods=sum(group.pods for group in results.groups()),
            **state,
        )

    def _report(self, results: Results, filters: Filters, rows: int, state: Freshness) -> Report:
        matching = self._matching(results, filters)
        return report(
            [group for _, group in matching],
            results.cluster,
            results.nodes,
            now=time.time(),
            as_of=state["as_of"],
            fresh=state["fresh"],
            shown=slice((filters.page - 1) * rows, filters.page * rows),
            faults=self._whole_faults({fault for fault, _ in matching}),
        )

    def _matching(self, results: Results, filters: Filters) -> list[tuple[str, Group]]:
        if results is not self._faults_of:
            self._faults_of, groups = results, results.groups()
            self._faults = [(fault_of(group, results.cluster, results.nodes), group) for group in groups]
        return [(fault, group) for fault, group in self._faults if filters.admit(group, fault)]

    def _whole_faults(self, present: set[str]) -> list[SharedFault]:
        """The shared faults in `present`, counted over all workloads and not only the filtered ones."""
        return sum_by_fault(each for each in self._faults if each[0] in present)[:MOST_FAULTS]


def not_synced() -> web.Response:
    return web.json_response({"error": "the exporter has not synced yet"}, status=503)


def freshness(monitor: Monitor) -> Freshness:
    behind = [name for name, health in monitor.cache.health().items() if not health.up]
    connected = bool(monitor.cache.sync_status().pods)
    return Freshness(
        fresh=monitor.fresh, connected=connected, behind=behind, as_of=monitor.as_of, now=time.time()
    )
