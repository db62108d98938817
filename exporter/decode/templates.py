"""The controllers whose templates a fix may change."""

import math
from collections.abc import Callable
from typing import Any

from pydantic import AliasChoices, AliasPath, Field
from pydantic_core import to_json

from exporter.decode.common import LabelSelector, Object, OwnedMetadata, Wire
from exporter.decode.needs import RawNeeds, needs_of
from exporter.decode.pods import PodSpec
from exporter.quantities import parse_quantity
from exporter.values import ClaimTemplate, Reference, Template


class _Strategy(Wire):
    type: str = ""
    surge: str = Field("0", validation_alias=AliasPath("rollingUpdate", "maxSurge"))
    unavailable: str = Field("0", validation_alias=AliasPath("rollingUpdate", "maxUnavailable"))
    partition: int = Field(0, validation_alias=AliasPath("rollingUpdate", "partition"))


class _ClaimTemplate(Wire):
    name: str = Field("", validation_alias=AliasPath("metadata", "name"))
    storage_class: str = Field("", validation_alias=AliasPath("spec", "storageClassName"))
    size: str = Field("0", validation_alias=AliasPath("spec", "resources", "requests", "storage"))


class _Spec(Wire):
    pod: dict[str, Any] = Field(validation_alias=AliasPath("template", "spec"))
    needs: RawNeeds = Field(validation_alias=AliasPath("template", "spec"))
    labels: dict[str, str] = Field({}, validation_alias=AliasPath("template", "metadata", "labels"))
    annotations: dict[str, str] = Field({}, validation_alias=AliasPath("template", "metadata", "annotations"))
    selector: LabelSelector | None = None
    replicas: int = Field(1, validation_alias=AliasChoices("replicas", "parallelism"))
    strategy: _Strategy | None = Field(None, validation_alias=AliasChoices("strategy", "updateStrategy"))
    paused: bool = False
    pod_management_policy: str = ""
    first_ordinal: int = Field(0, validation_alias=AliasPath("ordinals", "start"))
    volume_claim_templates: tuple[_ClaimTemplate, ...] = ()


class TemplateObject(Object):
    api_version: str = ""
    kind: str = ""
    metadata: OwnedMetadata
    spec: _Spec = Field(validation_alias=AliasChoices(AliasPath("spec", "jobTemplate", "spec"), "spec"))
    revision: str = Field("", validation_alias=AliasPath("status", "updateRevision"))

    def value(self) -> Template:
        metadata, spec, strategy = self.metadata, self.spec, self.spec.strategy or _Strategy()
        surge = _pods(strategy.surge, spec.replicas, math.ceil)
        controlled = any(owner.get("controller") for owner in metadata.owner_references)
        written = (pair for pair in spec.labels.items() if pair[0] != "pod-template-hash")
        needs_of(spec.needs)  # For its limits.
        return Template(
            Reference(self.api_version, self.kind, metadata.namespace, metadata.name, metadata.uid),
            to_json(spec.pod),
            labels=tuple(spec.labels.items()),
            marks=hash((frozenset(written), frozenset(spec.annotations.items()))),
            claims=tuple(
                each["claim"] for each in PodSpec.model_validate(spec.pod).volumes if "claim" in each
            ),
            selector=spec.selector.value() if spec.selector else (),
            owner=metadata.owner() if controlled else None,
            version=metadata.resource_version,
            replicas=spec.replicas,
            strategy=strategy.type,
            surge=surge,
            unavailable=_pods(strategy.unavailable, spec.replicas, math.floor) or int(not surge),
            paused=spec.paused,
            one_at_a_time=spec.pod_management_policy == "OrderedReady",
            partition=strategy.partition,
            first_ordinal=spec.first_ordinal,
            revision=self.revision,
            claim_templates=tuple(
                ClaimTemplate(each.name, each.storage_class, parse_quantity(each.size))
                for each in spec.volume_claim_templates
            ),
        )


def _pods(written: str, replicas: int, rounded: Callable[[float], int]) -> int:
    return rounded(int(written[:-1]) * replicas / 100) if written.endswith("%") else int(written)
