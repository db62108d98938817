"""The API server's part: the objects as they are at one moment of a simulation, and the writes to them."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache
from itertools import count
from typing import NamedTuple

from exporter.model import causes
from exporter.model.api import claim_template
from exporter.model.causes import Finding
from exporter.model.controllers import Controller, Key, Member, PodTemplate
from exporter.model.device_claims import find
from exporter.model.devices import ResourceClaimTemplate
from exporter.model.parse_needs import needs_in
from exporter.model.pods import TO_BE_MADE, DeviceClaim, PodInfo
from exporter.model.quantities import Amounts
from exporter.model.references import Workload
from exporter.model.selectors import LabelPairs
from exporter.model.storage import ClaimTemplate
from exporter.rules.admission.resource_quota import QuotaExceeded
from exporter.rules.filtering import narrow
from exporter.rules.framework.evidence import Blocker
from exporter.simulation.admission import Admitted, admit, limit_ranger, refusal
from exporter.simulation.admission.resource_quota import ONE, Quotas, claim_usage, pod_usage
from exporter.simulation.doubts import Doubts
from exporter.simulation.snapshot import Snapshot
from exporter.simulation.volumes import Volumes

MOST_EFFORT = 30_000
"""Where a simulation gives up. A unit of effort is about 0.1 ms, and is counted so that answers repeat."""

Charge = tuple[Amounts, bytes | None]
"""What an object costs the quotas, and its spec if it is a pod."""


class Refusal(NamedTuple):
    blocker: Blocker
    charges: Sequence[Charge] = ()


@dataclass
class Evictions:
    """The other workloads' pods that a change forces off their nodes."""

    evicted: list[PodInfo] = field(default_factory=list)
    preempted: list[PodInfo] = field(default_factory=list)
    """The evicted pods that the scheduler chose as victims."""
    equally_likely: list[PodInfo] = field(default_factory=list)
    """Pods that the scheduler might choose as victims instead."""
    without_a_place: list[PodInfo] = field(default_factory=list)
    preempt_in_turn: list[PodInfo] = field(default_factory=list)
    """Evicted pods that fit nowhere else, and whose replacements would preempt yet others."""
    repellers: list[PodInfo] = field(default_factory=list)
    """Victims whose anti-affinity was in the way. Before 1.35, the scheduler may not notice them go."""

    def __or__(self, other: "Evictions") -> "Evictions":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Evictions(*(list(dict.fromkeys([*own, *theirs])) for own, theirs in pairs))


class Serving:
    """How many of the workload's pods serve, over the course of a simulation."""

    def __init__(self, at_first: int) -> None:
        self._now = at_first
        self.history = [at_first]
        self.floor = 0
        """The real low point, set by a controller that simulates the waves of a long rollout all at once."""

    def change_by(self, pods: int) -> None:
        self._now += pods
        self.history.append(max(self._now, self.floor))


