"""Autoscalers, batch schedulers and the kubelet. The lab has none, so tests write what they would."""

import json

import pytest

from lab import objects as o
from lab.processes import assert_becomes, assert_stays, wait_for
from lab.scenario import give_verdict, waiting_container
from tests.situations.written import RECORDINGS

AUTOSCALER = "cluster-autoscaler"
SCALE_UP = ("TriggeredScaleUp", "pod triggered scale-up: [{gpu 0->1 (max: 4)}]", AUTOSCALER)
NO_SCALE_UP = ("NotTriggerScaleUp", "Pod didn't trigger scale-up: 1 max node group size reached", AUTOSCALER)
FAILED_SCALE_UP = ("FailedScaleUp", "Node scale up in zones a associated with this pod failed", AUTOSCALER)
NOMINATED = ("Nominated", "Pod should schedule on: nodeclaim/gpu-x", "karpenter")
KARPENTER_REFUSES = (
    "FailedScheduling",
    "Failed to schedule pod, no instance type has enough resources",
    "karpenter",
)


def tell(kube, pod, words, seconds_ago=0):
    reason, message, source = words
    return kube.create(o.event(pod, reason, message, source=source, seconds_ago=seconds_ago))


@pytest.fixture
def pod(kube):
    """It selects a pool that has no nodes yet."""
    kube.create(o.node("n", pool="web"))
    created = kube.create(o.pod("stuck", pool="gpu"))
    wait_for(lambda: kube.verdict("stuck"))
    return created


def word(exporter):
    return exporter.by("cause", "autoscaler")


def explanation(exporter):
    [only] = json.loads(exporter.text("/api/v1/pending"))["workloads"]
    return only


def test_the_newest_word_wins_and_never_replaces_the_schedulers_verdict(kube, exporter, pod):
    steps = [(NO_SCALE_UP, "cannot_help"), (SCALE_UP, "scaling_up"), (FAILED_SCALE_UP, "cannot_help")]
    steps += [(NOMINATED, "scaling_up"), (KARPENTER_REFUSES, "cannot_help")]
    for number, (words, state) in enumerate(steps):
        latest = tell(kube, pod, words, seconds_ago=100 - 10 * number)
        assert_becomes(lambda: word(exporter), {f"no_matching_node/{state}": 1})

    tell(kube, pod, NOMINATED, seconds_ago=300)
    assert_stays(lambda: word(exporter), {"no_matching_node/cannot_help": 1}, seconds=1)
    tell(kube, pod, SCALE_UP, seconds_ago=20)
    assert_becomes(lambda: word(exporter), {"no_matching_node/scaling_up": 1})
    kube.patch("Event", latest["metadata"]["name"], {"lastTimestamp": o.timestamp(), "count": 2})
    assert_becomes(lambda: word(exporter), {"no_matching_node/cannot_help": 1})


def test_a_nomination_to_a_node_that_karpenter_did_not_launch_is_no_scale_up(kube, exporter, pod):
    tell(kube, pod, NOMINATED, seconds_ago=10)
    assert_becomes(lambda: word(exporter), {"no_matching_node/scaling_up": 1})

    tell(kube, pod, ("Nominated", "Pod should schedule on: node/n", "karpenter"))

    assert_becomes(lambda: word(exporter), {"no_matching_node/none": 1})


def test_a_word_expires_by_itself(kube, exporter, pod):
    tell(kube, pod, SCALE_UP, seconds_ago=15 * 60 - 5)
    assert_becomes(lambda: word(exporter), {"no_matching_node/scaling_up": 1})

    assert_becomes(lambda: word(exporter), {"no_matching_node/none": 1}, timeout=60)


def test_a_word_is_not_about_a_new_pod_of_the_same_name(kube, exporter, pod):
    tell(kube, pod, SCALE_UP)
    assert_becomes(lambda: word(exporter), {"no_matching_node/scaling_up": 1})

    kube.delete("Pod", "stuck")
    kube.create(o.pod("stuck", pool="gpu"))

    assert_becomes(lambda: word(exporter), {"no_matching_node/none": 1})


