"""Secrets in the cluster reach none of the outputs."""

import json
import subprocess

from lab import objects as o
from lab import programs
from lab.exporter import environment, run_command
from lab.processes import assert_becomes, wait_for
from lab.scenario import give_verdict, waiting_container
from tests.situations.case import explain_dump
from tests.situations.leaks import SECRET, recipe

MOUNT = (
    'MountVolume.SetUp failed for volume "share" : mount failed: exit status 32\n'
    f"Mounting arguments: -t cifs -o username=svc,password={SECRET} //files/share /mnt\nOutput: error(13)"
)
VARIABLE = f'OCI runtime create failed: invalid environment variable "DB_URL={SECRET}": nul byte'
INVALID = f'Error creating: Pod "a" is invalid: spec.containers[0].env[0].value: Invalid value: "{SECRET}"'
CAUSES = {
    "barepod/mount/volume_mount": 1,
    "barepod/waits/container_config": 1,
    "barepod/ended/container_config": 1,
    "barepod/image/image_pull": 1,
    "barepod/verdict/unrecognized": 1,
    "deployment/refused/invalid": 1,
}


def populate(kube):
    """A workload for each way in which another program's words arrive."""
    kube.create(o.node("n"), *(o.pod(name, nodeName="n") for name in ("waits", "ended")))
    mount = kube.create(o.pod("mount", nodeName="n"))
    kube.create(o.event(mount, "FailedMount", MOUNT, source="kubelet"))
    waiting = waiting_container("CreateContainerError")
    waiting["state"]["waiting"]["message"] = VARIABLE
    kube.set_status("Pod", "waits", containerStatuses=[waiting])
    ended = {"lastState": {"terminated": {"exitCode": 128, "reason": "StartError", "message": VARIABLE}}}
    kube.set_status("Pod", "ended", containerStatuses=[waiting_container("CrashLoopBackOff") | ended])
    image = {"name": "app", "image": f"svc:{SECRET}@registry.example/app"}
    kube.create(o.pod("image", nodeName="n", containers=[image]))
    kube.set_status("Pod", "image", containerStatuses=[waiting_container("InvalidImageName")])
    kube.create(o.pod("verdict", schedulerName="other"))
    give_verdict(kube, "verdict", f"0/1 nodes are available: 1 licence server refused token={SECRET}.")
    kube.create(o.deployment("refused", 1, priorityClassName="absent"))
    [owner] = wait_for(lambda: kube.list("ReplicaSet"))
    owner |= {"kind": "ReplicaSet", "apiVersion": "apps/v1"}
    kube.create(o.event(owner, "FailedCreate", INVALID, source="replicaset-controller", seconds_ago=-60))


def test_no_page_json_log_or_terminal_shows_one(plane, kube, start_exporter):
    populate(kube)
    exporter = start_exporter("--overdue-after=0", "--log-level=debug").ready()
    assert_becomes(lambda: exporter.by("workload_type", "workload", "cause"), CAUSES)
    workloads = [f"/workload/{kube.namespace}/{each.rpartition('/')[0]}" for each in CAUSES]
    wait_for(lambda: exporter.log.read_text().count("REDACTED") >= 5)

    outputs = [exporter.text(route) for each in workloads for route in (each, f"/api/v1{each}")]
    outputs += [exporter.text("/"), exporter.text("/api/v1/pending"), exporter.text("/metrics")]
    outputs += [exporter.log.read_text()]
    terminal = run_command("explain", "-n", kube.namespace, "mount", "--kubeconfig", plane.kubeconfig).stdout
    raw = plane.kubectl("get", "pods,nodes,events,rs", "-A", "-o", "json").stdout
    outputs += [terminal, json.dumps(explain_dump(raw, namespace=kube.namespace))]

    assert SECRET in raw
    assert [text for text in outputs if SECRET in text] == []
    assert "password=REDACTED //files/share /mnt Output: error(13)" in terminal


def test_the_dump_to_share_holds_none_and_gives_the_same_answers(plane, kube, tmp_path):
    populate(kube)
    private = {
        "env": [{"name": "LICENCE", "value": SECRET}],
        "args": [f"-p{SECRET}"],
        "livenessProbe": {"exec": {"command": ["check", SECRET]}},
        "readinessProbe": {
            "httpGet": {"port": 80, "path": f"/{SECRET}", "httpHeaders": [{"name": "A", "value": SECRET}]}
        },
    }
    volume = {"name": "v", "csi": {"driver": "csi.example.invalid", "volumeAttributes": {"login": SECRET}}}
    large = o.deployment("large", 1, containers=[o.container(cpu="64") | private], volumes=[volume])
    large["spec"]["template"]["metadata"]["annotations"] = {"example.com/config": SECRET}
    (tmp_path / "large.json").write_text(json.dumps(large | {"apiVersion": "apps/v1"}))
    assert plane.kubectl("apply", "-n", kube.namespace, "-f", tmp_path / "large.json").returncode == 0
    kube.create(o.storage_class("share") | {"mountOptions": [SECRET], "parameters": {"login": SECRET}})
    [pod] = wait_for(
        lambda: [p for p in kube.list("Pod", labelSelector="app=large") if "conditions" in p["status"]]
    )
    kube.create(
        o.event(
            kube.get("Pod", pod["metadata"]["name"]), "Unhealthy", f"probe failed: {SECRET}", source="kubelet"
        )
    )
    variables = environment(HOME=str(tmp_path), KUBECONFIG=str(plane.kubeconfig))
    variables["PATH"] = f"{programs.kubectl().parent}:{programs.jq().parent}:{variables['PATH']}"

    made = subprocess.run(["sh", "-c", recipe()], cwd=tmp_path, env=variables, capture_output=True, text=True)

    dump = (tmp_path / "dump.json").read_text()
    assert (made.returncode, made.stderr, SECRET in dump, "LICENCE" in dump) == (0, "", False, True)
    found = explain_dump(dump, namespace=kube.namespace)["workloads"]
    assert {f"{w['workload_type']}/{w['workload']}/{w['cause']}" for w in found} == {
        *CAUSES,
        "deployment/large/too_large",
    }
    kinds = recipe().partition("| jq")[0]
    raw = subprocess.check_output(["sh", "-c", kinds], env=variables, text=True)
    ours, theirs = (explain_dump(each, namespace=kube.namespace, pod="deploy/large") for each in (dump, raw))
    assert ours["fixes"] == theirs["fixes"] != []
