"""Everyday churn. All processes see the same changes at once, so the machine's drift cancels out."""

import sys
import threading
import time
from collections import deque
from contextlib import ExitStack, contextmanager
from itertools import count, pairwise
from statistics import median, quantiles

from bench import measure as m
from bench import realistic as r
from bench.load import Load
from bench.target import Target
from lab import objects as o
from lab.exporter import environment
from lab.processes import Process, wait_for

PODS_A_SECOND, ROUNDS, SCRAPE_EVERY, CHANGES = 10, 8, 15, 60
CHURN_TARGETS = {"usual": (1.5, 1.25), "large": (2, 2)}
EVERY_FEATURE = ("--labels-allowlist=team", "--overdue-after=1s")
NONE_STUCK = "--namespaces-denylist=" + ",".join(f"team-{number}" for number in range(r.NAMESPACES))
DECODER = """
import asyncio, json, sys
from kubernetes_asyncio import client, config
async def main():
    async with await config.new_client_from_config(sys.argv[1]) as api:
        read, pending = client.CoreV1Api(api).list_pod_for_all_namespaces, "status.phase=Pending"
        version = (await read(limit=1)).metadata.resource_version
        reply = await read(
            watch=True, field_selector=pending, resource_version=version,
            _preload_content=False, _request_timeout=3600,
        )
        print("synced", flush=True)
        async for line in reply.content:
            json.loads(line)
asyncio.run(main())
"""


@contextmanager
def churning(kube):
    """Pods of 20 Deployments are bound a moment after they are created, and started a second later."""
    stop, recent = threading.Event(), deque(maxlen=PODS_A_SECOND + 2)

    def churn():
        due, serials = time.monotonic(), count()
        while not stop.wait(max(0, (due := due + 1 / PODS_A_SECOND) - time.monotonic())):
            number = next(serials)
            recent.append(name := f"healthy-{number}")
            kube.create(r.pod(name, f"healthy-{number % 20}", cpu="100m", pool=f"pool-{2 + number % 10}"))
            if len(recent) > 1:
                binding = {"metadata": {"name": recent[-2]}, "target": {"name": f"node-{number % 1000}"}}
                kube.request("POST", kube.path("Pod", f"{recent[-2]}/binding"), binding)
            if len(recent) == recent.maxlen:
                kube.set_status("Pod", recent[0], phase="Running")

    thread = threading.Thread(target=churn)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
        for pod in kube.list("Pod"):  # Deleting them in one request can outlast the API server's timeout.
            kube.delete("Pod", pod["metadata"]["name"])


def run():
    with r.plane() as plane:
        load = Load(plane)
        for size, nodes, pending in ("usual", 1000, 3000), ("large", 5000, 30_000):
            load.grow(nodes, pending)
            load.add_events()
            yield from _at_size(size, plane, load.expected)


def _at_size(size, plane, expected):
    over_none_stuck, over_decoding = CHURN_TARGETS[size]
    with ExitStack() as stack:
        stuck, _ = stack.enter_context(m.synced(plane, expected, *EVERY_FEATURE))
        clear, _ = stack.enter_context(m.synced(plane, {}, *EVERY_FEATURE, NONE_STUCK))
        decoder = stack.enter_context(_decoder(plane))
        yield _scrape(size, stuck)
        stack.enter_context(churning(plane.client.within("busy")))
        beside_stuck, alone, decoding = _cpu_a_minute(stuck, clear, decoder)
        yield Target(
            f"{size}: churn beside stuck pods / with none", _ratios(beside_stuck, alone), over_none_stuck
        )
        yield Target(f"{size}: churn / only decoding it", _ratios(beside_stuck, decoding), over_decoding)
        for what, change in ("a new pod", _new_pod), ("a node's change", _node_change):
            delays = list(_delays(stuck, change(plane.client.within("watched"))))
            yield Target(f"{size}: from {what} to the gauge, p95, s", quantiles(delays, n=20)[-1], 2)


def _decoder(plane):
    command = [sys.executable, "-c", DECODER, plane.kubeconfig]
    decoder = Process(command, plane.folder / f"decoder-{time.monotonic()}.log", env=environment())
    decoder.wait_until(lambda: "synced" in decoder.log.read_text(), 300)
    return decoder


def _scrape(size, exporter):
    wait_for(lambda: exporter.log.read_text().count("workload overdue") == 150)
    pairs = [[m.request_cpu(exporter, route) for route in ("/metrics", "/healthz")] for _ in range(9)]
    scrapes, probes = zip(*pairs, strict=True)
    print(f"An unchanged scrape: {median(scrapes) * 1000:.2f} ms; /healthz: {median(probes) * 1000:.2f} ms")
    return Target(f"{size}: unchanged scrape / healthz", _ratios(scrapes, probes), 5)


def _cpu_a_minute(*processes):
    """CPU-s a minute, by process and round. All but the last process are exporters, and are scraped."""
    readings = []
    for _ in range(ROUNDS + 1):
        time.sleep(SCRAPE_EVERY)
        for exporter in processes[:-1]:
            exporter.text("/metrics")
        readings.append([m.cpu_of(each.popen.pid) * 60 / SCRAPE_EVERY for each in processes])
    spent = [[b - a for a, b in pairwise(each)] for each in zip(*readings, strict=True)]
    print(
        "CPU-s a minute beside stuck pods, with none, and only decoding:",
        *(f"{median(s):.2f}" for s in spent),
    )
    return spent


def _new_pod(kube):
    """Makes one change after another, and yields the series that each leads to."""
    for number in range(CHANGES):
        kube.create(o.pod(f"new-{number}", schedulingGates=[{"name": "example.com/hold"}]))
        yield f'workload="new-{number}"'
    kube.delete("Pod")


def _node_change(kube):
    kube.create(o.node("lone", pool="lone", taints=["taint-0"]))
    r.create_refused(
        kube, o.pod("follower", pool="lone"), "0/1 nodes are available: 1 node(s) had untolerated taint(s)."
    )
    for number in range(1, CHANGES + 1):
        kube.patch("Node", "lone", {"spec": {"taints": [o.taint(f"taint-{number}")]}})
        yield f'detail="taint-{number}'
    kube.delete("Pod")
    kube.delete("Node", "lone")


def _delays(exporter, changes):
    """The pauses differ, so that the changes meet the exporter at every point of its round."""
    for number, series in enumerate(changes):
        began = time.monotonic()
        wait_for(lambda series=series: series in exporter.text("/metrics"))
        yield time.monotonic() - began
        time.sleep(number % 7 / 7)


def _ratios(costs, references):
    return [cost / reference for cost, reference in zip(costs, references, strict=True)]
