"""Volcano's objects on the real API server, through the metrics, the pages, `explain` and `dump`."""

import json
import time

from lab import objects as o
from lab.exporter import run_command
from lab.processes import assert_becomes, wait_for
from tests.quick.fixes import cluster as c
from tests.situations import volcano as v

WHY = ("workload", "cause", "detail")


def within(kube, item):
    return c.marked(item, namespace=kube.namespace)


def create_pod(kube, pod):
    kube.create(pod)
    tell(kube, pod["metadata"]["name"], pod["status"]["conditions"][0]["message"])


def tell(kube, name, message):
    verdict = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": message}
    kube.set_status("Pod", name, conditions=[verdict])


def answer_of(exporter, kube, name, kind="job"):
    return json.loads(exporter.text(f"/api/v1/workload/{kube.namespace}/{kind}/{name}"))


def test_jobs_without_pods_are_counted_explained_and_fixed(plane, kube, custom, start_exporter, tmp_path):
    queue = v.queue(capability={"cpu": "4"}, allocated={"cpu": "3"})
    turn = within(kube, v.pod_group(2, {"cpu": "2"}, name="turn"))
    kube.create(*o.nodes("cpu", 2))
    custom.create(queue, turn, within(kube, v.pod_group(3, {"cpu": "6"}, name="large")))
    exporter, flags = start_exporter().ready(), ("--kubeconfig", plane.kubeconfig, "-n", kube.namespace)

    assert exporter.by(*WHY) == {"turn/queued/research": 2, "large/queue_too_small/research": 3}
    assert exporter.fresh() == 1
    assert "uses 3 of its capability of 4 CPU" in exporter.text("/")
    assert "needs 6 CPU to start" in exporter.text(f"/workload/{kube.namespace}/vcjob/large")
    served = answer_of(exporter, kube, "large")
    live = json.loads(run_command("explain", *flags, "vcjob/large", "-o", "json").stdout)
    (tmp_path / "dump").write_text(run_command("dump", *flags).stdout)
    dumped = json.loads(run_command("explain", "--dump", tmp_path / "dump", "large", "-o", "json").stdout)
    assert served["blockers"] == live["blockers"] == dumped["blockers"]
    assert c.summaries(served) == c.summaries(live) == c.summaries(dumped)

    assert plane.shell(*c.commands(live["fixes"][0])).returncode == 0
    assert_becomes(lambda: exporter.by(*WHY), {"turn/queued/research": 2, "large/queued/research": 3})
    assert "uses 3 of its capability of 6 CPU" in exporter.text("/api/v1/pending")

    custom.patch(queue, {"status": {"state": "Closing"}})
    assert_becomes(lambda: exporter.by("cause"), {"queue_inactive": 5})

    # No batch/v1 Job has its name, which does not mean that it was deleted.
    custom.patch(turn, {"status": {"phase": "Running"}})
    assert_becomes(lambda: answer_of(exporter, kube, "turn").get("state"), "ended")
    assert "has no pending pod" in run_command("explain", *flags, "vcjob/turn").stderr


def test_a_gang_is_timed_from_when_it_is_let_in_and_needs_nodes_for_what_is_left(
    kube, custom, start_exporter
):
    group = within(kube, v.pod_group())
    kube.create(*o.nodes("cpu", 2))
    custom.create(v.queue(), group)
    create_pod(
        kube, v.owned(v.member("launcher", v.not_ready(), cpu="2"), "mpi", "MPIJob", "kubeflow.org/v2")
    )
    for name in "01":
        create_pod(kube, v.member(name, v.not_ready()))
    exporter = start_exporter("--overdue-after=1s").ready()
    assert exporter.by(*WHY) == {"mpi/queued/research": 1, "stuck/queued/research": 2}

    began = exporter.value("pending_pods_since_timestamp_seconds", workload="stuck")
    wait_for(lambda: time.time() > began + 4)
    assert exporter.value("pending_pods_overdue") is None
    let_in = o.timestamp()
    custom.patch(group, {"status": {"phase": "Inqueue"}})
    for name, message in {"launcher": v.placed(), "0": v.placed("cpu-1"), "1": v.FULL}.items():
        tell(kube, f"stuck-{name}", message)

    assert_becomes(lambda: exporter.by(*WHY), {"mpi/insufficient/cpu": 1, "stuck/insufficient/cpu": 2})
    listed = json.loads(exporter.text("/api/v1/pending"))["workloads"]
    assert min(each["since"] for each in listed) >= let_in
    assert_becomes(lambda: exporter.value("pending_pods_nodes_needed"), 1)
    assert "It waits for the pod stuck-1" in answer_of(exporter, kube, "mpi", "mpijob")["blockers"][0]["text"]
    assert answer_of(exporter, kube, "stuck")["since"] >= let_in
