"""What a fix must never say, and whose objects it must leave alone."""

import pytest

from lab import objects as o
from lab.processes import wait_for
from tests.cluster.fixes.stuck import commands, summaries


@pytest.mark.parametrize(("taint", "cause"), [(o.UNREACHABLE, "not_ready"), (o.CONTROL_PLANE, "untolerated")])
def test_a_dead_nodes_taint_and_the_control_planes_are_not_tolerated(kube, stuck, taint, cause):
    kube.create(o.node("only", taints=[taint]), o.deployment("stuck", 1))

    answer = stuck.answer("Deployment", cause)

    assert answer["fixes"]
    assert "olerat" not in str(summaries(answer) + commands(answer))


def test_a_pod_that_asks_for_the_control_plane_may_tolerate_it(kube, stuck):
    kube.create(o.node("master", labels={o.CONTROL_PLANE: ""}, taints=[o.CONTROL_PLANE]), o.node("worker"))
    kube.create(o.deployment("stuck", 1, nodeSelector={o.CONTROL_PLANE: ""}, tolerations=o.tolerate("spot")))

    assert stuck.is_placed_by(stuck.answer("Deployment", "untolerated")["fixes"][0])
    tolerations = kube.get("Deployment", "stuck")["spec"]["template"]["spec"]["tolerations"]
    assert [each["key"] for each in tolerations] == ["spot", o.CONTROL_PLANE]


def owned_by_an_operator(workload):
    owner = {"apiVersion": "example.com/v1", "kind": "Database", "name": "db", "uid": "1", "controller": True}
    workload["metadata"]["ownerReferences"] = [owner]
    return workload


@pytest.mark.parametrize(
    ("workload", "words"),
    [
        (o.pod("stuck", pool="wbe"), "A bare pod is immutable"),
        (owned_by_an_operator(o.stateful_set("stuck", 1, pool="wbe")), "belongs to the Database db"),
    ],
    ids=["pod", "operator"],
)
def test_what_no_patch_can_change_gets_words_and_no_command(kube, stuck, workload, words):
    kube.create(*o.nodes("web", 1), workload)

    answer = stuck.answer(workload["kind"], "no_matching_node")

    assert summaries(answer)[0] == f"Correct {o.POOL}=wbe to {o.POOL}=web."
    assert words in answer["fixes"][0]["steps"][0]["text"]
    assert commands(answer) == []


def test_a_cronjob_runs_again_from_its_corrected_template(plane, kube, stuck):
    kube.create(*o.nodes("web", 1), o.cron_job("stuck", pool="wbe"))
    plane.kubectl("-n", kube.namespace, "create", "job", "by-hand", "--from=cronjob/stuck")

    answer = stuck.answer("CronJob", "no_matching_node")

    assert "GitOps" in answer["fixes"][0]["steps"][0]["text"]
    assert stuck.is_placed_by(answer["fixes"][0])


def test_a_volume_out_of_reach_is_never_deleted_by_a_command(kube, stuck):
    kube.create(o.node("a", zone="a"), *o.volume_with_claim("data", o.expression(o.ZONE, "In", "gone")))
    wait_for(lambda: kube.get("PersistentVolumeClaim", "data")["status"]["phase"] == "Bound")
    kube.create(o.deployment("stuck", 1, claim="data"))

    answer = stuck.answer("Deployment", "volume_node_affinity")

    assert (commands(answer), [fix["checked"] for fix in answer["fixes"]]) == ([], [False])


def test_a_patch_repeats_nothing_of_the_template(kube, stuck):
    container = o.container(cpu="8") | {"env": [{"name": "PASSWORD", "value": "hunter2"}]}
    tolerations = [{"key": "team", "value": "hunter2"}]
    kube.create(o.node("only", taints=["team=hunter2", "tier=hunter2"]))
    kube.create(o.deployment("stuck", 1, containers=[container], tolerations=tolerations))

    answer = stuck.answer("Deployment", "untolerated")

    assert "hunter2" not in str(answer)
    assert stuck.is_placed_by(answer["fixes"][0])
    assert "hunter2" in str(kube.list("Pod")[0]["spec"]["containers"])
