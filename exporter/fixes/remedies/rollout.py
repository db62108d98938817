"""A rollout that waits for room, a port or a disk that its own old pods hold."""

from collections.abc import Iterator

from exporter.diagnose.evidence import ClaimHeld, Repelled
from exporter.diagnose.selectors import rules_of
from exporter.explain.words import count
from exporter.fixes.change import Change, Harm, Roll, Waive, graded
from exporter.fixes.remedies.impasse import Impasse

_LETS_GO = "The old pod then stops, and lets go of its volume, before the new one starts."
_OLD_RULE = (
    "Its old pods repel the new ones. Were they to go one by one, a scheduler before 1.35 could take "
    "five minutes to notice each. Change it back afterwards."
)


def make_way(at: Impasse) -> Iterator[Change]:
    top, (strategy, surge, unavailable) = at.subject.top, at.rehearsal.world.roll
    if not (top and at.rehearsal.outgoing and strategy == "RollingUpdate"):
        return

    evidence, serving = at.blocker.evidence, len(at.rehearsal.outgoing)

    def allowing(more: int) -> Change:
        down = unavailable + more
        left = top.replicas - down
        fewest = f"only {left} of its {count(top.replicas, 'pod')} may" if left > 0 else "no pod may"
        return at.change(
            "maxUnavailable",
            Harm.SETTING,
            f"Let the rollout stop an old pod first, with maxUnavailable: {down}",
            Roll(strategy, surge, down),
            cost=f"During each rollout, {fewest} be serving.",
        )

    if at.subject.kind == "DaemonSet":
        yield at.change(
            "maxUnavailable",
            Harm.SETTING,
            "Let the rollout stop each old pod first, with maxSurge: 0 and maxUnavailable: 1",
            Roll(strategy, 0, 1),
            cost="During each rollout, one node at a time is without it.",
        )
    elif isinstance(evidence, ClaimHeld):
        yield _recreating(Harm.SETTING, _LETS_GO, at)
    elif isinstance(evidence, Repelled) and not rules_of(at.member.pod, "anti_affinity"):
        yield _recreating(Harm.DISRUPTION, _OLD_RULE, at)
    else:
        # Those that never had a place count as unavailable too. Of the rest, at most half may stop.
        yield graded(allowing, max(1, top.replicas - (serving + 1) // 2 - unavailable))


def _recreating(harm: Harm, why: str, at: Impasse) -> Change:
    summary, cost = "Roll out with the Recreate strategy", "During each rollout, no pod serves for a while."
    return at.change("Recreate", harm, summary, Roll("Recreate"), detail=why, cost=cost)


def freeing_the_disk(at: Impasse) -> Iterator[Change]:
    """For a new pod that has its node, and a Multi-Attach error."""
    held = (each.evidence for stuck in at.rehearsal.stuck for each in stuck.blockers)
    if any(isinstance(evidence, ClaimHeld) for evidence in held):
        change = _recreating(Harm.SETTING, _LETS_GO, at)
        yield change._replace(effects=(*change.effects, Waive(at.blocker.finding)))
