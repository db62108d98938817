"""Reads a workload's controllers and pods."""

import asyncio
from dataclasses import replace
from typing import NamedTuple

from exporter.decode.workloads import MemberObject, WorkloadObject
from exporter.look.question import Question
from exporter.look.reading import Reading
from exporter.model.controllers import Controller, Key, Member
from exporter.values import Reference, Refusal
from exporter.watch import resources

CONTROLLERS = {
    "deployment": ("apps/v1", "Deployment"),
    "statefulset": ("apps/v1", "StatefulSet"),
    "daemonset": ("apps/v1", "DaemonSet"),
    "replicaset": ("apps/v1", "ReplicaSet"),
    "replicationcontroller": ("v1", "ReplicationController"),
    "cronjob": ("batch/v1", "CronJob"),
    "job": ("batch/v1", "Job"),
}
_CHILDREN = {"deployment": CONTROLLERS["replicaset"], "cronjob": CONTROLLERS["job"]}
_MOST_CHILDREN = 40


class Workload(NamedTuple):
    top: Controller | None
    controllers: dict[Key, Controller]
    """The top one, and the ReplicaSets or Jobs below it that have pods or are refused them."""
    members: list[Member]


async def read_workload(question: Question, reading: Reading) -> Workload:
    case = question.group.speaker
    namespace, kind, name = case.labels[:3]
    direct = case.pod.owner if case.pod else question.refusals[0].event.subject if question.refusals else None
    top = None
    if kind in CONTROLLERS and direct and (direct.api_version, direct.kind) in CONTROLLERS.values():
        # A workload that is named by a label has no controller of that name.
        is_top = direct.kind.lower() == kind
        top = await _read_controller(
            direct if is_top else Reference(*CONTROLLERS[kind], namespace, name), reading
        )
    members = await _read_members(question, top, reading)
    children = []
    if kind in _CHILDREN:
        names = {each.owner[1] for each in members if each.owner and each.owner[0] == _CHILDREN[kind][1]}
        names |= {
            each.event.subject.name
            for each in question.cluster.refusals
            if _is_of(each, namespace, kind, name)
        }
        names |= {each.event.subject.name for each in question.refusals}
        if len(names) > _MOST_CHILDREN:
            reading.unread["members"] = (
                f"It has over {_MOST_CHILDREN} {_CHILDREN[kind][1]}s, which were not read."
            )
        else:
            references = (Reference(*_CHILDREN[kind], namespace, each) for each in sorted(names))
            children = await asyncio.gather(*(_read_controller(each, reading) for each in references))
    if top is None and (own := next((c for c in children if c and direct and c.name == direct.name), None)):
        # Nothing is known of how the others are replaced, so they count as any other pods do.
        return Workload(own, {own.key: own}, [each for each in members if each.owner == own.key])
    return Workload(top, {each.key: each for each in (top, *children) if each}, members)


def _is_of(refusal: Refusal, namespace: str, *workload: str) -> bool:
    return refusal.event.subject.namespace == namespace and refusal.controller.workload == workload


async def _read_controller(reference: Reference, reading: Reading) -> Controller | None:
    body = await reading.get(reference)
    try:
        return WorkloadObject.model_validate_json(body).value(reference) if body else None
    except ValueError:
        reading.unread["objects"] = f"The {reference.kind} {reference.name} could not be decoded."
        return None


async def _read_members(question: Question, top: Controller | None, reading: Reading) -> list[Member]:
    namespace, *workload = question.group.speaker.labels[:3]
    counted = {case.pod.uid for case in question.cases if case.pod}

    def own(pod: MemberObject) -> Member | None:
        owner = pod.metadata.owner()
        known = question.cluster.workloads.get(owner) if owner else None
        if (
            top
            and owner
            and (owner.uid == top.reference.uid != "" or (owner.kind == "Job" and owner.name in top.active))
        ):
            return pod.member()
        belongs = pod.metadata.uid in counted or list(known or pod.metadata.workload(owner)) == workload
        return pod.member() if belongs else None

    pods = replace(resources.ACTIVE_PODS, model=MemberObject, convert=own, labels=top.selector if top else ())
    if workload[0] not in CONTROLLERS:  # Nothing is known of how its running pods would be replaced.
        pods = pods.only("status.phase=Pending")
    return list((await reading.list(pods, namespace, under="members") or {}).values())
