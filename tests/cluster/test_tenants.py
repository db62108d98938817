"""Hostile objects that the real API server accepts, and clients that do not read."""

import json
import random
import socket
from contextlib import ExitStack, suppress
from urllib.parse import quote

from lab import objects as o
from lab.client import ApiError
from lab.exporter import run_command
from lab.processes import assert_becomes
from tests.situations import hostile


def test_hostile_objects_cost_nobody_else_anything(plane, kube, start_exporter):
    dice, odd, names = random.Random(12), kube.within(f"{kube.namespace}-odd"), []
    exporter = start_exporter().ready()
    kube.create(o.node("a-0", pool="a", cordoned=True), o.pod("plain"))
    for name in (f"odd-{number}" for number in range(60)):
        with suppress(ApiError):
            pod = hostile.pod(dice, name)
            pod["spec"].setdefault("schedulerName", "nobody")
            created = odd.create(pod)
            names.append(name)
            odd.set_status("Pod", name, **pod["status"])
            odd.create(hostile.event(dice, created))
    assert len(names) > 30

    def counted():
        return exporter.fresh(), exporter.value("pending_pods_by_reason")

    assert_becomes(lambda: counted() == (1, len(kube.pending_pods())), True)
    assert_becomes(lambda: exporter.diagnoses(namespace=kube.namespace), {"node-state/cordoned": 1})
    assert len(exporter.text("/metrics")) < 200_000
    assert exporter.status("/") == 200
    for each in json.loads(exporter.text("/api/v1/pending"))["workloads"][:12]:
        path = "/".join(quote(each[name], safe="") for name in ("namespace", "workload_type", "workload"))
        assert exporter.status(f"/workload/{path}") in {200, 404}
    result = run_command("explain", "-A", "--kubeconfig", plane.kubeconfig)
    assert (result.returncode, result.stderr) == (0, "")
    assert "Traceback" not in exporter.log.read_text()


def test_a_list_of_pods_that_are_slow_to_decode_loses_none(kube, start_exporter):
    def costly(number):
        terms = ({"matchExpressions": [o.expression("size", "Gt", str(number + n))]} for n in range(990))
        return o.pod(f"costly-{number}", affinity=o.node_affinity(*terms), schedulerName="nobody")

    kube.create_many([costly(number) for number in range(50)])

    assert start_exporter().ready().reasons() == {"scheduler": 50}


def test_clients_that_never_read_hold_up_no_other(kube, start_exporter):
    kube.create_many(
        [o.pod(f"{number}-{'x' * 60}", app="x", schedulerName="nobody") for number in range(300)]
    )
    exporter = start_exporter().ready()

    with ExitStack() as clients:
        for route in ["/metrics"] * 100:
            client = clients.enter_context(socket.socket())
            client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
            client.connect(("127.0.0.1", exporter.port))
            client.sendall(f"GET {route} HTTP/1.1\r\nHost: lab\r\n\r\n".encode())
        kube.create(o.pod("later", schedulerName="nobody"))

        assert exporter.status("/healthz") == 200
        assert_becomes(exporter.reasons, {"scheduler": 301})
    assert exporter.status("/") == 200
    assert {line["level"] for line in exporter.logs()} == {"info"}
