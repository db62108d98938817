"""The server: watch, diagnose and publish until told to stop."""

import asyncio
import os
import signal

import structlog
from aiohttp import web

from exporter import __version__, logs
from exporter.diagnose.pods import Diagnostician
from exporter.errors import CommandError
from exporter.monitor import Monitor
from exporter.publish.http import application
from exporter.settings import ServeSettings
from exporter.watch.api import connect
from exporter.watch.credentials import Credentials
from exporter.watch.source import Scope, Source

_LONGEST_REQUEST = 65
"""The API server itself gives up on a request after 60 s."""

log = structlog.get_logger()


async def serve(settings: ServeSettings) -> int:
    logs.configure(settings.log_level, settings.log_format)
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)

    credentials = Credentials(settings.kubeconfig, settings.context)
    async with connect(credentials, min(_LONGEST_REQUEST, 5 * settings.watch_timeout)) as (api, _):
        scope = Scope(
            settings.namespaces,
            settings.namespaces_denylist,
            cluster_wide_reads=not settings.namespaced,
            pod_labels=(*settings.workload_labels, *settings.labels_allowlist),
            namespace_labels=settings.labels_allowlist,
        )
        monitor = Monitor(
            api, Source(api, scope), Diagnostician(settings.conventions), settings.overdue_after
        )
        runner = web.AppRunner(application(monitor, api, settings), access_log=None, shutdown_timeout=2)
        await runner.setup()
        try:
            await _listen(runner, settings.host, settings.port)
            log.info("listening", host=settings.host, port=settings.port, api=api.host, version=__version__)
            return await _work(monitor, settings.watch_timeout, stop)
        finally:
            await runner.cleanup()


async def _listen(runner: web.AppRunner, host: str, port: int) -> None:
    try:
        await web.TCPSite(runner, host.strip("[]"), port).start()
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error
        raise CommandError(f"cannot listen on {host}:{port}: {cause}") from error


async def _work(monitor: Monitor, watch_timeout: float, stop: asyncio.Event) -> int:
    """A task that dies ends the process, which would otherwise look healthy and serve old numbers."""
    try:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(watch.run(watch_timeout)) for watch in monitor.source.watches]
            tasks += [group.create_task(each.run()) for each in (monitor, monitor.endings, monitor.capacity)]
            await stop.wait()
            for task in tasks:
                task.cancel()
    except ExceptionGroup:
        log.exception("stopping after an internal error")
        return 1
    log.info("stopped")
    return 0
