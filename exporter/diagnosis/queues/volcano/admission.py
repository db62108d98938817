"""Why Volcano does not let a PodGroup in. Only a passing event says, so this goes by the queues and nodes."""

from collections.abc import Hashable, Iterator
from typing import NamedTuple

from exporter.diagnosis.queues.system import Held
from exporter.diagnosis.queues.volcano.hierarchy import Hierarchy, hierarchy_of
from exporter.diagnosis.queues.volcano.obstacles import (
    ClusterTooSmall,
    HasChildren,
    Missing,
    NotOpen,
    OverCapability,
)
from exporter.diagnosis.queues.volcano.turns import AwaitsAdmission
from exporter.model import causes
from exporter.model.cluster import Cluster
from exporter.model.quantities import AmountPairs
from exporter.model.volcano import PodGroup, Queue
from exporter.rules.framework.evidence import Blocker


class _Request(NamedTuple):
    """All that admission goes by in a PodGroup."""

    queue: str
    resources: AmountPairs
    is_let_in: bool


class Obstacle(NamedTuple):
    blocker: Blocker
    since: float = 0


def held(name: str, cluster: Cluster) -> Held | None:
    group = cluster.all(PodGroup)[name]
    if not (found := _obstacles(_request_of(group), cluster)):
        return None
    return held_by(found, group, cluster)


def held_by(obstacles: list[Obstacle], group: PodGroup, cluster: Cluster) -> Held:
    job = group.job
    blockers = tuple(each.blocker for each in obstacles)
    exists = job.queue in cluster.all(Queue)
    return Held(blockers, max(job.created, obstacles[0].since), job.queue if exists else "")


def depends_on(name: str, cluster: Cluster) -> list[Hashable]:
    return [_request_of(cluster.all(PodGroup)[name])]


def changes(old: Cluster, new: Cluster) -> Iterator[Hashable]:
    """Most changes to nodes and queues move no PodGroup, so each distinct request is asked again."""
    if old.nodes is new.nodes and old.all(Queue) is new.all(Queue):
        return
    if hierarchy_of(old).limits != hierarchy_of(new).limits:
        requests = set(map(_request_of, new.all(PodGroup).values()))
        before = {request: _standing(request, old) for request in requests}
        yield from (request for request in requests if _standing(request, new) != before[request])


def _standing(request: _Request, cluster: Cluster) -> object:
    return _obstacles(request, cluster), request.queue in cluster.all(Queue)


def _request_of(group: PodGroup) -> _Request:
    return _Request(group.job.queue, () if group.is_let_in else group.job.requests, group.is_let_in)


def _obstacles(request: _Request, cluster: Cluster) -> list[Obstacle]:
    name, hierarchy = request.queue, hierarchy_of(cluster)
    if name not in hierarchy.queues and cluster.is_read(Queue):
        # The scheduler passes over such a PodGroup in any phase.
        return [Obstacle(Blocker(causes.QUEUE_MISSING, Missing(name), name))]
    if request.is_let_in:
        return []
    if lasting := [*inactive(name, hierarchy), *too_small(name, request.resources, hierarchy)]:
        return lasting
    path, wanted = hierarchy.path(name), dict(request.resources)
    # Where no capability is in the way, the wait is for the cluster's room or for a ResourceQuota.
    is_capped = any(resource in wanted for each in path for resource, _ in each.capability)
    is_uncapped = path and wanted and not is_capped
    evidence = AwaitsAdmission(name, request.resources)
    return [Obstacle(Blocker(causes.QUEUED, evidence, name, "maybe" if is_uncapped else None))]


def inactive(name: str, hierarchy: Hierarchy) -> Iterator[Obstacle]:
    path = hierarchy.path(name)
    if path and not path[0].is_open:
        # Closing a queue closes those below it, and they open only after it.
        closed = [each for each in path if not each.is_open][-1]
        evidence = NotOpen(name, path[0].state, closed.name)
        yield Obstacle(Blocker(causes.QUEUE_INACTIVE, evidence, name), path[0].closed)
    elif path and (children := hierarchy.children(name)):
        blocker = Blocker(causes.QUEUE_INACTIVE, HasChildren(name), name, responsible="application")
        yield Obstacle(blocker, min(hierarchy.queues[each].changed for each in children))


def too_small(name: str, needs: AmountPairs, hierarchy: Hierarchy) -> Iterator[Obstacle]:
    def beyond(above: Queue | None) -> AmountPairs:
        limits = ((pair, hierarchy.within(above, name, pair[0])) for pair in needs)
        return tuple(pair for pair, most in limits if most is not None and pair[1] > most)

    path = hierarchy.path(name)
    if short := {each: resources for each in path if (resources := beyond(each))}:
        evidence = OverCapability(name, tuple((each.name, resources) for each, resources in short.items()))
        yield Obstacle(Blocker(causes.QUEUE_TOO_SMALL, evidence, name), min(each.changed for each in short))
    if path and (resources := beyond(None)):
        yield Obstacle(
            Blocker(causes.QUEUE_TOO_SMALL, ClusterTooSmall(name, resources), name, "yes", "platform")
        )
