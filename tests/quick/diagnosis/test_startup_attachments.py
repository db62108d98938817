"""A pod whose disk is attached to another node, or cannot be attached to its own."""

import pytest

from lab import objects as o
from lab.scenario import waiting_container
from tests.quick.fixes import cluster as c

MULTI_ATTACH = 'Multi-Attach error for volume "data" Volume is already exclusively attached to one node'
WAITING = 'Waiting for detach for volume "data" Volume is already exclusively attached to one node'
BUSY = {"message": "rpc error: code = Internal desc = the disk is busy, password=hunter2"}
DOWN = o.node("b", taints=[o.UNREACHABLE])


def attachment(node="b", *, volume="data", deleted=False, **status):
    spec = {"attacher": "csi.example.invalid", "nodeName": node, "source": {"persistentVolumeName": volume}}
    item = c.named("VolumeAttachment", f"csi-{node}", spec=spec, status={"attached": True} | status)
    return c.terminating(item, c.EARLIER) if deleted else item


def explain(*objects, said=MULTI_ATTACH, mode="ReadWriteOnce", created=c.EARLIER):
    top, replica_set, pod = c.created(created, c.deployment(["a"], claim="data"))
    pod["status"] = {"phase": "Pending", "containerStatuses": [waiting_container("ContainerCreating")]}
    event = o.event(c.as_stored(pod), "FailedAttachVolume", said, source="attachdetach-controller")
    event = c.marked(event, name="said") | {"firstTimestamp": c.NOW, "lastTimestamp": c.NOW}
    return c.explain(o.node("a"), c.disk("data", mode), top, replica_set, pod, [event] * bool(said), *objects)


@pytest.mark.parametrize("said", [MULTI_ATTACH, WAITING, None], ids=["older", "newer", "expired"])
@pytest.mark.parametrize(
    ("objects", "text", "step"),
    [
        ([attachment()], "to b, which no longer exists as a node.", "Make sure that the machine of b is"),
        ([DOWN, attachment()], "to b, which is not ready.", "Bring b back, or make sure that its machine"),
        (
            [DOWN, attachment(), c.terminating(c.running("old", "b", claim="data"), c.EARLIER)],
            "which is not ready. It is in use by shop/old (on b, terminating).",
            "Bring b back, or make sure that its machine",
        ),
        (
            [o.node("b", taints=["node.kubernetes.io/out-of-service"]), attachment()],
            "The VolumeAttachment csi-b is not being deleted.",
            "Make sure that the machine of b is",
        ),
        ([o.node("b"), attachment()], "is ready and runs no pod that uses it.", "Check the kubelet of b"),
        (
            [o.node("b"), attachment(deleted=True)],
            "csi-b has been waiting to be deleted for 1h00m.",
            "Check the controller of csi.example.invalid",
        ),
        (
            [o.node("b"), attachment(deleted=True, detachError=BUSY), attachment("a", attached=False)],
            "The driver csi.example.invalid says: rpc error: code = Internal desc = the disk is busy",
            "Correct what keeps csi.example.invalid from detaching",
        ),
    ],
)
def test_the_node_that_holds_the_disk_and_a_step_that_says_when_it_is_safe(said, objects, text, step):
    answer = explain(*objects, said=said)

    [fix] = answer["fixes"]
    assert text in c.texts(answer)[0]
    assert fix["summary"].startswith(step)
    assert "corrupt" in fix["steps"][0]["text"]
    assert (fix["checked"], c.commands(fix)) == (False, [])
    assert "hunter2" not in str(answer)


def test_a_pod_that_still_runs_on_the_other_node_is_named_once_and_nothing_is_forced():
    answer = explain(o.node("b"), attachment(), c.running("old", "b", claim="data"))

    assert c.texts(answer)[0].count("shop/old") == 1
    assert "attached to b, which is ready. It is in use by shop/old (on b)." in c.texts(answer)[0]
    assert "force" not in answer["next_step"] + str(answer["fixes"])


def test_an_ordinary_detach_is_awaited_and_one_that_fails_is_not():
    young = {"created": c.NOW}

    awaited = explain(o.node("b"), attachment(), **young)["awaited"]

    assert awaited[0] == "The disk of its claim data must be detached from b."
    assert explain(o.node("b"), attachment(deleted=True, detachError=BUSY), **young)["state"] == "stuck"


@pytest.mark.parametrize("said", [None, "AttachVolume.Attach failed: no slot left"])
def test_the_drivers_error_on_its_own_node_is_quoted_once(said):
    answer = explain(attachment("a", attached=False, attachError={"message": "no slot left"}), said=said)

    assert c.texts(answer)[0].count("no slot left") == 1


@pytest.mark.parametrize(
    ("objects", "mode"),
    [
        pytest.param([attachment(volume="unused")], "ReadWriteOnce", id="of another volume"),
        pytest.param([attachment()], "ReadWriteMany", id="of a shared disk"),
        pytest.param([attachment(), attachment("a")], "ReadWriteOnce", id="its own node has the disk"),
        pytest.param([c.named("VolumeAttachment", "bare")], "ReadWriteOnce", id="without a spec"),
        pytest.param([attachment(attached="?")], "ReadWriteOnce", id="undecodable"),
    ],
)
def test_an_attachment_that_is_not_in_the_way(objects, mode):
    assert "VolumeAttachment csi" not in str(explain(*objects, said=None, mode=mode)["blockers"])


def test_a_disk_for_one_pod_is_also_for_one_node():
    assert "still attached to b" in c.texts(explain(attachment(), mode="ReadWriteOncePod"))[0]


@pytest.mark.parametrize("shown", [[], [attachment()]], ids=["by its pod alone", "by its attachment"])
def test_stopping_a_pod_on_a_node_that_is_down_is_no_fix(shown):
    [fix] = explain(DOWN, c.running("old", "b", claim="data"), shown)["fixes"]

    assert fix["summary"].startswith("Bring b back")
    assert "can corrupt data" in fix["cost"]


@pytest.mark.parametrize("said", [MULTI_ATTACH, None])
def test_a_disk_that_a_dead_node_or_its_driver_holds_is_the_platforms(said):
    assert explain(DOWN, attachment(), said=said)["responsible"] == "platform"
    assert explain(o.node("b"), attachment(detachError=BUSY), said=said)["responsible"] == "platform"


def test_a_disk_that_a_running_pod_holds_is_the_applications():
    holder = c.running("old", "b", claim="data")

    assert explain(o.node("b"), attachment(), holder)["responsible"] == "application"
