"""Claims that are created and bound in a simulation, and the volumes that they take."""

from collections import ChainMap
from collections.abc import Iterator, Mapping
from typing import TypeVar

from exporter.model.cluster import Cluster, claims_of
from exporter.model.labels import ZONE, names_its_nodes
from exporter.model.nodes import Node, NodeSet
from exporter.model.pods import PodInfo
from exporter.model.selectors import Affinity, Requirement
from exporter.model.storage import (
    Claim,
    ClaimTemplate,
    CsiDriver,
    DelayedClaim,
    StorageCapacity,
    StorageClass,
    Volume,
)
from exporter.model.volume_matching import mismatches
from exporter.rules.framework.node_index import NodeIndex, union
from exporter.simulation.doubts import Doubts
from exporter.simulation.modelled import doubts_about_claim
from exporter.simulation.scoring import Scoring
from exporter.simulation.snapshot import Snapshot

T = TypeVar("T")
_NEW = "(new for "


class Storage:
    """The claims and volumes of one run, over those of the snapshot."""

    def __init__(self, snapshot: Snapshot) -> None:
        real = snapshot.nodes.cluster
        self.claims: dict[str, Claim] = {}
        self.volumes: dict[str, Volume] = {}
        self.free = snapshot.free_volumes
        self.published = list(real.all(StorageCapacity).values())
        self.capacity_left = [each.capacity for each in self.published]
        self.cluster = real._replace(
            claims=_overlaid(real.claims, self.claims), volumes=_overlaid(real.volumes, self.volumes)
        )


