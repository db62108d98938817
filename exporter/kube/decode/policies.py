"""Quotas, LimitRanges, classes, namespaces, budgets and autoscalers, for a workload's explanation."""

from collections.abc import Collection
from typing import Annotated

from pydantic import AliasChoices, AliasPath, Field

from exporter.kube.decode.annotations import ANNOTATIONS, Matching, annotation
from exporter.kube.decode.common import Condition, LabelledMetadata, Object
from exporter.kube.decode.gitops import AppliedMetadata, tools_that_apply
from exporter.model import overdue
from exporter.model.api import ApiModel, LabelSelector
from exporter.model.controllers import PODS_OR_PERCENT
from exporter.model.parse_needs import AS_TOLERATION
from exporter.model.policies import (
    ANNOTATIONS_OF_ADMISSION,
    AlertSettings,
    DisruptionBudget,
    HorizontalPodAutoscaler,
    LimitRange,
    Namespace,
    PriorityClass,
    Quota,
    RuntimeClass,
)
from exporter.model.quantities import amounts
from exporter.model.selectors import LabelPairs, Requirement


def _managers(metadata: AppliedMetadata) -> tuple[str, ...]:
    owner = metadata.owner()
    return *([f"the {owner.kind} {owner.name}"] if owner else []), *tools_that_apply(metadata)


class _Scope(ApiModel):
    scope_name: str
    operator: str = "Exists"
    values: tuple[str, ...] | None = None


class QuotaObject(Object):
    metadata: AppliedMetadata
    hard: dict[str, str] | None = Field(None, validation_alias=AliasPath("spec", "hard"))
    used: dict[str, str] | None = Field(None, validation_alias=AliasPath("status", "used"))
    scopes: tuple[str, ...] = Field((), validation_alias=AliasPath("spec", "scopes"))
    selector: tuple[_Scope, ...] = Field(
        (), validation_alias=AliasPath("spec", "scopeSelector", "matchExpressions")
    )

    def value(self) -> Quota:
        scopes = (
            *(Requirement(name, "Exists") for name in self.scopes),
            *(Requirement(each.scope_name, each.operator, each.values or ()) for each in self.selector),
        )
        hard, used = amounts(self.hard), amounts(self.used)
        return Quota(self.metadata.name, hard, used, scopes, _managers(self.metadata))


class _Limit(ApiModel):
    type: str = ""
    default_request: dict[str, str] | None = None
    default: dict[str, str] | None = None
    min: dict[str, str] | None = None
    max: dict[str, str] | None = None
    max_limit_request_ratio: dict[str, str] | None = None


class LimitRangeObject(Object):
    metadata: AppliedMetadata
    limits: tuple[_Limit, ...] | None = Field(None, validation_alias=AliasPath("spec", "limits"))

    def value(self) -> list[LimitRange]:
        for each in self.limits or ():
            amounts(each.default_request), amounts(each.default)  # Raises unless they are valid quantities.
        return [
            LimitRange(
                self.metadata.name,
                position,
                each.type,
                each.default_request or {},
                each.default or {},
                amounts(each.min),
                amounts(each.max),
                amounts(each.max_limit_request_ratio),
                _managers(self.metadata),
            )
            for position, each in enumerate(self.limits or ())
        ]


class PriorityClassObject(Object):
    priority: int = Field(0, validation_alias="value")
    preemption_policy: str = ""
    global_default: bool = False

    def value(self) -> PriorityClass:
        preempts = self.preemption_policy != "Never"
        return PriorityClass(self.metadata.name, self.priority, preempts, self.global_default)


class RuntimeClassObject(Object):
    overhead: dict[str, str] = Field({}, validation_alias=AliasPath("overhead", "podFixed"))
    node_selector: dict[str, str] = Field({}, validation_alias=AliasPath("scheduling", "nodeSelector"))
    tolerations: tuple[Annotated[dict[str, object], AS_TOLERATION], ...] = Field(
        (), validation_alias=AliasPath("scheduling", "tolerations")
    )

    def value(self) -> RuntimeClass:
        return RuntimeClass(self.overhead, self.node_selector, self.tolerations)


