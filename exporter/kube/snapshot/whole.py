"""Reads the whole cluster once, for a prediction: every node, every pod, and some namespaces' policies."""

import asyncio
import json
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from itertools import chain, count
from typing import Any, NamedTuple, TypeVar

from exporter.kube import kinds, queries
from exporter.kube.decode.policies import OwnNamespaceObject
from exporter.kube.decode.webhooks import webhooks_in
from exporter.kube.decode.workloads import MemberObject, WorkloadObject
from exporter.kube.kinds import WORKLOAD_KINDS, Kind, Read
from exporter.kube.queries import Query
from exporter.kube.snapshot.reads import Reads
from exporter.model.cluster import Cluster, RelatedObjects
from exporter.model.controllers import Controller, Member
from exporter.model.devices import ResourceClaim, ResourceClaimTemplate
from exporter.model.manifests import Json
from exporter.model.nodes import Node
from exporter.model.pods import PodInfo
from exporter.model.policies import (
    DisruptionBudget,
    Namespace,
    Policies,
    PriorityClass,
    RuntimeClass,
    Webhook,
)
from exporter.model.storage import StorageCapacity

T = TypeVar("T")

Progress = Callable[[str], None]
_MOST_PAGES, _MOST_ONE_BY_ONE = 1000, 10
_ALSO_KEPT = {
    DisruptionBudget: kinds.BUDGET,
    StorageCapacity: kinds.STORAGE_CAPACITY,
    ResourceClaim: kinds.RESOURCE_CLAIM,
    ResourceClaimTemplate: kinds.CLAIM_TEMPLATE,
}


class Pods(NamedTuple):
    members: list[Member]
    """All that have not ended."""
    queue: list[PodInfo]
    """Those that wait for the default scheduler, or have been nominated for a node."""


