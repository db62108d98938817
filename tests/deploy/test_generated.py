"""Copies, and documents, that must agree with their source."""

import re

import yaml

from exporter import __version__
from exporter.flags import flag_of
from exporter.model.causes import runbook
from exporter.settings import CheckSettings, ExplainSettings, ServeSettings, WhatIfSettings
from lab import ROOT
from lab.chart import CHART
from tools import generate


def page(name):
    return (ROOT / "docs" / name).read_text()


def test_no_generated_file_has_drifted():
    drifted = [
        str(path.relative_to(ROOT)) for path, content in generate.files() if path.read_text() != content
    ]

    assert drifted == [], "run `make generate`"


def test_the_chart_has_the_exporters_version():
    assert yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"] == __version__


def test_the_docs_list_exactly_the_metrics(exporter):
    served = set(re.findall(r"^# TYPE (pending_pods\w+)", exporter.text("/metrics"), re.MULTILINE))

    assert set(re.findall(r"^\| `(pending_pods\w+)", page("metrics.md"), re.MULTILINE)) == served


def test_the_docs_list_exactly_the_flags():
    commands = ServeSettings, ExplainSettings, CheckSettings, WhatIfSettings
    flags = {flag_of(name) for each in commands for name in each.model_fields if name != "pod"}

    assert set(re.findall(r"^\| (?:`-\w`, )?`(--[a-z-]+)", page("configuration.md"), re.MULTILINE)) == flags


def test_the_docs_list_exactly_the_alerts():
    rules = (ROOT / "deploy/prometheus-rules.yaml").read_text()

    assert set(re.findall(r"^\| `(PendingPods\w+)", page("troubleshooting.md"), re.MULTILINE)) == set(
        re.findall(r"alert: (\w+)", rules)
    )


def test_each_runbook_has_an_anchor_of_its_own(exporter):
    names = [cause.name for causes in runbook().values() for cause in causes]

    assert len({*names, *runbook()}) == len(names) + len(runbook())
    assert re.findall(r"^### (\w+)$", page("runbooks.md"), re.MULTILINE) == names
    assert re.findall(r'<h3 id="(\w+)">', exporter.text("/runbook")) == names
