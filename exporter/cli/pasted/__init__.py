"""Explains text as people paste it: a message alone, or inside what kubectl prints."""

import re

from exporter.cli.pasted.described import described_pod
from exporter.cli.pasted.kubelet import as_kubelet_reported, kubelet_reason
from exporter.cli.pasted.records import Record, as_event, clean, records_in
from exporter.diagnosis.advice import advise
from exporter.diagnosis.autoscaler import autoscaler_status
from exporter.diagnosis.case import Case, Labels
from exporter.diagnosis.messages.choice import VERDICT_EVENTS
from exporter.diagnosis.messages.grammar import parse
from exporter.diagnosis.messages.ranking import from_message
from exporter.diagnosis.messages.wordings import KARPENTER_PREFIX
from exporter.diagnosis.refusals import recognize_refusal, refusal_blocker
from exporter.diagnosis.startup import startup_blockers
from exporter.errors import CommandError
from exporter.kube.decode.operator_events import refusal_in
from exporter.model import causes
from exporter.model.cluster import Cluster
from exporter.model.events import PodEvent
from exporter.model.pods import Pod
from exporter.output.explanation import explain_case
from exporter.output.model import Explanation
from exporter.rules.framework.diagnosis import Diagnosis

LONGEST_INPUT = 1 << 20

_NO_LABELS = Labels(*[""] * len(Labels._fields))
_NO_CLUSTER = Cluster(pods={})
_CREATE_FAILED = re.compile(r"Error creating|failed error: |\" is forbidden: ")
_WHOLE_OBJECT = re.compile(r'^Namespace:|^kind: Pod|"kind": ?"Pod"', re.MULTILINE)


def explain_pasted(text: str, lifecycle_taints: tuple[str, ...] = ()) -> Explanation:
    if "\0" in text:
        raise CommandError("the message has NUL characters, so it is not text (for an archive, use --dump)")
    if not (text := clean(text)).strip():
        raise CommandError("the message is empty")
    newest, *older = _cases(text, lifecycle_taints)
    explanation = explain_case(newest, advise(newest, _NO_CLUSTER), _NO_CLUSTER, None)
    if newest.diagnosis.from_message_alone and parse(newest.message).cut_off:
        explanation.notes.append("The message is cut off. The pod's PodScheduled condition has all of it.")
    older_causes = {repr(case.diagnosis.finding.cause) for case in older}
    if others := older_causes - {repr(newest.diagnosis.finding.cause)}:
        also = ", ".join(sorted(others))
        explanation.notes.append(f"The text has several messages. This is the newest; others say {also}.")
    if status := re.search(r"^Status: +(Running|Succeeded|Failed)\b", text, re.MULTILINE):
        explanation.notes.append(f"The pod is {status[1]} by now, not Pending.")
    return explanation


def _cases(text: str, lifecycle_taints: tuple[str, ...]) -> list[Case]:
    """A case for each message that is understood. The first is the one to explain."""
    is_object, pod = bool(_WHOLE_OBJECT.search(text)), described_pod(text)
    records = records_in(text, _sense, or_whole=not is_object)
    before_node = {record: case for record in records if (case := _before_a_node(record, lifecycle_taints))}
    on_node = [record for record in records if record not in before_node and kubelet_reason(record)]
    # A kubelet's message about a pod outdates the scheduler's earlier messages about that pod.
    standing = [
        case
        for record, case in before_node.items()
        if not (pod.node and case.diagnosis.from_message_alone)
        and not any(later.subject == record.subject and later.age <= record.age for later in on_node)
    ]
    standing.sort(key=lambda case: bool(KARPENTER_PREFIX.match(case.message)))
    if on_node or pod.containers:
        standing.append(
            _on_its_node(pod, [record for record in on_node if record.subject == on_node[0].subject])
        )
    verdicts = [
        record for record in records if record.reason in VERDICT_EVENTS or not (record.reason or is_object)
    ]
    if not (standing or verdicts) and re.search(r"^ *ReplicaFailure +True", text, re.MULTILINE):
        raise CommandError(
            "its pods are refused, and this does not say why: paste `kubectl describe replicaset`"
        )
    if not (standing or verdicts):
        raise CommandError(
            "this has no FailedScheduling event, and none of the kubelet's. Events expire: "
            "run `explain POD` on the cluster"
        )
    first, *others = standing or [_case(from_message(parse(verdicts[0].message)), verdicts[0].message)]
    return [_with_autoscaler_status(first, pod, records), *others]


def _with_autoscaler_status(case: Case, pod: Pod, newest_first: list[Record]) -> Case:
    if not case.diagnosis.from_message_alone:
        return case
    events = [as_event(each.reason or PodEvent.FAILED_SCHEDULING, each) for each in reversed(newest_first)]
    return case._replace(autoscaler=autoscaler_status(pod, case.diagnosis, events, None, now=0))


def _before_a_node(record: Record, lifecycle_taints: tuple[str, ...]) -> Case | None:
    """The case for a message of the scheduler or of admission; otherwise `None`."""
    message, verdict = record.message, parse(record.message)
    if record.reason not in {"", "FailedCreate", *VERDICT_EVENTS}:
        of_operator = None if kubelet_reason(record) else refusal_in("", "", record.reason, message)
        blocker = refusal_blocker(of_operator.error) if of_operator else None
        return _case(Diagnosis((blocker,)), message) if blocker else None
    if verdict.total or not verdict.is_unknown:
        return _case(from_message(verdict, lifecycle_taints), message)
    refused = record.reason == "FailedCreate" or (
        _CREATE_FAILED.search(message) and not kubelet_reason(record)
    )
    blocker = refusal_blocker(message) if refused else recognize_refusal(message)
    return _case(Diagnosis((blocker,)), message) if blocker else None


def _on_its_node(pod: Pod, records: list[Record]) -> Case:
    pod, events = as_kubelet_reported(pod, records)
    return _case(Diagnosis(startup_blockers(pod, events)), records[0].message if records else "")._replace(
        pod=pod
    )


def _case(diagnosis: Diagnosis, message: str) -> Case:
    return Case(_NO_LABELS, diagnosis, message=message)


def _sense(message: str) -> tuple[bool, int, bool, int]:
    """A sort key for how well a message parses, to choose among ways to rejoin wrapped lines."""
    verdict = parse(message)
    if verdict.is_unknown and not verdict.total:
        refusal = recognize_refusal(message)
        understood = bool(refusal or kubelet_reason(Record(message)))
        return False, understood - 1, False, len(refusal.detail) if refusal else 0
    vague = len(verdict.unrecognized) + sum(c.cause is causes.SCHEDULER_ERROR for c in verdict.clauses)
    details = sum(bool(clause.detail) for clause in verdict.clauses)
    return bool(verdict.total), -vague, bool(verdict.post_filter), details
