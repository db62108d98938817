"""Each generated file, and what it is made from."""

import json
import re

import yaml

from dashboards.source import overview, panels, queries, workload
from lab import ROOT
from lab.chart import CHART, render, rules
from tools import chart_schema, reference


def _banner(source):
    return f"# Made by `make generate` from {source}. Edit that, not this.\n"


def _json(value):
    return json.dumps(value, indent=2) + "\n"


def manifests():
    helms_own = r"^ *(helm\.sh/chart|app\.kubernetes\.io/managed-by|# Source):.*\n"
    text = re.sub(helms_own, "", render(), flags=re.MULTILINE)
    return _banner("the Helm chart") + re.sub(r"\n{2,}", "\n", text)


def held_causes():
    banner = "{{/* Made by `make generate` from the exporter's catalogue of causes. Edit that, not this. */}}\n"
    return banner + '{{- define "ppe.heldCauses" -}}\n' + queries.HELD + "\n{{- end }}\n"


def files():
    """Path and content, in order: the manifests and rules are rendered with what precedes them."""
    yield (
        CHART / "values.schema.json",
        _json(chart_schema.schema(yaml.safe_load((CHART / "values.yaml").read_text()))),
    )
    yield CHART / "templates/_causes.tpl", held_causes()
    for module in (overview, workload):
        dashboard = panels.to_json(module.dashboard())
        for folder in (ROOT / "dashboards", CHART / "dashboards"):
            yield folder / f"{dashboard['uid']}.json", _json(dashboard)
    yield ROOT / "deploy/manifests.yaml", manifests()
    yield (
        ROOT / "deploy/prometheus-rules.yaml",
        _banner("the Helm chart's _rules.tpl and _annotations.tpl") + rules(),
    )
    yield ROOT / "docs/runbooks.md", reference.runbooks()
    yield ROOT / "docs/reasons.md", reference.reasons()


if __name__ == "__main__":
    for path, content in files():
        path.write_text(content)
