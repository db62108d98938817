"""What the model does not cover."""

from collections.abc import Iterator

from exporter.diagnose import causes
from exporter.diagnose.message.grammar import parse
from exporter.diagnose.message.witness import without_unchecked_devices
from exporter.diagnose.pods import ADDS_TOLERATIONS, MAKES_ITS_OWN_NODES
from exporter.diagnose.storage import LateClaims, mounts_of
from exporter.explain.words import some_of
from exporter.fixes.remedies.own import DEFAULT_SCHEDULER
from exporter.fixes.subject import MOST_PODS, Subject
from exporter.values import Cluster


def left_to_others(subject: Subject) -> str:
    """Why no fix is looked for, if none is."""
    case, pod = subject.case, subject.case.pod
    if pod and pod.unreadable:
        return "It was not read, so no fix is checked."
    if subject.speaker is None:
        return "Its pods could not be read again, so no fix is checked."
    if subject.size > MOST_PODS:
        return f"It has over {MOST_PODS:,} pods, so no fix is checked."
    if case.autoscaler.state == "scaling_up" or case.diagnosis.finding.cause is causes.AWAITING_PREEMPTION:
        return "A place is being made for it, so no fix is checked."
    if pod is None or pod.node:
        return ""
    verdict = parse(case.message) if case.message else None
    if (
        pod.scheduler == MAKES_ITS_OWN_NODES
        or ADDS_TOLERATIONS in pod.gates
        or (verdict and verdict.is_unknown)
    ):
        return "What decides about it is not modelled, so no fix is checked."
    checked = (
        without_unchecked_devices(pod.needs, verdict, subject.index)
        if verdict and subject.index.all
        else pod.needs
    )
    if unknown := dict(pod.needs.requests).keys() - dict(checked.requests):
        return f"An extender or DRA serves {some_of(unknown)}, which is not modelled, so no fix is checked."
    return ""


def doubts_about(subject: Subject, cluster: Cluster) -> Iterator[str]:
    """Why a fix that the model accepts may still fail."""
    pod, prototype = subject.case.pod, subject.prototype.pod
    if pod and pod.scheduler != DEFAULT_SCHEDULER:
        yield f"The model is of kube-scheduler, and {pod.scheduler} may go by other rules."
    if pod and pod.device_claims:
        yield "Its ResourceClaims are not modelled: what is said of them comes from the scheduler's message."
    if pod and pod.gang:
        yield "Its gang is not modelled."
    if cluster.nodes is not None and mounts_of(prototype, cluster) is None:
        yield "Its claims or their volumes were not read."
    if any(not claim.provisioner for claim in LateClaims(cluster, subject.index).of(prototype)):
        yield "Whether enough of the volumes that are made by hand suit its claims is not modelled."
    if subject.top and subject.top.partition:
        yield f"Its pods below the partition {subject.top.partition} keep the old template."
    if pod is None and prototype.needs.runtime_class:
        yield f"What the RuntimeClass {prototype.needs.runtime_class} adds to its pods is not modelled."
