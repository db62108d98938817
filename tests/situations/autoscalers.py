"""An autoscaler's word. The lab has none, so the events are written as their sources spell them."""

from lab import objects as o
from tests.situations.case import case, on, told

WEB = [o.node("n", pool="web", taints=["dedicated"])]
FULL = [o.node("n", pool="web"), on("n", cpu="4")]
NO_POOL, SHORT = f"affinity/no_matching_node/{o.POOL}", "resource/insufficient/cpu"
AT_LIMIT = "Failed to schedule pod, all available instance types exceed limits for nodepool"
MISMATCH = "incompatible requirements, label does not have known values"
AT_MAXIMUM = told(
    "NotTriggerScaleUp", "pod didn't trigger scale-up: 1 max node group size reached", "autoscaler"
)
NOMINATED = told("Nominated", "Pod should schedule on: nodeclaim/web-x, node/n")
RAISE = "raise the limit of its pool"


def karpenter(message):
    return [told("FailedScheduling", message)]


def ready(status, seconds_ago):
    def step(kube):
        condition = {"type": "Ready", "status": status, "lastTransitionTime": o.timestamp(seconds_ago)}
        kube.set_status("Node", "n", conditions=[condition])

    return step


SITUATIONS = [
    case(
        "an empty pool at its limit",
        WEB,
        {"pool": "gpu", "devices": {o.GPU: "1"}},
        NO_POOL,
        "yes/platform",
        says=[f"{RAISE} (gpu)."],
        never=["Change or drop"],
        then=karpenter(AT_LIMIT),
    ),
    case(
        "an empty pool at its limit among pools that do not suit",
        WEB,
        {"pool": "gpu"},
        NO_POOL,
        "yes/platform",
        says=[RAISE],
        then=karpenter(f"{AT_LIMIT} (NodePool=gpu); {MISMATCH}"),
    ),
    case(
        "another pool's limit is not the pod's",
        FULL,
        {"pool": "gpu"},
        NO_POOL,
        "no/application",
        never=[RAISE],
        then=karpenter(f'{AT_LIMIT}: "web"'),
    ),
    case(
        "a limit does not excuse a misspelt pool",
        FULL,
        {"pool": "wbe"},
        NO_POOL,
        "no/application",
        never=[RAISE],
        then=karpenter(AT_LIMIT),
    ),
    case(
        "some pool's limit does not excuse a label that no pool has",
        FULL,
        {"nodeSelector": {"disk": "ssd"}},
        "affinity/no_matching_node/disk",
        "no/application",
        then=karpenter(f"{AT_LIMIT} (NodePool=web); {MISMATCH}"),
    ),
    case(
        "some group's maximum does not excuse a taint",
        WEB,
        {},
        "taint/untolerated/dedicated",
        "no/application",
        then=[AT_MAXIMUM],
    ),
    case(
        "the only pool is at its limit beside reserved nodes",
        WEB,
        {},
        "taint/untolerated/dedicated",
        "yes/platform",
        says=[RAISE],
        then=karpenter(AT_LIMIT),
    ),
    case(
        "an empty group, and some group at its maximum",
        WEB,
        {"pool": "gpu"},
        NO_POOL,
        "maybe/platform",
        then=[AT_MAXIMUM],
    ),
    case(
        "a full group at its maximum",
        FULL,
        {"cpu": "1"},
        SHORT,
        "yes/platform",
        says=[RAISE],
        then=[AT_MAXIMUM],
    ),
    case(
        "a limit is nothing to a pinned pod",
        FULL,
        {"cpu": "1", "nodeSelector": {o.HOSTNAME: "n"}},
        SHORT,
        "no/platform",
        never=[RAISE],
        then=[AT_MAXIMUM],
    ),
    case(
        "a limit does not excuse a missing claim",
        FULL,
        {"claim": "data"},
        "pvc/claim_missing",
        "no/application",
        then=karpenter(AT_LIMIT),
    ),
    case(
        "the cloud has no such nodes",
        WEB,
        {"nodeSelector": {"accelerator": "a100"}},
        "affinity/no_matching_node/accelerator",
        "yes/platform",
        says=["cannot get a node from the cloud"],
        then=[
            told(
                "FailedScaleUp",
                "Node scale up in zones a associated with this pod failed: GCE out of resources",
            )
        ],
    ),
    case(
        "a pool that grows from zero",
        WEB,
        {"pool": "gpu"},
        NO_POOL,
        "yes/platform",
        says=["Wait: the autoscaler is adding a node"],
        then=[told("Nominated", "Pod should schedule on: nodeclaim/gpu-x")],
    ),
    case(
        "Karpenter nominates a node that has long been Ready",
        [*FULL, ready("True", 3600)],
        {"cpu": "1"},
        SHORT,
        "yes/platform",
        says=["Add nodes"],
        never=["Wait"],
        then=[NOMINATED],
    ),
    case(
        "Karpenter nominates a node that has just turned Ready",
        [o.node("n"), ready("True", 0)],
        {"devices": {o.GPU: "1"}},
        f"resource/not_offered/{o.GPU}",
        "yes/platform",
        says=["Wait"],
        then=[NOMINATED],
    ),
    case(
        "Karpenter nominates a node that is joining",
        [o.node("n", taints=[o.NOT_READY]), ready("False", 0)],
        {},
        "node-state/not_ready",
        "yes/platform",
        says=["Wait"],
        then=[NOMINATED],
    ),
]
