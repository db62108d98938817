"""Karpenter's kinds, in karpenter.sh/v1 and v1beta1."""

from collections.abc import Iterable

from pydantic import AliasPath, Field

from exporter.kube.decode.common import Condition, LabelledMetadata, Object, shared, shared_text
from exporter.kube.decode.gitops import AppliedMetadata, tools_that_apply
from exporter.kube.decode.limits import LONGEST_NAME, MOST_TERMS, at_most, check_names, check_terms
from exporter.kube.decode.redaction import redact
from exporter.model.api import ApiModel, Expression, equalities
from exporter.model.node_pools import (
    INSTANCE_TYPE,
    NODE_POOL,
    InstanceType,
    Launch,
    NodeClaim,
    NodeClass,
    NodePool,
)
from exporter.model.nodes import NodeCondition, Taint
from exporter.model.quantities import AmountPairs, amounts

_LONGEST_MESSAGE, _MOST_CONDITIONS = 2000, 8
_SET_UP_WITHIN = 30
"""Seconds in which Karpenter gives a new pool its first conditions."""
_NOT_YET_TRIED = "AwaitingReconciliation"


class _Requirement(Expression):
    min_values: int | None = None


class _Taint(ApiModel):
    key: str = ""
    value: str = ""
    effect: str = "NoSchedule"


class _ClassReference(ApiModel):
    group: str = ""
    kind: str = ""
    name: str = ""


class _Template(ApiModel):
    labels: dict[str, str] | None = Field(None, validation_alias=AliasPath("metadata", "labels"))
    requirements: tuple[_Requirement, ...] | None = Field(
        None, validation_alias=AliasPath("spec", "requirements")
    )
    taints: tuple[_Taint, ...] | None = Field(None, validation_alias=AliasPath("spec", "taints"))
    node_class: _ClassReference | None = Field(None, validation_alias=AliasPath("spec", "nodeClassRef"))


class NodeClassObject(Object):
    conditions: tuple[Condition, ...] | None = Field(None, validation_alias=AliasPath("status", "conditions"))

    def value(self) -> NodeClass:
        """Its Ready condition only names the others, so it counts only where it is alone."""
        failing = [each for each in self.conditions or () if each.status == "False"]
        telling = [each for each in failing if each.type != "Ready"] or failing
        return NodeClass(tuple(map(_condition, telling[:_MOST_CONDITIONS])))


class NodePoolObject(Object):
    metadata: AppliedMetadata
    template: _Template | None = Field(None, validation_alias=AliasPath("spec", "template"))
    limits: dict[str, str] | None = Field(None, validation_alias=AliasPath("spec", "limits"))
    weight: int | None = Field(None, validation_alias=AliasPath("spec", "weight"))
    replicas: int | None = Field(None, validation_alias=AliasPath("spec", "replicas"))
    used: dict[str, str] | None = Field(None, validation_alias=AliasPath("status", "resources"))
    conditions: tuple[Condition, ...] | None = Field(None, validation_alias=AliasPath("status", "conditions"))

    def value(self) -> NodePool:
        metadata, template, limits = self.metadata, self.template or _Template(), amounts(self.limits)
        written, reference = template.requirements or (), template.node_class or _ClassReference()
        labels = (template.labels or {}) | {NODE_POOL: metadata.name}
        if reference.group and reference.kind:
            labels[f"{reference.group}/{reference.kind.lower()}"] = reference.name
        requirements = (*equalities(labels), *(each.value() for each in written))
        # Unlike the scheduler, Karpenter is strict about PreferNoSchedule, but only on its first try.
        taints = [Taint(t.key, t.value, t.effect) for t in template.taints or () if "Prefer" not in t.effect]
        check_terms([requirements], len(taints) + len(limits))
        check_names([*limits, reference.kind, reference.name, *(word for each in taints for word in each)])
        conditions = {each.type: each for each in self.conditions or ()}
        registration = conditions.pop("NodeRegistrationHealthy", None)
        moments = [metadata.changed(), *(each.last_transition_time for each in conditions.values())]
        if (
            registration and registration.status == "Unknown"
        ):  # Karpenter resets it when pool or class change.
            moments.append(registration.last_transition_time)
        used = amounts(self.used)
        return NodePool(
            metadata.name,
            requirements,
            tuple((each.key, each.min_values) for each in written if each.min_values),
            tuple(sorted(taints)),
            tuple(sorted(limits.items())),
            tuple((name, used[name]) for name in sorted(limits) if name in used) if used else None,
            self.weight or 0,
            self.replicas,
            (reference.kind, reference.name),
            _why_not_ready(conditions),
            _condition(registration) if registration and registration.status == "False" else None,
            bool(metadata.deletion_timestamp),
            metadata.creation_timestamp,
            max(moments) if max(moments) > metadata.creation_timestamp + _SET_UP_WITHIN else 0,
            tools_that_apply(metadata),
            bool(used or self.conditions),
        )


