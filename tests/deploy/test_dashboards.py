"""Every query of the committed dashboards, on a real Prometheus."""

import json
import re
import time
from string import Template

import pytest
from prometheus_client.core import GaugeMetricFamily

from exporter.model import causes
from lab import objects as o
from lab import scenario
from lab.dashboards import ALL, DASHBOARDS, panel_named, panels, query_of
from lab.monitoring import Prometheus, fixed_shard
from lab.processes import assert_becomes
from lab.proxy import Proxy
from tests.situations import queued

NO_WORD = {"cannot_help": 0, "scaling_up": 0, "none": 0}


BY_TEAM = "Scheduled within ${target} s, by team"
LOOKING_BACK = ("Scheduled within ${target} s", BY_TEAM, "Wait percentiles", "Pod-hours lost")


def results(prometheus, dashboard, **variables):
    """Each panel's current values. A duration varies, so it becomes whether it is between 0 and 600 s."""
    found = {}
    for panel in panels(dashboard):
        if panel["title"] not in LOOKING_BACK:
            values = prometheus.query(query_of(panel, **variables))
            is_wait = "dtdurations" in json.dumps(panel["fieldConfig"])
            found[panel["title"]] = {
                key: (0 < each < 600 if is_wait else each) for key, each in values.items()
            }
    return found


def overview_of_the_scenario(cluster, watches):
    waits = [
        "scaling_up/insufficient/{}cpu/shop/resource/checkout/deployment",
        "none/insufficient/{}cpu/shop/resource/checkout/deployment",
        "none/too_large/{}memory/shop/resource/search/deployment",
        "none/no_matching_node/{}disktype/shop/affinity/thumbnails/deployment",
        "none/pod_anti_affinity/{}shop/affinity/cart/deployment",
        "none/no_matching_node/{}karpenter.sh/nodepool/ml/affinity/embeddings/deployment",
        "none/image_pull/{}shop/startup/storefront/barepod",
        "none/untolerated/{}nvidia.com/gpu/ml/taint/trainer/job",
        "none/waiting/{}volcano/ml/scheduler/notebook/barepod",
        "none/unrecognized/{}ml/unknown/render/barepod",
        "none/storage_class_missing/{}fast-sdd/data/pvc/postgres/statefulset",
        "none/cordoned/{}data/node-state/indexer/deployment",
        "none/priority_class_missing/{}nightly/data/admission/exports/deployment",
        "none/exceeded/{}pods/team-a/quota/reports/deployment",
    ]
    return {
        "Overdue pods": {"": 22},
        "Pending pods": {"": 23},
        "Longest wait": {"": True},
        "Namespaces affected": {"": 4},
        "Pods by reason": {
            "resource": 4,
            "affinity": 4,
            "taint": 2,
            "pvc": 1,
            "quota": 4,
            "admission": 2,
            "node-state": 2,
        },
        "Other pending pods": {"gated": 1, "scheduler": 1, "startup": 1, "unknown": 1},
        "Namespace by reason": {
            "shop/resource": 4,
            "shop/affinity": 3,
            "ml/affinity": 1,
            "shop/startup": 1,
            "data/pvc": 1,
            "data/admission": 2,
            "data/node-state": 2,
            "ml/taint": 2,
            "ml/gated": 1,
            "ml/scheduler": 1,
            "ml/unknown": 1,
            "team-a/quota": 4,
        },
        "Node pools": {"web": 4, "general": 1, "gpu": 2, "batch": 2, "(no single pool)": 12},
        "More nodes would help": {"yes": 6, "maybe": 1, "no": 14},
        "Autoscaler": NO_WORD | {"scaling_up": 1, "none": 20},
        "Longest waits": {wait.format(cluster and f"{cluster}/"): True for wait in waits},
        "Nodes needed": {"web": 1, "batch": 1},
        "Unmet demand": {"web/cpu": 1.5, "general/memory": 100 << 30},
        "Who was stuck, and why": {
            "/".join(filter(None, (cause, "/".join(detail), namespace, reason, workload))): pods
            for (namespace, workload, reason, cause, *detail), pods in (
                (key.split("/"), pods) for key, pods in scenario.EXPECTED.items()
            )
            if reason != "gated"
        },
        "Exporter": {"": 1},
        "Kinds not read": {"(none)": 0},
        "Failed reads": dict.fromkeys(watches, 0),
        "Queued pods and requests": {"(none)/(none)": 0},
        "Queued pods": {"(none)": 0},
        "Longest waits in queues": {"(none)": False},
    }


