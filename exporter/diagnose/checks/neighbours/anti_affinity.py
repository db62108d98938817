"""The pods that a pod must be apart from, by its rules or by theirs."""

from exporter.diagnose import causes
from exporter.diagnose.checks.check import Outcome
from exporter.diagnose.diagnosis import Blocker
from exporter.diagnose.evidence import Repelled
from exporter.diagnose.node_index import union
from exporter.diagnose.node_infos import NodeInfos
from exporter.diagnose.selectors import rules_of
from exporter.values import NodeSet, PodInfo


def check(pod: PodInfo, around: NodeInfos, nodes: NodeSet) -> Outcome | None:
    own = [(rule, around.selected_by(rule, pod.namespace), False) for rule in rules_of(pod, "anti_affinity")]
    theirs = [(rule, holders, True) for rule, holders in around.repelling(pod)]
    repulsions = [
        Repelled(closed, rule, pods, is_theirs)
        for rule, pods, is_theirs in (*own, *theirs)
        if (closed := nodes & around.domains_of(pods, rule.topology_key))
    ]
    if open_nodes := nodes & ~union(each.nodes for each in repulsions):
        return Outcome(open_nodes)
    blockers, avoided = [], set[tuple[str, PodInfo]]()
    for each in [each for each in repulsions if each.nodes == nodes] or repulsions:
        key = each.rule.topology_key
        near = tuple(other for other in each.pods if nodes & around.index.domain(key, other.node))
        if not each.theirs:
            avoided.update((key, other) for other in near if other.workload == pod.workload)
        # Replicas repel each other both ways, which is one fault.
        if not each.theirs or any((key, other) not in avoided for other in near):
            blockers.append(Blocker(causes.POD_ANTI_AFFINITY, each._replace(pods=near)))
    return Outcome(nodes, tuple(blockers))
