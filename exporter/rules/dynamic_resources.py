"""DynamicResources: the pod's ResourceClaims must exist before it enters the scheduler's queue."""

from exporter.model import causes
from exporter.model.nodes import NodeSet
from exporter.model.pods import DeviceClaim, PodInfo, device_claim_reference
from exporter.rules.framework.evidence import Blocker, Description, Evidence
from exporter.rules.framework.node_infos import NodeInfos
from exporter.rules.framework.pending_pod import PendingPod
from exporter.rules.framework.rule import Phase, Rule, Status
from exporter.rules.framework.wording import Stage, worded_as


def filter_nodes(pod: PodInfo, infos: NodeInfos, nodes: NodeSet) -> Status:
    blockers = []
    for claim in pod.device_claims:
        trouble = infos.cluster.unusable_device_claims.get(device_claim_reference(pod, claim))
        if trouble or not claim.name:
            evidence = UnusableDeviceClaim(claim, deleting=trouble == "deleting")
            blockers.append(
                Blocker(causes.DEVICE_CLAIM, evidence, more_nodes_help="no", responsible="application")
            )
    return Status(nodes, tuple(blockers))


class UnusableDeviceClaim(Evidence, frozen=True):
    claim: DeviceClaim
    deleting: bool

    def describe(self, blocker: Blocker, pending: PendingPod) -> Description:
        name, template = self.claim
        if not name:
            text = f"No ResourceClaim has been made for it from the template {template}."
            step = f"Check that the ResourceClaimTemplate {template} exists in its namespace."
        elif self.deleting:
            text = f"Its ResourceClaim {name} is being deleted."
            step = f"Let the deletion of {name} finish, and create it again."
        else:
            text = f"Its ResourceClaim {name} does not exist."
            step = f"Create {name}, or correct its name in the pod."
        return Description(text, step)


RULE = Rule(
    Phase.POD,
    filter_nodes,
    causes.DEVICE_CLAIM,
    passed="with its devices free",
    wordings=[
        *worded_as(
            Stage.DEVICES,
            causes.DEVICE_CLAIM,
            r"cannot (?:allocate all claims|schedule extended resource claim|fit resource)",
            r"resource ?claim ",
            r"unallocated immediate resourceclaim",
            r"node allocatable resource claim ",
            r"(?:node \S+ )?timed out trying to allocate devices",
            r"asked by caller to stop allocating devices",
            r"excluded by (?:resource|device) class node filter",
            r"waiting for resource driver",
            r"(?:generated )?(?:class|claim) parameters .*not found",
            r"checking structured parameters failed",
            r"pod level request for \S+ is insufficient",
            r"claim \S+ node-allocatable resource claim",
            r"device binding (?:timeout|failed)",
        ),
        *worded_as(
            Stage.POD, causes.DEVICE_CLAIM, r"(?:request \S+ device|resource) class \S+ does not exist"
        ),
    ],
)
