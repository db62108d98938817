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
        residents = replace(queries.pods_on(self.like.name), convert=_resident)
        return [(residents, ""), *self.counted_by_spreads]


class _Read(NamedTuple):
    pods: dict[str, PodInfo] | None = None
    """`None` until a list succeeds."""
    at: float = -math.inf


class Capacity:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._index: NodeIndex | None = None
        self._helped: dict[WorkloadKey, list[Group]] = {}
        """The groups that more nodes would help."""
        self._wants: list[_Want] | None = None
        self._reads: dict[_List, _Read] = {}
        self.nodes_needed: dict[str, int] = {}

    def note(self, results: Results) -> None:
        if results.nodes is not self._index:
            self._index, self._wants = results.nodes, None
        for key in results.changed:
            helped = list(filter(_is_helped, results.workloads.get(key, ())))
            if list(map(_demand, helped)) != list(map(_demand, self._helped.pop(key, []))):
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
            if (inputs := (known, index if any(own[1:] for own in lists) else None)) != estimated:
                began = time.monotonic()
                self.nodes_needed = (
                    await asyncio.to_thread(_estimate, known, index) if known and index else {}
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


def _is_helped(group: Group) -> bool:
    return group.advice.more_nodes_help == "yes" and group.alerts and _demand(group)[1] != 0


def _demand(group: Group) -> tuple[str, NodeSet, Mapping[PodInfo, int]]:
    return (
        group.representative.labels.node_pool,
        group.representative.diagnosis.funnel.candidates,
        group.classes,
    )


def _wants(groups: Iterable[Group], index: NodeIndex) -> list[_Want]:
    """Groups the pods by pool, and by the commonest kind of node that they may use."""
    kind_of, out_of_service = cache(index.commonest_kind), index.tainted(()).out_of_service
    by_node: dict[tuple[str, str], Counter[PodInfo]] = defaultdict(Counter)
    for pool, candidates, classes in map(_demand, groups):
        for pod, number in classes.items():
            kind = kind_of(candidates)
            kind = (
                kind & index.matching(pod.needs.affinities) & ~index.tainted(pod.needs.tolerations).reserved
                or kind
            )
            by_node[pool, index.first(kind & ~out_of_service or kind).name][pod] += number
    return [_Want(pool, index.first(index.named(like)), pods) for (pool, like), pods in by_node.items()]


def _estimate(known: list[tuple[_Want, list[dict[str, PodInfo] | None]]], index: NodeIndex) -> dict[str, int]:
    # Imported late, since most clusters seldom lack nodes.
    from exporter.simulation.nodes_needed import nodes_needed

    needed: Counter[str] = Counter()
    for want, lists in known:
        nodes = index if lists[1:] else NodeIndex([want.like], index.conventions)
        pods = {key: pod for each in lists for key, pod in (each or {}).items()}
        present = NodeInfos(nodes, RelatedObjects(Cluster({}, {})), pods.values())
        needed[want.pool] += nodes_needed(want.pods, want.like, present)
    unknown = {want.pool for want, lists in known if None in lists}
    return {pool: nodes for pool, nodes in needed.items() if nodes and pool not in unknown}
