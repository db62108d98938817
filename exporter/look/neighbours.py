"""Reads the other pods, once for all questions: in a large cluster, only those that matter."""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from exporter.diagnosis.checks.check import Ask
from exporter.diagnosis.diagnosis import Step
from exporter.diagnosis.evidence import OutOfService, Reported
from exporter.diagnosis.narrowing import narrow
from exporter.kube import queries
from exporter.kube.queries import Query
from exporter.look import kinds
from exporter.look.question import Question
from exporter.look.reading import Reading
from exporter.look.workload import Workload
from exporter.model.cluster import bound_claims_of
from exporter.model.nodes import NodeSet
from exporter.model.parse_needs import needs_in
from exporter.model.pod_selection import rules_of, stays_at_home
from exporter.model.pods import PodInfo
from exporter.rules.framework.delayed_claims import DelayedClaims
from exporter.rules.framework.node_index import NodeIndex, union

_SMALL_CLUSTER, _TOO_LARGE_TO_SCAN = 100, 2000
MOST_NODES, _MOST_NODES_FOR_ALL, _MOST_PAGES_OF_QUEUE = 50, 200, 20


class Interest(NamedTuple):
    """What one question needs read."""

    pods: list[PodInfo]
    """Those of its own that want a node."""
    nearest: NodeSet
    nodes: list[str]
    """The nearest, then those that are only out of service, then those that a changed selector would open."""
    everywhere: bool


class OtherPods(NamedTuple):
    bound: dict[str, PodInfo] | None
    unread_nodes: frozenset[str] = frozenset()
    queue: Sequence[PodInfo] = ()


def interest_of(question: Question, workload: Workload, index: NodeIndex) -> Interest:
    cluster, diagnosis, top = question.cluster, question.group.representative.diagnosis, workload.top
    pods = [each.pod for each in workload.members if not each.ready]
    if top and not (pods and top.kind == "DaemonSet"):
        template = top.template
        pods.append(PodInfo(top.reference.namespace, labels=template.labels, needs=needs_in(template.spec)))
    late_claims = DelayedClaims(cluster, index)
    nearest = suitable = usable = 0
    for ask in {Ask(pod.needs, bound_claims_of(pod, cluster), late_claims.of(pod)) for pod in pods}:
        narrowing, tainted = narrow(ask, index), index.tainted(ask.needs.tolerations)
        nearest, suitable = nearest | narrowing.nearest, suitable | narrowing.given_to(Step.IN_SERVICE)
        usable |= 0 if diagnosis.pinned else index.all & ~tainted.reserved & ~tainted.out_of_service
    ordered = dict.fromkeys(node.name for each in (nearest, suitable, usable) for node in index.members(each))
    # A rule of another pod may reach across a zone, and no selector finds the pods that have one.
    repelled = any(
        isinstance(b.evidence, Reported) and b.evidence.by_other_pods_rule for b in diagnosis.blockers
    )
    return Interest(pods, nearest, list(ordered)[:MOST_NODES], repelled or nearest.bit_count() > MOST_NODES)


async def read_other_pods(interests: Sequence[Interest], index: NodeIndex, reading: Reading) -> OtherPods:
    store, nodes = reading.store, index.all.bit_count()
    chosen = {name for each in interests for name in each.nodes}
    wide = any(each.everywhere for each in interests) or len(chosen) > _MOST_NODES_FOR_ALL
    pods, unread = None, frozenset[str]()
    if store.is_dump or nodes <= _SMALL_CLUSTER:
        pods = await reading.list(queries.BOUND_PODS)
    else:
        pods = (
            await Reading(reading.shared).list(queries.BOUND_PODS)
            if wide and nodes <= _TOO_LARGE_TO_SCAN
            else None
        )
        if pods is None:
            pods = await _read_some(chosen, [pod for each in interests for pod in each.pods], reading)
            unread = frozenset(node.name for node in index.members(index.all)) - chosen
    if store.is_dump and pods == {}:
        reading.unread["pods"] = (
            "The dump has no pod on any node, so room, ports and other pods' rules are unknown."
        )
        return OtherPods(None)
    if pods is None:
        return OtherPods(None)
    if not store.holds_every_pod:
        reading.unread["pods"] = "The dump may lack other namespaces' pods: save it with -A, in one command."
    queued = await reading.list(kinds.QUEUED_PODS, under="queue", most_requests=_MOST_PAGES_OF_QUEUE)
    return OtherPods(pods, unread, list((queued or {}).values()))


def rivals(queue: Sequence[PodInfo], index: NodeIndex) -> list[tuple[PodInfo, NodeSet]]:
    """The waiting pods that need only room or a node in service, each with the nodes that it may use."""

    @cache
    def nodes_for(ask: Ask) -> NodeSet:
        narrowing = narrow(ask, index)
        curable = all(isinstance(each.evidence, OutOfService) for each in narrowing.blockers)
        return narrowing.given_to(Step.IN_SERVICE) if curable else 0

    return [(pod, nodes) for pod in queue if (nodes := nodes_for(Ask(pod.needs)))]


def unread_among(nodes: NodeSet, unread: frozenset[str], index: NodeIndex) -> str:
    if not nodes & union(map(index.named, unread)):
        return ""
    return f"The pods on only {MOST_NODES} of its {nodes.bit_count():,} nodes were read."


async def _read_some(nodes: set[str], own: list[PodInfo], reading: Reading) -> dict[str, PodInfo] | None:
    lists = [(queries.FEW_PODS.only(f"spec.nodeName={name}"), "") for name in sorted(nodes)]
    lists += dict.fromkeys(each for pod in own for each in _selected_by_rules(pod))
    pods: dict[str, PodInfo] = {}
    for found in await asyncio.gather(*(reading.list(*each) for each in lists)):
        if found is None:
            return None
        pods |= found
    return pods


def _selected_by_rules(pod: PodInfo) -> Iterator[tuple[Query[PodInfo], str]]:
    rules = [rule for kind in ("affinity", "anti_affinity", "spread") for rule in rules_of(pod, kind)]
    for selector, namespace in {(r.selector, pod.namespace if stays_at_home(r) else "") for r in rules}:
        if selector is not None:
            yield replace(queries.BOUND_PODS, labels=selector), namespace
