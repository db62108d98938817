"""Clusters that defeat the sharing of diagnoses, each at two sizes. Cost should follow size."""

import time
from functools import partial
from itertools import count

from bench import measure as m
from bench import realistic as r
from bench.target import Target
from lab import objects as o
from lab.processes import assert_becomes

SMALL = 1250
NEAR_LINEAR = 6
DIAGNOSES = "pending_pods_exporter_diagnoses_total"


def one_is_full(nodes, the_rest="didn't match Pod's node affinity/selector"):
    return f"0/{nodes} nodes are available: 1 Insufficient cpu, {nodes - 1} node(s) {the_rest}."


def pinned(kube, nodes, number):
    made = r.pod(f"agent-{number}", "agent", cpu="1", affinity=o.pinned_to(f"node-{number}"))
    r.create_refused(kube, made, one_is_full(nodes, "didn't satisfy plugin(s) [NodeAffinity]"), events=0)


def volumes(kube, nodes, number):
    volume, claim = o.volume_with_claim(f"data-{number}", o.expression(o.HOSTNAME, "In", f"node-{number}"))
    claim["metadata"]["annotations"] = {"pv.kubernetes.io/bind-completed": "yes"}
    kube.create(volume, claim)
    made = o.pod(f"db-{number}", cpu="1", claim=f"data-{number}")
    made["metadata"]["generateName"] = "db-"
    r.create_refused(
        kube, made, one_is_full(nodes, "didn't match PersistentVolume's node affinity"), events=0
    )


def selectors(kube, nodes, number):
    """Each pod is a workload of its own, so this shape also exceeds the limit on series."""
    made = r.pod(f"own-{number}", f"own-{number}", cpu="1", nodeSelector={o.HOSTNAME: f"node-{number}"})
    r.create_refused(kube, made, one_is_full(nodes), events=0)


def events(kube, nodes, number):
    r.create_refused(kube, r.pod(f"loud-{number}", "loud", cpu="1"), one_is_full(nodes), events=10)


SHAPES = {shape.__name__: shape for shape in (pinned, volumes, selectors, events)}


def in_service(number):
    return r.node(number) | {"spec": {}}


class Cluster:
    """As many nodes as `size`, and as many pods of each shape, in a namespace of the shape's name."""

    def __init__(self, plane, size):
        print(f"Loading {size:,} nodes, and as many pods of each shape")
        self._plane, self._size, self._storms = plane, size, count()
        self.waits, self.heartbeat_diagnoses = [], 0
        plane.client.create_many([in_service(number) for number in range(size)])
        for name, shape in SHAPES.items():
            r.in_parallel(partial(shape, plane.client.within(name), size), range(size))
            self.waits.append(m.slowest_answer_while_syncing(plane, f"--namespaces={name}"))

    def sync(self, name):
        return m.sync_cost(self._plane, {"resource": self._size}, f"--namespaces={name}")

    def heartbeats(self):
        def beat(number):
            self._plane.client.set_status("Node", f"node-{number}", **r.heartbeat())

        with m.synced(self._plane, {"resource": self._size}, "--namespaces=pinned") as (exporter, before):
            diagnoses = exporter.value(DIAGNOSES)
            r.in_parallel(beat, range(self._size))
            time.sleep(2)
            self.heartbeat_diagnoses += exporter.value(DIAGNOSES) - diagnoses
            return _since(before, exporter)

    def storm(self):
        """Pods of 150 workloads arrive as fast as the server takes them. A node joins for every tenth."""
        kube = self._plane.client.within(f"storm-{next(self._storms)}")

        def arrive(number):
            made = r.pod(f"storm-{number}", f"storm-{number % 150}", cpu=f"{100 + number % 150}m")
            r.create_refused(kube, made, one_is_full(self._size))
            if number % 10 == 0:
                kube.create(in_service(100_000 + number))

        with (
            m.synced(self._plane, {}, f"--namespaces={kube.namespace}") as (exporter, before),
            m.probing(exporter) as waits,
        ):
            r.in_parallel(arrive, range(self._size))
            assert_becomes(exporter.reasons, {"resource": self._size})
            cost = _since(before, exporter)
        self.waits += waits
        r.in_parallel(lambda n: kube.delete("Node", f"node-{100_000 + n}"), range(0, self._size, 10))
        return cost


def run():
    with r.plane() as empty_plane, r.plane() as small_plane, r.plane() as large_plane:
        small, large = Cluster(small_plane, SMALL), Cluster(large_plane, 4 * SMALL)
        for name in SHAPES:
            empty, *costs = m.rounds(
                11,
                empty=partial(m.sync_cost, empty_plane, {}),
                small=partial(small.sync, name),
                large=partial(large.sync, name),
            )
            yield _growth(name, *costs, start_up=m.typical(empty).cpu)
        yield _growth("heartbeats", *m.rounds(3, small=small.heartbeats, large=large.heartbeats))
        yield _growth("storm", *m.rounds(3, small=small.storm, large=large.storm))
    yield Target("diagnoses caused by heartbeats", small.heartbeat_diagnoses + large.heartbeat_diagnoses, 0)
    yield Target("slowest probe or scrape, s", max(small.waits + large.waits), 1)


def _growth(name, small, large, start_up=0):
    ratios = [(b.cpu - start_up) / (a.cpu - start_up) for a, b in zip(small, large, strict=True)]
    return Target(f"{name}: CPU at four times the size", ratios, NEAR_LINEAR)


def _since(before, exporter):
    now = m.cost_of(exporter.popen.pid)
    return now._replace(cpu=now.cpu - before.cpu)
