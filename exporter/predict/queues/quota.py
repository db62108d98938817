"""Gives pods their flavors from a ClusterQueue's quota, as Kueue does when it need not preempt."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

from exporter.diagnosis.queues.kueue.cohorts import FlavorResource, cohorts_in
from exporter.diagnosis.queues.kueue.flavors import request_of, unsuitable
from exporter.diagnosis.queues.kueue.misfit_evidence import amount
from exporter.model.cluster import Cluster
from exporter.model.kueue import ClusterQueue, KueueWorkload, PodSet, ResourceFlavor

Amounts = Mapping[FlavorResource, int]


class Assignment(NamedTuple):
    flavors: list[tuple[str, ...]]
    """For each pod set that got its quota, a flavor from each resource group that it needs."""
    usage: Counter[FlavorResource]


class Quota:
    """A ClusterQueue's, for pod sets that are all alike. The queue's capacity must be known."""

    def __init__(self, name: str, pod_set: PodSet, cluster: Cluster) -> None:
        self._name, self._cohorts = name, cohorts_in(cluster)
        groups, known = cluster.all(ClusterQueue)[name].quota.groups or (), cluster.all(ResourceFlavor)
        amounts = request_of(pod_set, groups, pod_set.pods).amounts
        self._choices = [
            {
                each.flavor: {(each.flavor, r): amounts[r] for r in group.resources if r in amounts}
                for each in group.flavors
                if not unsuitable(each.flavor, known.get(each.flavor), pod_set.needs)
            }
            for group in groups
            if not amounts.keys().isdisjoint(group.resources)
        ]

    @property
    def has_a_choice(self) -> bool:
        return any(len(each) > 1 for each in self._choices)

    def now(self, copies: int) -> Assignment:
        return self._assign(copies, {key: self._cohorts.unused(self._name, key) for key, _ in self._asked()})

    def when_empty(self, copies: int) -> Assignment:
        return self._assign(copies, self._cohorts.capacity(self._name) or {})

    def shortages(self, copies: int) -> Iterator[str]:
        capacity = self._cohorts.capacity(self._name) or {}
        for key, each in self._asked():
            if each * copies > (unused := self._cohorts.unused(self._name, key)):
                flavor, resource = key
                yield (
                    f"It needs {amount(resource, each * copies)}. In flavor {flavor} the ClusterQueue "
                    f"{self._name} would have {amount(resource, unused)} unused, of "
                    f"{amount(resource, capacity.get(key, 0))}."
                )

    def _asked(self) -> Iterator[tuple[FlavorResource, int]]:
        return (pair for group in self._choices for asked in group.values() for pair in asked.items())

    def _assign(self, copies: int, room: Amounts) -> Assignment:
        found = Assignment([], Counter())

        def fits(asked: Amounts) -> bool:
            return all(found.usage[key] + each <= room.get(key, 0) for key, each in asked.items())

        for _ in range(copies):
            chosen = [next((name for name in group if fits(group[name])), "") for group in self._choices]
            if not all(chosen):
                break
            found.flavors.append(tuple(chosen))
            for name, group in zip(chosen, self._choices, strict=True):
                found.usage.update(group[name])
        return found


def charged(cluster: Cluster, name: str, more: Amounts) -> Cluster:
    queues = cluster.all(ClusterQueue)
    usage = Counter(dict(queues[name].usage))
    usage.update(more)
    changed = {**queues, name: queues[name]._replace(usage=tuple((+usage).items()))}
    return cluster._replace(objects={**cluster.objects, ClusterQueue: changed})


def released(cluster: Cluster, name: str, workloads: Iterable[KueueWorkload]) -> Cluster:
    groups, less = cluster.all(ClusterQueue)[name].quota.groups or (), Counter[FlavorResource]()
    for workload in workloads:
        for flavor in workload.admission.flavors if workload.admission else ():
            for each in workload.pod_sets:
                less.subtract(
                    {(flavor, r): n for r, n in request_of(each, groups, each.pods).amounts.items()}
                )
    return charged(cluster, name, less)


def merged(names: Collection[str], cluster: Cluster) -> ResourceFlavor:
    flavors = [cluster.all(ResourceFlavor).get(name, ResourceFlavor()) for name in names]
    return ResourceFlavor(
        node_labels=tuple(pair for each in flavors for pair in each.node_labels),
        tolerations=tuple(one for each in flavors for one in each.tolerations),
        topology=next((each.topology for each in flavors if each.topology), ""),
    )
