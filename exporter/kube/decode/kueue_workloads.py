"""Kueue's Workloads, in v1beta1 and v1beta2."""

from collections import Counter
from typing import Annotated, Any, cast

from pydantic import AliasChoices, AliasPath, Field

from exporter.kube.decode.annotations import annotation
from exporter.kube.decode.common import Condition, Moment, Object, OwnedMetadata, shared, shared_text
from exporter.kube.decode.limits import MOST_TERMS, at_most, check_names, check_text
from exporter.kube.decode.moments import check_moment
from exporter.kube.decode.needs import RawNeeds, needs_of
from exporter.kube.decode.redaction import redact
from exporter.model import overdue
from exporter.model.api import ApiModel
from exporter.model.kueue import PREFIX, Admission, AdmissionCheck, KueueWorkload, PodSet, Waiting
from exporter.model.parse_needs import AS_NEEDS
from exporter.model.quantities import AmountPairs, amounts, is_extended
from exporter.model.queues import QueuedJob
from exporter.model.references import Reference, Workload
from exporter.model.taints import without_taint_values
from exporter.model.volcano import GROUP_ANNOTATION

_MOST_POD_SETS, _MOST_OWNERS, _LONGEST_MESSAGE = 32, 20_000, 4096
_MAKE_PODS_FIRST = {"Pod", "StatefulSet", "LeaderWorkerSet"}
"""Kueue gates these owners' pods, where it would suspend a job."""
_SENT_TO_BACK = {"PodsReadyTimeout", "AdmissionCheck"}
_GIVEN_UP = {"DeactivatedDueToAdmissionCheck", "DeactivatedDueToRequeuingLimitExceeded"}
"""Kueue also deactivates a job that has run for too long, which waits for nothing."""
_SECTIONS = {"containers", "initContainers"}
_CLASS = AliasChoices(AliasPath("spec", "priorityClassRef", "name"), AliasPath("spec", "priorityClassName"))
_OVERDUE_AFTER = AliasPath("template", "metadata", "annotations", overdue.ANNOTATION)
_POD_GROUP = AliasPath("template", "metadata", "annotations", GROUP_ANNOTATION)


class _PodSet(ApiModel):
    name: str = "main"
    count: int = Field(1, lt=1 << 31)
    min_count: int | None = None
    spec: Annotated[RawNeeds, AS_NEEDS] = Field(RawNeeds(), validation_alias=AliasPath("template", "spec"))
    priority_class: str = Field("", validation_alias=AliasPath("template", "spec", "priorityClassName"))
    labels: dict[str, str] | None = Field(None, validation_alias=AliasPath("template", "metadata", "labels"))
    overdue_after: str | None = Field(None, validation_alias=_OVERDUE_AFTER)
    pod_group: str = Field("", validation_alias=_POD_GROUP)

    def value(self, finished: int, counted: dict[str, str] | None) -> PodSet:
        pods = max(0, self.count - max(0, finished))
        written, needs = dict(needs_of(self.spec).requests), needs_of(_limits_as_requests(self.spec))
        from_limits = (name for name, n in needs.requests if n != written.get(name) and not is_extended(name))
        at_most(len(counted or ()), MOST_TERMS, "requests")
        check_names([self.name, *(counted or ())])
        charged = None if counted is None else tuple(pair for pair in amounts(counted).items() if pair[1] > 0)
        least = min(pods, max(1, self.min_count or pods))
        return PodSet(self.name, pods, least, needs, tuple(from_limits), charged)


def _limits_as_requests(spec: RawNeeds) -> RawNeeds:
    """The API server does this for a pod, but not for a template. `needs_of` has checked the types."""

    def filled(owner: Any) -> Any:
        resources = owner.get("resources")
        if not isinstance(resources, dict) or not resources.get("limits"):
            return owner
        requests = resources["limits"] | (resources.get("requests") or {})
        return owner | {"resources": resources | {"requests": requests}}

    sections = {name: list(map(filled, cast("Any", spec)[name])) for name in spec.keys() & _SECTIONS}
    return cast("RawNeeds", filled(spec) | sections)


class _Condition(Condition):
    observed_generation: int = 0


class _Entry(ApiModel):
    """An item of one of the status's lists."""

    name: str = "main"
    count: int = 0
    resources: dict[str, str] | None = None
    state: str = "Pending"
    message: str = ""
    flavors: dict[str, str] | None = None
    pod_set_updates: tuple[ApiModel, ...] = ()


