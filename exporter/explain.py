"""The way from a question about one workload to its explanation, for the command and the pages alike.

diagnosis poses the question -> kube reads what bears on it -> simulation makes a snapshot of that
-> rules find the blockers -> fixes searches for what cures them -> output puts the answer together
"""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from exporter.diagnosis.pods_to_read import note_on_unread_nodes, pods_to_read
from exporter.diagnosis.question import Question
from exporter.diagnosis.storage_to_read import awaited_volumes, notes_on_storage
from exporter.fixes.jobs import name_of_copy
from exporter.fixes.subject import Subject
from exporter.kube import kinds
from exporter.kube.api import ApiError
from exporter.kube.kinds import Read
from exporter.kube.reader import Reader
from exporter.kube.snapshot.background import read_background
from exporter.kube.snapshot.nodes import NodeObjects, read_nodes
from exporter.kube.snapshot.policies import read_policies
from exporter.kube.snapshot.reads import Reads, SharedReads
from exporter.kube.snapshot.workload import WorkloadQuery, read_workload
from exporter.model.cluster import PodsToRead
from exporter.model.controllers import WorkloadObjects
from exporter.model.text import count
from exporter.output.model import WorkloadExplanation
from exporter.output.report import MESSAGE_ONLY
from exporter.output.workload import explain_workload
from exporter.rules.framework.node_index import EMPTY_INDEX
from exporter.simulation.shared_nodes import SharedNodes
from exporter.simulation.snapshot import Snapshot

MOST_REQUESTS = 200
"""The most API requests for one question."""
_ALWAYS_NOTED = ("nodes", "pods", "members", "objects", "resourcequotas", "limitranges")


async def explain(question: Question, reader: Reader) -> WorkloadExplanation:
    [subject] = await read_for([question], reader)
    return await asyncio.to_thread(explain_workload, question, subject)


async def read_for(questions: Sequence[Question], reader: Reader) -> list[Subject]:
    """The questions share one read of the nodes' pods, so they must have been posed about the same nodes."""
    first = questions[0]
    lists = SharedReads(reader.limited(MOST_REQUESTS * len(questions)))
    reads, common = [Reads(lists) for _ in questions], Reads(lists)
    workloads = await asyncio.gather(*map(read_workload, map(_query_for, questions), reads))
    wanted = list(map(pods_to_read, questions, workloads))
    if first.index is None:
        common.unread["nodes"] = MESSAGE_ONLY
    with_usage = any(question.lacks_resources for question in questions)
    objects = await read_nodes(first.cluster, workloads, wanted, common, with_usage=with_usage)
    nodes = await asyncio.to_thread(
        SharedNodes, first.index or EMPTY_INDEX, objects.related, objects.other_pods
    )
    for each in reads:
        each.unread |= common.unread
    return await asyncio.gather(*map(partial(_subject, objects, nodes), questions, workloads, wanted, reads))


def _query_for(question: Question) -> WorkloadQuery:
    pending = {case.pod.uid for case in question.cases if case.pod}
    key = question.group.workload_key
    return WorkloadQuery(key, question.owner, pending, question.refusals, question.cluster)


async def _subject(
    objects: NodeObjects,
    nodes: SharedNodes,
    question: Question,
    workload: WorkloadObjects,
    wanted: PodsToRead,
    reads: Reads,
) -> Subject:
    case, bound, reader = question.group.representative, objects.other_pods.bound, reads.reader
    policies, listed = await read_policies(case.labels.namespace, workload, reads, may_evict=bool(bound))
    unreadable = reader.unreadable  # No fix depends on the background, so what it cannot decode is no doubt.
    in_the_way = nodes.infos.pods_on(wanted.nearest) if question.may_lack_room else []
    background = await read_background(
        case.labels.namespace,
        question.causes,
        question.missing_claims,
        question.missing_accounts,
        awaited_volumes(question.cases, question.cluster),
        in_the_way,
        reads,
    )
    competing, too_many = nodes.competing_with(workload, wanted)
    undecoded = f"{count(unreadable, 'object')} around it could not be decoded." if unreadable else ""
    gaps = {"pods": note_on_unread_nodes(wanted, nodes.infos), "queue": too_many, "objects": undecoded}
    reads.unread |= {kind: note for kind, note in gaps.items() if note}

    notes = list(filter(None, map(reads.unread.get, _ALWAYS_NOTED)))
    notes += notes_on_storage(question.cases, background, reads.unread)
    watched = kinds.kept(Read.WATCH)
    notes += (
        note for each, note in question.cluster.unread_kinds.items() if watched[each].needed_by(workload)
    )
    if reader.guesses and bound is not None:
        notes.append("No fix is checked against quotas, LimitRanges or webhooks that the dump leaves out.")
    snapshot = Snapshot(
        nodes.seen_by(workload, listed),
        workload.members,
        workload.controllers,
        competing,
        policies,
        question.reported_usage(workload),
        question.now,
    )
    subject = Subject(
        case,
        snapshot,
        workload.top,
        refusal=next((each for each in question.refusals if not each.operated), None),
        not_starting=question.not_starting,
        cordons=objects.cordons,
        usage=objects.usage,
        sees_other_pods=bound is not None,
        notes=notes,
        queue=objects.other_pods.queue,
        background=background,
    )
    for job in subject.waiting_jobs[-1:]:  # An earlier fix may already have created the Job's copy.
        with suppress(ApiError):
            if await reads.shared.get(job.reference._replace(name=name_of_copy(job))):
                return replace(subject, copy=name_of_copy(job))
    return subject
