"""Whatever has been released keeps working."""

import json
import re
from pathlib import Path

import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from exporter import flags
from exporter.settings import ServeSettings
from lab import ROOT, chart, scenario
from lab.exporter import run_command
from lab.processes import assert_becomes

RELEASED = yaml.safe_load(Path(__file__).with_name("0.1.0.yaml").read_text())
VALUES = yaml.safe_load(Path(__file__).with_name("values-0.1.0.yaml").read_text())


def assert_has_fields(answer, *shapes):
    fields = {name: kind for shape in shapes for name, kind in RELEASED[shape].items()}
    assert {name: type(answer.get(name)).__name__ for name in fields} == fields


@pytest.fixture
def serving(kube, start_exporter):
    scenario.populate(kube)
    exporter = start_exporter("--overdue-after=0")
    assert_becomes(lambda: exporter.by(*scenario.LABELS, metric="pending_pods_overdue"), scenario.EXPECTED)
    return exporter


def test_metrics_keep_their_types_and_exact_labels(serving):
    served = {
        (sample.name, family.type, *sorted(sample.labels))
        for family in text_string_to_metric_families(serving.text("/metrics"))
        for sample in family.samples
        if sample.name in RELEASED["metrics"]
    }

    assert served == {(name, *shape) for name, shape in RELEASED["metrics"].items()}
    causes = {f"{helps}/{cause}" for helps, names in RELEASED["causes"].items() for cause in names}
    assert causes <= set(serving.by("more_nodes_help", "reason", "cause", metric="pending_pods_cause_info"))
    assert set(RELEASED["resources"]) <= set(serving.by("resource", metric="pending_pods_exporter_watch_up"))


def test_routes_and_json_fields(plane, serving):
    report = json.loads(serving.text("/api/v1/pending"))
    [checkout] = [each for each in report["workloads"] if each["workload"] == "checkout"]

    def explain(*arguments):
        result = run_command("explain", *arguments, "-o", "json", "--kubeconfig", plane.kubeconfig)
        return json.loads(result.stdout)

    of_pod = explain("-n", "shop", checkout["pod"])
    pasted = explain("--message", "0/2 nodes are available: 1 Too many pods, 1 node(s) were unschedulable.")

    assert {serving.status(route) for route in RELEASED["routes"]} == {200}
    assert_has_fields(report, "report")
    assert_has_fields(explain("-A"), "report")
    assert_has_fields(checkout, "explanation", "workload")
    assert checkout["shortage"] is None
    assert_has_fields(checkout["funnel"][0], "funnel")
    assert_has_fields(checkout["autoscaler"], "autoscaler")
    assert_has_fields(of_pod, "explanation", "workload")
    assert_has_fields(of_pod["shortage"], "shortage")
    assert_has_fields(of_pod["shortage"]["nodes"][0], "shortage_node")
    assert_has_fields(of_pod["shortage"]["observations"][0], "observation")
    assert_has_fields(pasted, "explanation")
    assert_has_fields(pasted["contributing"][0], "contributing")


@pytest.mark.parametrize("flag", RELEASED["server_flags"])
def test_a_flag_its_variable_and_its_default(flag, monkeypatch):
    given, expected, default = RELEASED["server_flags"][flag]
    name = flag.removeprefix("--").replace("-", "_")

    def setting(*arguments):
        parsed = flags.parse(ServeSettings, flags.parser_for(ServeSettings, "", ""), arguments)
        return parsed.model_dump(mode="json")[name]

    assert (setting(), setting(flag, given)) == (default, expected)
    monkeypatch.setenv(f"PPE_{name.upper()}", given)
    assert setting() == expected


@pytest.mark.parametrize(("command", "listed"), [([], "other_server_flags"), (["explain"], "explain_flags")])
def test_the_other_flags(command, listed):
    offered = re.findall(r"(?<![\w-])--?[\w-]+", run_command(*command, "--help").stdout)

    assert set(RELEASED[listed]) <= set(offered)


def test_chart_values_are_still_there_and_still_suffice():
    def paths(values, above=()):
        for key, value in values.items():
            yield (*above, key)
            yield from paths(value, (*above, key)) if isinstance(value, dict) else ()

    assert set(paths(VALUES)) <= set(paths(yaml.safe_load((chart.CHART / "values.yaml").read_text())))
    assert "Deployment" in {item["kind"] for item in chart.objects(VALUES)}


def test_rule_names_and_dashboard_uids():
    [group] = yaml.safe_load(chart.rules())["groups"]
    uids = {json.loads(path.read_text())["uid"] for path in (ROOT / "dashboards").glob("*.json")}

    assert set(RELEASED["rules"]) <= {rule.get("alert") or rule["record"] for rule in group["rules"]}
    assert set(RELEASED["dashboards"]) <= uids