def _why_not_ready(conditions: dict[str, Condition]) -> NodeCondition | None:
    """Ready only names the condition that fails. Before 1.0, a pool may have no conditions."""
    ordered = filter(None, map(conditions.get, ("NodeClassReady", "ValidationSucceeded", "Ready")))
    unmet = sorted((each for each in ordered if each.status != "True"), key=lambda c: c.status != "False")
    return _condition(unmet[0]) if unmet else None


class NodeClaimObject(Object):
    metadata: LabelledMetadata
    capacity: dict[str, str] | None = Field(None, validation_alias=AliasPath("status", "capacity"))
    allocatable: dict[str, str] | None = Field(None, validation_alias=AliasPath("status", "allocatable"))
    conditions: tuple[Condition, ...] | None = Field(None, validation_alias=AliasPath("status", "conditions"))

    def value(self) -> NodeClaim | None:
        labels = self.metadata.labels or {}
        if not (pool := labels.get(NODE_POOL)):
            return None
        at_most(len(labels) + len(self.capacity or ()) + len(self.allocatable or ()), MOST_TERMS, "labels")
        check_names([*labels, *labels.values(), *(self.capacity or ()), *(self.allocatable or ())])
        instance_type = None
        if allocatable := amounts(self.allocatable):
            capacity = amounts(self.capacity)
            capacity |= {name: max(amount, capacity.get(name, 0)) for name, amount in allocatable.items()}
            name = labels.get(INSTANCE_TYPE, "")
            instance_type = shared(InstanceType(name, _pairs(capacity.items()), _pairs(allocatable.items())))
        launch = None if self.metadata.deletion_timestamp else self._launch(labels)
        claim = NodeClaim(shared(pool), instance_type, launch)
        return claim if launch else shared(claim)

    def _launch(self, labels: dict[str, str]) -> Launch | None:
        conditions = {each.type: each for each in self.conditions or ()}
        stages = ["Launched", "Registered", "Initialized"]
        met = {name for name, each in conditions.items() if each.status == "True"}
        if met & {"Initialized", "Ready"}:
            return None
        left = [name for name in stages[2 * ("Registered" in met) :] if name not in met]
        awaits = next(filter(None, map(conditions.get, left)), Condition(type=left[0], status="Unknown"))
        since = min(filter(None, (self.metadata.creation_timestamp, awaits.last_transition_time)), default=0)
        pairs = tuple(shared(pair) for pair in sorted(labels.items()))
        return Launch(self.metadata.name, since, _condition(awaits), shared(pairs))


def _pairs(pairs: Iterable[tuple[str, int]]) -> AmountPairs:
    return tuple(sorted(pair for pair in pairs if pair[1] > 0))


def _condition(written: Condition) -> NodeCondition:
    name, status, reason = (each[:LONGEST_NAME] for each in (written.type, written.status, written.reason))
    if reason == _NOT_YET_TRIED:
        return shared(NodeCondition(name, status))
    return shared_text(NodeCondition(name, status, reason, redact(written.message[:_LONGEST_MESSAGE])))
