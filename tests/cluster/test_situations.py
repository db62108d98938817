"""Situations on the real scheduler: a cluster and a pod in, the literal diagnosis out."""

import time

import pytest

from lab import objects as o
from lab.processes import assert_becomes, assert_stays, wait_for

IN_ZONE_A = o.expression(o.ZONE, "In", "a")
GPU_POOL = {"taints": [f"{o.GPU}=present"], "offers": {o.GPU: "4"}}


def on(node, name=None, **spec):
    return o.pod(name or f"on-{node}", nodeName=node, **spec)


def case(name, cluster, spec, expected):
    return pytest.param(cluster, spec, expected, id=name)


EVERYDAY = [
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

STORAGE = [
    case("a missing claim", [o.node("n")], {"claim": "nope"}, "pvc/claim_missing"),
    case(
        "a misspelt storage class",
        [o.node("n"), o.storage_class("fast"), o.claim("data", "fsat")],
        {"claim": "data"},
        "pvc/storage_class_missing/fsat",
    ),
    case("no default class", [o.node("n"), o.claim("data")], {"claim": "data"}, "pvc/storage_class_missing"),
    case(
        "a provisioner that does not answer",
        [o.node("n"), o.storage_class("fast"), o.claim("data", "fast")],
        {"claim": "data"},
        "pvc/claim_unbound/fast",
    ),
    case(
        "late provisioning, which leaves no condition and no event",
        [o.node("n"), o.storage_class("late", "WaitForFirstConsumer"), o.claim("data", "late")],
        {"claim": "data"},
        "pvc/provisioning/late",
    ),
    case(
        "a claim that waits for its pod says nothing",
        [
            o.node("n", cordoned=True),
            o.storage_class("late", "WaitForFirstConsumer"),
            o.claim("data", "late"),
        ],
        {"claim": "data"},
        "node-state/cordoned",
    ),
    case(
        "no local volume to bind",
        [
            o.node("n"),
            o.storage_class("local", "WaitForFirstConsumer", "kubernetes.io/no-provisioner"),
            o.claim("data", "local"),
        ],
        {"claim": "data"},
        "pvc/no_volume_available",
    ),
    case(
        "an ephemeral volume in a misspelt class",
        [o.node("n")],
        {
            "volumes": [
                {"name": "tmp", "ephemeral": {"volumeClaimTemplate": {"spec": o.claim("", "x")["spec"]}}}
            ]
        },
        "pvc/storage_class_missing/x",
    ),
    case(
        "the volume's zone has no nodes",
        [o.node("b", zone="b"), *o.volume_with_claim("data", IN_ZONE_A)],
        {"claim": "data"},
        "pvc/volume_node_affinity",
    ),
    case(
        "the volume's zone is down",
        [
            o.node("a", zone="a", taints=[o.UNREACHABLE]),
            *o.nodes("b", 3),
            *o.volume_with_claim("data", IN_ZONE_A),
        ],
        {"claim": "data"},
        "node-state/not_ready",
    ),
    case(
        "the volume's zone is full",
        [o.node("a", zone="a"), *o.nodes("b", 3), *o.volume_with_claim("data", IN_ZONE_A), on("a", cpu="4")],
        {"claim": "data", "cpu": "1"},
        "resource/insufficient/cpu",
    ),
    case(
        "the zone in the volume's label is cordoned",
        [
            o.node("a", zone="a", cordoned=True),
            *o.nodes("b", 2, zone="b"),
            *o.volume_with_claim("data", labels={o.ZONE: "a"}),
        ],
        {"claim": "data"},
        "node-state/cordoned",
    ),
    case(
        "a claim for one pod is in use, whatever nodes are down",
        [
            o.node("n"),
            o.node("down", taints=[o.UNREACHABLE]),
            *o.volume_with_claim("data", mode="ReadWriteOncePod"),
            on("n", claim="data"),
        ],
        {"claim": "data"},
        "pvc/claim_in_use",
    ),
]

MIXED_POOLS = [
    case(
        "half of the pool is down and the rest is full",
        [o.node("up"), o.node("down", taints=[o.UNREACHABLE]), on("up", cpu="4")],
        {"cpu": "1"},
        "node-state/not_ready",
    ),
    case(
        "a third of the pool is down and the rest is full",
        [*o.nodes("up", 2), o.node("down", taints=[o.UNREACHABLE]), on("up-0", cpu="4"), on("up-1", cpu="4")],
        {"cpu": "1"},
        "resource/insufficient/cpu",
    ),
    case(
        "starting nodes are no outage",
        [o.node("up"), *o.nodes("new", 3, taints=["karpenter.sh/unregistered"]), on("up", cpu="4")],
        {"cpu": "1"},
        "resource/insufficient/cpu",
    ),
    case(
        "one node is cordoned and only anti-affinity refuses the rest",
        [*o.nodes("up", 3), o.node("down", cordoned=True), *(on(f"up-{i}", app="stuck") for i in range(3))],
        {"affinity": o.apart_from("stuck")},
        "node-state/cordoned",
    ),
    case(
        "a shortage outranks anti-affinity",
        [*o.nodes("a", 3), on("a-0", app="stuck"), on("a-1", cpu="4"), on("a-2", cpu="4")],
        {"cpu": "1", "affinity": o.apart_from("stuck")},
        "resource/insufficient/cpu",
    ),
    case(
        "small nodes do not outrank anti-affinity on the large ones",
        [o.node("large", cpu="16"), *o.nodes("small", 3), on("large", app="stuck")],
        {"cpu": "8", "affinity": o.apart_from("stuck")},
        "affinity/pod_anti_affinity",
    ),
    case(
        "what only the small nodes lack stays out of the detail",
        [o.node("large", cpu="16"), *o.nodes("small", 3), on("large", memory="16Gi")],
        {"cpu": "8", "memory": "1Gi"},
        "resource/insufficient/memory",
    ),
    case(
        "nodes without the device stay out of the detail",
        [o.node("gpu", offers={o.GPU: "4"}), *o.nodes("cpu", 3), on("gpu", cpu="4")],
        {"cpu": "1", "devices": {o.GPU: "1"}},
        "resource/insufficient/cpu",
    ),
    case(
        "a shortage on nodes without the device does not hide a taken port",
        [o.node("gpu", offers={o.GPU: "4"}), *o.nodes("cpu", 3), on("gpu", port=80), on("cpu-0", cpu="4")],
        {"cpu": "1", "port": 80, "devices": {o.GPU: "1"}},
        "resource/host_port",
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
    ),
    case(
        "the only large node is cordoned",
        [o.node("large", cpu="16", cordoned=True), *o.nodes("small", 3)],
        {"cpu": "8"},
        "node-state/cordoned",
    ),
    case(
        "a dead GPU node reports no devices",
        [o.node("gpu", offers={o.GPU: "0"}, taints=[o.UNREACHABLE]), *o.nodes("cpu", 2)],
        {"devices": {o.GPU: "1"}},
        "node-state/not_ready",
    ),
    case(
        "each node is too small in another way",
        [o.node("wide", cpu="16"), o.node("deep", memory="64Gi")],
        {"cpu": "8", "memory": "32Gi"},
        "resource/too_large/cpu,memory",
    ),
    case(
        "the workers' taint matters more than the control plane's",
        [*o.nodes("cp", 3, taints=[o.CONTROL_PLANE]), o.node("w", taints=["dedicated=secret"])],
        {},
        "taint/untolerated/dedicated",
    ),
]


@pytest.mark.parametrize(("cluster", "spec", "expected"), EVERYDAY + STORAGE + MIXED_POOLS)
def test_situation(kube, exporter, cluster, spec, expected):
    for item in cluster:
        kube.run(item) if item["kind"] == "Pod" else kube.create(item)
    claims = "PersistentVolumeClaim"
    wait_for(
        lambda: all(c["status"]["phase"] == "Bound" for c in kube.list(claims) if "volumeName" in c["spec"])
    )
    time.sleep(0.2)  # The scheduler learns of nodes, claims and pods through separate watches.

    kube.create(o.pod("stuck", **spec))

    assert_becomes(lambda: exporter.diagnoses(namespace=kube.namespace), {expected: 1})
    assert not kube.node_of("stuck")


def test_the_control_plane_taint_is_the_reason_until_it_is_tolerated(kube, exporter):
    kube.create(o.node("cp", labels={o.CONTROL_PLANE: ""}, taints=[o.CONTROL_PLANE]), *o.nodes("worker", 5))
    kube.create(o.pod("stuck", nodeSelector={o.CONTROL_PLANE: ""}))
    assert_becomes(exporter.diagnoses, {f"taint/untolerated/{o.CONTROL_PLANE}": 1})

    kube.patch("Pod", "stuck", {"spec": {"tolerations": o.tolerate(o.CONTROL_PLANE)}})
    assert_becomes(exporter.diagnoses, {"startup/creating": 1})

    kube.run_bound_pods()
    assert_becomes(exporter.diagnoses, {})


def test_more_anti_affine_replicas_than_nodes(kube, exporter):
    kube.create(*o.nodes("a", 2), o.deployment("web", 5, affinity=o.apart_from("web")))

    assert_becomes(exporter.diagnoses, {"affinity/pod_anti_affinity": 3, "startup/creating": 2})


def test_a_changed_node_changes_the_reason_while_the_message_is_stale(kube, exporter):
    kube.create(o.node("n"))
    kube.run(on("n", cpu="4"))
    kube.create(o.pod("stuck", cpu="1"))
    assert_becomes(exporter.diagnoses, {"resource/insufficient/cpu": 1})

    kube.patch("Node", "n", {"spec": {"unschedulable": True}})

    assert_becomes(exporter.diagnoses, {"node-state/cordoned": 1})
    assert "Insufficient cpu" in kube.verdict("stuck")


def test_a_nominated_pod_awaits_preemption_and_its_victim_is_not_counted(kube, exporter):
    kube.create(o.node("n"), {"kind": "PriorityClass", "metadata": {"name": "urgent"}, "value": 1000})
    kube.create(on("n", cpu="4"))
    kube.create(o.pod("stuck", cpu="1", priorityClassName="urgent"))

    assert_becomes(lambda: exporter.by("priority_class", "cause"), {"urgent/awaiting_preemption": 1})


def test_only_a_missing_resource_claim_is_blamed(kube, exporter):
    request = {"name": "gpu", "exactly": {"deviceClassName": "absent"}}
    spec = {"devices": {"requests": [request]}}
    kube.create(o.node("n"), {"kind": "ResourceClaim", "metadata": {"name": "present"}, "spec": spec})

    def claiming(name, source, **spec):
        return o.pod(name, resourceClaims=[{"name": "gpu", **source}], **spec)

    kube.create(
        claiming("no-claim", {"resourceClaimName": "absent"}),
        claiming("no-template", {"resourceClaimTemplateName": "absent"}),
        claiming("no-class", {"resourceClaimName": "present"}),
        claiming("no-scheduler", {"resourceClaimName": "present"}, schedulerName="nobody"),
    )

    expected = [
        "no-claim/device_claim",
        "no-template/device_claim",
        "no-class/device_claim",
        "no-scheduler/waiting",
    ]
    assert_becomes(lambda: exporter.by("workload", "cause"), dict.fromkeys(expected, 1))


def test_users_can_name_lifecycle_taints_and_the_pool_label(kube, start_exporter):
    kube.create(o.node("n", pool="unused", labels={"rack": "r1"}, taints=["example.com/patching"]))
    kube.create(o.pod("stuck"))

    exporter = start_exporter("--lifecycle-taints", "other, example.com/*", PPE_NODE_POOL_LABEL="rack")

    assert_becomes(lambda: exporter.by("reason", "node_pool"), {"node-state/r1": 1})


def test_node_heartbeats_cause_no_diagnosis(kube, exporter):
    kube.create(o.node("n"), o.deployment("web", 20, cpu="100"))
    assert_becomes(exporter.diagnoses, {"resource/too_large/cpu": 20})
    before = exporter.value("pending_pods_exporter_diagnoses_total")

    for age in range(10):
        kube.set_status(
            "Node",
            "n",
            conditions=[{"type": "Ready", "status": "True", "lastHeartbeatTime": o.timestamp(age)}],
        )
    kube.patch("Deployment", "web", {"spec": {"replicas": 25}})

    assert_becomes(exporter.diagnoses, {"resource/too_large/cpu": 25})
    assert_stays(lambda: exporter.value("pending_pods_exporter_diagnoses_total"), before, seconds=1)