class NamespaceObject(Object):
    metadata: LabelledMetadata
    overdue_after: str | None = Field(None, validation_alias=annotation(overdue.ANNOTATION))

    def value(self) -> LabelPairs:
        return tuple((self.metadata.labels or {}).items())

    def for_alerts(self, keys: Collection[str]) -> AlertSettings | None:
        """`None` if it sets nothing, as most do."""
        labels = tuple(pair for pair in self.value() if pair[0] in keys)
        settings = AlertSettings(labels, overdue.overdue_after(self.overdue_after))
        return None if settings == AlertSettings() else settings


class OwnNamespaceObject(Object):
    metadata: LabelledMetadata
    of_admission: Annotated[dict[str, str], Matching(ANNOTATIONS_OF_ADMISSION)] = Field(
        {}, validation_alias=ANNOTATIONS
    )

    def value(self) -> Namespace:
        labels = self.metadata.labels or {}
        set_ones = tuple(key for key, value in self.of_admission.items() if value)
        return Namespace(
            self.metadata.name, tuple(labels.items()), set_ones, bool(self.metadata.deletion_timestamp)
        )


class ServiceAccountObject(Object):
    def value(self) -> str:
        return self.metadata.name


class DisruptionBudgetObject(Object):
    selector: LabelSelector | None = Field(None, validation_alias=AliasPath("spec", "selector"))
    allowed: int = Field(0, validation_alias=AliasPath("status", "disruptionsAllowed"))
    healthy: int = Field(0, validation_alias=AliasPath("status", "currentHealthy"))
    desired: int = Field(0, validation_alias=AliasPath("status", "desiredHealthy"))
    observed: int = Field(0, validation_alias=AliasPath("status", "observedGeneration"))
    conditions: tuple[Condition, ...] = Field((), validation_alias=AliasPath("status", "conditions"))
    least: str | None = Field(
        None, validation_alias=AliasPath("spec", "minAvailable"), pattern=PODS_OR_PERCENT
    )
    most: str | None = Field(
        None, validation_alias=AliasPath("spec", "maxUnavailable"), pattern=PODS_OR_PERCENT
    )
    policy: str = Field("", validation_alias=AliasPath("spec", "unhealthyPodEvictionPolicy"))

    def value(self) -> DisruptionBudget:
        has_status = self.observed or self.conditions or self.allowed or self.healthy or self.desired
        return DisruptionBudget(
            self.metadata.namespace,
            self.metadata.name,
            self.selector.value() if self.selector else None,
            self.allowed,
            self.healthy if has_status else None,
            self.desired,
            self.least or "",
            self.most or "",
            self.policy == "AlwaysAllow",
        )


class _ResourceMetric(ApiModel):
    name: str = ""
    target_type: str = Field("", validation_alias=AliasPath("target", "type"))


class _Metric(ApiModel):
    resource: _ResourceMetric | None = Field(
        None, validation_alias=AliasChoices("resource", "containerResource")
    )


class HorizontalPodAutoscalerObject(Object):
    target_kind: str = Field("", validation_alias=AliasPath("spec", "scaleTargetRef", "kind"))
    target_name: str = Field("", validation_alias=AliasPath("spec", "scaleTargetRef", "name"))
    metrics: tuple[_Metric, ...] = Field((), validation_alias=AliasPath("spec", "metrics"))
    least: int = Field(1, validation_alias=AliasPath("spec", "minReplicas"))
    most: int | None = Field(None, validation_alias=AliasPath("spec", "maxReplicas"))

    def value(self) -> HorizontalPodAutoscaler:
        resources = (each.resource for each in self.metrics if each.resource)
        shares = {each.name for each in resources if each.target_type == "Utilization"}
        # An HPA without metrics, as in autoscaling/v1, scales on CPU utilization.
        by_utilization = frozenset(shares if self.metrics else {"cpu"})
        return HorizontalPodAutoscaler(
            self.metadata.name, (self.target_kind, self.target_name), by_utilization, self.least, self.most
        )
