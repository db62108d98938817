"""One random cluster with one workload, before anything has gone wrong."""

from dataclasses import dataclass, field
from random import Random

from accuracy.harm.judge import Judge
from accuracy.harm.observer import name_of
from accuracy.harm.workload import Workload, template_of
from lab.client import Client

NAME, POOL, OTHER_POOL = "checkout", "general", "batch"
CREATION, RELEASE, SCALE_UP, LOST_POD, NEXT_POD = "creation", "release", "scale-up", "lost pod", "next pod"
"""What makes the workload need a new pod. After all but the first, it has been serving or at work."""


@dataclass
class Trial:
    chance: Random
    judge: Judge
    kube: Client
    platform: Client
    """The namespace of the other workloads."""
    kind: str
    occasion: str
    nodes: list = field(default_factory=list)
    """The workload's pool."""
    control_plane: list = field(default_factory=list)
    manifest: dict = field(default_factory=dict)
    objects: list = field(default_factory=list)
    """Created before the workload."""
    replicas: int = 1
    """A Job's parallelism."""
    cpu: int = 0
    """What its main container requests, in thousandths."""
    traits: list = field(default_factory=list)

    @property
    def workload(self):
        return Workload(self.kind, self.kube.namespace, NAME)

    @property
    def spec(self):
        """Of its pods."""
        return template_of(self.manifest)["spec"]

    @property
    def node_names(self):
        return list(map(name_of, self.nodes))

    def sometimes(self, share, trait):
        if happens := self.chance.random() < share:
            self.traits.append(trait)
        return happens

    def one_of(self, weights):
        [chosen] = self.chance.choices(list(weights), weights.values())
        self.traits += [chosen] if chosen else []
        return chosen

    def request(self, resource, amount):
        """A limit follows its request, so a Guaranteed pod stays so."""
        for amounts in self.spec["containers"][0]["resources"].values():
            if resource in amounts:
                amounts[resource] = amount
