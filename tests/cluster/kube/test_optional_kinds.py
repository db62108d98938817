"""Other projects' kinds come, change version and go while the exporter runs."""

import json
import threading
from contextlib import contextmanager

from lab import kueue as k
from lab import objects as o
from lab.processes import assert_becomes, wait_for
from lab.proxy import Proxy

WORKLOADS = "workloads.kueue.x-k8s.io"


def lost_job(kube, name, version=k.V2, pods=2):
    made = k.workload(name, "nowhere", k.pod_set(pods, cpu="1"), namespace=kube.namespace, version=version)
    del made["metadata"]["ownerReferences"]
    said = k.condition("QuotaReserved", False, "Inadmissible", "LocalQueue nowhere doesn't exist")
    return k.with_status(made, said)


@contextmanager
def always_fresh(exporter):
    seen, stop = set(), threading.Event()

    def scrape():
        while not stop.wait(0.2):
            seen.add(exporter.fresh())

    assert_becomes(exporter.fresh, 1)
    thread = threading.Thread(target=scrape)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
    assert seen == {1}


def test_a_crd_that_changes_its_version_costs_no_freshness(kube, custom, start_exporter):
    custom.create(lost_job(kube, "old", k.V1))
    exporter = start_exporter("--watch-timeout=2s").ready()
    assert exporter.by("cause") == {"queue_missing": 2}

    with always_fresh(exporter):
        [old] = kube.get("CustomResourceDefinition", WORKLOADS)["spec"]["versions"]
        versions = [old | {"served": False, "storage": False}, old | {"name": "v1beta2"}]
        kube.patch("CustomResourceDefinition", WORKLOADS, {"spec": {"versions": versions}})
        wait_for(lambda: kube.serves(k.V2, "workloads"))
        custom.create(lost_job(kube, "new", k.V2, pods=3))

        assert_becomes(lambda: exporter.by("cause"), {"queue_missing": 5})


def test_an_odd_object_costs_only_itself(kube, custom, start_exporter):
    odd = [lost_job(kube, f"odd-{number}") for number in range(4)]
    odd[0]["spec"]["podSets"] = "many"
    odd[1]["spec"]["podSets"][0]["template"]["spec"] = o.pod_spec(cpu="1e9999999")
    odd[2]["spec"]["queueName"] = "q" * 100_000
    odd[3]["status"] = [None]
    custom.create(*odd, lost_job(kube, "plain"))

    exporter = start_exporter().ready()

    assert exporter.by("workload") == {"job-plain-1a2b3": 2}
    assert exporter.value("pending_pods_exporter_unreadable_objects_total", resource=WORKLOADS) == 4
    assert_becomes(exporter.fresh, 1)


def test_a_kind_that_is_forbidden_gets_a_note_only_where_it_exists(kube, custom, account, start_exporter):
    kube.create(o.pod("stuck"))
    kubeconfig = account.may_read(without=["workloads"]).kubeconfig()
    exporter = start_exporter("--watch-timeout=2s", kubeconfig=kubeconfig).ready()

    def notes():
        return json.loads(exporter.text("/api/v1/pending"))["notes"]

    with always_fresh(exporter):
        assert notes() == []
        custom.create(lost_job(kube, "unseen"))

        assert_becomes(notes, [f"You may not list {WORKLOADS}, so this answer leaves that out."])
        assert exporter.value("pending_pods_exporter_watch_up", resource=WORKLOADS) == 0


def test_kinds_that_are_absent_cost_one_request_together(plane, kube, start_exporter):
    with Proxy(plane) as proxy:
        start_exporter(kubeconfig=proxy.kubeconfig).ready()

        paths = [path for *_, path, _ in proxy.requests]

    assert paths.count("/apis") == 1
    assert not [path for path in paths if any(name in path for name in ("kueue", "volcano", "karpenter"))]
