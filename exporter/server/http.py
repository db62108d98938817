"""The HTTP routes."""

from functools import partial
from itertools import product

from aiohttp import web

from exporter.kube.api import Api
from exporter.output.cluster_flags import ClusterFlags
from exporter.server.loopback import is_loopback, loopback_only
from exporter.server.monitor import Monitor
from exporter.server.pages import Pages
from exporter.server.replies import ReplyLimiter
from exporter.server.runbook import Names, runbook
from exporter.server.scrape import Scrapes
from exporter.server.workload import WorkloadPages
from exporter.settings import ServeSettings


def application(monitor: Monitor, api: Api, settings: ServeSettings) -> web.Application:
    async def alive(_: web.Request) -> web.Response:
        return web.Response(text="ok\n")

    async def ready(_: web.Request) -> web.Response:
        # It stays ready through an outage: an unready pod could drop out of scraping just when it matters.
        if monitor.results:
            return web.Response(text="ok\n")
        behind = ", ".join(name for name, health in monitor.cache.health().items() if not health.up)
        return web.Response(status=503, text=f"waiting for the first sync of: {behind or 'the diagnosis'}\n")

    async def runbooks(request: web.Request) -> web.StreamResponse:
        may_see_pods = settings.page and (settings.open_pages or is_loopback(request.remote))
        names = Names.of(request.query, monitor.results if may_see_pods else None)
        return await replies.reply(partial(runbook, names, flags, settings.page), request)

    flags = ClusterFlags.of(settings)
    app, replies = web.Application(middlewares=[] if settings.open_pages else [loopback_only]), ReplyLimiter()
    app.router.add_get("/metrics", Scrapes(monitor, settings, replies).handle)
    app.router.add_get("/healthz", alive)
    app.router.add_get("/readyz", ready)
    app.router.add_get("/runbook", runbooks)
    if settings.page:
        pages = Pages(monitor, flags, replies)
        app.router.add_get("/", pages.page)
        app.router.add_get("/api/v1/pending", pages.json)
        workloads = WorkloadPages(monitor, api, settings, replies)
        for address, end in product(("{namespace}/{type}/{name}", "{namespace}/{name}"), ("", "/")):
            app.router.add_get(f"/workload/{address}{end}", workloads.page)
            app.router.add_get(f"/api/v1/workload/{address}{end}", workloads.json)
    return app
