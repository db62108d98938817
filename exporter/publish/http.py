"""The HTTP routes."""

from functools import partial

from aiohttp import web
from prometheus_client import CollectorRegistry, ProcessCollector, disable_created_metrics
from prometheus_client.aiohttp import make_aiohttp_handler

from exporter.monitor import Monitor
from exporter.publish.metrics import PendingPodsCollector
from exporter.publish.pages import Pages
from exporter.publish.runbook import runbook
from exporter.publish.workload import WorkloadPages
from exporter.settings import ServeSettings
from exporter.watch.api import Api


def application(monitor: Monitor, api: Api, settings: ServeSettings) -> web.Application:
    registry = CollectorRegistry()
    registry.register(PendingPodsCollector(monitor, settings))
    disable_created_metrics()  # type: ignore[no-untyped-call]
    registry.register(monitor.endings.waits.histogram)
    ProcessCollector(registry=registry)

    async def alive(_: web.Request) -> web.Response:
        return web.Response(text="ok\n")

    async def ready(_: web.Request) -> web.Response:
        # It stays ready through an outage: an unready pod could drop out of scraping just when it matters.
        if monitor.snapshot:
            return web.Response(text="ok\n")
        behind = ", ".join(name for name, health in monitor.source.health().items() if not health.up)
        return web.Response(status=503, text=f"waiting for the first sync of: {behind or 'the diagnosis'}\n")

    app = web.Application()
    app.router.add_get("/metrics", make_aiohttp_handler(registry))
    app.router.add_get("/healthz", alive)
    app.router.add_get("/readyz", ready)
    app.router.add_get("/runbook", partial(runbook, with_pages=settings.page))
    if settings.page:
        pages = Pages(monitor)
        app.router.add_get("/", pages.page)
        app.router.add_get("/api/v1/pending", pages.json)
        workloads = WorkloadPages(monitor, api, settings.conventions)
        app.router.add_get("/workload/{namespace}/{type}/{name}", workloads.page)
        app.router.add_get("/api/v1/workload/{namespace}/{type}/{name}", workloads.json)
    return app
