"""The part of a snapshot that is the same for every workload, and each workload's view of it."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from exporter.model.cluster import OtherPods, PodsToRead, RelatedObjects
from exporter.model.controllers import WorkloadObjects
from exporter.model.needs import Needs
from exporter.model.nodes import NodeSet
from exporter.model.pods import PodInfo
from exporter.model.text import count
from exporter.rules.filtering import narrow
from exporter.rules.framework.diagnosis import Step
from exporter.rules.framework.node_index import NodeIndex, union
from exporter.rules.framework.node_infos import NodeInfos
from exporter.rules.node_unschedulable import OutOfService

_MOST_COMPETING = 1000


class SharedNodes:
    def __init__(self, index: NodeIndex, related: RelatedObjects, others: OtherPods) -> None:
        self._others = others
        self.infos = NodeInfos(index, related, (others.bound or {}).values())
        for node in index.members(self.infos.read):
            self.infos.requested(node.name)  # Fills the cache that every copy shares.
        nodes_for = cache(self._nodes_for)
        self._waiting = [(pod, nodes) for pod in others.queue if (nodes := nodes_for(pod.needs))]

    def seen_by(self, workload: WorkloadObjects, objects: Mapping[type, Mapping[str, Any]]) -> NodeInfos:
        """The nodes with the workload's pods as last read, and with the room kept for nominated pods.

        The claims that were listed say who has which device, whatever the pods show. The nodes' pods are read
        after the workload's. Any that it made in between are left out, since the simulation makes them again.
        """
        cluster = self.infos.cluster._replace(objects={**self.infos.cluster.objects, **objects})
        infos = self.infos.changed(self.infos.index, self.infos.related._replace(cluster=cluster))
        own, bound = {member.pod.key: member.pod for member in workload.members}, self._others.bound or {}
        for pod in own.values():
            if (other := bound.get(f"{pod.namespace}/{pod.name}")) != pod:
                if other:
                    infos.remove(other, with_devices=False)
                if pod.node:
                    infos.add(pod, with_devices=False)
        for pod in workload.made_since(bound.values()):
            infos.remove(pod, with_devices=False)
        priority = max((pod.priority for pod in own.values()), default=0)
        own_keys = self._own_keys(workload)
        for pod in self._others.queue:
            if pod.node and pod.priority >= priority and pod.key not in own_keys:
                infos.add(pod, with_devices=False)
        return infos

    def competing_with(self, workload: WorkloadObjects, wanted: PodsToRead) -> tuple[list[PodInfo], str]:
        """Other workloads' pods that wait for the same nodes or, if they are too many, a note on that."""
        own = self._own_keys(workload)
        near = wanted.nearest | union(map(self.infos.index.named, wanted.nodes))
        found = [pod for pod, nodes in self._waiting if nodes & near and not pod.node and pod.key not in own]
        if len(found) > _MOST_COMPETING:
            return [], f"{count(len(found), 'other pod')} wait for the same nodes, and may come first."
        return found, ""

    def _own_keys(self, workload: WorkloadObjects) -> set[tuple[str, str]]:
        members = (member.pod for member in workload.members)
        return {pod.key for pod in (*members, *workload.made_since(self._others.queue))}

    def _nodes_for(self, needs: Needs) -> NodeSet:
        """The nodes that a waiting pod may use. Empty if it lacks more than room or a node in service."""
        narrowing = narrow(PodInfo(needs=needs), self.infos)
        may_pass = all(isinstance(each.evidence, OutOfService) for each in narrowing.blockers)
        return narrowing.given_to(Step.IN_SERVICE) if may_pass else 0
