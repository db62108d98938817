"""Nodes. Heartbeats, images and addresses are left out, so an update to them changes no value."""

from pydantic import AliasPath, Field
from typing_extensions import TypedDict

from exporter.kube.decode.common import LabelledMetadata, Moment, Object, shared
from exporter.model.api import ApiModel
from exporter.model.nodes import CORDON, Node, Taint
from exporter.model.quantities import amounts


class _Taint(ApiModel):
    key: str = ""
    value: str = ""
    effect: str = ""


class _Condition(TypedDict, total=False):
    type: str
    status: str
    lastTransitionTime: Moment


class NodeObject(Object):
    metadata: LabelledMetadata
    taints: tuple[_Taint, ...] = Field((), validation_alias=AliasPath("spec", "taints"))
    cordoned: bool = Field(False, validation_alias=AliasPath("spec", "unschedulable"))
    capacity: dict[str, str] | None = Field(None, validation_alias=AliasPath("status", "capacity"))
    allocatable: dict[str, str] | None = Field(None, validation_alias=AliasPath("status", "allocatable"))
    conditions: tuple[_Condition, ...] = Field((), validation_alias=AliasPath("status", "conditions"))

    def value(self) -> Node:
        taints = {
            Taint(t.key, t.value, t.effect) for t in self.taints if t.effect in {"NoSchedule", "NoExecute"}
        }
        bare_cordon = self.cordoned and CORDON not in taints
        taints.update([CORDON] * bare_cordon)
        readiness = [condition for condition in self.conditions if condition.get("type") == "Ready"]
        return Node(
            name=self.metadata.name,
            labels=self.metadata.labels or {},
            taints=shared(tuple(sorted(taints))),
            allocatable=amounts(self.allocatable),
            offers=shared(frozenset([*(self.capacity or ()), *(self.allocatable or ())])),
            ready=all(condition.get("status") == "True" for condition in readiness),
            created=self.metadata.creation_timestamp,
            ready_since=readiness[0].get("lastTransitionTime", 0) if readiness else 0,
            bare_cordon=bare_cordon,
        )


class NodeUsageObject(Object):
    usage: dict[str, str] | None = None

    def value(self) -> dict[str, int]:
        return amounts(self.usage)
