"""Follows a fix to the letter, with the real kubectl, and sees whether the scheduler then binds the pods."""

import secrets

from lab import objects as o
from lab.devices import copy_slices

_OUT_OF_SERVICE = ("node.", "ToBeDeleted")


def follow(fix, plane, kube, by_hand):
    """`by_hand` takes the steps that are for a person."""
    for step in fix["steps"]:
        if step["command"]:
            paste(plane, step["command"])
        elif step["add_nodes"]:
            add_nodes(kube, **step["add_nodes"])
        else:
            by_hand(step)


def paste(plane, command, timeout=60):
    assert command.startswith("kubectl "), f"not kubectl: {command}"
    result = plane.shell(command, timeout)
    assert result.returncode == 0, f"{command}: {result.stderr}"


def add_nodes(kube, like, count):
    """Empty and healthy, and otherwise the same."""
    model = kube.get("Node", like)
    taints = [each for each in model["spec"].get("taints", ()) if not each["key"].startswith(_OUT_OF_SERVICE)]
    status = model["status"] | {"conditions": [{"type": "Ready", "status": "True"}]}
    for _ in range(count):
        name = f"{like}-{secrets.token_hex(3)}"
        metadata = {"name": name, "labels": model["metadata"]["labels"] | {o.HOSTNAME: name}}
        if kube.exists("CSINode", like):
            kube.create(
                {"kind": "CSINode", "metadata": {"name": name}, "spec": kube.get("CSINode", like)["spec"]}
            )
        kube.create({"kind": "Node", "metadata": metadata, "spec": {"taints": taints}, "status": status})
        copy_slices(kube, like, name)


def is_placed(kube, kind, name):
    """Whether the workload has all its pods, of its newest template, and each on a node."""
    pods = [
        p for p in kube.list("Pod", labelSelector=f"app={name}") if "deletionTimestamp" not in p["metadata"]
    ]
    if not (pods and all("nodeName" in pod["spec"] for pod in pods)):
        return False
    if kind not in {"Deployment", "StatefulSet", "DaemonSet"}:
        return True
    found = kube.get(kind, name)
    status = found["status"]
    wanted = status["desiredNumberScheduled"] if kind == "DaemonSet" else found["spec"]["replicas"]
    updated = status.get("updatedNumberScheduled" if kind == "DaemonSet" else "updatedReplicas")
    return (
        status.get("observedGeneration") == found["metadata"]["generation"] and len(pods) == wanted == updated
    )
