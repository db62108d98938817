"""Pipelines' runs are one workload."""

import pytest

from lab import objects as o
from tests.situations.case import explain_dump
from tests.situations.written import pending

SUFFIXES = ("x7k2p", "9zqwv", "bd456")
RUNS = {
    "workflow/etl": lambda run: ("Workflow", {"workflows.argoproj.io/workflow": f"etl-{run}"}),
    "workflow/hourly": lambda run: (
        "Workflow",
        {"workflows.argoproj.io/workflow": f"hourly-17900000{ord(run[0]) % 90 + 10}"},
    ),
    "taskrun/build-https": lambda run: (
        "TaskRun",
        {"tekton.dev/pipeline": "build-https", "tekton.dev/task": run},
    ),
    "pod/pi": lambda _: ("Pod", {"spark-app-name": "pi"}),
    "barepod/Daily_Report": lambda _: (None, {"dag_id": "Daily_Report"}),
    "ephemeralrunner/linux": lambda _: ("EphemeralRunner", {"actions.github.com/scale-set-name": "linux"}),
}


def pod_of(run, kind, labels):
    pod = pending(f"pod-{run}", pool="gone")
    owners = (
        [{"apiVersion": "example.com/v1", "kind": kind, "name": f"run-{run}", "uid": run}] if kind else []
    )
    pod["metadata"] |= {"labels": labels, "ownerReferences": owners}
    return pod


def workloads(pods, **flags):
    found = explain_dump([o.node("n"), *pods], all_namespaces=True, **flags)["workloads"]
    return {f"{each['workload_type']}/{each['workload']}": each["pods"] for each in found}


@pytest.mark.parametrize("name", RUNS)
def test_runs_are_one_workload_which_explain_finds_as_an_alert_spells_it(name):
    pods = [pod_of(run, *RUNS[name](run)) for run in SUFFIXES]

    assert workloads(pods) == {name: 3}
    assert len(workloads(pods, workload_labels="none")) == 3
    assert explain_dump([o.node("n"), *pods], pod=name)["pods"] == 3


def test_the_first_label_that_a_pod_has_counts():
    pods = [pod_of("a", "Job", {"run": "one", "app": "x"}), pod_of("b", "Job", {"app": "two", "run": ""})]

    assert workloads(pods, workload_labels="run,app") == {"job/one": 1, "job/two": 1}


def test_a_workload_that_people_named_keeps_its_name():
    assert workloads([pod_of("a", "StatefulSet", {"dag_id": "x"})]) == {"statefulset/run-a": 1}
