"""What the chart renders."""

import json

import pytest
import yaml

from lab.chart import CHART, HelmError, helm, objects

STACK = yaml.safe_load((CHART / "values-kube-prometheus-stack.yaml").read_text())


def one(kind, values=None):
    [found] = [item for item in objects(values) if item["kind"] == kind]
    return found


def pod_spec(values=None):
    return one("Deployment", values)["spec"]["template"]["spec"]


@pytest.mark.parametrize("major", [3, 4])
def test_it_lints_and_both_helms_render_the_same(major):
    assert "0 chart(s) failed" in helm("lint", "--strict", CHART, values=STACK, major=major)
    assert objects(STACK, major=major) == objects(STACK)


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ({"replicaCount": 2}, "replicaCount"),
        ({"serviceMonitor": {"enable": True}}, "enable"),
        ({"resources": {"limit": {"memory": "1Gi"}}}, "limit"),
        ({"prometheusRule": {"alerts": {"PendingPodStuck": {"enabled": False}}}}, "PendingPodStuck"),
        ({"prometheusRule": {"muteSelector": "priority_class=low"}}, "muteSelector"),
        ({"overdueAfter": "15 minutes"}, "overdueAfter"),
        ({"clusterAutoscaler": {"statusConfigMap": ""}}, "statusConfigMap"),
        ({"clusterAutoscaler": {"readStatus": True, "statusNamespace": None}}, "statusNamespace"),
        ({"page": {"open": "false"}}, "open"),
        ({"ingress": {"enabled": True}}, "externalUrl"),
        ({"externalUrl": "pending.example"}, "externalUrl"),
        ({"dashboards": {"operator": {"enabled": True}}}, "matchLabels"),
        ({"rbac": {"useClusterRole": False}, "namespaces": [f"n{n}" for n in range(101)]}, "100 namespaces"),
    ],
)
def test_a_mistake_is_refused_by_name(values, named):
    with pytest.raises(HelmError, match=named):
        objects(values)


@pytest.mark.parametrize("major", [3, 4])
def test_another_charts_defaults_are_refused_only_if_they_lack_a_key(major):
    older = {"defaultsChecksum": None}

    assert objects(older, major=major) == objects()
    with pytest.raises(HelmError, match=r"lack: page\.enabled, ingress\. Upgrade with --reset-then-reuse"):
        objects(older | {"ingress": None, "page": {"enabled": None}}, major=major)


def test_a_default_can_be_removed_with_null():
    spec = pod_spec({"resources": None, "tolerations": None, "securityContext": {"runAsUser": None}})

    assert not {"resources", "tolerations", "runAsUser"} & {
        *spec["containers"][0],
        *spec,
        *spec["securityContext"],
    }


def test_the_role_only_reads_and_never_secrets():
    rules = one("ClusterRole")["rules"]

    assert {verb for rule in rules for verb in rule["verbs"]} == {"get", "list", "watch"}
    assert not {resource for rule in rules for resource in rule["resources"]} & {"secrets", "configmaps", "*"}


def test_the_namespaced_mode_has_nothing_cluster_wide():
    found = objects({"rbac": {"useClusterRole": False}, "namespaces": "shop, ml"})

    assert all(item["metadata"].get("namespace") for item in found)
    assert [item["metadata"]["namespace"] for item in found if item["kind"] == "Role"] == ["shop", "ml"]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ({}, "localhost/pending-pods-exporter:0.3.0"),
        ({"image": {"registry": "r.example", "tag": 7}}, "r.example/pending-pods-exporter:7"),
        ({"image": {"repository": "r.example/me/p", "sha": "sha256:ab"}}, "r.example/me/p:0.3.0@sha256:ab"),
        ({"global": {"imageRegistry": "g.example"}, "image": {"repository": "p"}}, "g.example/p:0.3.0"),
    ],
)
def test_the_images_name(values, expected):
    assert pod_spec(values)["containers"][0]["image"] == expected


def test_values_become_flags():
    values = {
        "namespacesDenylist": ["a", "b"],
        "lifecycleTaints": ["*/x"],
        "nodePoolLabel": "rack",
        "labelsAllowlist": "team, tier",
        "workloadLabels": ["run", "app"],
        "maxWorkloadSeries": 1000000,
        "page": {"enabled": False},
        "extraArgs": ["--watch-timeout=50s"],
    }

    assert pod_spec(values)["containers"][0]["args"] == [
        *("--host=0.0.0.0", "--overdue-after=15m", "--max-workload-series=1000000", "--log-level=info"),
        "--cluster-autoscaler-status=none",
        *("--labels-allowlist=team,tier", "--lifecycle-taints=*/x", "--namespaces-denylist=a,b"),
        *("--node-pool-label=rack", "--workload-labels=run,app"),
        *("--no-page", "--watch-timeout=50s"),
    ]


