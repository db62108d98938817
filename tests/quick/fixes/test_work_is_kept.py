"""No step deletes, repeats or overlaps work that has begun."""

import pytest

from lab import objects as o
from tests.quick.fixes import cluster as c

WEB = o.nodes("web", 1)
RESERVED = o.nodes("web", 1, taints=["reserved"])


def test_a_job_that_has_not_begun_is_copied_and_only_then_deleted():
    first = c.explain(WEB, c.job([None, None], pool="wbe"))["fixes"][0]

    copy, delete = c.commands(first)
    assert first["checked"]
    assert [call.split()[3] for call in copy.split(" | ")] == ["get", "patch", "create"]
    assert '{"op":"test","path":"/status/succeeded","value":null}' in copy
    assert delete == "kubectl -n shop delete job stuck"


def test_a_job_is_replaced_before_room_could_start_it():
    answer = c.explain(o.nodes("web", 1, cordoned=True), c.job([None], cpu="8"))

    assert c.verbs(answer["fixes"][0]) == ["get job", "delete job", "kubectl uncordon"]


@pytest.mark.parametrize("make", [c.job, c.cron_job])
@pytest.mark.parametrize(
    "begun",
    [
        {"nodes": [None], "status": {"succeeded": 9}},
        {"nodes": [None], "status": {"failed": 1}},
        {"nodes": ["web-0", None]},
    ],
)
def test_a_job_that_has_begun_is_never_deleted_or_run_again(make, begun):
    answer = c.explain(WEB, make(**begun, completions=10, pool="wbe"))

    assert all(fix["steps"] for fix in answer["fixes"])
    assert not any(" delete " in each or " create " in each for each in c.commands(*answer["fixes"]))
    assert c.checked(answer) == []


def test_the_last_pod_of_a_job_gains_its_toleration_in_place():
    first = c.explain(RESERVED, c.job([None], completions=10, status={"succeeded": 9}))["fixes"][0]

    assert (c.verbs(first), first["checked"]) == (["patch pod"], True)


def test_a_patch_of_one_pod_is_not_checked_while_more_are_to_come():
    first = c.explain(RESERVED, c.job([None], completions=10, status={"succeeded": 5}))["fixes"][0]

    assert c.verbs(first) == ["patch pod"]
    assert "later pods" in first["notes"][0]


@pytest.mark.parametrize(("generation", "verbs"), [(1, ["patch pod"]), (0, ["words"])])
def test_a_waiting_pod_is_resized_only_on_a_release_that_can(generation, verbs):
    top, pod = c.job([None], completions=2, status={"succeeded": 1}, cpu="5")

    assert c.verbs(c.explain(WEB, top, c.marked(pod, generation=generation))["fixes"][0]) == verbs


def test_a_cronjobs_begun_run_is_patched_and_so_is_its_next():
    first = c.explain(RESERVED, c.cron_job([None], completions=10, status={"succeeded": 9}))["fixes"][0]

    assert (c.verbs(first), first["checked"]) == (["patch cronjob", "patch pod"], True)


@pytest.mark.parametrize(
    ("settings", "active", "verbs"),
    [
        ({}, True, ["patch cronjob", "create job", "delete job"]),
        ({"concurrencyPolicy": "Forbid"}, False, ["patch cronjob", "create job", "delete job"]),
        ({"concurrencyPolicy": "Forbid"}, True, ["patch cronjob", "delete job"]),
        ({"suspend": True}, False, ["patch cronjob", "words", "words"]),
        ({"suspend": True, "concurrencyPolicy": "Forbid"}, True, ["patch cronjob", "words", "words"]),
    ],
)
def test_a_cronjob_runs_again_only_where_that_can_overlap_nothing(settings, active, verbs):
    assert (
        c.verbs(c.explain(WEB, c.cron_job([None], settings=settings, active=active, pool="wbe"))["fixes"][0])
        == verbs
    )


def test_another_jobs_pod_is_neither_moved_nor_preempted():
    busy = c.job(["web-0"], name="report", cpu="4")

    answer = c.explain(WEB, o.node("spare"), busy, c.daemon_set(on=["spare"], waiting=["web-0"], cpu="1"))

    assert "report" not in str(c.summaries(answer))
    assert "priorityClassName" not in str(c.summaries(answer))


def test_once_the_copy_exists_the_only_fix_is_to_delete_the_original():
    copy = c.job(["web-0"], name="stuck-job-s", cpu="3")

    [only] = c.explain(WEB, c.job([None], cpu="3"), copy)["fixes"]

    assert c.commands(only) == ["kubectl -n shop delete job stuck"]


@pytest.mark.parametrize("mark", ["helm.sh/hook", "argocd.argoproj.io/tracking-id"])
@pytest.mark.parametrize(
    ("nodes", "spec", "verbs"), [(WEB, {"pool": "wbe"}, ["words"]), (RESERVED, {}, ["patch pod"])]
)
def test_a_job_that_a_tool_would_make_again_is_not_copied(mark, nodes, spec, verbs):
    top, pod = c.job([None], **spec)

    assert c.verbs(c.explain(nodes, c.marked(top, annotations={mark: "x"}), pod)["fixes"][0]) == verbs


def test_a_copys_rules_select_its_own_pods():
    rule = {"labelSelector": {"matchLabels": {"job-name": "stuck"}}, "topologyKey": o.HOSTNAME}
    together = {"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [rule]}}

    first = c.explain(WEB, c.job([None, None], pool="wbe", affinity=together))["fixes"][0]

    assert ('matchLabels/job-name","value":"stuck-job-s"' in c.commands(first)[0], first["checked"]) == (
        True,
        True,
    )


def test_a_run_is_not_deleted_under_cover_of_an_edit_that_does_nothing():
    workload = c.cron_job([None], settings={"concurrencyPolicy": "Forbid"}, active=True, cpu="3")
    earlier = c.job(["web-0"], name="stuck-earlier", owner=workload[0], cpu="3")

    assert c.summaries(c.explain(WEB, workload, earlier)) == ["Add 1 node like web-0."]


def test_a_limit_range_is_widened_for_a_job_that_has_begun():
    bounds = c.limit_range("Container", max={"cpu": "1"}, default={"cpu": "1"})
    message = "maximum cpu usage per Container is 1, but limit is 2"
    workload = c.refused(c.job([None], completions=5, status={"succeeded": 2}, cpu="2"), message)

    assert c.checked(c.explain(WEB, bounds, workload)) == [
        "Widen the LimitRange bounds, to max.cpu=2, default.cpu=2."
    ]


@pytest.mark.parametrize("make", [c.job, c.cron_job])
def test_a_job_whose_running_pods_were_not_read_has_begun_all_the_same(make):
    *controllers, _, waiting = make(["web-0", None], status={"active": 2}, pool="wbe")

    answer = c.explain(WEB, controllers, waiting)

    assert not any(" delete " in each or " create " in each for each in c.commands(*answer["fixes"]))
