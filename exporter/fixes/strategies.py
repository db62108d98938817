"""Cures for a rollout that waits for room, a port or a disk that its own old pods hold."""

from collections.abc import Iterator

from exporter.fixes.context import Context
from exporter.model.controllers import Strategy
from exporter.model.pod_selection import rules_of
from exporter.model.text import count
from exporter.rules.framework.cure import Cure, Harm, SetStrategy, graded
from exporter.rules.inter_pod_anti_affinity import Repelled
from exporter.rules.volume_restrictions import ClaimHeld

_LETS_GO = "The old pod then stops, and lets go of its volume, before the new one starts."
_OLD_RULE = (
    "Its old pods repel the new ones. Were they to go one by one, a scheduler before 1.35 could take "
    "five minutes to notice each. Change it back afterwards."
)


def make_way(ctx: Context) -> Iterator[Cure]:
    state = ctx.outcome.state
    top = state.controllers.get(ctx.subject.top.key) if ctx.subject.top else None
    if top is None or top.kind not in {"Deployment", "DaemonSet"} or top.strategy.type != "RollingUpdate":
        return
    outgoing = sum(ctx.is_outgoing(each.pod) for each in state.members.values() if each.pod.node)
    if not outgoing:
        return
    evidence, unavailable = ctx.blocker.evidence, top.strategy.unavailable(top.replicas)

    def allowing(more: int) -> Cure:
        down = unavailable + more
        return ctx.cure(
            "maxUnavailable",
            Harm.SETTING,
            f"Let the rollout stop an old pod first, with maxUnavailable: {down}",
            SetStrategy(top.strategy._replace(max_unavailable=str(down))),
            cost=f"Each rollout may then stop {count(down, 'pod')} before any successor is ready.",
        )

    if top.kind == "DaemonSet":
        yield ctx.cure(
            "maxUnavailable",
            Harm.SETTING,
            "Let the rollout stop each old pod first, with maxSurge: 0 and maxUnavailable: 1",
            SetStrategy(Strategy("RollingUpdate", "0", "1")),
            cost="During each rollout, one node at a time is without it.",
        )
    elif isinstance(evidence, ClaimHeld):
        yield _recreating(Harm.SETTING, _LETS_GO, ctx)
    elif isinstance(evidence, Repelled) and not rules_of(ctx.pod, "anti_affinity"):
        yield _recreating(Harm.DISRUPTION, _OLD_RULE, ctx)
    else:
        # Pods that never had a node count as unavailable too. Of the rest, at most half may stop.
        yield graded(allowing, max(1, top.replicas - (outgoing + 1) // 2 - unavailable))


def _recreating(harm: Harm, why: str, ctx: Context) -> Cure:
    summary, cost = "Roll out with the Recreate strategy", "Each rollout then stops all of its pods first."
    return ctx.cure("Recreate", harm, summary, SetStrategy(Strategy("Recreate")), detail=why, cost=cost)
