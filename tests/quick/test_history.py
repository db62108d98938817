"""Inherited clocks and the log of trouble, at times that a test cannot wait for."""

import gc

import pytest
from structlog.testing import capture_logs

from exporter.diagnose import causes
from exporter.diagnose.case import Case, Labels
from exporter.diagnose.census import Census
from exporter.diagnose.diagnosis import Blocker, Diagnosis
from exporter.diagnose.evidence import Reported
from exporter.history.clocks import Clocks
from exporter.history.journal import Journal
from exporter.history.waits import Waits
from exporter.publish.series import workload_series
from exporter.snapshot import Snapshot
from exporter.values import Cluster, Pod, Workload

WEB = Workload("deployment", "web")


def case(name, created, workload=WEB, cause=causes.INSUFFICIENT):
    pod = Pod(name, "shop", name, workload, created, created)
    labels = Labels("shop", *workload, "", cause.reason, cause.name, "", "", "none")
    return Case(labels, Diagnosis((Blocker(cause, Reported()),)), created, pod=pod)


def groups_of(cases):
    return Census(Cluster({}), cases).groups()


@pytest.mark.parametrize(
    ("heir", "since"),
    [
        (case("b", 1060), 100),
        (case("b", 995), 100),
        (case("b", 1200), 1200),
        (case("b", 100), 100),
        (case("b", 500), 500),
        (case("b", 1001, Workload("deployment", "other")), 1001),
        (case("b", 1001, cause=causes.SCHEDULING_GATE), 1001),
    ],
    ids=["a minute later", "a rollout", "too late", "a twin", "an old sibling", "another workload", "held"],
)
def test_who_inherits(heir, since):
    clocks, first = Clocks(), case("a", 100)
    clocks.timed(first)
    clocks.deleted(first.pod, 1000)

    assert [clocks.timed(heir).since for _ in range(2)] == [since, since]


def test_a_clock_goes_down_the_line_to_one_pod_at_a_time():
    clocks, last = Clocks(), case("0", 100)
    clocks.timed(last)
    for moment in range(400, 4000, 300):
        clocks.deleted(last.pod, moment)
        last = case(str(moment), moment)
        assert clocks.timed(last).since == 100

    assert clocks.timed(case("one more", moment)).since == moment


@pytest.mark.parametrize(("scheduled_at", "since"), [(101, 100), (500, 1001), (1000.5, 1001)])
def test_a_pod_scheduled_meanwhile_breaks_the_line(scheduled_at, since):
    clocks, nightly = Clocks(), Workload("cronjob", "nightly")
    first, served = (
        case("a", 100, nightly),
        case("served", scheduled_at, Workload("job", "nightly-29000000")).pod,
    )
    clocks.timed(first)
    steps = {
        1000: lambda: clocks.deleted(first.pod, 1000),
        scheduled_at: lambda: clocks.scheduled(served, served.workload, scheduled_at),
    }
    for moment in sorted(steps):
        steps[moment]()

    assert clocks.timed(case("b", 1001, nightly)).since == since


def test_time_held_on_purpose_is_not_handed_on():
    clocks, held = Clocks(), case("a", 100, cause=causes.SCHEDULING_GATE)
    clocks.timed(held)
    clocks.deleted(held.pod, 1000)

    assert clocks.timed(case("b", 1001)).since == 1001


def test_nothing_is_kept_of_pods_that_have_gone():
    clocks, waits = Clocks(), Waits()

    def objects_after(moments):
        for moment in moments:
            each = case(str(moment), moment, Workload("job", f"j{moment}"))
            waits.note(clocks.timed(each), moment)
            waits.end(each.pod, "deleted", moment + 1)
            clocks.deleted(each.pod, moment + 1)
        clocks.sweep(moment + 100)
        gc.collect()
        return len(gc.get_objects())

    before = objects_after(range(1, 10))
    assert objects_after(range(10, 3000)) - before < 300


def test_the_log_is_bounded_in_rate_and_catches_up():
    journal, cases = Journal(), [case(str(n), 0, Workload("job", str(n))) for n in range(130)]
    stuck, clear = (Snapshot(Cluster({}), None, groups_of(each), 500, 0) for each in (cases, []))

    def lines(snapshot, now):
        with capture_logs() as logs:
            journal.write(snapshot, now)
        return len(logs)

    assert [lines(stuck, now) for now in (1000, 1002, 1010, 1100)] == [100, 10, 20, 0]
    assert [lines(clear, now) for now in (1200, 1204, 1300, 1400)] == [0, 100, 30, 0]


@pytest.mark.parametrize("quiet", [causes.QUEUE, causes.SCHEDULING_GATE, causes.IMAGE_PULL])
def test_series_that_never_alert_are_folded_first(quiet):
    groups = groups_of([case("old", 0, Workload("job", "old"), quiet), case("new", 900)])

    series, _ = workload_series(groups, 1000, limit=1)

    assert [labels.workload for labels in series] == ["web", "(other)"]
