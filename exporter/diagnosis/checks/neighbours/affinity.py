"""The pods that a pod must be beside."""

from exporter.diagnosis.checks.check import Outcome
from exporter.diagnosis.diagnosis import Blocker
from exporter.diagnosis.evidence import NotBeside
from exporter.model import causes
from exporter.model.nodes import NodeSet
from exporter.model.pod_selection import rules_of, selects
from exporter.model.pods import PodInfo
from exporter.model.selectors import Requirement
from exporter.rules.framework.node_infos import NodeInfos


def check(pod: PodInfo, infos: NodeInfos, nodes: NodeSet) -> Outcome | None:
    if not (rules := rules_of(pod, "affinity")):
        return None
    labelled = nodes & infos.index.matching([(tuple(Requirement(r.topology_key, "Exists") for r in rules),)])
    if any(not nodes & infos.index.meeting(Requirement(rule.topology_key, "Exists")) for rule in rules):
        return None  # That is the topology check's blocker.

    def is_followed(other: PodInfo) -> bool:
        """One pod must match all the rules: a pod for each is not enough."""
        return all(selects(rule, pod.namespace, other, infos.related.namespaces) for rule in rules)

    followed = tuple(filter(is_followed, infos.selected_by(rules[0], pod.namespace)))
    domains = [infos.domains_of(followed, rule.topology_key) for rule in rules]
    # The first of a group that follows itself may go anywhere.
    beside = labelled
    for each in () if not any(domains) and is_followed(pod) else domains:
        beside &= each
    if beside:
        return Outcome(beside)
    return Outcome(nodes, (Blocker(causes.POD_AFFINITY, NotBeside(nodes, tuple(rules), followed)),))
