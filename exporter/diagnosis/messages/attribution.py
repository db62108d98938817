"""Finds the clauses that are about the pod's own nodes. A message counts every node, and names none.

Say a pod asks for 8 CPUs and has a volume in zone a. We have ruled out all but 1 node, and read:

    0/9 nodes are available: 1 node(s) didn't match pod anti-affinity rules, 4 Insufficient cpu,
    2 node(s) didn't match PersistentVolume's node affinity, 2 node(s) had untolerated taint(s)

The scheduler counts a node under the first filter that it fails: taints and the selector, then ports,
resources, volumes, and last the rules about other pods. So:

1. The 2 tainted nodes never reached the later filters. That leaves ours and 6 ruled-out nodes.
2. The nodes tell us that 3 of those 6 are smaller than 8 CPUs, and the message that 2 are in the wrong zone.
   Taking those off leaves "1 anti-affinity, 1 Insufficient cpu", and 1 ruled-out node that is unexplained.
3. That node could be the one that lacks CPU. It cannot be the other, because only our nodes get past the
   volume filter. So anti-affinity is certain, and it covers our node.

Step 2 assumes that a node which is too small was counted as such, as far as the counts allow, though a taken
port could have stopped it first.
"""

from collections.abc import Mapping
from typing import NamedTuple

from exporter.diagnosis.messages.grammar import Clause, Verdict, fewest_nodes
from exporter.model import causes
from exporter.rules.framework.wording import Stage


class RuledOutNodes(NamedTuple):
    """Counts of the nodes that we ruled out, and that the scheduler still tried its later filters on."""

    too_small: Mapping[str, int]
    """By resource."""
    large_enough: int
    volumes_checked: bool = True


class Attribution(NamedTuple):
    clauses: list[Clause]
    alternatives: list[Clause]
    """Clauses that could be about our nodes instead, for all that the counts say."""


def attribute(verdict: Verdict, ours: int, ruled_out: RuledOutNodes) -> Attribution:
    clauses = _less_explained(verdict, ruled_out)
    if not verdict.first_failure_only:
        # A node may be under several clauses, so only the size of each count tells.
        return Attribution([clause for clause in clauses if clause.nodes >= ours] or clauses, [])

    out_of_reach = sum(clause.nodes for clause in verdict.clauses if clause.stage is Stage.VOLUME_REACH)
    unexplained = ruled_out.large_enough - (out_of_reach if ruled_out.volumes_checked else 0)
    ports = [clause for clause in clauses if clause.stage is Stage.PORTS]
    if fewest_nodes(ports) - _small_and_stopped_at_ports(verdict, ruled_out) - unexplained >= ours:
        return Attribution(ports, [])

    certain = [c for c in clauses if c.stage > Stage.VOLUME_BINDING or c.nodes > unexplained]
    settled = fewest_nodes(certain) >= ours
    clauses = certain if settled else clauses
    if not ruled_out.volumes_checked:
        clauses = [clause for clause in clauses if clause.stage is not Stage.VOLUME_REACH] or clauses
    chosen = _furthest_covering(ours, clauses)
    if settled:
        return Attribution(chosen, [])
    # The counts do not decide. Where most ruled-out nodes have room, ours probably has too, so the port is
    # the likelier cause.
    if ours <= fewest_nodes(ports) <= fewest_nodes(chosen) <= out_of_reach:
        chosen = ports
    return Attribution(chosen, [clause for clause in clauses if clause not in chosen])


def _less_explained(verdict: Verdict, ruled_out: RuledOutNodes) -> list[Clause]:
    """The later filters' clauses, less the ruled-out nodes that are known to be counted in them."""
    clauses = []
    for clause in verdict.clauses:
        small = ruled_out.too_small.get(clause.detail, 0) if clause.cause is causes.INSUFFICIENT else 0
        if small and clause.nodes <= small:
            continue
        is_explained = clause.stage is Stage.VOLUME_REACH and ruled_out.volumes_checked
        if clause.stage > Stage.SELECTOR and not is_explained:
            clauses.append(clause._replace(nodes=clause.nodes - small))
    return clauses


def _small_and_stopped_at_ports(verdict: Verdict, ruled_out: RuledOutNodes) -> int:
    """Ports come first, so a ruled-out node that is too small and not counted as such was stopped there."""
    short = {clause.detail: clause.nodes for clause in verdict.clauses if clause.stage is Stage.FIT}
    return sum(max(0, small - short.get(name, 0)) for name, small in ruled_out.too_small.items())


def _furthest_covering(ours: int, clauses: list[Clause]) -> list[Clause]:
    """The last filters' clauses, going back until they count as many nodes as we have."""
    for stage in sorted({clause.stage for clause in clauses}, reverse=True):
        later = [clause for clause in clauses if clause.stage >= stage]
        if fewest_nodes(later) >= ours:
            return later
    return clauses
