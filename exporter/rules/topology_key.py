"""PodTopologySpread and InterPodAffinity both refuse a node that lacks the label of their topologyKey."""

from collections.abc import Iterator

from exporter.model import causes
from exporter.model.needs import PodRule
from exporter.model.nodes import NodeSet
from exporter.model.pods import PodInfo
from exporter.model.selectors import Requirement
from exporter.model.spelling import meant_by
from exporter.rules.framework import edits
from exporter.rules.framework.cure import Cure, Harm, edit
from exporter.rules.framework.cure_context import CureContext
from exporter.rules.framework.evidence import Blocker, Description, NodeEvidence
from exporter.rules.framework.node_infos import NodeInfos
from exporter.rules.framework.pending_pod import PendingPod
from exporter.rules.framework.rule import Phase, Rule, Status
from exporter.rules.framework.shared_cures import preferring
from exporter.rules.framework.wording import Stage, worded_as

_CAUSES = {"spread": causes.TOPOLOGY_LABEL_MISSING, "affinity": causes.POD_AFFINITY}


def prefer(pod: PodInfo, infos: NodeInfos, nodes: NodeSet) -> Status | None:
    """If only nodes that are out of service have the labels, their state is the trouble."""
    wanted = [Requirement(rule.topology_key, "Exists") for rule in pod.needs.rules if rule.kind in _CAUSES]
    having = nodes & infos.index.matching([(tuple(wanted),)]) if wanted else 0
    return (
        Status(having)
        if having and not having & ~infos.index.tainted(pod.needs.tolerations).out_of_service
        else None
    )


def filter_nodes(pod: PodInfo, infos: NodeInfos, nodes: NodeSet) -> Status:
    blockers = (
        Blocker(_CAUSES[rule.kind], TopologyLabelMissing(rule, nodes))
        for rule in pod.needs.rules
        if rule.kind in _CAUSES and not nodes & infos.index.meeting(Requirement(rule.topology_key, "Exists"))
    )
    return Status(nodes, tuple(blockers))


class TopologyLabelMissing(NodeEvidence, frozen=True):
    rule: PodRule
    nodes: NodeSet

    def describe(self, blocker: Blocker, pending: PendingPod) -> Description:
        key, nodes = self.rule.topology_key, self.nodes
        rule = "spread constraint" if self.rule.kind == "spread" else "pod affinity"
        similar = meant_by(key, pending.index.label_keys())
        lack = f"{pending.its_nodes(nodes, 'lacks', 'lack')} the label {key}, which its {rule} goes by."
        if similar and similar != key and pending.index.values_on(similar, nodes):
            return Description(f"{lack} There is {similar}.", f"Correct the topologyKey to {similar}.")
        return Description(lack, f"Label the nodes with {key}, or choose another topologyKey.")

    def cures(self, ctx: CureContext) -> Iterator[Cure]:
        rule, key = self.rule, self.rule.topology_key
        similar = meant_by(key, ctx.index.label_keys())
        if similar and similar != key and ctx.index.values_on(similar, self.nodes):
            correction = edit(edits.change_rule, rule, {"topologyKey": similar})
            yield ctx.cure(
                "topology key", Harm.CORRECTION, f"Correct the topologyKey {key} to {similar}", correction
            )
        else:
            names = ctx.pending.names(self.nodes)
            yield ctx.by_hand(Harm.DISRUPTION, f"Label {names} with {key}, each with its own true value")
        yield preferring([rule], ctx)


PREFERENCE = Rule(
    Phase.NODES,
    prefer,
)


RULE = Rule(
    Phase.NODES,
    filter_nodes,
    causes.TOPOLOGY_LABEL_MISSING,
    passed="with its topology label",
    wordings=worded_as(
        Stage.SPREAD,
        causes.TOPOLOGY_LABEL_MISSING,
        r"didnt match pod topology spread constraints \(missing required label",
    ),
)
