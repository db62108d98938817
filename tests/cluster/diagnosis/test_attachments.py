"""The storage drivers' optional kinds, with the real attach controller. The tests play the driver."""

import json

from lab import objects as o
from lab.exporter import run_command
from lab.processes import wait_for
from lab.scenario import waiting_container

DRIVER = "csi.example.invalid"


def explain(kube, kubeconfig, pod="stuck"):
    command = "explain", "-n", kube.namespace, pod, "-o", "json", "--kubeconfig", kubeconfig
    return json.loads(run_command(*command).stdout)


def managed(node):
    node["metadata"]["annotations"] = {"volumes.kubernetes.io/controller-managed-attach-detach": "true"}
    return node


def test_a_disk_that_its_driver_cannot_detach(plane, kube, account):
    kube.create(managed(o.node("a")), managed(o.node("b")), *o.volume_with_claim("data"))
    wait_for(lambda: kube.get("PersistentVolumeClaim", "data")["status"]["phase"] == "Bound")
    kube.create(o.pod("old", claim="data", nodeName="b"))
    name = wait_for(lambda: kube.list("VolumeAttachment"))[0]["metadata"]["name"]
    kube.set_status("VolumeAttachment", name, attached=True)
    kube.set_status("Pod", "old", phase="Running")
    wait_for(lambda: kube.get("Node", "b")["status"].get("volumesAttached"))
    kube.create(o.pod("stuck", claim="data", nodeName="a"), o.pod("plain", nodeName="a"))
    kube.set_status("Pod", "stuck", containerStatuses=[waiting_container("ContainerCreating")])
    wait_for(lambda: kube.list("Event", fieldSelector="reason=FailedAttachVolume"))

    restricted = account.may_read(without=["volumeattachments"]).kubeconfig()
    note = "You may not list volumeattachments, so this answer leaves that out."
    assert note in explain(kube, restricted)["notes"]
    assert note not in explain(kube, restricted, "plain")["notes"]

    kube.patch("VolumeAttachment", name, {"metadata": {"finalizers": ["external-attacher/csi"]}})
    try:
        kube.delete("Pod", "old")
        wait_for(lambda: kube.get("VolumeAttachment", name)["metadata"].get("deletionTimestamp"))
        kube.set_status("VolumeAttachment", name, detachError={"message": "rpc error: the disk is busy"})
        answer = explain(kube, plane.kubeconfig)
    finally:
        kube.patch("VolumeAttachment", name, {"metadata": {"finalizers": None}})

    text = answer["blockers"][0]["text"]
    assert "still attached to b, which is ready and runs no pod that uses it." in text
    assert f"{name} has been waiting to be deleted for" in text
    assert text.endswith(f"The driver {DRIVER} says: rpc error: the disk is busy.")
    assert [step["command"] for fix in answer["fixes"] for step in fix["steps"]] == [None]


def test_capacity_that_may_not_be_read_gets_a_note_and_is_not_taken_to_be_absent(kube, account):
    driver = {"kind": "CSIDriver", "metadata": {"name": DRIVER}, "spec": {"storageCapacity": True}}
    kube.create(o.node("a"), driver, o.storage_class("fast", "WaitForFirstConsumer"), o.claim("data", "fast"))
    kube.create(o.pod("stuck", claim="data"))
    wait_for(lambda: "storage" in (kube.verdict("stuck") or ""))

    answer = explain(kube, account.may_read(without=["csistoragecapacities"]).kubeconfig())

    assert "You may not list csistoragecapacities in all namespaces" in str(answer["notes"])
    assert "published no" not in str(answer["blockers"])
    assert not any(fix["checked"] for fix in answer["fixes"])
