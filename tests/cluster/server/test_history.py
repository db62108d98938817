"""Waits, inherited clocks, the log of trouble, demand and owners, on the real scheduler."""

import time

import pytest

from lab import objects as o
from lab.processes import assert_becomes, assert_stays, wait_for
from lab.proxy import Proxy
from lab.scenario import bring_up, create_quota

SINCE = "pending_pods_since_timestamp_seconds"


def waits(exporter, part="count"):
    found = exporter.by("reason", "outcome", metric=f"pending_pods_wait_seconds_{part}")
    return {key: value for key, value in found.items() if value}


def test_each_wait_is_observed_once_under_the_reason_that_took_most_of_it(kube, start_exporter):
    kube.create(o.node("n"), o.pod("bound-before", nodeName="n"))
    exporter = start_exporter().ready()
    gate = [{"name": "example.com/hold"}]
    kube.create(o.pod("quick"), o.pod("born-bound", nodeName="n"), o.pod("gives-up", memory="1Ti"))
    kube.create(o.pod("late", pool="late"), o.pod("gated", schedulingGates=gate))
    assert_becomes(exporter.reasons, {"startup": 3, "resource": 1, "affinity": 1, "gated": 1})
    time.sleep(5)

    kube.create(o.node("m", pool="late", taints=["reserved"]))
    assert_becomes(lambda: exporter.reasons().get("taint"), 1)
    kube.patch("Node", "m", {"spec": {"taints": None}})
    kube.patch("Pod", "gated", {"spec": {"schedulingGates": None}})
    kube.delete("Pod", "gives-up")

    expected = {"none/scheduled": 2, "affinity/scheduled": 1, "resource/deleted": 1}
    assert_becomes(lambda: waits(exporter), expected)
    assert waits(exporter, "sum")["affinity/scheduled"] >= 5 > waits(exporter, "sum").get("none/scheduled", 0)
    kube.run_bound_pods()
    kube.delete("Pod")
    assert_stays(lambda: waits(exporter), expected, 2)


@pytest.mark.parametrize("replicas", [2, 25])
def test_waits_that_end_during_an_outage_are_traced_once(plane, kube, start_exporter, replicas):
    kube.create(o.deployment("starts", replicas, pool="late"), o.pod("gives-up", pool="never"))
    kube.create(o.node("n"), o.pod("stays", pool="never"))
    with Proxy(plane) as proxy:
        exporter = start_exporter(kubeconfig=proxy.kubeconfig)
        assert_becomes(exporter.reasons, {"affinity": replicas + 2})
        proxy.refuse(503)
        kube.delete("Pod", "gives-up")
        kube.create(o.node("m", pool="late"))
        assert_becomes(lambda: len(kube.list("Pod", fieldSelector="spec.nodeName=m")), replicas)
        kube.run_bound_pods()
        proxy.heal()

        expected = {"affinity/scheduled": replicas, "affinity/deleted": 1}
        assert_becomes(lambda: waits(exporter), expected)
        proxy.drop()
        assert_becomes(exporter.fresh, 0)
        assert_becomes(exporter.fresh, 1)
        assert_stays(lambda: waits(exporter), expected, 2)


def test_a_cronjobs_next_run_inherits_the_clock(plane, kube, exporter):
    kube.create(o.cron_job("nightly", memory="1Ti"))

    def run(name):
        assert (
            plane.kubectl("-n", kube.namespace, "create", "job", name, "--from=cronjob/nightly").returncode
            == 0
        )
        assert_becomes(lambda: exporter.by("workload_type", "workload"), {"cronjob/nightly": 1})
        return exporter.value(SINCE)

    began = run("nightly-29000001")
    time.sleep(2)
    kube.delete("Job", "nightly-29000001")
    assert_becomes(exporter.reasons, {})

    assert run("nightly-29000002") == began


def test_the_log_tells_the_story(kube, start_exporter):
    exporter = start_exporter("--overdue-after=2s").ready()
    kube.create(o.node("n"), o.deployment("web", 2, pool="late"), o.pod("quick"))
    wait_for(lambda: kube.node_of("quick"))
    kube.run_bound_pods()

    def story():
        return [
            (line["event"], line["cause"], line["pods"]) for line in exporter.logs() if "workload" in line
        ]

    told = [("workload overdue", "no_matching_node", 2)]
    assert_becomes(story, told)
    kube.create(o.node("m", pool="late", taints=["reserved=secret"]))
    told.append(("workload changed cause", "untolerated", 2))
    assert_becomes(story, told)
    kube.delete("Deployment", "web")
    assert_becomes(
        lambda: [each[:2] for each in story()],
        [*(each[:2] for each in told), ("workload recovered", "untolerated")],
    )

    last = exporter.logs()[-1]
    assert (last["namespace"], last["workload"], last["waited_seconds"] >= 2) == (kube.namespace, "web", True)
    assert "reserved" in last["blockers"][0]["text"]
    assert "secret" not in exporter.log.read_text()


