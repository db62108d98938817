"""Whether a workload's pods will run with no change, and what they wait for."""

from collections.abc import Iterator

from exporter.diagnosis.startup_attachments import awaited_detaches
from exporter.fixes.ordering import retry_command
from exporter.fixes.reported import still_lacks_pods
from exporter.fixes.subject import Subject
from exporter.model.controllers import Member
from exporter.model.pods import PodInfo
from exporter.model.text import count, pod_list, some_of
from exporter.simulation.kubelet import USUAL_START
from exporter.simulation.outcome import Outcome

_SCHEDULERS_RETRY, _CONTROLLERS_RETRY = 5 * 60 + 30, 1000 + 60
"""In seconds: the longest that each usually takes."""


def awaited(unchanged: Outcome, subject: Subject) -> list[str]:
    """Empty if something must change, or if the wait has outlasted its usual time."""
    if unchanged.missing:
        return []
    nodes = _destinations(unchanged, subject)
    stopping, kept = _in_the_way(nodes, subject), _kept(unchanged, subject)
    if not _is_moving(nodes, stopping, subject):
        return []
    # A doubtful simulation alone does not show that a waiting pod fits. Some pod must be making way for it.
    if unchanged.doubts and not stopping and any(each.is_unscheduled for each in kept):
        return []
    sentences = list(_sentences(stopping, kept, unchanged, subject))
    return sentences or ["Its pods are running, and the count is about to follow."]


def _is_moving(destinations: set[str], stopping: list[PodInfo], subject: Subject) -> bool:
    """Whether the last event is so recent that the scheduler or a controller may not have tried again yet."""
    snapshot = subject.snapshot
    if not any(each.is_unscheduled for each in snapshot.members) and not subject.refusal:
        return True
    if subject.refusal and snapshot.now - subject.refusal.event.last < _CONTROLLERS_RETRY:
        return True
    moments = [subject.top.changed if subject.top else 0, *(pod.grace_ends for pod in stopping)]
    for member in snapshot.members:
        moments += member.created, member.ready_since, member.pod.grace_ends
    for node in filter(None, map(subject.index.node, destinations)):
        moments += node.created, node.ready_since
    starting = any(
        each.pod.node and not each.ready and snapshot.now - each.created < USUAL_START
        for each in snapshot.members
    )
    return starting or snapshot.now - max(moments) < _SCHEDULERS_RETRY


def _destinations(unchanged: Outcome, subject: Subject) -> set[str]:
    """The nodes to which the simulation sends the workload's pods."""
    before = {(each.name, each.pod.node) for each in subject.snapshot.members}
    return {m.pod.node for m in unchanged.state.members.values() if (m.name, m.pod.node) not in before}


def _in_the_way(nodes: set[str], subject: Subject) -> list[PodInfo]:
    """The terminating pods: the workload's own, and any others on these nodes."""
    snapshot = subject.snapshot
    own = (
        each.pod for each in snapshot.members if each.pod.terminating and not snapshot.is_overdue(each.pod)
    )
    return [*own, *(pod for pod in snapshot.stopping if pod.node in nodes)]


def _kept(unchanged: Outcome, subject: Subject) -> list[Member]:
    """The pods that no controller is about to replace."""
    later = unchanged.state.members
    active = (each for each in subject.snapshot.members if not each.pod.terminating)
    return [each for each in active if each.name in later and later[each.name].created == each.created]


def _sentences(
    stopping: list[PodInfo], kept: list[Member], unchanged: Outcome, subject: Subject
) -> Iterator[str]:
    active = [each for each in subject.snapshot.members if not each.pod.terminating]
    if stopping:
        yield f"{pod_list(stopping)} must stop first."
    yield from awaited_detaches(subject.pending(subject.case))
    if unchanged.evictions.preempted:
        yield f"The scheduler is to evict {pod_list(unchanged.evictions.preempted)} for it."
    if (refusal := subject.refusal) and still_lacks_pods(None, unchanged, subject):
        yield (
            f"Its pods would now be admitted, and its {refusal.event.subject.kind} can take up to "
            f"17 minutes to try again. `{retry_command(refusal, subject)}` makes it try now."
        )
    if unchanged.launched:
        yield f"Karpenter is to launch nodes for it, from the NodePool {some_of(unchanged.launched)}."
    elif unscheduled := [each for each in kept if each.is_unscheduled]:
        yield f"The scheduler is to place {count(len(unscheduled), 'pod')}, for which there is a node."
    if starting := [each for each in kept if each.pod.node and not each.ready]:
        nodes = some_of((each.pod.node for each in starting), 4)
        yield f"{count(len(starting), 'pod')} must start, on {nodes}."
    if replaced := len(active) - len(kept):
        yield f"Its rollout is to replace {count(replaced, 'pod')} of an older revision."
