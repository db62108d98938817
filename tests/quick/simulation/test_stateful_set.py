"""A StatefulSet's order, and the revision that a member returns from."""

import pytest

from lab import objects as o
from tests.quick.fixes import cluster as c

WEB = o.nodes("web", 3)
TAINTED = o.nodes("web", 3, taints=["new"])


def rolling(**fields):
    return {"type": "RollingUpdate", "rollingUpdate": fields}


def corrected(workload):
    """Its template has been put right, and its pods are of the revision before."""
    top, *pods = workload
    top["spec"]["template"]["spec"]["nodeSelector"] = {o.POOL: "web"}
    top["status"]["updateRevision"] = "two"
    return [top, *pods]


def test_members_that_do_not_exist_yet_need_room_too():
    answer = c.explain(WEB[:1], c.stateful_set(["web-0", None], replicas=4, cpu="3"))

    assert c.summaries(answer)[0] == "Add 3 nodes like web-0."


@pytest.mark.parametrize(
    ("policy", "nodes", "strategy", "fits"),
    [
        ("Parallel", ["web-0", None], rolling(partition=0), True),
        ("Parallel", ["web-0", None], rolling(partition=1), True),
        ("Parallel", ["web-0", None], rolling(partition=2), False),
        ("Parallel", [None, None], rolling(partition=0), True),
        ("Parallel", ["web-0", None], {"type": "OnDelete"}, False),
        ("OrderedReady", ["web-0", None], rolling(partition=0), False),
    ],
)
def test_only_a_parallel_rollout_replaces_a_waiting_member(policy, nodes, strategy, fits):
    assert c.fits(WEB, corrected(c.stateful_set(nodes, policy=policy, strategy=strategy, pool="wbe"))) == fits


def test_without_a_rolling_update_the_partition_is_set_before_the_member_is_deleted():
    workload = corrected(c.stateful_set([None, "web-1"], strategy={"type": "RollingUpdate"}, pool="wbe"))

    first = c.explain(WEB, workload)["fixes"][0]

    assert first["summary"] == "Replace the waiting pods, which are of an older template."
    assert (c.verbs(first), first["checked"]) == (["patch statefulset", "delete pod"], True)
    assert c.edits(first) == [("add", "/spec/updateStrategy", rolling(partition=0))]


def test_under_on_delete_the_serving_members_stay():
    first = c.explain(TAINTED, c.stateful_set(["web-0", None], strategy={"type": "OnDelete"}))["fixes"][0]

    assert (c.verbs(first), first["checked"]) == (["patch statefulset", "delete pod"], True)
    assert ("replaced" in first["cost"], len(c.edits(first))) == (False, 1)


def test_a_held_rollout_goes_on_only_once_every_member_is_ready():
    first = c.explain(TAINTED, c.stateful_set([None, "web-1", "web-2"], policy="Parallel"))["fixes"][0]

    hold, release = c.patches(first)
    assert hold[-1]["value"] == {"type": "OnDelete"}
    assert "The same patch holds the rollout" in first["steps"][0]["text"]
    assert "{.status.readyReplicas}=3" in c.commands(first)[2]
    assert release == [
        {"op": "test", "path": "/status/readyReplicas", "value": 3},
        {"op": "add", "path": "/spec/updateStrategy", "value": rolling(partition=0)},
    ]


@pytest.mark.parametrize("start", [0, 5])
def test_a_partition_counts_from_the_first_ordinal_and_is_lowered_only_to_the_waiting_member(start):
    top, *pods = c.stateful_set(["web-0", None, None], policy="Parallel", strategy=rolling(partition=3))
    top["spec"]["ordinals"] = {"start": start}
    pods = [c.marked(pod, name=f"stuck-{start + n}") for n, pod in enumerate(pods)]

    first = c.explain(TAINTED, top, pods)["fixes"][0]

    assert c.verbs(first) == ["patch statefulset", "words"]
    assert first["steps"][1]["text"].startswith("Lower the partition to 1. Its partition of 3 holds")


@pytest.mark.parametrize(
    ("most", "notes"), [(1, []), (2, ["A StatefulSet's maxUnavailable is not modelled."])]
)
def test_max_unavailable_above_one(most, notes):
    workload = c.stateful_set(["web-0", None], strategy=rolling(partition=0, maxUnavailable=most))

    assert c.explain(TAINTED, workload)["fixes"][0]["notes"] == notes


def test_a_rollout_replaces_one_member_at_a_time():
    first = c.explain(TAINTED, c.stateful_set(["web-0", "web-1", None], policy="Parallel"))["fixes"][0]

    assert first["cost"].endswith("Its running pods are replaced.")


@pytest.mark.parametrize(
    ("strategy", "is_said"), [({"type": "RollingUpdate"}, True), (rolling(partition=0), False)]
)
def test_the_step_says_when_its_patch_also_sets_the_partition(strategy, is_said):
    first = c.explain(TAINTED, c.stateful_set([None], strategy=strategy))["fixes"][0]

    assert ("The same patch sets partition: 0" in first["steps"][0]["text"]) == is_said


def test_under_on_delete_a_parallel_set_does_not_replace_its_waiting_member_either():
    workload = c.stateful_set([None], policy="Parallel", strategy={"type": "OnDelete"})

    assert c.verbs(c.explain(TAINTED, workload)["fixes"][0]) == ["patch statefulset", "delete pod"]


@pytest.mark.parametrize("running", [[], ["web-0"]])
def test_without_a_rolling_update_a_member_above_the_old_ones_is_of_the_new_revision(running):
    workload = c.stateful_set([*running, None], strategy={"type": "RollingUpdate"}, pool="wbe")
    top, *pods, _ = corrected(workload)
    top["status"]["replicas"] = len(running)
    name = f"stuck-{len(running)}"
    message = f'create Pod {name} in StatefulSet stuck failed error: serviceaccount "app" not found'

    assert c.fits(WEB, c.refused([top], message), pods)
