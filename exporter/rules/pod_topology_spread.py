"""PodTopologySpread: constraints with whenUnsatisfiable: DoNotSchedule."""

from collections.abc import Iterator

from exporter.model import causes
from exporter.model.labels import HOSTNAME
from exporter.model.needs import PodRule
from exporter.model.nodes import NodeSet
from exporter.model.pod_selection import rules_of
from exporter.model.pods import PodInfo
from exporter.model.selectors import Requirement, matches
from exporter.model.text import some_of
from exporter.rules.framework import edits
from exporter.rules.framework.cure import Cure, Harm, edit, graded
from exporter.rules.framework.cure_context import CureContext
from exporter.rules.framework.evidence import Blocker, Description, MessageEvidence, OtherPodsEvidence
from exporter.rules.framework.node_index import union
from exporter.rules.framework.node_infos import NodeInfos
from exporter.rules.framework.pending_pod import PendingPod
from exporter.rules.framework.rule import Phase, Rule, Status
from exporter.rules.framework.shared_cures import domain_name, preferring
from exporter.rules.framework.wording import Stage, worded_as

_MOST_DOMAINS = 12


def filter_nodes(pod: PodInfo, infos: NodeInfos, nodes: NodeSet) -> Status | None:
    index, rules = infos.index, rules_of(pod, "spread")
    having = {rule: index.meeting(Requirement(rule.topology_key, "Exists")) for rule in rules}
    # A label that all of its nodes lack is the topology check's blocker.
    if not (rules := [rule for rule in rules if nodes & having[rule]]):
        return None
    labelled = index.all
    for rule in rules:
        labelled &= having[rule]
    skews = [_skew(rule, pod, infos, nodes, labelled) for rule in rules]
    if allowed := nodes & labelled & ~union(skew.nodes for skew in skews):
        return Status(allowed)
    refusing = [skew for skew in skews if skew.nodes == nodes] or [skew for skew in skews if skew.nodes]
    return Status(nodes, tuple(Blocker(causes.TOPOLOGY_SPREAD, skew) for skew in refusing))


def _skew(rule: PodRule, pod: PodInfo, infos: NodeInfos, nodes: NodeSet, labelled: NodeSet) -> "Skewed":
    """Its `nodes` are those that the rule refuses."""
    index, counted = infos.index, labelled
    # `nodes` always count: if the pod's selector or tolerations rule them out, those are yet to be mended.
    if rule.honours_affinity:
        counted &= index.matching(pod.needs.affinities) | nodes
    if rule.honours_taints:
        counted &= ~index.tainted_against(pod.needs.tolerations) | nodes
    domains = index.domains(rule.topology_key)
    counts = {value: 0 for value, members in domains.items() if members & counted}
    for other in infos.selected_by(rule, pod.namespace) if rule.selector else ():
        if not other.terminating and counted & index.named(other.node) and (node := index.node(other.node)):
            counts[node.labels[rule.topology_key]] += 1
    too_few = len(counts) < max(1, rule.min_domains)
    fewest = 0 if too_few else min(counts.values())
    most = fewest + rule.max_skew - matches(rule.selector, pod.labels)
    allowed = union(domains[value] for value, count in counts.items() if count <= most)
    emptiest = union(domains[value] for value, count in counts.items() if count == fewest) & counted
    ordered = tuple(sorted(counts.items(), key=lambda pair: (pair[1], pair[0])))
    return Skewed(nodes & ~(allowed & labelled), rule, ordered, 0 if too_few else emptiest)


