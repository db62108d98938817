"""The committed dashboards, and their queries as Grafana would send them."""

import json
from string import Template

from lab import ROOT

DASHBOARDS = {
    name: json.loads((ROOT / f"dashboards/pending-pods-{name}.json").read_text())
    for name in ("overview", "workload")
}
ALL = dict.fromkeys(("cluster", "namespace", "workload", "responsible", "team"), ".*")
ALL |= {"team_label": "label_team"}
ALL |= {"target": "60", "__rate_interval": "1m", "__range": "5m", "__interval": "1s", "__interval_ms": "1000"}


def panels(dashboard):
    return [panel for panel in DASHBOARDS[dashboard]["panels"] if panel["type"] != "row"]


def panel_named(title):
    return next(panel for name in DASHBOARDS for panel in panels(name) if panel["title"] == title)


def query_of(panel, **variables):
    [target] = panel["targets"]
    return Template(target["expr"]).safe_substitute(ALL | variables)
