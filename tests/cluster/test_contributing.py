"""The kind and the rule that CONTRIBUTING.md adds, in a copy of the source. The kind is an optional one."""

import json
import re
import shutil
import subprocess
import sys

import pytest
import yaml

from lab import ROOT
from lab import objects as o
from lab.processes import assert_becomes, assert_stays
from lab.scenario import give_verdict

GUIDE = (ROOT / "CONTRIBUTING.md").read_text()
RESERVATION = yaml.safe_load(re.search(r"```yaml\n(.*?)```", GUIDE, re.DOTALL)[1])
COMMAND = [sys.executable, "-m", "exporter"]
IMPORTS = """
from exporter.kube.decode.reservations import ReservationObject
from exporter.model.reservations import Reservation
"""


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    copy = tmp_path_factory.mktemp("source")
    for folder in "exporter", "lab", "tests/quick", "tests/situations":
        shutil.copytree(ROOT / folder, copy / folder)
    for path, code in re.findall(r"```python\n# (\S+)\n(.*?)```", GUIDE, re.DOTALL):
        (copy / path).write_text(code)
    [kind] = re.findall(r"^Kind\(.*", GUIDE, re.MULTILINE)
    add_row(copy / "exporter/kube/kinds.py", "KINDS", kind, IMPORTS)
    rule = "from exporter.rules import node_reservation"
    add_row(copy / "exporter/rules/registry.py", "RULES", "node_reservation.RULE", rule)
    return copy


def add_row(path, table, row, imports):
    text = re.sub(rf"(?ms)^({table} = \(.*?)^\)", rf"{imports}\n\1{row},\n)", path.read_text(), count=1)
    path.write_text(text)


def test_the_examples_own_test_passes(source):
    command = [sys.executable, "-m", "pytest", "-q", "tests/quick/rules/test_node_reservation.py"]

    result = subprocess.run(command, cwd=source, capture_output=True, text=True, timeout=120)

    assert "1 passed" in result.stdout, result.stdout


def test_no_fix_is_checked_while_a_kind_that_a_rule_reads_is_forbidden(
    source, kube, custom, account, start_exporter
):
    custom.define(RESERVATION)
    kube.create(o.node("small"), o.deployment("stuck", 1, cpu="100"))
    kubeconfig = account.may_read().kubeconfig()
    exporter = start_exporter(kubeconfig=kubeconfig, command=COMMAND, PYTHONPATH=str(source)).ready()
    assert_becomes(exporter.diagnoses, {"resource/too_large/cpu": 1})

    answer = json.loads(exporter.text(f"/api/v1/workload/{kube.namespace}/deployment/stuck"))

    assert answer["fixes"][0]["notes"] == ["The Reservation objects were not read."]
    assert "You may not list reservations.example.com, so this answer leaves that out." in answer["notes"]
    assert exporter.fresh() == 1


def test_a_crd_that_comes_and_goes_costs_neither_a_restart_nor_freshness(source, kube, start_exporter):
    kube.create(o.node("node-1"), o.pod("stuck", schedulerName="in-house"))
    give_verdict(kube, "stuck", "0/1 nodes are available: 1 Too many pods.")
    exporter = start_exporter("--watch-timeout=2s", command=COMMAND, PYTHONPATH=str(source)).ready()
    unreserved = {"resource/insufficient/pods": 1}
    assert_becomes(lambda: (exporter.fresh(), exporter.diagnoses()), (1, unreserved))

    kube.define_kind("example.com/v1", "Reservation", "reservations", scope="Cluster")
    kube.request("POST", "/apis/example.com/v1/reservations", RESERVATION)
    assert_becomes(exporter.diagnoses, {"scheduler/rejected": 1})

    kube.delete("CustomResourceDefinition", "reservations.example.com")
    assert_becomes(exporter.diagnoses, unreserved)
    assert_stays(exporter.fresh, 1, seconds=4)
    assert (
        exporter.value("pending_pods_exporter_watch_errors_total", resource="reservations.example.com") == 0
    )