class Volumes:
    """One workload's use of the `Storage`, which gives it its own doubts."""

    def __init__(self, storage: Storage, snapshot: Snapshot, doubts: Doubts, scoring: Scoring) -> None:
        self._snapshot, self._doubts, self._scoring = snapshot, doubts, scoring
        self.cluster, self._claims, self._volumes = storage.cluster, storage.claims, storage.volumes
        self._classes, self._free = self.cluster.storage_classes or {}, storage.free
        self._published, self._capacity_left = storage.published, storage.capacity_left

    def claim(self, namespace: str, name: str) -> Claim | None:
        return (self.cluster.claims or {}).get(f"{namespace}/{name}")

    def class_of(self, template: ClaimTemplate) -> str | None:
        default = next((name for name, each in self._classes.items() if each.default), None)
        return default if template.storage_class is None else template.storage_class

    def create(self, namespace: str, template: ClaimTemplate, index: NodeIndex) -> None:
        """A claim that does not wait for its pod is bound at once, if it can be."""
        key = f"{namespace}/{template.name}"
        name, modes = self.class_of(template), template.request.access_modes
        claim = self._claims[key] = Claim(
            name,
            for_one_pod="ReadWriteOncePod" in modes,
            for_one_node=modes == ("ReadWriteOnce",),
            request=template.request,
        )
        storage_class = self._classes.get(name or "")
        candidates = [each for each in self._candidates(key, claim) if template.volume in {"", each}]
        reserved = [each for each in candidates if template.volume or self._free[each].claim == key]
        if not reserved and (template.volume or (storage_class and storage_class.waits_for_pod)):
            self._claims[key] = claim._replace(volume=template.volume)
        elif volume := next(iter(reserved or candidates), None):
            self._bind(key, claim, volume, self._free[volume])
        elif storage_class and storage_class.provisioner:
            zones = sorted(index.values_on(ZONE, index.matching(storage_class.affinities)))
            zone = self._scoring.zone_among(zones) if zones[1:] else ""
            self._provision(key, claim, storage_class, (*storage_class.affinities, *_in_zone(zone)))
            if zone is None:
                self._doubts.add(
                    f"The class {name} makes each volume at once, in a zone of its own choosing."
                )

    def reserve(self, name: str, key: str) -> None:
        claim, volume = (self.cluster.claims or {})[key], (self.cluster.volumes or {})[name]
        if not mismatches(key, claim, volume._replace(phase="Available", claim=key, claim_uid="")):
            self._bind(key, claim, name, volume)

    def delayed_claims(self, pod: PodInfo, index: NodeIndex) -> tuple[DelayedClaim, ...]:
        found = []
        for key, claim, storage_class in self._delayed(pod):
            places = {self._free[name].affinities for name in self._candidates(key, claim)}
            nodes = union(map(index.matching, places)) | self._provisionable(claim, storage_class, index)
            local = not storage_class.provisioner and all(map(names_its_nodes, places))
            about = key.partition("/")[2], claim.storage_class or "", storage_class.provisioner
            found.append(DelayedClaim(*about, nodes, local))
        return tuple(found)

    def bind_on(self, pod: PodInfo, node: Node, index: NodeIndex) -> bool:
        """Binds all of the pod's WaitForFirstConsumer claims on this node, or none of them."""
        here, chosen = index.named(node.name), dict[str, str]()
        waiting = sorted(self._delayed(pod), key=lambda each: each[1].request.size)
        for key, claim, storage_class in waiting:
            free = (name for name in self._candidates(key, claim) if name not in chosen.values())
            near = (name for name in free if here & index.matching(self._free[name].affinities))
            chosen[key] = next(near, "")
            if not (chosen[key] or here & self._provisionable(claim, storage_class, index)):
                return False
        for key, claim, storage_class in waiting:
            if name := chosen[key]:
                self._bind(key, claim, name, self._free[name])
                continue
            self._provision(key, claim, storage_class, _in_zone(node.labels.get(ZONE)))
            for position in [p for p, nodes in self._capacities(claim, index) if nodes & here][:1]:
                self._capacity_left[position] -= claim.request.size
        return True

    def attached_to_one_node(self, pod: PodInfo) -> Iterator[str]:
        """The pod's claims whose disk no second node can attach."""
        for name in pod.claims:
            claim = self.claim(pod.namespace, name)
            volume = (self.cluster.volumes or {}).get(claim.volume) if claim else None
            if volume and volume.attaches_to_one_node:
                driver = self.cluster.all(CsiDriver).get(volume.driver)
                yield from [name] if driver is None or driver.attaches else []

    def _delayed(self, pod: PodInfo) -> Iterator[tuple[str, Claim, StorageClass]]:
        for name in pod.claims:
            claim = self.claim(pod.namespace, name)
            storage_class = self._classes.get(claim.storage_class or "") if claim else None
            if claim and storage_class and storage_class.waits_for_pod and not claim.volume:
                yield f"{pod.namespace}/{name}", claim, storage_class

    def _candidates(self, key: str, claim: Claim) -> Iterator[str]:
        """The free volumes that the claim could bind, the smallest first."""
        for name, volume in self._free.items():
            if name not in self._volumes and not mismatches(key, claim, volume):
                yield name

    def _provisionable(self, claim: Claim, storage_class: StorageClass, index: NodeIndex) -> NodeSet:
        """Provisioners refuse a claim that has a selector."""
        if not storage_class.provisioner or claim.request.selector:
            return 0
        nodes = index.matching(storage_class.affinities)
        driver = self.cluster.all(CsiDriver).get(storage_class.provisioner)
        if driver is None or not driver.publishes_capacity:
            self._doubts.add_if_unread("csidrivers")
            return nodes
        if note := self._snapshot.policies.unread.get("csistoragecapacities"):
            self._doubts.add(note)
            return nodes
        return nodes & union(each for _, each in self._capacities(claim, index))

    def _capacities(self, claim: Claim, index: NodeIndex) -> Iterator[tuple[int, NodeSet]]:
        """The position and the nodes of each CSIStorageCapacity that has room for the claim."""
        size = claim.request.size
        for position, each in enumerate(self._published):
            left = self._capacity_left[position] if each.capacity else each.largest_volume
            has_room = each.storage_class == claim.storage_class and size <= min(left, each.largest_volume)
            if has_room and each.nodes is not None:
                yield position, index.matching([(each.nodes,)] if each.nodes else [])

    def _provision(self, key: str, claim: Claim, by: StorageClass, affinities: tuple[Affinity, ...]) -> None:
        volume = Volume(affinities, driver=by.provisioner, attaches_to_one_node=claim.for_one_node)
        self._bind(key, claim, f"{_NEW}{key})", volume)

    def _bind(self, key: str, claim: Claim, name: str, volume: Volume) -> None:
        self._doubts.add(*doubts_about_claim(claim.request))
        self._volumes[name] = volume._replace(phase="Bound", claim=key)
        self._claims[key] = claim._replace(volume=name, bound=True)


def classes_that_provisioned(pod: PodInfo, cluster: Cluster) -> set[str]:
    """The classes that made a volume for the pod in the simulation."""
    claims = filter(None, claims_of(pod, cluster).values())
    return {each.storage_class or "" for each in claims if each.volume.startswith(_NEW)}


def _in_zone(zone: str | None) -> tuple[Affinity, ...]:
    return (((Requirement(ZONE, "In", (zone,)),),),) if zone else ()


def _overlaid(real: Mapping[str, T] | None, simulated: dict[str, T]) -> Mapping[str, T] | None:
    return None if real is None else ChainMap(simulated, real)  # type: ignore[arg-type]
