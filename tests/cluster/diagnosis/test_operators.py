"""Pods that the real admission refuses to an operator, whose part the tests play."""

import json

import pytest

from lab import objects as o
from lab.client import ApiError
from lab.exporter import run_command
from lab.processes import assert_becomes
from lab.scenario import create_quota


@pytest.fixture
def trainer(kube, custom):
    """It is real, or the garbage collector would delete its pods."""
    create_quota(kube, {"pods": "1"})
    kube.create(o.pod("holder", nodeName="a"), o.node("a"))
    kube.set_status("Pod", "holder", phase="Running")
    metadata = {"name": "train", "namespace": kube.namespace}
    return custom.create({"apiVersion": "kubeflow.org/v1", "kind": "PyTorchJob", "metadata": metadata})


def create_worker(kube, owner):
    pod, reference = (
        o.pod("train-worker-0", nodeName="a"),
        {key: owner[key] for key in ("apiVersion", "kind")},
    )
    pod["metadata"]["ownerReferences"] = [
        reference | {key: owner["metadata"][key] for key in ("name", "uid")}
    ]
    kube.create(pod)
    kube.set_status("Pod", "train-worker-0", phase="Running")


def be_refused(kube, owner, reason="FailedCreatePod", *, since=0, last=0, event_type="Warning"):
    with pytest.raises(ApiError) as refusal:
        create_worker(kube, owner)
    error = str(refusal.value)
    event = o.event(owner, reason, f"Error creating: {error}", source="operator", seconds_ago=last)
    kube.create(event | {"type": event_type, "firstTimestamp": o.timestamp(max(since, last))})


def refused(exporter, metric="pending_pods_by_workload"):
    return exporter.by("workload_type", "workload", "cause", metric=metric, reason="quota")


def explain(kubeconfig, *arguments):
    return json.loads(run_command("explain", *arguments, "-o", "json", "--kubeconfig", kubeconfig).stdout)


def test_it_pages_until_the_fix_lets_the_operator_create_its_pod(
    plane, kube, trainer, account, start_exporter
):
    be_refused(kube, trainer, since=1300, last=5)
    kubeconfig, expected = account.may_read().kubeconfig(), {"pytorchjob/train/exceeded": 1}
    exporter = start_exporter(kubeconfig=kubeconfig).ready()
    assert_becomes(lambda: refused(exporter, "pending_pods_overdue"), expected)
    answer = explain(plane.kubeconfig, "-n", kube.namespace, "pytorchjob/train")
    assert "holder" in answer["blockers"][0]["text"]

    assert plane.shell(answer["fixes"][0]["steps"][0]["command"]).returncode == 0
    assert_becomes(lambda: kube.list("ResourceQuota")[0]["status"]["hard"], {"pods": "2"})
    create_worker(kube, trainer)

    assert_becomes(exporter.reasons, {})
    assert exporter.fresh()
    assert explain(kubeconfig, "-n", kube.namespace)["workloads"] == []  # Its pod runs, and is not watched.


def test_one_refusal_is_counted_and_never_overdue(kube, trainer, start_exporter):
    be_refused(kube, trainer, last=200)

    exporter = start_exporter("--overdue-after=1s").ready()

    assert_becomes(lambda: refused(exporter), {"pytorchjob/train/exceeded": 1})
    assert refused(exporter, "pending_pods_overdue") == {}
    kube.delete("Event")
    assert_becomes(exporter.reasons, {})


def test_tektons_events_are_read_only_where_it_is_installed(plane, kube, trainer, custom):
    run = trainer | {"apiVersion": "tekton.dev/v1", "kind": "TaskRun"}
    be_refused(kube, run, "ExceededResourceQuota", event_type="Normal")
    assert explain(plane.kubeconfig, "-n", kube.namespace)["workloads"] == []

    custom.define(run)

    [answer] = explain(plane.kubeconfig, "-n", kube.namespace)["workloads"]
    assert (answer["workload_type"], answer["cause"]) == ("taskrun", "exceeded")
