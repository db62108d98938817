"""Hostile objects that the real API server accepts, and clients that do not read."""

import json
import random
import selectors
import signal
import socket
from contextlib import ExitStack, suppress
from functools import partial
from urllib.parse import quote

import pytest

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


def unreadable_kinds(exporter):
    counts = exporter.by("resource", metric="pending_pods_exporter_unreadable_objects_total")
    return [kind for kind, count in counts.items() if count]


ODD_FIELDS = {
    "300 levels": b'{"f:a":' * 300 + b"{}" + b"}" * 300,
    "9,000 levels": b'{"f:a":' * 9000 + b"{}" + b"}" * 9000,
    "not UTF-8": b'{"f:\xff\xed\xa0\x80":{}}',
}
RUNNING = json.dumps({"status": {"phase": "Running"}})


@pytest.mark.parametrize("fields", ODD_FIELDS.values(), ids=ODD_FIELDS)
def test_managed_fields_that_parsers_refuse_blind_nobody(plane, kube, start_exporter, fields):
    def create_oddly(made):
        reply = kube.create_with_managed_fields(made, fields)
        cleanup.callback(make_plain, made["kind"], made["metadata"]["name"])
        assert fields.decode(errors="replace") in reply

    def make_plain(kind, name):
        """The lab's own parser could not list it."""
        with suppress(ApiError):
            kube.patch(kind, name, {"metadata": {"managedFields": [{}]}})

    watching = start_exporter().ready()
    with ExitStack() as cleanup:
        create_oddly(o.node("a-0", pool="a", cordoned=True))
        create_oddly(o.claim("data", "absent"))
        create_oddly(o.pod("odd", claim="data", pool="a"))
        create_oddly(o.stateful_set("left-out", 1, priorityClassName="absent"))
        kube.create(o.deployment("plain", 2, priorityClassName="absent"))
        listing = start_exporter().ready()

        for exporter in watching, listing:
            expected = {"odd/storage_class_missing": 1, "plain/priority_class_missing": 2}
            assert_becomes(partial(exporter.by, "workload", "cause"), expected)
            assert_becomes(partial(unreadable_kinds, exporter), ["workloads"])
            assert_becomes(exporter.fresh, 1)
        result = run_command("explain", "pod/odd", "-n", kube.namespace, "--kubeconfig", plane.kubeconfig)
        assert "cordoned" in result.stdout

        create_oddly(o.pod("started", nodeName="a-0"))
        kube.send("PATCH", kube.path("Pod", "started/status"), RUNNING, "application/merge-patch+json")
        result = run_command("explain", "pod/started", "-n", kube.namespace, "--kubeconfig", plane.kubeconfig)
        assert "is Running, not Pending" in result.stderr

        kube.send("DELETE", kube.path("Pod", "odd"))
        assert_becomes(watching.reasons, {"admission": 2})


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


def test_a_probe_overtakes_the_scrapes_that_came_before_it(start_exporter):
    exporter, answered = start_exporter().ready(), []
    assert exporter.status("/metrics") == 200

    with ExitStack() as clients, selectors.EpollSelector() as replies:  # epoll keeps the order of arrival.
        exporter.popen.send_signal(signal.SIGSTOP)
        try:
            for route in [*["/metrics"] * 100, "/healthz"]:
                client = clients.enter_context(socket.create_connection(("127.0.0.1", exporter.port)))
                client.sendall(f"GET {route} HTTP/1.1\r\nHost: lab\r\n\r\n".encode())
                replies.register(client, selectors.EVENT_READ, route)
        finally:
            exporter.popen.send_signal(signal.SIGCONT)
        while replies.get_map() and (ready := replies.select(timeout=40)):
            answered += [replies.unregister(key.fileobj).data for key, _ in ready]

    assert len(answered) == 101
    assert answered.index("/healthz") < 10
