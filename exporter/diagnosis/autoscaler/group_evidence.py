"""Why cluster-autoscaler gives a pod no node. Its groups are the cloud's, so no command cures these."""

from collections.abc import Sequence

from exporter.diagnosis.autoscaler.events import AUTOSCALER_LIFETIME
from exporter.model.node_pools import NodeGroup
from exporter.model.selectors import Requirement, Term
from exporter.model.text import count, listed, quoted, some_of
from exporter.rules.framework.evidence import Blocker, Description
from exporter.rules.framework.pending_pod import PendingPod
from exporter.rules.framework.pool_evidence import NodeGroupEvidence

_MOST_NAMED = 4
_TAG = "k8s.io/cluster-autoscaler/node-template"


def how_to_tag(labels: Sequence[Requirement], resources: Sequence[str]) -> str:
    tags = [
        *(f"{_TAG}/label/{each.key}" for each in labels),
        *(f"{_TAG}/resources/{each}" for each in resources),
    ]
    on_aws = f"On AWS, that is the tag {some_of(tags, _MOST_NAMED)}."
    return f"put what its nodes have in the group's template. {on_aws}"


class _Groups(NodeGroupEvidence, frozen=True):
    groups: tuple[NodeGroup, ...]

    @property
    def names(self) -> str:
        noun = "node group" if len(self.groups) == 1 else "node groups"
        return f"{noun} {some_of((each.name for each in self.groups), _MOST_NAMED)}"


class GroupAtMaximum(_Groups, frozen=True):
    @property
    def summary(self) -> str:
        return f"cluster-autoscaler has reached the maximum size of the {self.names}."

    def describe(self, blocker: Blocker, pending: PendingPod) -> Description:
        sizes = listed(
            f"{each.name if self.groups[1:] else 'it'} has {each.target} "
            f"of at most {count(each.max_size or 0, 'node')}"
            for each in self.groups[:_MOST_NAMED]
        )
        return Description(f"{self.summary[:-1]}: {sizes}.", self.step(0))

    def step(self, nodes: int) -> str:
        if not any(each.max_size for each in self.groups):
            return (
                f"Ask the owner of the {self.names} to let it have nodes. Its maximum of zero is a guard "
                "that somebody set on purpose."
            )
        by = f" by {nodes}" if nodes else ""
        if nodes and len(self.groups) == 1:
            by = f" from {self.groups[0].max_size} to {self.groups[0].target + nodes}"
        return f"Raise the maximum size of the {self.names}{by}, in the cloud or in the --nodes flag."


class GroupFailing(_Groups, frozen=True):
    @property
    def summary(self) -> str:
        return f"cluster-autoscaler cannot grow the {self.names}."

    def describe(self, blocker: Blocker, pending: PendingPod) -> Description:
        step = f"Repair the nodes of the {self.names} that are not ready, or do not register."
        if any(each.scale_up == "Backoff" for each in self.groups):
            step = (
                f"Clear what made the scale-up of the {self.names} fail. For a quota or a lack of capacity, "
                "raise the quota, or allow more instance types or zones. By default, cluster-autoscaler "
                "tries again within 30 minutes."
            )
        return Description(" ".join(map(_trouble, self.groups[:_MOST_NAMED])), step)


def _trouble(group: NodeGroup) -> str:
    lost = (
        f" {count(group.long_unregistered, 'machine')} of it never registered."
        if group.long_unregistered
        else ""
    )
    if group.scale_up != "Backoff":
        return f"The node group {group.name} is unhealthy, so cluster-autoscaler does not grow it.{lost}"
    why = f": {quoted(group.error)}" if group.error else "."
    return f"The node group {group.name} is in backoff after a failed scale-up{why}{lost}"


class GroupStalled(_Groups, frozen=True):
    @property
    def summary(self) -> str:
        minutes = AUTOSCALER_LIFETIME // 60
        return f"The {self.names} could grow, but no node has come for it in over {minutes} minutes."

    def describe(self, blocker: Blocker, pending: PendingPod) -> Description:
        missing = sum(max(each.long_unregistered, each.target - each.registered) for each in self.groups)
        lost = (
            f" The cloud was asked for {count(missing, 'machine')} more than have registered."
            if missing
            else ""
        )
        return Description(
            self.summary + lost, f"Read what cluster-autoscaler's log says of the {self.names}."
        )


class GroupAwaited(_Groups, frozen=True):
    is_growing: bool

    @property
    def summary(self) -> str:
        return f"cluster-autoscaler {'is growing' if self.is_growing else 'can grow'} the {self.names}."

    def describe(self, blocker: Blocker, pending: PendingPod) -> Description:
        return Description(f"No present node suits it. {self.summary}", "Wait for the node.")


class TemplateWithoutDevices(_Groups, frozen=True):
    refusal: str
    """Empty if cluster-autoscaler has said nothing of the pod."""

    @property
    def summary(self) -> str:
        return f"The {self.names} has no node that shows its devices."

    def describe(self, blocker: Blocker, pending: PendingPod) -> Description:
        subject = f"Its {self.names}" if self.groups else "The node group that it selects"
        said = f"It says: {quoted(self.refusal)}" if self.refusal else "It has announced no node for it."
        return Description(
            f"{subject} has no nodes, so cluster-autoscaler goes by the group's template. On most clouds "
            f"that has no ResourceSlices, and so no devices for a ResourceClaim. {said}",
            "Give that group a minimum size of 1, so that a node shows its devices. With Cluster API, the "
            "annotation capacity.cluster-autoscaler.kubernetes.io/dra-driver puts them in the template.",
        )


class TemplateRefused(_Groups, frozen=True):
    refusal: str
    resources: tuple[str, ...]
    labels: Term
    is_certain: bool
    """The groups are the pod's own. Otherwise they are all that have no nodes."""

    def describe(self, blocker: Blocker, pending: PendingPod) -> Description:
        subject = f"Its {self.names}" if self.is_certain else "The node group that it selects"
        lacks = "does not suit it"
        if self.resources:
            lacks = f"has too little {some_of(self.resources)}, or none"
        elif self.labels:
            lacks = (
                f"does not have {pending.term(self.labels)}"
                if len(self.labels) == 1
                else f"lacks one of {pending.term(self.labels)}"
            )
        text = (
            f"{subject} has no nodes, so cluster-autoscaler goes by the group's template, which {lacks}. "
            f"It says: {quoted(self.refusal)}"
        )
        if self.groups and not self.is_certain:
            text += f" Without nodes: the {self.names}."
        if not (self.resources or self.labels):
            return Description(
                text, f"Compare the pod with the template of the {self.names}, and correct either."
            )
        own = f"the {self.names}" if self.is_certain else "that group"
        return Description(
            text,
            f"If a node of {own} would suit it, {how_to_tag(self.labels, self.resources)} "
            "Otherwise change what the pod asks for.",
        )
