"""Whether a node could hold the pod if it were empty."""

from exporter.diagnosis.checks.check import Ask, Outcome
from exporter.diagnosis.checks.devices import is_extended
from exporter.diagnosis.diagnosis import Blocker, resource_list
from exporter.diagnosis.evidence import TooLarge
from exporter.model import causes
from exporter.model.nodes import NodeSet
from exporter.rules.framework.node_index import NodeIndex, union


def check(ask: Ask, index: NodeIndex, nodes: NodeSet) -> Outcome | None:
    down = index.tainted(ask.needs.tolerations).out_of_service
    too_small = {
        name: small
        for name, amount in ask.needs.requests
        if (small := nodes & ~index.holding(name, amount) & ~_unknown(name, index, nodes, down))
    }
    if not too_small:
        return None
    if large_enough := nodes & ~union(too_small.values()):
        return Outcome(large_enough)

    on_all = tuple(name for name, small in too_small.items() if small == nodes)
    names = on_all or tuple(too_small)
    blocker = Blocker(causes.TOO_LARGE, TooLarge(names, nodes, not on_all), resource_list(names))
    if all(is_extended(name) and not nodes & index.holding(name, 1) for name in names):
        # Their device plugin is down. It may or may not be on a new node.
        blocker = blocker._replace(more_nodes_help="maybe", responsible="platform")
    return Outcome(nodes, (blocker,))


def _unknown(resource: str, index: NodeIndex, nodes: NodeSet, down: NodeSet) -> NodeSet:
    """The nodes whose amount of it says nothing."""
    if not is_extended(resource):
        return down & ~index.holding("cpu", 1)  # A starting node may have reported no sizes yet.
    if not nodes & index.offering(resource):
        return nodes  # That is the device check's blocker.
    return down & ~index.holding(resource, 1)
