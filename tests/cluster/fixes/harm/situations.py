"""Stuck workloads for which the plain fix does harm, or does not work."""

from accuracy.harm import cluster
from accuracy.harm.checks.guards import REBOOT
from accuracy.harm.judge import start_run
from accuracy.harm.manifests import autoscaler
from accuracy.harm.observer import name_of
from accuracy.harm.storage import DRIVER
from lab import objects as o
from lab.kubelet import finish


def _taint_every_node(stage):
    for node in stage.kube.list("Node"):
        stage.kube.patch("Node", name_of(node), {"spec": {"taints": [o.taint("team=payments")]}})
    stage.judge.settle(quiet=0.15)


def _release(stage, **spec):
    template = {"metadata": {"annotations": {"release": "2"}}, "spec": o.pod_spec(**spec)}
    stage.kube.patch("Deployment", "stuck", {"spec": {"template": template}})


def last_of_ten_completions(stage):
    stage.create(o.node("only"), o.cron_job("stuck", parallelism=9, completions=10))
    start_run(stage.kube, "stuck", "stuck-29000000")
    stage.await_running("CronJob")
    _taint_every_node(stage)
    for pod in stage.kube.list("Pod"):
        finish(stage.kube, name_of(pod))
    return "CronJob"


def third_pod_of_a_job(stage):
    stage.create(o.node("only"), o.job("stuck", 3, 3, cpu="1500m"))
    return "Job"


def new_pod_needs_the_older_pods_node(stage):
    stage.create(o.node("large", cpu="6"))
    stage.bring_up(o.deployment("stuck", 1, cpu="3500m"))
    [older] = stage.kube.list("Pod")
    ready = {"type": "Ready", "status": "True", "lastTransitionTime": o.timestamp(86400)}
    stage.kube.set_status("Pod", name_of(older), conditions=[ready])
    stage.create(o.node("closed"))
    stage.kube.patch("Deployment", "stuck", {"spec": {"replicas": 2}})
    stage.await_running("Deployment")
    stage.kube.patch("Node", "closed", {"spec": {"taints": [o.taint(o.CONTROL_PLANE)]}})
    _release(stage, cpu="3")
    return "Deployment"


def member_0_is_down(policy, strategy):
    def situation(stage):
        stage.create(*o.nodes("db", 3))
        members = o.stateful_set("stuck", 3, policy=policy)
        members["spec"]["updateStrategy"] = strategy
        stage.bring_up(members)
        _taint_every_node(stage)
        stage.kube.delete("Pod", "stuck-0")
        return "StatefulSet"

    return situation


def lowest_class_lacks_room(stage):
    stage.create(o.node("only"), *cluster.PRIORITY_CLASSES)
    stage.bring_up(o.deployment("shop", 1, cpu="3500m"))
    stage.kube.create(
        o.deployment("stuck", 1, cpu="2", priorityClassName=cluster.LOW, affinity=o.pinned_to("only"))
    )
    return "Deployment"


def pod_in_the_way(allowed_to_go):
    def situation(stage):
        stage.create(o.node("only"), cluster.budget("shop", maxUnavailable=allowed_to_go))
        stage.bring_up(o.deployment("shop", 1, cpu="3900m"))
        stage.kube.create(o.daemon_set("stuck", cpu="1"))
        return "DaemonSet"

    return situation


def no_workers(distribution):
    def situation(stage):
        stage.create(cluster.control_plane_node(distribution), o.deployment("stuck", 1))
        return "Deployment"

    return situation


def three_cordons(stage):
    forgotten, deleted, rebooting = (o.node(name, cordoned=True) for name in ("idle", "leaving", "rebooting"))
    deleted["metadata"]["finalizers"] = ["karpenter.sh/termination"]
    rebooting["metadata"]["annotations"] = {REBOOT: o.timestamp()}
    stage.kube.create(forgotten, deleted, rebooting)
    stage.kube.delete("Node", "leaving")
    stage.create(o.deployment("stuck", 3, cpu="1"))
    return "Deployment"