class _Status(ApiModel):
    conditions: tuple[_Condition, ...] = ()
    cluster_queue: str | None = Field(None, validation_alias=AliasPath("admission", "clusterQueue"))
    assigned: tuple[_Entry, ...] = Field((), validation_alias=AliasPath("admission", "podSetAssignments"))
    admission_checks: tuple[_Entry, ...] = ()
    reclaimable_pods: tuple[_Entry, ...] = ()
    resource_requests: tuple[_Entry, ...] = ()
    requeue_at: Moment = Field(0, validation_alias=AliasPath("requeueState", "requeueAt"))
    requeues: int | None = Field(None, validation_alias=AliasPath("requeueState", "count"))


class _Manager(ApiModel):
    manager: str = ""
    subresource: str = ""
    time: Moment = 0


class _Metadata(OwnedMetadata):
    generation: int = 0
    managed_fields: tuple[_Manager, ...] = ()


class KueueWorkloadObject(Object):
    metadata: _Metadata
    queue: str = Field("", validation_alias=AliasPath("spec", "queueName"))
    active: bool | None = Field(None, validation_alias=AliasPath("spec", "active"))
    priority: int | None = Field(None, validation_alias=AliasPath("spec", "priority"))
    priority_class: str = Field("", validation_alias=_CLASS)
    pod_sets: tuple[_PodSet, ...] = Field((), validation_alias=AliasPath("spec", "podSets"))
    is_group: str = Field("", validation_alias=annotation(f"{PREFIX}is-group-workload"))
    replaces: str = Field("", validation_alias=annotation(f"{PREFIX}workload-slice-replacement-for"))
    status: _Status | None = None

    def value(self) -> KueueWorkload | None:
        """`None` if it neither waits nor runs."""
        metadata, status = self.metadata, self.status or _Status()
        said = {each.type: each for each in status.conditions}
        reserved = said.get("QuotaReserved")
        is_inactive, is_on_hold = self.active is False, reserved and reserved.reason == "OnHold"
        is_set_aside = is_on_hold or (is_inactive and not _was_given_up(said))
        if metadata.deletion_timestamp or is_set_aside or _when(said, "Finished", "True") is not None:
            return None
        self._check(status)
        # A Workload keeps the verdict on its old spec until its turn comes again.
        written = self._written()
        is_stale = bool(written and reserved and 0 < reserved.observed_generation < metadata.generation)
        finished = {each.name: each.count for each in status.reclaimable_pods}
        counted = {} if is_stale else {each.name: each.resources or {} for each in status.resource_requests}
        pod_sets = tuple(
            each.value(finished.get(each.name, 0), counted.get(each.name)) for each in self.pod_sets
        )
        waiting, since = _waiting(status, said, is_stale=is_stale, is_inactive=is_inactive), self._since(said)
        admitted = 0 if waiting else _when(said, "Admitted", "True") or since
        job = self._job(pod_sets, admitted)
        admission = None if waiting else _admission(status, pod_sets)
        return KueueWorkload(job, shared(pod_sets), waiting, admission, since, written, self.priority or 0)

    def _check(self, status: _Status) -> None:
        metadata, checks = self.metadata, status.admission_checks
        labels = [text for each in self.pod_sets for pair in (each.labels or {}).items() for text in pair]
        at_most(len(self.pod_sets), _MOST_POD_SETS, "pod sets")
        at_most(len(metadata.owner_references), _MOST_OWNERS, "owners")
        at_most(len(labels) // 2 + len(checks), MOST_TERMS, "labels and admission checks")
        check_text(sum(min(len(each.message), _LONGEST_MESSAGE) for each in checks))
        check_names([self.queue, status.cluster_queue or "", *labels])
        check_names(text for each in self.pod_sets for text in (each.priority_class, each.pod_group))
        check_names(each.get("uid", "") for each in metadata.owner_references)
        check_names(text for each in checks for text in (each.name, each.state))
        for each in status.conditions:
            check_moment(each.last_transition_time, metadata.creation_timestamp)

    def _written(self) -> float:
        """A condition's own time stays as it is when only its message changes."""
        managers = (each for each in self.metadata.managed_fields if each.subresource == "status")
        return max(
            (each.time for each in managers if each.manager in {"kueue-admission", "kueue"}), default=0
        )

    def _since(self, said: dict[str, _Condition]) -> float:
        created, refused = self.metadata.creation_timestamp, _when(said, "QuotaReserved", "False")
        began = min(filter(None, (created, refused)), default=0)
        if "Evicted" not in said and "Requeued" not in said:
            return began
        requeued = said.get("Requeued")
        resumed = requeued.last_transition_time if requeued and requeued.reason == "Reactivated" else 0
        ended = refused, _when(said, "Evicted", "True"), _when(said, "Admitted", "False"), resumed
        return max([began, *filter(None, ended)])

    def _job(self, pod_sets: tuple[PodSet, ...], admitted: float) -> QueuedJob:
        metadata, namespace, owner = self.metadata, shared(self.metadata.namespace), self.metadata.owner()
        if owner:
            owner = Reference(shared(owner.api_version), shared(owner.kind), namespace, owner.name, owner.uid)
        kinds = {each.get("kind") for each in metadata.owner_references}
        has_its_pods = self.is_group == "true" or self.replaces or kinds & _MAKE_PODS_FIRST
        templates = self.pod_sets
        priority_class = next((each.priority_class for each in templates if each.priority_class), "")
        overdue_after = next(
            (each.overdue_after for each in templates if each.overdue_after is not None), None
        )
        labels = (templates[0].labels or {}) if templates and not admitted else {}
        return QueuedJob(
            Reference("kueue.x-k8s.io/v1beta2", "Workload", namespace, metadata.name),
            Workload(shared(owner.kind.lower()), owner.name)
            if owner
            else Workload("workload", metadata.name),
            metadata.creation_timestamp,
            shared(self.queue),
            pods=0 if has_its_pods else sum(each.pods for each in pod_sets),
            requests=shared(_total(pod_sets)),
            owner=owner,
            owner_uids=tuple(filter(None, (each.get("uid") for each in metadata.owner_references))),
            admitted=admitted,
            priority_class=shared(priority_class),
            priority=(self.priority or 0) if priority_class and priority_class == self.priority_class else 0,
            labels=shared(tuple(shared((shared(key), value)) for key, value in labels.items())),
            overdue_after=overdue.overdue_after(overdue_after),
            pod_group=next((each.pod_group for each in templates if each.pod_group), ""),
        )


def _when(said: dict[str, _Condition], kind: str, status: str) -> float | None:
    """Since when the condition has had that status, if it has. Zero if it does not say."""
    found = said.get(kind)
    return found.last_transition_time if found and found.status == status else None


def _was_given_up(said: dict[str, _Condition]) -> bool:
    """An eviction stays on record after a person has put the Workload back in its queue."""
    evicted = said.get("Evicted")
    if not evicted or evicted.status != "True" or _when(said, "Requeued", "True") is not None:
        return False
    return evicted.reason in _GIVEN_UP


def _total(pod_sets: tuple[PodSet, ...]) -> AmountPairs:
    """With what only Kueue's count has, such as a LimitRange's defaults and DRA's devices."""
    total = Counter[str]()
    for each in pod_sets:
        total.update(dict(each.counted or ()) | {name: n * each.pods for name, n in each.needs.requests})
    return tuple(sorted((+total).items()))


def _admission(status: _Status, pod_sets: tuple[PodSet, ...]) -> Admission:
    flavors = {name for each in status.assigned for name in (each.flavors or {}).values()}
    at_most(len(flavors), MOST_TERMS, "flavors")
    check_names(flavors)
    given = {each.name: each.count for each in status.assigned}
    is_partial = any(0 < given.get(each.name, 0) < each.pods for each in pod_sets)
    is_updated = any(each.pod_set_updates for each in status.admission_checks)
    return shared(Admission(tuple(sorted(flavors)), is_partial or is_updated))


def _waiting(
    status: _Status, said: dict[str, _Condition], *, is_stale: bool, is_inactive: bool
) -> Waiting | None:
    quota, admitted, evicted = (said.get(kind) for kind in ("QuotaReserved", "Admitted", "Evicted"))
    has_quota = quota.status == "True" if quota else status.cluster_queue is not None
    checks = [each for each in status.admission_checks if each.state != "Ready"]
    if admitted.status == "True" if admitted else has_quota and not checks:
        return None
    why = admitted if has_quota else None if is_stale else quota
    if evicted and evicted.status != "True":
        evicted = None
    waiting = Waiting(
        _text(why.message) if why else "",
        reserved_in=(status.cluster_queue or "") if has_quota else None,
        # A check does not begin before the quota is reserved.
        checks=tuple(
            AdmissionCheck(each.name, each.state, _text(each.message))
            for each in checks
            if has_quota or each.state != "Pending"
        ),
        eviction=_text(evicted.message) if evicted else "",
        requeue_at=status.requeue_at if _when(said, "Requeued", "True") is None else 0,
        sent_to_back=bool(evicted and evicted.reason in _SENT_TO_BACK),
        timeouts=max(1, status.requeues or 0) if evicted and evicted.reason == "PodsReadyTimeout" else 0,
        is_deactivated=is_inactive,
    )
    return shared_text(waiting)


def _text(message: str) -> str:
    return message and without_taint_values(redact(message[:_LONGEST_MESSAGE]))
