"""What a simulation starts from: the nodes and their pods, and one workload in its namespace."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from exporter.model.controllers import Controller, Key, Member, PodTemplate
from exporter.model.kueue import ResourceFlavor
from exporter.model.pods import PodInfo
from exporter.model.policies import Policies, Quota
from exporter.model.quantities import Amounts
from exporter.model.references import WorkloadKey
from exporter.model.storage import Volume
from exporter.rules.framework.evidence import Blocker
from exporter.rules.framework.node_infos import NodeInfos

KUBELET_SLACK = 60
"""Seconds that a pod may take to go, past its grace period, before it counts as stuck there."""


class DryRun(NamedTuple):
    """What the API server made of a template's pod."""

    template: PodTemplate
    admitted: Member | None
    refusal: Blocker | None = None


class SamplePod(NamedTuple):
    """A pod beside the template that it was made from, which shows what webhooks add."""

    template: PodTemplate
    member: Member
    is_dry_run: bool = False


@dataclass(frozen=True, eq=False)
class Snapshot:
    nodes: NodeInfos
    """The nodes, with every pod that is bound to one, including the members."""
    members: Sequence[Member] = ()
    """The workload's own pods."""
    controllers: Mapping[Key, Controller] = field(default_factory=dict)
    queue: Sequence[PodInfo] = ()
    """Other workloads' pods that wait for a node, and would take any room that a change makes."""
    policies: Policies = field(default_factory=Policies)
    reported_usage: Mapping[PodTemplate, Amounts] = field(default_factory=dict)
    """What the API server said that a refused pod needs, which includes what webhooks add."""
    now: float = 0
    failing_pools: Mapping[str, Blocker] = field(default_factory=dict)
    """The NodePools that only events, or the passing of time, show to give the workload no node."""
    workload: WorkloadKey = ()
    """Tells it from the others, where several are simulated together."""
    phase: int = 0
    """`check` applies it only once the workloads of lower phases have come to rest."""
    dry_run: DryRun | None = None
    flavor: ResourceFlavor | None = None
    """Set if Kueue admits its pods: all of their flavors in one."""
    names_used: int = 0
    """How many names an earlier simulation has made up, if this is where that one came to rest."""

    @cached_property
    def quotas(self) -> list[Quota]:
        prefix = f"{self.policies.namespace.name}/"
        return [each for key, each in self.nodes.cluster.all(Quota).items() if key.startswith(prefix)]

    @cached_property
    def sample(self) -> SamplePod | None:
        """The pod of the dry run, or else the workload's newest pod whose template is known."""
        if self.dry_run and self.dry_run.admitted:
            return SamplePod(self.dry_run.template, self.dry_run.admitted, is_dry_run=True)
        known = ((template, each) for each in self.members if (template := self.template_of(each)))
        newest = max(known, key=lambda pair: pair[1].created, default=None)
        return SamplePod(*newest) if newest else None

    def template_of(self, member: Member) -> PodTemplate | None:
        """`None` for a pod of an old ControllerRevision, since those are not read."""
        owner = self.controllers.get(member.owner) if member.owner else None
        if owner is None:
            return PodTemplate(member.spec, member.pod.labels)
        return owner.template if owner.revision in {"", member.revision} else None

    @cached_property
    def stopping(self) -> list[PodInfo]:
        """Other workloads' pods that will be gone shortly."""
        own = {member.pod.key for member in self.members}
        return [pod for pod in self.nodes.terminating() if pod.key not in own and not self.is_overdue(pod)]

    def is_overdue(self, pod: PodInfo) -> bool:
        return 0 < pod.grace_ends < self.now - KUBELET_SLACK

    @cached_property
    def free_volumes(self) -> dict[str, Volume]:
        """The smallest first, as claims choose them."""
        volumes = (self.nodes.cluster.volumes or {}).items()
        sized = sorted((volume.spec.size, name, volume) for name, volume in volumes if volume.is_free)
        return {name: volume for _, name, volume in sized}
