"""The page, its JSON and the runbook."""

import time
from functools import cache
from typing import TYPE_CHECKING

from aiohttp import web

from exporter.diagnose.causes import MORE_NODES, REASONS
from exporter.diagnose.causes import runbook as runbook_entries
from exporter.explain.model import Report
from exporter.explain.report import report
from exporter.explain.words import age, count
from exporter.monitor import Monitor, Snapshot

if TYPE_CHECKING:
    import jinja2

_MOST_SUGGESTIONS = 200
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:; "
    "form-action 'self'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Pages:
    def __init__(self, monitor: Monitor) -> None:
        self._monitor = monitor

    async def json(self, request: web.Request) -> web.Response:
        namespace, reason = _filters(request)
        if (snapshot := self._monitor.snapshot) is None:
            return web.json_response({"error": "the exporter has not synced yet"}, status=503)
        text = self._report(snapshot, namespace, reason).model_dump_json()
        return web.json_response(text=text, headers=_HEADERS)

    async def page(self, request: web.Request) -> web.Response:
        namespace, reason = _filters(request)
        snapshot = self._monitor.snapshot
        behind = [name for name, health in self._monitor.source.health().items() if not health.up]
        if snapshot is None:
            return _html("syncing.html", status=503, behind=behind)
        by_reason = dict.fromkeys(REASONS, 0)  # Unfiltered by reason, so that the tiles lead to the others.
        for labels, group in snapshot.groups.items():
            by_reason[labels.reason] += group.pods if namespace in {"", labels.namespace} else 0
        return _html(
            "pending.html",
            report=self._report(snapshot, namespace, reason),
            by_reason=by_reason,
            namespace=namespace,
            reason=reason,
            namespaces=sorted({labels.namespace for labels in snapshot.groups})[:_MOST_SUGGESTIONS],
            behind=behind,
            now=time.time(),
        )

    def _report(self, snapshot: Snapshot, namespace: str, reason: str) -> Report:
        groups = [
            group
            for labels, group in snapshot.groups.items()
            if namespace in {"", labels.namespace} and reason in {"", labels.reason}
        ]
        monitor = self._monitor
        return report(
            groups, snapshot.cluster, snapshot.nodes, as_of=monitor.confirmed_at, fresh=monitor.fresh
        )


async def runbook(_: web.Request) -> web.Response:
    return _html("runbook.html", runbook=runbook_entries())


def _filters(request: web.Request) -> tuple[str, str]:
    namespace, reason = (request.query.get(name, "").strip().lower() for name in ("namespace", "reason"))
    if reason and reason not in REASONS:
        raise web.HTTPBadRequest(text=f"reason must be one of: {', '.join(REASONS)}\n")
    return namespace, reason


def _html(template: str, status: int = 200, **values: object) -> web.Response:
    text = _templates().get_template(template).render(values)
    return web.Response(text=text, status=status, content_type="text/html", headers=_HEADERS)


@cache
def _templates() -> "jinja2.Environment":
    import jinja2  # Most replicas never serve a page, and need not hold this.

    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("exporter.publish"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals.update(age=age, count=count, more_nodes=MORE_NODES, reasons=REASONS)
    return templates
