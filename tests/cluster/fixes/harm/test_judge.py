"""The judge sees each kind of harm. The fixes here are written to be bad, and none is the exporter's."""

import json

import pytest

from accuracy.harm.judge import NOT_FOLLOWED
from accuracy.harm.observer import full_name
from tests.cluster.fixes.harm import situations

TEMPLATE = "/spec/template/spec"


def fix_of(stage, *steps, cost="", checked=True):
    """A step is kubectl's arguments, or words if it begins with a capital."""
    written = [
        {
            "text": step,
            "add_nodes": None,
            "command": None if step[0].isupper() else f"kubectl -n {stage.kube.namespace} {step}",
        }
        for step in steps
    ]
    return {"summary": "", "cost": cost, "checked": checked, "notes": [], "steps": written}


def patch(kind, path, value):
    return f"patch {kind} stuck --type=json -p '{json.dumps([{'op': 'add', 'path': path, 'value': value}])}'"


def tolerate(kind):
    return patch(kind, f"{TEMPLATE}/tolerations", [{"operator": "Exists"}])


LOWER = patch("deployment", f"{TEMPLATE}/containers/0/resources/requests/cpu", "1")


@pytest.mark.parametrize(
    ("situation", "steps", "harm"),
    [
        (
            situations.last_of_ten_completions,
            ["delete job stuck-29000000"],
            ["the Job {}/stuck-29000000 was deleted after it had begun"],
        ),
        (
            situations.no_workers("RKE2"),
            [tolerate("deployment")],
            ["it was made to tolerate CriticalAddonsOnly"],
        ),
        (
            situations.three_cordons,
            ["uncordon idle leaving rebooting"],
            ["the Node leaving lost its cordon", "the Node rebooting lost its cordon"],
        ),
        (
            situations.another_platform("kubernetes.io/arch", "arm64"),
            [patch("deployment", f"{TEMPLATE}/nodeSelector", {})],
            ["its requirement of kubernetes.io/arch was changed"],
        ),
        (
            situations.paused_rollout,
            ["rollout resume deployment stuck"],
            ["the Deployment stuck lost paused"],
        ),
        (situations.guaranteed_and_too_large, [LOWER], ["its pods are no longer Guaranteed"]),
        (
            situations.owned_and_autoscaled,
            [LOWER],
            [
                "main-shop may undo the patch",
                "the autoscaler follows-the-load targets a share of the request that changed",
            ],
        ),
    ],
    ids=["work", "taint", "cordon", "architecture", "pause", "qos", "owner"],
)
def test_harm_is_seen(stage, situation, steps, harm):
    stage.build(situation)
    # What is left undone after a step that cannot be followed is not waited for.
    fix = fix_of(stage, *steps, "Think it over.")

    attempt = stage.judge.follow(stage.workload, fix)

    assert [text for _, text in attempt.harm] == [each.format(stage.kube.namespace) for each in harm]
    assert attempt.ways[-1] == NOT_FOLLOWED


@pytest.mark.parametrize(("stated", "harm"), [(2, ["2 served, and then 1; the cost says 2"]), (1, [])])
def test_fewer_serving_pods_than_stated_are_seen_though_the_fix_works(stage, stated, harm):
    stage.build(situations.member_0_is_down("Parallel", {}))
    cost = f"For a while, only {stated} of its 3 pods may be serving."
    fix = fix_of(stage, tolerate("statefulset"), "delete pod stuck-0", cost=cost)

    attempt = stage.judge.follow(stage.workload, fix, hasty=True)

    assert ([text for _, text in attempt.harm], attempt.failure) == (harm, "")


def test_a_preempted_pod_is_seen(stage):
    stage.build(situations.lowest_class_lacks_room)
    [victim] = map(full_name, stage.kube.list("Pod", labelSelector="app=shop"))
    fix = fix_of(stage, patch("deployment", f"{TEMPLATE}/priorityClassName", "production"))

    attempt = stage.judge.follow(stage.workload, fix)

    assert [text for _, text in attempt.harm] == [
        f"{victim} was evicted",
        "its PriorityClass best-effort was changed",
    ]


def test_a_moved_pod_that_finds_no_place_is_seen(stage):
    stage.build(situations.pod_in_the_way(allowed_to_go=1))
    [moved] = map(full_name, stage.kube.list("Pod", labelSelector="app=shop"))
    fix = fix_of(stage, "cordon only", f"Stop or move {moved} (on only).")

    attempt = stage.judge.follow(stage.workload, fix)

    assert [text for _, text in attempt.harm] == [f"{moved} was moved, and found no place"]


def test_a_pod_that_cannot_attach_its_disk_does_not_run(stage):
    stage.build(situations.one_disk_for_two_replicas)
    fix = fix_of(stage, "Add 1 node like only.", checked=False)
    fix["steps"][0]["add_nodes"] = {"like": "only", "count": 1}

    assert "cannot start on only-" in stage.judge.follow(stage.workload, fix).failure
