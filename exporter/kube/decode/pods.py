"""Decodes a Pending pod into what the diagnosis needs."""

import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Annotated, Required

from pydantic import AliasChoices, AliasPath, Field
from typing_extensions import TypedDict

from exporter.errors import PastLimitError
from exporter.kube.decode.common import Condition, Moment, Object, OwnedMetadata, shared, shared_text
from exporter.kube.decode.containers import ContainerStatus, awaited_containers
from exporter.kube.decode.limits import LONGEST_NAME, check_names, check_pod_names, check_text
from exporter.kube.decode.moments import check_moment
from exporter.kube.decode.needs import RawNeeds, needs_of
from exporter.kube.decode.redaction import redact
from exporter.model import overdue
from exporter.model.api import ApiModel
from exporter.model.caching import cache_last
from exporter.model.needs import Needs
from exporter.model.pods import UNDECODABLE, DeviceClaim, Pod
from exporter.model.references import Reference, Workload
from exporter.model.selectors import LabelPairs
from exporter.model.volcano import GROUP_ANNOTATION

_SCHEDULED_FIELDS = AliasPath("fieldsV1", "f:status", "f:conditions", 'k:{"type":"PodScheduled"}')
_GANG = AliasChoices(AliasPath("schedulingGroup", "podGroupName"), AliasPath("workloadRef", "name"))
_POD_GROUP = AliasChoices(
    AliasPath("annotations", GROUP_ANNOTATION),
    AliasPath("labels", "kueue.x-k8s.io/pod-group-name"),
    AliasPath("annotations", "kueue.x-k8s.io/pod-group-name"),
)


class _Manager(TypedDict, total=False):
    """Pods have many managers and volumes, and a dict costs less than a model."""

    time: Moment
    scheduled_fields: Annotated[dict[str, object], Field(validation_alias=_SCHEDULED_FIELDS)]


class PodMetadata(OwnedMetadata):
    generate_name: str = ""
    labels: dict[str, str] | None = None
    limit_ranger: str = Field("", validation_alias=AliasPath("annotations", "kubernetes.io/limit-ranger"))

    def workload(self, owner: Reference | None) -> Workload:
        if owner is None or owner.kind == "Node":  # A static pod is owned by its node.
            name = self.name.removesuffix(f"-{owner.name}") if owner else self.name
            return shared(Workload("barepod", self.generate_name.rstrip("-") or name))
        return _workload_under(owner, (self.labels or {}).get("pod-template-hash", ""))

    def revision(self, owner: Reference | None) -> str:
        if owner and owner.kind == "ReplicaSet":
            return owner.name
        return (self.labels or {}).get("controller-revision-hash", "")


@lru_cache(maxsize=2048)
def _workload_under(owner: Reference, template_hash: str) -> Workload:
    if owner.kind == "ReplicaSet" and owner.name.endswith(f"-{template_hash}"):
        return Workload("deployment", owner.name.removesuffix(f"-{template_hash}"))
    return Workload(owner.kind.lower(), owner.name)


@cache_last
def _labels_to_keep(labels: Mapping[str, str], keys: Collection[str], needs: Needs) -> LabelPairs:
    selected = {requirement.key for rule in needs.rules for requirement in rule.selector or ()}
    return shared(tuple(pair for pair in labels.items() if pair[0] in keys or pair[0] in selected))


class _ManagedMetadata(PodMetadata):
    managed_fields: tuple[_Manager, ...] = ()
    overdue_after: str | None = Field(None, validation_alias=AliasPath("annotations", overdue.ANNOTATION))
    pod_group: str = Field("", validation_alias=_POD_GROUP)


class _Named(ApiModel):
    name: str = ""


class _Volume(TypedDict, total=False):
    name: Required[str]
    claim: Annotated[str, Field(validation_alias=AliasPath("persistentVolumeClaim", "claimName"))]
    ephemeral: ApiModel | None


class _DeviceClaim(_Named):
    resource_claim_name: str = ""
    resource_claim_template_name: str = ""


class PodSpec(ApiModel):
    volumes: tuple[_Volume, ...] = ()
    resource_claims: tuple[_DeviceClaim, ...] = ()
    scheduling_gates: tuple[_Named, ...] = ()
    scheduler_name: str = "default-scheduler"
    node_name: str = ""
    priority_class_name: str = ""
    priority: int = 0
    gang: str = Field("", validation_alias=_GANG)

    def claims(self, pod: str) -> tuple[str, ...]:
        claims = []
        for volume in self.volumes:
            if volume.get("claim") or volume.get("ephemeral"):
                claims.append(volume.get("claim") or f"{pod}-{volume['name']}")
        return tuple(claims)

    def device_claims(self, status: "ClaimStatuses") -> tuple[DeviceClaim, ...]:
        if not self.resource_claims:
            return ()
        # The status names a claim once it is made from its template, or gives no name if none is needed.
        made = {claim.name: claim.resource_claim_name for claim in status.resource_claim_statuses}
        return tuple(
            DeviceClaim(made.get(claim.name, claim.resource_claim_name), claim.resource_claim_template_name)
            for claim in self.resource_claims
            if made.get(claim.name) != ""
        )


