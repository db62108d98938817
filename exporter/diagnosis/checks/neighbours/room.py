"""Whether enough of a node is left unrequested."""

from heapq import nlargest

from exporter.diagnosis.checks.check import Outcome
from exporter.diagnosis.diagnosis import Blocker, resource_list
from exporter.diagnosis.evidence import NoRoom
from exporter.model import causes
from exporter.model.nodes import NodeSet
from exporter.model.pods import PodInfo
from exporter.rules.framework.node_index import union
from exporter.rules.framework.node_infos import NodeInfos


def wants(pod: PodInfo) -> dict[str, int]:
    return {**dict(pod.needs.requests), "pods": 1000}


def check(pod: PodInfo, infos: NodeInfos, nodes: NodeSet) -> Outcome:
    short = {
        name: lacking
        for name, amount in wants(pod).items()
        # Where no node could hold it even when empty, the size check has said so.
        if nodes & infos.index.holding(name, amount) and (lacking := infos.lacking(name, amount, nodes))
    }
    if with_room := nodes & ~union(short.values()):
        return Outcome(with_room)
    names = sorted([name for name, lacking in short.items() if lacking == nodes] or short)
    most_free = tuple(
        (name, max(0, *(infos.free(node, name) for node in infos.index.members(short[name]))))
        for name in names
    )
    others = (other for node in infos.index.members(nodes) for other in infos.on(node.name))
    requesting = (other for other in others if names[0] in dict(other.needs.requests))
    largest = nlargest(3, requesting, key=lambda other: dict(other.needs.requests)[names[0]])
    evidence = NoRoom(nodes, most_free, tuple(largest))
    return Outcome(nodes, (Blocker(causes.INSUFFICIENT, evidence, resource_list(names)),))
