"""`check` and `what-if` on 1,000 nodes and 30,000 pods, against `kubectl get pods -A -o json`."""

import json
import os
import subprocess
import time
from collections import Counter
from copy import deepcopy
from random import Random
from typing import NamedTuple

from bench import realistic as r
from bench.target import Target
from lab import objects as o
from lab import programs
from lab.client import api_version
from lab.exporter import COMMAND, environment

_NODES, _WORKLOADS, _REPLICAS, _ROUNDS = 1000, 1500, 20, 2
_WAVE = "example.com/upgrade-wave"


class Run(NamedTuple):
    seconds: float
    mebibytes: float

    def __str__(self):
        return f"{self.seconds:.1f} s, {self.mebibytes:.0f} MiB"


def run():
    with r.plane() as plane:
        load(plane)
        yield from measure(plane)


def measure(plane):
    chart, answer = plane.folder / "chart.json", plane.folder / "answer.json"
    chart.write_text("\n".join(map(json.dumps, _chart())))
    commands = {
        "check of 20 workloads": (2, "check", "-n", "team-0", "-f", chart),
        "what-if, draining every third node": (4, "what-if", "--drain", f"{_WAVE}=0"),
        "what-if, draining a zone": (4, "what-if", "--drain", f"{o.ZONE}=zone-0"),
        "what-if, losing a zone": (4, "what-if", "--lose", f"{o.ZONE}=zone-0"),
    }
    kubectl, ours = [], {name: [] for name in commands}
    for number in range(_ROUNDS):
        kubectl.append(_timed([programs.kubectl(), "get", "pods", "-A", "-o", "json"], plane, answer))
        for name, (_, *arguments) in commands.items():
            ours[name].append(_timed([COMMAND, *arguments, "-o", "json"], plane, answer))
            verdicts = Counter(each["verdict"] for each in json.loads(answer.read_text())["workloads"])
            print(f"{name}: {ours[name][-1]}", "" if number else dict(verdicts))
        print(f"kubectl: {kubectl[-1]}")
    for name, (most, *_) in commands.items():
        ratios = [own.seconds / theirs.seconds for own, theirs in zip(ours[name], kubectl, strict=True)]
        yield Target(f"{name} / kubectl", ratios, most)
        yield Target(f"{name}: peak memory, MiB", max(each.mebibytes for each in ours[name]), 500)


def load(plane):
    """About 55% of the CPU is requested. A workload's pods are on different nodes, even over the zones."""
    print(f"Loading {_NODES:,} nodes and {_WORKLOADS * _REPLICAS:,} running pods")
    nodes = [r.node(number) for number in range(_NODES)]
    for number, node in enumerate(nodes):
        node["metadata"]["labels"][_WAVE] = str(number // 3 % 3)
        node["spec"] = {}
    plane.client.create_many(nodes)
    spaces = [plane.client.within(f"team-{number}") for number in range(r.NAMESPACES)]
    r.in_parallel(lambda number: _run_workload(spaces[number % r.NAMESPACES], number), range(_WORKLOADS))


def _deployment(number, replicas):
    """A tenth keep apart by node, and a fifth spread over the zones."""
    name, random = f"app-{number}", Random(number)
    spec = {"cpu": f"{random.randrange(50, 520, 10)}m", "memory": f"{random.randrange(128, 2048, 64)}Mi"}
    rules = {
        1: {"affinity": o.apart_from(name)},
        **{n: {"topologySpreadConstraints": o.spread(name)} for n in (2, 3)},
    }
    pod = r.pod(name, name, **spec, **rules.get(number // r.NAMESPACES % 10, {}))
    made = o.deployment(name, replicas) | {"apiVersion": api_version("Deployment")}
    labels = {key: value for key, value in pod["metadata"]["labels"].items() if key != "pod-template-hash"}
    metadata = {"labels": labels, "annotations": pod["metadata"]["annotations"]}
    made["spec"]["template"] = {"metadata": metadata, "spec": pod["spec"]}
    return made


def _run_workload(kube, number):
    """As its controllers and kubelets would leave it. A third have a budget of one disruption."""
    top = kube.create(_deployment(number, _REPLICAS))
    name, template = top["metadata"]["name"], top["spec"]["template"]
    template["metadata"]["labels"]["pod-template-hash"] = revision = r.digest(name)[:10]
    metadata = {"name": f"{name}-{revision}", "ownerReferences": _owned_by(top)}
    spec = {"replicas": _REPLICAS, "selector": top["spec"]["selector"], "template": template}
    replica_set = kube.create({"kind": "ReplicaSet", "metadata": metadata, "spec": spec})
    for replica in range(_REPLICAS):
        pod = deepcopy(template) | {"kind": "Pod"}
        pod["metadata"] |= {"name": f"{name}-{revision}-{replica}", "ownerReferences": _owned_by(replica_set)}
        pod["spec"]["nodeName"] = f"node-{(number * _REPLICAS + replica) % (_NODES - 1)}"
        kube.create(pod)
        kube.set_status(
            "Pod", pod["metadata"]["name"], phase="Running", conditions=[{"type": "Ready", "status": "True"}]
        )
    if number % 3 == 0:
        spec = {"selector": top["spec"]["selector"], "maxUnavailable": 1}
        kube.create({"kind": "PodDisruptionBudget", "metadata": {"name": name}, "spec": spec})
        counts = {"currentHealthy": _REPLICAS, "desiredHealthy": _REPLICAS - 1, "expectedPods": _REPLICAS}
        kube.set_status("PodDisruptionBudget", name, disruptionsAllowed=1, observedGeneration=1, **counts)


def _owned_by(owner):
    reference = {key: owner["metadata"][key] for key in ("name", "uid")}
    return [reference | {"apiVersion": owner["apiVersion"], "kind": owner["kind"], "controller": True}]


def _chart():
    """Twelve rollouts, five new Deployments, a DaemonSet, and two that are stuck and need fixes."""
    for number in range(12):
        rollout = _deployment(number * r.NAMESPACES, _REPLICAS)
        rollout["spec"]["template"]["metadata"]["annotations"]["release"] = "2"
        yield rollout
    yield from (_deployment(_WORKLOADS + number * r.NAMESPACES, 10) for number in range(5))
    others = (
        o.daemon_set("agent", cpu="50m"),
        o.deployment("large", 3, cpu="15"),
        o.deployment("typo", 3, pool="pol-2"),
    )
    yield from (each | {"apiVersion": api_version(each["kind"])} for each in others)


def _timed(command, plane, output):
    began = time.monotonic()
    with output.open("w") as file:
        variables = environment(HOME=str(plane.folder))
        process = subprocess.Popen([*command, f"--kubeconfig={plane.kubeconfig}"], stdout=file, env=variables)
        _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode in {0, 3}, command
    return Run(time.monotonic() - began, usage.ru_maxrss / 1024)
