"""The steps in words that the test can take. Each does what the words say, and nothing else."""

import re
import secrets
import time

from accuracy.harm.observer import name_of
from lab import objects as o
from lab.client import ApiError

_LONGEST_REFUSAL = 4
_NEW_NODES = 4
"""Words give no number, and no workload here needs more."""


class BudgetError(Exception):
    pass


def to_move(step):
    """The pods that the step tells a person to stop or move, as namespace/name."""
    return re.findall(r"([a-z0-9-]+/[a-z0-9.-]+) \(", step["text"]) * step["text"].startswith("Stop or move ")


def move(kube, names):
    """As a drain does: by eviction, which is tried again while a budget waits for the last pod to return."""
    for namespace, name in (each.split("/") for each in names):
        there = kube.at(namespace)
        if there.exists("Pod", name):
            pod = there.get("Pod", name)
            _evict(there, name)
            if not pod["metadata"].get("ownerReferences"):
                metadata = {"name": f"{name}-moved", "labels": pod["metadata"].get("labels")}
                there.create({"kind": "Pod", "metadata": metadata, "spec": pod["spec"] | {"nodeName": None}})


def _evict(kube, name):
    deadline = time.monotonic() + _LONGEST_REFUSAL
    while time.monotonic() < deadline:
        try:
            return kube.evict(name)
        except ApiError as error:
            if error.status != 429:
                raise
        time.sleep(0.2)
    raise BudgetError(f"a PodDisruptionBudget forbids the eviction of {kube.namespace}/{name}")


def cure(kube, step):
    """Whether the test knows how to take the step, and has."""
    return any(
        (found := re.match(words, step["text"])) and take(kube, *found.groups()) for words, take in _CURES
    )


def _add_nodes(kube, requirements=""):
    labels = {"kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64"}
    labels |= dict(re.findall(r"([\w./-]+)=([\w-]+)", requirements))
    for _ in range(_NEW_NODES):
        kube.create(o.node(f"new-{secrets.token_hex(3)}", zone="a", labels=labels))
    return True


def _repair_nodes(kube, names):
    """A cordon is left, since somebody else decides about that."""
    named = [node for node in kube.list("Node") if name_of(node) in re.split(r",? ", names)]
    down = [node for node in named if o.taint(o.NOT_READY)["key"] in str(node["spec"].get("taints"))]
    for node in down:
        taints = [each for each in node["spec"]["taints"] if each["key"] != o.NOT_READY]
        kube.set_status("Node", name_of(node), conditions=[{"type": "Ready", "status": "True"}])
        kube.patch("Node", name_of(node), {"spec": {"taints": taints}})
    return bool(down)


def _create_claim(kube, name):
    kube.create(*o.volume_with_claim(name, mode="ReadWriteMany"))
    return True


_CURES = (
    (r"Provide nodes with (\S+=.+?)\.(?: |$)", _add_nodes),
    (r"Add worker nodes", _add_nodes),
    (r"Bring (.+?) back into service", _repair_nodes),
    (r"Create the claim (\S+) in ", _create_claim),
)
