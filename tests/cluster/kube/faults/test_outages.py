"""Outages of the real API server: the gauges hold, `fresh` drops and returns, and the truth follows."""

import signal
import sys
import threading
import time
from collections import defaultdict
from itertools import pairwise

import pytest

from lab import objects as o
from lab.processes import assert_becomes, assert_stays, wait_for
from lab.proxy import Proxy

QUICK = ("--watch-timeout=2s", "--overdue-after=0")
BEFORE = {"stays": 1, "goes": 1}
AFTER = {"stays": 1, "comes": 1}
ERRORS = "pending_pods_exporter_watch_errors_total"


@pytest.fixture
def start(kube, start_exporter, proxy):
    def run(*flags, kubeconfig=proxy.kubeconfig):
        kube.create(o.pod("stays"), o.pod("goes"))
        exporter = start_exporter(*QUICK, *flags, kubeconfig=kubeconfig).ready()
        assert_becomes(lambda: view(exporter), (1, BEFORE, BEFORE))
        return exporter

    return run


def view(exporter):
    return exporter.fresh(), exporter.by("workload"), exporter.by("workload", metric="pending_pods_overdue")


def change_pods(kube):
    kube.delete("Pod", "goes")
    kube.create(o.pod("comes"))


def assert_holds(exporter, seconds=2):
    assert_becomes(exporter.fresh, 0)
    assert_stays(lambda: view(exporter), (0, BEFORE, BEFORE), seconds)
    assert (exporter.status("/healthz"), exporter.status("/readyz")) == (200, 200)


def assert_recovers(exporter):
    """The gauges are right the moment that `fresh` returns, and at no moment empty."""

    def fresh():
        assert exporter.by("workload").get("stays") == 1
        return exporter.fresh()

    wait_for(fresh, timeout=60)
    assert exporter.by("workload") == AFTER
    assert "Traceback" not in exporter.log.read_text()


def gaps(proxy, since):
    """The seconds between one collection's lists."""
    times = defaultdict(list)
    for moment, path, query in proxy.requests:
        if moment > since and "watch" not in query:
            times[path, query.get("fieldSelector")].append(moment)
    return [later - earlier for moments in times.values() for earlier, later in pairwise(moments)]


def test_the_api_server_is_killed_and_restarted(plane, kube, start):
    exporter = start(kubeconfig=plane.kubeconfig)

    plane.api_server.stop()
    assert_holds(exporter)
    assert exporter.value(ERRORS, resource="pods") < 10
    exporter.popen.send_signal(signal.SIGSTOP)  # So that it cannot see the pods change.
    plane.api_server.start()
    plane.wait_for_api_server()
    change_pods(kube)
    exporter.popen.send_signal(signal.SIGCONT)

    assert_recovers(exporter)


def test_the_api_server_is_down_at_start_up(plane, kube, start_exporter):
    kube.create(o.pod("stays"), o.pod("comes"))
    plane.api_server.stop()
    exporter = start_exporter(*QUICK)
    exporter.wait_until(lambda: exporter.status("/healthz") == 200)

    assert_stays(lambda: (exporter.status("/readyz"), exporter.fresh()), (503, 0), seconds=2)
    assert exporter.samples("pending_pods_by_reason") == []

    plane.api_server.start()
    plane.wait_for_api_server()
    assert_recovers(exporter.ready())


@pytest.mark.parametrize(
    ("status", "body"),
    [
        (500, '{"kind":"Status","code":500}'),
        (503, "<html>down</html>"),
        (410, "gone"),
        (200, "<html>log in</html>"),
    ],
)
def test_bad_replies(kube, proxy, start, status, body):
    exporter = start()

    proxy.refuse(status, body=body)
    began = time.monotonic()
    assert_becomes(exporter.fresh, 0)
    change_pods(kube)
    assert_holds(exporter, seconds=3)
    assert min(gaps(proxy, began)) > 0.4
    proxy.heal()

    assert_recovers(exporter)


def test_too_many_requests_with_retry_after(kube, proxy, start):
    exporter = start()

    proxy.refuse(429, retry_after=3)
    began = time.monotonic()
    change_pods(kube)
    assert_holds(exporter, seconds=5)
    proxy.heal()

    assert_recovers(exporter)
    assert min(gaps(proxy, began)) >= 3


def test_connections_go_silent_without_closing(kube, proxy, start):
    exporter = start()

    proxy.go_silent()
    change_pods(kube)
    assert_holds(exporter)
    proxy.heal()

    assert_recovers(exporter)


