"""A pool of nodes with one workload, and the ways to tie the workload to it."""

import time
from contextlib import suppress
from dataclasses import dataclass, field

from lab import objects as o
from lab.client import ApiError
from lab.processes import wait_for


@dataclass
class Trial:
    """Every other trial's pool is its noise."""

    name: str
    rank: int
    nodes: list
    """Those that the workload is meant for."""
    others: list
    spec: dict
    bystanders: list = field(default_factory=list)
    """The rest of the pool, which stays healthy."""
    storage: list = field(default_factory=list)
    fillers: list = field(default_factory=list)
    built_with: list = field(default_factory=list)
    """The taints that a new node of this kind has too."""
    cures: list = field(default_factory=list)
    causes: list = field(default_factory=list)
    """One for each cure."""

    @property
    def names(self):
        return [node["metadata"]["name"] for node in self.nodes]

    def add(self, field_name, addition):
        """To a mapping or a list in the pod's spec."""
        present = self.spec.get(field_name, type(addition)())
        self.spec[field_name] = present | addition if isinstance(addition, dict) else present + addition

    def inject(self, fault):
        known = len(self.cures)
        fault.inject(self)
        self.causes += [fault.truth.partition("/")[2]] * (len(self.cures) - known)

    def cure(self, kube, cause=None):
        """Every fault, or those of one cause."""
        for cure, its_cause in zip(self.cures, self.causes, strict=True):
            if cause in {None, its_cause}:
                with suppress(ApiError):  # An earlier step has done it.
                    cure(kube)


def trials_for(names, chance):
    for rank, name in enumerate(names, start=1):
        others = [other for other in names if other != name]
        labels = {"rank": str(rank), f"is-{name}": "", **{f"not-{other}": "" for other in others}}
        nodes = o.nodes(name, chance.choice([1, 1, 2, 3, 5]), zone=name, labels=labels)
        yield Trial(name, rank, nodes, others, {"cpu": "500m", "memory": "1Gi"})


def set_up(kube, trials):
    """Everything but the workloads."""
    kube.create_many([item for trial in trials for item in trial.nodes + trial.bystanders + trial.storage])

    def claims_bound():
        claims = kube.list("PersistentVolumeClaim")
        return all(claim["status"]["phase"] == "Bound" for claim in claims if "volumeName" in claim["spec"])

    wait_for(claims_bound)
    for trial in trials:
        for filler in trial.fillers:
            kube.run(filler)
    time.sleep(0.3)  # The scheduler learns of nodes, claims and pods through separate watches.


def _require(trial, *expressions):
    trial.add("affinity", o.matching(*expressions))


def _by_volume(trial, key=o.ZONE):
    trial.storage += o.volume_with_claim(
        trial.name, o.expression(key, "In", trial.nodes[0]["metadata"]["labels"][key])
    )
    trial.add("volumes", o.mounting(trial.name))


def _by_device(trial):
    trial.add("devices", {f"example.com/{trial.name}": "1"})
    for node in trial.nodes:
        node["status"]["capacity"][f"example.com/{trial.name}"] = "2"


def _to_one_node(pin):
    def apply(trial):
        trial.nodes, trial.bystanders = trial.nodes[:1], trial.nodes[1:]
        pin(trial)

    return apply


PINS = {
    "selector": lambda t: t.add("nodeSelector", {o.POOL: t.name}),
    "In": lambda t: _require(t, o.expression(o.POOL, "In", t.name, "elsewhere")),
    "NotIn": lambda t: _require(t, o.expression(o.POOL, "NotIn", *t.others)),
    "Exists": lambda t: _require(t, o.expression(f"is-{t.name}", "Exists")),
    "DoesNotExist": lambda t: _require(t, o.expression(f"not-{t.name}", "DoesNotExist")),
    "Gt and Lt": lambda t: _require(
        t, o.expression("rank", "Gt", str(t.rank - 1)), o.expression("rank", "Lt", str(t.rank + 1))
    ),
    "node name": lambda t: t.add("affinity", o.pinned_to(t.names[0])),
    "volume": _by_volume,
    "extended resource": _by_device,
}
PINS_TO_ONE_NODE = {
    "node name": _to_one_node(PINS["node name"]),
    "hostname": _to_one_node(lambda t: t.add("nodeSelector", {o.HOSTNAME: t.names[0]})),
    "local volume": _to_one_node(lambda t: _by_volume(t, o.HOSTNAME)),
}
