"""Reads what bears on one workload. Whatever cannot be read becomes a note."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from exporter.decode.neighbours import NeighbourObject
from exporter.decode.templates import TemplateObject
from exporter.diagnose import causes
from exporter.diagnose.labels import Conventions
from exporter.diagnose.node_index import NodeIndex
from exporter.diagnose.node_infos import Surroundings
from exporter.explain.words import count
from exporter.fixes.subject import Subject
from exporter.look.neighbours import read_neighbours, read_surroundings
from exporter.look.question import Question
from exporter.look.reading import Reading
from exporter.values import Amounts, Member, PodInfo, Reference, Template
from exporter.watch import resources
from exporter.watch.api import ApiError
from exporter.watch.store import Store

CONTROLLERS = {
    "deployment": ("apps/v1", "Deployment"),
    "statefulset": ("apps/v1", "StatefulSet"),
    "daemonset": ("apps/v1", "DaemonSet"),
    "replicaset": ("apps/v1", "ReplicaSet"),
    "replicationcontroller": ("v1", "ReplicationController"),
    "cronjob": ("batch/v1", "CronJob"),
    "job": ("batch/v1", "Job"),
}


class Survey(NamedTuple):
    subject: Subject
    surroundings: Surroundings
    neighbours: list[PodInfo] | None
    """`None` if other pods could not be read."""
    usage: Mapping[str, Amounts]
    """By node, if there is a metrics API."""
    gaps: list[str]
    """What was not read, and so leaves a fix unchecked."""
    notes: list[str]


async def survey(question: Question, store: Store) -> Survey:
    reading = Reading(store)
    subject = await _read_subject(question, reading)
    neighbours, surroundings = None, Surroundings(question.cluster)
    if question.index and subject.speaker:
        neighbours, unread = await read_neighbours(subject, question, reading)
        surroundings = await read_surroundings(
            subject, surroundings._replace(unread_nodes=unread), neighbours or [], reading
        )
    found = {blocker.cause for case in question.cases for blocker in case.diagnosis.blockers}
    if subject.case.diagnosis.pinned or causes.PRIORITY_CLASS_MISSING in found:
        classes = await reading.list(resources.PRIORITY_CLASSES, essential=False)
        subject = replace(subject, priority_classes=list((classes or {}).values()))
    usage: Mapping[str, Amounts] = {}
    if neighbours is not None and found & {causes.INSUFFICIENT, causes.TOO_LARGE}:
        with suppress(ApiError, TimeoutError):  # Many clusters have no metrics-server, or a slow one.
            async with asyncio.timeout(3):
                usage = await store.list(resources.NODE_USAGE)
    if store.is_saved and neighbours is not None:
        reading.notes.append(
            "No fix is checked against pods, quotas or LimitRanges that the dump leaves out."
        )
    if store.unreadable:
        reading.gaps.append(f"{count(store.unreadable, 'object')} around it could not be decoded.")
    return Survey(subject, surroundings, neighbours, usage, reading.gaps, reading.notes)


async def _read_subject(question: Question, reading: Reading) -> Subject:
    case = question.group.speaker
    namespace, kind, name = case.labels[:3]
    direct = case.pod.owner if case.pod else question.refusal.event.subject if question.refusal else None
    top = owner = None
    if kind in CONTROLLERS and direct and (direct.api_version, direct.kind) in CONTROLLERS.values():
        # A workload that is named by a label has no controller of that name.
        is_top = direct.kind.lower() == kind
        top = await _read_template(
            direct if is_top else Reference(*CONTROLLERS[kind], namespace, name), reading
        )
        if not is_top:
            owner = await _read_template(direct, reading)
    members = await _read_members(question, top, reading)
    if top is None and owner and kind == "deployment":
        top = _deployment_like(owner, name, len(members))
    left = next((each.owner for each in members if each.ready and each.owner != direct), None)
    serving = await _read_template(left, Reading(reading.store)) if left and kind == "deployment" else None
    quotas, limit_ranges = [
        await reading.list(each, namespace) for each in (resources.QUOTAS, resources.LIMIT_RANGES)
    ]
    return Subject(
        case,
        question.index or NodeIndex((), Conventions()),
        members,
        top,
        owner,
        question.refusal,
        list((quotas or {}).values()),
        [limits for each in (limit_ranges or {}).values() for limits in each],
        serving=serving,
    )


async def _read_template(reference: Reference, reading: Reading) -> Template | None:
    body = await reading.get(reference)
    try:
        return (
            TemplateObject.model_validate_json(body).value()._replace(reference=reference) if body else None
        )
    except ValueError:
        reading.gaps.append(f"The {reference.kind} {reference.name} could not be decoded.")
        return None


def _deployment_like(replica_set: Template, name: str, pods: int) -> Template:
    """A ReplicaSet has its Deployment's template. The strategy is taken to be the default."""
    replicas = max(replica_set.replicas, pods - replica_set.replicas)
    return replica_set._replace(
        reference=replica_set.reference._replace(kind="Deployment", name=name),
        owner=None,
        replicas=replicas,
        strategy="RollingUpdate",
        surge=-(-replicas // 4),
        unavailable=replicas // 4,
    )


async def _read_members(question: Question, top: Template | None, reading: Reading) -> list[Member]:
    namespace, *workload = question.group.speaker.labels[:3]
    counted = {case.pod.uid for case in question.cases if case.pod}

    def own(pod: NeighbourObject) -> Member | None:
        owner = pod.metadata.owner()
        known = question.cluster.workloads.get(owner) if owner else None
        belongs = pod.metadata.uid in counted or list(known or pod.metadata.workload(owner)) == workload
        return pod.member() if belongs else None

    pods = replace(resources.ACTIVE_PODS, convert=own, labels=top.selector if top else ())
    if workload[0] not in CONTROLLERS:  # Nothing is known of how its running pods would be replaced.
        pods = pods.only("status.phase=Pending")
    return list((await reading.list(pods, namespace) or {}).values())
