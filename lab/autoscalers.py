"""Karpenter's objects and cluster-autoscaler's status, as those programs write them."""

import yaml

from lab import objects as o

INSTANCE_TYPE = "node.kubernetes.io/instance-type"
_VERSION = "karpenter.sh/v1"


def condition(name, status="True", reason="", message="", at=None):
    written = {"type": name, "status": status, "reason": reason or name, "message": message}
    return written | ({"lastTransitionTime": at} if at else {})


def node_pool(name, *requirements, labels=None, taints=(), used=None, conditions=None, **spec):
    template = {
        "nodeClassRef": {"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "default"},
        "requirements": list(requirements),
        "taints": [o.taint(each) for each in taints],
    }
    status = {"conditions": conditions or [condition("Ready")], "resources": used or {"cpu": "0"}}
    spec["template"] = {"metadata": {"labels": labels or {}}, "spec": template}
    metadata = {"name": name}
    return {"apiVersion": _VERSION, "kind": "NodePool", "metadata": metadata, "spec": spec, "status": status}


def of_type(*names):
    return o.expression(INSTANCE_TYPE, "In", *names)


def node_claim(name, *conditions, instance_type="m.large", labels=None, **allocatable):
    """Its pool's name is its own without the suffix. By default it is launched, and not registered."""
    labels = {o.POOL: name.rpartition("-")[0], INSTANCE_TYPE: instance_type, **(labels or {})}
    absent = condition("Registered", "Unknown", "NodeNotFound", "Node not registered with cluster")
    size = {"cpu": "4", "memory": "16Gi", "pods": "110", **allocatable}
    return {
        "apiVersion": _VERSION,
        "kind": "NodeClaim",
        "metadata": {"name": name, "labels": labels},
        "status": {
            "conditions": list(conditions or [condition("Launched"), absent]),
            "capacity": size,
            "allocatable": size,
        },
    }


def node_group(name, size, most, scale_up="NoActivity", *, target=None, error=""):
    health = {
        "status": "Healthy",
        "nodeCounts": {"registered": {"total": size, "ready": size}, "longUnregistered": 0},
        "cloudProviderTarget": size if target is None else target,
        "minSize": 0,
        "maxSize": most,
    }
    backoff = {"backoffInfo": {"errorCode": "OutOfResources", "errorMessage": error}} if error else {}
    return {"name": name, "health": health, "scaleUp": {"status": scale_up, **backoff}}


def status_config_map(*groups, at=None, as_text=False, namespace="kube-system"):
    """`at` is in RFC 3339. `as_text` gives the form that releases before 1.30 write."""
    time = (at or o.timestamp()).replace("T", " ").replace("Z", ".123456789 +0000 UTC")
    status = yaml.safe_dump({"time": time, "autoscalerStatus": "Running", "nodeGroups": list(groups)})
    if as_text:
        whole = "Cluster-wide:\n  Health:      Healthy (ready=9 registered=9)\n  ScaleUp:     NoActivity\n"
        status = f"Cluster-autoscaler status at {time}:\n{whole}\nNodeGroups:\n{''.join(map(_block, groups))}"
    metadata = {"namespace": namespace, "name": "cluster-autoscaler-status"}
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"status": status}}


def _block(group):
    health = group["health"]
    size, target = health["nodeCounts"]["registered"]["total"], health["cloudProviderTarget"]
    probe = f"{'':15}LastProbeTime:      0001-01-01 00:00:00 +0000 UTC\n"
    return (
        f"  Name:        {group['name']}\n"
        f"  Health:      {health['status']} (ready={size} unready=0 (resourceUnready=0) notStarted=0 "
        f"longNotStarted=0 registered={size} longUnregistered=0 cloudProviderTarget={target} "
        f"(minSize=0, maxSize={health['maxSize']}))\n{probe}"
        f"  ScaleUp:     {group['scaleUp']['status']} (ready={size} cloudProviderTarget={target})\n{probe}"
        f"  ScaleDown:   NoCandidates (candidates=0)\n{probe}\n"
    )
