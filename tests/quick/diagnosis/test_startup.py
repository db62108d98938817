"""Pods that have a node and do not start."""

import json

import pytest

from lab import objects as o
from tests.situations.case import advice_of, blockers_of, words_of
from tests.situations.written import RECORDINGS, events_about, only_answer, pending

NO_CONFIG = 'MountVolume.SetUp failed for volume "settings" : configmap "app" not found'
NO_SECRET = 'MountVolume.SetUp failed for volume "tls" : secret "cert" not found'
NOT_ATTACHED = 'AttachVolume.Attach failed for volume "pv-1" : rpc error: the disk is busy'
ATTACHED = 'AttachVolume.Attach succeeded for volume "pv-1"'
TIMED_OUT = "Unable to attach or mount volumes: unmounted volumes=[data]: timed out waiting for the condition"
SANDBOX_DIED = "Failed to create pod sandbox: runc create failed: container init was OOM-killed"
NO_NETWORK = "Failed to create pod sandbox: failed to setup network for sandbox: plugin type=calico failed"
PULLING = 'Pulling image "example.invalid/app"'
CANNOT_RUN = {"exitCode": 128, "reason": "StartError", "message": 'exec: "/nope": no such file'}


def state(name="app", last=None, **states):
    return {"name": name, "state": states, "lastState": {"terminated": last} if last else {}}


def waiting(reason, message="", **more):
    return state(waiting={"reason": reason, "message": message}, **more)


def on_a_node(*said, containers=None, init=(), node=None, spec=None):
    status = {
        "containerStatuses": containers or [waiting("ContainerCreating")],
        "initContainerStatuses": init,
    }
    pod = pending(nodeName="n", status=status, **(spec or {}))
    return only_answer([node or o.node("n", pool="web"), pod, *events_about(pod, *said)])


def limited(memory, kind="limits"):
    return {"containers": [o.container() | {"resources": {kind: {"memory": memory}}}]}


@pytest.mark.parametrize("name", RECORDINGS)
def test_what_a_real_kubelet_wrote(name):
    recording = RECORDINGS[name]
    events = [event | {"kind": "Event"} for event in recording["events"]]

    answer = only_answer([recording["pod"] | {"kind": "Pod"}, *events])

    assert (answer["reason"], answer["more_nodes_help"]) == ("startup", "no")
    assert answer["cause"] in recording["causes"]
    assert [word for word in recording["must_name"] if word not in answer["blockers"][0]["text"]] == []


@pytest.mark.parametrize(
    "phase",
    [
        state("init", terminated=CANNOT_RUN),
        waiting("RunContainerError", CANNOT_RUN["message"], name="init", last=CANNOT_RUN),
        waiting("CrashLoopBackOff", "back-off 10s restarting", name="init", last=CANNOT_RUN),
    ],
)
def test_a_container_that_cannot_run_has_one_cause_in_every_phase(phase):
    answer = on_a_node(init=[phase])

    assert blockers_of(answer) == ["startup/container_config"]
    assert answer["next_step"] == "Correct its command: the image cannot run /nope."


@pytest.mark.parametrize(
    "phase",
    [
        state("init", terminated={"exitCode": 3, "message": "password=secret"}),
        state("init", running={}, last={"exitCode": 3}),
        waiting("CrashLoopBackOff", name="init", last={"exitCode": 3, "message": "password=secret"}),
    ],
)
def test_a_failing_init_container_has_one_cause_in_every_phase_and_its_output_is_not_shown(phase):
    answer = on_a_node(init=[phase])

    assert blockers_of(answer) == ["startup/init_containers"]
    assert "the init container init, which exits with 3" in words_of(answer)
    assert "secret" not in json.dumps(answer)


def test_a_sidecar_that_has_started_is_not_waited_for():
    spec = {"initContainers": [o.container("proxy") | {"restartPolicy": "Always"}]}
    running = state("proxy", running={})

    assert blockers_of(on_a_node(init=[running | {"started": True}], spec=spec)) == ["startup/creating"]
    assert "proxy, which is still running" in words_of(on_a_node(init=[running], spec=spec))


def test_every_failing_container_is_a_blocker():
    answer = on_a_node(
        containers=[
            waiting("ErrImagePull", "not found"),
            waiting("CreateContainerConfigError", 'secret "db" not found', name="side"),
            state("fine", running={}),
        ]
    )

    assert blockers_of(answer) == ["startup/image_pull", "startup/container_config"]
    assert "Create the secret db" in answer["next_step"]


def test_a_bare_back_off_takes_its_words_from_the_last_failure_of_that_image():
    said = [
        ("Failed", 'Failed to pull image "example.invalid/app": i/o timeout', 90),
        ("Failed", 'Failed to pull image "example.invalid/app": 429 Too Many Requests', 60),
        ("Failed", 'Failed to pull image "other": not found', 30),
        ("Pulling", PULLING, 20),
    ]
    bare = waiting("ImagePullBackOff", 'Back-off pulling image "example.invalid/app"')

    assert "The registry limits your pulls" in on_a_node(*said, containers=[bare])["next_step"]
    assert "certificate" in on_a_node(*said, containers=[waiting("ErrImagePull", "x509: bad")])["next_step"]


def test_the_secrets_of_a_url_are_not_shown():
    message = 'GET "https://bob:hunter2@registry.example/v2/app?token=hunter2": 403 Forbidden'

    answer = on_a_node(containers=[waiting("ErrImagePull", message)])

    assert '"https://registry.example/v2/app": 403' in words_of(answer)
    assert "hunter2" not in json.dumps(answer)


