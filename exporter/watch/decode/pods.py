"""Pods."""

import time
from datetime import datetime

from pydantic import AliasPath, Field

from exporter.values import Affinity, Needs, Pod, Reference, Requirement, Toleration, Workload
from exporter.watch.decode.common import (
    Condition,
    Metadata,
    NodeSelector,
    Object,
    OwnedMetadata,
    Wire,
    amounts,
    seconds,
    shared,
)

_SCHEDULED_FIELDS = AliasPath("fieldsV1", "f:status", "f:conditions", 'k:{"type":"PodScheduled"}')
_REQUIRED_AFFINITY = AliasPath("affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution")
_REQUESTS = AliasPath("resources", "requests")


class _Manager(Wire):
    time: datetime | None = None
    scheduled_fields: dict[str, object] | None = Field(None, validation_alias=_SCHEDULED_FIELDS)


class _PodMetadata(OwnedMetadata):
    generate_name: str = ""
    template_hash: str = Field("", validation_alias=AliasPath("labels", "pod-template-hash"))
    limit_ranger: str = Field("", validation_alias=AliasPath("annotations", "kubernetes.io/limit-ranger"))
    managed_fields: tuple[_Manager, ...] = ()


class _Container(Wire):
    restart_policy: str = ""
    requests: dict[str, str] | None = Field(None, validation_alias=_REQUESTS)


class _Toleration(Wire):
    key: str = ""
    operator: str = "Equal"
    value: str = ""
    effect: str = ""


class _Named(Wire):
    name: str = ""


class _Volume(_Named):
    claim: str = Field("", validation_alias=AliasPath("persistentVolumeClaim", "claimName"))
    ephemeral: Wire | None = None


class _DeviceClaim(_Named):
    resource_claim_name: str = ""


class _Spec(Wire):
    containers: tuple[_Container, ...] = ()
    init_containers: tuple[_Container, ...] = ()
    overhead: dict[str, str] | None = None
    requests: dict[str, str] | None = Field(None, validation_alias=_REQUESTS)
    node_selector: dict[str, str] | None = None
    affinity: NodeSelector | None = Field(None, validation_alias=_REQUIRED_AFFINITY)
    tolerations: tuple[_Toleration, ...] = ()
    volumes: tuple[_Volume, ...] = ()
    resource_claims: tuple[_DeviceClaim, ...] = ()
    scheduling_gates: tuple[_Named, ...] = ()
    scheduler_name: str = "default-scheduler"
    node_name: str = ""
    priority_class_name: str = ""
    priority: int = 0

    def needs(self) -> Needs:
        affinities: list[Affinity] = []
        if self.node_selector:
            affinities.append((tuple(Requirement(k, "In", (v,)) for k, v in self.node_selector.items()),))
        if self.affinity:
            affinities.append(self.affinity.value())
        tolerations = tuple(Toleration(t.key, t.operator, t.value, t.effect) for t in self.tolerations)
        requests = tuple(sorted(self.effective_requests().items()))
        return Needs(tuple(affinities), shared(tolerations), shared(requests))

    def effective_requests(self) -> dict[str, int]:
        """What the scheduler reserves: the most that the pod needs at any moment of its life."""
        running: dict[str, int] = {}
        peak: dict[str, int] = {}
        for container in self.init_containers:
            for name, amount in amounts(container.requests).items():
                with_sidecars = running.get(name, 0) + amount
                peak[name] = max(peak.get(name, 0), with_sidecars)
                if container.restart_policy == "Always":
                    running[name] = with_sidecars
        for container in self.containers:
            for name, amount in amounts(container.requests).items():
                running[name] = running.get(name, 0) + amount
                peak[name] = max(peak.get(name, 0), running[name])
        peak |= amounts(self.requests)
        for name, amount in amounts(self.overhead).items():
            peak[name] = peak.get(name, 0) + amount
        return {name: amount for name, amount in peak.items() if amount}


class _ContainerStatus(Wire):
    waiting: str | None = Field(None, validation_alias=AliasPath("state", "waiting", "reason"))
    running: Wire | None = Field(None, validation_alias=AliasPath("state", "running"))
    terminated: Wire | None = Field(None, validation_alias=AliasPath("state", "terminated"))

    def has_run(self) -> bool:
        return bool(self.running or self.terminated or self.waiting == "CrashLoopBackOff")


