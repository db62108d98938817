"""The controllers and pods of a workload that is simulated."""

import re
from typing import Annotated

from pydantic import AliasChoices, AliasPath, Field

from exporter.kube.decode.annotations import ANNOTATIONS, Matching, annotation
from exporter.kube.decode.common import Object
from exporter.kube.decode.gitops import AppliedMetadata, tools_that_apply
from exporter.kube.decode.needs import RawNeeds, needs_of
from exporter.kube.decode.pod_infos import PodInfoObject
from exporter.kube.decode.pods import PodSpec
from exporter.kube.decode.specs import WrittenSpec, editable, programs_own
from exporter.kube.decode.storage import checked_claim_template
from exporter.model.api import AS_CLAIM_TEMPLATE, ApiModel, Compared, LabelSelector, ReadAs
from exporter.model.controllers import JOB_LABELS, PODS_OR_PERCENT, Controller, Member, PodTemplate, Strategy
from exporter.model.preferences import preferences_in
from exporter.model.references import Reference

_DIFFERS_BY_POD = {"nodeName", "hostname", "subdomain", "ephemeralContainers"}
_TOKEN_VOLUME = "kube-api-access-"
"""The ServiceAccount admission plugin gives this volume a new suffix in each pod."""
_APPARMOR = Matching(r"^container\.apparmor\.security\.beta\.kubernetes\.io/", values="unconfined")
_DELETION_COST = annotation("controller.kubernetes.io/pod-deletion-cost")
_VPA = re.compile(r"Pod resources updated by ([a-z0-9.-]{1,253}):")
_DAEMON_SET_GENERATION = annotation("deprecated.daemonset.template.generation")


class _Strategy(ApiModel):
    type: str = ""
    surge: str = Field("0", validation_alias=AliasPath("rollingUpdate", "maxSurge"), pattern=PODS_OR_PERCENT)
    unavailable: str = Field(
        "0", validation_alias=AliasPath("rollingUpdate", "maxUnavailable"), pattern=PODS_OR_PERCENT
    )
    partition: int | None = Field(None, validation_alias=AliasPath("rollingUpdate", "partition"))


class _Template(ApiModel):
    spec: WrittenSpec
    needs: RawNeeds = Field(validation_alias=AliasPath("spec"))
    typed: PodSpec = Field(validation_alias=AliasPath("spec"))
    labels: dict[str, str] = Field({}, validation_alias=AliasPath("metadata", "labels"))
    annotations: Annotated[dict[str, str], Compared] = Field({}, validation_alias=ANNOTATIONS)
    apparmor_profiles: Annotated[dict[str, str], _APPARMOR] = Field({}, validation_alias=ANNOTATIONS)

    def value(self) -> PodTemplate:
        needs_of(self.needs)  # Raises if the spec is past a limit.
        written = frozenset(
            pair for pair in self.labels.items() if pair[0] not in {"pod-template-hash", *JOB_LABELS}
        )
        return PodTemplate(
            editable(self.spec),
            tuple(self.labels.items()),
            hash((written, frozenset(self.annotations.items()), programs_own(self.spec))),
            tuple(self.apparmor_profiles.values()),
        )


class _PodCondition(ApiModel):
    type: str = ""


class _FailureRule(ApiModel):
    action: str = ""
    on_pod_conditions: tuple[_PodCondition, ...] | None = None


class _Spec(ApiModel):
    template: _Template
    selector: LabelSelector | None = None
    replicas: int = Field(1, validation_alias=AliasChoices("replicas", "parallelism"))
    strategy: _Strategy | None = Field(None, validation_alias=AliasChoices("strategy", "updateStrategy"))
    pod_management_policy: str = ""
    first_ordinal: int = Field(0, validation_alias=AliasPath("ordinals", "start"))
    volume_claim_templates: tuple[Annotated[object, AS_CLAIM_TEMPLATE], ...] = ()
    completions: int | None = None
    manual_selector: bool = False
    backoff_limit: int | None = None
    backoff_limit_per_index: int | None = None
    failure_rules: tuple[_FailureRule, ...] = Field(
        (), validation_alias=AliasPath("podFailurePolicy", "rules")
    )

    def limit_on_evictions(self) -> int | None:
        for rule in self.failure_rules:
            is_about_them = any(each.type == "DisruptionTarget" for each in rule.on_pod_conditions or ())
            if is_about_them and rule.action != "Count":
                return None if rule.action == "Ignore" else 0
        return 0 if self.backoff_limit_per_index == 0 else self.backoff_limit


class _PlainSelector(ApiModel):
    """A ReplicationController's."""

    match_labels: dict[str, str] | None = Field(None, validation_alias="selector")


class _Named(ApiModel):
    name: str = ""


class _Status(ApiModel):
    update_revision: str = ""
    current_revision: str = ""
    succeeded: int = 0
    failed: int = 0
    ready: int | None = None
    active: tuple[_Named, ...] | int = ()
    """A CronJob's is a list, and a Job's a count."""


_SPEC = AliasChoices(AliasPath("spec", "jobTemplate", "spec"), "spec")


