"""Queues, NodeClaims and devices beside the usual cluster: their memory, and what one change costs."""

import time
from functools import partial
from itertools import count
from statistics import median

from bench import measure as m
from bench import realistic as r
from bench.load import Load
from bench.target import Target
from lab import autoscalers as a
from lab import devices as d
from lab import kueue as k
from lab import objects as o
from lab.custom_resources import CustomResources
from lab.exporter import Exporter

WORKLOADS, NODE_CLAIMS, SLICES, DEVICES_A_SLICE = 10_000, 2000, 1000, 8
CLAIMING_PODS, CHANGES = 100, 7
CHARTS_LIMIT = 384
_ONE_ROUND = 1.5
"""Seconds in which the exporter takes a change in and diagnoses it."""


def run():
    with r.plane() as plane:
        Load(plane).grow(nodes=1000, pending=3000)
        objects, costs = _Objects(plane), []
        for share in 10, 1:
            objects.grow(share)
            with Exporter(plane.folder, "--kubeconfig", plane.kubeconfig) as exporter:
                exporter.wait_until(lambda: "synced" in exporter.log.read_text(), 600)
                assert exporter.value("pending_pods_queued") == 2 * WORKLOADS // share
                assert exporter.value("pending_pods_by_workload", cause="device_claim") == CLAIMING_PODS
                print(f"First sync: {m.cost_of(exporter.popen.pid)}")
                costs.append(
                    {what: _cost(what, change, exporter) for what, change in objects.changes.items()}
                )
                _look_at_pages(exporter)
                peak = m.memory_of(exporter.popen.pid)
        yield Target("queues, NodeClaims and devices: peak memory, MiB", peak, CHARTS_LIMIT)
        for what, few in costs[0].items():
            yield Target(
                f"a change to {what}: CPU with ten times as many objects / before", costs[1][what] / few, 3
            )


def _cost(what, change, exporter):
    """The exporter's CPU time for the round that follows each change."""
    spent = []
    for _ in range(CHANGES):
        before = m.cpu_of(exporter.popen.pid)
        change()
        time.sleep(_ONE_ROUND)
        spent.append(m.cpu_of(exporter.popen.pid) - before)
    print(f"A change to {what}: {median(spent) * 1000:.1f} ms")
    return median(spent)


def _look_at_pages(exporter):
    for route in (
        "/",
        "/api/v1/pending",
        "/workload/team-0/job/train-0",
        "/workload/team-0/deployment/claiming",
    ):
        assert exporter.status(route) == 200, route


class _Objects:
    def __init__(self, plane):
        self._kube, self._custom = plane.client, CustomResources(plane.client)
        self._made, self._serials = {}, count(1)
        queues = [_cluster_queue(number) for number in range(r.NAMESPACES)]
        self._custom.create(
            k.flavor(),
            *queues,
            *(k.local_queue("jobs", f"team-{n}", namespace=f"team-{n}") for n in range(r.NAMESPACES)),
            *(a.node_pool(f"pool-{number}", a.of_type("m.large")) for number in range(r.POOLS)),
        )
        team = self._kube.at("team-0")
        refused = r.condition("0/1000 nodes are available: 1000 cannot allocate all claims.")
        team.create(d.device_class(), d.template("gpu", d.exactly(f'{d.attribute("model")} == "H100"')))
        for number in range(CLAIMING_PODS):
            team.create(r.pod(f"claiming-{number}", "claiming", **d.claiming("gpu")))
            made = [{"name": "c0", "resourceClaimName": f"claiming-{number}"}]
            team.create(d.claim(f"claiming-{number}", d.exactly(f'{d.attribute("model")} == "H100"')))
            team.set_status("Pod", f"claiming-{number}", resourceClaimStatuses=made, conditions=[refused])
        self.changes = {
            "a Workload": self._reword_a_workload,
            "a ClusterQueue's usage": partial(self._change_usage, queues[0]),
            "a NodeClaim": self._add_a_node_claim,
            "a ResourceSlice": self._republish_a_slice,
        }

    def grow(self, share):
        kinds = (
            ("Workloads", _workload, WORKLOADS, self._custom),
            ("NodeClaims", _node_claim, NODE_CLAIMS, self._custom),
            ("ResourceSlices", _slice, SLICES, self._kube),
        )
        for name, make, most, store in kinds:
            print(f"Loading {most // share:,} {name}")
            first, *rest = map(make, range(self._made.get(name, 0), most // share))
            store.create(first)
            r.in_parallel(store.create, rest)
            self._made[name] = most // share

    def _reword_a_workload(self):
        self._custom.patch(_workload(0), {"status": _workload(0, lacks=next(self._serials))["status"]})

    def _change_usage(self, queue):
        used = {"name": "default", "resources": [{"name": "cpu", "total": str(next(self._serials))}]}
        self._custom.patch(queue, {"status": {"flavorsReservation": [used]}})

    def _add_a_node_claim(self):
        self._custom.create(_node_claim(NODE_CLAIMS + next(self._serials)))

    def _republish_a_slice(self):
        changed = _slice(0, driver_version=next(self._serials))
        self._kube.patch("ResourceSlice", changed["metadata"]["name"], {"spec": changed["spec"]})


def _cluster_queue(number):
    quota = k.group(default={"cpu": 500, "memory": "4Ti", o.GPU: 64})
    return k.with_status(k.cluster_queue(f"team-{number}", quota, cohort="all"), k.condition("Active", True))


def _workload(number, lacks=1):
    """Each has a Job of its own, and they ask for 100 different sizes."""
    name, requests = f"train-{number}", {"cpu": f"{1000 + number % 100}m", "devices": {o.GPU: "1"}}
    pod = r.pod(name, name, **requests)
    template = {"metadata": {"labels": pod["metadata"]["labels"]}, "spec": pod["spec"]}
    pod_set = k.pod_set(2) | {"template": template}
    message = (
        "couldn't assign flavors to pod set main: "
        f"insufficient unused quota for {o.GPU} in flavor default, {lacks} more needed"
    )
    made = k.workload(name, "jobs", pod_set, namespace=f"team-{number % r.NAMESPACES}")
    return k.with_status(made, k.condition("QuotaReserved", False, "Pending", message, o.timestamp()))


def _node_claim(number):
    done = map(a.condition, ("Launched", "Registered", "Initialized", "Ready"))
    return a.node_claim(f"pool-{number % r.POOLS}-{r.digest(number)[:5]}", *done, cpu="16", memory="61Gi")


def _slice(number, driver_version=0):
    gpus = [
        d.device(
            f"gpu-{index}",
            memory="80Gi",
            model="A100",
            index=index,
            uuid=r.digest(number, index)[:36],
            build=driver_version,
        )
        for index in range(DEVICES_A_SLICE)
    ]
    return d.resource_slice(f"node-{number}", gpus)
