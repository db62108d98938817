"""The queue at fault for a job that no amount of waiting will admit."""

from typing import Literal, NamedTuple

from exporter.diagnosis.groups import Group
from exporter.diagnosis.queues.system import QueueEvidence
from exporter.model import causes

CAUSES = (causes.QUEUE_MISSING, causes.QUEUE_INACTIVE, causes.QUEUE_TOO_SMALL)


class BlockedQueue(NamedTuple):
    kind: Literal["LocalQueue", "ClusterQueue", "Queue"]
    namespace: str
    """Empty unless it is a LocalQueue."""
    name: str


def blocked_queue(group: Group) -> BlockedQueue | None:
    case = group.representative
    cause, evidence, name, *_ = case.diagnosis.blockers[0]
    if not case.in_queue or cause not in CAUSES:
        return None
    if case.in_queue.system == "volcano":
        return BlockedQueue("Queue", "", name)
    if isinstance(evidence, QueueEvidence) and evidence.is_of_local_queue:
        return BlockedQueue("LocalQueue", case.labels.namespace, name)
    return BlockedQueue("ClusterQueue", "", name)
