"""Every known wording of a scheduler's complaint. A new one is a row here and a case in the tests."""

import re
from enum import IntEnum, auto
from functools import cache
from typing import NamedTuple

from exporter.model import causes
from exporter.model.causes import Cause


class Stage(IntEnum):
    """The scheduler's filters, in its order. A node is reported under the first that it fails."""

    PINNED = auto()
    CORDON = auto()
    TAINT = auto()
    SELECTOR = auto()
    UNKNOWN = auto()
    """Says more than a filter that only sorts out unwanted nodes, and less than a known blocker."""
    PROFILE_AFFINITY = auto()
    PORTS = auto()
    FIT = auto()
    VOLUME_LIMITS = auto()
    VOLUME_REACH = auto()
    VOLUME_BINDING = auto()
    SPREAD = auto()
    INTER_POD = auto()
    OTHER_PODS_RULES = auto()
    DEVICES = auto()
    LAST = auto()
    POD = auto()
    """About the pod itself, whichever the node."""


BETWEEN_PODS = {Stage.INTER_POD, Stage.OTHER_PODS_RULES}


class Wording(NamedTuple):
    stage: Stage
    cause: Cause
    written: str
    detail: str

    @property
    def pattern(self) -> re.Pattern[str]:
        return _compiled(self.written)


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    """On demand, because most clusters never get past the first rows."""
    return re.compile(pattern, re.IGNORECASE)


def _rows(stage: Stage, cause: Cause, *patterns: str, detail: str = "") -> list[Wording]:
    return [Wording(stage, cause, pattern, detail) for pattern in patterns]


# Patterns match from the start of a clause, after "node(s) " and every apostrophe have been removed.
# A group captures the detail. The first row that matches wins.
NAME = r"[a-z0-9](?:[\w./-]{0,315}[a-z0-9])?"
_CLAIM = r"persistentvolumeclaim \S+"

