"""VolumeBinding, on each node: whether a claim that waits for its pod could get a volume there."""

from functools import reduce
from operator import and_

from exporter.model import causes
from exporter.model.nodes import NodeSet
from exporter.model.pods import PodInfo
from exporter.model.storage import DelayedClaim
from exporter.rules.framework.diagnosis import Step
from exporter.rules.framework.evidence import Blocker, Description, NodeEvidence
from exporter.rules.framework.node_infos import NodeInfos
from exporter.rules.framework.pending_pod import PendingPod
from exporter.rules.framework.rule import Phase, Rule, Status
from exporter.rules.framework.wording import Stage, worded_as


def served(pod: PodInfo, nodes: NodeSet) -> NodeSet:
    return reduce(and_, (claim.nodes for claim in pod.delayed_claims), nodes)


def prefer(pod: PodInfo, infos: NodeInfos, nodes: NodeSet) -> Status | None:
    """Where only some nodes have a volume for it, those are the ones that it is meant for."""
    having = served(pod, nodes)
    return Status(having) if having not in {0, nodes} else None


def filter_nodes(pod: PodInfo, infos: NodeInfos, nodes: NodeSet) -> Status:
    blockers = (
        Blocker(causes.NO_VOLUME_AVAILABLE, NoVolumeFor(claim, nodes), more_nodes_help="no")
        for claim in pod.delayed_claims
        if not nodes & claim.nodes
    )
    return Status(nodes, tuple(blockers))


class NoVolumeFor(NodeEvidence, frozen=True):
    claim: DelayedClaim
    nodes: NodeSet

    def describe(self, blocker: Blocker, pending: PendingPod) -> Description:
        name, class_name, provisioner, served, _, needs_capacity = self.claim
        nodes = self.nodes
        lead = (
            f"{pending.its_nodes(nodes, 'has', 'have')} no volume of class {class_name} for its claim {name}."
        )
        if not provisioner:
            elsewhere = f"Free ones are on {pending.names(served)}." if served else "No node has a free one."
            text = f"{lead} The class has no provisioner. {elsewhere}"
            return Description(text, f"Create a volume of class {class_name} on a node that it may use.")
        allowed = (pending.cluster.storage_classes or {})[class_name].affinities
        if nodes & pending.index.matching(allowed) or not allowed:
            if needs_capacity:
                text = f"{lead} The driver {provisioner} has published no CSIStorageCapacity with room for it there."
                return Description(
                    text, f"Make {provisioner} publish capacity for the class {class_name}, or add storage."
                )
            text = f"{lead} No volume is provisioned for a claim that has a selector, and no free one matches it."
            return Description(
                text, f"Create a volume that the selector of {name} matches, or create it again without."
            )
        where = " or ".join(pending.term(term) for term in allowed[0][:4])
        text = f"{lead} The class's allowedTopologies let {provisioner} provision only at {where}."
        return Description(
            text, f"Let it use a node with {where}, or create {name} again with another class."
        )


PREFERENCE = Rule(
    Phase.NODES,
    prefer,
    step=Step.VOLUMES,
)


RULE = Rule(
    Phase.NODES,
    filter_nodes,
    causes.NO_VOLUME_AVAILABLE,
    passed="with a volume for it",
    wordings=[
        *worded_as(
            Stage.VOLUME_LIMITS, causes.NO_VOLUME_AVAILABLE, r"\S+ CSI driver is not installed on the node"
        ),
        *worded_as(
            Stage.VOLUME_BINDING,
            causes.NO_VOLUME_AVAILABLE,
            r"didnt find available persistent volumes to bind",
            r"did not have enough free storage",
        ),
    ],
)
