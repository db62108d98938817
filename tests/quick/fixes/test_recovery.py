"""How long each wait may last before a workload is stuck again, and what the kubelet's words change."""

import pytest

from lab import objects as o
from tests.quick.fixes import cluster as c

WEB = o.nodes("web", 2)
MULTI_ATTACH = 'Multi-Attach error for volume "data" Volume is already used by pod(s) other'


def ago(seconds):
    return f"2026-01-01T11:{(3600 - seconds) // 60:02}:{-seconds % 60:02}Z"


def no_room(workload):
    return c.unschedulable(workload, "0/2 nodes are available: 2 Insufficient cpu.")


def starting(workload, reason="ContainerCreating", message=""):
    """Its last pod has its node, and waits there."""
    *rest, pod = workload
    container = {"name": "app", "state": {"waiting": {"reason": reason, "message": message}}}
    return [*rest, pod | {"status": {"phase": "Pending", "containerStatuses": [container]}}]


def warned(workload, reason, message):
    event = o.event(c.as_stored(workload[-1]), reason, message, source="kubelet")
    return [*workload, c.marked(event, name="warning") | {"firstTimestamp": c.NOW, "lastTimestamp": c.NOW}]


@pytest.mark.parametrize(("seconds", "fits"), [(59, True), (60, False)])
def test_the_scheduler_has_a_minute_for_its_first_verdict(seconds, fits):
    assert c.fits(WEB, c.created(ago(seconds), c.deployment([None]))) == fits


@pytest.mark.parametrize("changed", ["nodes", "workload"])
@pytest.mark.parametrize(("seconds", "fits"), [(329, True), (330, False)])
def test_the_scheduler_has_five_and_a_half_minutes_from_the_last_change(changed, seconds, fits):
    objects = {"nodes": WEB, "workload": no_room(c.deployment([None], cpu="1"))}

    assert (
        c.fits(*(c.created(ago(seconds) if k == changed else c.EARLIER, v) for k, v in objects.items()))
        == fits
    )


def test_a_pod_that_fits_and_still_waits_gets_a_note_and_no_checked_fix():
    answer = c.explain(c.created(c.EARLIER, WEB, no_room(c.deployment([None], cpu="1"))))

    assert any(note.startswith("The pods that were read leave it a node.") for note in answer["notes"])
    assert (c.causes(answer), c.checked(answer)) == (["insufficient"], [])


@pytest.mark.parametrize(("seconds", "fits"), [(599, True), (600, False)])
def test_a_pod_has_ten_minutes_to_start(seconds, fits):
    assert c.fits(c.created(ago(seconds), WEB, starting(c.deployment(["web-0"])))) == fits


@pytest.mark.parametrize(("seconds", "fits"), [(60, True), (61, False)])
def test_a_pod_has_a_minute_past_its_grace_period_to_stop(seconds, fits):
    stopping = c.terminating(c.running("victim", "web-0", cpu="4"), ago(seconds))

    assert c.fits(WEB[:1], stopping, c.deployment([None], cpu="1")) == fits


def test_only_the_stopping_pods_on_the_node_that_it_will_get_are_awaited():
    stopping = [
        c.terminating(c.running(name, node, cpu="4")) for name, node in [("near", "web-0"), ("far", "other")]
    ]

    answer = c.explain(WEB[:1], o.node("other"), stopping, c.deployment([None], pool="web", cpu="1"))

    assert answer["awaited"] == [
        "shop/near (on web-0, terminating) must stop first.",
        "The scheduler is to place 1 pod, for which there is a node.",
    ]


@pytest.mark.parametrize(
    ("stopping", "fits"), [([], False), ([c.terminating(c.running("victim", "web-0", cpu="4"))], True)]
)
def test_a_pod_that_is_not_fully_modelled_recovers_only_if_something_makes_way(stopping, fits):
    assert c.fits(WEB[:1], stopping, no_room(c.deployment([None], cpu="1", aFieldOfTheFuture=True))) == fits


@pytest.mark.parametrize(
    ("holders", "seconds", "fits"),
    [
        ([c.running("other", "web-1", claim="data")], 1, False),
        ([c.terminating(c.running("other", "web-1", claim="data"))], 900, True),
        ([], 599, True),
        ([], 600, False),
    ],
)
def test_a_disk_is_awaited_while_its_last_user_goes(holders, seconds, fits):
    workload = c.created(ago(seconds), starting(c.deployment(["web-0"], claim="data")))

    assert c.fits(WEB, c.disk("data"), holders, warned(workload, "FailedAttachVolume", MULTI_ATTACH)) == fits


