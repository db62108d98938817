"""Reads what bears on some workloads, and gives each its snapshot. Whatever cannot be read becomes a note."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from exporter.diagnosis.evidence import QuotaExceeded
from exporter.fixes.jobs import name_of_copy
from exporter.fixes.subject import Subject
from exporter.kube import queries
from exporter.kube.api import ApiError
from exporter.kube.reader import Reader
from exporter.look import kinds
from exporter.look.neighbours import Interest, OtherPods, interest_of, read_other_pods, rivals, unread_among
from exporter.look.policies import read_policies
from exporter.look.question import Question
from exporter.look.reading import Reading, SharedReads
from exporter.look.workload import Workload, read_workload
from exporter.model import causes
from exporter.model.causes import Finding
from exporter.model.cluster import RelatedObjects
from exporter.model.controllers import Controller, PodTemplate
from exporter.model.labels import Conventions
from exporter.model.nodes import NodeSet
from exporter.model.pod_selection import needs_namespace_labels
from exporter.model.pods import PodInfo
from exporter.model.quantities import Amounts, parse_quantity
from exporter.model.text import count
from exporter.output.report import MESSAGE_ONLY
from exporter.rules.framework.node_index import NodeIndex, union
from exporter.rules.framework.node_infos import NodeInfos
from exporter.simulation.snapshot import Snapshot

_ALWAYS_NOTED = ("nodes", "pods", "members", "objects", "resourcequotas", "limitranges")
_MOST_RIVALS = 1000


class Survey(NamedTuple):
    subject: Subject
    usage: Mapping[str, Amounts]
    """By node, if there is a metrics API."""
    notes: list[str]


@dataclass(frozen=True)
class _Shared:
    nodes: NodeInfos
    other_pods: OtherPods
    rivals: list[tuple[PodInfo, NodeSet]]
    cordons: Mapping[str, str]
    usage: Mapping[str, Amounts]
    unread: Mapping[str, str]


async def survey(questions: Sequence[Question], store: Reader) -> list[Survey]:
    reads, index = SharedReads(store), questions[0].index or NodeIndex((), Conventions())
    readings = [Reading(reads) for _ in questions]
    workloads = await asyncio.gather(*map(read_workload, questions, readings))
    interests = [interest_of(*each, index) for each in zip(questions, workloads, strict=True)]
    shared = await _read_shared(questions, workloads, interests, index, Reading(reads))
    each_ones = zip(questions, workloads, interests, readings, strict=True)
    return await asyncio.gather(*(_read_own(*each, shared) for each in each_ones))


async def _read_shared(
    questions: Sequence[Question],
    workloads: Sequence[Workload],
    interests: Sequence[Interest],
    index: NodeIndex,
    reading: Reading,
) -> _Shared:
    other_pods, usage = OtherPods(None), {}
    if questions[0].index:
        other_pods = await read_other_pods(interests, index, reading)
    else:
        reading.unread["nodes"] = MESSAGE_ONLY
    pods = list((other_pods.bound or {}).values())
    own = [pod for each in interests for pod in each.pods]
    related = RelatedObjects(questions[0].cluster, unread_nodes=other_pods.unread_nodes)
    rules = (rule for pod in (*own, *pods, *other_pods.queue) for rule in pod.needs.rules)
    if any(map(needs_namespace_labels, rules)):
        related = related._replace(namespaces=await reading.list(queries.NAMESPACES, under="labels") or {})
    if any(map(_has_claims, workloads)):
        related = await _with_attach_limits(related, reading)
    cordoned = index.tainted(()).by_state.get(Finding(causes.CORDONED))
    cordons = await reading.list(kinds.CORDONS, under="cordons") if cordoned else {}
    found = {b.cause for question in questions for case in question.cases for b in case.diagnosis.blockers}
    if other_pods.bound is not None and found & {causes.INSUFFICIENT, causes.TOO_LARGE}:
        with suppress(ApiError, TimeoutError):  # Many clusters have no metrics-server, or a slow one.
            async with asyncio.timeout(3):
                usage = await reading.store.list(kinds.NODE_USAGE)
    nodes = await asyncio.to_thread(_node_infos, index, related, pods)
    return _Shared(nodes, other_pods, rivals(other_pods.queue, index), cordons or {}, usage, reading.unread)


def _node_infos(index: NodeIndex, related: RelatedObjects, pods: list[PodInfo]) -> NodeInfos:
    """With each node's sum worked out, which every copy then shares."""
    nodes = NodeInfos(index, related, pods)
    for node in index.members(nodes.read):
        nodes.requested(node.name)
    return nodes


def _has_claims(workload: Workload) -> bool:
    top = workload.top
    written = top is not None and (bool(top.claim_templates) or b"Claim" in top.template.spec)
    return written or any(each.pod.claims for each in workload.members)


