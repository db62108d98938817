"""Other pods that give way: moved by a person, or preempted."""

import json
import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, zip_longest

from exporter.fixes.subject import Subject
from exporter.model.changes import Evict
from exporter.model.nodes import Node, NodeSet
from exporter.model.pods import PodInfo
from exporter.model.text import pod_list
from exporter.rules.framework import edits
from exporter.rules.framework.cure import Cure, Harm, edit, graded
from exporter.rules.framework.cure_context import CureContext
from exporter.simulation.eviction import is_protected

_Group = Sequence[PodInfo]
"""Pods whose leaving makes room for one more of the workload's."""
_Stuck = Sequence[tuple[PodInfo, NodeSet]]
"""The pods that lack room, each with the nodes that it may use."""
_BARE = " No controller makes a bare pod again: save it before you delete it."
_MOST_NODES = 50
_FOR_DAEMON_SETS = "system-node-critical"


def moving(groups: Iterable[_Group], ctx: CureContext, subject: Subject) -> Iterator[Cure]:
    """A cure that moves some of the groups, beginning with those that no PodDisruptionBudget protects."""
    usable = sorted(
        (group for group in groups if group and all(_may_move(pod, subject) for pod in group)),
        key=lambda group: any(is_protected(pod, subject.snapshot) for pod in group),
    )

    def first(number: int) -> Cure:
        pods = tuple(dict.fromkeys(chain(*usable[:number])))
        if all(pod.terminating for pod in pods):
            summary = f"Find out what keeps {pod_list(pods, 10)} from stopping"
            detail = "Its grace period is over: look at its finalizers, and at its node's kubelet."
            return ctx.cure("stuck terminating", Harm.SETTING, summary, Evict(pods), detail=detail)
        resident = any(pod.stays_with_its_node for pod in pods)
        is_bare = any(pod.workload.type == "barepod" for pod in pods)
        details = [f"In all: {pod_list(pods, len(pods))}."] if pods[10:] else []
        details += ["Change its DaemonSet or manifest, or it comes back."] if resident else []
        return ctx.cure(
            f"move for {ctx.blocker.cause}",
            Harm.DISRUPTION,
            f"Stop or move {pod_list(pods, 10)}",
            Evict(pods),
            detail=" ".join(details),
            cost=f"Those pods are interrupted, and need room elsewhere.{_BARE if is_bare else ''}",
        )

    if usable:
        yield graded(first, len(usable))


def _may_move(pod: PodInfo, subject: Subject) -> bool:
    """Never work that would be lost, nor the workload's own pods, nor those that a step has brought."""
    if pod not in subject.snapshot.nodes.on(pod.node):
        return False
    is_own = (pod.namespace, pod.workload) == (subject.namespace, subject.workload)
    return pod.terminating or not (is_own or pod.runs_to_completion)


def making_room(stuck: _Stuck, ctx: CureContext, subject: Subject) -> Iterator[Cure]:
    yield from _preempting(stuck, ctx, subject)
    yield from ctx.move(_victims(stuck, ctx, subject, below=math.inf))


def _preempting(stuck: _Stuck, ctx: CureContext, subject: Subject) -> Iterator[Cure]:
    """Gives a DaemonSet without a PriorityClass the lowest that will do: its pod can go nowhere else."""
    policies = subject.snapshot.policies
    if subject.kind != "DaemonSet" or json.loads(subject.template.spec).get("priorityClassName"):
        return
    for name, value, preempts, _ in sorted(policies.priority_classes.values(), key=lambda each: each.value):
        allowed = not name.startswith("system-") or name == _FOR_DAEMON_SETS
        outranks = preempts and allowed and value > ctx.pod.priority
        if outranks and len(_victims(stuck, ctx, subject, value)) >= len(stuck):
            fields = {"priorityClassName": name, "priority": None, "preemptionPolicy": None}
            summary = f"Give it the priorityClassName {name}"
            cost = "From then on, it may evict lower pods anywhere."
            yield ctx.cure("preempt", Harm.CAPACITY, summary, edit(edits.set_fields, fields), cost=cost)
            return


def _victims(stuck: _Stuck, ctx: CureContext, subject: Subject, below: float) -> list[_Group]:
    """Groups of pods `below` a priority: one from each node, then a second from each, and so on."""
    by_nodes = [
        list(_groups_on(pod, node, ctx, subject, below))
        for pod, nodes in stuck
        for node in ctx.existing(nodes)[:_MOST_NODES]
    ]
    return list(dict.fromkeys(filter(None, chain(*zip_longest(*by_nodes)))))


def _groups_on(
    pod: PodInfo, node: Node, ctx: CureContext, subject: Subject, below: float
) -> Iterator[_Group]:
    """Each group makes room on the node for one more pod like `pod`."""
    infos = ctx.infos
    needs = {name: amount for name, amount in pod.requests.items() if amount <= node.allocatable.get(name, 0)}
    free = {name: infos.free(node, name) for name in needs}
    movable = [
        other
        for other in infos.on(node.name)
        if other.priority < below and not other.stays_with_its_node and _may_move(other, subject)
    ]
    for _ in range(ctx.missing):
        group = []
        while short := next((name for name in needs if free[name] < needs[name]), None):
            holding = [other for other in movable if other.requests.get(short)]
            if not holding:
                return
            group.append(_least_missed(holding, short, needs[short] - free[short], subject))
            movable.remove(group[-1])
            free = {name: left + group[-1].requests.get(name, 0) for name, left in free.items()}
        free = {name: left - needs[name] for name, left in free.items()}
        yield tuple(group)


def _least_missed(pods: list[PodInfo], resource: str, lacking: int, subject: Subject) -> PodInfo:
    """Among the lowest-priority pods that may be evicted: the smallest that is enough, or the largest."""

    def rank(pod: PodInfo) -> tuple[int, ...]:
        size = pod.requests[resource]
        protected = is_protected(pod, subject.snapshot)
        return not pod.terminating, protected, pod.priority, size < lacking, abs(size - lacking)

    return min(pods, key=rank)
