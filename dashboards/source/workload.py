"""The drill-down: one workload's causes, and what to do about each."""

from dashboards.source import panels as p
from dashboards.source import queries as q

WORKLOAD = 'workload=~"$workload"'
PODS = q.series(q.PENDING, WORKLOAD)
CAUSES = ["namespace", "workload_type", "workload", "reason", "cause", "detail", "node_pool", "autoscaler"]
CAUSES += ["more_nodes_help", "responsible"]


def dashboard():
    causes = f"sum by ({', '.join(CAUSES)}) ({q.with_advice(PODS)})"
    advised = f'label_replace({causes}, "advice", "$1", "cause", "(.*)")'
    board = p.new_dashboard(
        "pending-pods-workload", "Pending pods / Workload", "Why one workload's pods wait."
    )
    board.with_variable(
        p.variable("workload", f'{q.PENDING}{{cluster=~"$cluster", namespace=~"$namespace"}}')
    )
    return (
        p.headline(board, WORKLOAD)
        .with_panel(p.freshness((6, 4)))
        .with_panel(
            p.with_advice(
                p.listing(
                    "Causes and what to do",
                    "`more_nodes_help` and `responsible` are about these pods, and `advice` is the cause's "
                    "usual fix. The workload opens its own blockers and fixes, and a cause its runbook.",
                    q.or_zero(f"topk(50, {advised})", "workload"),
                    [*CAUSES, "advice"],
                    "pods",
                ).override_by_name("workload", [p.setting("links", [p.page_link()])])
            )
        )
        .with_panel(
            p.over_time(
                "Pods by cause",
                "A pod keeps its clock when its cause changes.",
                q.or_zero(f"sum by (reason, cause) ({PODS})", "cause"),
                "{{reason}} {{cause}}",
                (16, 8),
            )
        )
        .with_panel(
            p.over_time(
                "Autoscaler",
                "The autoscaler's latest event on these pods. `none` does not mean that no node is coming.",
                q.by_autoscaler(PODS),
                "{{autoscaler}}",
                (8, 8),
                {"scaling_up": "green", "cannot_help": "red", "none": "#999999"},
            )
        )
    )