class State:
    def __init__(self, snapshot: Snapshot, *, spreads: bool) -> None:
        self.snapshot = snapshot
        self.spreads = spreads
        """Which of `simulate`'s two runs this is."""
        self.doubts = Doubts(snapshot.policies.unread)
        self.narrow = cache(narrow)
        self.writes = self.effort = 0

        # The objects.
        self.policies = snapshot.policies
        self.quotas = Quotas(snapshot.quotas)
        self.volumes = Volumes(snapshot, self.doubts)
        real = snapshot.nodes
        self.nodes = real.changed(real.index, real.related._replace(cluster=self.volumes.cluster))
        self.stopping = list(snapshot.stopping)
        self.controllers = dict(snapshot.controllers)
        self.members: dict[str, Member] = {}
        self._owned: dict[Key | None, dict[str, Member]] = defaultdict(dict)
        for member in snapshot.members:
            self._store(member)
        self._serial = count(1)
        made = [each.created for each in snapshot.members] + [c.created for c in self.controllers.values()]
        self._latest = max([snapshot.now, *made])

        # What steers the controllers and the scheduler.
        self.assumed: set[Finding] = set()
        """Blockers that count as cured, by a step that cannot be simulated."""
        self.backing_off: set[Key | None] = set()
        """ReplicaSets that a quota has refused for so long that their next try is many minutes away."""
        self.disregarded: set[Key | None] = set()
        """Controllers whose pods need no node, such as the ReplicaSets that a rollout is leaving."""
        self.opened: set[str] = set()
        """The nodes that were added, changed or left by a pod since the scheduler last ran."""

        # What has happened.
        self.refusals: dict[Key | None, Refusal] = {}
        self.creators: set[Key | None] = set()
        """The controllers that have made a pod."""
        self.new_nodes: dict[str, str] = {}
        """Each added node's name, and that of the node which it copies."""
        self.evictions = Evictions()
        self.places_of_moved: dict[PodInfo, set[str]] = {}
        """Every node that the scheduler might give a moved pod's replacement."""
        self.interrupted: list[Member] = []
        """The workload's own pods that were deleted after they had started."""
        self.serving = Serving(sum(member.serves for member in snapshot.members))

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
        return member.created <= self._latest

    def new_name(self, prefix: str) -> str:
        return f"{prefix}-(new-{next(self._serial)})"

    def put(self, controller: Controller) -> None:
        self.writes += self.controllers.get(controller.key) != controller
        self.controllers[controller.key] = controller

    def create(self, controller: Controller, creator: Key | None) -> bool:
        group = controller.reference.api_version.partition("/")[0]
        usage = {f"count/{controller.kind.lower()}s.{group}": ONE}
        if not self._charge(creator, [(usage, None)]):
            return False
        self.put(controller._replace(created=self._now()))
        return True

    def admit(self, template: PodTemplate) -> Admitted:
        return admit(template, self.policies, self.snapshot.sample)

    def new_pod(
        self, template: PodTemplate, name: str, workload: Workload, labels: LabelPairs = ()
    ) -> Member:
        """The pod as admission would leave it. It does not exist until `create_pod`."""
        spec, namespace = self.admit(template).spec, self.policies.namespace.name
        claims, ephemeral = _volumes_in(spec)
        pod = _pod_like(spec)._replace(
            namespace=namespace,
            name=name,
            workload=workload,
            labels=tuple((dict(template.labels) | dict(labels)).items()) if labels else template.labels,
            claims=(*claims, *(f"{name}-{each.name}" for each in ephemeral)),
        )
        if pod.device_claims:
            pod = pod._replace(device_claims=tuple(map(self._made, pod.device_claims)))
        return Member(pod, spec, created=self._now())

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

    def create_pod(self, member: Member, template: PodTemplate, claims: Sequence[ClaimTemplate] = ()) -> bool:
        """Also creates its missing claims, from `claims` and its ephemeral volumes. False if it is
        refused."""
        admitted, namespace = self.admit(template), member.pod.namespace
        ephemeral = (each._replace(name=f"{member.name}-{each.name}") for each in _volumes_in(member.spec)[1])
        missing = [each for each in (*claims, *ephemeral) if not self.volumes.claim(namespace, each.name)]
        self.doubts.add(*admitted.doubts)
        objections = (*admitted.refusals, *self._objections(member, missing))
        if blocker := next((each for each in objections if each.finding not in self.assumed), None):
            self.refusals[member.owner] = Refusal(blocker)
            return False
        usage = Counter(pod_usage(member.spec)) | Counter(self.snapshot.reported_usage.get(template, {}))
        sizes = ((self.volumes.class_of(each) or "", each.request.size) for each in missing)
        if not self._charge(member.owner, [(usage, member.spec), (claim_usage(sizes), None)]):
            return False
        for claim in missing:
            self.volumes.create(namespace, claim, self.nodes.index)
        self._store(member)
        self.creators.add(member.owner)
        self.writes += 1
        self.effort += 1
        return True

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

    def remove_pod(self, member: Member) -> None:
        del self.members[member.name], self._owned[member.owner][member.name]
        self.quotas.release(pod_usage(member.spec), member.spec)
        if member.pod.node:
            self.nodes.remove(member.pod)
        self.opened.add(member.pod.node)
        self.writes += 1

    def _store(self, member: Member) -> None:
        self.members[member.name] = self._owned[member.owner][member.name] = member

    def _now(self) -> float:
        """A creation time that is later than every one before it."""
        return self._latest + next(self._serial)

    def _objections(self, member: Member, claims: Sequence[ClaimTemplate]) -> Iterator[Blocker]:
        for quota, name in self.quotas.unspecified_in(member.spec):
            yield refusal(causes.REQUEST_UNSPECIFIED, f"every container must set {name}", quota)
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


@lru_cache(maxsize=64)
def _pod_like(written: bytes) -> PodInfo:
    spec = json.loads(written)
    return PodInfo(
        needs=needs_in(written),
        priority=spec.get("priority") or 0,
        preempts=spec.get("preemptionPolicy") != "Never",
        runs_to_completion=spec.get("restartPolicy", "Always") != "Always",
        device_claims=tuple(
            DeviceClaim(each.get("resourceClaimName", ""), each.get("resourceClaimTemplateName", ""))
            for each in spec.get("resourceClaims") or ()
        ),
    )


@lru_cache(maxsize=64)
def _volumes_in(spec: bytes) -> tuple[list[str], list[ClaimTemplate]]:
    """A pod's claim names, and the templates of its ephemeral volumes, each named after its volume."""
    claims, ephemeral = [], []
    for volume in json.loads(spec).get("volumes") or ():
        if claim := (volume.get("persistentVolumeClaim") or {}).get("claimName"):
            claims.append(claim)
        if template := (volume.get("ephemeral") or {}).get("volumeClaimTemplate"):
            ephemeral.append(claim_template(template)._replace(name=volume["name"]))
    return claims, ephemeral
