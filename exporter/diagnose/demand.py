"""How many empty nodes would hold some pods."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from exporter.diagnose.case import Case
from exporter.diagnose.labels import HOSTNAME
from exporter.diagnose.selectors import matches
from exporter.remembering import remembering_the_last
from exporter.values import LabelPairs, Needs, Node

_ONE_POD = 1000
_MOST_OPEN = 32
"""Past so many differently filled nodes, the earliest are taken to be full."""


class Shape(NamedTuple):
    """What a pod takes of a node."""

    requests: tuple[tuple[str, int], ...]
    caps: tuple[tuple[Hashable, int], ...] = ()
    """What else it takes one of, and how many a node has: a host port, or a place under a rule."""


def shape_of(case: Case) -> Shape | None:
    pod = case.pod
    return None if pod is None or pod.node else _shape(pod.needs, pod.namespace, pod.labels)


@remembering_the_last
def _shape(needs: Needs, namespace: str, labels: LabelPairs) -> Shape:
    caps: dict[Hashable, int] = {str(port): 1 for port in needs.host_ports}
    for rule in needs.rules:
        if rule.kind != "affinity" and rule.topology_key == HOSTNAME and matches(rule.selector, labels):
            caps[namespace, rule] = rule.max_skew if rule.kind == "spread" else 1
    return Shape(needs.requests, tuple(caps.items()))


class _Take(NamedTuple):
    thing: Hashable
    amount: int
    most: int


@dataclass(slots=True)
class _Nodes:
    """New nodes that are filled alike, so that the work grows with the shapes and not with the pods."""

    count: int
    used: Counter[Hashable]


def nodes_needed(shapes: Mapping[Shape, int], node: Node, residents: Iterable[Needs]) -> int:
    """First fit, the largest first, which is exact for equal pods. Pods that fit no such node are left out.

    `residents` are the pods that come with every such node.
    """
    room = Counter[Hashable](node.allocatable)
    at_first = Counter[Hashable]()
    for needs in residents:
        at_first.update(dict(needs.requests), pods=_ONE_POD)
        at_first.update(map(str, needs.host_ports))

    def size(shape: Shape) -> tuple[float, object]:
        return max((n / max(1, room[name]) for name, n in shape.requests), default=0), shape.requests

    closed, still_open = 0, list[_Nodes]()
    for shape in sorted(shapes, key=size, reverse=True):
        takes = [_Take(name, amount, room[name]) for name, amount in (*shape.requests, ("pods", _ONE_POD))]
        takes += [_Take(thing, 1, most) for thing, most in shape.caps]
        still_open = _place(shapes[shape], takes, still_open, at_first)
        closed += sum(nodes.count for nodes in still_open[:-_MOST_OPEN])
        del still_open[:-_MOST_OPEN]
    return closed + sum(nodes.count for nodes in still_open)


def _place(pods: int, takes: list[_Take], begun: list[_Nodes], at_first: Counter[Hashable]) -> list[_Nodes]:
    """The nodes that are in use once these pods are on them too."""
    after, empty = [], _Nodes(pods, at_first)
    for nodes in [*begun, empty]:
        fit = min((take.most - nodes.used[take.thing]) // take.amount for take in takes) if pods else 0
        while fit > 0 and pods and nodes.count:
            each = min(fit, pods)
            count = min(nodes.count, pods // each)
            after.append(_Nodes(count, nodes.used + Counter({t.thing: t.amount * each for t in takes})))
            nodes.count, pods = nodes.count - count, pods - count * each
        if nodes.count and nodes is not empty:
            after.append(nodes)
    return after
