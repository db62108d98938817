"""The metrics' contract: sums, labels, the clock, folding and scope."""

import gzip
import json
import time
from collections import Counter
from contextlib import closing
from http.client import HTTPConnection

import pytest
from prometheus_client import parser as plain_parser
from prometheus_client.openmetrics import parser as open_parser

from exporter.model.causes import REASONS
from lab import objects as o
from lab import scenario
from lab.exporter import run_command
from lab.processes import assert_becomes, wait_for
from lab.scenario import give_verdict

SINCE = "pending_pods_since_timestamp_seconds"
GATE = [{"name": "example.com/hold"}]


def test_the_sum_is_pending_plus_refused_and_series_vanish_with_their_pods(plane, kube, exporter):
    scenario.populate(kube)
    assert_becomes(lambda: exporter.by(*scenario.LABELS), scenario.EXPECTED)

    refused = sum(
        each["spec"]["replicas"] - each["status"]["replicas"] for each in kube.list("ReplicaSet", True)
    )
    total = len(kube.pending_pods()) + refused
    assert exporter.value("pending_pods_by_reason") == exporter.value("pending_pods_by_workload") == total
    assert set(exporter.reasons()) == set(REASONS)
    assert exporter.by("workload", "node_pool", namespace="shop") == {
        "cart/web": 1,
        "checkout/web": 3,
        "search/general": 1,
        "thumbnails": 2,
        "storefront/general": 1,
    }

    plane.clear()

    assert_becomes(lambda: exporter.samples("pending_pods_by_workload"), [])
    assert exporter.samples(SINCE) == []
    zeros = {sample.labels["reason"]: sample.value for sample in exporter.samples("pending_pods_by_reason")}
    assert zeros == dict.fromkeys(REASONS, 0)


def test_every_series_has_its_own_advice(kube, exporter):
    kube.create(o.node("n"))
    kube.run(o.pod("filler", nodeName="n", cpu="4"))
    kube.create(o.deployment("web", 2, cpu="1"), o.daemon_set("agent", cpu="1"), o.pod("odd", pool="spot"))

    def advice():
        return exporter.by("workload", "more_nodes_help", "responsible", metric="pending_pods_advice_info")

    assert_becomes(advice, {"web/yes/platform": 1, "agent/no/platform": 1, "odd/no/application": 1})
    assert [each.labels for each in exporter.samples("pending_pods_by_workload")] == [
        {name: value for name, value in each.labels.items() if name not in {"more_nodes_help", "responsible"}}
        for each in exporter.samples("pending_pods_advice_info")
    ]


def test_what_three_namespaces_lack_is_the_platforms_for_the_server_and_the_command(plane, kube, exporter):
    kube.create(o.node("n", pool="web"))

    def responsible():
        flags = ("-n", "lacks-a", "-o", "json", "--kubeconfig", plane.kubeconfig)
        by_command = json.loads(run_command("explain", "stuck", *flags).stdout)["responsible"]
        return by_command, exporter.by("responsible", metric="pending_pods_advice_info")

    for name in "ab":
        kube.within(f"lacks-{name}").create(o.pod("stuck", pool="spot"))
    assert_becomes(responsible, ("application", {"application": 2}))

    kube.within("lacks-c").create(o.pod("stuck", pool="spot"))

    assert_becomes(responsible, ("platform", {"platform": 3}))


