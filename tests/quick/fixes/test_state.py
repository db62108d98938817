"""`recovering` while the pods will run with no change, and `stuck` once that has taken too long."""

import pytest

from lab import objects as o
from tests.quick.fixes import cluster as c

WEB = o.nodes("web", 1)
OVER_QUOTA = "exceeded quota: budget, requested: pods=1, used: pods=1, limited: pods=1"


def state_of(*objects):
    answer = c.explain(*objects)
    is_stuck = answer["state"] == "stuck"
    assert [bool(answer[name]) for name in ("fixes", "blockers", "awaited")] == [
        is_stuck,
        is_stuck,
        not is_stuck,
    ]
    return " ".join([answer["state"], *answer["awaited"]])


def short_of_cpu(pod):
    verdict = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}
    message = "0/1 nodes are available: 1 Insufficient cpu."
    return pod | {"status": {"phase": "Pending", "conditions": [verdict | {"message": message}]}}


@pytest.mark.parametrize(
    ("grace_ends", "state"), [(c.NOW, "recovering shop/stuck-old-0"), (c.EARLIER, "stuck")]
)
def test_an_old_pod_is_stopping(grace_ends, state):
    top, new_set, new, old_set, old = c.deployment([None], old=["web-0"], unavailable=1, cpu="3")
    old_set["spec"]["replicas"] = 0
    stopping = c.marked(old, deletionTimestamp=grace_ends)

    assert state_of(WEB, top, new_set, short_of_cpu(new), old_set, stopping).startswith(state)


def test_a_pod_that_outlasts_its_grace_period_is_what_to_look_at():
    stopping = c.marked(c.running("victim", "web-0", cpu="4"), deletionTimestamp=c.EARLIER)

    answer = c.explain(WEB, stopping, c.deployment([None], cpu="3"))

    assert c.summaries(answer)[0] == "Find out what keeps shop/victim (on web-0, terminating) from stopping."
    assert not answer["fixes"][0]["checked"]


def test_a_victim_is_leaving():
    *rest, pod = c.deployment([None], cpu="3")
    pod = short_of_cpu(pod)
    pod["status"]["nominatedNodeName"] = "web-0"
    victim = c.marked(c.running("victim", "web-0", cpu="4"), deletionTimestamp=c.NOW)

    assert state_of(WEB, victim, rest, pod).startswith(
        "recovering shop/victim (on web-0, terminating) must stop"
    )


def test_the_newest_revision_has_its_node_while_an_old_pod_still_waits():
    top, new_set, new, *old = c.deployment(["web-0"], old=[None], was={"pool": "wbe"}, pool="web")

    assert state_of(WEB, top, new_set, new | {"status": {"phase": "Pending"}}, old) == (
        "recovering 1 pod must start, on web-0. Its rollout is to replace 1 pod of an older revision."
    )


@pytest.mark.parametrize(
    ("hard", "state"), [("2", "recovering Its pods would now be admitted"), ("1", "stuck")]
)
def test_a_quota_has_room_again(hard, state):
    workload = c.refused(c.deployment([None]), OVER_QUOTA)

    assert state_of(WEB, c.quota({"pods": hard}, {"pods": "1"}), workload).startswith(state)


def test_a_controller_that_should_have_tried_again_by_now():
    *workload, event = c.refused(c.deployment([None]), OVER_QUOTA)
    long_ago = dict.fromkeys(("firstTimestamp", "lastTimestamp"), "2026-01-01T11:40:00Z")
    objects = [c.marked(each, creationTimestamp=c.EARLIER) for each in (*WEB, *workload, event | long_ago)]

    assert state_of(objects, c.quota({"pods": "2"}, {"pods": "1"})) == "stuck"


@pytest.mark.parametrize(
    ("created", "state"), [(c.NOW, "recovering The scheduler is to place"), (c.EARLIER, "stuck")]
)
def test_a_pod_that_fits_and_is_not_placed(created, state):
    *rest, pod = c.deployment([None], cpu="3")
    objects = [c.marked(each, creationTimestamp=created) for each in (*WEB, *rest, short_of_cpu(pod))]

    assert state_of(objects).startswith(state)


def test_a_statefulset_does_not_recover_by_a_new_template_alone():
    top, pod = c.stateful_set([None], pool="wbe")
    top["spec"]["template"]["spec"]["nodeSelector"] = {o.POOL: "web"}
    top["status"]["updateRevision"] = "two"

    assert state_of(WEB, top, pod) == "stuck"
    assert c.verbs(c.explain(WEB, top, pod)["fixes"][0]) == ["delete pod"]


def test_a_refusal_that_is_still_counted_when_the_pods_exist():
    *_, event = c.refused(c.deployment([None]), OVER_QUOTA)
    top, replica_set, pod = c.deployment(["web-0"])
    replica_set["status"] = {
        "conditions": [{"type": "ReplicaFailure", "status": "True", "lastTransitionTime": c.NOW}]
    }

    state = state_of(WEB, c.quota({"pods": "1"}, {"pods": "1"}), top, replica_set, pod, event)

    assert state == "recovering Its pods are running, and the count is about to follow."


def test_a_service_account_exists_now_whatever_webhooks_there_are():
    rule = {"apiGroups": [""], "operations": ["CREATE"], "resources": ["pods"]}
    webhook = c.named(
        "MutatingWebhookConfiguration", "w", webhooks=[{"name": "w.example.com", "rules": [rule]}]
    )
    workload = c.refused(c.deployment([None], serviceAccountName="app"), 'serviceaccount "app" not found')

    assert state_of(WEB, webhook, workload) == "stuck"
    assert state_of(WEB, webhook, workload, c.named("ServiceAccount", "app")).startswith("recovering")
