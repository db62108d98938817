"""Whether a claim that waits for its pod could get a volume on these nodes."""

from functools import reduce
from operator import and_

from exporter.diagnosis.checks.check import Ask, Outcome
from exporter.diagnosis.diagnosis import Blocker
from exporter.diagnosis.evidence import NoVolumeFor
from exporter.model import causes
from exporter.model.nodes import NodeSet
from exporter.rules.framework.node_index import NodeIndex


def served(ask: Ask, nodes: NodeSet) -> NodeSet:
    return reduce(and_, (claim.nodes for claim in ask.late_claims), nodes)


def prefer(ask: Ask, _: NodeIndex, nodes: NodeSet) -> Outcome | None:
    """Where only some nodes have a volume for it, those are the ones that it is meant for."""
    having = served(ask, nodes)
    return Outcome(having) if having not in {0, nodes} else None


def check(ask: Ask, _: NodeIndex, nodes: NodeSet) -> Outcome:
    blockers = (
        Blocker(causes.NO_VOLUME_AVAILABLE, NoVolumeFor(claim, nodes), more_nodes_help="no")
        for claim in ask.late_claims
        if not nodes & claim.nodes
    )
    return Outcome(nodes, tuple(blockers))
