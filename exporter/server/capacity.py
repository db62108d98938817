"""Estimates how many nodes each pool lacks.

For that it lists the DaemonSet pods on one node of the pool, and the pods that spread constraints count.
"""

import asyncio
import math
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import chain
from typing import NamedTuple, NoReturn

from exporter.diagnosis.groups import Group
from exporter.kube import queries
from exporter.kube.api import Api, ApiError
from exporter.kube.decode.pod_infos import PodInfoObject
from exporter.kube.list_watch import ListWatch
from exporter.kube.queries import Query
from exporter.model.cluster import Cluster, RelatedObjects
from exporter.model.device_claims import devices_differ
from exporter.model.devices import DEVICE_KINDS
from exporter.model.nodes import Node, NodeSet
from exporter.model.pod_selection import rules_of
from exporter.model.pods import PodInfo
from exporter.model.references import WorkloadKey
from exporter.rules.framework.node_index import NodeIndex
from exporter.rules.framework.node_infos import NodeInfos
from exporter.server.results import Results

_READ_AGAIN_AFTER = 30
_READS_A_ROUND, _MOST_PAGES = 2, 10
_REST_PER_CPU_SECOND = 20

_List = tuple[Query[PodInfo], str]
"""A query for pods, and its namespace."""


class _Want(NamedTuple):
    pool: str
    like: Node
    pods: Counter[PodInfo]
    daemons_of: str
    """The node whose DaemonSet pods a new one would have: `like`, unless that is a NodePool's template."""

    @property
    def counted_by_spreads(self) -> list[_List]:
        rules = {(r.selector, pod.namespace) for pod in self.pods for r in rules_of(pod, "spread")}
        return [
            (replace(queries.BOUND_PODS, labels=selector), namespace)
            for selector, namespace in rules
            if selector
        ]

    @property
    def lists(self) -> list[_List]:
        residents = replace(queries.pods_on(self.daemons_of), convert=_resident)
        return [(residents, "")] * bool(self.daemons_of) + self.counted_by_spreads


class _Demand(NamedTuple):
    """One group's waiting pods, and the nodes that they may use or else a NodePool's template."""

    pool: str
    candidates: NodeSet
    classes: Mapping[PodInfo, int]
    template: tuple[Node, str] | None
    """With the name of the node whose DaemonSets it would run."""


class _Read(NamedTuple):
    pods: dict[str, PodInfo] | None = None
    """`None` until a list succeeds."""
    at: float = -math.inf


class Capacity:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._index: NodeIndex | None = None
        self._helped: dict[WorkloadKey, list[_Demand]] = {}
        """Of the groups that more nodes would help."""
        self._wants: list[_Want] | None = None
        self._reads: dict[_List, _Read] = {}
        self._devices = Cluster({}, {})
        """Only the kinds that say which devices a node has."""
        self.nodes_needed: dict[str, int] = {}

    def note(self, results: Results) -> None:
        if results.nodes is not self._index:
            self._index, self._wants = results.nodes, None
        if devices_differ(self._devices, results.cluster):
            objects: dict[type, Mapping[str, object]] = {
                kind: results.cluster.all(kind) for kind in filter(results.cluster.is_read, DEVICE_KINDS)
            }
            self._devices = Cluster({}, {}, objects=objects)
        for key in results.changed:
            helped = list(filter(None, (_demand(each, results) for each in results.workloads.get(key, ()))))
            if helped != self._helped.pop(key, []):
                self._wants = None
            if helped:
                self._helped[key] = helped

    async def run(self) -> NoReturn:
        estimated: object = None
        lists: list[list[_List]] = []
        while True:
            await asyncio.sleep(1)
            index = self._index
            if (wants := self._wants) is None:
                wants = self._wants = _wants(chain(*self._helped.values()), index) if index else []
                lists = [want.lists for want in wants]
            await self._read(set(chain(*lists)))
            known = [
                (want, [self._reads[each].pods for each in own])
                for want, own in zip(wants, lists, strict=True)
            ]
            devices = (
                self._devices
                if any(pod.wanted_claims for want in wants for pod in want.pods)
                else Cluster({}, {})
            )
            if (inputs := (known, index if any(own[1:] for own in lists) else None, devices)) != estimated:
                began = time.monotonic()
                self.nodes_needed = (
                    await asyncio.to_thread(_estimate, known, index, devices) if known and index else {}
                )
                estimated = inputs
                await asyncio.sleep(min(30, _REST_PER_CPU_SECOND * (time.monotonic() - began)))

    async def _read(self, lists: set[_List]) -> None:
        self._reads = {each: self._reads.get(each, _Read()) for each in lists}
        for each in sorted(lists, key=lambda each: self._reads[each].at)[:_READS_A_ROUND]:
            pods, read_at = self._reads[each]
            if time.monotonic() - read_at < _READ_AGAIN_AFTER:
                return
            with suppress(ApiError):  # The pool then keeps its last estimate, or goes without one.
                pods = await ListWatch(self._api.limited(_MOST_PAGES), *each).list()
            self._reads[each] = _Read(pods, time.monotonic())


