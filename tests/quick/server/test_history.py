"""Inherited clocks and the log of trouble, at times that a test cannot wait for."""

import asyncio
import gc
import json
import time

import pytest
from structlog.testing import capture_logs

from exporter.diagnosis.case import Case, Labels
from exporter.diagnosis.messages.evidence import Reported
from exporter.diagnosis.queues.system import InQueue, JobKey
from exporter.diagnosis.queues.volcano.system import VOLCANO
from exporter.model import causes
from exporter.model.pods import Pod
from exporter.model.references import Workload
from exporter.output.explanation import explain_group, summary_of
from exporter.rules.framework.diagnosis import Diagnosis
from exporter.rules.framework.evidence import Blocker
from exporter.server.history.clocks import Clocks
from exporter.server.history.waits import Waits
from exporter.server.history.workload_log import WorkloadLog
from tests.situations.case import DUMPS
from tests.situations.counted import results_of, results_of_cases

WEB = Workload("deployment", "web")


def case(name, created, workload=WEB, cause=causes.INSUFFICIENT):
    pod = Pod(name, "shop", name, workload, created, created)
    labels = Labels("shop", *workload, "", cause.reason, cause.name, "", "", "none")
    return Case(labels, Diagnosis((Blocker(cause, Reported()),)), created, pod=pod)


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
    ids=[
        "a minute later",
        "a rollout",
        "too late",
        "a sibling",
        "an old sibling",
        "another workload",
        "held",
    ],
)
def test_who_inherits(heir, since):
    clocks, first = Clocks(), case("a", 100)
    clocks.timed(first)
    clocks.deleted(first.pod, 1000)

    assert [clocks.timed(heir).since for _ in range(2)] == [since, since]


def of_a_job(cause, since=100):
    in_queue = None if cause is causes.INSUFFICIENT else InQueue("volcano", "q", "q", ())
    return case("a", 100, cause=cause)._replace(since=since, job=JobKey(VOLCANO, "shop/a"), in_queue=in_queue)


@pytest.mark.parametrize(
    ("before", "after", "starts_anew"),
    [
        (causes.QUEUED, causes.INSUFFICIENT, True),
        (causes.QUEUED, causes.QUEUE_MISSING, True),
        (causes.QUEUE_MISSING, causes.INSUFFICIENT, True),
        (causes.QUEUE_INACTIVE, causes.QUEUE_MISSING, False),
        (causes.INSUFFICIENT, causes.QUEUE_MISSING, False),
    ],
)
def test_time_in_a_queue_is_left_behind(before, after, starts_anew):
    clocks, began = Clocks(), time.time()
    clocks.timed(of_a_job(before))

    first, second = (clocks.timed(of_a_job(after)).since for _ in range(2))

    assert first == second
    assert first >= began if starts_anew else first == 100


def test_the_time_of_admission_is_kept_when_its_event_expires():
    clocks = Clocks()
    clocks.timed(of_a_job(causes.QUEUED))

    assert [clocks.timed(of_a_job(causes.INSUFFICIENT, since)).since for since in (500, 900, 100)] == [
        500
    ] * 3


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
    first, served = case("a", 100, nightly), case("served", scheduled_at, nightly).pod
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
        clocks.pods_to_retime()
        clocks.sweep(moment + 100)
        gc.collect()
        return len(gc.get_objects())

    before = objects_after(range(1, 10))
    assert objects_after(range(10, 3000)) - before < 300


def test_the_log_is_bounded_in_rate_and_catches_up():
    loop = asyncio.new_event_loop()
    log, cases = WorkloadLog(), [case(str(n), 0, Workload("job", str(n))) for n in range(130)]

    def lines(now):
        loop.time = lambda: now
        with capture_logs() as logs:
            loop.run_until_complete(log.write(now))
        return len(logs)

    log.note(stuck := results_of_cases(cases, 1000))
    assert [lines(now) for now in (1000, 1002, 1010, 1100)] == [100, 10, 20, 0]
    log.note(results_of_cases([], 1200, changed=stuck.workloads))
    assert [lines(now) for now in (1200, 1204, 1300, 1400)] == [0, 100, 30, 0]
    loop.close()


def test_the_log_says_of_a_workload_what_its_json_says():
    compared = 0
    for path in sorted(DUMPS.iterdir()):
        results = results_of(map(json.loads, path.read_text().splitlines()))
        for group in results.groups():
            about = group, results.cluster, results.nodes
            assert summary_of(*about).items() <= explain_group(*about).model_dump(mode="json").items()
            compared += 1
    assert compared > 50
