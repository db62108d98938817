"""The wordings that no rule holds: those of other schedulers, and of what is not a filter's doing."""

import re

from exporter.model import causes
from exporter.rules.framework.wording import NAME, Stage, Wording, worded_as
from exporter.rules.registry import RULES

BETWEEN_PODS = {Stage.INTER_POD, Stage.EXISTING_PODS_ANTI_AFFINITY}


# kube-scheduler's wordings that belong to no rule.
_KUBE_SCHEDULER = [
    *worded_as(
        Stage.LAST,
        causes.NODE_FEATURES,
        r"didnt match pods required features",
        r"node declared features check failed",
    ),
    *worded_as(Stage.POD, causes.NO_NODES, r"no nodes available to schedule pods"),
    *worded_as(Stage.POD, causes.REJECTED, r"pod has a restartable init container", r"parsing pod:"),
    *worded_as(
        Stage.POD,
        causes.GANG,
        r"waiting for (?:mincount pods from a gang|pods?s pod group)",
        r"(?:mincount|scheduling policys minimum threshold) \(\d+\) (?:cannot be|is not yet) satisfied",
        r"pod group \S+ doesnt exist for a workload",
        r"pod group is (?:unschedulable|waiting for preemption)",
        r"0/\d+ placements are available",
        r"no feasible placements found",
        r"workload aware preemption is not supported",
        r"(?:pod \S+ )?rejected (?:while waiting on permit: rejected )?due to timeout after waiting",
    ),
]

_BATCH_SCHEDULERS = [
    # Koordinator and capacity scheduling
    *worded_as(
        Stage.POD,
        causes.QUEUE,
        r"insufficient quotas\b",
        r"global quota max exceeded",
        r"pod \S+ is rejected in prefilter because (?:total )?elasticquota",
    ),
    *worded_as(Stage.LAST, causes.INSUFFICIENT, rf"({NAME}) (?:aggregated )?usage exceed threshold"),
    *worded_as(Stage.LAST, causes.NOT_READY, r"nodemetric expired"),
    *worded_as(Stage.LAST, causes.NO_MATCHING_NODE, r"no reservation(?:s match|\(s\) to meet)"),
    *worded_as(
        Stage.POD, causes.GANG, r"gang (?:has not init|\S+ gets rejected)", r".*child pod not collect enough"
    ),
    # Coscheduling
    *worded_as(
        Stage.POD,
        causes.GANG,
        r"pre-filter pod \S+ cannot (?:find enough sibling pods|proceed due to gated pods)",
        r"podgroup (?:not found|\S+ failed recently|\S+ gets rejected)",
        r"can not find pod group",
        r"(?:pod \S+ rejected while waiting on permit: )?(?:optimistic )?rejection in \w+",
    ),
    *worded_as(Stage.POD, causes.INSUFFICIENT, r"resource gap:"),
    # Volcano
    *worded_as(Stage.FIT, causes.INSUFFICIENT, r"pod number exceeded", detail="pods"),
    *worded_as(Stage.FIT, causes.INSUFFICIENT, r"resource fit failed"),
    *worded_as(
        Stage.POD,
        causes.GANG,
        r"(?:pod group|job) is not ready",
        r"\d+/\d+ tasks in gang unschedulable",
        r"pod \S+ can possibly be assigned to ",
    ),
    *worded_as(
        Stage.POD,
        causes.QUEUE,
        r"(?:queue )?resource quota insufficient",
        r"resource in cluster is overused",
        # An elastic job's further pods. One that was tried on the nodes would have an origin.
        r"(?:pod group|job) is ready, (?!.*origin reason)",
    ),
    # KAI and Run:ai
    *worded_as(Stage.FIT, causes.INSUFFICIENT, r"didnt have enough resources: CPU", detail="cpu"),
    *worded_as(Stage.FIT, causes.INSUFFICIENT, r"didnt have enough resources: memory", detail="memory"),
    *worded_as(Stage.FIT, causes.INSUFFICIENT, r"didnt have enough resources: GPU", detail="gpu"),
    *worded_as(Stage.FIT, causes.INSUFFICIENT, rf"didnt have enough of mig profile: ({NAME})"),
    *worded_as(
        Stage.FIT,
        causes.INSUFFICIENT,
        r"didnt have enough resources",
        r"not enough resources for the workload",
        r"no nodes with enough resources were found",
    ),
    *worded_as(Stage.PROFILE_AFFINITY, causes.NOT_OFFERED, r"node is not a gpu node", detail="gpu"),
    *worded_as(
        Stage.POD,
        causes.QUEUE,
        r"non-preemptible workload is over quota",
        r".*quota has reached the allowable limit",
    ),
    *worded_as(Stage.POD, causes.GANG, r"resources were found for \d+ pods while \d+ are required"),
    # YuniKorn
    *worded_as(
        Stage.POD,
        causes.QUEUE,
        r"request \S+ (?:does not fit in queue|exceeds the available user quota)",
        r"task \S+ is skipped from scheduling because the queue quota",
    ),
    *worded_as(
        Stage.FIT,
        causes.INSUFFICIENT,
        r"request is waiting for cluster resources",
        r"task \S+ is pending for the requested resources",
    ),
    # HiveD
    *worded_as(Stage.FIT, causes.INSUFFICIENT, r"pod is waiting for preemptible or free resource"),
    # Fargate
    *worded_as(Stage.POD, causes.CLAIM_UNBOUND, r"pod not supported on fargate: volumes .*PVC \S+ not bound"),
    *worded_as(
        Stage.POD,
        causes.REJECTED,
        r"pod not supported on fargate",
        r"misconfigured fargate profile",
        r"matchnodeselector failed: fargate",
    ),
]

