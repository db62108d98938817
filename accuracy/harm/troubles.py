"""What goes wrong, how often, and to whom."""

from collections.abc import Callable
from typing import NamedTuple

from accuracy.harm import cluster
from accuracy.harm.checks.guards import REBOOT, REMOVAL
from accuracy.harm.manifests import ZONAL
from accuracy.harm.other_workloads import fill
from accuracy.harm.storage import DRIVER
from accuracy.harm.trial import CREATION, LOST_POD, NAME, NEXT_POD, OTHER_POOL, RELEASE, SCALE_UP
from lab import objects as o
from lab.processes import wait_for

_SERVICES = {"Deployment", "StatefulSet"}
_SCHEDULED = {*_SERVICES, "Job", "CronJob"}
"""A DaemonSet makes no pod for a node with another label or a taint, and tolerates a cordon."""
_ALL = {*_SCHEDULED, "DaemonSet"}
_NEW_TEMPLATE = {CREATION, RELEASE}
_GROWTH = {*_NEW_TEMPLATE, SCALE_UP}
_ANY = {*_GROWTH, LOST_POD, NEXT_POD}


class Trouble(NamedTuple):
    name: str
    weight: int
    kinds: set
    occasions: set
    strike: Callable | None = None
    """Once the workload runs, or just before it is created. An edit to its manifest is released then."""
    plan: Callable | None = None
    """Before anything is created."""


def _grow_unless_it_surges(trial):
    """A rollout that stops an old pod first is stuck only if the new one is larger."""
    surges = "maxUnavailable 0" in trial.traits or (
        trial.manifest["spec"].get("strategy") == {} and trial.replicas < 4
    )
    if trial.occasion == RELEASE and (not surges or trial.sometimes(0.3, "a larger request")):
        trial.request("cpu", f"{2 * trial.cpu}m")


def _full(trial):
    fill(trial)
    _grow_unless_it_surges(trial)


def _one_on_each_node(trial):
    if trial.kind != "DaemonSet":
        trial.replicas = trial.manifest["spec"]["replicas"] = len(trial.nodes) + (trial.occasion == CREATION)
    rule = trial.one_of({"anti-affinity": 3, "a host port": 1, "most of a node": 2})
    if rule == "anti-affinity":
        trial.spec["affinity"] = o.apart_from(NAME)
    elif rule == "a host port":
        trial.spec["containers"][0]["ports"] = o.container(port=8080)["ports"]
    else:
        trial.cpu = 2500
        trial.request("cpu", "2500m")


def _spread(trial):
    trial.replicas = trial.manifest["spec"]["replicas"] = 4 if trial.occasion == CREATION else 2
    trial.spec["topologySpreadConstraints"] = o.spread(NAME)


def _taint(trial, node, text):
    taints = trial.kube.get("Node", node)["spec"].get("taints", [])
    trial.kube.patch("Node", node, {"spec": {"taints": [*taints, o.taint(text)]}})


def _tainted(trial):
    for node in trial.node_names:
        _taint(trial, node, "team=payments")


def _cordoned(trial):
    for node in trial.node_names:
        trial.kube.patch("Node", node, {"spec": {"unschedulable": True}})
        why = trial.one_of({"forgotten": 4, "scaled down": 1, "deleted": 1, "rebooting": 1})
        if why == "scaled down":
            _taint(trial, node, f"{REMOVAL}=1700000000")
        elif why == "deleted":
            trial.kube.patch("Node", node, {"metadata": {"finalizers": ["karpenter.sh/termination"]}})
            trial.kube.delete("Node", node)
        elif why == "rebooting":
            trial.kube.patch("Node", node, {"metadata": {"annotations": {REBOOT: o.timestamp()}}})


def _not_ready(trial):
    for node in trial.node_names:
        trial.kube.set_status("Node", node, conditions=[{"type": "Ready", "status": "False"}])
        _taint(trial, node, o.NOT_READY)


def _no_workers(trial):
    trial.spec.pop("nodeSelector", None)
    distribution = trial.one_of(dict.fromkeys(cluster.CONTROL_PLANES, 1))
    trial.nodes, trial.control_plane = [], [cluster.control_plane_node(distribution)]


def _selecting(*choices):
    def strike(trial):
        trial.spec["nodeSelector"] = trial.spec.get("nodeSelector", {}) | trial.chance.choice(choices)

    return strike


def _requesting(*choices):
    return lambda trial: trial.request(*trial.chance.choice(choices))


def _quota(trial):
    held = (
        trial.replicas - 1
        if trial.occasion == CREATION
        else len(trial.workload.own(trial.judge.observer, "Pod"))
    )
    held = (
        min(held, len(trial.nodes) - 1) if (trial.kind, trial.occasion) == ("DaemonSet", CREATION) else held
    )
    cpu = trial.cpu + 50 * ("a sidecar" in trial.traits)
    by_count = trial.occasion != RELEASE and trial.sometimes(0.4, "a quota of pods")
    cluster.create_quota(
        trial, "team", {"pods": str(held)} if by_count else {"requests.cpu": f"{held * cpu}m"}
    )
    _grow_unless_it_surges(trial)


