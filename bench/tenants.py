"""What one tenant can do to the exporter: its peak memory, and the CPU time that a probe has to wait for."""

import socket
import threading
import time
from contextlib import ExitStack, contextmanager
from functools import partial

from bench import measure as m
from bench import realistic as r
from bench.target import Target
from lab import objects as o
from lab.exporter import Exporter
from lab.processes import assert_becomes
from lab.proxy import Proxy

CHART_LIMIT = 384
REFUSED = "0/1000 nodes are available: 1000 node(s) didn't match Pod's node affinity/selector."
OVER_QUOTA = 'Error creating: pods "x" is forbidden: exceeded quota: q, requested: pods=1, used: pods=0'


def long_owners(kube):
    for number in range(30):
        owner = {
            "apiVersion": "batch/v1",
            "kind": "Job",
            "name": str(number).ljust(1_100_000, "x"),
            "uid": "u",
        }
        kube.create(o.pod("") | {"metadata": {"name": f"p{number}", "ownerReferences": [owner]}})
    return 30


def large_pods(kube):
    large = o.container() | {"env": [{"name": "BLOB", "value": "x" * 1_000_000}]}
    return len(kube.create_many([o.pod(f"p{number}", containers=[large]) for number in range(150)]))


def deep_pods(kube):
    """With 1 MB of nested `managedFields`: too deep for an object's parser, or for a page's too."""
    for number, levels in enumerate([500] * 15 + [5000] * 15):
        chain = '{"f:a":' * levels + "{}" + "}" * levels
        fields = ",".join(f'"f:{n}":{chain}' for n in range(1_000_000 // len(chain)))
        made = o.pod("") | {"metadata": {"name": f"p{number:02}"}}
        kube.create_with_managed_fields(made, f"{{{fields}}}".encode())
    return 30


def many_terms(kube):
    """One pod far past the limit, and 50 just within it."""
    for number, terms in enumerate([20_000, *[990] * 50]):
        asked = (o.expression("example.com/feature-15", "Gt", str(number + n + 20)) for n in range(terms))
        affinity = o.node_affinity(*({"matchExpressions": [each]} for each in asked))
        r.create_refused(kube, o.pod(f"p{number}", affinity=affinity), REFUSED)
    return 51


def events_about_running_pods(kube):
    def create(number):
        metadata = {"name": f"p{number // 4}", "namespace": kube.namespace, "uid": f"uid-{number // 4}"}
        about = {"kind": "Pod", "apiVersion": "v1", "metadata": metadata}
        message = f'MountVolume.SetUp failed for volume "config" : configmap "c{number}" not found'
        kube.create(
            o.event(about, "FailedMount", message, source="kubelet") | {"metadata": {"name": f"e{number}"}}
        )

    r.in_parallel(create, range(200_000))
    return 0


def run():
    with r.plane() as plane:
        plane.client.create_many([r.node(number) for number in range(1000)])
        for name, flags in ("240", []), ("100", ["--namespaced"]):
            names = ",".join(f"team-{number}" for number in range(int(name)))
            yield from _measured(
                f"{name} namespaces {' '.join(flags)}", plane, 0, f"--namespaces={names}", *flags
            )
        yield from _refusals(plane)
        yield from _many_workloads(plane)
        for load in long_owners, large_pods, deep_pods, many_terms, events_about_running_pods:
            kube = plane.client.within(load.__name__.replace("_", "-"))
            yield from _measured(load.__name__, plane, load(kube), f"--namespaces={kube.namespace}")


def _measured(name, plane, pods, *flags, then=lambda _: None):
    with Exporter(plane.folder, "--kubeconfig", plane.kubeconfig, *flags) as exporter:
        pid = exporter.popen.pid
        with m.probing(exporter, ["/healthz"], partial(m.cpu_of, pid)) as waits:
            assert_becomes(
                lambda: (exporter.fresh(), exporter.value("pending_pods_by_reason")), (1, pods), 600
            )
            with _reading_pages(exporter):
                then(exporter)
                time.sleep(10)
        yield Target(f"{name.strip()}: peak memory, MiB", m.memory_of(pid), CHART_LIMIT)
    yield Target(f"{name.strip()}: slowest probe, CPU-s", max(waits), 1)


@contextmanager
def _reading_pages(exporter):
    stop = threading.Event()

    def read(route):
        while not stop.wait(0.1):
            exporter.text(route)

    labels = [sample.labels for sample in exporter.samples("pending_pods_by_workload")[:8]]
    routes = ["/", *("/workload/{namespace}/{workload_type}/{workload}".format(**each) for each in labels)]
    readers = [threading.Thread(target=read, args=[route]) for route in routes]
    for reader in readers:
        reader.start()
    try:
        yield
    finally:
        stop.set()
        for reader in readers:
            reader.join()


def _many_workloads(plane):
    def create(number):
        kube = plane.client.within(f"tenant-{number}")
        for name in "ab":
            r.create_refused(kube, o.pod(name, pool="gone"), REFUSED, events=0)

    def never_read(exporter):
        series.append(len(exporter.samples("pending_pods_by_workload")))
        for route in ["/metrics"] * 200 + ["/", "/api/v1/pending"] * 50:
            client = clients.enter_context(socket.create_connection(("127.0.0.1", exporter.port)))
            client.sendall(f"GET {route} HTTP/1.1\r\nHost: lab\r\n\r\n".encode())

    r.in_parallel(create, range(5000))
    series = []
    with ExitStack() as clients:
        yield from _measured("10,000 workloads, 300 clients that never read", plane, 10_000, then=never_read)
    yield Target("10,000 workloads in 5,000 namespaces: series", *series, 2000)


def _refusals(plane):
    kube = plane.client.within("refused")

    def refuse(number):
        kube.create(
            o.event(kube.create(o.job(f"j{number}")), "FailedCreate", OVER_QUOTA, source="job-controller")
        )

    r.in_parallel(refuse, range(5000))
    claims = [[{"name": "c", "resourceClaimName": f"c{number}"}] for number in range(500)]
    kube.create_many([o.pod(f"p{number}", resourceClaims=each) for number, each in enumerate(claims)])
    with Proxy(plane) as proxy, Exporter(plane.folder, "--kubeconfig", proxy.kubeconfig) as exporter:
        exporter.ready()
        began, fresh = time.monotonic(), 0
        for _ in range(60):
            time.sleep(1)
            fresh += exporter.fresh() and exporter.reasons().get("quota") != 5000
        rate = sum(moment > began for moment, *_ in proxy.requests) / (time.monotonic() - began)
        yield Target(
            "5,000 refused workloads: peak memory, MiB", m.memory_of(exporter.popen.pid), CHART_LIMIT
        )
    yield Target("5,000 refused workloads and 500 missing claims: requests a second", rate, 20.5)
    yield Target("5,000 refused workloads: fresh scrapes with a wrong count", fresh, 0)
    for kind in "Pod", "Event":
        kube.delete(kind)