@pytest.mark.parametrize(
    ("replicas", "cluster"),
    [([[]], ""), ([[], []], "east"), ([["--namespaces=shop"], ["--namespaces-denylist=shop"]], "")],
    ids=["one replica", "two replicas with a cluster label", "two shards"],
)
def test_queries_return_what_the_scenario_implies(kube, start_exporter, tmp_path, replicas, cluster):
    scenario.populate(kube)
    shop = kube.within("shop")
    pod = shop.get("Pod", shop.list("Pod", labelSelector="app=checkout")[0]["metadata"]["name"])
    shop.create(
        o.event(pod, "TriggeredScaleUp", "pod triggered scale-up: [{web 3->4 (max: 9)}]", source="autoscaler")
    )
    exporters = [start_exporter("--overdue-after=0", *flags) for flags in replicas]

    with Prometheus(tmp_path, exporters, labels={"cluster": cluster}) as prometheus:
        watches = exporters[0].ready().by("resource", metric="pending_pods_exporter_watch_up")
        expected = overview_of_the_scenario(cluster, watches)
        assert_becomes(lambda: results(prometheus, "overview"), expected, timeout=60)
        assert results(
            prometheus, "workload", cluster=cluster or ".*", namespace="shop", workload="checkout"
        ) == {
            "Overdue pods": {"": 3},
            "Pending pods": {"": 3},
            "Longest wait": {"": True},
            "Exporter": {"": 1},
            "Causes and what to do": {
                f"insufficient/{word}/insufficient/cpu/yes/shop/web/resource/platform/checkout/deployment": n
                for word, n in (("none", 2), ("scaling_up", 1))
            },
            "Pods by cause": {"insufficient/resource": 3},
            "Autoscaler": NO_WORD | {"scaling_up": 1, "none": 2},
        }
        assert variables(prometheus, "workload", namespace="data") == {
            "cluster": [cluster] if cluster else [],
            "namespace": ["data", "ml", "shop", "team-a"],
            "responsible": ["application", "platform"],
            "team": [],
            "workload": ["exports", "indexer", "postgres"],
        }
        platforms = results(prometheus, "overview", namespace="data", responsible="platform")
        assert platforms["Namespace by reason"] == {"data/node-state": 2}
        assert results(prometheus, "overview", responsible="application")["Unmet demand"] == {
            "general/memory": 100 << 30
        }


def test_a_replica_that_still_counts_is_shown_before_a_frozen_one(plane, kube, start_exporter, tmp_path):
    with Proxy(plane) as first, Proxy(plane) as second:
        exporters = [start_exporter(kubeconfig=proxy.kubeconfig).ready() for proxy in (first, second)]
        with Prometheus(tmp_path, exporters) as prometheus:
            # The replicas swap roles: topk breaks a tie the same way each time, and could be right by luck.
            for pods, (counting, frozen) in enumerate([(first, second), (second, first)], start=1):
                counting.refuse(403, only="events")
                frozen.refuse(503)
                assert_becomes(lambda: prometheus.query("sum(pending_pods_exporter_fresh)"), {"": 0})

                kube.create(o.pod(f"stuck-{pods}", pool="none"))

                assert_becomes(lambda: prometheus.query(query_of(panel_named("Pending pods"))), {"": pods})


def test_the_record_of_waits_counts_two_replicas_once(kube, start_exporter, tmp_path):
    kube.create(o.node("n"))
    kube.patch("Namespace", kube.namespace, {"metadata": {"labels": {"team": "shop"}}})
    exporters = [start_exporter("--labels-allowlist=team").ready() for _ in range(2)]
    quick = o.pod("quick")
    quick["metadata"]["labels"]["team"] = "search"

    def shown(title, **variables):
        return prometheus.query(query_of(panel_named(title), target="10", **variables))

    with Prometheus(tmp_path, exporters) as prometheus:
        assert_becomes(
            lambda: len(prometheus.query("count_over_time(pending_pods_exporter_fresh[1m]) > 2")), 2
        )
        assert [shown(title) for title in LOOKING_BACK] == [{}, {}, {}, {"(none)/(none)": 0}]
        kube.create(quick, o.pod("slow", pool="late"), *(o.pod(name, pool="never") for name in "ab"))
        time.sleep(1)
        kube.delete("Pod", "a")
        time.sleep(11)
        kube.delete("Pod", "b")
        kube.create(o.node("m", pool="late"))
        time.sleep(12)

        # `quick` met the target, `slow` and `b` missed it, and `a` was deleted too soon to count.
        assert shown("Scheduled within ${target} s") == {"": pytest.approx(1 / 3)}
        # Each team's first observation counts.
        assert shown(BY_TEAM) == {"search/search": 1, "shop/shop": 0}
        assert shown(BY_TEAM, team="search") == {"search/search": 1}
        percentiles = shown("Wait percentiles")
        assert percentiles["p50"] <= 10 < percentiles["p90"] < percentiles["p99"] < 30
        assert shown("Pod-hours lost")[f"{kube.namespace}/affinity"] * 3600 == pytest.approx(27, abs=8)