_KUBE_SCHEDULER = [
    *_rows(
        Stage.PINNED,
        causes.NO_MATCHING_NODE,
        r"didnt satisfy plugin",
        r"node is filtered out by the prefilter result",
        r"didnt match the requested (?:hostname|node name)",
        r"nodeinfo not found for node name",
    ),
    *_rows(Stage.CORDON, causes.CORDONED, r"were unschedulable"),
    *_rows(
        Stage.CORDON, causes.NOT_READY, r"were not ready", r"had (?:unknown conditions|unavailable network)"
    ),
    *_rows(Stage.CORDON, causes.PRESSURE, r"had (memory|disk|pid) pressure"),
    *_rows(Stage.TAINT, causes.UNTOLERATED, rf"had (?:untolerated )?taint(?: ?\{{ ?({NAME}) ?[:}}])?"),
    *_rows(
        Stage.SELECTOR,
        causes.NO_MATCHING_NODE,
        r"didnt match (?:node selector|pods node affinity)",
        r"pod affinity terms conflict",  # Despite the words, these are terms of node affinity.
    ),
    *_rows(
        Stage.PROFILE_AFFINITY,
        causes.NO_MATCHING_NODE,
        r"didnt match scheduler-enforced node affinity",
        r"didnt have the requested labels",
    ),
    *_rows(Stage.PORTS, causes.HOST_PORT, r"didnt have free ports"),
    *_rows(Stage.FIT, causes.INSUFFICIENT, r"too many pods", detail="pods"),
    # Extenders write "Insufficient free devices" and the like: a resource's name ends its clause.
    *_rows(Stage.FIT, causes.INSUFFICIENT, rf'insufficient (?!quotas\b)({NAME})(?:[.,;"]* ?$|[.,;"]+ | \()'),
    *_rows(Stage.VOLUME_LIMITS, causes.CLAIM_IN_USE, r"had no available disk"),
    *_rows(Stage.VOLUME_LIMITS, causes.VOLUME_LIMIT, r"exceed max volume count"),
    *_rows(Stage.VOLUME_LIMITS, causes.NO_VOLUME_AVAILABLE, r"\S+ CSI driver is not installed on the node"),
    *_rows(
        Stage.VOLUME_REACH,
        causes.VOLUME_NODE_AFFINITY,
        r"had volume node affinity conflict",
        r"didnt match persistentvolumes node affinity",
        r"had no available volume zone",
    ),
    *_rows(
        Stage.VOLUME_BINDING,
        causes.NO_VOLUME_AVAILABLE,
        r"didnt find available persistent volumes to bind",
        r"did not have enough free storage",
    ),
    *_rows(
        Stage.SPREAD,
        causes.TOPOLOGY_LABEL_MISSING,
        r"didnt match pod topology spread constraints \(missing required label",
    ),
    *_rows(Stage.SPREAD, causes.TOPOLOGY_SPREAD, r"didnt match pod topology spread constraints"),
    *_rows(Stage.INTER_POD, causes.POD_ANTI_AFFINITY, r"didnt match pod anti-affinity rules"),
    *_rows(
        Stage.OTHER_PODS_RULES, causes.POD_ANTI_AFFINITY, r"didnt satisfy existing pods anti-affinity rules"
    ),
    *_rows(
        Stage.INTER_POD,
        causes.POD_AFFINITY,
        r"didnt match (?:pod affinity rules|service affinity|pod affinity/anti-affinity)",
    ),
    *_rows(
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
    *_rows(
        Stage.LAST,
        causes.NODE_FEATURES,
        r"didnt match pods required features",
        r"node declared features check failed",
    ),
    *_rows(Stage.POD, causes.DEVICE_CLAIM, r"(?:request \S+ device|resource) class \S+ does not exist"),
    *_rows(Stage.POD, causes.NO_NODES, r"no nodes available to schedule pods"),
    *_rows(Stage.POD, causes.SCHEDULING_GATE, r"scheduling is blocked due to non-empty scheduling gates"),
    *_rows(
        Stage.POD,
        causes.CLAIM_MISSING,
        rf"{_CLAIM} (?:not found|is being deleted)",
        r"waiting for ephemeral volume controller",
        r"(?:error )?looking up PVC ",
        r"persistentvolumeclaim had no name",
    ),
    *_rows(
        Stage.POD,
        causes.CLAIM_UNBOUND,
        r"pod has unbound (?:immediate )?persistentvolumeclaims",
        r"persistentvolume had no name",
        r"volumebindingmode not set for storageclass",
    ),
    *_rows(
        Stage.POD,
        causes.STORAGE_CLASS_MISSING,
        rf'storageclass\.storage\.k8s\.io "({NAME})" not found',
        r"persistentvolumeclaim had no pv name",
    ),
    *_rows(
        Stage.POD,
        causes.VOLUME_MISSING,
        rf"{_CLAIM} bound to non-existent persistentvolume",
        r"persistentvolume \S+ not found",
        r"(?:unavailable due to one or more )?pvc\(s\) bound to non-existent pv",
    ),
    *_rows(
        Stage.POD,
        causes.CLAIM_IN_USE,
        r"(?:node has pod using|unavailable due to) persistentvolumeclaim with .*readwriteoncepod",
        rf"(?:{_CLAIM}|PVC \S+) was not created for",
    ),
    *_rows(Stage.POD, causes.PROVISIONING, r"(?:binding|failed to bind) volumes:"),
    *_rows(Stage.POD, causes.REJECTED, r"pod has a restartable init container", r"parsing pod:"),
    *_rows(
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
    *_rows(
        Stage.POD,
        causes.QUEUE,
        r"insufficient quotas\b",
        r"global quota max exceeded",
        r"pod \S+ is rejected in prefilter because (?:total )?elasticquota",
    ),
    *_rows(Stage.LAST, causes.INSUFFICIENT, rf"({NAME}) (?:aggregated )?usage exceed threshold"),
    *_rows(Stage.LAST, causes.NOT_READY, r"nodemetric expired"),
    *_rows(Stage.LAST, causes.NO_MATCHING_NODE, r"no reservation(?:s match|\(s\) to meet)"),
    *_rows(
        Stage.POD, causes.GANG, r"gang (?:has not init|\S+ gets rejected)", r".*child pod not collect enough"
    ),
    # Coscheduling
    *_rows(
        Stage.POD,
        causes.GANG,
        r"pre-filter pod \S+ cannot (?:find enough sibling pods|proceed due to gated pods)",
        r"podgroup (?:not found|\S+ failed recently|\S+ gets rejected)",
        r"can not find pod group",
        r"(?:pod \S+ rejected while waiting on permit: )?(?:optimistic )?rejection in \w+",
    ),
    *_rows(Stage.POD, causes.INSUFFICIENT, r"resource gap:"),
    # Volcano
    *_rows(Stage.FIT, causes.INSUFFICIENT, r"pod number exceeded", detail="pods"),
    *_rows(Stage.FIT, causes.INSUFFICIENT, r"resource fit failed"),
    *_rows(
        Stage.POD,
        causes.GANG,
        r"(?:pod group|job) is not ready",
        r"\d+/\d+ tasks in gang unschedulable",
        r"pod \S+ can possibly be assigned to ",
    ),
    *_rows(
        Stage.POD,
        causes.QUEUE,
        r"(?:queue )?resource quota insufficient",
        r"resource in cluster is overused",
        # An elastic job's further pods. One that was tried on the nodes would have an origin.
        r"(?:pod group|job) is ready, (?!.*origin reason)",
    ),
    # KAI and Run:ai
    *_rows(Stage.FIT, causes.INSUFFICIENT, r"didnt have enough resources: CPU", detail="cpu"),
    *_rows(Stage.FIT, causes.INSUFFICIENT, r"didnt have enough resources: memory", detail="memory"),
    *_rows(Stage.FIT, causes.INSUFFICIENT, r"didnt have enough resources: GPU", detail="gpu"),
    *_rows(Stage.FIT, causes.INSUFFICIENT, rf"didnt have enough of mig profile: ({NAME})"),
    *_rows(
        Stage.FIT,
        causes.INSUFFICIENT,
        r"didnt have enough resources",
        r"not enough resources for the workload",
        r"no nodes with enough resources were found",
    ),
    *_rows(Stage.PROFILE_AFFINITY, causes.NOT_OFFERED, r"node is not a gpu node", detail="gpu"),
    *_rows(
        Stage.POD,
        causes.QUEUE,
        r"non-preemptible workload is over quota",
        r".*quota has reached the allowable limit",
    ),
    *_rows(Stage.POD, causes.GANG, r"resources were found for \d+ pods while \d+ are required"),
    # YuniKorn
    *_rows(
        Stage.POD,
        causes.QUEUE,
        r"request \S+ (?:does not fit in queue|exceeds the available user quota)",
        r"task \S+ is skipped from scheduling because the queue quota",
    ),
    *_rows(
        Stage.FIT,
        causes.INSUFFICIENT,
        r"request is waiting for cluster resources",
        r"task \S+ is pending for the requested resources",
    ),
    # HiveD
    *_rows(Stage.FIT, causes.INSUFFICIENT, r"pod is waiting for preemptible or free resource"),
    # Fargate
    *_rows(Stage.POD, causes.CLAIM_UNBOUND, r"pod not supported on fargate: volumes .*PVC \S+ not bound"),
    *_rows(
        Stage.POD,
        causes.REJECTED,
        r"pod not supported on fargate",
        r"misconfigured fargate profile",
        r"matchnodeselector failed: fargate",
    ),
]

# Karpenter chains its errors, so these may stand anywhere in its message.
_KARPENTER = [
    *_rows(
        Stage.POD,
        causes.INSUFFICIENT,
        r"(?:all available instance types )?exceed limits for (?:nodepool|provisioner)",
        r"node limits have been exhausted",
    ),
    # "No instance type which met A and B had C" blames C.
    *_rows(
        Stage.POD,
        causes.TOO_LARGE,
        r"no instance type ha[sd] enough resources",
        r"no instance type which met .{0,80} had the required resources",
    ),
    *_rows(
        Stage.POD,
        causes.INSUFFICIENT,
        r"no instance type has the required offering",
        r"no instance type which met .{0,80} had a required offering",
    ),
    *_rows(Stage.POD, causes.TOPOLOGY_SPREAD, r"unsatisfiable topology constraint for topology spread"),
    *_rows(Stage.POD, causes.POD_ANTI_AFFINITY, r"unsatisfiable topology constraint for pod anti-affinity"),
    *_rows(Stage.POD, causes.POD_AFFINITY, r"unsatisfiable topology constraint"),
    *_rows(Stage.POD, causes.VOLUME_NODE_AFFINITY, r"incompatible volume requirements"),
    *_rows(
        Stage.POD,
        causes.STORAGE_CLASS_MISSING,
        r"unbound pvc must define a storage class",
        r"failed to validate pvc, failed to get storage class",
    ),
    *_rows(Stage.POD, causes.CLAIM_MISSING, r"persistentvolumeclaim (?:is being deleted|\S+ not found)"),
    *_rows(Stage.POD, causes.VOLUME_MISSING, r"persistentvolumeclaim bound to non-existent"),
    *_rows(Stage.POD, causes.CLAIM_UNBOUND, r"failed to validate pvc", r"pvc is considered unbound"),
    *_rows(
        Stage.POD,
        causes.NO_MATCHING_NODE,
        r"incompatible requirements",
        r"no instance type",
        r"(?:nodepool requirements )?filtered out all available instance types",
        r"no (?:dynamic )?nodepools found",
    ),
    *_rows(Stage.TAINT, causes.UNTOLERATED, rf"did not tolerate (?:taint \(taint=)?({NAME})"),
]

KARPENTER_PREFIX = re.compile(r"(?:failed to|could not) schedule pod, |ignoring pod, ", re.IGNORECASE)
ALL = _KUBE_SCHEDULER + _BATCH_SCHEDULERS + _KARPENTER
_SUBJECT = re.compile(r"^node(?:-group)?\(s\) ", re.IGNORECASE)
_LONGEST_WORDING = 512  # Bounds the work of a pattern with wildcards.


def recognize(clause: str) -> tuple[Wording, str] | None:
    """The clause's wording and its detail."""
    if KARPENTER_PREFIX.match(clause):
        matches = ((row, row.pattern.search(clause)) for row in _KARPENTER)
    else:
        start = _SUBJECT.sub("", clause[:_LONGEST_WORDING])
        matches = ((row, row.pattern.match(start)) for row in ALL)
    for row, match in matches:
        if match:
            return row, (match[1] if match.lastindex else row.detail)
    return None
