"""What is remembered of workloads that are no longer pending, and which names lead to them."""

import pytest

from exporter.diagnosis.find_workload import named_after, near_matches
from exporter.model import causes
from exporter.model.references import Reference, Workload
from exporter.model.target import Target
from exporter.server.history.recoveries import KEPT_FOR, MOST_KEPT, Recoveries
from tests.quick.fixes import cluster as c
from tests.quick.server.test_history import case
from tests.situations import volcano as v
from tests.situations.counted import results_of, results_of_cases

WEB = ("shop", "deployment", "web")


def wait(recoveries, name, found, began, ended):
    for cause in found:
        recoveries.note(results_of_cases([case("a", began, Workload("deployment", name), cause)], began))
    recoveries.note(results_of_cases([], ended, changed=[("shop", "deployment", name)]))


def test_it_remembers_the_trouble_and_not_the_start_that_followed_for_an_hour():
    recoveries = Recoveries(())
    wait(
        recoveries, "web", [causes.WAITING, causes.UNTOLERATED, causes.INSUFFICIENT, causes.CREATING], 10, 70
    )
    wait(recoveries, "web", [causes.CREATING], 80, 90)

    found = recoveries.recent(70 + KEPT_FOR - 1)[WEB]

    assert [finding.cause for finding in found.findings] == [causes.UNTOLERATED, causes.INSUFFICIENT]
    assert (found.since, found.until, found.placed) == (10, 70, True)
    assert recoveries.recent(90 + KEPT_FOR) == {}


@pytest.mark.parametrize(
    ("cause", "is_kept"), [(causes.CREATING, True), (causes.QUEUED, True), (causes.INSUFFICIENT, False)]
)
def test_it_is_bounded_and_ordinary_starts_push_out_no_recovery(cause, is_kept):
    recoveries = Recoveries(())
    wait(recoveries, "web", [causes.INSUFFICIENT], 0, 1)

    for number in range(MOST_KEPT + 10):
        wait(recoveries, f"other-{number}", [cause], 1, 2)

    assert (WEB in recoveries.recent(3), len(recoveries.recent(3))) == (is_kept, MOST_KEPT + is_kept)


@pytest.mark.parametrize(
    ("workload", "owner", "expected"),
    [
        (("barepod", "a"), None, True),
        (("barepod", "generated"), None, False),
        (("statefulset", "db"), ("apps/v1", "StatefulSet", "db"), True),
        (("statefulset", "db"), ("apps.kruise.io/v1beta1", "StatefulSet", "db"), False),
        (("cronjob", "nightly"), ("batch/v1", "Job", "nightly-1"), True),
        (("job", "named-by-a-label"), ("batch/v1", "Job", "run-1"), False),
    ],
)
def test_only_an_object_of_the_workloads_own_name_can_be_found_deleted(workload, owner, expected):
    recoveries, stuck = Recoveries(()), case("a", 0, Workload(*workload))
    pod = stuck.pod._replace(owner=owner and Reference(owner[0], owner[1], "shop", owner[2]))
    recoveries.note(results_of_cases([stuck._replace(pod=pod)]))
    recoveries.note(results_of_cases([], changed=[("shop", *workload)]))

    assert recoveries.recent(0)["shop", *workload].names_an_object == expected


@pytest.mark.parametrize(("name", "workload"), [("a", ("job", "a")), ("a-29454480", ("cronjob", "a"))])
def test_volcanos_job_or_cron_job_is_not_looked_up_among_kubernetes_own(name, workload):
    recoveries = Recoveries(())
    recoveries.note(results_of(c.dump_of(v.pod_group(name=name))))
    recoveries.note(results_of_cases([], changed=[("shop", *workload)]))

    assert not recoveries.recent(0)["shop", *workload].names_an_object


@pytest.mark.parametrize(("bound_at", "placed"), [(10, False), (50, True)])
def test_a_pod_that_was_stuck_on_its_node_from_the_start_does_not_count_as_placed(bound_at, placed):
    recoveries, later = Recoveries(()), case("b", bound_at, cause=causes.CREATING)
    recoveries.note(results_of_cases([case("a", 10, cause=causes.IMAGE_PULL)]))
    recoveries.note(results_of_cases([later._replace(pod=later.pod._replace(node="n"))]))
    recoveries.note(results_of_cases([], 60, changed=[WEB]))

    assert recoveries.recent(60)[WEB].placed == placed


WORKLOADS = [WEB, ("shop", "statefulset", "db"), ("shop", "cronjob", "Nightly"), ("shop", "barepod", "cache")]


@pytest.mark.parametrize(
    ("kind", "name", "workload"),
    [
        *(
            ("pod", "web-586d6bd45b-g29kd", "web"),
            ("replicaset", "web-586d6bd45b", "web"),
            ("", "db-12", "db"),
        ),
        *(("job", "nightly-29000000", "Nightly"), ("pod", "nightly-29000000-3-x7k9q", "Nightly")),
        *(("pod", "web-api-586d6bd45b-g29kd", None), ("", "web-2", None), ("pod", "cache-1", None)),
        *(("deployment", "db-1", None), ("job", "web-586d6bd45b", None), ("pod", "web-worker-g29kd", None)),
    ],
)
def test_a_generated_name_leads_only_to_the_workload_that_would_make_it(kind, name, workload):
    assert [key[2] for key in named_after(Target(name, kind, "shop"), WORKLOADS)] == [workload] * bool(
        workload
    )
    assert named_after(Target(name, kind, "other"), WORKLOADS) == []


def test_near_matches_are_few_and_the_likeliest_comes_first():
    many = [(f"team-{number}", "deployment", "checkout") for number in range(100)]
    names = [*many, *WORKLOADS, ("shop", "deployment", "checkout"), ("shop", "job", "checkout-migration")]

    found = near_matches(Target("chekout", "", "shop"), names)

    assert (found[0], len(found)) == (("shop", "deployment", "checkout"), 5)
    assert near_matches(Target("migration", "", "shop"), names) == [names[-1]]
    assert near_matches(Target("zebra", "", "shop"), names) == []