async def _with_attach_limits(known: RelatedObjects, reading: Reading) -> RelatedObjects:
    """Every namespace's claims count against a node's limit."""
    limits = await reading.list(kinds.ATTACH_LIMITS) or {}
    if not any(limits.values()):
        return known
    claims = {**(await reading.list(queries.CLAIMS) or {}), **(known.cluster.claims or {})}
    return known._replace(attach_limits=limits, cluster=known.cluster._replace(claims=claims))


async def _read_own(
    question: Question, workload: Workload, interest: Interest, reading: Reading, shared: _Shared
) -> Survey:
    namespace, store, index = (
        question.group.representative.labels.namespace,
        reading.store,
        shared.nodes.index,
    )
    reading.unread |= shared.unread

    read = reading.list_or_empty
    specs = [each.template.spec for each in workload.controllers.values()] or [
        m.spec for m in workload.members
    ]
    policies, quotas, budgets, autoscalers, drivers = await asyncio.gather(
        read_policies(namespace, specs, reading),
        read(kinds.QUOTAS, namespace),
        read(kinds.BUDGETS, needed=shared.other_pods.bound),
        read(kinds.AUTOSCALERS, namespace, needed=workload.top),
        read(kinds.CSI_DRIVERS, needed=_has_claims(workload)),
    )
    capacities = await read(
        kinds.STORAGE_CAPACITIES, needed=any(d.publishes_capacity for d in drivers.values())
    )
    if partly := unread_among(interest.nearest, shared.other_pods.unread_nodes, index):
        reading.unread["pods"] = partly
    if store.unreadable:
        reading.unread["objects"] = f"{count(store.unreadable, 'object')} around it could not be decoded."
    snapshot = Snapshot(
        _as_it_sees_them(workload, shared),
        workload.members,
        workload.controllers,
        _rivals_of(workload, interest, shared, reading),
        policies,
        list(quotas.values()),
        _reported_usage(question, workload),
        list(budgets.values()),
        drivers,
        list(capacities.values()),
        question.now,
    )
    not_starting = frozenset(
        case.pod.name
        for case in question.cases
        if case.pod and case.pod.node and not case.diagnosis.finding.cause.passing
    )
    subject = Subject(
        question.group.representative,
        snapshot,
        workload.top,
        next(iter(question.refusals), None),
        not_starting,
        shared.cordons,
        list(autoscalers.values()),
        sees_other_pods=shared.other_pods.bound is not None,
    )
    subject = replace(subject, copy=await _copy_among(subject.waiting_jobs[-1:], reading))
    notes = list(filter(None, map(reading.unread.get, _ALWAYS_NOTED)))
    if store.is_dump and subject.sees_other_pods:
        notes.append("No fix is checked against quotas, LimitRanges or webhooks that the dump leaves out.")
    return Survey(subject, shared.usage, notes)


async def _copy_among(jobs: Sequence[Controller], reading: Reading) -> str:
    for job in jobs:
        with suppress(ApiError):
            if await reading.shared.get(job.reference._replace(name=name_of_copy(job))):
                return name_of_copy(job)
    return ""


def _as_it_sees_them(workload: Workload, shared: _Shared) -> NodeInfos:
    """With its own pods as they were read, and the places that the scheduler keeps for nominated pods."""
    nodes, bound = (
        shared.nodes.changed(shared.nodes.index, shared.nodes.related),
        shared.other_pods.bound or {},
    )
    own = {member.pod.key: member.pod for member in workload.members}
    for pod in own.values():
        if (other := bound.get(f"{pod.namespace}/{pod.name}")) != pod:
            if other:
                nodes.remove(other)
            if pod.node:
                nodes.add(pod)
    priority = max((pod.priority for pod in own.values()), default=0)
    for pod in shared.other_pods.queue:
        if pod.node and pod.priority >= priority and pod.key not in own:
            nodes.add(pod)
    return nodes


def _rivals_of(workload: Workload, interest: Interest, shared: _Shared, reading: Reading) -> list[PodInfo]:
    own = {member.pod.key for member in workload.members}
    near = interest.nearest | union(map(shared.nodes.index.named, interest.nodes))
    found = [pod for pod, nodes in shared.rivals if nodes & near and not pod.node and pod.key not in own]
    if len(found) > _MOST_RIVALS:
        reading.unread["queue"] = (
            f"{count(len(found), 'other pod')} wait for the same nodes, and may come first."
        )
        return []
    return found


def _reported_usage(question: Question, workload: Workload) -> dict[PodTemplate, Amounts]:
    found: dict[PodTemplate, Amounts] = {}
    for case in question.cases:
        evidence = case.diagnosis.blockers[0].evidence
        refused = (each.event.subject for each in question.refusals if each.event.message == case.message)
        controller = next((workload.controllers.get((each.kind, each.name)) for each in refused), None)
        if controller and isinstance(evidence, QuotaExceeded):
            of_pods = (
                u for u in evidence.uses if not u.resource.endswith(("volumeclaims", "requests.storage"))
            )
            with suppress(ValueError):
                found[controller.template] = {use.resource: parse_quantity(use.needed) for use in of_pods}
    return found
