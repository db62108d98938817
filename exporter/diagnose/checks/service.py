"""Cordons, and the taints of nodes that are down, under pressure, starting or leaving."""

from exporter.diagnose import causes
from exporter.diagnose.checks.check import Ask, Outcome
from exporter.diagnose.diagnosis import Blocker
from exporter.diagnose.evidence import OutOfService
from exporter.diagnose.node_index import Barriers, NodeIndex
from exporter.diagnose.taints import STATES_WORST_FIRST
from exporter.values import NodeSet


def check(ask: Ask, index: NodeIndex, nodes: NodeSet) -> Outcome:
    barriers = index.barriers(ask.needs.tolerations)
    if in_service := nodes & ~barriers.out_of_service:
        return Outcome(in_service)
    return Outcome(nodes, states_of(nodes, barriers))


def states_of(nodes: NodeSet, barriers: Barriers) -> tuple[Blocker, ...]:
    """Every state that some of them are in. The one that is the worst of the most nodes comes first."""
    in_service, uncounted, counted = (nodes & ~barriers.out_of_service).bit_count(), nodes, []
    for state in STATES_WORST_FIRST:
        if affected := nodes & barriers.by_state.get(state, 0):
            worst_of = uncounted & (barriers.starting if state.cause is causes.STARTING else affected)
            uncounted &= ~worst_of
            blocker = Blocker(state.cause, OutOfService(affected, in_service), state.detail, "yes")
            counted.append((worst_of.bit_count(), blocker))
    return tuple(blocker for _, blocker in sorted(counted, key=lambda pair: -pair[0]))
