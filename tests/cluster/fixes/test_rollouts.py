"""Rollouts that wait for what their own old pods hold."""

import pytest

from lab import objects as o
from lab.fixes import is_placed
from lab.processes import wait_for
from lab.scenario import bring_up, roll_out, waiting_container
from tests.cluster.fixes.stuck import blocker_text, commands, start_what_is_bound, summaries

ONE_AT_A_TIME = "Let the rollout stop an old pod first, with maxUnavailable: 1."


@pytest.mark.parametrize("alternative", [0, 1])
@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ({"affinity": o.apart_from("stuck")}, "pod_anti_affinity"),
        ({"cpu": "3"}, "insufficient"),
        ({"port": 8080}, "host_port"),
    ],
    ids=["anti-affinity", "room", "port"],
)
def test_a_surge_that_has_no_place(kube, stuck, spec, cause, alternative):
    kube.create(*o.nodes("web", 3))
    roll_out(kube, o.deployment("stuck", 3, **spec))

    answer = stuck.answer("Deployment", cause)

    assert summaries(answer)[:2] == ["Add 1 node like web-0.", ONE_AT_A_TIME]
    assert "only 2 of its 3 pods may be serving" in answer["fixes"][1]["cost"]
    assert stuck.is_placed_by(answer["fixes"][alternative])


def test_a_rollout_setting_is_no_fix_for_too_many_replicas(kube, stuck):
    kube.create(*o.nodes("web", 3), o.deployment("stuck", 5, affinity=o.apart_from("stuck")))
    start_what_is_bound(kube, 3)

    answer = stuck.answer("Deployment", "pod_anti_affinity", pods=2)

    assert answer["fixes"][0]["steps"][0]["add_nodes"] == {"like": "web-0", "count": 2}
    # The pods that run have the old rule, and would repel the new ones.
    assert summaries(answer)[1].endswith("a preference; roll out with the Recreate strategy.")
    assert stuck.is_placed_by(answer["fixes"][1])


def test_more_replicas_than_zones(kube, stuck):
    kube.create(*o.nodes("a", 2, zone="a"), *o.nodes("b", 2, zone="b"))
    kube.create(o.deployment("stuck", 3, affinity=o.apart_from("stuck", o.ZONE)))
    start_what_is_bound(kube, 2)

    answer = stuck.answer("Deployment", "pod_anti_affinity")

    assert summaries(answer)[0].startswith(f"Keep it apart by {o.HOSTNAME}, not by {o.ZONE}")
    assert stuck.is_placed_by(answer["fixes"][0])


def test_a_correction_that_restores_the_serving_template_needs_no_room(kube, stuck):
    kube.create(*o.nodes("web", 3))
    bring_up(kube, o.deployment("stuck", 3, pool="web", affinity=o.apart_from("stuck")))
    kube.patch("Deployment", "stuck", {"spec": {"template": {"spec": {"nodeSelector": {o.POOL: "wbe"}}}}})

    [fix, *_] = stuck.answer("Deployment", "no_matching_node")["fixes"]

    assert (len(fix["steps"]), fix["cost"]) == (1, "Nothing is given up.")
    assert stuck.is_placed_by(fix)


def test_a_daemonsets_surge_for_a_port_that_its_old_pod_holds(kube, stuck):
    kube.create(*o.nodes("web", 2))
    agent = o.daemon_set("stuck", port=9100)
    agent["spec"]["updateStrategy"] = {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}
    roll_out(kube, agent)

    answer = stuck.answer("DaemonSet", "host_port")

    assert "maxSurge: 0" in summaries(answer)[0]
    assert stuck.is_placed_by(answer["fixes"][0])


def test_the_serving_pods_disk_on_another_node(kube, stuck):
    kube.create(*o.nodes("web", 2), *o.volume_with_claim("disk"))
    bring_up(kube, o.deployment("stuck", 1, claim="disk", cpu="3"))
    [old] = kube.list("Pod")
    kube.patch("Deployment", "stuck", {"spec": {"template": {"metadata": {"annotations": {"release": "2"}}}}})
    [new] = wait_for(lambda: kube.list("Pod", fieldSelector="status.phase=Pending,spec.nodeName!="))
    waiting = [waiting_container("ContainerCreating")]
    new = kube.set_status("Pod", new["metadata"]["name"], containerStatuses=waiting)
    error = f'Multi-Attach error for volume "disk" Volume is already used by pod(s) {old["metadata"]["name"]}'
    kube.create(o.event(new, "FailedAttachVolume", error, source="attachdetach-controller"))

    answer = stuck.answer("Deployment", "volume_mount")

    assert summaries(answer)[0] == "Roll out with the Recreate strategy."
    assert "detach" not in str(answer["fixes"]) + answer["next_step"]
    assert stuck.is_placed_by(answer["fixes"][0])
    assert kube.get("Deployment", "stuck")["spec"]["strategy"] == {"type": "Recreate"}


def test_the_serving_pods_claim_for_one_pod(kube, stuck):
    kube.create(*o.nodes("web", 2), *o.volume_with_claim("disk", mode="ReadWriteOncePod"))
    roll_out(kube, o.deployment("stuck", 1, claim="disk"))

    answer = stuck.answer("Deployment", "claim_in_use")

    assert "its own replica" in blocker_text(answer)
    assert summaries(answer) == ["Roll out with the Recreate strategy."]
    assert stuck.is_placed_by(answer["fixes"][0])


def test_a_statefulset_keeps_its_stuck_pod_though_its_template_is_corrected(kube, stuck):
    kube.create(*o.nodes("web", 2), o.stateful_set("stuck", 2, pool="wbe"))
    wait_for(lambda: kube.exists("Pod", "stuck-0"))
    kube.patch("StatefulSet", "stuck", {"spec": {"template": {"spec": {"nodeSelector": {o.POOL: "web"}}}}})

    answer = stuck.answer("StatefulSet", "no_matching_node")

    [command] = commands(answer)
    assert command.endswith(f" -n {kube.namespace} delete pod stuck-0 --ignore-not-found")
    assert not is_placed(kube, "StatefulSet", "stuck")
    assert stuck.is_placed_by(answer["fixes"][0])


def test_only_a_person_resumes_a_paused_deployment(kube, stuck):
    kube.create(*o.nodes("web", 1), o.deployment("stuck", 1, pool="wbe"))
    wait_for(lambda: kube.list("Pod"))
    kube.patch("Deployment", "stuck", {"spec": {"paused": True}})

    answer = stuck.answer("Deployment", "no_matching_node")

    [patch, resume] = answer["fixes"][0]["steps"]
    assert (bool(patch["command"]), resume["command"], answer["fixes"][0]["checked"]) == (True, None, False)
    assert "Somebody has paused the rollout" in resume["text"]
