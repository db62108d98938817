"""Volcano's objects. The recordings are of release 1.7, and the builders follow the source of 1.15."""

import json
from pathlib import Path

from lab import objects as o
from tests.quick.fixes import cluster as c

API = "scheduling.volcano.sh/v1beta1"
GPU = "nvidia.com/gpu"
RECORDINGS = Path(__file__).with_name("volcano-1.7")
FULL = "0/2 nodes are unavailable: 2 Insufficient cpu."


def recorded(name):
    return [json.loads(line) for line in (RECORDINGS / f"{name}.jsonl").read_text().splitlines()]


def queue(name="research", *, state="Open", allocated=None, **spec):
    status = {"state": state, "allocated": allocated}
    return c.named("Queue", name, apiVersion=API, spec={"weight": 1, **spec}, status=status)


def owned(item, name="stuck", kind="Job", version="batch.volcano.sh/v1alpha1"):
    owner = {"apiVersion": version, "kind": kind, "name": name, "uid": f"uid-{name}", "controller": True}
    return c.marked(item, ownerReferences=[owner])


def pod_group(members=3, needs=None, *, name="stuck", queue="research", phase="Pending", says="", **status):
    """A Volcano Job's."""
    spec = {"minMember": members, "queue": queue, **({"minResources": needs} if needs else {})}
    if says:
        condition = {"type": "Unschedulable", "status": "True", "reason": "NotEnoughResources"}
        status["conditions"] = [condition | {"message": says}]
    group = c.named("PodGroup", f"{name}-group", apiVersion=API, spec=spec, status={"phase": phase, **status})
    return owned(group, name)


def member(name, message="", *, of="stuck", **spec):
    pod = o.pod(f"{of}-{name}", app=of, **{"schedulerName": "volcano", "cpu": "3", **spec})
    pod = c.marked(owned(pod, of), annotations={"scheduling.k8s.io/group-name": f"{of}-group"})
    pod["status"] = {"phase": "Pending"}
    return c.unschedulable(pod, message)[0] if message else pod


def placed(node="cpu-0", once="minAvailable is satisfied"):
    return f"Pod shop/some-pod can possibly be assigned to {node}, once {once}"


def not_ready(pods=3, members=3, origin=""):
    counts = f"pod group is not ready, {pods} Pending, {members} minAvailable; Pending: {pods} Unschedulable"
    return counts + (f". Origin reason is {origin}" if origin else "")
