"""The labels that spread constraints and pod affinity go by. A node without one is refused."""

from exporter.diagnosis.checks.check import Ask, Outcome
from exporter.diagnosis.diagnosis import Blocker
from exporter.diagnosis.evidence import TopologyLabelMissing
from exporter.model import causes
from exporter.model.nodes import NodeSet
from exporter.model.selectors import Requirement
from exporter.rules.framework.node_index import NodeIndex

_CAUSES = {"spread": causes.TOPOLOGY_LABEL_MISSING, "affinity": causes.POD_AFFINITY}


def prefer(ask: Ask, index: NodeIndex, nodes: NodeSet) -> Outcome | None:
    """If only nodes that are out of service have the labels, their state is the trouble."""
    wanted = [Requirement(rule.topology_key, "Exists") for rule in ask.needs.rules if rule.kind in _CAUSES]
    having = nodes & index.matching([(tuple(wanted),)]) if wanted else 0
    return (
        Outcome(having)
        if having and not having & ~index.tainted(ask.needs.tolerations).out_of_service
        else None
    )


def check(ask: Ask, index: NodeIndex, nodes: NodeSet) -> Outcome:
    blockers = (
        Blocker(_CAUSES[rule.kind], TopologyLabelMissing(rule, nodes))
        for rule in ask.needs.rules
        if rule.kind in _CAUSES and not nodes & index.meeting(Requirement(rule.topology_key, "Exists"))
    )
    return Outcome(nodes, tuple(blockers))