def test_scaling_up_overrides_the_advice_and_cannot_help_gives_its_reason(kube, exporter, pod):
    tell(
        kube, pod, (SCALE_UP[0], f"(combined from similar events): {SCALE_UP[1]}", AUTOSCALER), seconds_ago=5
    )
    assert_becomes(lambda: word(exporter), {"no_matching_node/scaling_up": 1})
    scaling = explanation(exporter)
    assert (scaling["more_nodes_help"], scaling["next_step"][:5]) == ("yes", "Wait:")
    assert scaling["autoscaler"]["message"] == SCALE_UP[1]

    tell(kube, pod, NO_SCALE_UP)

    assert_becomes(
        lambda: explanation(exporter)["autoscaler"], {"state": "cannot_help", "message": NO_SCALE_UP[1]}
    )
    assert explanation(exporter)["more_nodes_help"] == "maybe"  # It does not say which group is at its limit.


def test_karpenters_event_is_no_verdict_even_when_there_is_no_other(kube, exporter):
    tell(kube, kube.create(o.pod("stuck", schedulerName="nobody")), KARPENTER_REFUSES)

    assert_becomes(lambda: word(exporter), {"waiting/cannot_help": 1})


@pytest.mark.parametrize(
    ("reason", "message", "expected"),
    [
        ("Unschedulable", "0/2 nodes are unavailable: 2 Insufficient cpu.", "resource/insufficient/cpu"),
        ("Unschedulable", "pod group is not ready, 2 Pending, 2 minAvailable", "gated/gang"),
        (
            "Schedulable",
            "Pod a/b can possibly be assigned to a-0, once minAvailable is satisfied",
            "gated/gang",
        ),
        (
            "Unschedulable",
            "Non-preemptible workload is over quota. \nUse a preemptible workload",
            "quota/queue",
        ),
        (
            "Unschedulable",
            "no nodes with enough resources were found: 2 node(s) didn't have enough resources: memory.",
            "resource/insufficient/memory",
        ),
        ("BindingError", "the binder fell over", "scheduler/error"),
    ],
)
def test_a_batch_schedulers_condition(kube, exporter, reason, message, expected):
    kube.create(*o.nodes("a", 2), o.pod("stuck", schedulerName="batch", cpu="1", memory="1Gi"))

    give_verdict(kube, "stuck", message, reason)

    assert_becomes(exporter.diagnoses, {expected: 1})


def test_fargate_refuses_a_claim_that_waits_for_its_pod(kube, exporter):
    kube.create(o.storage_class("gp2", "WaitForFirstConsumer"), o.claim("data", "gp2"))
    pod = kube.create(o.pod("stuck", schedulerName="fargate-scheduler", claim="data"))
    message = "Pod not supported on Fargate: volumes not supported: PVC data not bound"

    tell(kube, pod, ("FailedScheduling", message, "fargate-scheduler"))

    assert_becomes(exporter.diagnoses, {"pvc/claim_unbound/gp2": 1})


def test_yunikorns_events_say_more_than_its_condition(kube, exporter):
    pod = kube.create(o.node("n"), o.pod("stuck", schedulerName="yunikorn"))

    def inform(message, seconds_ago):
        tell(kube, pod, ("Informational", message, "yunikorn"), seconds_ago)

    inform("Request 'a-1' does not fit in queue 'root.ml' (requested map[pods:1], available map[])", 30)
    assert_becomes(exporter.diagnoses, {"quota/queue": 1})
    inform("Request 'a-1' has become schedulable in queue 'root.ml'", 20)
    give_verdict(kube, "stuck", "request is waiting for cluster resources become available")
    assert_becomes(exporter.diagnoses, {"resource/insufficient": 1})
    inform("Unschedulable request 'a-1': node(s) didn't match pod anti-affinity rules (3x); ", 10)
    assert_becomes(exporter.diagnoses, {"affinity/pod_anti_affinity": 1})


