"""Quotas, LimitRanges, priority classes and namespaces, for the closer look."""

from pydantic import AliasPath, Field

from exporter.decode.common import LabelledMetadata, Object, Wire, amounts
from exporter.values import LabelPairs, LimitRange, PriorityClass, Quota, Requirement


class _Scope(Wire):
    scope_name: str
    operator: str = "Exists"
    values: tuple[str, ...] | None = None


class QuotaObject(Object):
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
        return Quota(self.metadata.name, amounts(self.hard), amounts(self.used), scopes)


class _Limit(Wire):
    type: str = ""
    default_request: dict[str, str] | None = None
    default: dict[str, str] | None = None
    min: dict[str, str] | None = None
    max_limit_request_ratio: dict[str, str] | None = None


class LimitRangeObject(Object):
    limits: tuple[_Limit, ...] | None = Field(None, validation_alias=AliasPath("spec", "limits"))

    def value(self) -> list[LimitRange]:
        return [
            LimitRange(
                each.default_request or {},
                each.default or {},
                amounts(each.min),
                amounts(each.max_limit_request_ratio),
            )
            for each in self.limits or ()
            if each.type == "Container"
        ]


class PriorityClassObject(Object):
    priority: int = Field(0, validation_alias="value")
    preemption_policy: str = ""

    def value(self) -> PriorityClass:
        return PriorityClass(self.metadata.name, self.priority, self.preemption_policy != "Never")


class NamespaceObject(Object):
    metadata: LabelledMetadata

    def value(self) -> LabelPairs:
        return tuple((self.metadata.labels or {}).items())