def test_a_stream_is_cut_in_the_middle_of_a_line(kube, proxy, start):
    exporter = start("--watch-timeout=10m")
    gate = threading.Event()
    proxy.before_forwarding = lambda _: gate.wait(30)

    proxy.drop("/pods", last_words=b'{"type":"DELETED","object":{"metadata":{"na')
    change_pods(kube)
    assert_holds(exporter)
    gate.set()

    assert_recovers(exporter)
    assert "middle of a line" in exporter.log.read_text()


def test_etcd_is_compacted_between_two_watches(plane, kube, proxy, start):
    exporter = start()
    held, compacted, seen = threading.Event(), threading.Event(), threading.Event()

    def hold_pods(request):
        if request.path.endswith("/pods"):
            held.set()
            (compacted if "watch" in request.query else seen).wait(30)

    proxy.before_forwarding = hold_pods
    assert held.wait(30)
    change_pods(kube)
    plane.compact_etcd()
    compacted.set()
    assert_holds(exporter)
    seen.set()

    assert_recovers(exporter)
    assert "HTTP 410" in exporter.log.read_text()  # It came inside a 200 stream.


def test_a_continue_token_expires(plane, kube, proxy, start_exporter):
    kube.create_many([o.pod(f"pod-{number:03}") for number in range(200)])

    def compact_once(request):
        if "continue" in request.query:
            proxy.before_forwarding = None
            kube.delete("Pod", "pod-000")
            plane.compact_etcd()

    proxy.before_forwarding = compact_once
    exporter = start_exporter(*QUICK, kubeconfig=proxy.kubeconfig).ready()

    assert exporter.reasons() == {"scheduler": 199}
    assert "HTTP 410" in exporter.log.read_text()


def test_the_token_rotates(plane, kube, account, start, tmp_path):
    token = tmp_path / "token"
    token.write_text(f"{account.may_read().token}\n")
    exporter = start(kubeconfig=plane.write_kubeconfig("rotating", tokenFile=str(token)))

    kube.delete("ServiceAccount", account.name)
    assert_holds(exporter)
    change_pods(kube)
    account.create_identity()
    token.write_text(f"{account.token}\n")

    assert_recovers(exporter)


def test_the_permission_for_pods_is_withdrawn_and_restored(kube, account, start):
    exporter = start(kubeconfig=account.may_read().kubeconfig())

    account.may_read(without=["pods"])
    wait_for(lambda: exporter.value(ERRORS, resource="pods"))
    change_pods(kube)
    assert_holds(exporter)
    assert exporter.value("pending_pods_exporter_counting") == 0
    assert "list and watch pods" in {line.get("needs") for line in exporter.logs()}
    account.may_read()

    assert_recovers(exporter)


def test_without_nodes_it_goes_on_from_messages_and_says_so(kube, account, start):
    exporter = start(kubeconfig=account.may_read().kubeconfig())

    account.may_read(without=["nodes"])
    assert_becomes(lambda: exporter.value("pending_pods_exporter_message_only"), 1)
    change_pods(kube)
    assert_becomes(lambda: view(exporter), (0, AFTER, AFTER))
    assert exporter.value("pending_pods_exporter_watch_up", resource="nodes") == 0
    wait_for(lambda: exporter.value(ERRORS, resource="nodes") >= 2)  # The watch, then the list.
    assert [line["needs"] for line in exporter.logs() if "needs" in line] == ["list and watch nodes"]
    account.may_read()

    assert_recovers(exporter)
    assert exporter.value("pending_pods_exporter_message_only") == 0


def test_a_workload_that_cannot_be_read_keeps_its_refused_pods(plane, kube, account, start_exporter):
    job = kube.create(o.job("work", parallelism=3))
    message = 'Error creating: pods "work-x" is forbidden: exceeded quota: q, requested: pods=1, used: pods=0'
    kube.create(o.event(job, "FailedCreate", message, source="job-controller"))
    with Proxy(plane, token=account.may_read().token) as proxy:
        exporter = start_exporter(*QUICK, kubeconfig=proxy.kubeconfig).ready()
        assert exporter.reasons() == {"quota": 3}

        for fail in (lambda: proxy.refuse(500, only="/work"), lambda: account.may_read(without=["jobs"])):
            fail()
            assert_becomes(exporter.fresh, 0)
            assert exporter.reasons() == {"quota": 3}
            proxy.heal()
            account.may_read()
            assert_becomes(exporter.fresh, 1)

    assert "get jobs" in {line.get("needs") for line in exporter.logs()}


def test_a_watch_task_that_dies_ends_the_process(kube, start_exporter):
    broken = "import exporter.kube.watch.reflector as r; r.Reflector._store = None; import exporter.__main__"
    exporter = start_exporter(command=[sys.executable, "-c", broken]).ready()

    kube.create(o.pod("any"))

    assert exporter.popen.wait(timeout=30) == 1
    assert exporter.logs()[-1]["event"] == "stopping after an internal error"
