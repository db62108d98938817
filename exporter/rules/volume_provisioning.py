"""VolumeBinding's Filter: a claim with delayed binding must be able to get a volume on the node."""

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
    """The nodes on which every claim with delayed binding can get a volume."""
    return reduce(and_, (claim.nodes for claim in pod.delayed_claims), nodes)


def prefer(pod: PodInfo, infos: NodeInfos, nodes: NodeSet) -> Status | None:
    """If only some nodes can get the pod's volumes, those are the nodes that the pod is meant for."""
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
        name, class_name, provisioner = self.claim.name, self.claim.storage_class, self.claim.provisioner
        subject = pending.its_nodes(self.nodes, "has", "have")
        allowed = (pending.cluster.storage_classes or {})[class_name].affinities if provisioner else ()
        if not provisioner:
            free = pending.names(self.claim.nodes)
            elsewhere = f"Free ones are on {free}." if self.claim.nodes else "No node has a free one."
            why = f"The class has no provisioner. {elsewhere}"
            step = f"Create a volume of class {class_name} on a node that it may use."
        elif allowed and not self.nodes & pending.index.matching(allowed):
            where = " or ".join(pending.term(term) for term in allowed[0][:4])
            why = f"The class's allowedTopologies let {provisioner} provision only at {where}."
            step = f"Let it use a node with {where}, or create {name} again with another class."
        elif self.claim.needs_capacity:
            why = f"The driver {provisioner} has published no CSIStorageCapacity with room for it there."
            step = f"Make {provisioner} publish capacity for the class {class_name}, or add storage."
        else:
            why = "No volume is provisioned for a claim that has a selector, and no free one matches it."
            step = f"Create a volume that the selector of {name} matches, or create it again without."
        return Description(f"{subject} no volume of class {class_name} for its claim {name}. {why}", step)


PREFERENCE = Rule(Phase.NODES, prefer, step=Step.VOLUMES)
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