CREATING = {"containerStatuses": [waiting_container("ContainerCreating")]}
SANDBOX_READY = {"conditions": [{"type": "PodReadyToStartContainers", "status": "True"}]}
INIT_RUNNING = waiting_container("", "init") | {"state": {"running": {}}}


@pytest.mark.parametrize(
    ("status", "events", "expected"),
    [
        (CREATING, [], "creating"),
        ({"containerStatuses": [waiting_container("ErrImagePull")]}, ["FailedMount"], "image_pull"),
        ({"initContainerStatuses": [waiting_container("ImagePullBackOff", "init")]}, [], "image_pull"),
        ({"containerStatuses": [waiting_container("CreateContainerConfigError")]}, [], "container_config"),
        ({"initContainerStatuses": [INIT_RUNNING]}, [], "init_containers"),
        ({"initContainerStatuses": [waiting_container("CrashLoopBackOff", "init")]}, [], "init_containers"),
        (
            {"initContainerStatuses": [waiting_container("PodInitializing", "init")]},
            ["FailedMount"],
            "volume_mount",
        ),
        (CREATING, ["FailedAttachVolume", "FailedCreatePodSandBox"], "sandbox"),
        (CREATING | SANDBOX_READY, ["FailedMount"], "creating"),
    ],
)
def test_a_pod_on_its_node(kube, exporter, status, events, expected):
    kube.create(o.node("n", cordoned=True))
    pod = kube.create(o.pod("stuck", nodeName="n", initContainers=[o.container("init")]))

    kube.set_status("Pod", "stuck", **status)
    for number, reason in enumerate(events):
        tell(kube, pod, (reason, "it failed", "kubelet"), seconds_ago=10 - number)

    assert_becomes(exporter.diagnoses, {f"startup/{expected}": 1})
    assert_stays(exporter.diagnoses, {f"startup/{expected}": 1}, seconds=0.5)


@pytest.mark.parametrize("name", RECORDINGS)
def test_what_a_real_kubelet_wrote(kube, exporter, name):
    recording = RECORDINGS[name]
    spec = recording["pod"]["spec"] | {"runtimeClassName": None}  # The lab has no such class.
    pod = kube.create(o.node(spec["nodeName"]), {"kind": "Pod", "metadata": {"name": name}, "spec": spec})

    kube.set_status("Pod", name, **recording["pod"]["status"])
    for event in recording["events"]:
        times = {key: event.get(key) or event["eventTime"] for key in ("firstTimestamp", "lastTimestamp")}
        kube.create(o.event(pod, event["reason"], event["message"], source="kubelet") | times)

    def unnamed():
        answers = json.loads(exporter.text(f"/api/v1/pending?namespace={kube.namespace}"))["workloads"]
        text = "".join(
            each["blockers"][0]["text"] for each in answers if each["cause"] in recording["causes"]
        )
        return [word for word in recording["must_name"] if word not in text]

    assert_becomes(unnamed, [])


def test_a_pod_that_cannot_start_on_an_unready_node_shows_both(kube, exporter):
    kube.create(o.node("n", taints=["node.kubernetes.io/not-ready"]), o.pod("cni", nodeName="n"))

    kube.set_status("Pod", "cni", containerStatuses=[waiting_container("ImagePullBackOff")])

    assert_becomes(exporter.diagnoses, {"node-state/not_ready": 1})
    assert_becomes(lambda: [each["cause"] for each in explanation(exporter)["contributing"]], ["image_pull"])


def test_a_pod_on_a_node_that_goes_down_and_then_away(kube, exporter):
    kube.create(o.node("n"), o.pod("stuck", nodeName="n"))
    kube.set_status("Node", "n", conditions=[{"type": "Ready", "status": "Unknown"}])
    assert_becomes(exporter.diagnoses, {"node-state/not_ready": 1})

    kube.delete("Node", "n")

    assert_becomes(exporter.diagnoses, {"node-state/node_gone": 1})