def test_the_values_for_kube_prometheus_stack():
    monitor, service = one("ServiceMonitor", STACK), one("Service", STACK)

    assert monitor["metadata"]["labels"]["release"] == "kube-prometheus-stack"
    assert one("PrometheusRule", STACK)["metadata"]["labels"]["release"] == "kube-prometheus-stack"
    assert monitor["spec"]["endpoints"] == [{"port": "http", "honorLabels": True, "interval": "30s"}]
    assert monitor["spec"]["selector"]["matchLabels"].items() <= service["metadata"]["labels"].items()
    assert "annotations" not in service["metadata"]
    assert one("Service")["metadata"]["annotations"]["prometheus.io/scrape"] == "true"


def test_dashboards_reach_the_sidecar_and_the_operator_with_the_runbooks_address():
    operator = {"enabled": True, "matchLabels": {"dashboards": "grafana"}}
    values = {
        "runbookUrl": "https://wiki.example/r",
        "dashboards": {**STACK["dashboards"], "operator": operator},
    }
    config_map = one("ConfigMap", values)
    references = [
        item["spec"]["configMapRef"] for item in objects(values) if item["kind"] == "GrafanaDashboard"
    ]

    assert config_map["metadata"]["labels"]["grafana_dashboard"] == "1"
    assert references == [{"name": config_map["metadata"]["name"], "key": key} for key in config_map["data"]]
    dashboards = [json.loads(text) for text in config_map["data"].values()]
    assert [dashboard["uid"] for dashboard in dashboards] == [
        "pending-pods-overview",
        "pending-pods-workload",
    ]
    runbooks = {v["query"] for d in dashboards for v in d["templating"]["list"] if v["name"] == "runbook"}
    assert runbooks == {"https://wiki.example/r"}


def test_alerts_can_be_disabled_and_tuned():
    off = ("PendingPodsWidespread", "PendingPodsQueueBlocked", "PendingPodsSchedulerSilent")
    alerts = {name: {"enabled": False} for name in off}
    alerts["PendingPodsStuck"] = {"for": "9m", "severity": "info", "keepFiringFor": ""}
    alerts["PendingPodsExporterBlind"] = {"labels": {"tier": 1}, "annotations": {"summary": "{{ $value }}!"}}
    rule = {
        "enabled": True,
        "alerts": alerts,
        "criticalPriorityClasses": [],
        "additionalRuleLabels": {"team": "x"},
    }

    [group] = one("PrometheusRule", {"prometheusRule": rule})["spec"]["groups"]

    stuck, blind = [each for each in group["rules"] if "alert" in each]
    assert (stuck["for"], stuck["labels"]["severity"], "keep_firing_for" in stuck) == ("9m", "info", False)
    assert (blind["alert"], blind["labels"]) == (
        "PendingPodsExporterBlind",
        {"severity": "warning", "responsible": "platform", "team": "x", "tier": "1"},
    )
    assert (blind["annotations"]["summary"], "runbook_url" in blind["annotations"]) == ("{{ $value }}!", True)
    assert "tier" not in stuck["labels"]


@pytest.mark.parametrize(
    ("kind", "verbs"), [("ClusterRole", {"list", "watch"}), ("Role", {"get"})], ids=["watched", "polled"]
)
def test_namespaces_are_read_for_their_annotation(kind, verbs):
    rules = one(kind, {"rbac": {"useClusterRole": kind == "ClusterRole"}})["rules"]

    assert {verb for rule in rules if "namespaces" in rule["resources"] for verb in rule["verbs"]} == verbs


