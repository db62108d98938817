"""Each generated file, and what it is made from."""

import hashlib
import json
import re

import yaml

from dashboards.source import overview, panels, queries, workload
from exporter.server import blocked_queues
from lab import ROOT
from lab.chart import CHART, render, rules
from tools import chart_schema, rbac, reference


def _banner(source):
    return f"# Made by `make generate` from {source}. Edit that, not this.\n"


def _json(value):
    return json.dumps(value, indent=2) + "\n"


def manifests():
    helms_own = r"^ *(helm\.sh/chart|app\.kubernetes\.io/managed-by|# Source):.*\n"
    text = re.sub(helms_own, "", render(), flags=re.MULTILINE)
    return _banner("the Helm chart") + re.sub(r"\n{2,}", "\n", text)


def _named_templates(source, **texts):
    banner = "{{/* Made by `make generate` from " + source + ". Edit that, not this. */}}\n"
    return banner + "".join(
        '{{- define "ppe.' + name + '" -}}\n' + text + "\n{{- end }}\n" for name, text in texts.items()
    )


def from_values(chart):
    """The chart's files that follow from its values.yaml. templates/checks/ explains the checksum."""
    text = (chart / "values.yaml").read_text()
    values = yaml.safe_load(text)
    paths = "\n".join(path for path in chart_schema.paths(values) if path != "defaultsChecksum")
    checksum = hashlib.sha256(paths.encode()).hexdigest()[:12]
    yield chart / "values.yaml", re.sub(r"(?m)^(defaultsChecksum:).*", rf'\1 "{checksum}"', text)
    yield chart / "values.schema.json", _json(chart_schema.schema(values))
    yield (
        chart / "templates/_values.tpl",
        _named_templates("values.yaml", defaultsChecksum=checksum, valuePaths=paths),
    )


def files():
    """Each path and its content. Write each before taking the next: Helm renders the last from the first."""
    yield from from_values(CHART)
    blocked = "|".join(cause.name for cause in blocked_queues.CAUSES)
    yield (
        CHART / "templates/_causes.tpl",
        _named_templates(reference.SOURCE, heldCauses=queries.HELD, blockedQueueCauses=blocked),
    )
    yield CHART / "templates/_rbac.tpl", _named_templates("exporter/kube/kinds.py", rbacRules=rbac.rules())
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
