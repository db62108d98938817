"""A rollout that waits for room, quota, a port or a disk that its own old pods hold."""

from collections.abc import Iterator

from exporter.diagnose.evidence import ClaimHeld
from exporter.explain.words import count
from exporter.fix.change import Change, Harm, Roll, Waive, graded
from exporter.fix.remedies.impasse import Impasse


def make_way(at: Impasse) -> Iterator[Change]:
    top, (strategy, surge, unavailable) = at.subject.top, at.rehearsal.world.roll
    if not (top and at.rehearsal.outgoing and strategy == "RollingUpdate"):
        return

    def allowing(more: int) -> Change:
        down = unavailable + more
        serving = f"{count(down, 'pod')} fewer" if down < top.replicas else "no pod"
        return at.change(
            "maxUnavailable",
            Harm.SETTING,
            f"Let the rollout stop an old pod first, with maxUnavailable: {down}",
            Roll(strategy, surge, down),
            cost=f"During each rollout, {serving} serves for a while.",
        )

    if at.subject.kind == "DaemonSet":
        yield at.change(
            "maxUnavailable",
            Harm.SETTING,
            "Let the rollout stop each old pod first, with maxSurge: 0 and maxUnavailable: 1",
            Roll(strategy, 0, 1),
            cost="During each rollout, one node at a time is without it.",
        )
    elif isinstance(at.blocker.evidence, ClaimHeld):
        yield recreating(at)
    else:
        # Those that never had a place count as unavailable too. Of the rest, at most half may stop.
        staying = (len(at.rehearsal.outgoing) + 1) // 2
        yield graded(allowing, max(1, top.replicas - staying - unavailable))


def recreating(at: Impasse) -> Change:
    return at.change(
        "Recreate",
        Harm.SETTING,
        "Roll out with the Recreate strategy",
        Roll("Recreate"),
        detail="The old pod then stops, and lets go of its volume, before the new one starts.",
        cost="During each rollout, no pod serves for a while.",
    )


def freeing_the_disk(at: Impasse) -> Iterator[Change]:
    """For a new pod that has its node, and a Multi-Attach error."""
    held = (each.evidence for stuck in at.rehearsal.stuck for each in stuck.blockers)
    if any(isinstance(evidence, ClaimHeld) for evidence in held):
        change = recreating(at)
        yield change._replace(effects=(*change.effects, Waive(at.blocker.finding)))
