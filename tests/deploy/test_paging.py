"""The whole chain with real programs: a stuck pod, the exporter, Prometheus, Alertmanager, a webhook."""

import subprocess
import time
from contextlib import ExitStack, nullcontext

import pytest

from lab import objects as o
from lab import programs, scenario
from lab.admission import dead_webhook
from lab.monitoring import Alertmanager, Prometheus, quick_rules, webhook
from lab.processes import assert_becomes, assert_stays, fetch, wait_for

STUCK, WIDESPREAD = "PendingPodsStuck", "PendingPodsWidespread"
TEAMS = ("shop", "ml", "data")


class Chain:
    def __init__(self, stack, folder, exporters):
        url, self.received = stack.enter_context(webhook())
        self.alertmanager = stack.enter_context(Alertmanager(folder, url))
        rules = quick_rules(externalUrl=exporters[0].url)
        stack.enter_context(
            Prometheus(folder, [each.ready() for each in exporters], rules, self.alertmanager)
        )

    def alerts(self, status="firing"):
        return [alert for alert in self.received if alert["status"] == status]

    def told(self):
        """The alerts that each Alertmanager receiver has been sent."""
        return {
            (alert["receiver"], alert["labels"]["alertname"], alert["labels"].get("workload"))
            for alert in self.alerts()
        }

    def suppressed(self):
        found = self.alertmanager.alerts()
        return sorted(a["labels"].get("workload") for a in found if a["status"]["state"] == "suppressed")


@pytest.fixture
def chain(tmp_path):
    with ExitStack() as stack:
        yield lambda *exporters: Chain(stack, tmp_path, exporters)


def test_a_stuck_pod_pages_once_with_two_replicas_and_resolves(kube, start_exporter, chain):
    kube.create(o.node("n", pool="web"))
    kube.run(o.pod("hog", nodeName="n", cpu="4"))
    kube.create(o.deployment("web", 2, cpu="1"))
    replicas = [start_exporter("--overdue-after=5s") for _ in range(2)]
    paging = chain(*replicas)

    [page] = wait_for(paging.alerts, timeout=90)

    assert page["labels"] == {
        "alertname": STUCK,
        "severity": "warning",
        "responsible": "platform",
        "namespace": kube.namespace,
        "workload_type": "deployment",
        "workload": "web",
    }
    assert page["annotations"]["description"] == (
        f"deployment {kube.namespace}/web has 2 pods pending for too long: resource/insufficient (cpu). "
        "Adding nodes would help. "
        "About 1 more node in pool web would hold all the pods that wait for that pool."
    )
    runbook, workload = (
        f"{replicas[0].url}/runbook?namespace={kube.namespace}&workload_type=deployment&workload=web",
        f"{replicas[0].url}/workload/{kube.namespace}/deployment/web",
    )
    assert page["annotations"]["runbook_url"] == f"{runbook}#insufficient"
    assert 'id="insufficient">' in fetch(runbook)[1]
    assert page["annotations"]["workload_url"] == workload
    assert page["annotations"]["explain_command"] in fetch(workload)[1]

    kube.delete("Pod", "hog")

    [resolution] = wait_for(lambda: paging.alerts("resolved"), timeout=90)
    assert resolution["fingerprint"] == page["fingerprint"]


def test_mistakes_are_tickets_for_their_owners_and_hide_nothing(kube, start_exporter, chain):
    kube.create(o.node("n", pool="web"))
    kube.run(o.pod("hog", nodeName="n", cpu="4"))
    for team, typo in zip(TEAMS, ("wbe", "weeb", "spot"), strict=True):
        kube.within(team).create(o.deployment(team, 1, pool=typo))
    kube.patch("Namespace", kube.namespace, {"metadata": {"labels": {"team": "payments"}}})
    kube.create(o.deployment("ledger", 1, pool="wev"), o.deployment("roomless", 1, cpu="1"))
    critical = o.deployment("coredns", 1, pool="gone", priorityClassName="system-cluster-critical")
    kube.within("kube-system").create(critical)

    paging = chain(start_exporter("--overdue-after=1s", "--labels-allowlist=team"))

    expected = {("tickets", STUCK, team) for team in TEAMS}
    expected |= {
        ("team-payments", STUCK, "ledger"),
        ("platform", STUCK, "roomless"),
        ("pager", STUCK, "coredns"),
    }
    assert_becomes(paging.told, expected, timeout=90)
    assert_stays(paging.told, expected, 3)
    assert len(paging.alerts()) == len(expected)


