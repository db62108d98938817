"""Reads what decides whether one workload's pods are admitted, get volumes, or may evict others."""

import asyncio
from collections.abc import Mapping
from itertools import chain
from typing import Any

from exporter.kube import kinds, queries
from exporter.kube.decode.policies import OwnNamespaceObject
from exporter.kube.decode.webhooks import webhooks_in
from exporter.kube.kinds import Read
from exporter.kube.snapshot.reads import Reads
from exporter.model.controllers import WorkloadObjects
from exporter.model.devices import ResourceClaim, ResourceClaimTemplate
from exporter.model.policies import (
    DisruptionBudget,
    Namespace,
    Policies,
    PriorityClass,
    RuntimeClass,
    Webhook,
)
from exporter.model.storage import CsiDriver, StorageCapacity

Objects = dict[type, Mapping[str, Any]]


async def read_policies(
    namespace: str, workload: WorkloadObjects, reads: Reads, *, may_evict: bool
) -> tuple[Policies, Objects]:
    """Also returns the objects that belong in `Cluster.objects`."""
    own_namespace = queries.query(kinds.NAMESPACE, OwnNamespaceObject).only(f"metadata.name={namespace}")
    accounts_named = workload.values_of("serviceAccountName") - {"default"}
    namespaces, limit_ranges, accounts, webhooks, objects = await asyncio.gather(
        reads.list(own_namespace),
        reads.all(kinds.LIMIT_RANGE, namespace),
        reads.all(kinds.SERVICE_ACCOUNT, namespace, needed=accounts_named),
        _read_webhooks(reads),
        _read_objects(namespace, workload, reads, may_evict=may_evict),
    )
    if (own := (namespaces or {}).get(namespace)) is None:
        reads.unread.setdefault("namespaces", f"Its namespace, {namespace}, was not read.")
    policies = Policies(
        own or Namespace(namespace),
        list(chain.from_iterable(limit_ranges.values())),
        objects.get(PriorityClass, {}),
        objects.get(RuntimeClass, {}),
        frozenset(accounts.values()),
        webhooks,
        reads.unread,
    )
    return policies, objects


async def _read_objects(
    namespace: str, workload: WorkloadObjects, reads: Reads, *, may_evict: bool
) -> Objects:
    kept = kinds.kept(Read.LIST_ON_DEMAND)
    lists = (reads.all(kind, namespace, needed=kind.needed_by(workload)) for kind in kept.values())
    objects: Objects = dict(zip(kept, await asyncio.gather(*lists), strict=True))
    has_capacity = any(driver.publishes_capacity for driver in objects[CsiDriver].values())
    objects[DisruptionBudget], objects[StorageCapacity] = await asyncio.gather(
        reads.all(kinds.BUDGET, needed=may_evict), reads.all(kinds.STORAGE_CAPACITY, needed=has_capacity)
    )
    if workload.has_device_claims:
        objects |= await _read_device_claims(namespace, reads)
    unread = {kept_as for kept_as, kind in kept.items() if kind.plural in reads.unread}
    return {kept_as: values for kept_as, values in objects.items() if kept_as not in unread}


async def _read_device_claims(namespace: str, reads: Reads) -> Objects:
    """Every namespace's claims hold devices. A kind that is not read is left out, not empty."""
    claims, templates = await asyncio.gather(
        reads.list(queries.query(kinds.RESOURCE_CLAIM)),
        reads.list(queries.query(kinds.CLAIM_TEMPLATE), namespace),
    )
    if claims is None:  # Its own namespace's still name some holders. The note on the rest stays.
        claims = await Reads(reads.shared).list(queries.query(kinds.RESOURCE_CLAIM), namespace)
    found = {ResourceClaim: claims, ResourceClaimTemplate: templates}
    return {kept_as: values for kept_as, values in found.items() if values is not None}


async def _read_webhooks(reads: Reads) -> list[Webhook]:
    wanted = kinds.MUTATING_WEBHOOKS, kinds.VALIDATING_WEBHOOKS, kinds.ADMISSION_POLICY
    mutating, validating, policies = await asyncio.gather(*map(reads.all, wanted))
    return webhooks_in(mutating, validating, policies, await reads.all(kinds.POLICY_BINDING, needed=policies))
