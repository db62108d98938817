"""The pods that a pod must be beside."""

from exporter.diagnose import causes
from exporter.diagnose.checks.check import Outcome
from exporter.diagnose.diagnosis import Blocker
from exporter.diagnose.evidence import NotBeside
from exporter.diagnose.node_infos import NodeInfos
from exporter.diagnose.selectors import rules_of, selects
from exporter.values import NodeSet, PodInfo, Requirement


def check(pod: PodInfo, around: NodeInfos, nodes: NodeSet) -> Outcome | None:
    if not (rules := rules_of(pod, "affinity")):
        return None
    labelled = nodes & around.index.matching([(tuple(Requirement(r.topology_key, "Exists") for r in rules),)])
    if any(not nodes & around.index.meeting(Requirement(rule.topology_key, "Exists")) for rule in rules):
        return None  # That is the topology check's blocker.

    def is_followed(other: PodInfo) -> bool:
        """One pod must match all the rules: a pod for each is not enough."""
        return all(selects(rule, pod.namespace, other, around.surroundings.namespaces) for rule in rules)

    followed = tuple(filter(is_followed, around.selected_by(rules[0], pod.namespace)))
    domains = [around.domains_of(followed, rule.topology_key) for rule in rules]
    # The first of a group that follows itself may go anywhere.
    beside = labelled
    for each in () if not any(domains) and is_followed(pod) else domains:
        beside &= each
    if beside:
        return Outcome(beside)
    return Outcome(nodes, (Blocker(causes.POD_AFFINITY, NotBeside(nodes, tuple(rules), followed)),))
