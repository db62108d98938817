"""DynamicResources: the pod's ResourceClaims must exist, and one node must have free devices for them all.

Most clusters have no claims, so each filter is imported when a pod first has one.
"""

from exporter.model import causes
from exporter.model.nodes import NodeSet
from exporter.model.pods import PodInfo
from exporter.rules.framework.diagnosis import Step
from exporter.rules.framework.evidence import Blocker, Description, MessageEvidence
from exporter.rules.framework.node_infos import NodeInfos
from exporter.rules.framework.pending_pod import PendingPod
from exporter.rules.framework.rule import Phase, Rule, Status
from exporter.rules.framework.wording import NAME, Stage, worded_as


def filter_claims(pod: PodInfo, infos: NodeInfos, nodes: NodeSet) -> Status | None:
    if not pod.device_claims:
        return None
    from exporter.rules.dynamic_resources.claims import blockers

    return Status(nodes, tuple(dict.fromkeys(blockers(pod, infos))))


def filter_published(pod: PodInfo, infos: NodeInfos, nodes: NodeSet) -> Status | None:
    if not pod.wanted_claims:
        return None
    from exporter.rules.dynamic_resources.published import filter_nodes

    return filter_nodes(pod, infos, nodes)


def filter_free(pod: PodInfo, infos: NodeInfos, nodes: NodeSet) -> Status | None:
    if not (pod.device_claims or pod.wanted_claims):
        return None
    from exporter.rules.dynamic_resources.free import filter_nodes

    return filter_nodes(pod, infos, nodes)


def describe_reported(evidence: MessageEvidence, _: Blocker, pending: PendingPod) -> Description | None:
    from exporter.rules.dynamic_resources.reported import describe

    return describe(evidence, pending)


CLAIMS = Rule(Phase.POD, filter_claims)
PUBLISHED = Rule(Phase.NODES, filter_published, step=Step.OFFERED)
FREE = Rule(
    Phase.OTHER_PODS,
    filter_free,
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
            Stage.POD,
            causes.DEVICE_CLAIM,
            rf"(?:request \S+ device|resource) class ({NAME}) does not exist",
            r"(?:claim|class) \S+ selector #\d+: CEL \w+ error",
            r"claim \S+ request \S+ (?:asks for all devices|cannot add device|has subrequests|admin access)",
            r"claim \S+ number of requested devices",
            r"pool \S+ is invalid",
            r"pod \S+ ResourceClaim not created yet",
        ),
    ],
    describe_reported=describe_reported,
)
