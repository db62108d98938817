"""The overview: the questions of whoever is on call, in the order that they come up."""

from grafana_foundation_sdk.builders.dashboard import Row

from dashboards.source import panels as p
from dashboards.source import queries as q

PODS = q.series(q.PENDING)
UNPLACED = q.series(q.PENDING, 'reason!="startup"', q.NOT_HELD)
WAITING = ["cluster", "namespace", "workload_type", "workload", "reason", "cause", "detail", "autoscaler"]
NO_POOL = "(no single pool)"
IN_BYTES = "/^(memory|ephemeral_storage|hugepages_.*)$/", [p.setting("unit", "bytes")]
QUEUE = ["cluster", "namespace", "queue", "cluster_queue", "cause"]
DRILL_DOWN = {
    "title": "Open this workload",
    "url": "/d/pending-pods-workload?var-namespace=${__data.fields.namespace:percentencode}"
    "&var-workload=${__data.fields.workload:percentencode}"
    "&${datasource:queryparam}&${cluster:queryparam}&${__url_time_range}",
}


def dashboard():
    board = p.new_dashboard(
        "pending-pods-overview",
        "Pending pods / Overview",
        "Whether pods are stuck, why, and whether nodes would help.",
    )
    board.with_variable(p.choice("target", "Target wait (s)", ["10", "30", "60", "300", "900"], "60"))
    now = (_is_anything_stuck, _why, _how_far, _would_nodes_help, _what_is_lacking, _who_waits)
    for add in (*now, _what_is_queued, _how_long_waits_took, _what_happened, _is_it_fresh):
        add(board)
    return board


def _is_anything_stuck(board):
    overdue = q.series(q.OVERDUE, q.NOT_HELD)
    p.headline(board.with_row(Row("Is anything stuck?"))).with_panel(
        p.number(
            "Namespaces affected",
            "Namespaces with overdue pods. Filter on `responsible` to tell a shared fault from mistakes.",
            q.or_zero(f"count(group by (cluster, namespace) ({overdue}))"),
            colours=("green", (1, "orange")),
        )
    )


