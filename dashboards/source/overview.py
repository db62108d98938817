"""The overview: the questions of whoever is on call, in the order that they come up."""

from grafana_foundation_sdk.builders.dashboard import Row

from dashboards.source import panels as p
from dashboards.source import queries as q

PODS = q.series(q.PENDING)
UNPLACED = q.series(q.PENDING, 'reason!="startup"', q.NOT_HELD)
WAITING = ["cluster", "namespace", "workload_type", "workload", "reason", "cause", "detail", "autoscaler"]
DRILL_DOWN = {
    "title": "Open this workload",
    "url": "/d/pending-pods-workload?var-namespace=${__data.fields.namespace}"
    "&var-workload=${__data.fields.workload}&${datasource:queryparam}&${cluster:queryparam}&${__url_time_range}",
}


def dashboard():
    board = p.new_dashboard(
        "pending-pods-overview",
        "Pending pods / Overview",
        "Whether pods are stuck, why, and whether nodes would help.",
    )
    for add in (_is_anything_stuck, _why, _how_far, _would_nodes_help, _who_waits, _is_it_fresh):
        add(board)
    return board


def _is_anything_stuck(board):
    overdue = q.series(q.OVERDUE, q.NOT_HELD)
    p.headline(board.with_row(Row("Is anything stuck?"))).with_panel(
        p.number(
            "Namespaces affected",
            "Namespaces with overdue pods. Several at once point to the platform.",
            q.or_zero(f"count(group by (cluster, namespace) ({overdue}))"),
            colours=("green", (1, "orange"), (3, "red")),
        )
    )


def _why(board):
    board.with_row(Row("Why?")).with_panel(
        p.over_time(
            "Pods by reason",
            "What keeps pods from getting a node. Only `resource` is usually mended by adding nodes.",
            q.by_reason(PODS, p.BLOCKING),
            "{{reason}}",
            (16, 9),
            p.BLOCKING,
        )
    ).with_panel(
        p.over_time(
            "Other pending pods",
            "Held on purpose, waiting for a scheduler, starting on a node, or not understood.",
            q.by_reason(PODS, p.OTHER),
            "{{reason}}",
            (8, 9),
            p.OTHER,
        )
    )


def _how_far(board):
    pools = q.labelled(UNPLACED, "node_pool", "(no single pool)")
    board.with_row(Row("One application, or the platform?")).with_panel(
        p.matrix(
            "Namespace by reason",
            "One row is one team's problem. One column across many rows is the platform's.",
            q.or_zero(f"sum by (namespace, reason) ({PODS})", "namespace", "reason"),
            "namespace",
            "reason",
            (16, 8),
        )
    ).with_panel(
        p.bars(
            "Node pools",
            "Pods without a node, by the pool that all of their candidate nodes are in.",
            q.or_zero(f"sort_desc(topk(10, sum by (node_pool) ({pools})))", "node_pool"),
            "node_pool",
            (8, 8),
        )
    )


def _would_nodes_help(board):
    board.with_row(Row("Would more nodes help?")).with_panel(
        p.bars(
            "More nodes would help",
            "Pods without a node, by whether more nodes of the same kind would place them.",
            q.by_help(UNPLACED),
            "more_nodes_help",
            (12, 5),
        )
    ).with_panel(
        p.bars(
            "Autoscaler",
            "Its latest word. `none` does not mean that no node is coming.",
            q.by_autoscaler(UNPLACED),
            "autoscaler",
            (12, 5),
        )
    )


def _who_waits(board):
    since = q.series(q.SINCE, q.NOT_HELD)
    board.with_row(Row("Who has waited longest?")).with_panel(
        p.listing(
            "Longest waits",
            "The 50 oldest, those held on purpose aside. A workload or a cause opens its page.",
            q.or_zero(f"topk(50, time() - min by ({', '.join(WAITING)}) ({since}))", "workload"),
            WAITING,
            "waiting",
            unit="s",
        ).override_by_name("workload", [p.setting("links", [DRILL_DOWN])])
    )


def _is_it_fresh(board):
    errors = 'increase(pending_pods_exporter_watch_errors_total{cluster=~"$cluster"}[$__rate_interval])'
    board.with_row(Row("Is the exporter fresh?")).with_panel(p.freshness((6, 6))).with_panel(
        p.over_time(
            "Failed reads",
            "Requests to the Kubernetes API that failed, over all replicas. The exporter's log says why.",
            f"sum by (resource) ({errors})",
            "{{resource}}",
            (18, 6),
        )
    )
