"""Why the pods of a PodGroup have no nodes, from all of their messages and its own."""

from collections.abc import Collection, Sequence
from operator import attrgetter

from exporter.diagnosis.messages import volcano as said
from exporter.diagnosis.messages.choice import events_of, scheduler_message
from exporter.diagnosis.messages.evidence import Reported
from exporter.diagnosis.messages.grammar import parse
from exporter.diagnosis.queues.gangs import Gang
from exporter.diagnosis.queues.system import Held
from exporter.diagnosis.queues.volcano import admission
from exporter.diagnosis.queues.volcano.hierarchy import hierarchy_of
from exporter.diagnosis.queues.volcano.members import Incomplete
from exporter.diagnosis.queues.volcano.turns import AwaitsRoom, over_capability, over_share, over_the_cluster
from exporter.model import causes
from exporter.model.cluster import Cluster
from exporter.model.events import PodEvent
from exporter.model.pods import DEFAULT_SCHEDULER, Pod
from exporter.model.quantities import AmountPairs
from exporter.model.volcano import PodGroup
from exporter.rules.framework.evidence import Blocker

_TOO_FEW_PODS = {"NotEnoughTasks", "NotEnoughPodsOfTask"}


def gang_of(name: str, members: Collection[Pod], cluster: Cluster) -> Gang:
    group = cluster.all(PodGroup)[name]
    waiting = sorted((pod for pod in members if not (pod.node or pod.gates)), key=attrgetter("name"))
    messages = {pod.uid: pod.message or scheduler_message(pod, events_of(pod, cluster)) for pod in waiting}
    if waiting and all(_is_kube_schedulers(pod, messages[pod.uid]) for pod in waiting):
        return Gang()
    if held := admission.held(name, cluster):
        if held.blockers[0].cause is not causes.QUEUED or not waiting:
            return Gang(held)
        # Volcano tries the nodes only for a PodGroup that it has let in, whatever the phase says.
        if not any(said.is_refusal(pod.message) for pod in waiting):
            return _awaiting_admission(held, group, waiting, any(messages.values()), cluster)

    unplaced = [pod for pod in waiting if not said.has_a_place(messages[pod.uid])]
    bound = group.started + sum(bool(pod.node) for pod in members)
    placed = bound + len(waiting) - len(unplaced)
    placed_if_too_few = placed if placed < group.min_member else 0
    gang = Gang(is_let_in=group.is_let_in, placed=placed_if_too_few, min_member=group.min_member)
    if not waiting:
        return gang
    if refusal := _refusal(group, unplaced or waiting, messages):
        pod, message = refusal
        return gang._replace(stopped_at=pod, message=message, since=_let_in(pod, group, cluster))
    gang = gang._replace(since=_let_in(waiting[0], group, cluster))
    if placed >= group.min_member and not unplaced and any(map(said.awaits_release, messages.values())):
        return gang._replace(blocker=Blocker(causes.AWAITING_PREEMPTION, Reported()))
    counted = map(said.pods_counted, [group.message, messages[waiting[0].uid]])
    if incomplete := _incomplete(group, max(group.started + len(members), *counted)):
        return gang._replace(blocker=incomplete)
    if bound + len(waiting) < group.min_member and any(pod.gates for pod in members):
        return gang  # It waits for those that are held on purpose.
    has_spoken = any(messages.values()) or (group.reason and not said.predates_its_pods(group.message))
    gang = gang._replace(stopped_at=(unplaced or waiting)[0] if has_spoken else None, goes_by_usage=True)
    return _without_a_refusal(gang, group, _least_needed(waiting, group.min_member - bound), cluster)


def _is_kube_schedulers(pod: Pod, message: str) -> bool:
    """A pod may name a PodGroup and lack Volcano's schedulerName. No queue holds it then."""
    return pod.scheduler == DEFAULT_SCHEDULER and bool(message) and parse(message).first_failure_only


