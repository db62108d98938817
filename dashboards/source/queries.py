"""PromQL for the panels. It needs no recording rule, and works with or without a `cluster` label."""

from exporter.diagnosis.case import Labels
from exporter.model.causes import CAUSES

REPLICA = "cluster, job, instance"
FRESH = (
    f'(pending_pods_exporter_fresh{{cluster=~"$cluster"}} * on ({REPLICA}) group_left (shard) '
    f'pending_pods_exporter_shard_info or on ({REPLICA}) pending_pods_exporter_fresh{{cluster=~"$cluster"}})'
)
_RANK = f"({FRESH} + 0.5 and on ({REPLICA}) pending_pods_exporter_counting == 1 or on ({REPLICA}) {FRESH})"
# One replica for each shard: a fresh one, else one that still counts the pods that it can read, else any that
# has synced. The rule replica:pending_pods_exporter_fresh:chosen in the chart's _rules.tpl has the same
# order: change both together. The dashboards cannot use that rule, since they must work without the rules.
CHOSEN = f"topk by (cluster, shard) (1, {_RANK} and on ({REPLICA}) pending_pods_by_reason)"
# Zeros come from the exporter's own series, so that a missing exporter is "No data" and not all clear.
SYNCED = 'pending_pods_by_reason{cluster=~"$cluster"}'
ZERO = f"0 * count({SYNCED})"
HELD = "|".join(cause.name for cause in CAUSES if cause.held)
NOT_HELD = f'cause!~"{HELD}"'
IN_SCOPE = 'cluster=~"$cluster", namespace=~"$namespace"'
SERIES = ", ".join([REPLICA, *Labels._fields])

PENDING = "pending_pods_by_workload"
OVERDUE = "pending_pods_overdue"
ADVICE = "pending_pods_advice_info"
SINCE = "pending_pods_since_timestamp_seconds"
OWNERS = "pending_pods_workload_labels"
WAITS, TEAM_WAITS = "pending_pods_wait_seconds", "pending_pods_team_wait_seconds"
NOT_GATED = 'reason!="gated"'
OF_TEAM = '${team_label}=~"$team"'


def series(metric, *matchers):
    """The chosen replicas' series that match the dashboard's variables."""
    selector = ", ".join([IN_SCOPE, *matchers])
    advice = f'{ADVICE}{{{IN_SCOPE}, responsible=~"$responsible"}}'
    # Other teams are taken away, since without --labels-allowlist no workload has a series to match.
    others = f'{OWNERS}{{{IN_SCOPE}, ${{team_label}}!~"$team"}}'
    return (
        f"({metric}{{{selector}}} and on ({REPLICA}) {CHOSEN} and on ({SERIES}) {advice} "
        f"unless on ({REPLICA}, namespace, workload_type, workload) {others})"
    )


def in_queues(metric):
    return chosen(f"{metric}{{{IN_SCOPE}, {OF_TEAM}}}")


def labelled(expression, label, value):
    return f'label_replace({expression}, "{label}", "{value}", "{label}", "")'


def or_zero(expression, *labels):
    """A single zero when there is nothing, with "(none)" for these labels."""
    zero = ZERO
    for label in labels:
        zero = labelled(zero, label, "(none)")
    return f"{expression} or on () {zero}"


def by_reason(pods, reasons):
    wanted = f'pending_pods_by_reason{{cluster=~"$cluster", reason=~"{"|".join(reasons)}"}}'
    zeros = f"0 * count by (reason) ({wanted})"
    return f"(sum by (reason) ({pods}) and on (reason) {zeros}) or {zeros}"


def with_advice(pods):
    """Adds the labels `more_nodes_help` and `responsible` to each series."""
    advice = f"topk by ({SERIES}) (1, {ADVICE}{{{IN_SCOPE}}})"
    return f"({pods} * on ({SERIES}) group_left (more_nodes_help, responsible) {advice})"


def _sum_by(label, values, pods):
    """Each of `values` gets a series, which is zero if no pod has that value."""
    return " or ".join([f"sum by ({label}) ({pods})", *(labelled(ZERO, label, value) for value in values)])


def by_help(pods):
    return _sum_by("more_nodes_help", ("yes", "no", "maybe"), with_advice(pods))


def by_autoscaler(pods):
    return _sum_by("autoscaler", ("scaling_up", "cannot_help", "none"), pods)


def of_cluster(metric, *matchers):
    """For the metrics that have no namespace."""
    return f"""{metric}{{{", ".join(['cluster=~"$cluster"', *matchers])}}}"""


def chosen(expression):
    return f"({expression} and on ({REPLICA}) {CHOSEN})"


def over_the_range(expression):
    """Sums a subquery over the time range. Each step chooses its own replica, so a restart loses nothing."""
    return f"sum_over_time(({expression})[$__range:$__interval])"


def wait_percentiles():
    scheduled = of_cluster(f"{WAITS}_bucket", NOT_GATED, 'outcome="scheduled"')
    buckets = f"sum by (le) ({chosen(f'rate({scheduled}[$__rate_interval])')})"
    return " or ".join(
        labelled(f"histogram_quantile({share / 100}, {buckets}) >= 0", "percentile", f"p{share}")
        for share in (50, 90, 99)
    )


def _share_within_target(histogram, matcher, by=""):
    """The share of pods scheduled within the target wait.

    A pod that was deleted unscheduled after the target counts as a miss. One deleted sooner is left out.
    The replicas are added up, since each part of the share could otherwise choose a different one.
    """

    def pods(part, *matchers):
        counter = of_cluster(f"{histogram}_{part}", matcher, *matchers)
        return f"sum by ({by}) (increase({counter}[$__range]))"

    met, gave_up = (
        pods("bucket", f'outcome="{each}"', 'le="${target}.0"') for each in ("scheduled", "deleted")
    )
    return f"clamp_max({met} / ({pods('count')} - {gave_up} > 0), 1)"


def share_of_all():
    return _share_within_target(WAITS, NOT_GATED)


def share_by_team():
    shares = _share_within_target(TEAM_WAITS, OF_TEAM, by="${team_label}")
    named = f'label_replace({shares}, "team", "$1", "${{team_label}}", "(.*)")'
    return f"sort({labelled(named, 'team', '(no team)')})"
