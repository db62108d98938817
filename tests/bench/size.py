"""The usual and the large cluster, against the floor and the baseline of the same run."""

import json
from collections import Counter

from tests.bench import measure as m
from tests.bench import realistic as r
from tests.bench.measure import Target
from tests.lab.control_plane import control_plane
from tests.lab.processes import wait_for

WORKLOADS = 150
TROUBLES = [
    ("taint", lambda _: {"pool": "pool-0"}),
    ("node-state", lambda _: {"pool": "pool-1"}),
    ("affinity", lambda number: {"pool": f"retired-{number}"}),
    ("resource", lambda number: {"pool": f"pool-{2 + number % 18}", "memory": "100Gi"}),
    ("resource", lambda _: {"cpu": "32"}),
]


class Load:
    def __init__(self, plane):
        self._plane = plane
        self._spaces = [plane.client.within(f"team-{number}") for number in range(r.NAMESPACES)]
        self._nodes = self._replicas = 0
        self.expected = Counter()

    def grow(self, nodes, pending):
        print(f"Loading {nodes:,} nodes and {pending:,} pending pods")
        self._plane.client.create_many([r.node(number) for number in range(self._nodes, nodes)])
        messages = self._ask_the_scheduler()

        def create(replica_and_number):
            replica, number = replica_and_number
            r.create_refused(self._space(number), self._pod(number, replica), messages[number])

        replicas = range(self._replicas, pending // WORKLOADS)
        r.in_parallel(create, [(replica, number) for replica in replicas for number in range(WORKLOADS)])
        for number in range(WORKLOADS):
            self.expected[TROUBLES[number % len(TROUBLES)][0]] += len(replicas)
        self._nodes, self._replicas = nodes, replicas.stop

    def add_running(self, pods):
        print(f"Loading {pods:,} running pods")

        def create(number):
            made = r.pod(
                f"running-{number}", f"steady-{number % 900}", nodeName=f"node-{number % self._nodes}"
            )
            self._space(number).run(made)

        r.in_parallel(create, range(pods))

    def _ask_the_scheduler(self):
        """The real scheduler's message for one pod of each workload."""
        for number in range(WORKLOADS):
            probe = self._pod(number, "probe")
            probe["spec"]["schedulerName"] = "default-scheduler"
            self._space(number).create(probe)
        self._plane.start_scheduler()
        names = [(self._space(number), f"app-{number}-probe") for number in range(WORKLOADS)]
        messages = [wait_for(lambda kube=kube, name=name: kube.verdict(name), 300) for kube, name in names]
        self._plane.scheduler.stop()
        for kube, name in names:
            kube.delete("Pod", name)
        return messages

    def _space(self, number):
        return self._spaces[number % r.NAMESPACES]

    def _pod(self, number, replica):
        spec = {"cpu": f"{100 + number}m", **TROUBLES[number % len(TROUBLES)][1](number)}
        return r.pod(f"app-{number}-{replica}", f"app-{number}", schedulerName="stand-in", **spec)


def run():
    with control_plane(controllers=False, api_flags=["--event-ttl=24h"]) as plane:
        load = Load(plane)
        load.grow(nodes=1000, pending=3000)
        alone_floor, alone = _costs(plane, load, "Usual, no running pods")
        load.add_running(27_000)
        floor, usual = _costs(plane, load, "Usual")
        baseline = m.best([m.script_cost(m.FLOOR + m.BASELINE, plane.kubeconfig) for _ in range(3)])
        print(f"Baseline: {baseline}; {_weights(plane)}")
        yield Target("usual: peak memory / floor's", usual.mebibytes / floor.mebibytes, 1.25)
        yield Target("usual: CPU / floor's", usual.cpu / floor.cpu, 2)
        after_imports = (usual.cpu - floor.cpu) / (baseline.cpu - floor.cpu)
        yield Target("usual: CPU after imports / baseline's", after_imports, 1 / 8)
        yield _scrape("usual", plane, load)
        yield Target("running pods: memory with / without", usual.mebibytes / alone.mebibytes, 1.03)
        # Minutes lie between the two, so each is taken relative to the floor of its own moment.
        yield Target(
            "running pods: CPU with / without", usual.cpu / floor.cpu / (alone.cpu / alone_floor.cpu), 1.03
        )

        load.grow(nodes=5000, pending=30_000)
        floor, large = _costs(plane, load, "Large", runs=3)
        yield Target("large: peak memory / floor's", large.mebibytes / floor.mebibytes, 2.5)
        yield Target("large: CPU / usual size's", large.cpu / usual.cpu, 12)
        yield _scrape("large", plane, load)
        yield Target("large: slowest answer while syncing, s", m.slowest_answer_while_syncing(plane), 1)


def _costs(plane, load, name, runs=15):
    pairs = [(m.script_cost(m.FLOOR), m.sync_cost(plane, load.expected)) for _ in range(runs)]
    floor, exporter = map(m.best, zip(*pairs, strict=True))
    print(f"{name}: {exporter}; floor: {floor}")
    return floor, exporter


def _scrape(name, plane, load):
    with m.synced(plane, load.expected) as (exporter, _):
        ours, theirs = m.scrape_seconds(exporter)
    print(f"Scrape: {ours * 1000:.1f} ms; prometheus-client alone: {theirs * 1000:.1f} ms")
    return Target(f"{name}: scrape / prometheus-client's", ours / theirs, 1.5)


def _weights(plane):
    def size(kind):
        [item] = plane.client.list(kind, everywhere=True, limit=1)
        return len(json.dumps(item, separators=(",", ":"))) / 1000

    return f"a pod is {size('Pod'):.1f} KB and a node {size('Node'):.1f} KB"
