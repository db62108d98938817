"""Whether more nodes would help depends on the pod, not on its cause."""

from lab import objects as o
from lab.processes import wait_for
from tests.situations.case import case, on

FULL = [o.node("n", zone="a"), o.node("spare", zone="b", taints=["dedicated"]), on("n", cpu="4")]
SHORT = "resource/insufficient/cpu"
TWO_ZONES = [o.node("a", zone="a"), o.node("b", zone="b")]
URGENT = {"kind": "PriorityClass", "metadata": {"name": "pressing"}, "value": 1000}
LIFECYCLE_TAINTS = {
    "remediator.kubernetes.azure.com/unschedulable": "draining",
    "remediator.aks.microsoft.com/unschedulable": "draining",
    "cloud.google.com/maintenance-window-started": "not_ready",
    "NodeWithImpairedVolumes": "not_ready",
    "node.gardener.cloud/critical-components-not-ready": "starting",
}


def first_replica_runs(kube):
    wait_for(lambda: kube.exists("Pod", "stuck-0") and kube.node_of("stuck-0"))
    kube.run_bound_pods()


SITUATIONS = [
    case(
        "a DaemonSet's pod on a full node",
        FULL,
        o.daemon_set("stuck", cpu="1"),
        SHORT,
        "no/platform",
        says=["Its DaemonSet pins it to n,", "Move other pods off n"],
        never=["Add nodes"],
    ),
    case(
        "a DaemonSet's pod whose port is taken",
        [o.node("n"), on("n", port=9100)],
        o.daemon_set("stuck", port=9100),
        "resource/host_port",
        "no/application",
        says=["pins it to n,", "9100/TCP"],
        never=["add nodes"],
    ),
    case(
        "a local volume on a full node",
        [*FULL, o.node("empty"), *o.volume_with_claim("data", o.expression(o.HOSTNAME, "In", "n"))],
        {"claim": "data", "cpu": "1"},
        SHORT,
        "no/platform",
        says=["Its local volume pins it to n,"],
    ),
    case(
        "a storage driver's own host label pins too",
        [
            o.node("n", labels={"topology.topolvm.io/node": "n"}, cordoned=True),
            o.node("empty"),
            *o.volume_with_claim("data", o.expression("topology.topolvm.io/node", "In", "n")),
        ],
        {"claim": "data"},
        "node-state/cordoned",
        "no/platform",
    ),
    case(
        "a local volume's port is taken while other nodes are full",
        [
            *o.nodes("a", 6),
            *o.volume_with_claim("data", o.expression(o.HOSTNAME, "In", "a-0")),
            *(on("a-0", port=80), on("a-1", cpu="4"), on("a-2", cpu="4")),
        ],
        {"claim": "data", "cpu": "1", "port": 80},
        "resource/host_port",
        "no/application",
        says=["not certain"],
    ),
    case(
        "a local volume's node is full while its siblings hold the port",
        [
            *o.nodes("a", 6),
            *o.volume_with_claim("data", o.expression(o.HOSTNAME, "In", "a-0")),
            *(on("a-0", cpu="4"), on("a-1", port=80), on("a-2", port=80)),
        ],
        {"claim": "data", "cpu": "1", "port": 80},
        SHORT,
        "no/platform",
        says=["not certain"],
    ),
    case(
        "a hostname selector for a dead node",
        [o.node("n", taints=[o.UNREACHABLE]), o.node("empty")],
        {"nodeSelector": {o.HOSTNAME: "n"}},
        "node-state/not_ready",
        "no/platform",
        says=["It is pinned to n, which is not ready"],
    ),
    case(
        "a hostname selector for a node that is gone",
        [o.node("node-1", taints=["dedicated"])],
        {"nodeSelector": {o.HOSTNAME: "node-2"}},
        f"affinity/no_matching_node/{o.HOSTNAME}",
        "no/application",
        says=["pinned to node-2"],
    ),
    case(
        "hostname anti-affinity cannot hide from an empty node",
        FULL,
        {
            "cpu": "1",
            "affinity": o.apart_from("stuck"),
            "topologySpreadConstraints": o.spread("x", o.HOSTNAME),
        },
        SHORT,
        "yes/platform",
    ),
    case(
        "zone anti-affinity may be hiding behind a full node",
        FULL,
        {"cpu": "1", "affinity": o.apart_from("on-n", o.ZONE)},
        SHORT,
        "maybe/platform",
    ),
    case(
        "pod affinity may be hiding behind a cordon",
        [o.node("n", cordoned=True)],
        {"affinity": o.inter_pod("podAffinity", "cache")},
        "node-state/cordoned",
        "maybe/platform",
    ),
    case(
        "a preferred spread hides nothing",
        FULL,
        {
            "cpu": "1",
            "topologySpreadConstraints": [o.spread("stuck")[0] | {"whenUnsatisfiable": "ScheduleAnyway"}],
        },
        SHORT,
        "yes/platform",
    ),
    case(
        "zone anti-affinity with a replica in every zone",
        [*TWO_ZONES, on("a", app="stuck"), on("b", app="stuck")],
        {"affinity": o.apart_from("stuck", o.ZONE)},
        "affinity/pod_anti_affinity",
        "no/application",
        says=["a node with a new topology.kubernetes.io/zone"],
    ),
    case(
        "zone anti-affinity where the free zone is full",
        [*TWO_ZONES, on("a", app="stuck"), on("b", cpu="4")],
        {"cpu": "1", "affinity": o.apart_from("stuck", o.ZONE)},
        SHORT,
        "maybe/platform",
        also=["affinity/pod_anti_affinity"],
    ),
    case(
        "another pod's anti-affinity",
        [o.node("n"), on("n", affinity=o.apart_from("stuck"))],
        {"affinity": o.apart_from("unrelated")},
        "affinity/pod_anti_affinity",
        "maybe/application",
        says=["anti-affinity of other pods"],
        never=["Its own"],
    ),
    case(
        "the node beside the followed pod is full",
        [*TWO_ZONES, on("a", app="cache", cpu="4")],
        {"cpu": "1", "affinity": o.inter_pod("podAffinity", "cache")},
        SHORT,
        "no/platform",
        says=["Some of its nodes", "Make room on the nodes of the pods that it follows"],
    ),
    case(
        "a StatefulSet with a zone spread, and one zone down",
        [o.node("a", zone="zone-a"), o.node("b", zone="zone-b", taints=[o.UNREACHABLE])],
        o.stateful_set("stuck", 2, policy="OrderedReady", topologySpreadConstraints=o.spread("stuck")),
        "node-state/not_ready",
        "maybe/platform",
        also=["affinity/topology_spread"],
        says=["b is not ready", "zone=zone-b, which has no node in service, so nodes elsewhere do not help"],
        then=[
            first_replica_runs,
            lambda kube: kube.set_status("Pod", "stuck-0", conditions=[{"type": "Ready", "status": "True"}]),
        ],
    ),
    case(
        "fewer zones than minDomains",
        [*TWO_ZONES, on("a", app="stuck"), on("b", app="stuck")],
        {"topologySpreadConstraints": [o.spread("stuck")[0] | {"minDomains": 3}]},
        "affinity/topology_spread",
        "no/application",
        says=["minDomains 3, and there are 2"],
    ),
    case(
        "a cluster without workers",
        [o.node("cp", taints=[o.CONTROL_PLANE])],
        {"memory": "32Gi"},
        f"taint/untolerated/{o.CONTROL_PLANE}",
        "maybe/platform",
        says=["no workers"],
        never=["tolerations"],
    ),
    case(
        "a pod that asks for the control plane",
        [o.node("cp", labels={o.CONTROL_PLANE: ""}, taints=[o.CONTROL_PLANE]), o.node("worker")],
        {"nodeSelector": {o.CONTROL_PLANE: ""}},
        f"taint/untolerated/{o.CONTROL_PLANE}",
        "no/application",
        says=["tolerations"],
    ),
    case(
        "a cordoned node that is being removed",
        [o.node("n", taints=["karpenter.sh/disrupted"], cordoned=True)],
        {},
        "node-state/draining",
        "yes/platform",
        also=["node-state/cordoned"],
        never=["Uncordon"],
    ),
    case(
        "most nodes are cordoned and one is dead",
        [*o.nodes("a", 2, cordoned=True), o.node("dead", taints=[o.UNREACHABLE])],
        {},
        "node-state/cordoned",
        "yes/platform",
        also=["node-state/not_ready"],
    ),
    case(
        "a pod that waits for its victims",
        [o.node("n"), URGENT, on("n", cpu="4")],
        {"cpu": "1", "priorityClassName": "pressing"},
        "resource/awaiting_preemption",
        "yes/platform",
        says=["pods on n are being evicted"],
    ),
    *(
        case(
            f"the taint {key}",
            [o.node("n", taints=[f"{key}=x"])],
            {},
            f"node-state/{cause}",
            "yes/platform",
            says=[key],
        )
        for key, cause in LIFECYCLE_TAINTS.items()
    ),
]
