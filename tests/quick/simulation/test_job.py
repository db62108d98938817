"""How many pods a Job runs, and what may be changed of them."""

import pytest

from lab import objects as o
from tests.quick.fixes import cluster as c

FULL = [*o.nodes("web", 1), c.running("other", "web-0", cpu="4", restartPolicy="Never")]
TAINTED = o.nodes("web", 1, taints=["gpu"])


@pytest.mark.parametrize(
    ("completions", "succeeded", "count"),
    [(None, 0, "3 nodes"), (9, 0, "3 nodes"), (2, 0, "2 nodes"), (9, 7, "2 nodes"), (None, 1, "1 node")],
)
def test_a_job_wants_its_parallelism_or_the_completions_that_are_left(completions, succeeded, count):
    top, pod = c.job([None], completions=completions, status={"succeeded": succeeded}, cpu="4")
    top["spec"]["parallelism"] = 3

    assert c.summaries(c.explain(FULL, top, pod))[0] == f"Add {count} like web-0."


@pytest.mark.parametrize(("completions", "is_checked"), [(2, True), (3, False)])
def test_later_pods_must_be_admitted_too(completions, is_checked):
    workload = c.job(
        [None], completions=completions, status={"succeeded": 1}, cpu="4", serviceAccountName="gone"
    )

    assert c.explain(FULL, workload)["fixes"][0]["checked"] == is_checked


def test_the_copy_is_refused_once_the_job_has_begun_and_loses_its_generated_labels():
    top, pod = c.job([None])

    [only] = c.explain(TAINTED, c.marked(top, labels={"job-name": "stuck"}), pod)["fixes"]

    assert c.edits(only)[:-1] == [
        ("test", "/status/succeeded", None),
        ("test", "/status/failed", None),
        ("test", "/status/ready", None),
        ("replace", "/metadata/name", "stuck-job-s"),
        ("remove", "/spec/selector"),
        ("remove", "/metadata/labels"),
        ("remove", "/spec/template/metadata/labels/job-name"),
    ]
    assert only["steps"][1]["text"] == "Only once the copy exists, delete stuck. None of its pods has begun."
    assert "The Job gets a new name." in only["cost"]


def test_a_manual_selector_is_kept_in_the_copy():
    top, pod = c.job([None])
    top["spec"]["manualSelector"] = True

    [only] = c.explain(TAINTED, top, pod)["fixes"]

    assert "remove" not in [edit[0] for edit in c.edits(only)]


def test_a_copy_that_crosses_a_guard_is_left_to_a_person_with_the_deletion():
    node = o.node("arm", labels={"kubernetes.io/arch": "arm64"})

    drop = c.fix(c.explain(node, c.job([None], nodeSelector={"kubernetes.io/arch": "amd64"})), "Drop")

    assert c.verbs(drop) == ["words", "words"]
    assert "create a copy under a new name" in drop["steps"][0]["text"]


@pytest.mark.parametrize("status", [{"failed": 1}, {"ready": 1}, {"active": 3}])
def test_all_waiting_pods_of_a_job_that_has_begun_share_one_patch(status):
    [only] = c.explain(TAINTED, c.job([None, None], status=status))["fixes"]

    assert c.commands(only)[0].startswith("kubectl -n shop patch pod stuck-0 stuck-1 --type=json")
    assert only["steps"][0]["text"].endswith("This changes the waiting pods in place.")


def test_a_job_that_has_begun_gets_the_nodes_labelled_since_its_selector_is_fixed():
    workload = c.job([None], completions=2, status={"succeeded": 1}, nodeSelector={"fast": "yes"})

    assert c.checked(c.explain(o.nodes("web", 1), workload)) == ["Label web-0 with fast=yes."]


def test_a_cronjobs_begun_run_that_cannot_be_patched_is_left_to_wait():
    answer = c.explain(o.nodes("web", 1), c.cron_job([None], status={"failed": 1}, pool="wbe"))

    fix = c.fix(answer, "Correct")
    assert c.verbs(fix) == ["patch cronjob"]
    assert fix["notes"] == ["It helps only later runs. stuck-1 has begun, and is left to wait."]


def test_one_run_takes_the_place_of_all_that_wait():
    top, *first = c.cron_job([None])
    second = c.job([None], name="stuck-2", owner=top)

    [only] = c.explain(TAINTED, top, first, second)["fixes"]

    assert c.commands(only)[1:] == [
        "kubectl -n shop create job stuck-2-job-s --from=cronjob/stuck",
        "kubectl -n shop delete job stuck-1 stuck-2",
    ]
    assert only["cost"].endswith("One run takes the place of the 2 that wait.")
    assert only["steps"][2]["text"].endswith("None of their pods has begun.")


@pytest.mark.parametrize(
    ("policy", "cost"),
    [
        ("Allow", "It runs beside a run that has begun, as the waiting one would have."),
        ("Forbid", "Its concurrencyPolicy is Forbid, so the work is left to its next scheduled run."),
    ],
)
def test_a_run_beside_one_that_has_begun(policy, cost):
    top, *waiting = c.cron_job([None], settings={"concurrencyPolicy": policy})
    begun = c.job(["web-0"], name="stuck-0", owner=top)

    assert c.explain(TAINTED, top, waiting, begun)["fixes"][0]["cost"].endswith(cost)


def test_a_run_of_an_older_template_is_run_again_without_an_edit():
    top, *waiting = c.cron_job([None], pool="wbe")
    top["spec"]["jobTemplate"]["spec"]["template"]["spec"]["nodeSelector"] = {o.POOL: "web"}

    [only] = c.explain(o.nodes("web", 1), top, waiting)["fixes"]

    assert (c.verbs(only), only["checked"]) == (["create job", "delete job"], True)


def test_a_quota_is_raised_for_every_pod_that_a_job_runs_at_once():
    message = "exceeded quota: budget, requested: pods=1, used: pods=1, limited: pods=1"

    answer = c.explain(
        o.nodes("web", 1), c.quota({"pods": "1"}, {"pods": "1"}), c.refused(c.job([None] * 3), message)
    )

    assert c.checked(answer) == ["Raise the quota budget to pods=4."]


@pytest.mark.parametrize(("status", "is_warned"), [({"succeeded": 1}, True), ({}, False)])
def test_advice_in_words_warns_against_deleting_a_job_that_has_begun(status, is_warned):
    lost = o.claim("data", "", volumeName="gone") | {"status": {"phase": "Lost"}}

    [only] = c.explain(o.nodes("web", 1), lost, c.job([None], completions=2, status=status, claim="data"))[
        "fixes"
    ]

    assert ("Its Job has begun" in only["steps"][0]["text"]) == is_warned


def test_a_pod_that_has_a_node_may_begin_at_any_moment():
    top, placed, waiting = c.job(["web-0", None], cpu="3")

    answer = c.explain(o.nodes("web", 1), top, placed | {"status": {"phase": "Pending"}}, waiting)

    assert not any("delete" in command for command in c.commands(*answer["fixes"]))
