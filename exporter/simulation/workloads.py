"""A cluster that was read whole, and the snapshot of any of its workloads."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from exporter.model.cluster import RelatedObjects
from exporter.model.controllers import Controller, Member
from exporter.model.labels import Conventions
from exporter.model.pods import PodInfo
from exporter.model.policies import Namespace, Policies
from exporter.model.references import WorkloadKey
from exporter.rules.framework.node_index import NodeIndex
from exporter.rules.framework.node_infos import NodeInfos
from exporter.simulation.snapshot import Snapshot


def workload_key(pod: PodInfo) -> WorkloadKey:
    return pod.namespace, *pod.workload


class Workloads:
    def __init__(self, members: Iterable[Member], queue: Sequence[PodInfo], now: float) -> None:
        self.now, self._queue = now, queue
        self.members: dict[WorkloadKey, list[Member]] = defaultdict(list)
        self.in_namespace: dict[str, list[Member]] = defaultdict(list)
        for member in map(_as_it_will_stay, members):
            self.members[workload_key(member.pod)].append(member)
            self.in_namespace[member.pod.namespace].append(member)

    def placed(
        self,
        related: RelatedObjects,
        policies: Mapping[str, Policies],
        conventions: Conventions,
        simulated: Collection[WorkloadKey],
        controllers: Iterable[Controller] = (),
    ) -> "Snapshots":
        """Room is kept for the nominated pods, other than those that the simulation schedules itself."""
        bound = [each.pod for members in self.members.values() for each in members if each.pod.node]
        others = [pod for pod in self._queue if workload_key(pod) not in simulated]
        index = NodeIndex((related.cluster.nodes or {}).values(), conventions)
        infos = NodeInfos(index, related, [*bound, *(pod for pod in others if pod.node)])
        for node in index.members(index.all):
            infos.requested(node.name)  # Fills the cache that every run copies.
        return Snapshots(self, infos, policies, [pod for pod in others if not pod.node], controllers)


class Snapshots:
    def __init__(
        self,
        workloads: Workloads,
        infos: NodeInfos,
        policies: Mapping[str, Policies],
        queue: list[PodInfo],
        controllers: Iterable[Controller],
    ) -> None:
        self._controllers = {(each.reference.namespace, *each.key): each for each in controllers}
        self.workloads, self.infos, self.policies, self._queue = workloads, infos, policies, queue

    def of(
        self, key: WorkloadKey, members: Sequence[Member], controllers: Iterable[Controller] = ()
    ) -> Snapshot:
        policies = self.policies.get(key[0]) or Policies(Namespace(key[0]))
        by_key = {each.key: each for each in controllers}
        return Snapshot(
            self.infos, members, by_key, self._queue, policies, now=self.workloads.now, workload=key
        )

    def controllers_of(self, members: Sequence[Member]) -> Iterator[Controller]:
        """Those that were read. Any other is taken to make the same pod again."""
        namespace = members[0].pod.namespace
        for key in sorted({each.owner for each in members if each.owner}):
            if owner := self._controllers.get((namespace, *key)):
                yield owner
                if owner.owner and (
                    top := self._controllers.get((namespace, owner.owner.kind, owner.owner.name))
                ):
                    yield top

    def of_victim(self, pod: PodInfo) -> Snapshot | None:
        bound = [each for each in self.workloads.members.get(workload_key(pod), ()) if each.pod.node]
        if all(each.name != pod.name for each in bound):
            return None
        return self.of(workload_key(pod), bound, self.controllers_of(bound))


def _as_it_will_stay(member: Member) -> Member:
    """A pod that runs and is not ready, or cannot start, is not counted on to become ready by itself."""
    fails = member.pod.node and not member.ready and (member.started or member.pod.status != "Pending")
    return member._replace(crashes=True) if fails else member