class WorkloadObject(Object):
    metadata: AppliedMetadata
    spec: _Spec = Field(validation_alias=_SPEC)
    written: Annotated[dict[str, object], ReadAs(_PlainSelector)] = Field(validation_alias=_SPEC)
    paused: bool = Field(
        False, validation_alias=AliasChoices(AliasPath("spec", "paused"), AliasPath("spec", "suspend"))
    )
    concurrency_policy: str = Field("Allow", validation_alias=AliasPath("spec", "concurrencyPolicy"))
    template_generation: str = Field("", validation_alias=_DAEMON_SET_GENERATION)
    status: _Status | None = None

    def value(self, reference: Reference) -> Controller:
        metadata, spec, status = self.metadata, self.spec, self.status or _Status()
        strategy, template = spec.strategy or _Strategy(), spec.template.value()
        if reference.kind == "ReplicationController":
            labels = _PlainSelector.model_validate(self.written).match_labels
            spec.selector = LabelSelector.model_validate({"matchLabels": labels})
        return Controller(
            reference._replace(uid=metadata.uid),
            template,
            selector=spec.selector.value() if spec.selector else (),
            labels=tuple((metadata.labels or {}).items()),
            owner=metadata.owner(),
            managed_by=tools_that_apply(metadata),
            fields=tuple(self.written),
            version=metadata.resource_version,
            created=metadata.creation_timestamp,
            changed=metadata.changed(),
            replicas=spec.replicas,
            strategy=Strategy(strategy.type, strategy.surge, strategy.unavailable, strategy.partition),
            paused=self.paused,
            revision=status.update_revision or self.template_generation,
            current_revision=status.current_revision,
            ordered=spec.pod_management_policy == "OrderedReady",
            first_ordinal=spec.first_ordinal,
            claim_templates=tuple(map(checked_claim_template, spec.volume_claim_templates)),
            completions=spec.completions,
            active_pods=status.active if isinstance(status.active, int) else 0,
            succeeded=status.succeeded,
            failed=status.failed,
            ready=status.ready,
            manual_selector=spec.manual_selector,
            backoff_limit=spec.limit_on_evictions(),
            concurrency_policy=self.concurrency_policy,
            active=() if isinstance(status.active, int) else tuple(each.name for each in status.active),
        )


class _Run(ApiModel):
    state: dict[str, object] = Field({})
    last_state: dict[str, object] = Field({})

    waiting: str = Field("", validation_alias=AliasPath("state", "waiting", "reason"))

    def has_begun(self) -> bool:
        return bool(self.last_state or self.state.keys() - {"waiting"})


class MemberObject(PodInfoObject):
    written: WrittenSpec = Field(validation_alias=AliasPath("spec"))
    generation: int = Field(0, validation_alias=AliasPath("metadata", "generation"))
    deletion_cost: str = Field("", validation_alias=_DELETION_COST)
    runs: tuple[_Run, ...] = Field((), validation_alias=AliasPath("status", "containerStatuses"))
    init_runs: tuple[_Run, ...] = Field((), validation_alias=AliasPath("status", "initContainerStatuses"))
    finalizers: tuple[str, ...] = Field((), validation_alias=AliasPath("metadata", "finalizers"))
    vpa_updates: str = Field("", validation_alias=annotation("vpaUpdates"))

    def member(self) -> Member | None:
        return None if self.ended else self.in_any_phase()

    def in_any_phase(self) -> Member:
        metadata, owner = self.metadata, self.metadata.owner()
        ready = [each for each in self.status.conditions if (each.type, each.status) == ("Ready", "True")]
        spec = {name: value for name, value in self.written.items() if name not in _DIFFERS_BY_POD}
        spec["volumes"] = [v for v in spec.get("volumes", ()) if not str(v["name"]).startswith(_TOKEN_VOLUME)]
        written = editable(spec)
        return Member(
            self.info(self.spec.node_name)._replace(preferences=preferences_in(written)),
            written,
            owner=(owner.kind, owner.name) if owner else None,
            # A DaemonSet does not say which hash is its template's, but it does say which generation.
            revision=(metadata.labels or {}).get("pod-template-generation") or metadata.revision(owner),
            created=metadata.creation_timestamp,
            started=self.status.phase != "Pending" or any(map(_Run.has_begun, (*self.runs, *self.init_runs))),
            crashes=any(each.waiting == "CrashLoopBackOff" for each in self.runs),
            ready=bool(ready),
            ready_since=ready[0].last_transition_time if ready else 0,
            deletion_cost=int(self.deletion_cost) if re.fullmatch(r"-?\d{1,10}", self.deletion_cost) else 0,
            nominated_node=self.status.nominated_node_name,
            # Pods have had a generation since 1.33, the release from which they can be resized.
            resizable=bool(self.generation),
            vertical_autoscaler=found[1] if (found := _VPA.match(self.vpa_updates)) else "",
            finalizers=tuple(each for each in self.finalizers if each != "batch.kubernetes.io/job-tracking"),
        )
