"""ResourceClaims on the real scheduler: the metrics, the model of its allocator, and fixes followed."""

import json
import random
import time

import pytest

from accuracy.devices import NOT_MODELLED, in_a_new_cluster
from lab import devices as d
from lab import objects as o
from lab.fixes import follow, is_placed
from lab.kubelet import Kubelet
from lab.processes import wait_for
from tests.situations.live import differences_from_own_dump

MODEL = d.attribute("model")


@pytest.fixture
def gpus(kube):
    """One node with two devices, beside one with none."""
    kube.create(o.node("a", pool="ml"), o.node("b", pool="web"), d.device_class())
    kube.create(d.resource_slice("a", d.gpus(2, model="A100")))


def answer_once(exporter, kube, fact, pods):
    def listed():
        found = json.loads(exporter.text(f"/api/v1/pending?namespace={kube.namespace}&q=stuck"))["workloads"]
        return [
            each["pods"] for each in found if fact in each["blockers"][0]["text"] and each["message"]
        ] == [pods]

    wait_for(listed, what=fact)
    return json.loads(exporter.text(f"/api/v1/workload/{kube.namespace}/deployment/stuck"))


def is_placed_by(fix, plane, kube):
    assert fix["checked"], fix
    with Kubelet(kube):
        follow(fix, plane, kube, lambda step: pytest.fail(f"no command: {step}"))
        return wait_for(lambda: is_placed(kube, "Deployment", "stuck"), what=fix["summary"])


def test_the_model_agrees_with_the_scheduler_on_random_claims(kube):
    probes = in_a_new_cluster(kube, random.Random(7), taints=False)
    assert [probe for probe in probes if not probe.agrees] == []
    assert len({probe.word for probe in probes} - {NOT_MODELLED}) > 3


def test_taken_devices_are_counted_in_nodes_and_those_nodes_place_the_pods(plane, kube, exporter, gpus):
    kube.create(d.template("gpu"), o.pod("train", **d.claiming("gpu", "gpu")))
    wait_for(lambda: kube.node_of("train"))
    time.sleep(1)  # A template stands for the claims of the pods that are younger, by whole seconds.
    kube.create(o.deployment("stuck", 3, **d.claiming("gpu")))

    answer = answer_once(exporter, kube, "too few are free", 3)

    assert f"held by the pod {kube.namespace}/train (2 of them on a)" in answer["blockers"][0]["text"]
    wait_for(lambda: 'pending_pods_nodes_needed{node_pool="ml"} 2' in exporter.text("/metrics"))
    assert f'detail="{d.DRIVER}"' in exporter.text("/metrics")
    assert not differences_from_own_dump(plane, kube)
    assert answer["fixes"][0]["summary"] == "Add 2 nodes like a."
    assert is_placed_by(answer["fixes"][0], plane, kube)


@pytest.mark.parametrize(
    ("wrong", "fact"),
    [(d.exactly(of="gpu.exmaple.com"), "Did you mean"), (d.exactly(f'{MODEL} == "a100"'), 'model is "A100"')],
    ids=["class", "selector"],
)
def test_a_corrected_copy_of_the_template_places_the_pods(plane, kube, exporter, gpus, wrong, fact):
    kube.create(d.template("gpu", wrong), o.deployment("stuck", 2, **d.claiming("gpu")))

    answer = answer_once(exporter, kube, fact, 2)

    assert (answer["responsible"], len(answer["blockers"])) == ("application", 1)
    assert is_placed_by(answer["fixes"][0], plane, kube)
    assert kube.exists("ResourceClaimTemplate", "gpu")


def test_the_schedulers_error_on_a_selector_is_explained(kube, exporter, gpus):
    kube.create(
        d.template("gpu", d.exactly(f"{d.attribute('modle')} == 1")),
        o.deployment("stuck", 1, **d.claiming("gpu")),
    )

    answer = answer_once(exporter, kube, "did you mean model?", 1)

    assert "CEL runtime error" in answer["message"]
    assert [each["cause"] for each in answer["blockers"]] == ["device_claim"]
