"""Decodes Volcano's PodGroups and Queues."""

from collections.abc import Mapping
from contextlib import suppress

from pydantic import AliasPath, Field

from exporter.kube.decode.common import FieldManager, Object, OwnedMetadata, shared, shared_text
from exporter.kube.decode.gitops import AppliedMetadata, tools_that_apply
from exporter.kube.decode.limits import at_most, check_names, check_text
from exporter.kube.decode.redaction import redact
from exporter.model import overdue
from exporter.model.api import ApiModel
from exporter.model.quantities import AmountPairs, parse_quantity
from exporter.model.queues import QueuedJob
from exporter.model.references import Reference, Workload
from exporter.model.volcano import API_VERSION, PodGroup, Queue

_MOST_RESOURCES, _MOST_MEMBERS = 100, 1_000_000
_MAKE_PODS_FIRST = {"v1", "apps", "batch"}
"""Volcano makes a PodGroup for these groups' pods once they exist, and it may outlive them."""
_MAKE_PODS_ONCE_LET_IN = {"batch.volcano.sh", "kubeflow.org"}
"""These groups' controllers delete the PodGroup of a job that has ended, so one that exists wants pods."""
_Quantities = dict[str, str] | None


def _resources(written: Mapping[str, str] | None) -> AmountPairs:
    """What Volcano counts. Its minResources also has a ResourceQuota's names, such as requests.cpu."""
    found = {}
    for name, text in (written or {}).items():
        is_native = name in {"cpu", "memory", "ephemeral-storage"} or name.startswith("hugepages-")
        if is_native or ("/" in name and not name.startswith(("requests.", "limits.", "count/"))):
            # A queue that was dropped for one odd quantity would seem not to exist.
            with suppress(ValueError):
                found[name] = max(0, parse_quantity(text))
    return tuple(sorted(found.items()))


def _positive(written: Mapping[str, str] | None) -> AmountPairs:
    return tuple(pair for pair in _resources(written) if pair[1])


class _GroupMetadata(OwnedMetadata):
    overdue_after: str | None = Field(None, validation_alias=AliasPath("annotations", overdue.ANNOTATION))


class _GroupSpec(ApiModel):
    queue: str = ""
    min_member: int = 0
    min_resources: _Quantities = None
    priority_class_name: str = ""


class _GroupCondition(ApiModel):
    """Without its lastTransitionTime, which Volcano moves on about once a minute."""

    type: str = ""
    status: str = ""
    reason: str = ""
    message: str = ""


class _GroupStatus(ApiModel):
    phase: str = ""
    conditions: tuple[_GroupCondition, ...] | None = None
    running: int = 0
    succeeded: int = 0
    failed: int = 0

    def holding(self, kind: str) -> _GroupCondition | None:
        """Volcano never clears a condition, so it may be about an earlier phase."""
        return next((c for c in self.conditions or () if (c.type, c.status) == (kind, "True")), None)


class PodGroupObject(Object):
    metadata: _GroupMetadata
    spec: _GroupSpec = Field(default_factory=_GroupSpec)
    status: _GroupStatus = Field(default_factory=_GroupStatus)

    def value(self) -> PodGroup | None:
        metadata, spec, status = self.metadata, self.spec, self.status
        if metadata.deletion_timestamp:
            return None
        at_most(len(spec.min_resources or ()), _MOST_RESOURCES, "resources")
        at_most(spec.min_member, _MOST_MEMBERS, "members")
        is_unplaced = status.phase in {"Inqueue", "Unknown"}
        condition = (status.holding("Unschedulable") if is_unplaced else None) or _GroupCondition()
        check_names([spec.queue, spec.priority_class_name, status.phase, condition.reason])
        check_names(spec.min_resources or ())
        check_text(len(condition.message))
        owner, created = metadata.owner(), metadata.creation_timestamp
        job = QueuedJob(
            Reference(API_VERSION, "PodGroup", shared(metadata.namespace), metadata.name, metadata.uid),
            Workload(shared(owner.kind.lower()), owner.name)
            if owner
            else Workload("podgroup", metadata.name),
            created,
            shared(spec.queue or "default"),
            pods=self._pods_to_come(owner),
            requests=shared(_positive(spec.min_resources)),
            owner=owner,
            priority_class=shared(spec.priority_class_name),
            overdue_after=overdue.overdue_after(metadata.overdue_after),
        )
        return PodGroup(
            job,
            max(1, spec.min_member),
            shared(status.phase),
            max(0, status.running) + max(0, status.succeeded),
            shared(condition.reason),
            condition.message and shared_text(redact(condition.message.strip())),
        )

    def _pods_to_come(self, owner: Reference | None) -> int:
        """A PodGroup whose pods have gone turns Pending again, and would seem to wait for ever."""
        status, group = self.status, owner.api_version.partition("/")[0] if owner else ""
        if status.phase not in {"", "Pending"} or group in _MAKE_PODS_FIRST:
            return 0
        has_run = status.succeeded or status.failed or status.holding("Scheduled")
        if has_run and group not in _MAKE_PODS_ONCE_LET_IN:
            return 0
        return max(0, self.spec.min_member - max(0, status.running) - max(0, status.succeeded))


class _QueueManager(FieldManager):
    state: dict[str, object] | None = Field(
        None, validation_alias=AliasPath("fieldsV1", "f:status", "f:state")
    )


class _QueueMetadata(AppliedMetadata):
    managed_fields: tuple[_QueueManager, ...] = ()


class _QueueSpec(ApiModel):
    parent: str = ""
    weight: int = 1
    capability: _Quantities = None
    deserved: _Quantities = None
    guarantee: _Quantities = Field(None, validation_alias=AliasPath("guarantee", "resource"))


class _QueueStatus(ApiModel):
    state: str = ""
    allocated: _Quantities = None
    pending: int = 0
    inqueue: int = 0
    running: int = 0


class QueueObject(Object):
    metadata: _QueueMetadata
    spec: _QueueSpec = Field(default_factory=_QueueSpec)
    status: _QueueStatus = Field(default_factory=_QueueStatus)

    def value(self) -> Queue:
        metadata, spec, status = self.metadata, self.spec, self.status
        state = status.state if status.state in {"Closed", "Closing", "Unknown"} else "Open"
        closings = (each.time for each in metadata.managed_fields if each.state is not None)
        writes = (each.time for each in metadata.managed_fields if each.fields)
        # To Volcano no CPU or no memory means no limit, and no devices means none.
        capability = tuple(
            (name, most)
            for name, most in _resources(spec.capability)
            if most or name not in {"cpu", "memory"}
        )
        allocated = _positive(status.allocated)
        return Queue(
            metadata.name,
            state,
            spec.parent,
            capability,
            _positive(spec.guarantee),
            _positive(spec.deserved),
            max(1, spec.weight),
            changed=max(writes, default=0),
            closed=0 if state == "Open" else max(closings, default=0),
            managed_by=tools_that_apply(metadata),
            allocated=allocated,
            has_jobs=bool(allocated or status.pending or status.inqueue or status.running),
        )
