"""Nodes. Heartbeats, images and addresses are left out, so an update to them changes no value."""

import re

from pydantic import AliasPath, Field
from typing_extensions import TypedDict

from exporter.kube.decode.common import LabelledMetadata, Moment, Object, shared, shared_text
from exporter.kube.decode.limits import LONGEST_NAME
from exporter.kube.decode.redaction import redact
from exporter.model.api import ApiModel
from exporter.model.nodes import CORDON, Node, NodeCondition, NodeSystem, Taint
from exporter.model.quantities import amounts

# The kubelet's conditions, node-problem-detector's and the clouds' agents'.
_BAD_IF_TRUE = re.compile(r"Pressure|Unavailable|Problem|Deadlock|Read[oO]nly|Unhealthy|Frequent|Corrupt")
_ELAPSED = re.compile(r"\b\d[\dhms.]{0,40}s ago")
_MOST_CONDITIONS, _LONGEST_MESSAGE = 8, 2000


class _Taint(ApiModel):
    key: str = ""
    value: str = ""
    effect: str = ""


class _Condition(TypedDict, total=False):
    type: str
    status: str
    lastTransitionTime: Moment
    reason: str
    message: str


class _Info(TypedDict, total=False):
    osImage: str
    kernelVersion: str
    containerRuntimeVersion: str
    kubeletVersion: str


class _Handler(TypedDict, total=False):
    name: str


class NodeObject(Object):
    metadata: LabelledMetadata
    taints: tuple[_Taint, ...] = Field((), validation_alias=AliasPath("spec", "taints"))
    cordoned: bool = Field(False, validation_alias=AliasPath("spec", "unschedulable"))
    capacity: dict[str, str] | None = Field(None, validation_alias=AliasPath("status", "capacity"))
    allocatable: dict[str, str] | None = Field(None, validation_alias=AliasPath("status", "allocatable"))
    conditions: tuple[_Condition, ...] = Field((), validation_alias=AliasPath("status", "conditions"))
    info: _Info = Field(_Info(), validation_alias=AliasPath("status", "nodeInfo"))
    handlers: tuple[_Handler, ...] = Field((), validation_alias=AliasPath("status", "runtimeHandlers"))
    pod_cidr: str = Field("", validation_alias=AliasPath("spec", "podCIDR"))

    def value(self) -> Node:
        every = sorted(Taint(t.key, t.value, t.effect) for t in self.taints)
        taints = {each for each in every if each.effect in {"NoSchedule", "NoExecute"}}
        bare_cordon = self.cordoned and CORDON not in taints
        taints.update([CORDON] * bare_cordon)
        readiness = [condition for condition in self.conditions if condition.get("type") == "Ready"]
        allocatable = self.allocatable or {}
        reserved = {name: n for name, n in (self.capacity or {}).items() if n != allocatable.get(name, n)}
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
            conditions=tuple(map(_condition, filter(_is_bad, self.conditions)))[:_MOST_CONDITIONS],
            capacity=shared(tuple(amounts(reserved).items())),
            system=shared(self._system()),
            prefer_no_schedule=shared(tuple(each for each in every if each.effect == "PreferNoSchedule")),
        )

    def _system(self) -> NodeSystem:
        info, prefix = self.info, re.fullmatch(r"[\d.]+/([12]?\d|3[012])", self.pod_cidr)
        return NodeSystem(
            info.get("osImage", "")[:LONGEST_NAME],
            info.get("kernelVersion", "")[:LONGEST_NAME],
            info.get("containerRuntimeVersion", "")[:LONGEST_NAME],
            info.get("kubeletVersion", "")[:LONGEST_NAME],
            tuple(name[:LONGEST_NAME] for each in self.handlers[:20] if (name := each.get("name"))),
            1 << 32 - int(prefix[1]) if prefix else 0,
        )


def _is_bad(condition: _Condition) -> bool:
    name = condition.get("type", "")
    return bool(_BAD_IF_TRUE.search(name)) if condition.get("status") == "True" else name.endswith("Ready")


def _condition(written: _Condition) -> NodeCondition:
    """Without how long ago a check failed, which would make each heartbeat a change to the node."""
    message = _ELAPSED.sub("a while ago", redact(written.get("message", "")[:_LONGEST_MESSAGE]))
    names = written.get("type", ""), written.get("status", ""), written.get("reason", "")
    name, status, reason = (each[:LONGEST_NAME] for each in names)
    return shared_text(NodeCondition(name, status, reason, message))


class NodeUsageObject(Object):
    usage: dict[str, str] | None = None

    def value(self) -> dict[str, int]:
        return amounts(self.usage)