def _awaiting_admission(
    held: Held, group: PodGroup, waiting: Sequence[Pod], has_messages: bool, cluster: Cluster
) -> Gang:
    is_unsized = not group.job.requests
    if is_unsized:  # It will be let in, but its pods may still be too large for its queue.
        needs = _least_needed(waiting, group.min_member - group.started)
        if small := _too_small(group, needs, cluster):
            return Gang(admission.held_by(small, group, cluster), goes_by_usage=True)
    if has_messages:
        return Gang(held, goes_by_usage=is_unsized)
    # Volcano writes on the pods that it keeps out, so unless the queue is full it is not running.
    return Gang(held if _is_full(group, cluster) else None, goes_by_usage=True)


def _too_small(group: PodGroup, needs: AmountPairs, cluster: Cluster) -> list[admission.Obstacle]:
    """Only by capability. For pods that exist, the nodes' own blockers say more than their total."""
    found = admission.too_small(group.job.queue, needs, hierarchy_of(cluster))
    return [each for each in found if not each.blocker.more_nodes_help]


def _is_full(group: PodGroup, cluster: Cluster) -> bool:
    """Also true if the queue was not read."""
    name, needs, hierarchy = group.job.queue, group.job.requests, hierarchy_of(cluster)
    return (
        name not in hierarchy.queues
        or any(over_capability(name, needs, cluster))
        or bool(over_the_cluster(needs, hierarchy))
    )


def _refusal(group: PodGroup, pods: Sequence[Pod], messages: dict[str, str]) -> tuple[Pod, str] | None:
    """The pod that no node takes, and the message that says why."""
    for pod in pods:
        if said.is_refusal(messages[pod.uid]):
            return pod, messages[pod.uid]
    # The PodGroup's events only repeat its condition, and may lag it by minutes.
    texts = dict.fromkeys([group.message, *messages.values()])
    if origin := next(filter(None, map(said.origin_in, texts)), None):
        return next((pod for pod in pods if pod.name == origin.pod), pods[0]), origin.message
    return None


def _let_in(pod: Pod, group: PodGroup, cluster: Cluster) -> float:
    """Volcano records no such time. But a pod gets an event with each new message."""
    owner = group.job.owner
    if owner and owner.api_version.startswith("batch.volcano.sh/"):
        return 0  # A Volcano Job's pods are no older than that.
    events = (each for each in events_of(pod, cluster) if each.reason == PodEvent.FAILED_SCHEDULING)
    return max(group.job.created, min((e.first for e in events if said.was_tried(e.message)), default=0))


def _incomplete(group: PodGroup, pods: int) -> Blocker | None:
    if pods >= group.min_member and group.reason not in _TOO_FEW_PODS:
        return None
    return Blocker(causes.GANG_INCOMPLETE, Incomplete(group.job.reference.name, pods, group.min_member))


def _least_needed(waiting: Sequence[Pod], missing: int) -> AmountPairs:
    """The least that the queue must have left for any more of the pods to start."""
    requests = [dict(pod.needs.requests) for pod in waiting]
    names = sorted({name for each in requests for name in each})
    least = ((name, sum(sorted(each.get(name, 0) for each in requests)[: max(1, missing)])) for name in names)
    return tuple(pair for pair in least if pair[1])


def _without_a_refusal(gang: Gang, group: PodGroup, needs: AmountPairs, cluster: Cluster) -> Gang:
    """Volcano tries no node for a pod that its queue has no room for, and says nothing of that."""
    name, hierarchy = group.job.queue, hierarchy_of(cluster)
    if lasting := [*admission.inactive(name, hierarchy), *_too_small(group, needs, cluster)]:
        return Gang(admission.held_by(lasting, group, cluster), goes_by_usage=True)
    queue, totals = hierarchy.queues.get(name), ((n, hierarchy.allocatable(each)) for each, n in needs)
    could_fit = all(total is None or needed <= total for needed, total in totals)
    is_capped = any(over_capability(name, needs, cluster))
    if queue and could_fit and (is_capped or (gang.stopped_at and any(over_share(queue, needs, hierarchy)))):
        turn = Blocker(causes.QUEUED, AwaitsRoom(name, needs), name, None if is_capped else "maybe")
        return Gang(admission.held_by([admission.Obstacle(turn)], group, cluster), goes_by_usage=True)
    return gang._replace(short_of=tuple(over_the_cluster(needs, hierarchy)))
