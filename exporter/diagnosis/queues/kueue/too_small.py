"""Whether a ClusterQueue could never admit a Workload, by Kueue's own verdict and by its quotas.

Kueue's configuration may exclude or transform a resource, and cannot be read. So what follows only from a pod
template is believed only while nothing that Kueue has written speaks against it.
"""

from collections.abc import Collection, Mapping, Sequence

from exporter.diagnosis.queues.kueue import flavors
from exporter.diagnosis.queues.kueue.accepted import accepted_in
from exporter.diagnosis.queues.kueue.cohorts import FlavorResource, cohorts_in, quotas_of
from exporter.diagnosis.queues.kueue.flavors import Misfit, Request
from exporter.diagnosis.queues.kueue.messages import Clause, Said
from exporter.model.cluster import Cluster
from exporter.model.kueue import ClusterQueue, KueueWorkload, PodSet, ResourceFlavor, ResourceGroup


def misfits_in(queue: str, workload: KueueWorkload, said: Said, cluster: Cluster) -> tuple[Misfit, ...]:
    """Empty if the queue could admit it, or if that is not known."""
    groups = cluster.all(ClusterQueue)[queue].quota.groups
    if groups is None:
        return ()
    named = {each.resource for each in said.clauses if each.kind == "uncovered"}
    requests = [flavors.request_of(each, groups, each.min_pods) for each in workload.pod_sets]
    lacking = flavors.uncovered(requests, groups)
    if not any(each.resource in named for each in lacking):
        lacking = [each for each in lacking if _may_presume(each.resource, queue, workload, said, cluster)]
    elif any(each.counted is None for each in workload.pod_sets):
        lacking = [each for each in lacking if each.resource in named]

    def without_doubts(pod_set: PodSet, request: Request) -> Request:
        request = request._replace(refused=said.unsuitable_for(pod_set.name))
        if pod_set.counted is not None:
            return request
        doubted = [r for r in pod_set.from_limits if not _may_presume(r, queue, workload, said, cluster)]
        return request._replace(amounts={r: n for r, n in request.amounts.items() if r not in doubted})

    certain = list(map(without_doubts, workload.pod_sets, requests))
    capacity, known = _capacity(queue, said, cluster), cluster.all(ResourceFlavor)
    return (
        *lacking,
        *(each for group in groups for each in flavors.misfits(certain, group, capacity, known)),
    )


def _capacity(queue: str, said: Said, cluster: Cluster) -> Mapping[FlavorResource, int]:
    """Where a part of its cohort is unknown, its borrowing limits and Kueue's message still set a bound."""
    if (whole := cohorts_in(cluster).capacity(queue)) is not None:
        return whole
    stated, bounds = {(each.flavor, each.resource): each.capacity for each in said.clauses}, {}
    for key, (_, nominal, limit, _) in quotas_of(cluster.all(ClusterQueue)[queue].quota).items():
        known = (
            each for each in (stated.get(key), None if limit is None else nominal + limit) if each is not None
        )
        if (least := min(known, default=None)) is not None:
            bounds[key] = max(nominal, least)
    return bounds


def _may_presume(resource: str, queue: str, workload: KueueWorkload, said: Said, cluster: Cluster) -> bool:
    """Whether to take it that Kueue counts the resource as the template has it.

    Kueue soon gives its own verdict, unless the Workload is behind the head of a StrictFIFO queue, or is just
    like another that has one.
    """
    if said.pod_sets or cluster.all(ClusterQueue)[queue].is_strict:
        return False
    return resource not in accepted_in(cluster).get(workload.local_queue, ())


def is_said_never(queue: str, workload: KueueWorkload, said: Said, cluster: Cluster) -> bool:
    """Whether Kueue's message rules out every flavor for good, and the queue is still as it was then."""
    found = cluster.all(ClusterQueue).get(queue)
    groups, capacity = (found.quota.groups, _capacity(queue, said, cluster)) if found else (None, {})
    # The message is about all the pods, and about the flavors that the earlier pod sets got this time.
    could_shrink = any(each.min_pods < each.pods for each in workload.pod_sets)
    could_move = len(workload.pod_sets) > 1 and any(group.flavors[1:] for group in groups or ())
    return any(
        _rules_out(clauses, groups, capacity, by_size=not (could_shrink or could_move))
        for clauses in said.pod_sets
    )


def _rules_out(
    clauses: Collection[Clause],
    groups: Sequence[ResourceGroup] | None,
    capacity: Mapping[FlavorResource, int],
    *,
    by_size: bool,
) -> bool:
    def lasts(clause: Clause) -> bool:
        now = capacity.get((clause.flavor, clause.resource))
        is_current = now is None or (clause.capacity is not None and now <= clause.capacity)
        return clause.kind == "unsuitable" or (clause.kind == "too large" and by_size and is_current)

    covered = {name for group in groups or () for name in group.resources}
    if any(each.kind == "uncovered" and each.resource not in covered for each in clauses):
        return True
    out = {each.flavor for each in clauses if lasts(each)}
    if not out or any(each.flavor not in out for each in clauses):
        return False
    # Kueue may begin where it left off in a group's flavors, and then names only the later ones.
    return groups is None or any(g.flavors and {each.flavor for each in g.flavors} <= out for g in groups)