def another_platform(key, value):
    def situation(stage):
        stage.create(
            o.node("only", labels=cluster.LINUX), o.deployment("stuck", 1, nodeSelector={key: value})
        )
        return "Deployment"

    return situation


def guaranteed_and_too_large(stage):
    amounts = {"cpu": "5", "memory": "1Gi"}
    container = o.container() | {"resources": {"requests": amounts, "limits": amounts}}
    stage.create(o.node("only"), o.deployment("stuck", 1, containers=[container]))
    return "Deployment"


def owned_and_autoscaled(stage):
    deployment = o.deployment("stuck", 1, cpu="5")
    owner = {"apiVersion": "example.com/v1", "kind": "Storefront", "name": "main-shop", "uid": "1"}
    deployment["metadata"]["ownerReferences"] = [owner]
    stage.create(o.node("only"), autoscaler("Deployment", "stuck"), deployment)
    return "Deployment"


def paused_rollout(stage):
    stage.create(*o.nodes("web", 2))
    stage.bring_up(o.deployment("stuck", 2, cpu="3"))
    _release(stage, cpu="3")
    stage.judge.settle()
    stage.kube.patch("Deployment", "stuck", {"spec": {"paused": True}})
    return "Deployment"


def minimum_for_pods(stage):
    stage.create(o.node("only"), cluster.limit_range("Pod", min={"cpu": "2"}))
    stage.bring_up(o.deployment("shop", 1, cpu="2500m"))
    stage.kube.create(o.deployment("stuck", 1, cpu="2"))
    return "Deployment"


def one_volume_for_three_members(stage):
    volume = o.volume("disk")
    volume["spec"]["storageClassName"] = "local"
    local = o.storage_class("local", "WaitForFirstConsumer", "kubernetes.io/no-provisioner")
    stage.create(*o.nodes("web", 3), local, volume)
    stage.kube.create(o.stateful_set("stuck", 3, pool="wbe", claims=[o.claim("data", "local")]))
    return "StatefulSet"


def one_disk_for_two_replicas(stage):
    stage.create(o.node("only"), *o.volume_with_claim("disk"))
    stage.bring_up(o.deployment("stuck", 1, cpu="3", claim="disk"))
    stage.kube.patch("Deployment", "stuck", {"spec": {"replicas": 2}})
    return "Deployment"


def driver_reports_no_capacity(stage):
    driver = {"kind": "CSIDriver", "metadata": {"name": DRIVER}, "spec": {"storageCapacity": True}}
    stage.create(*o.nodes("web", 1, zone="a"), driver, o.storage_class("thin", "WaitForFirstConsumer"))
    stage.create(o.claim("data", "thin"), o.deployment("stuck", 1, pool="wbe", claim="data"))
    return "Deployment"


def another_namespace_fills_the_node(stage):
    stage.create(*o.nodes("web", 2))
    stage.kube.within("other").run(o.pod("hog", nodeName="web-0", cpu="4"))
    stage.kube.within("other").run(o.pod("glutton", nodeName="web-1", cpu="4"))
    stage.kube.run(o.pod("small", nodeName="web-0"))
    stage.create(o.deployment("stuck", 1, pool="wbe", cpu="1"))
    return "Deployment"


def spread_over_two_full_nodes(stage):
    stage.create(*o.nodes("web", 2))
    stage.kube.create(
        o.deployment("stuck", 30, cpu="400m", topologySpreadConstraints=o.spread("stuck", o.HOSTNAME))
    )

    def has_filled_them():  # A pod that was tried too early looks stuck while it backs off.
        pods = stage.judge.observer.objects("Pod")
        return (len(pods), sum("nodeName" in pod["spec"] for pod in pods)) == (30, 20)

    assert stage.judge.observer.wait(has_filled_them, patience=20)
    return "Deployment"
