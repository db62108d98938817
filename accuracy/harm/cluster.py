"""The nodes, the other workloads and the namespace's policies of a random cluster."""

from accuracy.harm.checks.guards import POD_SECURITY
from accuracy.harm.trial import NAME, OTHER_POOL, POOL
from lab import objects as o
from lab.processes import wait_for

LINUX = {"kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64"}
RESERVED = "dedicated"
LOW, HIGH = "best-effort", "production"
PRIORITY_CLASSES = [
    {"kind": "PriorityClass", "metadata": {"name": LOW}, "value": -10, "preemptionPolicy": "Never"},
    {"kind": "PriorityClass", "metadata": {"name": HIGH}, "value": 1000},
]
_ROLE = "node-role.kubernetes.io/"
CONTROL_PLANES = {
    "kubeadm": (["control-plane"], [o.CONTROL_PLANE]),
    "OpenShift": (["master"], [f"{_ROLE}master"]),
    "RKE": (["controlplane", "etcd"], [f"{_ROLE}controlplane=true", f"{_ROLE}etcd=true:NoExecute"]),
    "RKE2": (["control-plane", "etcd"], ["CriticalAddonsOnly=true:NoExecute"]),
}
"""Each distribution's roles and taints."""


def control_plane_node(distribution, name="master"):
    roles, taints = CONTROL_PLANES[distribution]
    return o.node(name, zone="a", labels=LINUX | {_ROLE + role: "true" for role in roles}, taints=taints)


def budget(app, **limit):
    spec = {"selector": {"matchLabels": {"app": app}}, **limit}
    return {"kind": "PodDisruptionBudget", "metadata": {"name": app}, "spec": spec}


def limit_range(kind, **bounds):
    limits = [{"type": kind, **bounds}]
    return {"kind": "LimitRange", "metadata": {"name": f"{kind.lower()}s"}, "spec": {"limits": limits}}


def plan_nodes(trial):
    count = trial.chance.choice([2, 2, 3, 3, 4])
    trial.nodes = [o.node(f"{POOL}-{i}", pool=POOL, zone="ab"[i % 2], labels=LINUX) for i in range(count)]
    if distribution := trial.one_of({None: 5, "kubeadm": 3, "OpenShift": 1, "RKE": 1, "RKE2": 1}):
        trial.control_plane = [control_plane_node(distribution)]


def create_nodes(trial):
    trial.kube.create(*trial.nodes, *trial.control_plane)
    if trial.sometimes(0.4, "a node agent"):
        trial.platform.create(o.daemon_set("agent", cpu="200m", priorityClassName="system-node-critical"))
    if trial.nodes and trial.sometimes(0.4, "a small other workload"):
        trial.platform.create(o.deployment("ingress", 2, cpu="100m", priorityClassName=HIGH))


def create_other_pool(trial):
    """It comes last, so that the other workloads are in the way though they may have room elsewhere."""
    pool = trial.spec.get("nodeSelector", {}).get(o.POOL)
    if trial.nodes and (pool == OTHER_POOL or trial.sometimes(0.5, "another pool")):
        is_reserved = pool in {None, OTHER_POOL} or trial.sometimes(0.5, "which is reserved")
        taints = [f"{RESERVED}={OTHER_POOL}"] * is_reserved
        trial.kube.create(
            *o.nodes(OTHER_POOL, trial.chance.randint(1, 2), zone="a", labels=LINUX, taints=taints)
        )


def create_policies(trial):
    """Each admits the workload as it is, and may refuse it as a fix would have it."""
    if trial.sometimes(0.15, "a LimitRange for containers"):
        defaults = {"cpu": "100m", "memory": "128Mi"}
        trial.kube.create(limit_range("Container", defaultRequest=defaults, min={"cpu": "50m"}))
    if trial.sometimes(0.1, "a LimitRange for pods"):
        trial.kube.create(limit_range("Pod", min={"cpu": f"{trial.cpu}m"}))
    if trial.sometimes(0.2, "a quota with room"):
        create_quota(trial, "namespace", {"pods": str(trial.replicas + 3), "requests.memory": "64Gi"})
    has_host_port = any(container["ports"] for container in trial.spec["containers"])
    if level := trial.one_of({None: 7, "baseline": 2, "restricted": 1} if not has_host_port else {None: 1}):
        enforce(trial, level)
    if "restricted" in trial.traits:
        trial.spec["securityContext"] = {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}}
        for container in trial.spec["containers"]:
            container["securityContext"] = {
                "allowPrivilegeEscalation": False,
                "capabilities": {"drop": ["ALL"]},
            }
    if trial.kind in {"Deployment", "StatefulSet"} and trial.sometimes(0.3, "a budget"):
        trial.kube.create(budget(NAME, maxUnavailable=1))


def create_quota(trial, name, hard):
    trial.kube.create(o.quota(hard) | {"metadata": {"name": name}})
    wait_for(lambda: trial.kube.get("ResourceQuota", name)["status"].get("used"), what="the quota's usage")


def enforce(trial, level):
    trial.kube.patch("Namespace", trial.kube.namespace, {"metadata": {"labels": {POD_SECURITY: level}}})
