"""The API server's part: one workload's objects at one moment of a simulation, and the writes to them."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from exporter.model import causes
from exporter.model.caching import cache_last
from exporter.model.causes import Finding
from exporter.model.controllers import Controller, Key, Member, PodTemplate
from exporter.model.device_claims import find
from exporter.model.devices import ResourceClaimTemplate
from exporter.model.pods import TO_BE_MADE, DeviceClaim, PodInfo
from exporter.model.policies import Quota
from exporter.model.quantities import Amounts
from exporter.model.references import Workload
from exporter.model.selectors import LabelPairs
from exporter.model.storage import ClaimTemplate
from exporter.rules.admission.resource_quota import QuotaExceeded
from exporter.rules.framework.evidence import Blocker
from exporter.rules.framework.node_infos import NodeInfos
from exporter.simulation.admission import Admitted, limit_ranger, refusal
from exporter.simulation.admission.resource_quota import ONE, Quotas, claim_usage, pod_usage
from exporter.simulation.cluster_state import ClusterState
from exporter.simulation.doubts import Doubts
from exporter.simulation.records import Charge, Evictions, Refusal, RefusedEviction, Serving
from exporter.simulation.scoring import FirstFit
from exporter.simulation.snapshot import Snapshot
from exporter.simulation.templates import made_of, volumes_in
from exporter.simulation.volumes import Volumes

MOST_EFFORT = 30_000
"""Where a simulation gives up. A unit of effort is about 0.1 ms, and is counted so that answers repeat."""


class State:
    def __init__(self, snapshot: Snapshot, cluster: ClusterState | None = None) -> None:
        self.snapshot = snapshot
        self.cluster = cluster = cluster or ClusterState(snapshot, FirstFit())
        cluster.states.append(self)
        self.doubts = Doubts(snapshot.policies.unread)
        self.side_doubts = Doubts(snapshot.policies.unread)
        """About its victims and its new nodes. These do not decide whether its own pods get to run."""
        self.writes = self.effort = 0
        # Its own cache, since many workloads that take turns would push each other out of a shared one.
        self._made_of = cache_last(partial(made_of, snapshot))

        # The objects.
        self.policies = snapshot.policies
        if (namespace := self.policies.namespace.name) not in cluster.quotas:
            cluster.quotas[namespace] = Quotas(snapshot.quotas)
        self.quotas = cluster.quotas[namespace]
        self.volumes = Volumes(cluster.storage, snapshot, self.doubts, cluster.scoring)
        self.controllers = dict(snapshot.controllers)
        self.members: dict[str, Member] = {}
        self._owned: dict[Key | None, dict[str, Member]] = defaultdict(dict)
        for member in snapshot.members:
            self._store(member)
        made = [each.created for each in snapshot.members] + [c.created for c in self.controllers.values()]
        self.began = max([snapshot.now, *made])

        # What steers the controllers and the scheduler.
        self.assumed: set[Finding] = set()
        """Blockers that count as cured, by a step that cannot be simulated."""
        self.backing_off: set[Key | None] = set()
        """ReplicaSets that a quota has refused for so long that their next try is many minutes away."""
        self.disregarded: set[Key | None] = set()
        """Controllers whose pods need no node, such as the ReplicaSets that a rollout is leaving."""
        self.creations_left = math.inf
        """How many more pods its controllers may create before the other workloads get their turn."""
        self.to_replace: list[Member] = []
        """Evicted pods whose controller is not simulated."""

        # What has happened.
        self.refusals: dict[Key | None, Refusal] = {}
        self.creators: set[Key | None] = set()
        """The controllers that have made a pod."""
        self.unstored: list[Refusal] = []
        """For the controllers and claims that the API server would not store."""
        self.evicted: list[Member] = []
        """Its own pods that a drain, a lost node or another workload's pod has forced out."""
        self.refused_evictions: list[RefusedEviction] = []
        self.evictions = Evictions()
        self.places_of_moved: dict[PodInfo, set[str]] = {}
        """Every node that the scheduler might give a moved pod's replacement."""
        self.interrupted: list[Member] = []
        """The workload's own pods that were deleted after they had started."""
        self.serving = Serving(sum(member.serves for member in snapshot.members))

    @property
    def nodes(self) -> NodeInfos:
        return self.cluster.nodes

    @nodes.setter
    def nodes(self, nodes: NodeInfos) -> None:
        self.cluster.nodes = nodes

    @property
    def gave_up(self) -> bool:
        return self.effort > MOST_EFFORT

    def pods_of(self, owner: Key | None) -> list[Member]:
        self.effort += len(self._owned[owner]) // 200
        return list(self._owned[owner].values())

    def active_pods_of(self, owner: Key) -> list[Member]:
        return [each for each in self.pods_of(owner) if not each.pod.terminating]

    def children_of(self, parent: Controller) -> list[Controller]:
        """The oldest first."""
        owned = (
            c for c in self.controllers.values() if c.owner and (c.owner.kind, c.owner.name) == parent.key
        )
        return sorted(owned, key=lambda child: (child.created, child.name))

    def is_original(self, member: Member) -> bool:
        """Whether the snapshot had this pod. Names do not tell, since a StatefulSet reuses them."""
        return member.created <= self.began

    def new_name(self, prefix: str) -> str:
        return f"{prefix}-(new-{next(self.cluster.serial)})"

    def as_snapshot(self) -> Snapshot:
        """The cluster as it is now, with only this namespace's quotas, for a simulation of this workload."""
        infos, namespace = self.nodes, self.policies.namespace.name
        quotas = {f"{namespace}/{each.name}": each for each in self.quotas.current()}
        cluster = infos.cluster._replace(objects={**infos.cluster.objects, Quota: quotas})
        return replace(
            self.snapshot,
            nodes=infos.changed(infos.index, infos.related._replace(cluster=cluster)),
            members=list(self.members.values()),
            controllers=dict(self.controllers),
            names_used=next(self.cluster.serial),
        )

    def put(self, controller: Controller) -> None:
        self.writes += self.controllers.get(controller.key) != controller
        self.controllers[controller.key] = controller

    def create(self, controller: Controller, creator: Key | None) -> bool:
        group = controller.reference.api_version.partition("/")[0]
        usage = {f"count/{controller.kind.lower()}s.{group}": ONE}
        if not self._charge(creator, [(usage, None)]):
            return False
        self.put(controller._replace(created=self.now()))
        return True

    def admit(self, template: PodTemplate) -> Admitted:
        return self._made_of(template, self.policies)[0]

    def new_pod(
        self, template: PodTemplate, name: str, workload: Workload, labels: LabelPairs = ()
    ) -> Member:
        """The pod as admission would leave it. It does not exist until `create_pod`."""
        (spec, *_), like = self._made_of(template, self.policies)
        namespace, (claims, ephemeral) = self.policies.namespace.name, volumes_in(spec)
        pod = like._replace(
            namespace=namespace,
            name=name,
            workload=workload,
            labels=tuple((dict(template.labels) | dict(labels)).items()) if labels else template.labels,
            claims=(*claims, *(f"{name}-{each.name}" for each in ephemeral)),
        )
        if pod.device_claims:
            pod = pod._replace(device_claims=tuple(map(self._made, pod.device_claims)))
        return Member(pod, spec, created=self.now())

    def _made(self, claim: DeviceClaim) -> DeviceClaim:
        """The controller manager makes a claim from each template that exists."""
        template = find(
            ResourceClaimTemplate, self.policies.namespace.name, claim.template, self.nodes.cluster
        )
        return claim._replace(name=TO_BE_MADE) if claim.template and template != "missing" else claim

    def create_claim_template(self, name: str, template: ResourceClaimTemplate) -> None:
        infos, key = self.nodes, f"{self.policies.namespace.name}/{name}"
        templates = {**infos.cluster.all(ResourceClaimTemplate), key: template}
        cluster = infos.cluster._replace(objects={**infos.cluster.objects, ResourceClaimTemplate: templates})
        self.nodes = infos.changed(infos.index, infos.related._replace(cluster=cluster))

    def create_claim(self, claim: ClaimTemplate) -> None:
        """A claim that exists has passed admission, and only looks for a volume again."""
        namespace, usage = (
            self.policies.namespace.name,
            [(self.volumes.class_of(claim) or "", claim.request.size)],
        )
        exists = self.volumes.claim(namespace, claim.name)
        if not exists and (blocker := next(self._out_of_range([claim]), None)):
            self.unstored.append(Refusal(blocker))
        elif exists or self._charge(None, [(claim_usage(usage), None)]):
            self.volumes.create(namespace, claim, self.nodes.index)
        else:
            self.unstored.append(self.refusals[None])

    def create_pod(self, member: Member, template: PodTemplate, claims: Sequence[ClaimTemplate] = ()) -> bool:
        """Also creates its missing claims, from `claims` and its ephemeral volumes. False if it is
        refused, or must wait its turn."""
        if self.creations_left < 1:
            return False
        admitted, namespace = self.admit(template), member.pod.namespace
        ephemeral = (each._replace(name=f"{member.name}-{each.name}") for each in volumes_in(member.spec)[1])
        missing = [each for each in (*claims, *ephemeral) if not self.volumes.claim(namespace, each.name)]
        self.doubts.add(*admitted.doubts)
        objections = (*admitted.refusals, *self._objections(member, missing))
        if blocker := next((each for each in objections if each.finding not in self.assumed), None):
            self.refusals[member.owner] = Refusal(blocker)
            return False
        usage = Counter(self.usage_of(member)) | Counter(self.snapshot.reported_usage.get(template, {}))
        sizes = ((self.volumes.class_of(each) or "", each.request.size) for each in missing)
        if not self._charge(member.owner, [(usage, member.spec), (claim_usage(sizes), None)]):
            return False
        for claim in missing:
            self.volumes.create(namespace, claim, self.nodes.index)
        self.add_pod(member)
        self.creations_left -= 1
        return True

    def usage_of(self, member: Member) -> Amounts:
        return pod_usage(member.spec) if self.snapshot.quotas else {}

    def add_pod(self, member: Member) -> None:
        self._store(member)
        self.creators.add(member.owner)
        self.writes += 1
        self.effort += 1

    def update_pod(self, member: Member) -> None:
        before = self.members[member.name]
        if before.pod != member.pod:
            moves = before.pod.node != member.pod.node
            if before.pod.node:
                self.nodes.remove(before.pod, with_devices=moves)
            if member.pod.node:
                self.nodes.add(member.pod, with_devices=moves)
        self._store(member)
        self.writes += 1
        if member.serves != before.serves:
            self.serving.change_by(member.serves - before.serves)

    def delete_pod(self, member: Member) -> None:
        """A pod that has a node keeps its room and its quota until its kubelet has stopped it."""
        if member.pod.terminating:
            return
        if member.started:
            self.interrupted.append(member)
        if member.pod.node:
            self.update_pod(member._replace(pod=member.pod._replace(terminating=True)))
        else:
            self.remove_pod(member)

    def evict_pod(self, member: Member, *, at_once: bool = False) -> None:
        if not member.pod.terminating:
            self.evicted.append(member)
            if member.owner and member.owner not in self.controllers:
                self.to_replace.append(member)
        self.delete_pod(member)
        if at_once and member.name in self.members:
            self.remove_pod(self.members[member.name])

    def end_other_pod(self, member: Member) -> None:
        """A pod of its namespace that is not simulated."""
        self.quotas.release(self.usage_of(member), member.spec)
        self.nodes.remove(member.pod)
        self.cluster.opened.add(member.pod.node)

    def remove_pod(self, member: Member) -> None:
        del self.members[member.name], self._owned[member.owner][member.name]
        self.cluster.owners.pop(member.pod.key, None)
        self.cluster.keep_room(member.pod, "")
        self.quotas.release(self.usage_of(member), member.spec)
        if member.pod.node:
            self.nodes.remove(member.pod)
        self.cluster.opened.add(member.pod.node)
        self.writes += 1

    def _store(self, member: Member) -> None:
        self.members[member.name] = self._owned[member.owner][member.name] = member
        self.cluster.owners[member.pod.key] = self
        self.cluster.keep_room(member.pod, member.nominated_node if member.is_unscheduled else "")

    def now(self) -> float:
        """A creation time that is later than every one before it."""
        return self.began + next(self.cluster.serial)

    def _objections(self, member: Member, claims: Sequence[ClaimTemplate]) -> Iterator[Blocker]:
        for quota, name in self.quotas.unspecified_in(member.spec):
            yield refusal(causes.REQUEST_UNSPECIFIED, f"every container must set {name}", quota)
        yield from self._out_of_range(claims)

    def _out_of_range(self, claims: Sequence[ClaimTemplate]) -> Iterator[Blocker]:
        for claim in claims:
            for each in limit_ranger.claim_violations(claim.request.size, self.policies.limit_ranges):
                yield refusal(causes.LIMIT_RANGE, *each)

    def _charge(self, creator: Key | None, charges: Sequence[Charge]) -> bool:
        for quota in (quota for charge in charges for quota in self.quotas.exceeded_by(*charge)):
            blocker = Blocker(causes.QUOTA_EXCEEDED, QuotaExceeded(quota, ()))
            self.refusals[creator] = Refusal(blocker, charges)
            return False
        for charge in charges:
            self.quotas.charge(*charge)
        return True
