"""Measures processes from outside."""

import re
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import NamedTuple

from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.parser import text_string_to_metric_families

from lab.exporter import Exporter, environment
from lab.processes import wait_for

FLOOR = "import aiohttp.web, kubernetes_asyncio, prometheus_client, pydantic, pydantic_settings, structlog\n"
OWN_IMPORTS = "import gc; gc.disable(); import exporter.cli.main, exporter.server.run"
BASELINE = """
import asyncio, sys
async def main():
    async with await kubernetes_asyncio.config.new_client_from_config(sys.argv[1]) as api:
        core, kept = kubernetes_asyncio.client.CoreV1Api(api), []
        for read, query in (core.list_pod_for_all_namespaces, "status.phase=Pending"), (core.list_node, ""):
            token = ""
            while token is not None:
                page = await read(limit=500, field_selector=query, _continue=token)
                kept += page.items
                token = page.metadata._continue
asyncio.run(main())
"""


class Cost(NamedTuple):
    cpu: float
    mebibytes: float

    def __str__(self):
        return f"{self.cpu:.2f} CPU-s, {self.mebibytes:.1f} MiB"


def cpu_of(pid):
    return time.clock_gettime(~pid << 3 | 2)  # Linux's clock for a process's CPU time, in nanoseconds.


def memory_of(pid, field="VmHWM"):
    return int(re.search(rf"{field}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def cost_of(pid):
    return Cost(cpu_of(pid), memory_of(pid))


def typical(costs):
    return Cost(*map(median, zip(*costs, strict=True)))


def ratios(costs, references, field):
    return [getattr(a, field) / getattr(b, field) for a, b in zip(costs, references, strict=True)]


def rounds(count, **measurements):
    """Each measurement's costs. They take turns, because a shared machine's speed drifts."""
    taken = [[measure() for measure in measurements.values()] for _ in range(count)]
    series = list(zip(*taken, strict=True))
    for name, costs in zip(measurements, series, strict=True):
        print(f"{name.replace('_', ' ')}: {typical(costs)}")
    return series


def script_cost(code, *arguments):
    command = [sys.executable, "-c", f"{code}\nprint(flush=True); input()", *arguments]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment()
    ) as process:
        assert process.stdout.readline(), "the script failed"
        cost = cost_of(process.pid)
        process.communicate(b"\n")
    return cost


@contextmanager
def synced(plane, expected, *flags, **options):
    """An exporter that has just served its first correct scrape, and what it has cost so far."""
    with Exporter(plane.folder, "--kubeconfig", plane.kubeconfig, *flags, **options) as exporter:
        exporter.wait_until(lambda: exporter.log.stat().st_size and "synced" in exporter.log.read_text(), 600)
        assert exporter.reasons() == expected, exporter.reasons()
        yield exporter, cost_of(exporter.popen.pid)


def sync_cost(plane, expected, *flags):
    with synced(plane, expected, *flags) as (_, cost):
        return cost


def scrape_seconds(exporter):
    """The exporter's CPU time for a scrape, and prometheus-client's for rendering the same series."""
    families = list(text_string_to_metric_families(exporter.text("/metrics")))
    registry = CollectorRegistry()
    registry.register(type("Same", (), {"collect": lambda _: families})())
    ours, theirs = [], []
    for _ in range(50):
        before = cpu_of(exporter.popen.pid)
        exporter.text("/metrics")
        time.sleep(0.02)
        ours.append(cpu_of(exporter.popen.pid) - before)
        before = time.thread_time()
        generate_latest(registry)
        theirs.append(time.thread_time() - before)
    return median(ours), median(theirs)


def request_cpu(exporter, route, times=200):
    """The exporter's CPU time for one request on a new connection."""
    before = cpu_of(exporter.popen.pid)
    for _ in range(times):
        exporter.text(route)
    return (cpu_of(exporter.popen.pid) - before) / times


@contextmanager
def probing(exporter, routes=("/healthz", "/metrics"), clock=time.monotonic):
    """Asks for each route five times a second, and collects how long each answer took."""
    waits, stop = [], threading.Event()
    wait_for(lambda: exporter.status("/healthz") == 200)

    def probe():
        while not stop.wait(0.2):
            for route in routes:
                began = clock()
                answered = exporter.status(route) == 200
                waits.append(clock() - began if answered else float("inf"))

    thread = threading.Thread(target=probe)
    thread.start()
    try:
        yield waits
    finally:
        stop.set()
        thread.join()


def slowest_answer_while_syncing(plane, *flags):
    with (
        Exporter(plane.folder, "--kubeconfig", plane.kubeconfig, *flags) as exporter,
        probing(exporter) as waits,
    ):
        exporter.wait_until(lambda: exporter.status("/readyz") == 200, 600)
        time.sleep(1)
    return max(waits)
