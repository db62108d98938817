"""The pods that a pod must be apart from, by its rules or by theirs."""

from exporter.diagnosis.checks.check import Outcome
from exporter.diagnosis.diagnosis import Blocker
from exporter.diagnosis.evidence import Repelled
from exporter.model import causes
from exporter.model.nodes import NodeSet
from exporter.model.pod_selection import rules_of
from exporter.model.pods import PodInfo
from exporter.rules.framework.node_index import union
from exporter.rules.framework.node_infos import NodeInfos


def check(pod: PodInfo, infos: NodeInfos, nodes: NodeSet) -> Outcome | None:
    own = [(rule, infos.selected_by(rule, pod.namespace), False) for rule in rules_of(pod, "anti_affinity")]
    theirs = [(rule, holders, True) for rule, holders in infos.repelling(pod)]
    repulsions = [
        Repelled(closed, rule, pods, is_theirs)
        for rule, pods, is_theirs in (*own, *theirs)
        if (closed := nodes & infos.domains_of(pods, rule.topology_key))
    ]
    if open_nodes := nodes & ~union(each.nodes for each in repulsions):
        return Outcome(open_nodes)
    blockers, avoided = [], set[tuple[str, PodInfo]]()
    for each in [each for each in repulsions if each.nodes == nodes] or repulsions:
        key = each.rule.topology_key
        near = tuple(other for other in each.pods if nodes & infos.index.domain(key, other.node))
        if not each.theirs:
            avoided.update((key, other) for other in near if other.workload == pod.workload)
        # Replicas repel each other both ways, which is one fault.
        if not each.theirs or any((key, other) not in avoided for other in near):
            blockers.append(Blocker(causes.POD_ANTI_AFFINITY, each._replace(pods=near)))
    return Outcome(nodes, tuple(blockers))
