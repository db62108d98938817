"""The server: watch, diagnose and publish until told to stop."""

import asyncio
import os
import signal
import sys
from asyncio.sslproto import SSLProtocol

import structlog
from aiohttp import web

from exporter import __version__
from exporter.diagnosis.diagnoser import Diagnoser
from exporter.errors import CommandError
from exporter.kube.access.credentials import Credentials
from exporter.kube.api import connect
from exporter.kube.watch.cache import ClusterCache
from exporter.kube.watch.scope import Scope
from exporter.server.http import application
from exporter.server.monitor import Monitor
from exporter.settings import ServeSettings

_LONGEST_REQUEST = 65
"""The API server itself gives up on a request after 60 s."""
_LOOKUPS_PER_SECOND, _LONGEST_LOOKUP = 20, 15
"""For every request except those of the reflectors and of workloads' explanations."""
_SWITCH_THREADS_EVERY = 0.0005
"""Each socket call waits this long for the GIL while a page renders. At 5 ms, 300 clients delay probes."""
_TLS_BUFFER = 64 << 10
"""asyncio holds 256 KiB for each connection, and each watch has its own. A TLS record is at most 16 KiB."""

log = structlog.get_logger()


async def serve(settings: ServeSettings) -> int:
    sys.setswitchinterval(_SWITCH_THREADS_EVERY)
    SSLProtocol.max_size = _TLS_BUFFER
    serving = asyncio.create_task(_serve(settings))
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, serving.cancel)
    try:
        await serving
    except asyncio.CancelledError:
        log.info("stopped")
        return 0
    except ExceptionGroup:  # With a task dead, the process would look healthy and serve old numbers.
        log.exception("stopping after an internal error")
    return 1


async def _serve(settings: ServeSettings) -> None:
    credentials = Credentials(settings.kubeconfig, settings.context)
    async with connect(credentials, min(_LONGEST_REQUEST, 5 * settings.watch_timeout)) as (api, _):
        scope = Scope(
            settings.namespaces,
            settings.namespaces_denylist,
            cluster_wide_reads=not settings.namespaced,
            pod_labels=(*settings.workload_labels, *settings.labels_allowlist),
            namespace_labels=settings.labels_allowlist,
            autoscaler_status=settings.status_within_reach,
        )
        lookups = api.paced(_LOOKUPS_PER_SECOND, _LONGEST_LOOKUP)
        cache = ClusterCache(api, scope, lookups)
        monitor = Monitor(lookups, cache, Diagnoser(settings.conventions), settings)
        runner = web.AppRunner(application(monitor, api, settings), access_log=None, shutdown_timeout=2)
        await runner.setup()
        try:
            await _listen(runner, settings.host, settings.port)
            log.info("listening", host=settings.host, port=settings.port, api=api.host, version=__version__)
            await cache.open()
            async with asyncio.TaskGroup() as tasks:
                for watch in cache.watches:
                    tasks.create_task(watch.run(settings.watch_timeout))
                for each in cache.lookups, monitor, monitor.endings, monitor.capacity:
                    tasks.create_task(each.run())
        finally:
            await runner.cleanup()


async def _listen(runner: web.AppRunner, host: str, port: int) -> None:
    try:
        await web.TCPSite(runner, host.strip("[]"), port).start()
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error
        raise CommandError(f"cannot listen on {host}:{port}: {cause}") from error
