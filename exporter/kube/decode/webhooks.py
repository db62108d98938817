"""Admission webhooks and policies, decoded only far enough to tell what they match."""

from collections.abc import Mapping
from itertools import chain
from typing import ClassVar

from pydantic import AliasPath, Field

from exporter.kube.decode.common import FullMetadata, Object
from exporter.model.api import ApiModel, LabelSelector
from exporter.model.policies import AdmissionRule, Webhook


class _Rule(ApiModel):
    api_groups: tuple[str, ...] = ()
    operations: tuple[str, ...] = ()
    resources: tuple[str, ...] = ()


class _Match(ApiModel):
    name: str = ""
    rules: tuple[_Rule, ...] = ()
    resource_rules: tuple[_Rule, ...] = ()
    namespace_selector: LabelSelector | None = None
    object_selector: LabelSelector | None = None

    def value(self, name: str, metadata: FullMetadata, *, mutates: bool = False) -> Webhook:
        namespaces, objects = (
            s.value() if s else () for s in (self.namespace_selector, self.object_selector)
        )
        written = (*self.rules, *self.resource_rules)
        rules = tuple(AdmissionRule(each.api_groups, each.resources, each.operations) for each in written)
        return Webhook(name, mutates, namespaces, objects, metadata.changed(), metadata.name, rules)


class ValidatingObject(Object):
    mutates: ClassVar[bool] = False

    metadata: FullMetadata
    webhooks: tuple[_Match, ...] | None = None

    def value(self) -> list[Webhook]:
        return [
            each.value(f"webhook {each.name}", self.metadata, mutates=self.mutates)
            for each in self.webhooks or ()
        ]


class MutatingObject(ValidatingObject):
    mutates = True


class AdmissionPolicyObject(Object):
    metadata: FullMetadata
    match: _Match | None = Field(None, validation_alias=AliasPath("spec", "matchConstraints"))

    def value(self) -> Webhook | None:
        if not self.match:
            return None
        return self.match.value(f"ValidatingAdmissionPolicy {self.metadata.name}", self.metadata)


class PolicyBindingObject(Object):
    metadata: FullMetadata
    policy: str = Field("", validation_alias=AliasPath("spec", "policyName"))
    actions: tuple[str, ...] = Field((), validation_alias=AliasPath("spec", "validationActions"))
    match: _Match | None = Field(None, validation_alias=AliasPath("spec", "matchResources"))

    def value(self) -> Webhook | None:
        """The result is named after the binding's policy."""
        return (self.match or _Match()).value(self.policy, self.metadata) if "Deny" in self.actions else None


def webhooks_in(
    mutating: Mapping[str, list[Webhook]],
    validating: Mapping[str, list[Webhook]],
    policies: Mapping[str, Webhook],
    bindings: Mapping[str, Webhook],
) -> list[Webhook]:
    return [
        *chain(*mutating.values(), *validating.values()),
        *(_bound(policies[each.name], each) for each in bindings.values() if each.name in policies),
    ]


def _bound(policy: Webhook, binding: Webhook) -> Webhook:
    return policy._replace(
        namespaces=policy.namespaces + binding.namespaces,
        objects=policy.objects + binding.objects,
        changed=max(policy.changed, binding.changed),
    )