@pytest.mark.parametrize(
    ("replicas", "spec", "nodes"),
    [
        (7, {"cpu": "1"}, 3),  # Four would fit a node without the DaemonSet.
        (5, {"cpu": "100m", "devices": {o.GPU: "2"}}, 3),
        (3, {"cpu": "100m", "port": 8080}, 3),
        (2, {"cpu": "100m", "affinity": o.apart_from("web")}, 2),
    ],
    ids=["cpu", "gpus", "a host port", "anti-affinity"],
)
def test_the_nodes_needed_bind_every_pod_and_one_fewer_does_not(kube, exporter, replicas, spec, nodes):
    def add_node(name):
        """As in life, its DaemonSet pod gets there first."""
        kube.create(o.node(name, pool="p", offers={o.GPU: "4"}, cordoned=True))
        wait_for(lambda: kube.list("Pod", fieldSelector=f"spec.nodeName={name}"))
        kube.run_bound_pods()
        kube.patch("Node", name, {"spec": {"unschedulable": False}})

    def unbound():
        return len(kube.list("Pod", fieldSelector="spec.nodeName=", labelSelector="app=web"))

    def needed():
        return exporter.by("node_pool", metric="pending_pods_nodes_needed")

    first = f"{kube.namespace}-n"
    kube.create(o.node(first, pool="p", offers={o.GPU: "4"}), o.node("other", pool="q", cpu="64"))
    bring_up(kube, o.daemon_set("agent", pool="p", cpu="600m"))
    kube.run(o.pod("hog", nodeName=first, cpu="3400m"))
    kube.create(o.deployment("web", replicas, pool="p", **spec), o.pod("too-large", pool="p", cpu="5"))
    assert_becomes(needed, {"p": nodes})

    for number in range(nodes - 1):
        add_node(f"{first}-{number}")
    assert_becomes(needed, {"p": 1})
    assert_stays(lambda: unbound() > 0, True, 2)
    add_node(f"{first}-last")
    assert_becomes(lambda: (unbound(), needed()), (0, {}))


def test_requests_are_in_kube_state_metrics_units_and_fold_with_their_series(kube, start_exporter):
    kube.create(o.node("n", pool="p", offers={o.GPU: "4"}))
    kube.run(o.pod("hog", nodeName="n", cpu="4"))
    kube.create(o.deployment("train", 5, cpu="250m", memory="1Gi", devices={o.GPU: "2"}))
    time.sleep(2)
    kube.create(o.pod("a", cpu="1"), o.pod("b", cpu="2"), o.pod("elsewhere", cpu="1", pool="gone"))
    exporter = start_exporter("--max-workload-series=3")

    assert_becomes(
        lambda: exporter.by("workload", "node_pool", "resource", "unit", metric="pending_pods_requests"),
        {
            "train/p/cpu/core": 1.25,
            "train/p/memory/byte": 5 << 30,
            "train/p/nvidia_com_gpu/integer": 10,
            "(other)//cpu/core": 3,
        },
    )


def test_labels_come_from_the_pod_or_else_its_namespace(kube, start_exporter):
    def owners():
        return exporter.by(
            "workload", "label_team", "label_cost_centre", metric="pending_pods_workload_labels"
        )

    kube.patch("Namespace", kube.namespace, {"metadata": {"labels": {"team": "shop", "costCentre": "7"}}})
    own, refused = o.pod("own"), o.deployment("refused", 1)
    own["metadata"]["labels"]["team"] = refused["spec"]["template"]["metadata"]["labels"]["team"] = "ml"
    kube.create(own, o.pod("plain"))
    create_quota(kube, {"pods": "2"})
    kube.create(refused)
    exporter = start_exporter("--labels-allowlist", "team, costCentre")

    assert_becomes(owners, {"own/ml/7": 1, "plain/shop/7": 1, "refused/ml/7": 1})
    kube.patch("Namespace", kube.namespace, {"metadata": {"labels": {"team": "web", "costCentre": None}}})
    assert_becomes(owners, {"own/ml": 1, "plain/web": 1, "refused/ml": 1})
