"""Host ports."""

from exporter.diagnosis.checks.check import Outcome
from exporter.diagnosis.diagnosis import Blocker
from exporter.diagnosis.evidence import PortTaken
from exporter.model import causes
from exporter.model.nodes import NodeSet
from exporter.model.pods import PodInfo
from exporter.rules.framework.node_index import union
from exporter.rules.framework.node_infos import NodeInfos


def check(pod: PodInfo, infos: NodeInfos, nodes: NodeSet) -> Outcome | None:
    if not pod.needs.host_ports:
        return None
    clashes = [
        (port, holder)
        for port in pod.needs.host_ports
        for holder in infos.with_port(port.number)
        if nodes & infos.index.named(holder.node) and any(map(port.clashes_with, holder.needs.host_ports))
    ]
    if free := nodes & ~union(infos.index.named(holder.node) for _, holder in clashes):
        return Outcome(free)
    ports, holders = (tuple(dict.fromkeys(column)) for column in zip(*clashes, strict=True))
    return Outcome(nodes, (Blocker(causes.HOST_PORT, PortTaken(nodes, ports, holders)),))
