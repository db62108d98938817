"""Whether a workload's pods will run with no change, and what they wait for."""

from collections.abc import Iterator

from exporter.fixes.ordering import retry_command
from exporter.fixes.reported import still_lacks_pods
from exporter.fixes.subject import Subject
from exporter.model.controllers import Member
from exporter.model.pods import PodInfo
from exporter.model.text import count, pod_list, some_of
from exporter.simulation.kubelet import USUAL_START
from exporter.simulation.run import Outcome

_SCHEDULERS_RETRY, _CONTROLLERS_RETRY = 5 * 60 + 30, 1000 + 60
"""In seconds: the longest that each usually takes."""


def awaited(unchanged: Outcome, subject: Subject) -> list[str]:
    """Empty if something must change, or if the wait has outlasted its usual time."""
    if unchanged.missing or not _is_moving(unchanged, subject):
        return []
    # That a waiting pod fits is the simulation's word alone, unless something is seen to make way for it.
    unscheduled = any(each.is_unscheduled for each in _kept(unchanged, subject))
    if unchanged.doubts and unscheduled and not _in_the_way(unchanged, subject):
        return []
    return list(_sentences(unchanged, subject)) or ["Its pods are running, and the count is about to follow."]


def _is_moving(unchanged: Outcome, subject: Subject) -> bool:
    snapshot, index = subject.snapshot, subject.index
    if not any(each.is_unscheduled for each in snapshot.members) and not subject.refusal:
        return True
    if subject.refusal and snapshot.now - subject.refusal.event.last < _CONTROLLERS_RETRY:
        return True
    nodes = filter(None, map(index.node, _destinations(unchanged, subject)))
    moments = (
        *(
            moment
            for each in snapshot.members
            for moment in (each.created, each.ready_since, each.pod.grace_ends)
        ),
        *(moment for node in nodes for moment in (node.created, node.ready_since)),
        *(pod.grace_ends for pod in _in_the_way(unchanged, subject)),
        subject.top.changed if subject.top else 0,
    )
    starting = any(
        each.pod.node and not each.ready and snapshot.now - each.created < USUAL_START
        for each in snapshot.members
    )
    return starting or snapshot.now - max(moments) < _SCHEDULERS_RETRY


def _destinations(unchanged: Outcome, subject: Subject) -> set[str]:
    before = {(each.name, each.pod.node) for each in subject.snapshot.members}
    return {m.pod.node for m in unchanged.state.members.values() if (m.name, m.pod.node) not in before}


def _in_the_way(unchanged: Outcome, subject: Subject) -> list[PodInfo]:
    snapshot, nodes = subject.snapshot, _destinations(unchanged, subject)
    own = (
        each.pod for each in snapshot.members if each.pod.terminating and not snapshot.is_overdue(each.pod)
    )
    return [*own, *(pod for pod in snapshot.stopping if pod.node in nodes)]


def _kept(unchanged: Outcome, subject: Subject) -> list[Member]:
    """The pods that no controller is about to replace."""
    later = unchanged.state.members
    return [
        m
        for m in subject.snapshot.members
        if m.name in later and later[m.name].created == m.created and not m.pod.terminating
    ]


def _sentences(unchanged: Outcome, subject: Subject) -> Iterator[str]:
    kept = _kept(unchanged, subject)
    active = [each for each in subject.snapshot.members if not each.pod.terminating]
    if stopping := _in_the_way(unchanged, subject):
        yield f"{pod_list(stopping)} must stop first."
    if unchanged.evictions.preempted:
        yield f"The scheduler is to evict {pod_list(unchanged.evictions.preempted)} for it."
    if (refusal := subject.refusal) and still_lacks_pods(None, unchanged, subject):
        yield (
            f"Its pods would now be admitted, and its {refusal.event.subject.kind} can take up to "
            f"17 minutes to try again. `{retry_command(refusal, subject)}` makes it try now."
        )
    if unscheduled := [each for each in kept if each.is_unscheduled]:
        yield f"The scheduler is to place {count(len(unscheduled), 'pod')}, for which there is a node."
    if starting := [each for each in kept if each.pod.node and not each.ready]:
        nodes = some_of((each.pod.node for each in starting), 4)
        yield f"{count(len(starting), 'pod')} must start, on {nodes}."
    if replaced := len(active) - len(kept):
        yield f"Its rollout is to replace {count(replaced, 'pod')} of an older revision."
