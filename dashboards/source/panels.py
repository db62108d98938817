"""The kinds of panel and variable that both dashboards use."""

import json
import re

from grafana_foundation_sdk.builders import (
    bargauge,
    common,
    dashboard,
    prometheus,
    stat,
    statetimeline,
    table,
    timeseries,
)
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models import common as options
from grafana_foundation_sdk.models import dashboard as model
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

from dashboards.source import queries as q
from exporter.model.causes import CAUSES

DATASOURCE = options.DataSourceRef(type_val="prometheus", uid="${datasource}")
# The address of a port-forward. The chart replaces it with externalUrl, and the runbook's with runbookUrl.
EXPORTER = "http://127.0.0.1:10742"
# The chart replaces it with the first of labelsAllowlist, unless that has `team`.
TEAM_LABEL = "label_team"

# Grafana's usual units round: 1,499 pods would be "1 K", and 90 minutes "1 hours".
COUNT, DURATION = "locale", "dtdurations"
_DECIMALS = {COUNT: 0, DURATION: 1, "percentunit": 1}

# From Okabe and Ito's palette and Tol's, which colour-blind readers can tell apart.
BLOCKING = {
    "resource": "#E69F00",
    "affinity": "#56B4E9",
    "taint": "#CC79A7",
    "pvc": "#009E73",
    "quota": "#0072B2",
    "admission": "#882255",
    "node-state": "#D55E00",
}
OTHER = {"gated": "#999999", "scheduler": "#8F3BB8", "startup": "#B5A642", "unknown": "#8B5A2B"}


def to_json(builder):
    built = json.loads(JSONEncoder(sort_keys=True).encode(builder.build()))
    for number, panel in enumerate(built["panels"], start=1):
        panel["id"] = number
    return built


def new_dashboard(uid, title, description):
    siblings = dashboard.DashboardLink("Pending pods").type(model.DashboardLinkType.DASHBOARDS)
    teams = f'{{__name__=~"{q.OWNERS}|{q.TEAM_WAITS}_count", cluster=~"$cluster"}}'
    return (
        dashboard.Dashboard(title)
        .uid(uid)
        .description(description)
        .tags(["pending-pods"])
        .readonly()
        .refresh("1m")
        .time("now-3h", "now")
        .tooltip(model.DashboardCursorSync.CROSSHAIR)
        .link(siblings.tags(["pending-pods"]).include_vars(True).keep_time(True))
        .with_variable(dashboard.DatasourceVariable("datasource").label("Data source").type("prometheus"))
        .with_variable(variable("cluster", "pending_pods_exporter_fresh"))
        .with_variable(variable("namespace", f'{q.PENDING}{{cluster=~"$cluster"}}'))
        .with_variable(_text("team_label", TEAM_LABEL).label("Team label"))
        .with_variable(variable("team", teams, "${team_label}"))
        .with_variable(variable("responsible", f'{q.ADVICE}{{cluster=~"$cluster"}}'))
        .with_variable(_address("exporter", EXPORTER))
        .with_variable(_address("runbook", f"{EXPORTER}/runbook"))
    )


def _text(name, value):
    box = dashboard.TextBoxVariable(name).default_value(value)
    return box.current(model.VariableOption(text=value, value=value))


def _address(name, url):
    return _text(name, url).hide(model.VariableHide.HIDE_VARIABLE)


def choice(name, label, values, default):
    return (
        dashboard.CustomVariable(name)
        .label(label)
        .values(",".join(values))
        .options([model.VariableOption(selected=each == default, text=each, value=each) for each in values])
        .current(model.VariableOption(text=default, value=default))
    )


