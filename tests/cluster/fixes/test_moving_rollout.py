"""A snapshot takes several requests, and a rollout goes on between them."""

import json

import pytest

from lab import kubelet
from lab import objects as o
from lab.exporter import run_command
from lab.processes import wait_for
from lab.proxy import Proxy
from lab.scenario import create_quota, roll_out


def pods(kube):
    return {each["metadata"]["name"]: each for each in kube.list("Pod")}


def stop_the_old_pod(kube):
    [name] = wait_for(lambda: [n for n, pod in pods(kube).items() if "deletionTimestamp" in pod["metadata"]])
    kube.request("DELETE", kube.path("Pod", name), {"gracePeriodSeconds": 0})


def await_a_new_pod(kube, *known):
    def is_pending(pod):
        return pod["status"]["phase"] == "Pending" and pod["status"].get("conditions")

    [name] = wait_for(lambda: [n for n, pod in pods(kube).items() if n not in known and is_pending(pod)])
    return name


def await_its_node(kube, name):
    wait_for(lambda: kube.node_of(name))


def explain_while(plane, kube, workload, roll_on):
    """`roll_on` runs once the workload's own pods have been read, and before the nodes' are."""

    def before_forwarding(request):
        if request.path == "/api/v1/pods" and "spec.nodeName!=" in request.query["fieldSelector"]:
            roll_on()

    with Proxy(plane) as proxy:
        proxy.before_forwarding = before_forwarding
        flags = "--kubeconfig", proxy.kubeconfig, "-n", kube.namespace, "-o", "json"
        return json.loads(run_command("explain", workload, *flags).stdout)


@pytest.mark.parametrize("gets_its_node", [False, True])
def test_a_pod_that_is_made_during_the_reads_is_not_in_its_own_workloads_way(plane, kube, gets_its_node):
    deployment = o.deployment("web", 2, affinity=o.apart_from("web"))
    deployment["spec"]["strategy"] = {"rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}}
    kube.create(*o.nodes("web", 2))
    roll_out(kube, deployment)
    first, later = await_a_new_pod(kube), []

    def roll_on():
        stop_the_old_pod(kube)
        await_its_node(kube, first)
        kubelet.start(kube, first)
        later.append(await_a_new_pod(kube, first))
        if gets_its_node:
            stop_the_old_pod(kube)
            await_its_node(kube, later[0])

    answer = explain_while(plane, kube, "deployment/web", roll_on)

    assert (len(later), answer["state"], answer["fixes"]) == (1, "recovering", [])


def test_a_pod_that_is_made_during_the_reads_is_not_charged_to_the_quota_twice(plane, kube):
    create_quota(kube, {"pods": "2"})
    kube.create(o.node("only"), o.stateful_set("db", 2))
    await_its_node(kube, await_a_new_pod(kube))

    def roll_on():
        kubelet.start(kube, "db-0")
        await_a_new_pod(kube)

    answer = explain_while(plane, kube, "statefulset/db", roll_on)

    assert (kube.exists("Pod", "db-1"), answer["state"], answer["fixes"]) == (True, "recovering", [])
