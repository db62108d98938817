"""One workload's blockers and fixes, as a page and as JSON."""

import shlex
from functools import partial

from aiohttp import web

from exporter.diagnose.labels import Conventions
from exporter.explain.explanation import explain_group
from exporter.monitor import Monitor
from exporter.publish.html import HEADERS, render
from exporter.publish.looks import BusyError, Key, Looks
from exporter.publish.pages import freshness, not_synced
from exporter.publish.replies import Turns
from exporter.target import type_of
from exporter.watch.api import Api

_BUSY = "Too many closer looks are waiting. Try again in a moment."


class WorkloadPages:
    def __init__(self, monitor: Monitor, api: Api, conventions: Conventions, turns: Turns) -> None:
        self._monitor, self._looks, self._turns = monitor, Looks(monitor, api, conventions), turns

    async def json(self, request: web.Request) -> web.StreamResponse:
        if self._monitor.snapshot is None:
            return not_synced()
        try:
            explanation = await self._looks.at(_key(request))
        except BusyError:
            return web.json_response({"error": _BUSY}, status=503, headers={"Retry-After": "5"})
        if explanation is None:
            return web.json_response(
                {"error": "that workload has no pending pod"}, status=404, headers=HEADERS
            )
        if not self._monitor.fresh:
            stale = "The exporter's view of the cluster is stale or incomplete."
            explanation = explanation.model_copy(update={"notes": [*explanation.notes, stale]})
        dump = explanation.model_dump_json
        return await self._turns.reply(lambda: web.json_response(text=dump(), headers=HEADERS), request)

    async def page(self, request: web.Request) -> web.StreamResponse:
        key, show = _key(request), partial(render, root="../../../")
        if (snapshot := self._monitor.snapshot) is None:
            return show("syncing.html", status=503, **freshness(self._monitor))
        try:
            explanation = await self._looks.at(key)
        except BusyError:
            explanation = explain_group(self._looks.groups(key)[0], snapshot.cluster, snapshot.nodes)
            explanation.notes.append(_BUSY)
        status = 200 if explanation else 404
        command = shlex.join(["pending-pods-exporter", "explain", "-n", key[0], f"{key[1]}/{key[2]}"])
        state = freshness(self._monitor)
        return await self._turns.reply(
            lambda: show("workload.html", status, key=key, answer=explanation, explain=command, **state),
            request,
        )


def _key(request: web.Request) -> Key:
    found = request.match_info
    return found["namespace"], type_of(found["type"]), found["name"]
