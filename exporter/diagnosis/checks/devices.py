"""Whether the nodes have the pod's extended resources at all."""

from exporter.diagnosis.checks.check import Ask, Outcome
from exporter.diagnosis.diagnosis import Blocker
from exporter.diagnosis.evidence import DeviceNotOffered
from exporter.model import causes
from exporter.model.labels import asks_for_a_kind
from exporter.model.nodes import NodeSet
from exporter.model.spelling import meant_by
from exporter.rules.framework.node_index import NodeIndex


def is_extended(resource: str) -> bool:
    return "/" in resource and "kubernetes.io/" not in resource


def check(ask: Ask, index: NodeIndex, nodes: NodeSet) -> Outcome | None:
    devices = [name for name, _ in ask.needs.requests if is_extended(name)]
    if not devices:
        return None
    tainted, blockers = index.tainted(ask.needs.tolerations), []
    for device in devices:
        # A dead node keeps the device's name while its count drops to zero. So does one that has lost it.
        if listing := nodes & index.offering(device):
            nodes = listing & (index.holding(device, 1) | tainted.out_of_service) or listing
            continue
        if meant := meant_by(device, index.resources()):
            nodes = nodes & index.offering(meant) or nodes
        starting = not nodes & ~tainted.starting
        evidence = DeviceNotOffered(device, nodes, starting)
        blockers.append(Blocker(causes.NOT_OFFERED, evidence, device, "maybe" if starting else None))
    passed_over = index.all & ~nodes & ~tainted.system
    if blockers and not (passed_over or ask.pinned or asks_for_a_kind(ask.needs.affinities)):
        return Outcome(nodes & ~tainted.system, tuple(blockers), astray=True)
    return Outcome(nodes, tuple(blockers))
