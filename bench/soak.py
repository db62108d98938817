"""Endurance: heavy churn with random faults, and an hour of nothing at all."""

import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from statistics import median

from bench import measure as m
from bench import realistic as r
from bench.target import Target
from lab import objects as o
from lab.control_plane import control_plane
from lab.exporter import Exporter
from lab.processes import assert_becomes, wait_for
from lab.proxy import Proxy

CHANGES, ROUNDS, SLOTS = 100_000, 100, 2000
# The exporter keeps a deleted pod's clock for up to 105 s, and the first fifth has to outlast that.
SHORTEST_ROUND = 6
# No two pods share a name, a selector, a toleration or a message, so that any cache would have to grow.
VERDICTS = {
    "resource": "0/{0} nodes are available: {0} Insufficient cpu.",
    "affinity": "0/{0} nodes are available: {0} node(s) didn't match pod affinity rules.",
    "unknown": "0/{0} nodes are available: {0} node(s) want {1}.",
}


class Churn:
    """Each slot's pod is created, given verdicts, and then deleted or ended."""

    def __init__(self, kube):
        self._kube, self.pods = kube, {}

    def change(self, slot, serial):
        chance = random.Random(serial)
        name, _ = self.pods.get(slot, (None, None))
        if name is None:
            name = f"pod-{serial}"
            elsewhere = o.matching(o.expression(f"key-{serial}", "DoesNotExist"))
            self._kube.create(o.pod(name, cpu="1", affinity=elsewhere, tolerations=o.tolerate(name)))
            self.pods[slot] = name, "scheduler"
        elif chance.random() < 0.6:
            reason = chance.choice(list(VERDICTS))
            message = VERDICTS[reason].format(serial + 10, "".join(chance.choices("abcdefgh", k=12)))
            self._kube.set_status("Pod", name, conditions=[r.condition(message)])
            self.pods[slot] = name, reason
        elif chance.random() < 0.9:
            self._kube.delete("Pod", self.pods.pop(slot)[0])
        else:
            self._kube.set_status("Pod", self.pods.pop(slot)[0], phase="Failed")


def run():
    chance, memory = random.Random(7), []
    with control_plane(controllers=False) as plane, Proxy(plane) as proxy, ThreadPoolExecutor(6) as pool:
        faults = [
            proxy.drop,
            proxy.go_silent,
            plane.compact_etcd,
            lambda: proxy.drop("/pods", last_words=b'{"type":"ADD'),
            lambda: proxy.refuse(429, retry_after=2),
            lambda: proxy.refuse(503),
            lambda: proxy.refuse(403, only="/nodes"),
        ]
        plane.client.create(*o.nodes("a", 10))
        churn = Churn(plane.client)
        print(f"Soaking: {CHANGES:,} pod changes")
        with Exporter(plane.folder, "--kubeconfig", proxy.kubeconfig, "--watch-timeout=5s") as exporter:
            exporter.ready()
            for serials in (
                range(start, start + CHANGES // ROUNDS) for start in range(0, CHANGES, CHANGES // ROUNDS)
            ):
                ends = time.monotonic() + SHORTEST_ROUND
                if chance.random() < 0.25:
                    chance.choice(faults)()
                list(pool.map(churn.change, chance.sample(range(SLOTS), len(serials)), serials))
                time.sleep(max(0, ends - time.monotonic()))
                proxy.heal()
                assert exporter.status("/metrics") == 200
                memory.append(m.memory_of(exporter.popen.pid, "VmRSS"))

            expected = Counter(reason for _, reason in churn.pods.values())
            assert expected.total() == len(plane.client.pending_pods())
            assert_becomes(lambda: (exporter.fresh(), exporter.reasons()), (1, expected), timeout=90)
            errors = exporter.value("pending_pods_exporter_watch_errors_total")
    early, late = median(memory[20:40]), median(memory[-20:])
    print(f"Exact counts after {errors:.0f} failed reads")
    print(f"{early:.1f} MiB in the second fifth, {late:.1f} MiB in the last")
    yield Target("soak: memory late / early", late / early, 1.05)


def quiet_hour():
    """With the default flags, and the API server's own compaction every five minutes."""
    with control_plane() as plane, Exporter(plane.folder, "--kubeconfig", plane.kubeconfig) as exporter:
        plane.client.create(o.pod("stuck"))
        wait_for(lambda: exporter.ready().fresh())
        before, stale = m.cpu_of(exporter.popen.pid), 0
        for _ in range(720):
            time.sleep(5)
            stale += exporter.fresh() != 1
        errors = exporter.value("pending_pods_exporter_watch_errors_total")
        print(f"A quiet hour with 720 scrapes: {m.cpu_of(exporter.popen.pid) - before:.1f} CPU-s")
    yield Target("quiet hour: scrapes that were not fresh", stale, 0)
    yield Target("quiet hour: failed reads", errors, 0)