class ClaimStatuses(ApiModel):
    resource_claim_statuses: tuple[_DeviceClaim, ...] = ()


class _Status(ClaimStatuses):
    phase: str = ""
    conditions: tuple[Condition, ...] = ()
    nominated_node_name: str = ""
    container_statuses: tuple[ContainerStatus, ...] = ()
    init_container_statuses: tuple[ContainerStatus, ...] = ()


def _scheduled(conditions: tuple[Condition, ...]) -> Condition | None:
    for condition in reversed(conditions):
        if condition.type == "PodScheduled":
            return condition
    return None


class PodObject(Object):
    metadata: _ManagedMetadata
    spec: PodSpec
    needs: RawNeeds = Field(validation_alias=AliasPath("spec"))
    status: _Status

    def value(self, kept_labels: Collection[str] = ()) -> Pod | None:
        metadata, spec, status = self.metadata, self.spec, self.status
        if metadata.deletion_timestamp:
            return None
        scheduled = _scheduled(status.conditions)
        verdict = scheduled if scheduled and scheduled.status != "True" else None
        bound = scheduled.last_transition_time if scheduled and not verdict else 0
        created = metadata.creation_timestamp
        ungated = self._ungated(verdict)
        owner, needs = metadata.owner(), needs_of(self.needs)
        gates = tuple(sorted(gate.name for gate in spec.scheduling_gates)) if spec.scheduling_gates else ()
        message, defaulted = verdict.message if verdict else "", metadata.limit_ranger
        check_text(len(message) + len(defaulted))  # Before they are interned, which keeps them in memory.
        check_moment(bound or ungated, created)
        pod = Pod(
            uid=metadata.uid,
            namespace=shared(metadata.namespace),
            name=metadata.name,
            workload=metadata.workload(owner),
            created=created,
            since=bound or ungated or created,
            owner=owner,
            labels=_labels_to_keep(metadata.labels or {}, kept_labels, needs),
            revision=metadata.revision(owner),
            ungated=bool(ungated),
            priority_class=spec.priority_class_name,
            priority=spec.priority,
            needs=needs,
            defaulted_requests=defaulted and shared_text(defaulted),
            claims=spec.claims(metadata.name),
            device_claims=spec.device_claims(status),
            gang=spec.gang,
            pod_group=metadata.pod_group,
            overdue_after=overdue.overdue_after(metadata.overdue_after),
            gates=gates,
            scheduler=spec.scheduler_name,
            condition_reason=verdict.reason if verdict else "",
            message=message and redact(message.strip()),
            nominated_node=status.nominated_node_name,
            node=spec.node_name,
        )
        check_pod_names(pod)
        return self._with_startup(pod) if pod.node else pod

    def _with_startup(self, pod: Pod) -> Pod:
        """Adds what the kubelet reports, once the pod has a node."""
        status = self.status
        holds = {condition.type for condition in status.conditions if condition.status == "True"}
        init_statuses = () if "Initialized" in holds else status.init_container_statuses
        awaited = awaited_containers(self.needs, init_statuses, status.container_statuses)
        return pod._replace(
            containers=shared_text(awaited), sandbox_ready="PodReadyToStartContainers" in holds
        )

    def _ungated(self, verdict: Condition | None) -> float:
        """The latest time at which the pod's last scheduling gate can have been removed.

        It is 0 unless the pod had gates, has none now, and is still unscheduled.
        """
        if not verdict or self.spec.scheduling_gates:
            return 0
        if verdict.reason == "SchedulingGated":  # The scheduler has not got to it yet.
            return time.time()
        # The API server itself writes a gated pod's PodScheduled condition. So if a field manager owns that
        # condition's type or status, the pod was never gated.
        moments = []
        for manager in self.metadata.managed_fields:
            if fields := manager.get("scheduled_fields"):
                if "f:type" in fields or "f:status" in fields:
                    return 0
                moments.append(manager.get("time", 0))
        return min(moments, default=0)


class BindingObject(Object):
    node: str = Field("", validation_alias=AliasPath("spec", "nodeName"))
    conditions: tuple[Condition, ...] = Field((), validation_alias=AliasPath("status", "conditions"))

    def value(self) -> float | None:
        """When the pod got its node."""
        scheduled, now = _scheduled(self.conditions), time.time()
        return min(scheduled.last_transition_time if scheduled else now, now) if self.node else None


def unreadable_pod(item: Object, error: ValueError) -> Pod | None:
    """A placeholder, so that the pod still counts: as `unknown`, under its workload if that is readable."""
    metadata = item.metadata
    if metadata.deletion_timestamp:
        return None
    created, name = metadata.creation_timestamp, metadata.name[:LONGEST_NAME]
    pod = Pod(metadata.uid, metadata.namespace, name, Workload("barepod", name), created, created)
    if isinstance(item, PodObject):
        pod = pod._replace(node=item.spec.node_name[:LONGEST_NAME])
        with suppress(PastLimitError):
            workload = item.metadata.workload(owner := item.metadata.owner())
            check_names([workload.name, item.spec.priority_class_name])
            pod = pod._replace(workload=workload, owner=owner, priority_class=item.spec.priority_class_name)
    return pod._replace(unreadable=str(error) if isinstance(error, PastLimitError) else UNDECODABLE)