@pytest.mark.parametrize(
    ("said", "expected", "advice", "named", "outdated"),
    [
        ([], "creating", "no/platform", ["on n is preparing the container app"], []),
        (
            [("FailedMount", NO_CONFIG, 60), ("FailedMount", NO_SECRET, 50), ("FailedMount", TIMED_OUT, 5)],
            *("volume_mount", "no/application", ['"app" not found', '"cert" not found'], ["timed out"]),
        ),
        ([("FailedMount", TIMED_OUT, 5)], "volume_mount", "no/platform", ["volumes=[data]"], []),
        ([("FailedAttachVolume", NOT_ATTACHED, 5)], "volume_mount", "no/platform", ["the disk is busy"], []),
        (
            [("FailedMount", NO_CONFIG, 60), ("Pulling", PULLING, 30)],
            *("creating", "no/platform", ["for the container app is still being pulled"], ["configmap"]),
        ),
        ([("FailedMount", NO_CONFIG, 30), ("Pulling", PULLING, 30)], "creating", "no/platform", [], []),
        (
            [("Pulling", PULLING, 60), ("FailedMount", NO_CONFIG, 30)],
            "volume_mount",
            "no/application",
            [],
            [],
        ),
        (
            [
                ("FailedAttachVolume", NOT_ATTACHED, 60),
                ("FailedMount", TIMED_OUT, 50),
                ("SuccessfulAttachVolume", ATTACHED, 5),
            ],
            *("creating", "no/platform", [], ["busy"]),
        ),
        (
            [
                ("FailedAttachVolume", NOT_ATTACHED, 60),
                ("SuccessfulAttachVolume", ATTACHED.replace("1", "2"), 5),
            ],
            *("volume_mount", "no/platform", ["busy"], []),
        ),
        (
            [("FailedMount", NO_CONFIG, 60), ("SuccessfulAttachVolume", ATTACHED, 5)],
            *("volume_mount", "no/application", ["configmap"], []),
        ),
        (
            [("FailedMount", NO_CONFIG, 900), ("FailedMount", NO_SECRET, 5)],
            *("volume_mount", "no/application", ["cert"], ["configmap"]),
        ),
        (
            [("FailedCreatePodSandBox", NO_NETWORK, 60), ("FailedMount", NO_CONFIG, 30)],
            *("sandbox", "no/platform", ["calico", "network plugin"], ["configmap"]),
        ),
        (
            [("FailedCreatePodSandBox", f"{NO_NETWORK}: failed to assign an IP address to container", 5)],
            *("sandbox", "maybe/platform", ["more IP addresses"], []),
        ),
        (
            [("FailedPrepareDynamicResources", "NodePrepareResources: DRA driver gpu.example is not up", 5)],
            *("device_setup", "no/platform", ["the DRA driver gpu.example runs"], []),
        ),
    ],
)
def test_the_set_up_before_any_container(said, expected, advice, named, outdated):
    answer = on_a_node(*said)

    assert (blockers_of(answer), advice_of(answer)) == ([f"startup/{expected}"], advice)
    assert [word for word in named + outdated if word in words_of(answer)] == named
    assert answer["node_pool"] == "web"


@pytest.mark.parametrize(
    ("spec", "message", "step"),
    [
        (limited("300m"), SANDBOX_DIED, "Write 300Mi instead of 300m."),
        (limited("300m"), "Failed to create pod sandbox: EOF", "Write 300Mi instead of 300m."),
        (limited("512"), SANDBOX_DIED, "Give the memory limit its unit, such as Mi."),
        (limited("300m", "requests"), SANDBOX_DIED, "Write 300Mi instead of 300m."),
        (limited("300m", "requests"), NO_NETWORK, "Check the network plugin on its node."),
        (limited("300Mi"), NO_NETWORK, "Check the network plugin on its node."),
    ],
)
def test_memory_in_the_wrong_unit(spec, message, step):
    answer = on_a_node(("FailedCreatePodSandBox", message, 5), spec=spec)

    assert answer["next_step"] == step
    assert answer["responsible"] == ("platform" if "network" in step else "application")


def test_memory_in_the_wrong_unit_is_blamed_only_on_its_own_containers_trouble_with_memory():
    def step(message, name):
        failing = waiting("CreateContainerError", message, name=name)
        return on_a_node(containers=[failing], spec=limited("300m"))["next_step"]

    assert step("the minimum memory limit allowed is 6MB", "app") == "Write 300Mi instead of 300m."
    assert "300" not in step("the minimum memory limit allowed is 6MB", "side")
    assert "300" not in step("the name is in use", "app")


@pytest.mark.parametrize(
    ("node", "expected"),
    [
        (o.node("n", cordoned=True), "startup/creating"),
        (o.node("n", taints=["node.cilium.io/agent-not-ready"]), "startup/creating"),
        (o.node("n", taints=[o.NOT_READY, "dedicated"]), "node-state/not_ready"),
        (o.node("n", taints=[o.NOT_READY, "node.cilium.io/agent-not-ready"]), "node-state/starting"),
        (o.node("n", taints=[o.UNREACHABLE, "node.cilium.io/agent-not-ready"]), "node-state/not_ready"),
        (o.node("other"), "node-state/node_gone"),
    ],
)
def test_its_nodes_state(node, expected):
    answer = on_a_node(node=node)

    assert (blockers_of(answer), answer["more_nodes_help"]) == ([expected], "no")


def test_a_node_that_is_down_does_not_hide_the_containers_trouble():
    answer = on_a_node(containers=[waiting("ErrImagePull")], node=o.node("n", taints=[o.NOT_READY]))

    assert blockers_of(answer) == ["node-state/not_ready", "startup/image_pull"]


def test_a_wait_that_we_do_not_know_is_quoted():
    answer = on_a_node(containers=[waiting("PreCreateHookError", "the hook has failed")])

    assert blockers_of(answer) == ["startup/container_config"]
    assert "the hook has failed" in words_of(answer)
