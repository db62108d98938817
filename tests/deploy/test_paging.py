"""The whole chain with real programs: a stuck pod, the exporter, Prometheus, Alertmanager, a webhook."""

import subprocess
from urllib.parse import urldefrag

from lab import objects as o
from lab import programs, scenario
from lab.monitoring import Alertmanager, Prometheus, quick_rules, webhook
from lab.processes import assert_becomes, fetch, wait_for


def test_a_stuck_pod_pages_and_the_page_resolves_once_it_is_scheduled(kube, start_exporter, tmp_path):
    kube.create(o.node("n"))
    kube.run(o.pod("hog", nodeName="n", cpu="4"))
    kube.create(o.deployment("web", 2, cpu="1"))
    replicas = [start_exporter("--overdue-after=2s") for _ in range(2)]
    rules = quick_rules(runbookUrl=f"{replicas[0].url}/runbook")
    with (
        webhook() as (url, received),
        Alertmanager(tmp_path, url) as alertmanager,
        Prometheus(tmp_path, [replica.ready() for replica in replicas], rules, alertmanager),
    ):

        def pages(status):
            return [
                a for a in received if (a["labels"]["alertname"], a["status"]) == ("PendingPodsStuck", status)
            ]

        [page] = wait_for(lambda: pages("firing"), timeout=90)
        assert page["labels"] == {
            "alertname": "PendingPodsStuck",
            "severity": "warning",
            "namespace": kube.namespace,
            "workload_type": "deployment",
            "workload": "web",
        }
        assert page["annotations"]["description"] == (
            f"deployment {kube.namespace}/web has 2 pods pending for too long: resource/insufficient (cpu). "
            "Adding nodes would help."
        )
        address, anchor = urldefrag(page["annotations"]["runbook_url"])
        assert f'id="{anchor}">insufficient<' in fetch(address)[1]

        kube.delete("Pod", "hog")

        [resolution] = wait_for(lambda: pages("resolved"), timeout=90)
        assert resolution["fingerprint"] == page["fingerprint"]


def test_two_shards_page_once_for_the_platform(kube, start_exporter, tmp_path):
    for namespace in ("shop", "ml", "data"):
        kube.within(namespace).create(o.pod("web"))
    shards = [
        start_exporter("--overdue-after=1s", f) for f in ("--namespaces=ml", "--namespaces-denylist=ml")
    ]
    with (
        webhook() as (url, received),
        Alertmanager(tmp_path, url) as alertmanager,
        Prometheus(tmp_path, [shard.ready() for shard in shards], quick_rules(), alertmanager),
    ):
        amtool = [programs.monitoring("amtool"), f"--alertmanager.url={alertmanager.url}", "alert", "add"]
        for namespace in ("shop", "healthy"):
            subprocess.run([*amtool, "KubePodNotReady", f"namespace={namespace}"], check=True)

        def states():
            return {
                (a["labels"]["alertname"], a["labels"].get("namespace")): a["status"]["state"]
                for a in alertmanager.alerts()
            }

        expected = {("PendingPodsStuck", namespace): "suppressed" for namespace in ("shop", "ml", "data")}
        expected |= {("KubePodNotReady", "shop"): "suppressed", ("KubePodNotReady", "healthy"): "active"}
        assert_becomes(states, expected | {("PendingPodsWidespread", None): "active"}, timeout=90)
        [page] = wait_for(lambda: [alert for alert in received if alert["receiver"] == "pager"])[:1]
        assert page["annotations"]["description"].startswith(
            "3 pods in 3 namespaces are pending for too long."
        )


def test_promtool_accepts_the_metrics(kube, start_exporter):
    scenario.populate(kube)
    exporter = start_exporter("--overdue-after=0")
    assert_becomes(lambda: exporter.by(*scenario.LABELS, metric="pending_pods_overdue"), scenario.EXPECTED)

    command = [programs.monitoring("promtool"), "check", "metrics"]
    result = subprocess.run(command, input=exporter.text("/metrics"), capture_output=True, text=True)

    assert (result.returncode, result.stdout + result.stderr) == (0, "")
