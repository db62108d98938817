"""Reads a workload's controllers and pods."""

import asyncio
from dataclasses import replace
from typing import NamedTuple

from exporter.kube import queries
from exporter.kube.decode.workloads import MemberObject, WorkloadObject
from exporter.look.question import Question
from exporter.look.reading import Reading
from exporter.model.controllers import CONTROLLER_KINDS, Controller, Key, Member
from exporter.model.references import Reference

_CHILDREN = {"deployment": CONTROLLER_KINDS["replicaset"], "cronjob": CONTROLLER_KINDS["job"]}
_MOST_CHILDREN = 40


class Workload(NamedTuple):
    top: Controller | None
    controllers: dict[Key, Controller]
    """The top one, and the ReplicaSets or Jobs below it that have pods or are refused them."""
    members: list[Member]


async def read_workload(question: Question, reading: Reading) -> Workload:
    case = question.group.representative
    namespace, kind, name = case.labels[:3]
    direct = case.pod.owner if case.pod else question.refusals[0].event.subject if question.refusals else None
    top = None
    if kind in CONTROLLER_KINDS and direct and (direct.api_version, direct.kind) in CONTROLLER_KINDS.values():
        # A workload that is named by a label has no controller of that name.
        is_top = direct.kind.lower() == kind
        top = await _read_controller(
            direct if is_top else Reference(*CONTROLLER_KINDS[kind], namespace, name), reading
        )
    members = await _read_members(question, top, reading)
    children = await _read_children(question, members, reading) if kind in _CHILDREN else []
    if top is None and (
        own := next((each for each in children if direct and each.name == direct.name), None)
    ):
        # Nothing is known of how the others are replaced, so they count as any other pods do.
        return Workload(own, {own.key: own}, [each for each in members if each.owner == own.key])
    if top and top.kind == "CronJob":
        others = {c.key for c in children if not (c.owner and (c.owner.kind, c.owner.name) == top.key)}
        children = [each for each in children if each.key not in others]
        members = [each for each in members if each.owner not in others]
    return Workload(top, {each.key: each for each in (top, *children) if each}, members)


async def _read_children(question: Question, members: list[Member], reading: Reading) -> list[Controller]:
    namespace, workload = (
        question.group.representative.labels.namespace,
        question.group.representative.labels[1:3],
    )
    version, kind = _CHILDREN[workload[0]]
    refusals = (each for each in question.cluster.refusals if each.controller.workload == workload)
    refused = (each.event.subject for each in (*refusals, *question.refusals))
    names = {each.name for each in refused if each.namespace == namespace}
    names |= {each.owner[1] for each in members if each.owner and each.owner[0] == kind}
    if len(names) > _MOST_CHILDREN:
        reading.unread["members"] = f"It has over {_MOST_CHILDREN} {kind}s, which were not read."
        return []
    references = (Reference(version, kind, namespace, name) for name in sorted(names))
    return list(filter(None, await asyncio.gather(*(_read_controller(each, reading) for each in references))))


def _may_be_a_run(job: Reference, cron_job: Controller, question: Question) -> bool:
    """Only the Jobs that have Pending pods are known to be a CronJob's. The rest go by their names."""
    if (job.kind, cron_job.kind) != ("Job", "CronJob"):
        return False
    is_refused = any(each.event.subject.name == job.name for each in question.refusals)
    return is_refused or job.name in cron_job.active or job.name.startswith(f"{cron_job.name}-")


async def _read_controller(reference: Reference, reading: Reading) -> Controller | None:
    body = await reading.get(reference)
    try:
        return WorkloadObject.model_validate_json(body).value(reference) if body else None
    except ValueError:
        reading.unread["objects"] = f"The {reference.kind} {reference.name} could not be decoded."
        return None


async def _read_members(question: Question, top: Controller | None, reading: Reading) -> list[Member]:
    namespace, *workload = question.group.representative.labels[:3]
    counted = {case.pod.uid for case in question.cases if case.pod}

    def own(pod: MemberObject) -> Member | None:
        owner = pod.metadata.owner()
        known = question.cluster.workloads.get(owner) if owner else None
        if top and owner and (owner.uid == top.reference.uid != "" or _may_be_a_run(owner, top, question)):
            return pod.member()
        belongs = pod.metadata.uid in counted or list(known or pod.metadata.workload(owner)) == workload
        return pod.member() if belongs else None

    pods = replace(queries.ACTIVE_PODS, model=MemberObject, convert=own, labels=top.selector if top else ())
    if workload[0] not in CONTROLLER_KINDS:  # Nothing is known of how its running pods would be replaced.
        pods = pods.only("status.phase=Pending")
    return list((await reading.list(pods, namespace, under="members") or {}).values())
