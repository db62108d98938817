"""The workload that is to be fixed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from exporter.diagnosis.case import Case
from exporter.model.controllers import Controller, Member, PodTemplate
from exporter.model.events import Refusal
from exporter.model.pod_spec import is_same_template
from exporter.model.quantities import Amounts
from exporter.model.references import Workload
from exporter.rules.framework.node_index import NodeIndex
from exporter.rules.framework.pending_pod import PendingPod
from exporter.simulation.admission import Admitted, admit
from exporter.simulation.snapshot import Snapshot


@dataclass(frozen=True)
class Subject:
    case: Case
    """The case that best shows the workload's trouble."""
    snapshot: Snapshot
    top: Controller | None = None
    """The workload's highest controller that is built into Kubernetes and could be read."""
    refusal: Refusal | None = None
    not_starting: frozenset[str] = frozenset()
    """Its pods that have a node, and fail to start there."""
    cordons: Mapping[str, str] = field(default_factory=dict)
    """The nodes that are cordoned for work under way, each with the evidence of that."""
    usage: Mapping[str, Amounts] = field(default_factory=dict)
    """What is in use on each node, if there is a metrics API."""
    sees_other_pods: bool = True
    copy: str = ""
    """The Job that an earlier fix has created in the place of those that wait."""
    notes: Sequence[str] = ()
    """Notes on what could not be read."""

    @property
    def namespace(self) -> str:
        return self.case.labels.namespace

    @property
    def workload(self) -> Workload:
        return Workload(*self.case.labels[1:3])

    @property
    def kind(self) -> str:
        return self.top.kind if self.top else ""

    @property
    def is_batch(self) -> bool:
        return self.kind in {"Job", "CronJob"}

    @property
    def index(self) -> NodeIndex:
        return self.snapshot.nodes.index

    @cached_property
    def waiting(self) -> list[Member]:
        members = sorted(self.snapshot.members, key=lambda member: member.name)
        return [
            m for m in members if m.is_unscheduled or (m.name in self.not_starting and not m.pod.terminating)
        ]

    @property
    def template(self) -> PodTemplate:
        """The template of its next pods. Without a controller, a waiting pod stands for the template."""
        if self.top:
            return self.top.template
        member = next(iter((*self.waiting, *self.snapshot.members)), None)
        return PodTemplate(member.spec, member.pod.labels) if member else PodTemplate(b"{}")

    @cached_property
    def outdated(self) -> bool:
        """The template has changed, and a waiting pod has not been replaced."""
        templates = map(self.snapshot.template_of, self.waiting)
        return bool(self.top) and any(
            each is None or not is_same_template(each, self.template) for each in templates
        )

    def admit(self, spec: bytes) -> Admitted:
        return admit(self.template._replace(spec=spec), self.snapshot.policies, self.snapshot.sample)

    def pending(self, case: Case) -> PendingPod:
        return case.as_pending(self.snapshot.nodes.cluster, self.index)

    def member(self, name: str) -> Member | None:
        return next((member for member in self.snapshot.members if member.name == name), None)

    def has_begun(self, job: Controller) -> bool:
        """True unless every pod of the Job is seen to wait. A pod that has a node may begin at any moment."""
        pods = [each for each in self.snapshot.members if each.owner == job.key]
        waiting = [m for m in pods if not m.started and (not m.pod.node or m.name in self.not_starting)]
        has_run = job.succeeded or job.failed or job.ready
        return bool(has_run) or max(job.active_pods, len(pods)) > len(waiting)

    @cached_property
    def waiting_jobs(self) -> list[Controller]:
        owners = {each.owner for each in self.waiting}
        owners |= {("Job", self.refusal.event.subject.name)} if self.refusal else set()
        jobs = (
            each for each in self.snapshot.controllers.values() if each.kind == "Job" and each.key in owners
        )
        return sorted(jobs, key=lambda job: (job.created, job.name))

    @property
    def unstarted_jobs(self) -> list[Controller]:
        return [job for job in self.waiting_jobs if not self.has_begun(job)]

    @property
    def has_work_to_keep(self) -> bool:
        return any(map(self.has_begun, self.waiting_jobs))