def _resident(pod: PodInfoObject) -> PodInfo | None:
    found = pod.bound()
    return found if found and found.stays_with_its_node and not found.terminating else None


def _demand(group: Group, results: Results) -> _Demand | None:
    case = group.representative
    if group.advice.more_nodes_help != "yes" or not group.alerts:
        return None
    candidates, template = case.diagnosis.funnel.candidates, None
    if not candidates and case.autoscaler.for_new_node and case.pod and results.nodes:
        from exporter.rules.node_pools.template import sized_template  # Late: it takes a NodePool.

        template = sized_template(case.pod, case.autoscaler.pools, results.cluster, results.nodes)
    return (
        _Demand(case.labels.node_pool, candidates, group.classes, template)
        if candidates or template
        else None
    )


def _wants(demands: Iterable[_Demand], index: NodeIndex) -> list[_Want]:
    """Groups the pods by pool, and by the commonest kind of node that they may use."""
    kind_of, out_of_service = cache(index.commonest_kind), index.tainted(()).out_of_service
    by_node: dict[tuple[str, str], Counter[PodInfo]] = defaultdict(Counter)
    of_templates: dict[object, _Want] = {}
    for pool, candidates, classes, template in demands:
        if template:
            node, daemons_of = template
            size = pool, node.name, *sorted(node.allocatable.items())
            of_templates.setdefault(size, _Want(pool, node, Counter(), daemons_of)).pods.update(classes)
            continue
        for pod, number in classes.items():
            kind = kind_of(candidates)
            kind = (
                kind & index.matching(pod.needs.affinities) & ~index.tainted(pod.needs.tolerations).reserved
                or kind
            )
            by_node[pool, index.first(kind & ~out_of_service or kind).name][pod] += number
    wants = (
        _Want(pool, index.first(index.named(like)), pods, like) for (pool, like), pods in by_node.items()
    )
    return [*wants, *of_templates.values()]


def _estimate(
    known: list[tuple[_Want, list[dict[str, PodInfo] | None]]], index: NodeIndex, devices: Cluster
) -> dict[str, int]:
    # Imported late, since most clusters seldom lack nodes.
    from exporter.simulation.nodes_needed import nodes_needed

    needed: Counter[str] = Counter()
    for want, lists in known:
        pods = list({key: pod for each in lists for key, pod in (each or {}).items()}.values())
        nodes = index if want.counted_by_spreads else NodeIndex([want.like], index.conventions)
        if want.daemons_of != want.like.name:
            from exporter.rules.node_pools.template import residents

            pods = residents(want.like, pods, index)
            nodes = NodeIndex([want.like], index.conventions)
        present = NodeInfos(nodes, RelatedObjects(devices), pods)
        needed[want.pool] += nodes_needed(want.pods, want.like, present)
    unknown = {want.pool for want, lists in known if None in lists}
    return {pool: nodes for pool, nodes in needed.items() if nodes and pool not in unknown}
