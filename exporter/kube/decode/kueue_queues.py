"""Kueue's queues, cohorts and flavors, in every API version.

One whose spec cannot be decoded is kept as unknown. If it were left out, its jobs would page for a queue or a
flavor that is missing.
"""

from typing import Annotated

from pydantic import AliasChoices, AliasPath, Field

from exporter.kube.decode.common import OR_NONE, Condition, Moment, Object, shared
from exporter.kube.decode.gitops import AppliedMetadata, tools_that_apply
from exporter.kube.decode.limits import LONGEST_NAME, MOST_VALUES
from exporter.kube.decode.redaction import redact
from exporter.model.api import ApiModel, LabelSelector
from exporter.model.kueue import (
    ClusterQueue,
    Cohort,
    FlavorQuotas,
    Inactive,
    LocalQueue,
    ResourceFlavor,
    ResourceGroup,
    ResourceQuota,
)
from exporter.model.needs import Toleration
from exporter.model.nodes import Taint
from exporter.model.quantities import parse_quantity

_LONGEST_MESSAGE = 4096
_PARENT = AliasChoices("cohortName", "cohort", "parentName", "parent")
_RESERVED = AliasChoices("flavorsReservation", "flavorsUsage")
_NEXT = "TryNextFlavor"
_STOPS = {"Hold", "HoldAndDrain"}


_Name = Annotated[str, Field(max_length=LONGEST_NAME)]


class _Resource(ApiModel):
    name: _Name = ""
    nominal_quota: str = "0"
    borrowing_limit: str | None = None
    lending_limit: str | None = None
    total: str = "0"

    def value(self) -> ResourceQuota:
        limits = (
            each if each is None else parse_quantity(each)
            for each in (self.borrowing_limit, self.lending_limit)
        )
        return ResourceQuota(shared(self.name), parse_quantity(self.nominal_quota), *limits)


class _Flavor(ApiModel):
    name: _Name = ""
    resources: tuple[_Resource, ...] = ()


class _Group(ApiModel):
    covered_resources: tuple[_Name, ...] = ()
    flavors: tuple[_Flavor, ...] = ()

    def value(self) -> ResourceGroup:
        flavors = tuple(FlavorQuotas(f.name, tuple(r.value() for r in f.resources)) for f in self.flavors)
        named = (quota.resource for each in flavors for quota in each.quotas)
        return ResourceGroup(self.covered_resources or tuple(dict.fromkeys(named)), flavors)


class _Check(ApiModel):
    name: _Name = ""
    on_flavors: tuple[_Name, ...] = ()


class _Spec(ApiModel):
    cluster_queue: _Name = ""
    stop_policy: str | None = None
    parent: _Name = Field("", validation_alias=_PARENT)
    resource_groups: tuple[_Group, ...] | None = None
    queueing_strategy: str = ""
    namespace_selector: LabelSelector | None = None
    admission_checks: tuple[_Name, ...] = ()
    checks: tuple[_Check, ...] = Field(
        (), validation_alias=AliasPath("admissionChecksStrategy", "admissionChecks")
    )
    when_can_borrow: str = Field("", validation_alias=AliasPath("flavorFungibility", "whenCanBorrow"))
    when_can_preempt: str = Field(_NEXT, validation_alias=AliasPath("flavorFungibility", "whenCanPreempt"))

    def groups(self) -> tuple[ResourceGroup, ...] | None:
        written = self.resource_groups or ()
        if sum(len(each.resources) for group in written for each in group.flavors) > MOST_VALUES:
            return None
        try:
            return shared(tuple(group.value() for group in written))
        except ValueError:  # As for a quota that is written as large as can be, to mean that it has no limit.
            return None


class _Status(ApiModel):
    conditions: tuple[Condition, ...] = ()
    reserved: tuple[_Flavor, ...] = Field((), validation_alias=_RESERVED)


class _Manager(ApiModel):
    time: Moment = 0
    subresource: str = ""
    status: ApiModel | None = Field(None, validation_alias=AliasPath("fieldsV1", "f:status"))