def test_the_pod_that_has_the_disk_is_the_one_to_stop():
    workload = warned(starting(c.deployment(["web-0"], claim="data")), "FailedAttachVolume", MULTI_ATTACH)

    answer = c.explain(WEB, c.disk("data"), c.running("other", "web-1", claim="data"), workload)

    assert c.summaries(answer) == ["Stop or move shop/other (on web-1)."]


def test_an_image_that_cannot_be_pulled_is_left_to_a_person():
    answer = c.explain(WEB, starting(c.deployment(["web-0"]), "ErrImagePull", "manifest unknown"))

    [only] = answer["fixes"]
    assert (only["summary"], only["cost"]) == (
        "Correct the image's name or tag, or push it.",
        "None that is known.",
    )
    assert only["notes"] == ["The simulation cannot try it."]


def test_an_old_revisions_image_no_longer_matters():
    workload = starting(c.deployment([None], old=["web-0"]), "ErrImagePull", "manifest unknown")

    assert c.fits(WEB, workload)


def test_memory_in_thousandths_of_a_byte_is_corrected_wherever_it_stands():
    containers = [
        c.container("app", {"memory": "512m"}, {"memory": "512m"}),
        c.container("log", {"memory": "64Mi"}),
    ]
    workload = starting(c.deployment(["web-0"], containers=containers))

    first = c.explain(WEB, warned(workload, "FailedCreatePodSandBox", "container init was OOM-killed"))[
        "fixes"
    ][0]

    assert first["summary"] == "Correct its memory from 512m to 512Mi."
    assert c.edits(first) == [
        ("replace", f"containers/0/resources/{k}/memory", "512Mi") for k in ("requests", "limits")
    ]


def test_a_scheduler_that_does_not_answer_is_checked_or_replaced():
    check, replace = c.explain(WEB, c.deployment([None], schedulerName="volcano"))["fixes"]

    assert "a scheduler named volcano runs" in check["summary"]
    assert c.edits(replace) == [("replace", "schedulerName", "default-scheduler")]


def test_a_disk_is_not_awaited_while_one_of_its_users_stays():
    holders = [
        c.running("stays", "web-1", claim="data"),
        c.terminating(c.running("goes", "web-1", claim="data")),
    ]
    workload = warned(starting(c.deployment(["web-0"], claim="data")), "FailedAttachVolume", MULTI_ATTACH)

    assert not c.fits(WEB, c.disk("data"), holders, workload)


def test_running_replicas_do_not_excuse_one_that_has_waited_too_long():
    assert not c.fits(c.created(c.EARLIER, WEB, no_room(c.deployment(["web-0", None], cpu="1"))))


@pytest.mark.parametrize(("seconds", "fits"), [(599, True), (600, False)])
def test_a_replica_that_is_starting_shows_that_the_workload_is_moving(seconds, fits):
    *rest, waiting, first = no_room(c.deployment([None, "web-0"], cpu="1"))

    assert (
        c.fits(c.created(c.EARLIER, WEB, rest, waiting), c.created(ago(seconds), starting([first]))) == fits
    )


def test_a_message_that_the_simulation_cannot_judge_stands():
    message = "0/2 nodes are available: 2 cannot allocate all claims."

    answer = c.explain(WEB, c.unschedulable(c.deployment([None]), message))

    assert (answer["state"], c.checked(answer)) == ("stuck", [])


@pytest.mark.parametrize(
    ("reason", "message", "text"),
    [
        (
            "FailedCreatePodSandBox",
            "no shim",
            "Its sandbox cannot be set up on web-0 with the RuntimeClass kata.",
        ),
        ("FailedMount", "timed out", "A volume cannot be attached or mounted on web-0."),
    ],
)
def test_a_runtime_class_is_named_only_for_the_sandbox(reason, message, text):
    workload = warned(starting(c.deployment(["web-0"], runtimeClassName="kata")), reason, message)

    assert c.texts(c.overview(WEB, workload))[0].startswith(text)


@pytest.mark.parametrize(
    ("used", "stopping", "fits"), [("1", False, True), ("2", False, False), ("2", True, True)]
)
def test_a_quotas_refusal_is_over_once_it_has_room_or_a_pod_is_giving_some_back(used, stopping, fits):
    message = "exceeded quota: budget, requested: pods=1, used: pods=2, limited: pods=2"
    top, replica_set, pod = c.deployment(["web-0"])
    leaving = [c.terminating(pod)] if stopping else []

    assert (
        c.fits(WEB, c.quota({"pods": "2"}, {"pods": used}), c.refused([top, replica_set], message), leaving)
        == fits
    )