def variable(name, selector, label=None):
    return (
        dashboard.QueryVariable(name)
        .label(name.capitalize())
        .datasource(DATASOURCE)
        .query(f"label_values({selector}, {label or name})")
        .refresh(model.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .sort(model.VariableSort.ALPHABETICAL_ASC)
        .multi(True)
        .include_all(True)
        .all_value(".*")  # Also matches series that lack the label.
        .current(model.VariableOption(text="All", value="$__all"))
    )


def _panel(kind, title, description, query, size, unit=COUNT):
    width, height = size
    panel = kind.Panel().title(title).description(description).datasource(DATASOURCE).with_target(query)
    panel.span(width).height(height).unit(unit)
    return panel.decimals(_DECIMALS[unit]) if unit in _DECIMALS else panel


def _query(expression, legend="__auto"):
    return prometheus.Dataquery().ref_id("A").datasource(DATASOURCE).expr(expression).legend_format(legend)


def _colours(first, *steps):
    thresholds = [model.Threshold(None, first), *(model.Threshold(*step) for step in steps)]
    return dashboard.ThresholdsConfig().mode(model.ThresholdsMode.ABSOLUTE).steps(thresholds)


def _latest():
    return common.ReduceDataOptions().calcs(["lastNotNull"])


def setting(name, value):
    return model.DynamicConfigValue(id_val=name, value=value)


def texts(mapping):
    return [model.ValueMap({key: model.ValueMappingResult(text=text) for key, text in mapping.items()})]


def number(title, description, expression, *, unit=COUNT, colours=("text",), size=(6, 4)):
    return (
        _panel(stat, title, description, _query(expression).instant(), size, unit)
        .reduce_options(_latest())
        .graph_mode(options.BigValueGraphMode.NONE)
        .thresholds(_colours(*colours))
    )


def freshness(size):
    partly = f"{q.FRESH} / 2 and on ({q.REPLICA}) {q.of_cluster('pending_pods_exporter_watch_up')} == 0"
    state = f"({partly}) or on ({q.REPLICA}) {q.FRESH}"
    return (
        number(
            "Exporter",
            "Stale means that it cannot read all that it should. For those pods, the numbers are its last. "
            "Partial means that it cannot read an optional kind, such as a queue's, and so says less.",
            f"min(max by (cluster, shard) ({state})) or vector(-1)",
            colours=("red", (0.5, "orange"), (1, "green")),
            size=size,
        )
        .mappings(texts({"1": "Fresh", "0.5": "Partial", "0": "Stale", "-1": "Absent"}))
        .color_mode(options.BigValueColorMode.BACKGROUND)
    )


def bars(title, description, expression, label, size, unit=COUNT):
    return (
        _panel(bargauge, title, description, _query(expression, f"{{{{{label}}}}}").instant(), size, unit)
        .display_name(f"${{__field.labels.{label}}}")  # Otherwise a lone bar has no name.
        .reduce_options(_latest())
        .orientation(options.VizOrientation.HORIZONTAL)
        .display_mode(options.BarGaugeDisplayMode.BASIC)
        .min(0)
        .thresholds(_colours("blue"))
    )


def over_time(title, description, expression, legend, size, colours=None):
    panel = (
        _panel(timeseries, title, description, _query(expression, legend).range(), size)
        .min(0)
        .axis_soft_max(1)
        .fill_opacity(50)
        .line_interpolation(options.LineInterpolation.STEP_AFTER)
        .show_points(options.VisibilityMode.NEVER)
        .stacking(common.StackingConfig().mode(options.StackingMode.NORMAL))
        .tooltip(
            common.VizTooltipOptions()
            .mode(options.TooltipDisplayMode.MULTI)
            .sort(options.SortOrder.DESCENDING)
        )
        .legend(
            common.VizLegendOptions()
            .show_legend(True)
            .display_mode(options.LegendDisplayMode.LIST)
            .placement(options.LegendPlacement.BOTTOM)
            .calcs(["lastNotNull"])
        )
    )
    for name, colour in (colours or {}).items():
        panel.override_by_name(name, [setting("color", {"mode": "fixed", "fixedColor": colour})])
    return panel


def lines(title, description, expression, legend, size, unit):
    panel = _panel(timeseries, title, description, _query(expression, legend).range(), size, unit)
    return panel.min(0).legend(common.VizLegendOptions().show_legend(True))


def timeline(title, description, expression, legend, size):
    return (
        _panel(statetimeline, title, description, _query(expression, legend).range(), size)
        .display_name(re.sub(r"\{\{(\w+)\}\}", r"${__field.labels.\1}", legend))
        .color_scheme(dashboard.FieldColor().mode(model.FieldColorModeId.FIXED).fixed_color("orange"))
        .legend(common.VizLegendOptions().show_legend(False))
    )


def _table(title, description, expression, size, unit, decimals):
    """The unit applies only to numeric fields, so that a workload named 2048 is not shown as "2,048"."""
    query = _query(expression).instant().format(PromQueryFormat.TABLE)
    numbers = [setting("unit", unit), *([] if decimals is None else [setting("decimals", decimals)])]
    return _panel(table, title, description, query, size, "string").override_by_field_type("number", numbers)


def matrix(title, description, expression, row, column, size, unit=COUNT, decimals=0):
    pivot = {"rowField": row, "columnField": column, "valueField": "Value", "emptyValue": "null"}
    expression = q.or_zero(expression, row, column)
    panel = _table(title, description, expression, size, unit, decimals).no_value("0").min_width(80)
    return panel.with_transformation(model.DataTransformerConfig(id_val="groupingToMatrix", options=pivot))


def listing(title, description, expression, columns, value, *, unit=COUNT, size=(24, 9)):
    """A table with these label columns and then the value, largest first. Causes link to their runbook."""
    layout = {
        "excludeByName": {"Time": True},
        "indexByName": {name: index for index, name in enumerate([*columns, "Value"])},
        "renameByName": {"Value": value},
    }
    runbook = {"title": "Runbook", "url": "${runbook:raw}#${__data.fields.cause}", "targetBlank": True}
    return (
        _table(title, description, expression, size, unit, _DECIMALS[unit])
        .with_transformation(model.DataTransformerConfig(id_val="organize", options=layout))
        .sort_by([common.TableSortByFieldState().display_name(value).desc(True)])
        .override_by_name("cause", [setting("links", [runbook])])
    )


def page_link():
    path = "/".join(
        f"${{__data.fields.{name}:percentencode}}" for name in ("namespace", "workload_type", "workload")
    )
    return {"title": "Blockers and fixes", "url": f"${{exporter:raw}}/workload/{path}", "targetBlank": True}


def with_advice(panel):
    """Shows the `advice` column, a copy of the cause, as that cause's usual fix."""
    fixes = texts({cause.name: cause.fix for cause in CAUSES})
    # Grafana 12.2 and later read custom.wrapText. Earlier releases read custom.cellOptions.
    wrapping = [
        setting("custom.wrapText", True),
        setting("custom.cellOptions", {"type": "auto", "wrapText": True}),
    ]
    layout = [*wrapping, setting("custom.minWidth", 480)]
    return panel.override_by_name("advice", [setting("mappings", fixes), *layout])


def headline(board, *matchers):
    """Adds the three numbers that open both dashboards: overdue pods, pending pods and the longest wait."""
    stuck = q.series(q.OVERDUE, q.NOT_HELD, *matchers)
    since = q.series(q.SINCE, q.NOT_HELD, *matchers)
    held = "Pods that are held on purpose (gated, or in a batch queue) are left out."
    alarm = ("green", (1, "red"))
    return (
        board.with_panel(
            number(
                "Overdue pods",
                f"Waiting longer than their overdue-after annotation, or else --overdue-after. {held}",
                q.or_zero(f"sum({stuck})"),
                colours=alarm,
            )
        )
        .with_panel(
            number(
                "Pending pods",
                "Pending pods, and those that are refused or queued. A few are normal while things start.",
                q.or_zero(f"sum({q.series(q.PENDING, *matchers)})"),
            )
        )
        .with_panel(number("Longest wait", held, q.or_zero(f"time() - min({since})"), unit=DURATION))
    )
