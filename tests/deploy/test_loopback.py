"""Who may see the pages."""

import http.client
from contextlib import closing

import pytest

from exporter.server.loopback import is_loopback
from lab import objects as o
from lab.processes import wait_for

# Istio's sidecar forwards other pods' connections from this address, so the exporter refuses it. That lets
# these tests play a remote client without leaving loopback.
ANOTHER_POD = "127.0.0.6"
PUBLIC = ["/metrics", "/healthz", "/readyz", "/runbook", "/runbook?namespace=shop"]


def get(exporter, route, source=ANOTHER_POD, method="GET", headers=()):
    connection = http.client.HTTPConnection("127.0.0.1", exporter.port, 30, source_address=(source, 0))
    with closing(connection):
        connection.request(method, route, headers=dict(headers))
        reply = connection.getresponse()
        return reply.status, reply.read().decode()


def pages(kube, exporter):
    kube.create(o.pod("confidential"))
    workload = f"/workload/{kube.namespace}/barepod/confidential"
    wait_for(lambda: exporter.status(workload) == 200)
    return ["/", "/api/v1/pending", workload, f"/api/v1{workload}"]


def test_other_pods_get_the_metrics_and_are_told_how_to_open_the_pages(kube, exporter):
    forged = {"X-Forwarded-For": "127.0.0.1", "Forwarded": "for=127.0.0.1", "X-Real-IP": "127.0.0.1"}

    for route in pages(kube, exporter):
        status, text = get(exporter, route, headers=forged)
        assert status == get(exporter, route, method="HEAD")[0] == 403
        assert ("--open-pages" in text, "port-forward" in text, "confidential" in text) == (True, True, False)
        assert get(exporter, route, "127.0.0.1", headers={"X-Forwarded-For": "192.0.2.7"})[0] == 200
    assert {get(exporter, route)[0] for route in PUBLIC} == {200}
    assert {get(exporter, route)[0] for route in ("/runbook/../api/v1/pending", "/metrics/..")} <= {403, 404}


def test_a_flag_opens_them(kube, start_exporter):
    exporter = start_exporter("--open-pages").ready()

    assert {get(exporter, route)[0] for route in [*pages(kube, exporter), *PUBLIC]} == {200}


@pytest.mark.parametrize("peer", ["127.0.0.1", "127.1.2.3", "::1", "::ffff:127.0.0.1"])
def test_loopback(peer):
    assert is_loopback(peer)


@pytest.mark.parametrize(
    "peer",
    [
        *("10.244.1.7", "0.0.0.0", "fd00::1", "fe80::1%eth0", "::ffff:10.0.0.1", "::", "::127.0.0.1"),
        *("127.0.0.6", "::ffff:127.0.0.6", "::6", "localhost", "", None),
    ],
)
def test_not_loopback(peer):
    assert not is_loopback(peer)