class _Queue(Object):
    generation: int = Field(0, validation_alias=AliasPath("metadata", "generation"))
    managers: tuple[_Manager, ...] = Field((), validation_alias=AliasPath("metadata", "managedFields"))
    spec: Annotated[_Spec | None, OR_NONE] = None
    status: Annotated[_Status | None, OR_NONE] = None

    def stop_policy(self) -> str:
        return self.spec.stop_policy if self.spec and self.spec.stop_policy in _STOPS else ""

    def active(self) -> Condition | None:
        conditions = self.status.conditions if self.status else ()
        return next((each for each in conditions if each.type == "Active"), None)

    def inactive(self) -> Inactive | None:
        said = self.active()
        if said is None or said.status != "False":
            return None
        message = redact(said.message[:_LONGEST_MESSAGE])
        return Inactive(said.reason[:LONGEST_NAME], message, said.last_transition_time)

    def changed(self) -> float:
        """A manager that also writes the status says little of the spec, unless the queue is stopped."""
        edits = (m for m in self.managers if not m.subresource and (m.status is None or self.stop_policy()))
        return max((each.time for each in edits), default=0) if self.generation > 1 else 0

    def quota(self) -> Cohort:
        return Cohort(self.spec.groups(), self.spec.parent, self.changed()) if self.spec else Cohort(None)


class LocalQueueObject(_Queue):
    def value(self) -> LocalQueue:
        name = self.spec.cluster_queue if self.spec else ""
        stop_policy = self.stop_policy()
        return LocalQueue(shared(name), stop_policy, self.inactive(), self.changed() if stop_policy else 0)


class CohortObject(_Queue):
    def value(self) -> Cohort:
        return self.quota() if "spec" in self.model_fields_set else Cohort()


class ClusterQueueObject(_Queue):
    metadata: AppliedMetadata

    def value(self) -> ClusterQueue:
        spec, said, usage, deleted = (
            self.spec or _Spec(),
            self.active(),
            self._usage(),
            self.metadata.deletion_timestamp,
        )
        inactive = self.inactive() or (Inactive("Terminating", "", deleted) if deleted else None)
        return ClusterQueue(
            self.quota() if spec.resource_groups is not None else self.quota()._replace(groups=None),
            is_strict=spec.queueing_strategy == "StrictFIFO",
            stop_policy=self.stop_policy(),
            namespace_selector=spec.namespace_selector.value() if spec.namespace_selector else None,
            is_active=said.status == "True" if said else any(amount for _, amount in usage),
            inactive=inactive,
            managed_by=tools_that_apply(self.metadata),
            usage=usage,
            checks=(
                *((name, ()) for name in spec.admission_checks),
                *((each.name, each.on_flavors) for each in spec.checks),
            ),
            takes_first_fit=spec.when_can_borrow != _NEXT and spec.when_can_preempt == _NEXT,
        )

    def _usage(self) -> tuple[tuple[tuple[str, str], int], ...]:
        flavors = self.status.reserved if self.status else ()
        written = [((each.name, one.name), one.total) for each in flavors for one in each.resources]
        try:
            return tuple((shared(key), parse_quantity(total)) for key, total in written[:MOST_VALUES])
        except ValueError:
            return ()


class _TaintOrToleration(ApiModel):
    key: _Name = ""
    operator: _Name = "Equal"
    value: _Name = ""
    effect: _Name = ""


class _FlavorSpec(ApiModel):
    node_labels: dict[_Name, _Name] | None = None
    node_taints: tuple[_TaintOrToleration, ...] = ()
    tolerations: tuple[_TaintOrToleration, ...] = ()
    topology_name: _Name = ""


class ResourceFlavorObject(Object):
    spec: Annotated[_FlavorSpec | None, OR_NONE] = None

    def value(self) -> ResourceFlavor:
        spec = self.spec or _FlavorSpec()
        taints = (each for each in spec.node_taints if each.effect in {"NoSchedule", "NoExecute"})
        return ResourceFlavor(
            tuple((spec.node_labels or {}).items()),
            tuple(Taint(each.key, each.value, each.effect) for each in taints),
            tuple(Toleration(each.key, each.operator, each.value, each.effect) for each in spec.tolerations),
            spec.topology_name,
        )