def test_pods_count_under_the_top_of_their_workload(kube, exporter):
    def owned(item, api_version, kind, name, uid):
        owner = {"apiVersion": api_version, "kind": kind, "name": name, "uid": uid, "controller": True}
        return item | {"metadata": item["metadata"] | {"ownerReferences": [owner]}}

    template = {"spec": o.job("nightly")["spec"]}
    spec = {"schedule": "0 0 1 1 *", "suspend": True, "jobTemplate": template}
    cron_job = kube.create({"kind": "CronJob", "metadata": {"name": "nightly"}, "spec": spec})
    generated = o.pod("unused") | {"metadata": {"generateName": "runner-"}}
    canary = o.workload("ReplicaSet", "canary-5d4f", {"replicas": 1}, {})
    kube.create(
        o.deployment("web", 2),
        o.stateful_set("db", 1),
        o.job("once"),
        owned(o.job("nightly-29000000"), "batch/v1", "CronJob", "nightly", cron_job["metadata"]["uid"]),
        owned(canary, "argoproj.io/v1alpha1", "Rollout", "canary", "1"),
        owned(o.pod("step-1"), "argoproj.io/v1alpha1", "Workflow", "etl", "2"),
        o.pod("single"),
        generated,
        generated,
    )

    assert_becomes(
        lambda: exporter.by("workload_type", "workload"),
        {
            "deployment/web": 2,
            "statefulset/db": 1,
            "job/once": 1,
            "cronjob/nightly": 1,
            "rollout/canary": 1,
            "workflow/etl": 1,
            "barepod/single": 1,
            "barepod/runner": 2,
        },
    )


def test_a_pod_becomes_overdue_and_a_new_reason_does_not_restart_its_clock(kube, start_exporter):
    exporter = start_exporter("--overdue-after=6s").ready()
    kube.create(o.pod("stuck"))
    assert_becomes(exporter.diagnoses, {"node-state/no_nodes": 1})
    since = exporter.value(SINCE)
    assert exporter.value("pending_pods_overdue") is None

    assert_becomes(lambda: exporter.value("pending_pods_overdue"), 1)
    assert time.time() - since >= 6
    kube.create(o.node("n", cordoned=True))

    assert_becomes(lambda: exporter.by("cause", metric="pending_pods_overdue"), {"cordoned": 1})
    assert exporter.value(SINCE) == since


def test_the_clock_starts_at_ungating_through_new_verdicts_and_restarts(kube, exporter, start_exporter):
    kube.create(o.pod("stuck", cpu="100", schedulingGates=GATE))
    assert_becomes(exporter.reasons, {"gated": 1})
    time.sleep(4)
    ungated = time.time()
    kube.patch("Pod", "stuck", {"spec": {"schedulingGates": None}})
    assert_becomes(exporter.diagnoses, {"node-state/no_nodes": 1})
    time.sleep(4)

    kube.create(o.node("n"))
    assert_becomes(exporter.diagnoses, {"resource/too_large/cpu": 1})

    assert exporter.value(SINCE) == pytest.approx(ungated, abs=2)
    assert start_exporter().ready().value(SINCE) == pytest.approx(ungated, abs=2)


def test_the_clock_starts_at_ungating_when_no_scheduler_answers(kube, exporter):
    kube.create(o.pod("stuck", schedulingGates=GATE, schedulerName="nobody"))
    time.sleep(3)
    ungated = time.time()
    kube.patch("Pod", "stuck", {"spec": {"schedulingGates": None}})

    assert_becomes(exporter.diagnoses, {"scheduler/waiting/nobody": 1})
    assert exporter.value(SINCE) >= ungated


def test_the_clock_starts_again_at_binding(kube, exporter):
    kube.create(o.pod("stuck"))
    time.sleep(3)
    node_came = time.time()
    kube.create(o.node("n"))

    assert_becomes(exporter.reasons, {"startup": 1})
    assert exporter.value(SINCE) >= node_came - 1


def test_folding_takes_gated_then_low_priority_then_young_and_keeps_the_sum(kube, start_exporter):
    kube.create(o.pod("held", schedulingGates=GATE, priorityClassName="system-node-critical"), o.pod("old"))
    time.sleep(1.1)
    kube.create(
        o.deployment("young", 2),
        o.pod("younger"),
        o.pod("vital", priorityClassName="system-cluster-critical"),
    )

    exporter = start_exporter("--max-workload-series=4")

    assert_becomes(
        lambda: exporter.by("reason", "workload", "workload_type"),
        {
            "node-state/vital/barepod": 1,
            "node-state/old/barepod": 1,
            "node-state/(other)": 3,
            "gated/(other)": 1,
        },
    )
    assert exporter.reasons() == {"node-state": 5, "gated": 1}
    assert exporter.value("pending_pods_exporter_folded_series") == 3


