"""The diagnosis follows the cluster as it changes."""

from lab import objects as o
from lab.processes import assert_becomes, assert_stays, wait_for
from tests.situations.case import on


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
    wait_for(lambda: kube.would_admit(o.pod("probe", priorityClassName="urgent")))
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
