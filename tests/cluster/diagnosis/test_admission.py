"""Pods that the real API server refuses, for every cause."""

import pytest

from exporter.model.causes import runbook
from lab import objects as o
from lab.admission import DEAD, label_namespace, strict_plane
from lab.exporter import Exporter, run_command
from lab.processes import assert_becomes, wait_for
from tests.situations import admission
from tests.situations.live import assert_holds


@pytest.fixture(scope="module")
def plane():
    with strict_plane() as running:
        yield running


@pytest.fixture(scope="module")
def shared_exporter(plane):
    with Exporter(plane.folder, "--kubeconfig", plane.kubeconfig, "--overdue-after=2s") as running:
        yield running.ready()


@pytest.fixture
def kube(kube):
    wait_for(lambda: kube.exists("ServiceAccount", "default"))
    return kube


@pytest.mark.parametrize("situation", admission.SITUATIONS, ids=lambda situation: situation.id)
def test_situation(plane, kube, exporter, situation):
    assert_holds(situation, plane, kube, exporter)


def test_every_cause_has_a_situation():
    tested = {situation.finding.split("/")[1] for situation in admission.SITUATIONS}

    assert {cause.name for cause in runbook()["admission"]} <= tested


def test_refused_pods_are_counted_aged_and_voided(plane, kube, exporter):
    label_namespace(DEAD)(kube)
    kube.create(o.deployment("web", 3))
    assert_becomes(lambda: exporter.by("reason", metric="pending_pods_overdue"), {"admission": 3})
    listed = run_command("explain", "-A", "--kubeconfig", plane.kubeconfig).stdout
    assert listed.startswith("3 pods pending.")
    assert "deployment/web" in listed.splitlines()[-1]
    answer = run_command("explain", "-n", kube.namespace, "deployment/web", "--kubeconfig", plane.kubeconfig)
    assert "The webhook dead.example.com does not answer." in answer.stdout

    kube.patch("Namespace", kube.namespace, {"metadata": {"labels": dict.fromkeys(DEAD)}})

    assert_becomes(exporter.reasons, {"node-state": 3})


def test_a_namespace_that_is_being_deleted_counts_for_nothing(kube, exporter):
    label_namespace(DEAD)(kube)
    job = o.job("work", parallelism=2)
    job["metadata"]["finalizers"] = ["example.com/hold"]
    kube.create(job)
    assert_becomes(exporter.reasons, {"admission": 2})

    kube.delete("Namespace", kube.namespace)

    assert_becomes(exporter.reasons, {})
    kube.patch("Job", "work", {"metadata": {"finalizers": None}})


def test_what_kubectl_describes_can_be_pasted(plane, kube, exporter):
    kube.create(o.deployment("web", 1, priorityClassName="gold"))
    assert_becomes(exporter.reasons, {"admission": 1})
    wait_for(lambda: "ReplicaFailure" in str(kube.get("Deployment", "web")["status"]))

    def explain(kind):
        described = plane.kubectl("describe", kind, "-n", kube.namespace).stdout
        return run_command("explain", "--message", "-", stdin=described)

    assert explain("replicaset").stdout.startswith("admission/priority_class_missing (gold)")
    assert "paste `kubectl describe replicaset`" in explain("deployment").stderr
