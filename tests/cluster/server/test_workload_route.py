"""What the server's explanations may cost."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from http.client import HTTPConnection

from lab import objects as o
from lab.processes import assert_becomes, wait_for
from lab.proxy import Proxy
from tests.situations.case import stuck_pods


def looks(proxy):
    """Each reads the namespace's quotas once."""
    return sum(path.endswith("/resourcequotas") for _, path, _ in proxy.requests)


def test_only_counted_workloads_are_looked_at_and_only_once_until_they_change(plane, kube, start_exporter):
    kube.create(o.node("only"), o.deployment("stuck", 1, cpu="8"), o.deployment("absent", 0))
    stuck_pods(kube)
    route = f"/api/v1/workload/{kube.namespace}"
    with Proxy(plane) as proxy, ThreadPoolExecutor(20) as pool:
        exporter = start_exporter(kubeconfig=proxy.kubeconfig).ready()

        assert exporter.status(f"{route}/deployment/absent") == 404
        assert looks(proxy) == 0
        assert set(
            pool.map(exporter.status, [f"{route}/deployment/stuck", f"{route}/deploy/stuck"] * 10)
        ) == {200}
        assert looks(proxy) == 1

        kube.patch("Deployment", "stuck", {"spec": {"replicas": 2}})
        assert_becomes(exporter.reasons, {"resource": 2})
        assert json.loads(exporter.text(f"{route}/deployment/stuck"))["pods"] == 2


def test_questions_that_wait_together_share_a_snapshot_and_never_hold_up_the_metrics(
    plane, kube, start_exporter
):
    kube.create_many([o.node("only"), *(o.pod(f"stuck-{number}", cpu="8") for number in range(40))])
    stuck_pods(kube, 40)
    first, *others = (f"/api/v1/workload/{kube.namespace}/barepod/stuck-{number}" for number in range(40))
    release = threading.Event()
    with Proxy(plane) as proxy, ExitStack() as connections:
        exporter = start_exporter(kubeconfig=proxy.kubeconfig).ready()
        proxy.before_forwarding = lambda request: (
            request.path.endswith("/resourcequotas") and release.wait(25)
        )

        def ask(route):
            connection = connections.enter_context(closing(HTTPConnection("127.0.0.1", exporter.port)))
            connection.request("GET", route)
            return connection

        asked = [ask(first)]
        wait_for(lambda: looks(proxy))
        asked += map(ask, others)

        assert (exporter.reasons(), looks(proxy)) == ({"resource": 40}, 1)
        release.set()
        assert [each.getresponse().status for each in asked] == [200] * 40
        assert looks(proxy) == 2


def test_a_flag_turns_the_pages_off(kube, start_exporter):
    kube.create(o.pod("stuck"))
    exporter = start_exporter("--no-page").ready()
    workload = f"/workload/{kube.namespace}/barepod/stuck"

    assert set(map(exporter.status, ("/", "/api/v1/pending", workload, f"/api/v1{workload}"))) == {404}
    assert set(map(exporter.status, ("/metrics", "/runbook"))) == {200}
