"""Pods that the real quota admission refuses to the real controllers."""

import time

import pytest

from lab import objects as o
from lab.processes import assert_becomes
from lab.scenario import create_quota

SINCE = "pending_pods_since_timestamp_seconds"


def refused(exporter):
    return exporter.by("workload_type", "workload", "cause", "detail", reason="quota")


def refusals(kube):
    return kube.list("Event", fieldSelector="reason=FailedCreate")


def test_a_deployment_shows_its_shortfall_until_it_is_scaled_down(kube, exporter):
    create_quota(kube, {"pods": "1"})
    kube.create(o.deployment("web", 5))
    assert_becomes(exporter.reasons, {"quota": 4, "node-state": 1})
    assert refused(exporter) == {"deployment/web/exceeded/pods": 4}

    kube.patch("Deployment", "web", {"spec": {"replicas": 1}})

    assert_becomes(exporter.reasons, {"node-state": 1}, timeout=20)
    assert refusals(kube)


@pytest.mark.parametrize(
    ("hard", "workload", "expected"),
    [
        ({"pods": "0"}, o.stateful_set("db", 3), {"statefulset/db/exceeded/pods": 1}),
        ({"pods": "1"}, o.stateful_set("db", 3, policy="Parallel"), {"statefulset/db/exceeded/pods": 2}),
        (
            {"persistentvolumeclaims": "0"},
            o.stateful_set("db", 2, claims=[o.claim("data")]),
            {"statefulset/db/exceeded/persistentvolumeclaims": 1},
        ),
        ({"pods": "1"}, o.daemon_set("agent"), {"daemonset/agent/exceeded/pods": 2}),
        ({"pods": "1"}, o.job("work", parallelism=5, completions=3), {"job/work/exceeded/pods": 2}),
        (
            {"requests.cpu": "1", "requests.memory": "1Gi"},
            o.deployment("web", 2, cpu="2", memory="2Gi"),
            {"deployment/web/exceeded/requests.cpu,requests.memory": 2},
        ),
        ({"limits.cpu": "1"}, o.deployment("web", 2), {"deployment/web/request_unspecified": 2}),
        (
            {"pods": "0"},
            o.workload("ReplicaSet", "bare", {"replicas": 2}, {}),
            {"replicaset/bare/exceeded/pods": 2},
        ),
    ],
    ids=lambda value: next(iter(value)) if "kind" not in value else "",
)
def test_each_kind_of_controller(kube, exporter, hard, workload, expected):
    kube.create(*o.nodes("a", 3))
    create_quota(kube, hard)
    kube.create(workload)

    assert_becomes(lambda: refused(exporter), expected)


@pytest.mark.parametrize(
    "end",
    [
        lambda kube: kube.patch("Job", "work", {"spec": {"suspend": True}}),
        lambda kube: kube.delete("Job", "work"),
    ],
    ids=["suspended", "deleted"],
)
def test_a_job_that_wants_no_pods_is_refused_none(kube, exporter, end):
    create_quota(kube, {"pods": "0"})
    kube.create(o.job("work", parallelism=2))
    assert_becomes(exporter.reasons, {"quota": 2})

    end(kube)

    assert_becomes(exporter.reasons, {}, timeout=20)


def test_a_refusal_is_void_once_a_pod_is_created_even_after_a_restart(kube, exporter, start_exporter):
    create_quota(kube, {"pods": "0"})
    kube.create(o.stateful_set("db", 3))
    assert_becomes(exporter.reasons, {"quota": 1})

    kube.delete("ResourceQuota", "budget")

    # It is still two pods short, but now because db-0 is not ready.
    assert_becomes(exporter.reasons, {"node-state": 1})
    assert start_exporter().ready().reasons() == {"node-state": 1}


def test_each_created_pod_restarts_the_clock_and_a_restart_does_not(kube, exporter, start_exporter):
    create_quota(kube, {"pods": "0"})
    kube.create(o.deployment("web", 4))
    assert_becomes(exporter.reasons, {"quota": 4})
    time.sleep(3)

    kube.patch("ResourceQuota", "budget", {"spec": {"hard": {"pods": "1"}}})
    assert_becomes(exporter.reasons, {"quota": 3, "node-state": 1})

    created = exporter.value(SINCE, reason="node-state")
    assert exporter.value(SINCE, reason="quota") == created
    assert start_exporter().ready().value(SINCE, reason="quota") == pytest.approx(created, abs=1)


def test_other_failures_to_create_are_admission(kube, exporter):
    labels = {"pod-security.kubernetes.io/enforce": "restricted"}
    kube.patch("Namespace", kube.namespace, {"metadata": {"labels": labels}})
    kube.create(o.deployment("web", 2))

    assert_becomes(lambda: exporter.by("reason", namespace=kube.namespace), {"admission": 2})
