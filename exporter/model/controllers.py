"""A workload's controllers and pods."""

import json
import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

from exporter.model.pods import PodInfo
from exporter.model.references import Reference, Workload
from exporter.model.selectors import LabelPairs, Term
from exporter.model.storage import ClaimTemplate

Key = tuple[str, str]
"""A controller's kind and name."""

BUILT_IN_WORKLOADS = {
    "deployment",
    "statefulset",
    "daemonset",
    "replicaset",
    "replicationcontroller",
    "cronjob",
    "job",
}
"""As the `workload_type` label spells them."""

JOB_LABELS = tuple(
    f"{p}{key}" for p in ("", "batch.kubernetes.io/") for key in ("controller-uid", "job-name")
)
"""The API server adds them to a Job's template."""

PODS_OR_PERCENT = r"^\d{1,10}%?$"
"""The form of maxSurge and maxUnavailable."""


class PodTemplate(NamedTuple):
    spec: bytes
    """As JSON, without the fields that hold a program's own settings, such as its variables."""
    labels: LabelPairs = ()
    rest: int = 0
    """A hash of the fields left out of `spec`, the labels and the annotations. It tells templates apart."""
    apparmor_profiles: tuple[str, ...] = ()
    """From its annotations."""


class Strategy(NamedTuple):
    type: str = ""
    max_surge: str = "0"
    max_unavailable: str = "0"
    """Each is a number of pods, or a percentage."""
    partition: int | None = None
    """`None` where there is no `rollingUpdate`, which a StatefulSet does not treat as zero."""

    def surge(self, replicas: int) -> int:
        return pods_in(self.max_surge, replicas, math.ceil)

    def unavailable(self, replicas: int, rounded: Callable[[float], int] = math.floor) -> int:
        return pods_in(self.max_unavailable, replicas, rounded) or int(not self.surge(replicas))


def pods_in(written: str, replicas: int, rounded: Callable[[float], int]) -> int:
    return rounded(int(written[:-1]) * replicas / 100) if written.endswith("%") else int(written)


class Controller(NamedTuple):
    """One of Kubernetes' own workload controllers. A CronJob has the fields of its Jobs."""

    reference: Reference
    template: PodTemplate
    selector: Term = ()
    labels: LabelPairs = ()
    owner: Reference | None = None
    managed_by: tuple[str, ...] = ()
    """The GitOps tools and package managers that apply it."""
    fields: tuple[str, ...] = ()
    """The names of the fields that its spec sets."""
    version: str = ""
    created: float = 0
    changed: float = 0
    replicas: int = 1
    """For a Job, its parallelism."""
    strategy: Strategy = Strategy()
    paused: bool = False
    """For a Job or CronJob, suspended."""
    revision: str = ""
    """The revision label that a StatefulSet or DaemonSet gives the pods of this template."""

    # StatefulSet
    current_revision: str = ""
    ordered: bool = False
    first_ordinal: int = 0
    claim_templates: tuple[ClaimTemplate, ...] = ()

    # Job
    completions: int | None = None
    active_pods: int = 0
    succeeded: int = 0
    failed: int = 0
    ready: int | None = None
    manual_selector: bool = False
    backoff_limit: int | None = None
    """`None` if an evicted pod does not count against it."""

    # CronJob
    concurrency_policy: str = "Allow"
    active: tuple[str, ...] = ()
    """The unfinished Jobs that its schedule has started."""

    @property
    def kind(self) -> str:
        return self.reference.kind

    @property
    def name(self) -> str:
        return self.reference.name

    @property
    def key(self) -> Key:
        return self.kind, self.name


class Member(NamedTuple):
    """One of the workload's own pods, in the simulation."""

    pod: PodInfo
    spec: bytes
    """In the form of `PodTemplate.spec`."""
    owner: Key | None = None
    revision: str = ""
    created: float = 0
    started: bool = False
    """One of its containers has run."""
    crashes: bool = False
    ready: bool = False
    ready_since: float = 0
    deletion_cost: int = 0
    nominated_node: str = ""
    resizable: bool = False
    vertical_autoscaler: str = ""
    """The VerticalPodAutoscaler that set its requests."""
    finalizers: tuple[str, ...] = ()
    """Without the Job controller's, which never keeps a pod for long."""

    @property
    def name(self) -> str:
        return self.pod.name

    @property
    def serves(self) -> bool:
        return self.ready and not self.pod.terminating

    @property
    def is_unscheduled(self) -> bool:
        return not (self.pod.node or self.pod.terminating)


class WorkloadObjects(NamedTuple):
    top: Controller | None
    """The highest of its controllers that is one of Kubernetes' own and could be read."""
    controllers: dict[Key, Controller]
    """`top`, and the ReplicaSets or Jobs below it that have pods or whose pods are refused."""
    members: list[Member]

    @property
    def has_claims(self) -> bool:
        top = self.top
        written = top is not None and (bool(top.claim_templates) or b"Claim" in top.template.spec)
        return written or any(each.pod.claims for each in self.members)

    @property
    def has_device_claims(self) -> bool:
        """A webhook may have added them to its pods."""
        written = any(b'"resourceClaims"' in each.template.spec for each in self.controllers.values())
        return written or any(each.pod.device_claims for each in self.members)

    def made_since(self, pods: Iterable[PodInfo]) -> list[PodInfo]:
        """Those of the pods that its controllers made after `members` were read."""
        if not (self.top and self.members):
            return []
        namespace, workload = self.top.reference.namespace, Workload(self.top.kind.lower(), self.top.name)
        known, newest = {each.name for each in self.members}, max(each.created for each in self.members)
        own = (pod for pod in pods if pod.workload == workload and pod.namespace == namespace)
        return [pod for pod in own if pod.name not in known and pod.created >= newest]

    def values_of(self, field: str) -> set[str]:
        """The values of a field of the pod spec, in the templates or, without any, in the pods."""
        specs = {each.template.spec for each in self.controllers.values()} or {m.spec for m in self.members}
        return {value for spec in specs if (value := json.loads(spec).get(field))}