class Skewed(OtherPodsEvidence, frozen=True):
    rule: PodRule
    counts: tuple[tuple[str, int], ...]
    """For each domain, the emptiest first."""
    emptiest: NodeSet
    """The nodes that make the emptiest domains count. Empty if minDomains decides."""

    def describe(self, blocker: Blocker, pending: PendingPod) -> Description:
        rule, counts, emptiest = self.rule, self.counts, self.emptiest
        key, half = rule.topology_key, _MOST_DOMAINS // 2
        shown = counts if len(counts) <= _MOST_DOMAINS else (*counts[:half], *counts[-half:])
        figures = ", ".join(f"{pending.values(key, [value])} has {pods}" for value, pods in shown)
        figures += f" (of {len(counts)} domains)" if len(shown) < len(counts) else ""
        text = (
            f"Its own constraint spreads {pending.selection(rule)}, with maxSkew {rule.max_skew}: {figures}."
        )
        if not emptiest:
            return Description(
                f"{text} It asks for minDomains {rule.min_domains}, and there are {len(counts)}, "
                "so the emptiest counts as 0.",
                f"Lower minDomains, or add nodes with a new {key}.",
            )
        names = pending.names(emptiest)
        if not emptiest & pending.index.matching(pending.needs.affinities) and not rule.honours_affinity:
            return Description(
                f"{text} The emptiest has only {names}, outside its selector, which counts because "
                "nodeAffinityPolicy is Ignore.",
                "Set nodeAffinityPolicy: Honor on the constraint.",
            )
        if not emptiest & ~pending.index.tainted_against(pending.needs.tolerations):
            taints = some_of(taint.key for node in pending.index.members(emptiest) for taint in node.taints)
            return Description(
                f"{text} The emptiest has only {names}, tainted {taints}, "
                "which counts unless nodeTaintsPolicy is Honor.",
                "Set nodeTaintsPolicy: Honor on the constraint, or give it a node there.",
            )
        return Description(
            f"{text} Only the emptiest may take another.", f"Make room on {names}, or raise maxSkew."
        )

    def cures(self, ctx: CureContext) -> Iterator[Cure]:
        nodes, rule, counts, emptiest = self.nodes, self.rule, self.counts, self.emptiest
        needs, key = ctx.pod.needs, rule.topology_key
        tainted, selected = ctx.index.tainted(needs.tolerations), ctx.index.matching(needs.affinities)

        def setting(field: str, value: object, harm: Harm, detail: str = "", cost: str = "") -> Cure:
            summary = f"Set {field}: {value} on its spread constraint by {key}"
            return ctx.cure(
                field, harm, summary, edit(edits.change_rule, rule, {field: value}), detail=detail, cost=cost
            )

        if not emptiest and counts:
            cost = f"Its pods are spread over {len(counts)} domains, not {rule.min_domains}."
            yield setting("minDomains", len(counts), Harm.ADAPTATION, cost=cost)
        if not rule.honours_affinity and (outside := emptiest & ~selected):
            yield setting(
                "nodeAffinityPolicy",
                "Honor",
                Harm.SETTING,
                f"Then {ctx.pending.names(outside)} no longer counts.",
            )
        if not rule.honours_taints and (closed := emptiest & ctx.index.tainted_against(needs.tolerations)):
            yield setting(
                "nodeTaintsPolicy",
                "Honor",
                Harm.ADAPTATION if closed & ~tainted.reserved else Harm.CORRECTION,
                f"Then {ctx.pending.names(closed)}, where it cannot run, no longer counts as empty.",
                f"While all of a {domain_name(key)}'s nodes are out of service, its share of the pods goes elsewhere."
                if key != HOSTNAME
                else "",
            )
        yield from ctx.add_nodes(nodes if key == HOSTNAME else emptiest & selected & ~tainted.reserved)
        uneven = f"One {domain_name(key)} may hold more of its pods."
        most = ctx.missing + (counts[-1][1] if counts else 0)
        yield graded(
            lambda level: setting("maxSkew", rule.max_skew + level, Harm.WEAKENING, cost=uneven), most
        )
        yield preferring([rule], ctx)._replace(harm=Harm.DISRUPTION)


def describe_reported(evidence: MessageEvidence, _: Blocker, pending: PendingPod) -> Description | None:
    if not (rules := pending.pod_rules("spread")):
        return None
    text = (
        f"Its own constraint spreads {pending.selections(rules)}, and each node left would add to the skew."
    )
    selected = pending.index.matching(pending.needs.affinities)
    for rule in rules if evidence.nodes else ():
        key = rule.topology_key
        domains = pending.index.values_on(key, selected)
        if len(domains) < rule.min_domains:
            text += f" It asks for minDomains {rule.min_domains}, and there are {len(domains)}."
            return Description(text, f"Lower minDomains, or add nodes with a new {key}.")
        if closed := domains - pending.index.values_on(key, evidence.nodes):
            where = f"{key}={pending.values(key, closed)}"
            text += f" It can use no node with {where}, which counts unless nodeTaintsPolicy is Honor."
            return Description(
                text, f"Give it a node with {where}, or set nodeTaintsPolicy: Honor on the constraint."
            )
    return Description(text, "Make room in the domain with the fewest of those pods, or raise maxSkew.")


RULE = Rule(
    Phase.OTHER_PODS,
    filter_nodes,
    causes.TOPOLOGY_SPREAD,
    passed="allowed by its spread constraint",
    wordings=worded_as(
        Stage.SPREAD,
        causes.TOPOLOGY_SPREAD,
        r"didnt match pod topology spread constraints(?! \(missing required label)",
    ),
    describe_reported=describe_reported,
)