def test_the_autoscalers_status_is_granted_by_name_beside_any_other_role():
    status = {"clusterAutoscaler": {"readStatus": True, "statusNamespace": "ca", "statusConfigMap": "state"}}
    extra = {"apiGroups": ["example.com"], "resources": ["things"], "verbs": ["get"]}
    rbac = {"rbac": {"useClusterRole": False, "extraRules": [extra]}, "namespaces": ["ca"]}
    usual, role = (each for each in objects(status | rbac) if each["kind"] == "Role")
    unmanaged = objects(status | {"rbac": {"create": False}})

    assert (role["metadata"]["namespace"], role["rules"]) == (
        "ca",
        [{"apiGroups": [""], "resources": ["configmaps"], "resourceNames": ["state"], "verbs": ["get"]}],
    )
    assert (usual["metadata"]["name"] != role["metadata"]["name"], usual["rules"][-1]) == (True, extra)
    assert "--cluster-autoscaler-status=ca/state" in json.dumps(unmanaged)
    assert "configmaps" not in json.dumps([unmanaged, objects(rbac)])


@pytest.mark.parametrize(
    ("keys", "label"), [("app,team", "label_team"), ("costCentre,app", "label_cost_centre")]
)
def test_the_dashboards_team_label_follows_the_allowlist(keys, label):
    texts = one("ConfigMap", STACK | {"labelsAllowlist": keys})["data"].values()
    variables = [each for text in texts for each in json.loads(text)["templating"]["list"]]

    assert [(v["query"], v["current"]["value"]) for v in variables if v["name"] == "team_label"] == [
        (label, label)
    ] * 2


@pytest.mark.parametrize(
    "values",
    [
        {"externalUrl": "https://pending.example/", "ingress": {"enabled": True}},
        {"ingress": {"enabled": True, "hosts": ["pending.example"], "tls": [{"secretName": "s"}]}},
    ],
)
def test_the_ingress_and_the_links_follow_one_address(values):
    values = values | STACK
    [rule] = one("Ingress", values)["spec"]["rules"]
    [group] = one("PrometheusRule", values)["spec"]["groups"]
    links = [
        v
        for each in group["rules"]
        for k, v in each.get("annotations", {}).items()
        if k in {"runbook_url", "workload_url"}
    ]

    assert rule["host"] == "pending.example"
    assert {link[:24] for link in links} == {"https://pending.example/"}
    assert "127.0.0.1" not in json.dumps(one("ConfigMap", values))
    assert "Ingress" not in {item["kind"] for item in objects()}


def test_annotations_and_extra_containers():
    values = {"annotations": {"reloader": True}, "extraContainers": [{"name": "auth", "image": "proxy"}]}

    assert one("Deployment", values)["metadata"]["annotations"] == {"reloader": "true"}
    assert [each["name"] for each in pod_spec(values)["containers"]] == ["exporter", "auth"]


@pytest.mark.parametrize(
    ("values", "is_open"),
    [
        ({}, False),
        ({"service": {"type": "LoadBalancer"}}, False),
        ({"page": {"open": True}}, True),
        ({"externalUrl": "https://p.example"}, True),
        ({"ingress": {"enabled": True, "hosts": ["p.example"]}}, True),
        ({"ingress": {"enabled": True}, "externalUrl": "https://p.example", "page": {"open": False}}, False),
        ({"externalUrl": "https://p.example", "page": {"enabled": False}}, False),
    ],
)
def test_the_pages_are_open_only_if_the_operator_publishes_them(values, is_open):
    assert ("--open-pages" in pod_spec(values)["containers"][0]["args"]) == is_open


@pytest.mark.parametrize(
    ("values", "alerts"),
    [
        ({}, {"Stuck", "Widespread", "QueueBlocked", "SchedulerSilent", "ExporterBlind"}),
        ({"runbookUrl": "https://wiki.example/r"}, {"Stuck", "Widespread", "QueueBlocked"}),
        ({"runbookUrl": "https://wiki.example/r", "page": {"enabled": False}}, set()),
        ({"externalUrl": "https://p.example"}, set()),
    ],
)
def test_an_alert_that_links_to_a_port_forward_says_how_to_start_it(values, alerts):
    values |= STACK | {"fullnameOverride": "why", "namespaceOverride": "ops", "service": {"port": 80}}
    [group] = one("PrometheusRule", values)["spec"]["groups"]
    said = {r["alert"].removeprefix("PendingPods"): r["annotations"] for r in group["rules"] if "alert" in r}
    command = "kubectl -n ops port-forward service/why 10742:80"

    assert {name for name, each in said.items() if "http://127.0.0.1:10742/" in str(each)} == alerts
    assert {name for name, each in said.items() if each["description"].endswith(command)} == alerts
    if "runbookUrl" in values:
        assert said["Stuck"]["runbook_url"] == "https://wiki.example/r#{{ $labels.cause }}"
