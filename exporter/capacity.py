"""Estimates the nodes that each pool lacks. For that it reads the DaemonSet pods of one such node."""

import asyncio
import math
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import NamedTuple, NoReturn

from exporter.decode.neighbours import NeighbourObject
from exporter.diagnose.demand import Shape, nodes_needed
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
    def __init__(self, api: Api, snapshot: Callable[[], Snapshot | None]) -> None:
        self._api, self._snapshot = api, snapshot
        self._residents: dict[str, _Residents] = {}
        self.nodes_needed: dict[str, int] = {}

    async def run(self) -> NoReturn:
        seen, wants, estimated = None, [], None
        while True:
            await asyncio.sleep(1)
            if (snapshot := self._snapshot()) and snapshot is not seen:
                seen, wants = snapshot, _wants(snapshot)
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


def _wants(snapshot: Snapshot) -> list[_Want]:
    """The pods that more nodes would help, by the commonest kind of node that they may use."""
    if (index := snapshot.nodes) is None:
        return []
    kind_of, out_of_service = cache(index.commonest_kind), index.barriers(()).out_of_service
    shapes: dict[tuple[str, NodeSet], Counter[Shape]] = defaultdict(Counter)
    for labels, group in snapshot.groups.items():
        candidates = group.speaker.diagnosis.funnel.candidates
        if group.advice.more_nodes_help == "yes" and group.alerts and candidates:
            shapes[labels.node_pool, kind_of(candidates)].update(group.shapes)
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
