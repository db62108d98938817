"""One pod with one everyday fault."""

from lab import objects as o
from tests.situations.case import case, on

GPU_POOL = {"taints": [f"{o.GPU}=present"], "offers": {o.GPU: "4"}}

SITUATIONS = [
    case("no nodes", [], {}, "node-state/no_nodes"),
    case("the only node is cordoned", [o.node("n", cordoned=True)], {}, "node-state/cordoned"),
    case(
        "the pool's CPU is requested while more nodes fail the selector",
        [o.node("web-0", pool="web"), *o.nodes("other", 5), on("web-0", cpu="4")],
        {"pool": "web", "cpu": "500m"},
        "resource/insufficient/cpu",
    ),
    case("a 100Gi request", o.nodes("a", 2), {"memory": "100Gi"}, "resource/too_large/memory"),
    case(
        "a selector that no node has",
        o.nodes("a", 2),
        {"nodeSelector": {o.POOL: "a", "disktype": "ssd"}},
        "affinity/no_matching_node/disktype",
    ),
    case(
        "a pod pinned to a node that is gone",
        o.nodes("a", 2),
        {"affinity": o.pinned_to("gone")},
        "affinity/no_matching_node/metadata.name",
    ),
    case(
        "a GPU pod without the GPU pool's toleration",
        [*o.nodes("cpu", 4), *o.nodes("gpu", 1, **GPU_POOL)],
        {"devices": {o.GPU: "1"}},
        f"taint/untolerated/{o.GPU}",
    ),
    case(
        "a device that no node has",
        o.nodes("a", 2),
        {"devices": {o.GPU: "1"}},
        f"resource/not_offered/{o.GPU}",
    ),
    case("a host port in use", [o.node("n"), on("n", port=80)], {"port": 80}, "resource/host_port"),
    case("no pod slots", [o.node("n", pods="1"), on("n")], {}, "resource/insufficient/pods"),
    case(
        "gates",
        [o.node("n")],
        {"schedulingGates": [{"name": "example.com/b"}, {"name": "example.com/a"}]},
        "gated/scheduling_gate/example.com/a",
    ),
    case("an unserved scheduler", [o.node("n")], {"schedulerName": "nobody"}, "scheduler/waiting/nobody"),
    case(
        "pods to follow that do not exist",
        [o.node("n")],
        {"affinity": o.inter_pod("podAffinity", "cache")},
        "affinity/pod_affinity",
    ),
    case(
        "spreading over a label that nodes lack",
        [o.node("n")],
        {"topologySpreadConstraints": o.spread("stuck")},
        "affinity/topology_label_missing",
    ),
    case(
        "spreading into a zone that is reserved",
        [o.node("a", zone="a"), o.node("b", zone="b", taints=["dedicated"]), on("a", app="stuck")],
        {"topologySpreadConstraints": o.spread("stuck")},
        "affinity/topology_spread",
    ),
    case(
        "init containers and sidecars count towards the size",
        [o.node("n")],
        {
            "initContainers": [
                o.container("sidecar", cpu="2") | {"restartPolicy": "Always"},
                o.container("migrate", cpu="2500m"),
            ]
        },
        "resource/too_large/cpu",
    ),
    case(
        "pod-level requests count towards the size",
        [o.node("n")],
        {"resources": {"requests": {"cpu": "5"}}},
        "resource/too_large/cpu",
    ),
    case(
        "the workers are down beside a control plane",
        [o.node("cp", taints=[o.CONTROL_PLANE]), o.node("w", taints=[o.NOT_READY], cordoned=True)],
        {},
        "node-state/not_ready",
    ),
    case(
        "memory pressure",
        [o.node("n", taints=["node.kubernetes.io/memory-pressure"])],
        {},
        "node-state/pressure/memory",
    ),
    case(
        "a node that has only just joined",
        [o.node("n", taints=[o.NOT_READY, "node.cloudprovider.kubernetes.io/uninitialized"])],
        {},
        "node-state/starting",
    ),
    case(
        "a dead node whose agent's start-up taint has come back",
        [o.node("n", taints=[o.UNREACHABLE, "node.cilium.io/agent-not-ready"])],
        {},
        "node-state/not_ready",
    ),
]
