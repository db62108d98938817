"""One workload's answer from the command, on 1,000 nodes and 30,000 pods."""

import json
import subprocess
import time
from contextlib import suppress
from typing import NamedTuple

from bench import realistic as r
from bench.measure import cost_of
from bench.size import Load
from bench.target import Target
from exporter.look import MOST_REQUESTS
from lab import objects as o
from lab.exporter import COMMAND, environment
from lab.processes import wait_for
from lab.proxy import Proxy

# Every node is short of what these ask for, since each runs 27 pods.
QUESTIONS = {
    "one-node": {"cpu": "15900m", "nodeSelector": {o.HOSTNAME: "node-2"}},
    "one-pool": {"cpu": "15900m", "pool": "pool-2"},
    "any-node": {"cpu": "15900m", "affinity": o.apart_from("any-node")},
    "three-faults": {"cpu": "32", "pool": "pol-0"},
}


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
        _create_questions(plane, kube)
        for name in QUESTIONS:
            answer, requests, seconds, cpu, mebibytes = _explain(plane, kube.namespace, f"deployment/{name}")
            print(f"{name}: {seconds:.1f} s, {cpu:.1f} CPU-s. {answer['fixes'][0]['summary']}")
            yield Target(f"{name}: its first fix is unchecked", not answer["fixes"][0]["checked"], 0)
            yield Target(f"{name}: requests", requests, MOST_REQUESTS)
            yield Target(f"{name}: peak memory, MiB", mebibytes, 250)


def _create_questions(plane, kube):
    """The controllers run only these, for the garbage collector would remove the pods that have no owner."""
    plane.start_scheduler()
    plane.start_controller_manager("deployment,replicaset,serviceaccount")
    for name, spec in QUESTIONS.items():
        kube.create(o.deployment(name, 1, **spec))

    def judged(name):
        return any(pod["status"].get("conditions") for pod in kube.list("Pod", labelSelector=f"app={name}"))

    wait_for(lambda: all(map(judged, QUESTIONS)), 600)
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
