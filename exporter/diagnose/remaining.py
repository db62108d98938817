"""Finds the clauses that are about the nodes left by the narrowing. A message counts all nodes."""

from collections.abc import Mapping
from typing import NamedTuple

from exporter.diagnose import causes
from exporter.diagnose.message import Clause, Verdict, fewest_nodes
from exporter.diagnose.wordings import Stage


class Discarded(NamedTuple):
    """Counts of the ruled-out nodes that the message's later clauses may include."""

    too_small: Mapping[str, int]
    otherwise: int
    volumes_checked: bool


def clauses_about(remaining: int, verdict: Verdict, discarded: Discarded) -> list[Clause]:
    clauses = []
    unaccounted = discarded.otherwise
    for clause in verdict.clauses:
        if clause.stage is Stage.VOLUME_REACH and discarded.volumes_checked:
            unaccounted -= clause.nodes if verdict.first_failure_only else 0
        elif clause.cause is causes.INSUFFICIENT and (small := discarded.too_small.get(clause.detail)):
            if clause.nodes > small:
                clauses.append(clause._replace(nodes=clause.nodes - small))
        elif clause.stage > Stage.SELECTOR:
            clauses.append(clause)

    if not verdict.first_failure_only:
        return [clause for clause in clauses if clause.nodes >= remaining] or clauses

    if taken := _ports_taken_on_all(remaining + unaccounted, verdict, discarded):
        return taken
    # Only remaining nodes get past the volume filters. Before those, a count that the discarded
    # nodes cannot fill must include remaining ones.
    certain = [c for c in clauses if c.stage > Stage.VOLUME_BINDING or c.nodes > unaccounted]
    if fewest_nodes(certain) >= remaining:
        clauses = certain
    if not discarded.volumes_checked:
        clauses = [clause for clause in clauses if clause.stage is not Stage.VOLUME_REACH] or clauses
    return _furthest_covering(remaining, clauses)


def _ports_taken_on_all(nodes: int, verdict: Verdict, discarded: Discarded) -> list[Clause]:
    """Ports are checked first, so a node that is too small and not counted as such was stopped there."""
    short = {clause.detail: clause.nodes for clause in verdict.clauses if clause.stage is Stage.FIT}
    stopped = sum(max(0, small - short.get(name, 0)) for name, small in discarded.too_small.items())
    return [c for c in verdict.clauses if c.stage is Stage.PORTS and c.nodes - stopped >= nodes]


def _furthest_covering(remaining: int, clauses: list[Clause]) -> list[Clause]:
    for stage in sorted({clause.stage for clause in clauses}, reverse=True):
        later = [clause for clause in clauses if clause.stage >= stage]
        if fewest_nodes(later) >= remaining:
            return later
    return clauses