class WholeCluster:
    """Every list also has the objects in `added`, as though they had been applied."""

    def __init__(self, reads: Reads, progress: Progress, added: Mapping[Kind, Sequence[Json]] = {}) -> None:
        self.reads, self._progress, self._added = reads, progress, added

    async def nodes(self) -> dict[str, Node] | None:
        self._progress("Reading nodes")
        return await self.list(queries.NODES)

    async def pods(self, or_only_in: Collection[str] = ()) -> Pods:
        queue, read, reader = list[PodInfo](), count(1), self.reads.reader

        def member(pod: MemberObject) -> Member | None:
            if (number := next(read)) % 500 == 1:
                self._progress(f"Reading pods: {number - 1:,}" if number > 1 else "Reading pods")
            queue.extend(filter(None, [pod.queued()]))
            return pod.member()

        query = replace(queries.ACTIVE_PODS, other_decoder=MemberObject, convert=member)
        if (found := await self.list(query)) is None:
            queue.clear()
            found = await self.list(query, or_only_in) if or_only_in else None
        elif not reader.holds_every_pod:
            self.reads.unread["pods"] = "Nothing shows that the dump has every namespace's pods."
        elif reader.doubt:
            self.reads.unread["pods"] = reader.doubt
        return Pods(list((found or {}).values()), queue)

    async def related(self, nodes: Mapping[str, Node] | None, namespaces: Collection[str]) -> RelatedObjects:
        self._progress("Reading volumes, quotas and policies")
        kept = kinds.kept(Read.WATCH) | kinds.kept(Read.LIST_ON_DEMAND) | _ALSO_KEPT

        async def objects_of(kind: Kind) -> dict[str, Any] | None:
            is_local = kind.is_read_by_namespace or kind is kinds.BUDGET
            # A queue's jobs come from every namespace.
            return await self.list(
                queries.query(kind), namespaces if is_local and not kind.read & Read.WATCH else ()
            )

        lists = dict(zip(kept, await asyncio.gather(*map(objects_of, kept.values())), strict=True))
        claims, volumes, labels, drivers = await asyncio.gather(
            self.list(queries.CLAIMS),
            self.list(queries.VOLUMES),
            self.list(queries.NAMESPACES, under="labels"),
            self.list(queries.query(kinds.CSI_NODE)),
        )
        limits = {
            node: {driver: most for driver, most in each.items() if most is not None}
            for node, each in (drivers or {}).items()
        }
        claims = await self.list(queries.CLAIMS, namespaces) if claims is None and namespaces else claims
        if claims is not None and not any(
            limits.values()
        ):  # Only those limits count other namespaces' claims.
            self.reads.unread.pop(kinds.CLAIM.plural, None)
        unread = {
            each: self.reads.unread[kept[each].plural] for each, found in lists.items() if found is None
        }
        objects = {each: found for each, found in lists.items() if found is not None}
        cluster = Cluster({}, nodes, claims, volumes, objects, {} if self.reads.reader.is_dump else unread)
        return RelatedObjects(cluster, labels or {}, limits if any(limits.values()) else {})

    async def policies(self, namespaces: Collection[str], cluster: Cluster) -> dict[str, Policies]:
        """A namespace that does not exist is left out."""
        found, limit_ranges, accounts, webhooks = await asyncio.gather(
            self.list(queries.query(kinds.NAMESPACE, OwnNamespaceObject)),
            self.list(queries.query(kinds.LIMIT_RANGE), namespaces),
            self.list(queries.query(kinds.SERVICE_ACCOUNT), namespaces),
            self._webhooks(),
        )

        def within(namespace: str, objects: Mapping[str, T] | None) -> list[T]:
            return [each for key, each in (objects or {}).items() if key.startswith(f"{namespace}/")]

        return {
            name: Policies(
                (found or {}).get(name, Namespace(name)),
                list(chain.from_iterable(within(name, limit_ranges))),
                cluster.all(PriorityClass),
                cluster.all(RuntimeClass),
                frozenset(within(name, accounts)),
                webhooks,
                self.reads.unread,
            )
            for name in namespaces
            if found is None or name in found
        }

    async def controllers(self, namespaces: Collection[str]) -> Sequence[Controller]:
        """Those that make an evicted pod again."""
        self._progress("Reading controllers")

        async def of(kind: Kind) -> list[Controller]:
            def value(each: WorkloadObject) -> Controller | None:
                is_history = kind.name == "ReplicaSet" and not each.spec.replicas
                return (
                    None
                    if is_history
                    else each.value(kind.reference(each.metadata.namespace, each.metadata.name))
                )

            query = queries.query(kind, WorkloadObject, convert=value)
            return list((await self.list(query, namespaces) or {}).values())

        wanted = (kind for name, kind in WORKLOAD_KINDS.items() if name not in {"daemonset", "cronjob"})
        return list(chain.from_iterable(await asyncio.gather(*map(of, wanted))))

    async def list(
        self, query: Query[T], namespaces: Collection[str] = (), under: str = ""
    ) -> dict[str, T] | None:
        """Of at least these namespaces, or of all."""
        places = namespaces if 0 < len(namespaces) <= _MOST_ONE_BY_ONE else [""]
        lists = (self.reads.list(query, each, under=under, most_requests=_MOST_PAGES) for each in places)
        values: dict[str, T] = {}
        for found in await asyncio.gather(*lists):
            if found is None:
                return None
            values |= found
        for body in self._added.get(query.kind, ()):
            decoded = query.decoder.model_validate_json(json.dumps(body))
            values.pop(query.key(decoded.metadata), None)
            if (value := query.convert(decoded)) is not None:
                values[query.key(decoded.metadata)] = value
        return values

    async def _webhooks(self) -> Sequence[Webhook]:
        wanted = (
            kinds.MUTATING_WEBHOOKS,
            kinds.VALIDATING_WEBHOOKS,
            kinds.ADMISSION_POLICY,
            kinds.POLICY_BINDING,
        )
        return webhooks_in(*[await self.list(queries.query(kind)) or {} for kind in wanted])