def test_queues_teams_and_an_optional_kind_that_is_not_read(tmp_path):
    vision, began = {"pod_labels": (("squad", "vision"),)}, time.time() - 5000
    jobs = [queued.job(f"j{n}", pods=2, since=began, **vision) for n in range(3)]
    jobs.append(queued.job("typo", "shop", "mian", "", causes.QUEUE_MISSING, since=began + 3000, requests={}))
    unread = GaugeMetricFamily("pending_pods_exporter_watch_up", "", labels=["resource"])
    unread.add_metric(["nodepools"], 0)
    families = [*queued.families(jobs, time.time(), labels_allowlist="squad"), unread]

    def shown(title, **variables):
        return prometheus.query(query_of(panel_named(title), **variables))

    with fixed_shard(families) as shard, Prometheus(tmp_path, [shard]) as prometheus:
        assert_becomes(lambda: shown("Queued pods"), {"gpus": 6, "(no queue)": 1})
        of_vision = {"ml/main/pods": 6, "ml/main/cpu": 1.5, "ml/main/memory": 3 << 30}
        of_vision["ml/main/nvidia_com_gpu"] = 6
        assert shown("Queued pods and requests") == of_vision | {"shop/mian/pods": 1}
        assert shown("Longest waits in queues") == pytest.approx(
            {"queued/gpus/ml/main": 5000, "queue_missing/shop/mian": 2000}, abs=200
        )
        assert (shown("Overdue pods"), shown("Pending pods")) == ({"": 1}, {"": 7})
        assert shown("Longest wait") == {"": pytest.approx(2000, abs=200)}
        assert (shown("Exporter"), shown("Kinds not read")) == ({"": 0.5}, {"nodepools": 1})

        team = {"team_label": "label_squad", "team": "vision"}
        assert variables(prometheus, "overview", **team)["team"] == ["vision"]
        assert (shown("Overdue pods", **team), shown("Pending pods", **team)) == ({"": 0}, {"": 6})
        assert shown("Queued pods and requests", **team) == of_vision


def variables(prometheus, dashboard, **chosen):
    found = {}
    for variable in DASHBOARDS[dashboard]["templating"]["list"]:
        if variable["type"] == "query":
            query = Template(variable["query"]).substitute(ALL | chosen)
            series, label = re.fullmatch(r"label_values\((.*), (\w+)\)", query).groups()
            found[variable["name"]] = prometheus.api(f"label/{label}/values", **{"match[]": series})
    return found


def test_a_healthy_cluster_shows_zeros_and_a_missing_exporter_does_not(kube, start_exporter, tmp_path):
    exporter = start_exporter().ready()

    def distinct_values(dashboard):
        return {title: set(values.values()) for title, values in results(prometheus, dashboard).items()}

    with Prometheus(tmp_path, [exporter]) as prometheus:
        for dashboard in DASHBOARDS:
            zeros = {title: set() if "Who was" in title else {0} for title in distinct_values(dashboard)}
            assert_becomes(lambda name=dashboard: distinct_values(name), zeros | {"Exporter": {1}})
        for panel in (panel for name in DASHBOARDS for panel in panels(name) if panel["targets"][0]["range"]):
            now, says_so = time.time(), "noValue" in panel["fieldConfig"]["defaults"]
            found = prometheus.api("query_range", query=query_of(panel), start=now - 60, end=now, step=1)
            assert bool(found["result"]) != says_so, panel["title"]

        exporter.stop()

        nothing = {panel["title"]: set() for panel in panels("workload")}
        assert_becomes(lambda: distinct_values("workload"), nothing | {"Exporter": {-1}})


@pytest.mark.parametrize("dashboard", DASHBOARDS)
def test_panels_are_described_and_fit_the_grid(dashboard):
    cells = []
    for panel in panels(dashboard):
        assert all([panel["title"], panel["description"], panel["fieldConfig"]["defaults"]["unit"]])
        assert panel["datasource"]["uid"] == "${datasource}"
        x, y, width, height = (panel["gridPos"][key] for key in "xywh")
        cells += [(column, row) for column in range(x, x + width) for row in range(y, y + height)]

    assert len(cells) == len(set(cells))
    assert max(column for column, _ in cells) == 23