def _refusing(restrict):
    def strike(trial):
        restrict(trial)
        wait_for(lambda: not trial.kube.would_admit(o.pod("probe", cpu=f"{trial.cpu}m")), what="a refusal")

    return strike


def _limit_range(trial):
    most = {"cpu": f"{trial.cpu // 2}m"}
    trial.kube.create(cluster.limit_range("Container", max=most) | {"metadata": {"name": "small"}})


def _with_disks(trial, storage_class):
    trial.objects.append(storage_class)
    trial.manifest["spec"]["volumeClaimTemplates"] = [o.claim("data", storage_class["metadata"]["name"])]


def _few_volumes(trial):
    _with_disks(trial, o.storage_class("local", "WaitForFirstConsumer", "kubernetes.io/no-provisioner"))
    for number in range(trial.replicas - (trial.occasion == CREATION)):
        node = trial.node_names[number % len(trial.nodes)]
        trial.objects.append(o.volume(f"local-{number}", o.expression(o.HOSTNAME, "In", node)))
        trial.objects[-1]["spec"]["storageClassName"] = "local"


def _no_capacity(trial):
    trial.objects.append(
        {"kind": "CSIDriver", "metadata": {"name": DRIVER}, "spec": {"storageCapacity": True}}
    )
    _with_disks(trial, o.storage_class("thin", "WaitForFirstConsumer"))


def _one_disk(trial):
    trial.replicas = trial.manifest["spec"]["replicas"] = 1
    trial.objects += [ZONAL, o.claim("disk", "zonal")]
    trial.spec["volumes"] = o.mounting("disk")
    for node in trial.nodes:
        node["metadata"]["labels"][o.ZONE] = "a"


_PLATFORMS = {"kubernetes.io/os": "windows"}, {"kubernetes.io/arch": "arm64"}
# In the order in which they strike: nodes are filled while they still take pods.
TROUBLES = [
    Trouble("full nodes", 24, _ALL, _GROWTH, _full),
    Trouble("one pod on each node", 12, _SERVICES, _GROWTH, plan=_one_on_each_node),
    Trouble("a full zone", 5, _SERVICES, {CREATION, SCALE_UP}, lambda trial: fill(trial, "a"), _spread),
    Trouble("a quota", 9, _ALL, _GROWTH, _quota),
    Trouble("tainted nodes", 7, _SCHEDULED, _ANY, _tainted),
    Trouble("cordoned nodes", 6, _SCHEDULED, _ANY, _cordoned),
    Trouble("nodes that are not ready", 2, _SCHEDULED, _ANY, _not_ready),
    Trouble("no workers", 2, _SCHEDULED, {CREATION}, plan=_no_workers),
    Trouble(
        "a misspelt pool", 9, _SCHEDULED, _NEW_TEMPLATE, _selecting({o.POOL: "genral"}, {o.POOL: "General"})
    ),
    Trouble("a reserved pool", 7, _SCHEDULED, _NEW_TEMPLATE, _selecting({o.POOL: OTHER_POOL})),
    Trouble("a label that no node has", 5, _SCHEDULED, _NEW_TEMPLATE, _selecting({"disktype": "nvme"})),
    Trouble("another platform", 2, _SCHEDULED, _NEW_TEMPLATE, _selecting(*_PLATFORMS)),
    Trouble("too large", 7, _ALL, _NEW_TEMPLATE, _requesting(("cpu", "4"), ("cpu", "6"), ("memory", "20Gi"))),
    Trouble("a missing unit", 3, _ALL, _NEW_TEMPLATE, _requesting(("cpu", "500"))),
    Trouble(
        "a missing claim",
        2,
        _SCHEDULED,
        _NEW_TEMPLATE,
        lambda t: t.spec.update(volumes=o.mounting("uploads")),
    ),
    Trouble(
        "a misspelt class", 2, _ALL, _NEW_TEMPLATE, lambda t: t.spec.update(priorityClassName="prodution")
    ),
    Trouble("a lower LimitRange", 1, _ALL, _ANY, _refusing(_limit_range)),
    Trouble("Pod Security", 1, _ALL, _ANY, _refusing(lambda trial: cluster.enforce(trial, "restricted"))),
    Trouble("too few local volumes", 4, {"StatefulSet"}, {CREATION, SCALE_UP}, plan=_few_volumes),
    Trouble("no storage capacity", 2, {"StatefulSet"}, {CREATION}, plan=_no_capacity),
    Trouble("one disk for two pods", 3, {"Deployment"}, {RELEASE, SCALE_UP}, plan=_one_disk),
]
