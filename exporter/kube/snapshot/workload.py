"""Reads a workload's controllers and pods."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from exporter.kube import kinds, queries
from exporter.kube.decode.workloads import MemberObject, WorkloadObject
from exporter.kube.kinds import WORKLOAD_KINDS
from exporter.kube.snapshot.reads import Reads
from exporter.model.cluster import Cluster
from exporter.model.controllers import Controller, Member, WorkloadObjects
from exporter.model.events import Refusal
from exporter.model.references import Reference, WorkloadKey

_CHILDREN = {"deployment": WORKLOAD_KINDS["replicaset"], "cronjob": WORKLOAD_KINDS["job"]}
_BUILT_IN = {(each.api_version, each.name) for each in WORKLOAD_KINDS.values()}
_MOST_CHILDREN = 40


class WorkloadQuery(NamedTuple):
    """What the diagnosis already knows of the workload."""

    key: WorkloadKey
    owner: Reference | None
    """The controller of a pod that is stuck or refused."""
    pending_uids: set[str]
    refusals: Sequence[Refusal]
    cluster: Cluster


async def read_workload(known: WorkloadQuery, reads: Reads) -> WorkloadObjects:
    (namespace, kind, name), direct = known.key, known.owner
    top = None
    if kind in WORKLOAD_KINDS and direct and (direct.api_version, direct.kind) in _BUILT_IN:
        # A workload that is named by a label has no controller of that name.
        is_top = direct.kind.lower() == kind
        reference = direct if is_top else WORKLOAD_KINDS[kind].reference(namespace, name)
        top = await read_controller(reference, reads)
    # A quota that was read later would count pods made meanwhile, which the simulation then makes again.
    await reads.all(kinds.QUOTA, namespace)
    members = await _read_members(known, top, reads)
    has_children = kind in _CHILDREN and not any(each.operated for each in known.refusals)
    children = await _read_children(known, members, reads) if has_children else []
    own = next((each for each in children if direct and each.name == direct.name), None)
    if top is None and own:
        # The Deployment or CronJob was not read, so its other children's pods count as another workload's.
        return WorkloadObjects(own, {own.key: own}, [each for each in members if each.owner == own.key])
    if top and top.kind == "CronJob":
        others = {c.key for c in children if not (c.owner and (c.owner.kind, c.owner.name) == top.key)}
        children = [each for each in children if each.key not in others]
        members = [each for each in members if each.owner not in others]
    return WorkloadObjects(top, {each.key: each for each in (top, *children) if each}, members)


async def _read_children(known: WorkloadQuery, members: list[Member], reads: Reads) -> list[Controller]:
    namespace, workload = known.key[0], known.key[1:]
    kind = _CHILDREN[workload[0]]
    refusals = (each for each in known.cluster.refusals if each.controller.workload == workload)
    refused = (each.event.subject for each in (*refusals, *known.refusals))
    names = {each.name for each in refused if each.namespace == namespace}
    names |= {each.owner[1] for each in members if each.owner and each.owner[0] == kind.name}
    if len(names) > _MOST_CHILDREN:
        reads.unread["members"] = f"It has over {_MOST_CHILDREN} {kind.name}s, which were not read."
        return []
    references = (kind.reference(namespace, name) for name in sorted(names))
    return list(filter(None, await asyncio.gather(*(read_controller(each, reads) for each in references))))


def _may_be_a_run(job: Reference, cron_job: Controller, known: WorkloadQuery) -> bool:
    """Only the Jobs that have Pending pods are known to be a CronJob's. The rest go by their names."""
    if (job.kind, cron_job.kind) != ("Job", "CronJob"):
        return False
    is_refused = any(each.event.subject.name == job.name for each in known.refusals)
    return is_refused or job.name in cron_job.active or job.name.startswith(f"{cron_job.name}-")


async def read_controller(reference: Reference, reads: Reads) -> Controller | None:
    body = await reads.get(reference)
    try:
        return WorkloadObject.model_validate_json(body).value(reference) if body else None
    except ValueError:
        reads.unread["objects"] = f"The {reference.kind} {reference.name} could not be decoded."
        return None


async def _read_members(known: WorkloadQuery, top: Controller | None, reads: Reads) -> list[Member]:
    namespace, *workload = known.key

    def own(pod: MemberObject) -> Member | None:
        owner = pod.metadata.owner()
        of_owner = known.cluster.workloads.get(owner) if owner else None
        if top and owner and (owner.uid == top.reference.uid != "" or _may_be_a_run(owner, top, known)):
            return pod.member()
        belongs = (
            pod.metadata.uid in known.pending_uids
            or list(of_owner or pod.metadata.workload(owner)) == workload
        )
        return pod.member() if belongs else None

    pods = replace(
        queries.ACTIVE_PODS, other_decoder=MemberObject, convert=own, labels=top.selector if top else ()
    )
    if workload[0] not in WORKLOAD_KINDS:  # Nothing is known of how its running pods would be replaced.
        pods = pods.only("status.phase=Pending")
    return list((await reads.list(pods, namespace, under="members") or {}).values())
