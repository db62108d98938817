"""Topology spread constraints."""

from exporter.diagnosis.checks.check import Outcome
from exporter.diagnosis.diagnosis import Blocker
from exporter.diagnosis.evidence import Skewed
from exporter.model import causes
from exporter.model.needs import PodRule
from exporter.model.nodes import NodeSet
from exporter.model.pod_selection import rules_of
from exporter.model.pods import PodInfo
from exporter.model.selectors import Requirement, matches
from exporter.rules.framework.node_index import union
from exporter.rules.framework.node_infos import NodeInfos


def check(pod: PodInfo, infos: NodeInfos, nodes: NodeSet) -> Outcome | None:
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
        return Outcome(allowed)
    refusing = [skew for skew in skews if skew.nodes == nodes] or [skew for skew in skews if skew.nodes]
    return Outcome(nodes, tuple(Blocker(causes.TOPOLOGY_SPREAD, skew) for skew in refusing))


def _skew(rule: PodRule, pod: PodInfo, infos: NodeInfos, nodes: NodeSet, labelled: NodeSet) -> Skewed:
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
