"""Host ports."""

from exporter.diagnose import causes
from exporter.diagnose.checks.check import Outcome
from exporter.diagnose.diagnosis import Blocker
from exporter.diagnose.evidence import PortTaken
from exporter.diagnose.node_index import union
from exporter.diagnose.node_infos import NodeInfos
from exporter.values import NodeSet, PodInfo


def check(pod: PodInfo, around: NodeInfos, nodes: NodeSet) -> Outcome | None:
    if not pod.needs.host_ports:
        return None
    clashes = [
        (port, holder)
        for port in pod.needs.host_ports
        for holder in around.with_port(port.number)
        if nodes & around.index.named(holder.node) and any(map(port.clashes_with, holder.needs.host_ports))
    ]
    if free := nodes & ~union(around.index.named(holder.node) for _, holder in clashes):
        return Outcome(free)
    ports, holders = (tuple(dict.fromkeys(column)) for column in zip(*clashes, strict=True))
    return Outcome(nodes, (Blocker(causes.HOST_PORT, PortTaken(nodes, ports, holders)),))
