"""NodePools and cluster-autoscaler's status, on the real API server and scheduler."""

import json

from lab import autoscalers as a
from lab import objects as o
from lab.exporter import run_command
from lab.fixes import paste
from lab.processes import assert_becomes, wait_for

GROUP = "eks.amazonaws.com/nodegroup"


def explain(kubeconfig, kube, *flags):
    words = "explain", "deployment/stuck", "-n", kube.namespace, "-o", "json", "--kubeconfig", kubeconfig
    return json.loads(run_command(*words, *flags).stdout)


def causes(exporter):
    return lambda: exporter.by("cause", "detail", "autoscaler")


def test_an_empty_pool_at_its_limit_is_counted_sized_and_raised(plane, kube, custom, start_exporter):
    custom.create(a.node_pool("batch", a.of_type("m.large"), limits={"cpu": "2"}))
    custom.define(a.node_claim("batch-a"))
    kube.create(
        o.node("other", labels={a.INSTANCE_TYPE: "m.large"}), o.deployment("stuck", 3, pool="batch", cpu="3")
    )
    exporter = start_exporter().ready()

    assert_becomes(causes(exporter), {"pool_limit/batch/cannot_help": 3})
    assert_becomes(lambda: exporter.value("pending_pods_nodes_needed", node_pool="batch"), 3)
    [step] = explain(plane.kubeconfig, kube)["fixes"][0]["steps"]
    assert '"cpu":"12"' in step["command"]

    paste(plane, step["command"])
    assert_becomes(causes(exporter), {"awaiting_node/batch/scaling_up": 3})

    custom.create(a.node_claim("batch-a", a.condition("Launched", "Unknown", "LaunchFailed", "over quota")))
    assert_becomes(causes(exporter), {"pool_not_ready/batch/cannot_help": 3})


def test_the_status_is_read_by_name_where_that_is_allowed(plane, kube, account, start_exporter):
    path, flag = f"/api/v1/namespaces/{kube.namespace}/configmaps", "--cluster-autoscaler-status"
    status = a.status_config_map(
        a.node_group("gpu", 0, 3, "Backoff", error="no stock"), namespace=kube.namespace
    )
    kube.request("POST", path, status)
    kube.request("POST", path, status | {"metadata": {"name": "another"}})
    kube.create(o.node("other"), o.deployment("stuck", 1, nodeSelector={GROUP: "gpu"}))
    wait_for(lambda: any(pod["status"].get("conditions") for pod in kube.list("Pod")))
    named = flag, f"{kube.namespace}/cluster-autoscaler-status"
    account.may_read()
    allowed, forbidden = start_exporter(*named), start_exporter(*named, kubeconfig=account.kubeconfig())

    assert_becomes(causes(allowed.ready()), {"pool_not_ready/gpu/cannot_help": 1})
    assert_becomes(causes(forbidden.ready()), {f"no_matching_node/{GROUP}/none": 1})
    assert forbidden.fresh()
    assert "configmap" not in json.dumps(forbidden.logs()).lower()

    dump = run_command("dump", "--kubeconfig", plane.kubeconfig, *named).stdout
    assert dump.count('"ConfigMap"') == 1
    assert "no stock" in run_command("explain", "deployment/stuck", "--dump", "-", stdin=dump).stdout
