"""Where a claim that waits for its pod (WaitForFirstConsumer) can get a volume."""

from collections import defaultdict
from functools import cached_property

from exporter.model.cluster import Cluster, bound_claims_of, claims_of
from exporter.model.device_claims import wanted_claims
from exporter.model.labels import names_its_nodes
from exporter.model.pods import Pod, PodInfo
from exporter.model.selectors import Affinity
from exporter.model.storage import DelayedClaim
from exporter.rules.framework.node_index import NodeIndex, union


class DelayedClaims:
    """Looks through the volumes once for all pods."""

    def __init__(self, cluster: Cluster, index: NodeIndex) -> None:
        self._cluster, self._index = cluster, index

    def of(self, pod: Pod | PodInfo) -> tuple[DelayedClaim, ...]:
        classes = self._cluster.storage_classes
        if not (pod.claims and classes) or self._cluster.volumes is None:
            return ()
        return tuple(
            self._by_class[class_name]._replace(name=name)
            for name, claim in claims_of(pod, self._cluster).items()
            if claim and not (claim.volume or claim.selected_node)
            if (class_name := claim.storage_class or "") in classes and classes[class_name].waits_for_pod
        )

    @cached_property
    def _by_class(self) -> dict[str, DelayedClaim]:
        free: dict[str, set[tuple[Affinity, ...]]] = defaultdict(set)
        for volume in (self._cluster.volumes or {}).values():
            if volume.is_free:
                free[volume.spec.storage_class].add(volume.affinities)
        found = {}
        for name, storage_class in (self._cluster.storage_classes or {}).items():
            places = free[name] | ({storage_class.affinities} if storage_class.provisioner else set())
            nodes, local = union(map(self._index.matching, places)), all(map(names_its_nodes, places))
            found[name] = DelayedClaim("", name, storage_class.provisioner, nodes, local)
        return found


def constraints_of(pod: Pod | PodInfo, cluster: Cluster, delayed: tuple[DelayedClaim, ...]) -> PodInfo:
    """The pod's equivalence class for `Phase.NODES`: what it needs of a node, without its name or labels."""
    bound, wanted = bound_claims_of(pod, cluster), wanted_claims(pod, cluster) if pod.device_claims else ()
    return PodInfo(needs=pod.needs, bound_claims=bound, delayed_claims=delayed, wanted_claims=wanted)
