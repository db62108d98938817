"""Clusters that defeat the sharing of diagnoses, each at two sizes. Cost should follow size."""

import time
from collections import defaultdict

from tests.bench import measure as m
from tests.bench import realistic as r
from tests.bench.target import Target
from tests.lab import objects as o
from tests.lab.control_plane import control_plane
from tests.lab.processes import assert_becomes

SIZES = (1250, 5000)
NEAR_LINEAR = 6
FULL = "0/5000 nodes are available: 1 Insufficient cpu, 4999 node(s) {}."
OFF_SELECTOR = FULL.format("didn't match Pod's node affinity/selector")


def pinned(kube, number):
    made = r.pod(f"agent-{number}", "agent", cpu="1", affinity=o.pinned_to(f"node-{number}"))
    r.create_refused(kube, made, FULL.format("didn't satisfy plugin(s) [NodeAffinity]"), events=0)


def volumes(kube, number):
    volume, claim = o.volume_with_claim(f"data-{number}", o.expression(o.HOSTNAME, "In", f"node-{number}"))
    claim["metadata"]["annotations"] = {"pv.kubernetes.io/bind-completed": "yes"}
    kube.create(volume, claim)
    made = o.pod(f"db-{number}", cpu="1", claim=f"data-{number}")
    made["metadata"]["generateName"] = "db-"
    r.create_refused(kube, made, FULL.format("didn't match PersistentVolume's node affinity"), events=0)


def selectors(kube, number):
    """Each is a workload of its own, so these also fill and fold the series."""
    made = r.pod(f"own-{number}", f"own-{number}", cpu="1", nodeSelector={o.HOSTNAME: f"node-{number}"})
    r.create_refused(kube, made, OFF_SELECTOR, events=0)


def events(kube, number):
    r.create_refused(kube, r.pod(f"loud-{number}", "loud", cpu="1"), OFF_SELECTOR, events=10)


SHAPES = {shape.__name__: shape for shape in (pinned, volumes, selectors, events)}


def in_service(number):
    return r.node(number) | {"spec": {}}


def run():
    costs, slowest = defaultdict(list), 0
    with control_plane(controllers=False, api_flags=["--event-ttl=24h"]) as plane:
        empty = m.typical([m.sync_cost(plane, {}) for _ in range(3)])
        for start, size in zip((0, *SIZES), SIZES, strict=False):
            print(f"Loading {size:,} nodes, and as many pods of each shape")
            plane.client.create_many([in_service(number) for number in range(start, size)])
            for name, shape in SHAPES.items():
                kube = plane.client.within(name)
                r.in_parallel(lambda number, kube=kube, shape=shape: shape(kube, number), range(start, size))
            for name in SHAPES:
                flag = f"--namespaces={name}"
                cost = m.typical([m.sync_cost(plane, {"resource": size}, flag) for _ in range(3)])
                costs[name].append(cost._replace(cpu=cost.cpu - empty.cpu))
                slowest = max(slowest, m.slowest_answer_while_syncing(plane, flag))

            cost, diagnoses = _heartbeats(plane, size)
            costs["heartbeats"].append(cost)
            yield Target(f"diagnoses after {size:,} heartbeats", diagnoses, 0)
            cost, wait = _storm(plane, size)
            costs["storm"].append(cost)
            slowest = max(slowest, wait)

    for name, (small, large) in costs.items():
        print(f"{name}: {small} at {SIZES[0]:,}; {large} at {SIZES[1]:,}")
        yield Target(f"{name}: CPU at four times the size", large.cpu / small.cpu, NEAR_LINEAR)
    yield Target("slowest probe or scrape, s", slowest, 1)


def _heartbeats(plane, size):
    with m.synced(plane, {"resource": size}, "--namespaces=pinned") as (exporter, before):
        diagnoses = exporter.value("pending_pods_exporter_diagnoses_total")
        r.in_parallel(lambda n: plane.client.set_status("Node", f"node-{n}", **r.heartbeat()), range(size))
        time.sleep(2)
        after = m.cost_of(exporter.popen.pid)
        more = exporter.value("pending_pods_exporter_diagnoses_total") - diagnoses
    return after._replace(cpu=after.cpu - before.cpu), more


def _storm(plane, size):
    """Pods of 150 workloads arrive as fast as the server takes them, and a node joins for every tenth."""
    kube = plane.client.within(f"storm-{size}")

    def arrive(number):
        made = r.pod(f"storm-{number}", f"storm-{number % 150}", cpu=f"{100 + number % 150}m")
        r.create_refused(kube, made, OFF_SELECTOR)
        if number % 10 == 0:
            kube.create(in_service(100_000 + number))

    with (
        m.synced(plane, {}, f"--namespaces={kube.namespace}") as (exporter, before),
        m.probing(exporter) as waits,
    ):
        r.in_parallel(arrive, range(size))
        assert_becomes(exporter.reasons, {"resource": size})
        after = m.cost_of(exporter.popen.pid)
    r.in_parallel(lambda number: kube.delete("Node", f"node-{100_000 + number}"), range(0, size, 10))
    return after._replace(cpu=after.cpu - before.cpu), max(waits)
