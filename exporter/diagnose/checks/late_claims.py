"""Whether a claim that waits for its pod could get a volume on these nodes."""

from exporter.diagnose import causes
from exporter.diagnose.checks.check import Ask, Outcome
from exporter.diagnose.diagnosis import Blocker
from exporter.diagnose.evidence import NoVolumeFor
from exporter.diagnose.node_index import NodeIndex
from exporter.values import NodeSet


def check(ask: Ask, _: NodeIndex, nodes: NodeSet) -> Outcome:
    blockers = (
        Blocker(causes.NO_VOLUME_AVAILABLE, NoVolumeFor(claim, nodes), more_nodes_help="no")
        for claim in ask.late_claims
        if not nodes & claim.nodes
    )
    return Outcome(nodes, tuple(blockers))
