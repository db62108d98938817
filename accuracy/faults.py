"""The ways to pin a pod to a pool, and the faults that can be injected into it."""

from collections.abc import Callable
from dataclasses import dataclass, field

from lab import objects as o


@dataclass
class Trial:
    """One pool and the one pod that is pinned to it. Every other trial's pool is its noise."""

    name: str
    rank: int
    nodes: list
    others: list
    spec: dict
    storage: list = field(default_factory=list)
    fillers: list = field(default_factory=list)
    cure: Callable = None

    @property
    def names(self):
        return [node["metadata"]["name"] for node in self.nodes]


def _require(trial, *expressions):
    trial.spec["affinity"] = o.matching(*expressions)


def _by_volume(trial):
    trial.storage += o.volume_with_claim(trial.name, o.expression(o.ZONE, "In", trial.name))
    trial.spec["claim"] = trial.name


def _by_device(trial):
    trial.spec["devices"] = {f"example.com/{trial.name}": "1"}
    for node in trial.nodes:
        node["status"]["capacity"][f"example.com/{trial.name}"] = "2"


PINS = {
    "selector": lambda t: t.spec.update(pool=t.name),
    "In": lambda t: _require(t, o.expression(o.POOL, "In", t.name, "elsewhere")),
    "NotIn": lambda t: _require(t, o.expression(o.POOL, "NotIn", *t.others)),
    "Exists": lambda t: _require(t, o.expression(f"is-{t.name}", "Exists")),
    "DoesNotExist": lambda t: _require(t, o.expression(f"not-{t.name}", "DoesNotExist")),
    "Gt and Lt": lambda t: _require(
        t, o.expression("rank", "Gt", str(t.rank - 1)), o.expression("rank", "Lt", str(t.rank + 1))
    ),
    "node name": lambda t: t.spec.update(affinity=o.pinned_to(t.names[0])),
    "volume": _by_volume,
    "extended resource": _by_device,
}


def _patch_nodes(trial, change, subresource=""):
    trial.cure = lambda kube: [kube.patch("Node", name + subresource, change) for name in trial.names]


def _tainted(*taints, cordoned=False):
    def inject(trial):
        for node in trial.nodes:
            node["spec"] = {"taints": [o.taint(text) for text in taints], "unschedulable": cordoned}
        _patch_nodes(trial, {"spec": {"taints": None, "unschedulable": None}})

    return inject


def _occupied(**spec):
    def inject(trial):
        trial.fillers = [o.pod(f"on-{name}", app=trial.name, nodeName=name, **spec) for name in trial.names]
        trial.cure = lambda kube: [kube.delete("Pod", f"on-{name}") for name in trial.names]

    return inject


def _no_slots(trial):
    for node in trial.nodes:
        node["status"]["capacity"]["pods"] = "1"
    _occupied()(trial)


def _port_taken(trial):
    trial.spec["port"] = 8080
    _occupied(port=8080)(trial)


def _anti_affine(trial):
    trial.spec["affinity"] = trial.spec.get("affinity", {}) | o.apart_from(trial.name)
    _occupied()(trial)


def _too_small(trial):
    for node in trial.nodes:
        node["status"]["capacity"]["memory"] = "512Mi"
    _patch_nodes(trial, {"status": {"allocatable": {"memory": "16Gi"}}}, "/status")


def _unlabelled(trial):
    selector = {o.POOL: trial.spec.pop("pool")} if "pool" in trial.spec else {}
    trial.spec["nodeSelector"] = selector | {"tier": trial.name}
    _patch_nodes(trial, {"metadata": {"labels": {"tier": trial.name}}})


def _claim_missing(trial):
    names = [*filter(None, [trial.spec.pop("claim", None)]), f"{trial.name}-late"]
    trial.spec["volumes"] = [{"name": name, "persistentVolumeClaim": {"claimName": name}} for name in names]
    trial.cure = lambda kube: kube.create(*o.volume_with_claim(names[-1]))


FAULTS = [
    ("node-state/cordoned", _tainted(cordoned=True)),
    ("node-state/not_ready", _tainted(o.UNREACHABLE, f"{o.UNREACHABLE}:NoExecute")),
    ("node-state/pressure", _tainted("node.kubernetes.io/disk-pressure")),
    ("node-state/draining", _tainted("ToBeDeletedByClusterAutoscaler=1700000000")),
    ("node-state/starting", _tainted("node.cilium.io/agent-not-ready")),
    ("taint/untolerated", _tainted("dedicated=someone")),
    ("taint/untolerated", _tainted("team=other:NoExecute")),
    ("resource/insufficient", _occupied(cpu="3900m")),
    ("resource/insufficient", _occupied(memory="16000Mi")),
    ("resource/insufficient", _no_slots),
    ("resource/host_port", _port_taken),
    ("resource/too_large", _too_small),
    ("affinity/pod_anti_affinity", _anti_affine),
    ("affinity/no_matching_node", _unlabelled),
    ("pvc/claim_missing", _claim_missing),
]
