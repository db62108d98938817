"""The faults that can be injected into a trial, each with its cure."""

from collections.abc import Callable
from itertools import chain
from typing import NamedTuple

from lab import objects as o


class Fault(NamedTuple):
    truth: str
    inject: Callable
    about: str
    """Two faults about the same thing are never combined."""
    visible: bool = True
    """From nodes and claims. The others take running pods to see."""


def _patch_nodes(trial, change, subresource=""):
    trial.cures.append(lambda kube: [kube.patch("Node", name + subresource, change) for name in trial.names])


def _tainted(*taints, cordoned=False):
    def inject(trial):
        for node in trial.nodes:
            node["spec"]["taints"] += map(o.taint, taints)
            node["spec"]["unschedulable"] |= cordoned
        trial.cures.append(lambda kube: [cure(kube, name) for name in trial.names])

    def cure(kube, name):
        keys = {o.taint(text)["key"] for text in taints}
        left = [each for each in kube.get("Node", name)["spec"].get("taints", ()) if each["key"] not in keys]
        kube.patch("Node", name, {"spec": {"unschedulable": None} if cordoned else {"taints": left}})

    return inject


def _reserved(*taints):
    def inject(trial):
        trial.built_with += map(o.taint, taints)
        _tainted(*taints)(trial)

    return inject


def _occupied(app="filler", **spec):
    def inject(trial):
        names = {f"filler-{len(trial.fillers)}-{node}": node for node in trial.names}
        trial.fillers += [o.pod(name, app=app, nodeName=node, **spec) for name, node in names.items()]
        trial.cures.append(lambda kube: [kube.delete("Pod", name) for name in names])

    return inject


def _no_slots(trial):
    for node in trial.nodes:
        node["status"]["capacity"]["pods"] = "1"
    _occupied()(trial)
    _patch_nodes(trial, {"status": {"allocatable": {"pods": "110"}}}, "/status")


def _port_taken(trial):
    trial.spec["port"] = 8080
    _occupied(port=8080)(trial)


def _anti_affine(key):
    def inject(trial):
        trial.add("affinity", o.apart_from(f"{trial.name}-rival", key))
        _occupied(f"{trial.name}-rival")(trial)

    return inject


def _repelled(trial):
    _occupied(affinity=o.apart_from(trial.name))(trial)


def _attachments_used_up(trial):
    """The limit leaves room for every volume that other faults and pins may give the pod."""
    taken = {node: [f"{node}-disk-{number}" for number in range(4)] for node in trial.names}
    trial.add("volumes", o.mounting(f"{trial.name}-disk"))
    for name in (f"{trial.name}-disk", *chain(*taken.values())):
        trial.storage += o.volume_with_claim(name)
    trial.storage += [o.attach_limit(node, 4) for node in trial.names]
    trial.fillers += [
        o.pod(f"disks-{node}", nodeName=node, volumes=o.mounting(*taken[node])) for node in taken
    ]
    trial.cures.append(lambda kube: [kube.delete("Pod", f"disks-{node}") for node in taken])


def _follows_nobody(trial):
    leader = f"{trial.name}-leader"
    trial.add("affinity", o.inter_pod("podAffinity", leader, o.ZONE))
    trial.cures.append(lambda kube: kube.run(o.pod(leader, nodeName=trial.names[0])))


def _too_small(trial):
    for node in trial.nodes:
        node["status"]["capacity"]["memory"] = "512Mi"
    _patch_nodes(trial, {"status": {"allocatable": {"memory": "16Gi"}}}, "/status")


def _no_device(trial):
    device = f"vendor.example/{trial.name}-card"
    trial.add("devices", {device: "1"})
    _patch_nodes(trial, {"status": {"capacity": {device: "2"}, "allocatable": {device: "2"}}}, "/status")


def _unlabelled(trial):
    trial.add("nodeSelector", {"tier": trial.name})
    _patch_nodes(trial, {"metadata": {"labels": {"tier": trial.name}}})


def _misspelt_pool(trial):
    """In place of the right name if it has a selector, and otherwise beside its pin."""
    first, second, third, *rest = trial.name
    written = "".join([first, third, second, *rest]) if trial.rank % 2 else trial.name[:-1]
    trial.add("nodeSelector", {o.POOL: written})
    _patch_nodes(trial, {"metadata": {"labels": {o.POOL: written}}})


def _no_topology_label(trial):
    trial.add("topologySpreadConstraints", o.spread("nobody", "rack"))
    _patch_nodes(trial, {"metadata": {"labels": {"rack": "1"}}})


def _claim_missing(trial):
    name = f"{trial.name}-late"
    trial.add("volumes", o.mounting(name))
    trial.cures.append(lambda kube: kube.create(*o.volume_with_claim(name)))


def _class_missing(trial):
    name = f"{trial.name}-fast"
    trial.storage.append(o.claim(name, name))
    trial.add("volumes", o.mounting(name))
    volume = o.volume(name)
    volume["spec"]["storageClassName"] = name
    trial.cures.append(lambda kube: kube.create(o.storage_class(name), volume))


FAULTS = [
    Fault("node-state/cordoned", _tainted(cordoned=True), "cordon"),
    Fault("node-state/not_ready", _tainted(o.UNREACHABLE, f"{o.UNREACHABLE}:NoExecute"), "state"),
    Fault("node-state/pressure", _tainted("node.kubernetes.io/disk-pressure"), "state"),
    Fault("node-state/draining", _tainted("ToBeDeletedByClusterAutoscaler=1700000000"), "state"),
    Fault("node-state/starting", _tainted("node.cilium.io/agent-not-ready"), "state"),
    Fault("taint/untolerated", _reserved("dedicated=someone"), "taint"),
    Fault("taint/untolerated", _reserved("team=other:NoExecute"), "taint"),
    Fault("resource/insufficient", _occupied(cpu="3900m"), "cpu", visible=False),
    Fault("resource/insufficient", _occupied(memory="16000Mi"), "memory", visible=False),
    Fault("resource/insufficient", _no_slots, "slots", visible=False),
    Fault("resource/host_port", _port_taken, "port", visible=False),
    Fault("resource/too_large", _too_small, "memory"),
    Fault("affinity/pod_anti_affinity", _anti_affine(o.HOSTNAME), "rival", visible=False),
    Fault("affinity/no_matching_node", _unlabelled, "tier"),
    Fault("pvc/claim_missing", _claim_missing, "claim"),
]
FURTHER_FAULTS = [
    Fault("taint/untolerated", _reserved("gpu=yes", "spot=yes"), "taint"),
    Fault("resource/not_offered", _no_device, "device"),
    Fault("affinity/no_matching_node", _misspelt_pool, "pool"),
    Fault("affinity/pod_anti_affinity", _anti_affine(o.ZONE), "rival", visible=False),
    Fault("affinity/pod_affinity", _follows_nobody, "leader", visible=False),
    Fault("affinity/topology_label_missing", _no_topology_label, "rack"),
    Fault("pvc/storage_class_missing", _class_missing, "class"),
]
"""Only for the suite of several faults, which needs no old scheduler to know them."""

FAULTS_FOR_FIXES = [
    Fault("affinity/pod_anti_affinity", _repelled, "rival", visible=False),
    Fault("pvc/volume_limit", _attachments_used_up, "attachments", visible=False),
]
