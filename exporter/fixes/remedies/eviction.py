"""Other pods that give way: moved by a person, or preempted."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, zip_longest

from exporter.diagnose.checks.neighbours.room import wants
from exporter.explain.words import pod_list
from exporter.fixes import edits
from exporter.fixes.change import Change, Evict, Harm, graded
from exporter.fixes.remedies.impasse import Impasse, edit
from exporter.values import Node, PodInfo

_Group = Sequence[PodInfo]
"""Pods whose leaving makes way for one more of ours."""
_MOST_NODES = 50
_FOR_DAEMON_SETS = "system-node-critical"


def moving(groups: Iterable[_Group], at: Impasse) -> Iterator[Change]:
    """Never the workload's own pods, nor those that only a step before has brought."""
    own = (at.subject.namespace, at.subject.workload)
    usable = [
        group
        for group in groups
        if group and all((p.namespace, p.workload) != own and at.subject.index.named(p.node) for p in group)
    ]

    def first(number: int) -> Change:
        pods = tuple(dict.fromkeys(chain(*usable[:number])))
        resident = any(pod.stays_with_its_node for pod in pods)
        return at.change(
            f"move for {at.blocker.cause}",
            Harm.DISRUPTION,
            f"Stop or move {pod_list(pods, 10)}",
            Evict(pods),
            detail="Change its DaemonSet or manifest, or it comes back." if resident else "",
            cost="Those pods are interrupted, and need room elsewhere.",
        )

    if usable:
        yield graded(first, len(usable))


def by_node(pods: Iterable[PodInfo], place: Callable[[PodInfo], object] = lambda p: p.node) -> list[_Group]:
    groups: dict[object, list[PodInfo]] = {}
    for pod in pods:
        groups.setdefault(place(pod), []).append(pod)
    return list(groups.values())


def freeing_room(at: Impasse) -> Iterator[Change]:
    yield from moving(_victims(at, below=math.inf), at)


def preempting(at: Impasse) -> Iterator[Change]:
    """For a pod that can go nowhere else, by the lowest class that is high enough."""
    daemon = at.subject.kind == "DaemonSet"
    for name, value, preempts in sorted(at.subject.priority_classes, key=lambda each: each.value):
        allowed = not name.startswith("system-") or (daemon and name == _FOR_DAEMON_SETS)
        if not (at.scene.pinned and preempts and allowed and value > at.member.pod.priority):
            continue
        groups = _victims(at, below=value)
        if len(groups) >= at.rehearsal.unplaced:
            victims = tuple(chain(*groups[: at.rehearsal.unplaced]))
            yield at.change(
                "preempt",
                Harm.CAPACITY if daemon else Harm.DISRUPTION,
                f"Give it the priorityClassName {name}",
                edit(
                    edits.set_fields, {"priorityClassName": name, "priority": None, "preemptionPolicy": None}
                ),
                Evict(victims),
                cost=f"The scheduler evicts pods of lower priority for it, such as {pod_list(victims, 2)}.",
            )
            return


def _victims(at: Impasse, below: float) -> list[_Group]:
    """Of the pods `below` a priority: one group from each node, and then a second from each."""
    by_nodes = [
        list(_room_by_room(member.pod, node, at, below))
        for member, evidence in at.kin()
        for node in at.real(evidence.nodes)[:_MOST_NODES]
    ]
    return list(dict.fromkeys(filter(None, chain(*zip_longest(*by_nodes)))))


def _room_by_room(pod: PodInfo, node: Node, at: Impasse, below: float) -> Iterator[_Group]:
    around, asked = at.rehearsal.world.around, wants(pod)
    asked = {name: amount for name, amount in asked.items() if amount <= node.allocatable.get(name, 0)}
    free = {name: around.free(node, name) for name in asked}
    movable = [
        other
        for other in around.on(node.name)
        if other.priority < below and not other.stays_with_its_node and other.workload != pod.workload
    ]
    for _ in range(at.rehearsal.unplaced):
        group = []
        while short := next((name for name in asked if free[name] < asked[name]), None):
            holding = [other for other in movable if wants(other).get(short)]
            if not holding:
                return
            group.append(_least_missed(holding, short, asked[short] - free[short]))
            movable.remove(group[-1])
            free = {name: left + wants(group[-1]).get(name, 0) for name, left in free.items()}
        free = {name: left - asked[name] for name, left in free.items()}
        yield tuple(group)


def _least_missed(pods: list[PodInfo], resource: str, lacking: int) -> PodInfo:
    """Of the lowest priority, the smallest that is enough, or else the largest."""
    sizes = {pod.key: wants(pod)[resource] for pod in pods}
    return min(pods, key=lambda pod: (pod.priority, sizes[pod.key] < lacking, abs(sizes[pod.key] - lacking)))
