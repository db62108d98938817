"""What a round's cluster is to hold. It follows from the seed alone."""

from dataclasses import dataclass, field
from random import Random
from typing import TypeVar

from accuracy.harm.observer import name_of
from accuracy.predictions.workload import Manifest, Workload, pod_template
from lab import objects as o

T = TypeVar("T")
GENERAL, SPOT, BATCH, ACCELERATED = "general", "spot", "batch", "gpu"
PLATFORM = "kube-system"


@dataclass
class Draft:
    """A workload, and the objects that come with it."""

    manifest: Manifest
    replicas: int
    """A Job's parallelism."""
    cpu: int
    """What its main container requests, in thousandths."""
    traits: list[str] = field(default_factory=list)
    companions: list[Manifest] = field(default_factory=list)
    is_new: bool = True

    @property
    def workload(self) -> Workload:
        return Workload.of(self.manifest)

    @property
    def kind(self) -> str:
        return self.manifest["kind"]

    @property
    def name(self) -> str:
        return name_of(self.manifest)

    @property
    def namespace(self) -> str:
        return self.manifest["metadata"]["namespace"]

    @property
    def spec(self) -> Manifest:
        """Of its pods."""
        return pod_template(self.manifest)["spec"]

    @property
    def container(self) -> Manifest:
        return self.spec["containers"][0]

    @property
    def scales(self) -> bool:
        return self.kind in {"Deployment", "StatefulSet"}

    def bring(self, item: Manifest) -> None:
        """An object in its namespace. It replaces any of that name."""
        item = within(self.namespace, item)
        others = (
            each for each in self.companions if (each["kind"], name_of(each)) != (item["kind"], name_of(item))
        )
        self.companions = [*others, item]

    def scale(self, replicas: int) -> None:
        if self.scales:
            self.replicas = self.manifest["spec"]["replicas"] = replicas

    def request(self, cpu: int) -> None:
        """A limit follows its request."""
        self.cpu = cpu
        resources = self.container["resources"]
        resources["requests"]["cpu"] = f"{cpu}m"
        if "cpu" in resources["limits"]:
            resources["limits"]["cpu"] = f"{cpu}m"

    def add_affinity(self, affinity: Manifest) -> None:
        self.spec["affinity"] = self.spec.get("affinity", {}) | affinity


@dataclass
class Plan:
    chance: Random
    nodes: list[Manifest] = field(default_factory=list)
    levels: dict[str, str] = field(default_factory=dict)
    """Each namespace, and its level of Pod Security."""
    setting: list[Manifest] = field(default_factory=list)
    """What is there before the workloads."""
    drafts: list[Draft] = field(default_factory=list)
    quotas: list[Manifest] = field(default_factory=list)
    names: int = 0

    def sometimes(self, share: float) -> bool:
        return self.chance.random() < share

    def one_of(self, weights: dict[T, float]) -> T:
        return self.chance.choices(list(weights), list(weights.values()))[0]

    def name(self, stem: str) -> str:
        self.names += 1
        return f"{stem}{self.names}"

    def pool(self, name: str) -> list[Manifest]:
        return [each for each in self.nodes if each["metadata"]["labels"].get(o.POOL) == name]

    def open_nodes(self) -> list[Manifest]:
        """Those that take any pod."""
        return [each for each in self.nodes if not each["spec"]["taints"]]

    def free_cpu(self) -> int:
        """Of the open nodes, roughly."""
        nodes = self.open_nodes()
        there = (each for each in self.drafts if each.kind == "DaemonSet" or "tolerations" not in each.spec)
        return sum(map(cpu_of, nodes)) - sum(
            each.cpu * each.replicas for each in there if each.kind != "CronJob"
        )


def cpu_of(node: Manifest) -> int:
    return int(node["status"]["allocatable"]["cpu"].removesuffix("m"))


def within(namespace: str, item: Manifest) -> Manifest:
    return item | {"metadata": item["metadata"] | {"namespace": namespace}}


def named(kind: str, name: str, **fields: object) -> Manifest:
    return {"kind": kind, "metadata": {"name": name}, **fields}
