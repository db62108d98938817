"""How many new nodes would hold some pods."""

from collections import Counter
from collections.abc import Mapping

from exporter.model.controllers import Member
from exporter.model.nodes import Node
from exporter.model.pods import PodInfo
from exporter.rules.framework.node_infos import NodeInfos
from exporter.simulation.actions import with_copies
from exporter.simulation.run import simulate
from exporter.simulation.snapshot import Snapshot

_NEW = "(new)"
_MOST_CLASSES = 32
"""How many equivalence classes are offered to one node. Smaller pods wait for a later node."""


def nodes_needed(pods: Mapping[PodInfo, int], like: Node, present: NodeInfos) -> int:
    """Fills one new node, the largest pods first, and repeats that filling while there are pods for it.

    So the work grows with the equivalence classes, and not with the pods. Pods that fit no such node are left
    out. `present` has the nodes that spread constraints count, all of which are taken to be full.
    """
    full = frozenset(node.name for node in present.index.members(present.index.all))
    closed = present.changed(present.index, present.related._replace(unread_nodes=full))
    nodes = with_copies(closed, like.name, [_NEW])

    def share(pod: PodInfo) -> float:
        return max(amount / max(1, like.allocatable.get(name, 0)) for name, amount in pod.requests.items())

    left = Counter({pod: pods[pod] for pod in sorted(pods, key=lambda p: (share(p), p.needs.requests))[::-1]})
    needed = 0
    while left:
        offered = {pod: min(left[pod], int(1 / share(pod)) + 1) for pod in list(left)[:_MOST_CLASSES]}
        taken = _taken_by_one_node(offered, nodes)
        if not taken:
            left -= Counter({pod: left[pod] for pod in offered})
            continue
        repeats = min(left[pod] // number for pod, number in taken.items())
        needed += repeats
        left -= Counter({pod: repeats * number for pod, number in taken.items()})
    return needed


def _taken_by_one_node(offered: Mapping[PodInfo, int], nodes: NodeInfos) -> Counter[PodInfo]:
    classes = [pod for pod, number in offered.items() for _ in range(number)]
    members = [Member(pod._replace(name=str(n)), b"{}", created=n) for n, pod in enumerate(classes)]
    placed = simulate(Snapshot(nodes, members), ()).state.nodes.on(_NEW)
    return Counter(classes[int(pod.name)] for pod in placed if pod.name.isdecimal())
