"""What the real Kueue wrote, on the real API server: the metrics, the pages, the command and a dump."""

import json

from lab import kueue as k
from lab.exporter import run_command
from lab.processes import assert_becomes
from tests.quick.diagnosis.test_kueue_recorded import recorded

_OF_THE_SERVER = {"uid", "creationTimestamp", "generation"}


def situation(version, name, namespace):
    """Its Workload and its queues, moved to the namespace."""
    for item in recorded(version):
        metadata = {key: value for key, value in item["metadata"].items() if key not in _OF_THE_SERVER}
        if item["apiVersion"].startswith("kueue.") and name == metadata.get("namespace", metadata["name"]):
            yield item | {
                "metadata": metadata | ({"namespace": namespace} if "namespace" in metadata else {})
            }


def owned_by(workload, job):
    [reference] = workload["metadata"]["ownerReferences"]
    owner = {key: job["metadata"][key] for key in ("name", "uid")}
    return workload | {"metadata": workload["metadata"] | {"ownerReferences": [reference | owner]}}


def test_a_job_is_followed_through_its_queue(plane, kube, custom, start_exporter, tmp_path):
    """In the older version, which the table of kinds does not name."""
    found = {each["kind"]: each for each in situation("v1beta1", "full", kube.namespace)}
    workload = owned_by(found["Workload"], kube.create(k.job("stuck", "main", 2, cpu="1")))
    queue, flavor = found["ClusterQueue"], k.flavor(version=found["Workload"]["apiVersion"])
    custom.create(flavor, queue, found["LocalQueue"], workload)
    exporter = start_exporter().ready()
    route = f"workload/{kube.namespace}/job/stuck"
    fact = "3 of the quota of 4 in flavor default is in use"

    assert_becomes(exporter.diagnoses, {"gated/queued/full": 2})
    assert exporter.fresh() == 1
    assert exporter.value("pending_pods_exporter_watch_up", resource="workloads.kueue.x-k8s.io") == 1
    for address in ("/", "/api/v1/pending", f"/{route}", f"/api/v1/{route}"):
        assert fact in exporter.text(address)

    flags = "--kubeconfig", plane.kubeconfig, "-n", kube.namespace
    dump = run_command("dump", *flags).stdout
    (tmp_path / "dump.json").write_text(dump)
    live = run_command("explain", *flags, "job/stuck", "-o", "json")
    replayed = run_command("explain", "--dump", tmp_path / "dump.json", "job/stuck", "-o", "json")
    assert fact in live.stdout
    assert json.loads(replayed.stdout)["blockers"] == json.loads(live.stdout)["blockers"]
    assert "hush-hush" in json.dumps(workload)
    assert "hush-hush" not in dump

    custom.patch(queue, {"spec": {"resourceGroups": [k.group(default={"cpu": 1})]}})
    assert_becomes(exporter.diagnoses, {"quota/queue_too_small/full": 2})
    [command] = [
        step["command"] for step in json.loads(exporter.text(f"/api/v1/{route}"))["fixes"][0]["steps"]
    ]
    assert plane.shell(command).returncode == 0
    assert_becomes(exporter.diagnoses, {"gated/queued/full": 2})

    custom.delete(found["LocalQueue"])
    assert_becomes(exporter.diagnoses, {"quota/queue_missing/main": 2})
    custom.patch(workload, {"status": {"conditions": [k.condition("Admitted", True)]}})
    assert_becomes(exporter.diagnoses, {})
