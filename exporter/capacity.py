"""Estimates the nodes that each pool lacks. For that it reads the DaemonSet pods of one such node."""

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

from exporter.decode.neighbours import NeighbourObject
from exporter.diagnose.case import WorkloadKey
from exporter.diagnose.census import Group
from exporter.diagnose.demand import Shape, nodes_needed
from exporter.diagnose.node_index import NodeIndex
from exporter.snapshot import Snapshot
from exporter.values import Needs, Node, NodeSet
from exporter.watch import resources
from exporter.watch.api import Api, ApiError
from exporter.watch.collection import Collection

_READ_AGAIN_AFTER = 30
_READS_A_ROUND = 2


class _Want(NamedTuple):
    pool: str
    like: Node
    shapes: Counter[Shape]


class _Residents(NamedTuple):
    pods: list[Needs] | None = None
    """`None` while they are unknown."""
    read_at: float = -math.inf


class Capacity:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._index: NodeIndex | None = None
        self._helped: dict[WorkloadKey, list[Group]] = {}
        """The groups that more nodes would help."""
        self._wants: list[_Want] | None = None
        self._residents: dict[str, _Residents] = {}
        self.nodes_needed: dict[str, int] = {}

    def note(self, snapshot: Snapshot) -> None:
        if snapshot.nodes is not self._index:
            self._index, self._wants = snapshot.nodes, None
        for key in snapshot.changed:
            helped = list(filter(_is_helped, snapshot.workloads.get(key, ())))
            if list(map(_demand, helped)) != list(map(_demand, self._helped.pop(key, []))):
                self._wants = None
            if helped:
                self._helped[key] = helped

    async def run(self) -> NoReturn:
        estimated = None
        while True:
            await asyncio.sleep(1)
            if (wants := self._wants) is None:
                wants = self._wants = (
                    _wants(chain(*self._helped.values()), self._index) if self._index else []
                )
            await self._read_residents({want.like.name for want in wants})
            if (known := [(want, self._residents[want.like.name].pods) for want in wants]) != estimated:
                estimated, self.nodes_needed = known, await asyncio.to_thread(_estimate, known)

    async def _read_residents(self, nodes: set[str]) -> None:
        self._residents = {name: self._residents.get(name, _Residents()) for name in nodes}
        for name in sorted(nodes, key=lambda name: self._residents[name].read_at)[:_READS_A_ROUND]:
            pods, read_at = self._residents[name]
            if time.monotonic() - read_at < _READ_AGAIN_AFTER:
                return
            resource = replace(resources.FEW_PODS.only(f"spec.nodeName={name}"), convert=_resident)
            with suppress(ApiError):  # The pool then keeps its last estimate, or goes without one.
                pods = list((await Collection(self._api, resource).list()).values())
            self._residents[name] = _Residents(pods, time.monotonic())


def _resident(pod: NeighbourObject) -> Needs | None:
    found = pod.neighbour()
    return found.needs if found and found.stays_with_its_node and not found.terminating else None


def _is_helped(group: Group) -> bool:
    return group.advice.more_nodes_help == "yes" and group.alerts and _demand(group)[1] != 0


def _demand(group: Group) -> tuple[str, NodeSet, Mapping[Shape, int]]:
    return group.speaker.labels.node_pool, group.speaker.diagnosis.funnel.candidates, group.shapes


def _wants(groups: Iterable[Group], index: NodeIndex) -> list[_Want]:
    """The pods, by the commonest kind of node that they may use."""
    kind_of, out_of_service = cache(index.commonest_kind), index.barriers(()).out_of_service
    shapes: dict[tuple[str, NodeSet], Counter[Shape]] = defaultdict(Counter)
    for pool, candidates, pods in map(_demand, groups):
        shapes[pool, kind_of(candidates)].update(pods)
    return [
        _Want(pool, index.first(kind & ~out_of_service or kind), pods)
        for (pool, kind), pods in shapes.items()
    ]


def _estimate(known: list[tuple[_Want, list[Needs] | None]]) -> dict[str, int]:
    needed: Counter[str] = Counter()
    for want, residents in known:
        needed[want.pool] += nodes_needed(want.shapes, want.like, residents or ())
    unknown = {want.pool for want, residents in known if residents is None}
    return {pool: nodes for pool, nodes in needed.items() if nodes and pool not in unknown}
