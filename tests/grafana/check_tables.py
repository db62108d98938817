"""What the panels show of a real Prometheus's answers, by Grafana's own code. `make grafana-test` runs it."""

import json
import subprocess
import time
from pathlib import Path

import pytest

from exporter.model.causes import INSUFFICIENT
from lab import objects as o
from lab.dashboards import DASHBOARDS, panel_named, panels, query_of
from lab.exporter import Exporter
from lab.monitoring import Prometheus, fixed_shard
from lab.processes import assert_becomes
from lab.scenario import create_quota
from tests.situations import queued

ADDRESSES = {"exporter": "https://p.example", "runbook": "https://p.example/runbook"}


@pytest.fixture(scope="module")
def show(plane, tmp_path_factory):
    numbers, shop = plane.client.within("2048"), plane.client.within("shop")
    create_quota(numbers, {"pods": "0"})
    numbers.create(o.node("n", pool="2048"), o.deployment("2048", 1499))
    shop.run(o.pod("hog", nodeName="n", cpu="4"))
    shop.create(o.deployment("web", 3, cpu="1500m", memory="1Gi"), o.pod("slow", nodeName="n"))
    bound = {"type": "PodScheduled", "status": "True", "lastTransitionTime": o.timestamp(90 * 60)}
    shop.set_status("Pod", "slow", conditions=[bound])
    folder = tmp_path_factory.mktemp("grafana")

    jobs = [queued.job(f"j{n}", queue="2048", pods=500, since=time.time() - 90 * 60) for n in range(3)]
    of_queues = [each for each in queued.families(jobs) if "queued" in each.name or "reason" in each.name]

    def rows(title):
        panel = panel_named(title)
        given = {"panel": panel, "result": prometheus.api("query", query=query_of(panel))["result"]}
        command, text = (
            ["node", Path(__file__).with_name("show.cjs")],
            json.dumps(given | {"variables": ADDRESSES}),
        )
        return json.loads(
            subprocess.run(command, input=text, text=True, stdout=subprocess.PIPE, check=True).stdout
        )

    with (
        Exporter(folder, "--kubeconfig", plane.kubeconfig) as exporter,
        fixed_shard(of_queues) as shard,
        Prometheus(folder, [exporter.ready(), shard]) as prometheus,
    ):
        counted = (
            'sum(pending_pods_by_reason{reason=~"quota|resource|startup"}) + sum(pending_pods_nodes_needed)'
        )
        assert_becomes(lambda: prometheus.query(counted), {"": 1499 + 3 + 1 + 2})
        assert_becomes(lambda: prometheus.query("sum(pending_pods_queued)"), {"": 1500})
        yield rows


def texts(rows):
    return [{name: cell["text"] for name, cell in row.items() if name != "Time"} for row in rows]


def test_counts_and_waits_are_not_rounded(show):
    assert texts(show("Pending pods")) == [{"Value": "1,503"}]
    assert texts(show("Longest wait")) == [{"Value": "1 hour, 30 minutes"}]


def test_a_name_that_is_a_number_stays_a_name_in_its_links_too(show):
    rows = {row["workload"]["text"]: row for row in show("Longest waits")}

    assert rows["slow"]["waiting"]["text"] == "1 hour, 30 minutes"
    assert rows["2048"]["namespace"]["text"] == "2048"
    dashboard, page = rows["2048"]["workload"]["links"]
    assert dashboard.startswith("/d/pending-pods-workload?var-namespace=2048&var-workload=2048&")
    assert page == "https://p.example/workload/2048/deployment/2048"
    assert rows["2048"]["cause"]["links"] == ["https://p.example/runbook#exceeded"]


def test_the_matrices(show):
    by_namespace = {row["namespace\\reason"]: row for row in texts(show("Namespace by reason"))}

    assert by_namespace["2048"] == {
        "namespace\\reason": "2048",
        "quota": "1,499",
        "resource": "0",
        "startup": "0",
    }
    assert texts(show("Unmet demand")) == [{"node_pool\\resource": "2048", "cpu": "4.50", "memory": "3 GiB"}]


def test_a_queues_pods_gpus_and_wait(show):
    [size], [wait] = texts(show("Queued pods and requests")), show("Longest waits in queues")

    assert size == {
        "queue\\resource": "ml/2048",
        "pods": "1500",
        "cpu": "1.50",
        "memory": "3 GiB",
        "nvidia_com_gpu": "6",
    }
    assert (wait["queue"]["text"], wait["waiting"]["text"]) == ("2048", "1 hour, 30 minutes")
    assert wait["cause"]["links"] == ["https://p.example/runbook#queued"]


def test_advice_is_a_sentence_that_wraps_in_old_and_new_grafanas(show):
    rows = {row["workload"]["text"]: row for row in show("Causes and what to do")}
    advice = rows["web"]["advice"]

    assert (rows["2048"]["pods"]["text"], advice["text"]) == ("1,499", INSUFFICIENT.fix)
    assert (advice["custom"]["wrapText"], advice["custom"]["cellOptions"]["wrapText"]) == (True, True)


@pytest.mark.parametrize(
    "title", [p["title"] for name in DASHBOARDS for p in panels(name) if p["type"] == "table"]
)
def test_no_table_shows_a_raw_column(show, title):
    rows = show(title)

    assert rows
    assert not {"Time", "Value"} & rows[0].keys()