def _why(board):
    board.with_row(Row("Why?")).with_panel(
        p.over_time(
            "Pods by reason",
            "What keeps pods from getting a node. Only `resource` is usually fixed by adding nodes.",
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
    pools = q.labelled(UNPLACED, "node_pool", NO_POOL)
    board.with_row(Row("One application, or the platform?")).with_panel(
        p.matrix(
            "Namespace by reason",
            "One row is one team's problem. One column across many rows is the platform's.",
            f"sum by (namespace, reason) ({PODS})",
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
            "The autoscaler's latest event on these pods. `none` does not mean that no node is coming.",
            q.by_autoscaler(UNPLACED),
            "autoscaler",
            (12, 5),
        )
    )


def _what_is_lacking(board):
    asked = q.of_cluster("pending_pods_requests")
    asked = f"{asked} and on ({q.REPLICA}, namespace, workload_type, workload, node_pool) {UNPLACED}"
    asked, needed = (
        q.labelled(each, "node_pool", NO_POOL)
        for each in (asked, q.chosen(q.of_cluster("pending_pods_nodes_needed")))
    )
    board.with_panel(
        p.bars(
            "Nodes needed",
            "About how many more nodes would hold the pods that they would help, in all namespaces.",
            q.or_zero(f"sort_desc(sum by (node_pool) ({needed}))", "node_pool"),
            "node_pool",
            (8, 6),
        )
    ).with_panel(
        p.matrix(
            "Unmet demand",
            "What the pods under the reason `resource` ask for in all. CPU is in cores.",
            f"sum by (node_pool, resource) ({asked})",
            "node_pool",
            "resource",
            (16, 6),
            unit="none",
            decimals=None,
        ).override_by_regexp(*IN_BYTES)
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
            unit=p.DURATION,
        ).override_by_name("workload", [p.setting("links", [DRILL_DOWN, p.page_link()])])
    )


def _what_is_queued(board):
    pods, asked, since = (
        q.in_queues(f"pending_pods_queued{part}") for part in ("", "_requests", "_since_timestamp_seconds")
    )
    sizes = f"{q.labelled(pods, 'resource', 'pods')} or {asked}"
    sizes = f'label_join({sizes}, "queue", "/", "namespace", "queue")'
    shared = q.labelled(pods, "cluster_queue", "(no queue)")
    board.with_row(Row("What waits in the queues?")).with_panel(
        p.matrix(
            "Queued pods and requests",
            "The pods that each Kueue or Volcano queue holds, and what they ask for in all. CPU is in cores.",
            f"sum by (queue, resource) ({sizes})",
            "queue",
            "resource",
            (14, 8),
            unit="none",
            decimals=None,
        ).override_by_regexp(*IN_BYTES)
    ).with_panel(
        p.over_time(
            "Queued pods",
            "By the ClusterQueue or Volcano Queue that has the quota. Waiting one's turn alerts nobody.",
            q.or_zero(f"sum by (cluster_queue) ({shared})", "cluster_queue"),
            "{{cluster_queue}}",
            (10, 8),
        )
    ).with_panel(
        p.listing(
            "Longest waits in queues",
            "The cause `queued` is waiting one's turn. With any other, no wait will admit the job.",
            q.or_zero(f"topk(50, time() - min by ({', '.join(QUEUE)}) ({since}))", "queue"),
            QUEUE,
            "waiting",
            unit=p.DURATION,
            size=(24, 7),
        )
    )


def _how_long_waits_took(board):
    everyone = "It covers all namespaces and teams, but not pods that still wait or were held on purpose."
    board.with_row(Row("How long did scheduling take?")).with_panel(
        p.number(
            "Scheduled within ${target} s",
            f"Of the waits that ended in this time range. A pod deleted after that is a miss. {everyone}",
            q.share_of_all(),
            unit="percentunit",
            size=(6, 7),
        ).no_value("No waits")
    ).with_panel(
        p.lines(
            "Wait percentiles",
            f"From a pod's creation, or its last gate or its queue, until it got a node. {everyone}",
            q.wait_percentiles(),
            "{{percentile}}",
            (10, 7),
            "s",
        ).no_value("No waits")
    ).with_panel(
        p.bars(
            "Scheduled within ${target} s, by team",
            "The same share for each value of the team label, the lowest first. It needs --labels-allowlist.",
            q.share_by_team(),
            "team",
            (8, 7),
            "percentunit",
        )
        .max(1)
        .no_value("No waits by team")
    )


def _what_happened(board):
    steps = q.over_the_range(f"sum by (namespace, reason) ({UNPLACED})")
    why = "namespace, workload, reason, cause, detail"
    board.with_row(Row("What happened in this time range?")).with_panel(
        p.matrix(
            "Pod-hours lost",
            "The time that pods spent without a node, those held on purpose aside.",
            f"{steps} * $__interval_ms / 3600000",
            "namespace",
            "reason",
            (24, 7),
            unit="none",
            decimals=1,
        )
    ).with_panel(
        p.timeline(
            "Who was stuck, and why",
            "Overdue pods, for the 20 largest workloads and causes of each moment.",
            f"topk(20, sum by ({why}) ({q.series(q.OVERDUE, q.NOT_HELD)}))",
            "{{namespace}}/{{workload}} {{reason}}/{{cause}} {{detail}}",
            (24, 10),
        ).no_value("Nobody")
    )


def _is_it_fresh(board):
    errors = 'increase(pending_pods_exporter_watch_errors_total{cluster=~"$cluster"}[$__rate_interval])'
    unread = f"count by (resource) ({q.of_cluster('pending_pods_exporter_watch_up')} == 0)"
    board.with_row(Row("Is the exporter fresh?")).with_panel(p.freshness((6, 6))).with_panel(
        p.bars(
            "Kinds not read",
            "Replicas that cannot read a kind that the cluster serves. Usually a permission is missing.",
            q.or_zero(unread, "resource"),
            "resource",
            (6, 6),
        )
    ).with_panel(
        p.over_time(
            "Failed reads",
            "Requests to the Kubernetes API that failed, over all replicas. The exporter's log says why.",
            f"sum by (resource) ({errors})",
            "{{resource}}",
            (12, 6),
        )
    )