@pytest.mark.parametrize(
    ("spec", "fault"),
    [
        ({"nodeSelector": {o.ZONE: "down"}}, "node-state/not_ready"),
        ({"pool": "full", "cpu": "1"}, "resource/insufficient (cpu)"),
        ({"pool": "gone"}, f"affinity/no_matching_node ({o.POOL})"),
        ({}, "admission/webhook_unreachable (dead.example.com)"),
    ],
    ids=["a zone down", "a full pool", "a pool gone", "a dead webhook"],
)
def test_a_shared_fault_is_one_page_and_the_others_still_arrive(kube, start_exporter, chain, spec, fault):
    kube.create(o.node("a", pool="full"), o.node("b", zone="down", taints=[o.UNREACHABLE]))
    kube.run(o.pod("hog", nodeName="a", cpu="4"))
    kube.create(o.deployment("typo", 12, nodeSelector={"disk": "nvme"}))
    critical = o.deployment("coredns", 1, memory="1Ti", priorityClassName="system-cluster-critical")
    kube.within("kube-system").create(critical)
    with nullcontext() if spec else dead_webhook(kube, TEAMS):
        for team in TEAMS:
            kube.within(team).create(o.deployment(team, 1, **spec))
        paging = chain(start_exporter("--overdue-after=0"))
        amtool = [
            programs.monitoring("amtool"),
            f"--alertmanager.url={paging.alertmanager.url}",
            "alert",
            "add",
        ]
        subprocess.run(
            [*amtool, "KubePodNotReady", f"namespace={kube.namespace}", "workload=other"], check=True
        )

        expected = {("pager", WIDESPREAD, None), ("pager", STUCK, "coredns"), ("tickets", STUCK, "typo")}
        expected.add(("tickets", "KubePodNotReady", "other"))
        assert_becomes(
            lambda: {each for each in paging.told() if each[0] != "platform"}, expected, timeout=90
        )
        assert_becomes(paging.suppressed, sorted(TEAMS))

    [page] = [alert for alert in paging.alerts() if alert["labels"]["alertname"] == WIDESPREAD]
    assert page["annotations"]["description"].startswith(
        f"3 pods in 3 namespaces are pending for too long on one fault: {fault}, "
    )


def test_pods_that_are_replaced_unscheduled_alert_and_a_stream_that_is_served_does_not(
    kube, start_exporter, chain
):
    kube.create(o.node("n"))
    paging = chain(start_exporter("--overdue-after=8s"))

    def pod_of(workload, **spec):
        return o.pod("", **spec) | {"metadata": {"generateName": f"{workload}-"}}

    deadline = time.monotonic() + 90
    while not paging.told() and time.monotonic() < deadline:
        doomed = [kube.create(pod_of(name, memory="1Ti"))["metadata"]["name"] for name in ("never", "served")]
        time.sleep(3)
        served = kube.create(pod_of("served"))["metadata"]["name"]
        wait_for(lambda served=served: kube.node_of(served))
        kube.run_bound_pods()
        for name in doomed:
            kube.delete("Pod", name)

    assert paging.told() == {("tickets", STUCK, "never")}


def test_promtool_accepts_the_metrics(kube, start_exporter):
    scenario.populate(kube)
    exporter = start_exporter("--overdue-after=0")
    assert_becomes(lambda: exporter.by(*scenario.LABELS, metric="pending_pods_overdue"), scenario.EXPECTED)

    command = [programs.monitoring("promtool"), "check", "metrics"]
    result = subprocess.run(command, input=exporter.text("/metrics"), capture_output=True, text=True)

    assert (result.returncode, result.stdout + result.stderr) == (0, "")
