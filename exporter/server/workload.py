"""One workload's blockers and fixes, as a page and as JSON."""

import shlex
from functools import partial
from urllib.parse import quote

from aiohttp import web

from exporter.kube.api import Api
from exporter.model.target import type_of
from exporter.output.cluster_flags import ClusterFlags
from exporter.output.explanation import explain_group
from exporter.output.model import WorkloadExplanation
from exporter.server.directory import Directory
from exporter.server.explanations import BusyError, Explanations, Key
from exporter.server.html import HEADERS, render
from exporter.server.monitor import Monitor
from exporter.server.pages import freshness, not_synced
from exporter.server.replies import ReplyLimiter
from exporter.settings import ServeSettings

_BUSY = "Too many explanations are waiting. Try again in a moment."
_CHANGING = "Its pods have just changed. Try again in a moment."
_NO_API_SERVER = "There are no fixes until the exporter can read from the API server again."
_STALE = "The exporter's view of the cluster is stale or incomplete."


class WorkloadPages:
    def __init__(self, monitor: Monitor, api: Api, settings: ServeSettings, replies: ReplyLimiter) -> None:
        self._monitor, self._replies, self._flags = monitor, replies, ClusterFlags.of(settings)
        self._explanations = Explanations(monitor, api, settings.conventions)
        self._directory = Directory(monitor, api, settings)

    async def json(self, request: web.Request) -> web.StreamResponse:
        if self._monitor.results is None:
            return not_synced()
        key, candidates = self._find(request)
        try:
            explanation = await self._explanation(key)
        except BusyError:
            return web.json_response({"error": _BUSY}, status=503, headers={"Retry-After": "5"})
        if explanation and not self._monitor.fresh:
            # A copy, because the original is cached.
            explanation = explanation.model_copy(update={"notes": [*explanation.notes, _STALE]})
        answer = explanation or await self._directory.not_pending(key, candidates)
        reply = partial(web.json_response, status=200 if explanation else 404, headers=HEADERS)
        return await self._replies.reply(lambda: reply(text=answer.model_dump_json()), request)

    async def page(self, request: web.Request) -> web.StreamResponse:
        root = "../" * (request.rel_url.raw_path.count("/") - 1)
        if self._monitor.results is None:
            return render("syncing.html", 503, root, **freshness(self._monitor))
        key, candidates = self._find(request)
        if candidates == [key] and request.rel_url.parts[2:] != key:
            # Relative, so that it works behind a proxy that adds a prefix.
            address = "/".join([f"{root}workload", *(quote(part, safe="") for part in key)])
            return web.Response(status=302, headers=HEADERS | {"Location": address})
        try:
            explanation = await self._explanation(key)
        except BusyError:
            explanation = self._without_fixes(key, _BUSY)
        absence = None if explanation else await self._directory.not_pending(key, candidates)
        name = f"{key[1]}/{key[2]}".removeprefix("/")
        command = self._flags.after(shlex.join(["pending-pods-exporter", "explain", "-n", key[0], name]))
        values = {"key": key, "answer": explanation, "absence": absence, "explain": command}
        show = partial(render, "workload.html", 404 if absence else 200, root, **freshness(self._monitor))
        return await self._replies.reply(partial(show, **values), request)

    def _find(self, request: web.Request) -> tuple[Key, list[Key]]:
        """The workload that the URL means (or the URL's own key, if not exactly one), and all candidates."""
        parts = request.match_info
        asked = parts["namespace"].strip().lower(), type_of(parts.get("type", "")), parts["name"].strip()
        candidates = [(namespace, kind, name) for namespace, kind, name in self._directory.find(asked)]
        return candidates[0] if len(candidates) == 1 else asked, candidates

    async def _explanation(self, key: Key) -> WorkloadExplanation | None:
        if not self._monitor.cache.sync_status().pods:  # Each read for a snapshot would fail or hang.
            return self._without_fixes(key, _NO_API_SERVER)
        if (explanation := await self._explanations.at(key)) is None:
            return self._without_fixes(key, _CHANGING)
        return self._flags.in_answer(explanation)

    def _without_fixes(self, key: Key, why: str) -> WorkloadExplanation | None:
        results, groups = self._monitor.results, self._explanations.groups(key)
        if not (results and groups):
            return None
        explanation = explain_group(groups[0], results.cluster, results.nodes)
        explanation.notes.append(why)
        return self._flags.in_answer(explanation)
