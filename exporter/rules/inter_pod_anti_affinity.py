"""InterPodAffinity: the pods that a pod must be apart from, by its rules or by theirs."""

from collections.abc import Iterator

from exporter.model import causes
from exporter.model.labels import HOSTNAME
from exporter.model.needs import PodRule
from exporter.model.nodes import NodeSet
from exporter.model.pod_selection import rules_of
from exporter.model.pods import PodInfo
from exporter.model.text import some_of
from exporter.rules.framework import edits
from exporter.rules.framework.cure import Cure, Harm, edit
from exporter.rules.framework.cure_context import CureContext
from exporter.rules.framework.evidence import Blocker, Description, MessageEvidence, OtherPodsEvidence
from exporter.rules.framework.node_index import union
from exporter.rules.framework.node_infos import NodeInfos
from exporter.rules.framework.pending_pod import PendingPod
from exporter.rules.framework.rule import Phase, Rule, Status
from exporter.rules.framework.shared_cures import COST_OF_PREFERRING, by_node, domain_name, preferring
from exporter.rules.framework.wording import Stage, worded_as


def filter_nodes(pod: PodInfo, infos: NodeInfos, nodes: NodeSet) -> Status | None:
    own = [(rule, infos.selected_by(rule, pod.namespace), False) for rule in rules_of(pod, "anti_affinity")]
    theirs = [(rule, holders, True) for rule, holders in infos.repelling(pod)]
    repulsions = [
        Repelled(closed, rule, pods, is_theirs)
        for rule, pods, is_theirs in (*own, *theirs)
        if (closed := nodes & infos.domains_of(pods, rule.topology_key))
    ]
    if open_nodes := nodes & ~union(each.nodes for each in repulsions):
        return Status(open_nodes)
    blockers, avoided = [], set[tuple[str, PodInfo]]()
    for each in [each for each in repulsions if each.nodes == nodes] or repulsions:
        key = each.rule.topology_key
        near = tuple(other for other in each.pods if nodes & infos.index.domain(key, other.node))
        if not each.theirs:
            avoided.update((key, other) for other in near if other.workload == pod.workload)
        # Replicas repel each other both ways, which is one fault.
        if not each.theirs or any((key, other) not in avoided for other in near):
            blockers.append(
                Blocker(causes.POD_ANTI_AFFINITY, Repelled(each.nodes, each.rule, near, each.theirs))
            )
    return Status(nodes, tuple(blockers))


class Repelled(OtherPodsEvidence, frozen=True):
    rule: PodRule
    pods: tuple[PodInfo, ...]
    theirs: bool
    """The rule is those pods', not its own."""

    def describe(self, blocker: Blocker, pending: PendingPod) -> Description:
        nodes, rule, pods, theirs = self.nodes, self.rule, self.pods, self.theirs
        subject, key = pending.refusing(nodes, "is", "are"), rule.topology_key
        more = pending.or_add_nodes(nodes) if key == HOSTNAME else f", or add a node with a new {key}"
        if theirs:
            return Description(
                f"{subject} closed to it by the anti-affinity of {pending.pod_names(pods)}, "
                f"which keeps away {pending.selection(rule)}.",
                f"Move those pods, or narrow their rule{more}.",
            )
        return Description(
            f"Its own anti-affinity keeps it apart from {pending.selection(rule)}. "
            f"{subject} beside {pending.pod_names(pods)}.",
            f"Make the rule preferred, or move those pods{more}.",
        )

    def cures(self, ctx: CureContext) -> Iterator[Cure]:
        nodes, rule, theirs = self.nodes, self.rule, self.theirs
        yield from ctx.add_nodes(nodes) if rule.topology_key == HOSTNAME else ()
        if not theirs and rule.topology_key != HOSTNAME:
            yield ctx.cure(
                "apart by node",
                Harm.ADAPTATION,
                f"Keep it apart by {HOSTNAME}, not by {rule.topology_key}",
                edit(edits.change_rule, rule, {"topologyKey": HOSTNAME}),
                cost=COST_OF_PREFERRING[rule.kind].format(domain_name(rule.topology_key)),
            )
        if not theirs:
            yield preferring([rule], ctx)
        pods = dict.fromkeys(pod for other in ctx.all_like(self) if other.rule == rule for pod in other.pods)
        yield from ctx.move(by_node(pods, lambda pod: ctx.index.domain(rule.topology_key, pod.node)))


def describe_reported(evidence: MessageEvidence, _: Blocker, pending: PendingPod) -> Description:
    rules, subject = pending.pod_rules("anti_affinity"), pending.refusing(evidence.nodes, "is", "are")
    if evidence.by_other_pods_rule or not rules:
        return Description(
            f"{subject} closed to it by the anti-affinity of other pods, which selects its labels.",
            "Find the pods whose podAntiAffinity selects it, and narrow their rule or change its labels.",
        )
    keys = {rule.topology_key for rule in rules}
    more = "add nodes" if keys == {HOSTNAME} else f"add a node with a new {some_of(keys - {HOSTNAME})}"
    return Description(
        f"Its own anti-affinity keeps it apart from {pending.selections(rules)}. {subject} beside such pods.",
        f"Make the rule preferred, or {'move those pods' if pending.pinned else more}.",
    )


RULE = Rule(
    Phase.OTHER_PODS,
    filter_nodes,
    causes.POD_ANTI_AFFINITY,
    passed="allowed by anti-affinity",
    wordings=[
        *worded_as(Stage.INTER_POD, causes.POD_ANTI_AFFINITY, r"didnt match pod anti-affinity rules"),
        *worded_as(
            Stage.OTHER_PODS_RULES,
            causes.POD_ANTI_AFFINITY,
            r"didnt satisfy existing pods anti-affinity rules",
        ),
    ],
    describe_reported=describe_reported,
)
