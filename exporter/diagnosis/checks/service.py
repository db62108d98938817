"""Cordons, and the taints of nodes that are down, under pressure, starting or leaving."""

from exporter.diagnosis.checks.check import Ask, Outcome
from exporter.diagnosis.diagnosis import Blocker
from exporter.diagnosis.evidence import OutOfService
from exporter.model import causes
from exporter.model.nodes import NodeSet
from exporter.model.taints import STATES_WORST_FIRST
from exporter.rules.framework.node_index import NodeIndex, TaintedNodes


def check(ask: Ask, index: NodeIndex, nodes: NodeSet) -> Outcome:
    tainted = index.tainted(ask.needs.tolerations)
    if in_service := nodes & ~tainted.out_of_service:
        return Outcome(in_service)
    return Outcome(nodes, states_of(nodes, tainted))


def states_of(nodes: NodeSet, tainted: TaintedNodes) -> tuple[Blocker, ...]:
    """Every state that some of them are in. The one that is the worst of the most nodes comes first."""
    in_service, uncounted, counted = (nodes & ~tainted.out_of_service).bit_count(), nodes, []
    for state in STATES_WORST_FIRST:
        if affected := nodes & tainted.by_state.get(state, 0):
            worst_of = uncounted & (tainted.starting if state.cause is causes.STARTING else affected)
            uncounted &= ~worst_of
            blocker = Blocker(state.cause, OutOfService(affected, in_service), state.detail, "yes")
            counted.append((worst_of.bit_count(), blocker))
    return tuple(blocker for _, blocker in sorted(counted, key=lambda pair: -pair[0]))
