"""Workloads' explanations on 1,000 nodes: one from the command, and many at once from the server."""

import json
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from statistics import median
from typing import NamedTuple

from bench import realistic as r
from bench.measure import cost_of, memory_of
from bench.size import Load
from bench.target import Target
from exporter.explain import MOST_REQUESTS
from lab import objects as o
from lab.exporter import COMMAND, Exporter, environment
from lab.processes import fetch, wait_for
from lab.proxy import Proxy

# Every node is short of what these ask for, since each runs 27 pods.
QUESTIONS = {
    "one-node": {"cpu": "15900m", "nodeSelector": {o.HOSTNAME: "node-2"}},
    "one-pool": {"cpu": "15900m", "pool": "pool-2"},
    "any-node": {"cpu": "15900m", "affinity": o.apart_from("any-node")},
    "three-faults": {"cpu": "32", "pool": "pol-0"},
}
_ALONE, _AT_ONCE = 3, 40
_PAUSE = 20
"""Between measurements, so that none meets a cached answer or a server that is still rate-limited."""


class Run(NamedTuple):
    answer: dict
    requests: int
    seconds: float
    cpu: float
    mebibytes: float


def run():
    with r.plane() as plane:
        load = Load(plane)
        load.grow(nodes=1000, pending=3000)
        load.add_running(27_000)
        kube = plane.client.within("team-0")
        _create_questions(plane, kube, QUESTIONS)
        for name in QUESTIONS:
            answer, requests, seconds, cpu, mebibytes = _explain(plane, kube.namespace, f"deployment/{name}")
            print(f"{name}: {seconds:.1f} s, {cpu:.1f} CPU-s. {answer['fixes'][0]['summary']}")
            yield Target(f"{name}: its first fix is unchecked", not answer["fixes"][0]["checked"], 0)
            yield Target(f"{name}: requests", requests, MOST_REQUESTS)
            yield Target(f"{name}: peak memory, MiB", mebibytes, 250)


def incident(nodes=1000, pending=3000):
    """Each of the workloads could use any node, so its answer needs every pod."""
    with r.plane() as plane:
        load = Load(plane)
        load.grow(nodes=nodes, pending=pending)
        load.add_running(10 * nodes)
        kube = plane.client.within("team-0")
        names = [f"stuck-{number}" for number in range(_ALONE + _AT_ONCE)]
        specs = {n: {"cpu": f"{15910 + i}m", "affinity": o.apart_from(n)} for i, n in enumerate(names)}
        _create_questions(plane, kube, specs)
        routes = [f"/api/v1/workload/{kube.namespace}/deployment/{name}" for name in names]

        with Proxy(plane) as proxy, Exporter(plane.folder, "--kubeconfig", proxy.kubeconfig) as exporter:
            _wait_for_sync(exporter)
            before = len(proxy.requests)
            [answer], _ = _ask(exporter, routes[:1])
            yield Target("one answer: requests", len(proxy.requests) - before, MOST_REQUESTS)
            yield Target("one answer: peak memory, MiB", memory_of(exporter.popen.pid), 250)
            yield Target("one answer: its first fix is unchecked", not _is_checked(answer), 0)

        # Without the proxy, which would slow these requests.
        with Exporter(plane.folder, "--kubeconfig", plane.kubeconfig) as exporter:
            _wait_for_sync(exporter)
            alone = median(_ask(exporter, [route])[1] for route in routes[:_ALONE])
            answers, together = _ask(exporter, routes[_ALONE:])
            peak = memory_of(exporter.popen.pid)
        print(f"One alone: {alone:.1f} s. {_AT_ONCE} at once: {together:.1f} s, {peak:.0f} MiB")
        yield Target(f"{_AT_ONCE} at once / one alone", together / alone, 10)
        yield Target(f"{_AT_ONCE} at once: peak memory, MiB", peak, 250)
        yield Target(f"{_AT_ONCE} at once: not answered", answers.count(None), 0)
        unchecked = sum(not _is_checked(answer) for answer in answers if answer)
        yield Target(f"{_AT_ONCE} at once: first fixes that are unchecked", unchecked, 0)


def _wait_for_sync(exporter):
    exporter.wait_until(lambda: exporter.status("/readyz") == 200, 600)
    time.sleep(_PAUSE)


def _ask(exporter, routes):
    """The answers, with None for each refusal, and the seconds until the last."""
    began = time.monotonic()
    with ThreadPoolExecutor(len(routes)) as pool:
        replies = list(pool.map(lambda route: fetch(exporter.url + route, timeout=600), routes))
    took = time.monotonic() - began
    time.sleep(_PAUSE)
    return [json.loads(text) if status == 200 else None for status, text in replies], took


def _is_checked(answer):
    return bool(answer and answer["fixes"] and answer["fixes"][0]["checked"])


def _create_questions(plane, kube, specs):
    """The garbage collector stays off, because it would delete the pods whose owners do not exist."""
    plane.start_scheduler()
    plane.start_controller_manager("deployment,replicaset,serviceaccount")
    for name, spec in specs.items():
        kube.create(o.deployment(name, 1, **spec))

    def judged(name):
        return any(pod["status"].get("conditions") for pod in kube.list("Pod", labelSelector=f"app={name}"))

    wait_for(lambda: all(map(judged, specs)), 600)
    plane.scheduler.stop()
    plane.controller_manager.stop()


def _explain(plane, namespace, workload):
    with Proxy(plane) as proxy:
        command = [COMMAND, "explain", workload, "-n", namespace, "-ojson", "--kubeconfig", proxy.kubeconfig]
        began, answer = time.monotonic(), plane.folder / "answer.json"
        with (
            answer.open("w") as output,
            subprocess.Popen(command, stdout=output, env=environment()) as process,
        ):
            while process.poll() is None:
                with suppress(OSError, TypeError):  # It has just ended.
                    cost = cost_of(process.pid)
                time.sleep(0.01)
        return Run(json.loads(answer.read_text()), len(proxy.requests), time.monotonic() - began, *cost)
