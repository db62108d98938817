"""Reads what lies behind a workload's blockers. Only the causes that it has decide what is read."""

import asyncio
from collections import Counter
from collections.abc import Collection, Iterable
from typing import TypeVar

from exporter.kube import kinds, queries
from exporter.kube.decode.workloads import MemberObject, WorkloadObject
from exporter.kube.kinds import WORKLOAD_KINDS
from exporter.kube.snapshot.reads import Reads
from exporter.kube.snapshot.workload import read_controller
from exporter.model import causes
from exporter.model.background import Background
from exporter.model.causes import Cause
from exporter.model.controllers import Controller
from exporter.model.pods import PodInfo
from exporter.model.references import name_stem
from exporter.model.storage import Attachment

T = TypeVar("T")

_WITHOUT_A_VOLUME = {causes.CLAIM_UNBOUND, causes.PROVISIONING, causes.NO_VOLUME_AVAILABLE}
_OF_AN_ADDON = {
    *(causes.NOT_READY, causes.STARTING, causes.NOT_OFFERED, causes.TOO_LARGE),
    *(causes.SANDBOX, causes.VOLUME_MOUNT, causes.WAITING, *_WITHOUT_A_VOLUME),
    *(causes.NO_MATCHING_NODE, causes.VOLUME_NODE_AFFINITY),
}
_OF_ITS_NAMESPACE = {
    causes.QUOTA_EXCEEDED,
    causes.INIT_CONTAINERS,
    causes.CONTAINER_CONFIG,
    causes.VOLUME_MOUNT,
}
_MOST_PAGES, _MOST_NAMES, _MOST_JOBS = 10, 3, 12
_MOST_PAGES_OF_ATTACHMENTS = 40

_DAEMON_SET = WORKLOAD_KINDS["daemonset"]
_DAEMON_SETS = queries.query(
    _DAEMON_SET,
    WorkloadObject,
    convert=lambda each: each.value(_DAEMON_SET.reference(each.metadata.namespace, each.metadata.name)),
)
_EVERY_POD = queries.query(kinds.POD, MemberObject, convert=MemberObject.in_any_phase)


async def read_background(
    namespace: str,
    found: Collection[Cause],
    missing_claims: Collection[str],
    missing_accounts: Collection[str],
    awaited_volumes: Collection[str],
    in_the_way: Iterable[PodInfo],
    reads: Reads,
) -> Background:
    """`in_the_way` are the pods on the nodes that it lacks room on."""
    reads = Reads(reads.shared)  # A failure needs no note: the answer only says less.

    unreadable = reads.reader.unreadable

    async def listed(query: queries.Query[T], namespace: str = "", *, needed: object) -> dict[str, T] | None:
        return await reads.list(query, namespace, most_requests=_MOST_PAGES) if needed else None

    events, drivers, daemon_sets, pods, claims, accounts = await asyncio.gather(
        listed(queries.CLAIM_EVENTS, namespace, needed=_WITHOUT_A_VOLUME & set(found)),
        listed(queries.query(kinds.CSI_NODE), needed={causes.VOLUME_MOUNT, *_WITHOUT_A_VOLUME} & set(found)),
        listed(_DAEMON_SETS, needed=_OF_AN_ADDON & set(found)),
        listed(_EVERY_POD, namespace, needed=_OF_ITS_NAMESPACE & set(found)),
        _namespaces_having(queries.CLAIMS, missing_claims, reads),
        _namespaces_having(queries.query(kinds.SERVICE_ACCOUNT), missing_accounts, reads),
    )
    if reads.reader.unreadable > unreadable:  # What seems absent may only not have been decoded.
        pods = daemon_sets = None
    attachments = await _attachments_of(awaited_volumes, reads)
    holders = [*in_the_way, *(each.pod for each in (pods or {}).values())]
    return Background(
        None if events is None else sorted(events.values(), key=lambda each: each.last),
        claims,
        accounts,
        drivers,
        None if daemon_sets is None else list(daemon_sets.values()),
        None if pods is None else list(pods.values()),
        await _cron_jobs(holders, reads),
        attachments,
        reads.unread.get(kinds.VOLUME_ATTACHMENT.plural, ""),
    )


async def _attachments_of(volumes: Collection[str], reads: Reads) -> list[Attachment]:
    """They can be selected neither by volume nor by node, so all are listed."""
    if not volumes:
        return []
    found = await reads.list(queries.query(kinds.VOLUME_ATTACHMENT), most_requests=_MOST_PAGES_OF_ATTACHMENTS)
    return [each for each in (found or {}).values() if each.volume in volumes]


async def _namespaces_having(
    query: queries.Query[T], names: Collection[str], reads: Reads
) -> dict[str, list[str]]:
    found = {}
    for name in sorted(names)[:_MOST_NAMES]:
        keys = await reads.list(query.only(f"metadata.name={name}"), most_requests=_MOST_PAGES)
        found[name] = [key.partition("/")[0] for key in keys or () if key.endswith(f"/{name}")]
    return found


async def _cron_jobs(pods: Iterable[PodInfo], reads: Reads) -> dict[tuple[str, str], Controller]:
    """Jobs whose names differ only in their last part are taken to have one owner, so one of them is read."""
    jobs = sorted({(pod.namespace, pod.workload.name) for pod in pods if pod.workload.type == "job"})
    stems = Counter((namespace, name_stem(name)) for namespace, name in jobs)
    samples = {(namespace, name_stem(name)): name for namespace, name in jobs}

    async def owner_of(namespace: str, name: str) -> Controller | None:
        job = await read_controller(WORKLOAD_KINDS["job"].reference(namespace, name), reads)
        if not (job and job.owner and job.owner.kind == "CronJob"):
            return None
        return await read_controller(WORKLOAD_KINDS["cronjob"].reference(namespace, job.owner.name), reads)

    chosen = [stem for stem, _ in stems.most_common(_MOST_JOBS)]
    owners = dict(
        zip(chosen, await asyncio.gather(*(owner_of(s[0], samples[s]) for s in chosen)), strict=True)
    )
    return {job: owner for job in jobs if (owner := owners.get((job[0], name_stem(job[1]))))}
