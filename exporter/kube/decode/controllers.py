"""The controllers that create pods, and how many pods each is short of."""

from pydantic import AliasPath, Field

from exporter.kube.decode.annotations import annotation
from exporter.kube.decode.common import Condition, Object, OwnedMetadata
from exporter.kube.decode.limits import MOST_TERMS, at_most, check_names
from exporter.kube.decode.moments import check_moment
from exporter.model import overdue
from exporter.model.api import ApiModel
from exporter.model.controllers import PODS_OR_PERCENT, Strategy
from exporter.model.events import ControllerStatus, Creation
from exporter.model.references import Workload
from exporter.model.volcano import GROUP_ANNOTATION

_REVISION = annotation("deployment.kubernetes.io/revision")
_MAX_SURGE = AliasPath("updateStrategy", "rollingUpdate", "maxSurge")
_POD_GROUP = AliasPath("template", "metadata", "annotations", GROUP_ANNOTATION)
_OVERDUE_AFTER = AliasPath("template", "metadata", "annotations", overdue.ANNOTATION)
_JOB_ENDINGS = {"Complete", "Failed", "FailureTarget", "SuccessCriteriaMet"}


class _Spec(ApiModel):
    priority_class: str = Field("", validation_alias=AliasPath("template", "spec", "priorityClassName"))
    pod_labels: dict[str, str] = Field({}, validation_alias=AliasPath("template", "metadata", "labels"))
    overdue_after: str | None = Field(None, validation_alias=_OVERDUE_AFTER)
    pod_group: str = Field("", validation_alias=_POD_GROUP)
    replicas: int = 1
    pod_management_policy: str = ""
    max_surge: str = Field("0", validation_alias=_MAX_SURGE, pattern=PODS_OR_PERCENT)
    first_ordinal: int = Field(0, validation_alias=AliasPath("ordinals", "start"))
    parallelism: int = 1
    completions: int | None = None
    suspend: bool = False
    pod_replacement_policy: str = ""


class _Status(ApiModel):
    conditions: tuple[Condition, ...] = ()
    replicas: int = 0
    desired_number_scheduled: int = 0
    current_number_scheduled: int = 0
    updated_number_scheduled: int = 0
    active: int = 0
    succeeded: int = 0
    terminating: int = 0


class CreationObject(Object):
    """Of a pod in any phase, only who created it and when."""

    metadata: OwnedMetadata

    def value(self) -> Creation:
        metadata = self.metadata
        return Creation(metadata.namespace, metadata.name, metadata.owner(), metadata.creation_timestamp)


class ControllerObject(Object):
    kind: str
    metadata: OwnedMetadata
    spec: _Spec
    status: _Status
    revision: str = Field("", validation_alias=_REVISION)

    def value(self) -> ControllerStatus:
        holding = {
            condition.type: condition for condition in self.status.conditions if condition.status == "True"
        }
        failure = holding.get("ReplicaFailure")
        ordered = self.spec.pod_management_policy == "OrderedReady"
        ending = self.metadata.deletion_timestamp or holding.keys() & _JOB_ENDINGS
        missing = 0 if ending else max(0, self._shortfall())
        at_most(len(self.spec.pod_labels), MOST_TERMS, "labels")
        check_names([self.spec.priority_class])
        if failure:
            check_moment(failure.last_transition_time, self.metadata.creation_timestamp)
        return ControllerStatus(
            workload=self._workload(),
            missing=min(missing, 1) if ordered else missing,
            priority_class=self.spec.priority_class,
            next_pod=f"{self.metadata.name}-{self.spec.first_ordinal + self.status.replicas}"
            if ordered
            else "",
            failing_since=failure.last_transition_time if failure else None,
            revision=int(self.revision[:18]) if self.revision.isdecimal() else 0,
            pod_labels=tuple(self.spec.pod_labels.items()),
            overdue_after=overdue.overdue_after(self.spec.overdue_after),
            pod_group=self.spec.pod_group,
        )

    def _workload(self) -> Workload:
        owner = self.metadata.owner()
        if owner and (self.kind == "ReplicaSet" or owner.kind == "CronJob"):
            return Workload(owner.kind.lower(), owner.name)
        return Workload(self.kind.lower(), self.metadata.name)

    def _shortfall(self) -> int:
        spec, status = self.spec, self.status
        if self.kind == "DaemonSet":
            # With maxSurge, new pods are wanted beside the old ones, which already count as scheduled.
            desired, surge = status.desired_number_scheduled, Strategy(max_surge=spec.max_surge)
            surging = min(surge.surge(desired), desired - status.updated_number_scheduled)
            return max(desired - status.current_number_scheduled, surging)
        if self.kind != "Job":
            return spec.replicas - status.replicas
        if spec.suspend or (spec.completions is None and status.succeeded):
            return 0
        wanted = spec.parallelism
        if spec.completions is not None:
            wanted = min(wanted, spec.completions - status.succeeded)
        return wanted - status.active - (status.terminating if spec.pod_replacement_policy == "Failed" else 0)
