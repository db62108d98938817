"""Fills a control plane to the usual or the large size."""

from collections import Counter
from functools import partial

from bench import measure as m
from bench import realistic as r
from lab.processes import wait_for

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
        self._unsent_events = []
        self.expected = Counter()

    def grow(self, nodes, pending):
        print(f"Loading {nodes:,} nodes and {pending:,} pending pods")
        self._plane.client.create_many([r.node(number) for number in range(self._nodes, nodes)])
        messages = self._ask_the_scheduler()

        def create(replica_and_number):
            replica, number = replica_and_number
            kube, message = self._space(number), messages[number]
            created = r.create_refused(kube, self._pod(number, replica), message, events=0)
            self._unsent_events.append(partial(kube.create, r.failed_scheduling(created, message)))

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

    def add_events(self):
        print(f"Loading {len(self._unsent_events):,} FailedScheduling events")
        r.in_parallel(lambda send: send(), self._unsent_events)
        self._unsent_events.clear()

    def sync_cost(self):
        return m.sync_cost(self._plane, self.expected)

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
