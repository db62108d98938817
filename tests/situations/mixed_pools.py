"""Nodes that refuse the pod for different reasons."""

from lab import objects as o
from tests.situations.case import case, on

IN_ZONE_A = o.expression(o.ZONE, "In", "a")

SITUATIONS = [
    case(
        "half of the pool is down and the rest is full",
        [o.node("up"), o.node("down", taints=[o.UNREACHABLE]), on("up", cpu="4")],
        {"cpu": "1"},
        "node-state/not_ready",
        "yes/platform",
        also=["resource/insufficient/cpu"],
        says=["down is not ready", "leaves 1 node in service"],
    ),
    case(
        "a third of the pool is down and the rest is full",
        [*o.nodes("up", 2), o.node("down", taints=[o.UNREACHABLE]), on("up-0", cpu="4"), on("up-1", cpu="4")],
        {"cpu": "1"},
        "resource/insufficient/cpu",
        "yes/platform",
    ),
    case(
        "starting nodes are no outage",
        [o.node("up"), *o.nodes("new", 3, taints=["karpenter.sh/unregistered"]), on("up", cpu="4")],
        {"cpu": "1"},
        "resource/insufficient/cpu",
        "yes/platform",
    ),
    case(
        "one node is cordoned and only anti-affinity refuses the rest",
        [*o.nodes("up", 3), o.node("down", cordoned=True), *(on(f"up-{i}", app="stuck") for i in range(3))],
        {"affinity": o.apart_from("stuck")},
        "node-state/cordoned",
        "yes/platform",
        also=["affinity/pod_anti_affinity"],
    ),
    case(
        "a shortage outranks anti-affinity",
        [*o.nodes("a", 3), on("a-0", app="stuck"), on("a-1", cpu="4"), on("a-2", cpu="4")],
        {"cpu": "1", "affinity": o.apart_from("stuck")},
        "resource/insufficient/cpu",
        "yes/platform",
        also=["affinity/pod_anti_affinity"],
    ),
    case(
        "small nodes do not outrank anti-affinity on the large ones",
        [o.node("large", cpu="16"), *o.nodes("small", 3), on("large", app="stuck")],
        {"cpu": "8", "affinity": o.apart_from("stuck")},
        "affinity/pod_anti_affinity",
        "yes/application",
        says=["Its own anti-affinity", "app=stuck by kubernetes.io/hostname"],
    ),
    case(
        "what only the small nodes lack stays out of the detail",
        [o.node("large", cpu="16"), *o.nodes("small", 3), on("large", memory="16Gi")],
        {"cpu": "8", "memory": "1Gi"},
        "resource/insufficient/memory",
        "yes/platform",
        says=["large", "1Gi memory"],
    ),
    case(
        "nodes without the device stay out of the detail",
        [o.node("gpu", offers={o.GPU: "4"}), *o.nodes("cpu", 3), on("gpu", cpu="4")],
        {"cpu": "1", "devices": {o.GPU: "1"}},
        "resource/insufficient/cpu",
        "yes/platform",
    ),
    case(
        "a shortage on nodes without the device does not hide a taken port",
        [o.node("gpu", offers={o.GPU: "4"}), *o.nodes("cpu", 3), on("gpu", port=80), on("cpu-0", cpu="4")],
        {"cpu": "1", "port": 80, "devices": {o.GPU: "1"}},
        "resource/host_port",
        "yes/application",
    ),
    case(
        "a shortage in another zone is not the volume's",
        [
            o.node("a", zone="a"),
            *o.nodes("b", 2),
            *o.volume_with_claim("data", IN_ZONE_A),
            on("a", app="stuck"),
            on("b-0", cpu="4"),
        ],
        {"claim": "data", "cpu": "1", "affinity": o.apart_from("stuck")},
        "affinity/pod_anti_affinity",
        "yes/application",
    ),
    case(
        "the only large node is cordoned",
        [o.node("large", cpu="16", cordoned=True), *o.nodes("small", 3)],
        {"cpu": "8"},
        "node-state/cordoned",
        "yes/platform",
        says=["large is cordoned"],
    ),
    case(
        "a dead GPU node reports no devices",
        [o.node("gpu", offers={o.GPU: "0"}, taints=[o.UNREACHABLE]), *o.nodes("cpu", 2)],
        {"devices": {o.GPU: "1"}},
        "node-state/not_ready",
        "yes/platform",
    ),
    case(
        "each node is too small in another way",
        [o.node("wide", cpu="16"), o.node("deep", memory="64Gi")],
        {"cpu": "8", "memory": "32Gi"},
        "resource/too_large/cpu,memory",
        "no/application",
        says=[
            "No node that it may use has 8 CPU and 32Gi memory together",
            "deep, has 4 CPU",
            "wide, has 16Gi memory",
        ],
    ),
    case(
        "the workers' taint matters more than the control plane's",
        [*o.nodes("cp", 3, taints=[o.CONTROL_PLANE]), o.node("w", taints=["dedicated=secret"])],
        {},
        "taint/untolerated/dedicated",
        "no/application",
        says=["asks for, w, has"],
        never=["secret", "control-plane"],
    ),
]