class _Status(Wire):
    phase: str = ""
    conditions: tuple[Condition, ...] = ()
    nominated_node_name: str = ""
    container_statuses: tuple[_ContainerStatus, ...] = ()
    init_container_statuses: tuple[_ContainerStatus, ...] = ()
    resource_claim_statuses: tuple[_DeviceClaim, ...] = ()


class PodObject(Object):
    metadata: _PodMetadata
    spec: _Spec
    status: _Status

    def value(self) -> Pod | None:
        metadata, spec, status = self.metadata, self.spec, self.status
        if metadata.deletion_timestamp:
            return None
        holds = {condition.type for condition in status.conditions if condition.status == "True"}
        scheduled = next((c for c in status.conditions if c.type == "PodScheduled"), None)
        verdict = scheduled if scheduled and scheduled.status != "True" else None
        created, ungated, owner = (
            seconds(metadata.creation_timestamp),
            self._ungated(verdict),
            metadata.owner(),
        )
        bound = seconds(scheduled.last_transition_time) if scheduled and not verdict else 0
        statuses = status.init_container_statuses + status.container_statuses
        return Pod(
            uid=metadata.uid,
            namespace=shared(metadata.namespace),
            name=metadata.name,
            workload=shared(self._workload(owner)),
            created=created,
            since=bound or ungated or created,
            owner=owner,
            ungated=bool(ungated),
            priority_class=spec.priority_class_name,
            priority=spec.priority,
            needs=shared(spec.needs()),
            defaulted_requests=metadata.limit_ranger and shared(metadata.limit_ranger),
            claims=tuple(
                v.claim or f"{metadata.name}-{v.name}" for v in spec.volumes if v.claim or v.ephemeral
            ),
            device_claims=self._device_claims(),
            gates=tuple(sorted(gate.name for gate in spec.scheduling_gates)),
            scheduler=spec.scheduler_name,
            condition_reason=verdict.reason if verdict else "",
            message=shared(verdict.message.strip()) if verdict else "",
            nominated=bool(status.nominated_node_name),
            node=spec.node_name,
            container_waits=shared(tuple(each.waiting for each in statuses if each.waiting)),
            init_started="Initialized" not in holds
            and any(s.has_run() for s in status.init_container_statuses),
            sandbox_ready="PodReadyToStartContainers" in holds,
        )

    def _ungated(self, verdict: Condition | None) -> float:
        """The latest moment at which its last gate can have gone; 0 unless it is waiting after that."""
        if not verdict or self.spec.scheduling_gates:
            return 0
        if verdict.reason == "SchedulingGated":  # The scheduler has not got to it yet.
            return time.time()
        # The API server writes a gated pod's condition, so no manager comes to own its type.
        writers = [(m.scheduled_fields, m.time) for m in self.metadata.managed_fields if m.scheduled_fields]
        if any("f:type" in fields or "f:status" in fields for fields, _ in writers):
            return 0
        return min((seconds(moment) for _, moment in writers), default=0)

    def _workload(self, owner: Reference | None) -> Workload:
        metadata = self.metadata
        if owner is None or owner.kind == "Node":  # A static pod is owned by its node.
            name = metadata.name.removesuffix(f"-{owner.name}") if owner else metadata.name
            return Workload("barepod", metadata.generate_name.rstrip("-") or name)
        suffix = f"-{metadata.template_hash}"
        if owner.kind == "ReplicaSet" and metadata.template_hash and owner.name.endswith(suffix):
            return Workload("deployment", owner.name.removesuffix(suffix))
        return Workload(owner.kind.lower(), owner.name)

    def _device_claims(self) -> tuple[str, ...]:
        if not self.spec.resource_claims:
            return ()
        # A claim made from a template exists once the status names it.
        made = {claim.name for claim in self.status.resource_claim_statuses}
        return tuple(
            claim.resource_claim_name for claim in self.spec.resource_claims if claim.name not in made
        )


def unreadable_pod(metadata: Metadata) -> Pod | None:
    """Still counted, as `unknown`."""
    if metadata.deletion_timestamp:
        return None
    created = seconds(metadata.creation_timestamp)
    workload = Workload("barepod", metadata.name)
    message = "The exporter cannot decode this pod."
    return Pod(metadata.uid, metadata.namespace, metadata.name, workload, created, created, message=message)
