"""Which nodes come closest, and so whose faults are the pod's."""

from lab import objects as o
from tests.situations.case import case, on

NO_APP = "no/application"
CONTROL_PLANE = o.node("cp", taints=[o.CONTROL_PLANE], cpu="64")
NO_GPU, OUT_OF_REACH = f"resource/not_offered/{o.GPU}", "pvc/volume_node_affinity"
CORDONED = "node-state/cordoned"


def volume_in(zone, name="data"):
    return o.volume_with_claim(name, o.expression(o.ZONE, "In", zone))


def either(*labels):
    return o.node_affinity(
        *(
            {"matchExpressions": [o.expression(key, "In", value) for key, value in each.items()]}
            for each in labels
        )
    )


SITUATIONS = [
    case(
        "a missing device in the only zone of its volume, which is cordoned",
        [o.node("a", zone="a", cordoned=True), o.node("b", zone="b"), *volume_in("a")],
        {"claim": "data", "devices": {o.GPU: "1"}},
        NO_GPU,
        NO_APP,
        also=[CORDONED],
    ),
    case(
        "a missing device, and what every worker has against the pod",
        [CONTROL_PLANE, o.node("w", taints=["dedicated"], cordoned=True)],
        {"devices": {o.GPU: "1"}},
        NO_GPU,
        NO_APP,
        also=["taint/untolerated/dedicated"],
    ),
    case(
        "a zone without nodes, and what every worker has against the pod",
        [CONTROL_PLANE, o.node("w", zone="b", cordoned=True), *volume_in("a")],
        {"claim": "data", "cpu": "8", "tolerations": o.tolerate("unrelated")},
        OUT_OF_REACH,
        "no/platform",
        also=["resource/too_large/cpu"],
    ),
    case(
        "only the volume that is out of reach is named",
        [
            o.node("a", zone="a", labels={"rack": "1"}),
            *volume_in("a", "logs"),
            *o.volume_with_claim("data", o.expression("rack", "In", "2")),
        ],
        {"volumes": o.mounting("data", "logs")},
        OUT_OF_REACH,
        "maybe/platform",
        says=["claim data"],
        never=["logs", "both"],
    ),
    case(
        "a volume outside the pod's pool says nothing of its own zone's nodes",
        [o.node("a", zone="a", cordoned=True), o.node("b", zone="b", pool="web"), *volume_in("a")],
        {"claim": "data", "pool": "web"},
        OUT_OF_REACH,
        "maybe/application",
        says=["Its selector wants karpenter.sh/nodepool=web"],
    ),
    case(
        "two volumes apart say nothing of a third zone",
        [o.node(zone, zone=zone, cordoned=zone != "c") for zone in "abc"]
        + volume_in("a")
        + volume_in("b", "logs"),
        {"volumes": o.mounting("data", "logs")},
        OUT_OF_REACH,
        NO_APP,
        also=[CORDONED],
    ),
    case(
        "the affinity term with a typo is nearer than one without",
        [o.node("n", pool="general", labels={"disk": "ssd"})],
        {"affinity": either({"disk": "tape", "rack": "1"}, {o.POOL: "genral", "tier": "x"})},
        "affinity/no_matching_node/karpenter.sh/nodepool",
        NO_APP,
        also=["affinity/no_matching_node/tier"],
    ),
    case(
        "the node that a pod names is nearest, whatever else it lacks",
        [o.node("named"), o.node("other", labels={"a": "1", "b": "1"})],
        {"nodeSelector": {o.HOSTNAME: "named", "a": "1", "b": "1"}},
        "affinity/no_matching_node/a",
        NO_APP,
        also=["affinity/no_matching_node/b"],
        says=["pinned to named, which lacks a=1"],
    ),
    case(
        "a name that is nearly another node's is no typo",
        [o.node("worker", cordoned=True)],
        {"nodeSelector": {o.HOSTNAME: "wroker"}},
        f"affinity/no_matching_node/{o.HOSTNAME}",
        NO_APP,
        says=["no such node"],
    ),
    case(
        "a misspelt pool on the control plane",
        [o.node("cp", pool="system", taints=[o.CONTROL_PLANE]), o.node("w", pool="web")],
        {"nodeSelector": {o.POOL: "sytsem", "disk": "ssd"}},
        "affinity/no_matching_node/karpenter.sh/nodepool",
        NO_APP,
        also=["affinity/no_matching_node/disk", f"taint/untolerated/{o.CONTROL_PLANE}"],
    ),
    case(
        "a pool that is gone says nothing of the rest of its zone",
        [o.node("n", pool="web", zone="a", cordoned=True)],
        {"nodeSelector": {"example.com/pool": "batch", o.ZONE: "a"}},
        "affinity/no_matching_node/example.com/pool",
        NO_APP,
    ),
    case(
        "a pod that may also go elsewhere is not pinned",
        [o.node("n", pool="web", cordoned=True)],
        {"affinity": either({o.HOSTNAME: "n"}, {o.POOL: "web"})},
        CORDONED,
        "yes/platform",
    ),
    case(
        "any host at all is no pin",
        [o.node("n", cordoned=True)],
        {"affinity": o.matching(o.expression(o.HOSTNAME, "Exists"))},
        CORDONED,
        "yes/platform",
    ),
    case(
        "a worker's taint on the control plane that the pod asks for",
        [o.node("cp", pool="system", taints=[o.CONTROL_PLANE, "storage"]), o.node("w", taints=["a"])],
        {"pool": "system"},
        "taint/untolerated/storage",
        NO_APP,
    ),
    case(
        "of two tainted pools that are both too small, the one in service",
        [o.node("down", taints=["a"], cordoned=True), o.node("up", taints=["b"])],
        {"cpu": "8"},
        "taint/untolerated/b",
        NO_APP,
        also=["resource/too_large/cpu"],
    ),
    case(
        "a node in two states counts once, under the worse",
        [*o.nodes("dead", 2, taints=[o.UNREACHABLE], cordoned=True), o.node("n", cordoned=True)],
        {},
        "node-state/not_ready",
        "yes/platform",
        also=[CORDONED],
    ),
    case(
        "a misspelt device leads to the nodes that have it",
        [o.node("cpu", taints=["a"]), o.node("g", taints=["gpu"], offers={o.GPU: "4"})],
        {"devices": {"nvidia.com/gpus": "1"}},
        f"{NO_GPU}s",
        NO_APP,
        also=["taint/untolerated/gpu"],
        says=[f"Ask for {o.GPU},"],
    ),
    case(
        "a cordon in a zone that anti-affinity closes anyway",
        [o.node("a", zone="a"), o.node("down", zone="a", cordoned=True), on("a", app="stuck")],
        {"affinity": o.apart_from("stuck", o.ZONE)},
        "affinity/pod_anti_affinity",
        "maybe/application",
    ),
    case(
        "the only node with the topology label is cordoned",
        [o.node("a"), o.node("b", zone="b", cordoned=True)],
        {"topologySpreadConstraints": o.spread("stuck")},
        CORDONED,
        "maybe/platform",
    ),
    case(
        "a selector and an affinity that contradict each other",
        [o.node("a", zone="a"), o.node("b", zone="b")],
        {"nodeSelector": {o.ZONE: "a"}, "affinity": either({o.ZONE: "b"})},
        f"affinity/no_matching_node/{o.ZONE}",
        NO_APP,
        says=["It asks for both"],
        never=["add nodes"],
    ),
]
