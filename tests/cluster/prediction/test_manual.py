"""The steps and the roles of docs/predictions.md, run as they are written."""

import json
import os
import pty
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from exporter.kube.api import Api
from exporter.kube.kinds import KINDS
from lab import ROOT, programs, scenario
from lab import objects as o
from lab.exporter import COMMAND, environment
from tests.situations.predicting import as_yaml, budget

pytestmark = pytest.mark.usefixtures("two_nodes")

MANUAL = (ROOT / "docs/predictions.md").read_text()
READS, DRY_RUNS = map(yaml.safe_load, re.findall(r"```yaml\n(.*?)```", MANUAL, re.DOTALL))
_, UPGRADE, PIPELINE = re.findall(r"```sh\n(.*?)```", MANUAL, re.DOTALL)
WITH_OUR_PROGRAMS = f"PATH={Path(sys.executable).parent}:{programs.helm().parent}:$PATH\n"


def grant(kube, account, role):
    metadata = {"name": account.name}
    subject = {"kind": "ServiceAccount", "name": account.name, "namespace": kube.namespace}
    binding = {"roleRef": {"kind": role["kind"], "name": account.name}, "subjects": [subject]}
    kube.create(
        role | {"metadata": metadata}, {"kind": f"{role['kind']}Binding", "metadata": metadata, **binding}
    )


def test_the_pipelines_step_with_the_documented_roles(plane, kube, account, tmp_path):
    (tmp_path / "chart/templates").mkdir(parents=True)
    (tmp_path / "chart/Chart.yaml").write_text("{apiVersion: v2, name: shop, version: 1.0.0}")
    grant(kube, account, READS)
    grant(kube, account, DRY_RUNS)
    step = f"cd {tmp_path}; export KUBECONFIG={account.kubeconfig()}\n"
    step += PIPELINE.replace("-n shop", f"-n {kube.namespace}")

    def run_with(template):
        (tmp_path / "chart/templates/app.yaml").write_text(template)
        return plane.shell(WITH_OUR_PROGRAMS + step)

    fits, stuck = (run_with(as_yaml(o.deployment("web", replicas, cpu="3"))) for replicas in (2, 3))
    broken = run_with("{{ fail }}")

    assert (fits.returncode, fits.stderr) == (0, "")
    assert fits.stdout.startswith("fits: 1 workload would fit.\n")
    assert "Note" not in fits.stdout
    assert stuck.returncode == 3
    assert stuck.stdout.startswith("stuck: 1 workload would be stuck.\n")
    assert broken.returncode == 1
    assert "no objects in standard input" in broken.stderr


def test_the_documented_role_grants_just_what_the_commands_ask_for(user, kube, account, monkeypatch):
    asked, get = set(), Api.get

    async def recording(self, path, *arguments):
        if found := re.fullmatch(r"/apis?/(?:([\w.-]+)/)?v\w+(?:/namespaces/[\w-]+(?=/))?/(\w+)(/.+)?", path):
            asked.add((found[1] or "", found[2], "get" if found[3] else "list"))
        return await get(self, path, *arguments)

    async def every_group(_, group):
        return tuple({kind.api_version for kind in KINDS if kind.group == group})

    monkeypatch.setattr(Api, "get", recording)
    monkeypatch.setattr(Api, "versions", every_group)
    user.bring_up(web := o.deployment("web", 2, affinity=o.apart_from("web")))
    template = web["spec"]["template"]
    controller = {
        "kind": "ReplicationController",
        "metadata": {"name": "old"},
        "spec": {"template": template},
    }
    others = (
        o.stateful_set("db", 1),
        o.daemon_set("agent"),
        o.job("once"),
        o.cron_job("nightly"),
        o.pod("bare"),
    )
    gang = {
        "apiVersion": "batch.volcano.sh/v1alpha1",
        "kind": "Job",
        "metadata": {"name": "gang"},
        "spec": {"queue": "ml"},
    }
    user.check(web, controller, gang, *others)
    user.what_if("--drain", "web-0")

    rules = READS["rules"]
    granted = {
        (g, r, v)
        for rule in rules
        for g in rule["apiGroups"]
        for r in rule["resources"]
        for v in rule["verbs"]
    }
    assert asked <= granted
    assert {each[1:] for each in granted} == {each[1:] for each in asked}


def test_the_upgrade_stops_at_the_first_node_that_is_not_safe(user, plane, kube):
    user.bring_up(o.deployment("db", 1, affinity=o.pinned_to("web-1")), budget("db", minAvailable=1))

    result = plane.shell(WITH_OUR_PROGRAMS + UPGRADE)

    assert result.returncode == 3
    assert re.findall(r"node/(\S+) (\w+)", result.stdout) == [
        ("web-0", each) for each in ("cordoned", "drained", "uncordoned")
    ]
    assert "The PodDisruptionBudget db would never let" in result.stdout
    assert not any(node["spec"].get("unschedulable") for node in kube.list("Node"))


def test_the_readme_shows_what_check_says_on_the_demo(plane):
    [example] = re.findall(
        r"```console\n\$ (kubectl pending check.*?)```", (ROOT / "README.md").read_text(), re.DOTALL
    )
    command, *shown = example.splitlines()
    plane.clear()
    scenario.populate(plane.client)

    said = plane.shell(f"cd {ROOT}; {WITH_OUR_PROGRAMS}{command}").stdout

    assert [line for line in shown if line.removesuffix(" ...") not in said] == []


def test_progress_shows_on_a_terminal_and_leaves_the_answer_alone(user, plane):
    user.bring_up(o.deployment("web", 2, affinity=o.apart_from("web")))
    terminal, side = pty.openpty()
    command = [COMMAND, "what-if", "--lose", "web-0", "-o", "json", "--kubeconfig", plane.kubeconfig]

    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=side, env=environment(), timeout=60)

    os.close(side)
    shown = os.read(terminal, 1 << 16).decode()
    os.close(terminal)
    assert "Reading pods" in shown
    assert "Simulating: run 1" in shown
    assert json.loads(result.stdout)["workloads"][0]["verdict"] == "stuck"