# Karpenter chains its errors, so these may stand anywhere in its message.
_KARPENTER = [
    *worded_as(
        Stage.POD,
        causes.INSUFFICIENT,
        r"(?:all available instance types )?exceed limits for (?:nodepool|provisioner)",
        r"node limits have been exhausted",
    ),
    # "No instance type which met A and B had C" blames C.
    *worded_as(
        Stage.POD,
        causes.TOO_LARGE,
        r"no instance type ha[sd] enough resources",
        r"no instance type which met .{0,80} had the required resources",
    ),
    *worded_as(
        Stage.POD,
        causes.INSUFFICIENT,
        r"no instance type has the required offering",
        r"no instance type which met .{0,80} had a required offering",
    ),
    *worded_as(Stage.POD, causes.TOPOLOGY_SPREAD, r"unsatisfiable topology constraint for topology spread"),
    *worded_as(
        Stage.POD, causes.POD_ANTI_AFFINITY, r"unsatisfiable topology constraint for pod anti-affinity"
    ),
    *worded_as(Stage.POD, causes.POD_AFFINITY, r"unsatisfiable topology constraint"),
    *worded_as(Stage.POD, causes.VOLUME_NODE_AFFINITY, r"incompatible volume requirements"),
    *worded_as(
        Stage.POD,
        causes.STORAGE_CLASS_MISSING,
        r"unbound pvc must define a storage class",
        r"failed to validate pvc, failed to get storage class",
    ),
    *worded_as(Stage.POD, causes.CLAIM_MISSING, r"persistentvolumeclaim (?:is being deleted|\S+ not found)"),
    *worded_as(Stage.POD, causes.VOLUME_MISSING, r"persistentvolumeclaim bound to non-existent"),
    *worded_as(Stage.POD, causes.CLAIM_UNBOUND, r"failed to validate pvc", r"pvc is considered unbound"),
    *worded_as(
        Stage.POD,
        causes.NO_MATCHING_NODE,
        r"incompatible requirements",
        r"no instance type",
        r"(?:nodepool requirements )?filtered out all available instance types",
        r"no (?:dynamic )?nodepools found",
    ),
    *worded_as(Stage.TAINT, causes.UNTOLERATED, rf"did not tolerate (?:taint \(taint=)?({NAME})"),
]

KARPENTER_PREFIX = re.compile(r"(?:failed to|could not) schedule pod, |ignoring pod, ", re.IGNORECASE)
_OF_RULES = sorted((each for rule in RULES for each in rule.wordings), key=lambda each: each.stage)
ALL = _OF_RULES + _KUBE_SCHEDULER + _BATCH_SCHEDULERS + _KARPENTER
"""The first that matches wins."""
# Older releases of Volcano name the filter before its words.
_SUBJECT = re.compile(
    r"^(?:plugin \w+ (?:pre-)?predicates failed )?(?:node(?:-group)?\(s\) )?", re.IGNORECASE
)
_LONGEST_WORDING = 512  # Bounds the work of a pattern with wildcards.


def recognize(clause: str) -> tuple[Wording, str] | None:
    """The clause's wording and its detail."""
    if KARPENTER_PREFIX.match(clause):
        matches = ((row, row.pattern.search(clause)) for row in _KARPENTER)
    else:
        start = _SUBJECT.sub("", clause[:_LONGEST_WORDING], count=1)
        matches = ((row, row.pattern.match(start)) for row in ALL)
    for row, match in matches:
        if match:
            return row, (match[1] if match.lastindex else row.detail)
    return None