@pytest.mark.parametrize("accept", ["text/plain", "application/openmetrics-text; version=1.0.0"])
def test_each_format_shows_each_change_plain_and_compressed(kube, exporter, accept):
    parser = open_parser if "openmetrics" in accept else plain_parser

    def scrape(encoding, query=""):
        with closing(HTTPConnection("127.0.0.1", exporter.port)) as connection:
            connection.request(
                "GET", f"/metrics{query}", headers={"Accept": accept, "Accept-Encoding": encoding}
            )
            body = connection.getresponse().read()
        text = (gzip.decompress(body) if encoding == "gzip" else body).decode()
        return {f.name: sum(s.value for s in f.samples) for f in parser.text_string_to_metric_families(text)}

    for pods in (1, 2):
        kube.create(o.pod(f"stuck-{pods}"))
        assert_becomes(lambda: scrape("gzip")["pending_pods_by_workload"], pods)
        assert scrape("identity").keys() == scrape("gzip").keys() > {"pending_pods_exporter_fresh"}
    assert scrape("identity", "?name[]=pending_pods_by_reason") == {"pending_pods_by_reason": 2}


def test_two_shards_add_up(kube, exporter, start_exporter):
    scenario.populate(kube)
    first = start_exporter("--namespaces", "shop, team-a,")
    second = start_exporter(PPE_NAMESPACES_DENYLIST="team-a,shop")

    def in_namespaces(*names):
        return {key: pods for key, pods in scenario.EXPECTED.items() if key.split("/")[0] in names}

    assert_becomes(lambda: first.by(*scenario.LABELS), in_namespaces("shop", "team-a"))
    assert_becomes(lambda: second.by(*scenario.LABELS), in_namespaces("ml", "data"))
    assert_becomes(lambda: Counter(first.reasons()) + Counter(second.reasons()) == exporter.reasons(), True)


def test_the_event_speaks_where_the_condition_is_absent(kube, exporter):
    pod = kube.create(o.pod("stuck", schedulerName="fargate-scheduler"))
    message = "Pod not supported on Fargate: fields not supported: HostNetwork"
    kube.create(o.event(pod, "FailedScheduling", message, source="fargate-scheduler"))
    assert_becomes(exporter.diagnoses, {"scheduler/rejected": 1})

    give_verdict(kube, "stuck", "no nodes available to schedule pods")

    assert_becomes(exporter.diagnoses, {"node-state/no_nodes": 1})


def test_unknown_text_gives_unknown_a_count_and_one_log_line(kube, start_exporter):
    exporter = start_exporter().ready()
    for count in range(1, 4):
        kube.create(o.pod(f"stuck-{count}", schedulerName="in-house"))
        give_verdict(
            kube, f"stuck-{count}", f"0/{count} nodes are available: {count} node(s) lack a licence."
        )
        assert_becomes(exporter.diagnoses, {"unknown/unrecognized": count})

    assert exporter.value("pending_pods_exporter_unrecognized_clauses_total") == 1
    assert [line["clause"] for line in exporter.logs() if "clause" in line] == ["1 node(s) lack a licence"]


def test_a_pod_that_is_being_deleted_is_not_counted(kube, exporter):
    kube.create(o.node("n"), o.pod("stuck"))
    wait_for(lambda: kube.node_of("stuck"))
    assert_becomes(exporter.reasons, {"startup": 1})

    kube.request("DELETE", kube.path("Pod", "stuck"))

    assert_becomes(exporter.reasons, {})
    assert kube.get("Pod", "stuck")["status"]["phase"] == "Pending"
