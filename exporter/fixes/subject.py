"""The workload that is to be fixed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from exporter.diagnosis.case import Case
from exporter.model.background import Background
from exporter.model.controllers import Controller, Member, PodTemplate
from exporter.model.events import Refusal
from exporter.model.parse_needs import needs_in
from exporter.model.pod_spec import is_same_template
from exporter.model.pods import TO_BE_MADE, PodInfo
from exporter.model.quantities import Amounts
from exporter.model.references import Workload
from exporter.rules.admission.refused import Refused
from exporter.rules.framework.details import Details
from exporter.rules.framework.node_index import NodeIndex
from exporter.rules.framework.pending_pod import PendingPod
from exporter.simulation.admission import Admitted, admit_in
from exporter.simulation.admission.resource_quota import Quotas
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
    queue: Sequence[PodInfo] = ()
    """Every workload's pods that wait for the default scheduler."""
    background: Background = field(default_factory=Background)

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
        return bool(self.top) and any(map(self._is_outdated, self.waiting))

    def _is_outdated(self, member: Member) -> bool:
        template = self.snapshot.template_of(member)
        return template is None or not is_same_template(template, self.template)

    def admit(self, spec: bytes) -> Admitted:
        return admit_in(self.snapshot, self.template._replace(spec=spec), self.snapshot.policies)

    def pending(self, case: Case) -> PendingPod:
        details = self._details
        if case.pod is None and self.top:
            admitted = self.admit(self.top.template.spec)
            pod = PodInfo(self.namespace, workload=self.workload, needs=needs_in(admitted.spec))
            refusals = [
                (b.cause, b.evidence.message) for b in admitted.refusals if isinstance(b.evidence, Refused)
            ]
            details = details._replace(
                member=Member(pod, admitted.spec), template=self.top.template, refusals=refusals
            )
        elif case.pod and (member := self.member(case.pod.name)):
            has_template = member.owner in self.snapshot.controllers
            details = details._replace(
                member=member, template=self.snapshot.template_of(member) if has_template else None
            )
        return case.as_pending(self.snapshot.nodes.cluster, self.index, details)

    @cached_property
    def _details(self) -> Details:
        snapshot, top, pods = self.snapshot, self.top, self.background.namespace_pods
        old = []
        if top and top.strategy.type == "RollingUpdate" and top.kind != "StatefulSet" and not top.paused:
            placed = (each for each in snapshot.members if each.pod.node and not each.pod.terminating)
            old = [
                each.pod.key
                for each in placed
                if each.owner in snapshot.controllers and self._is_outdated(each)
            ]
        return Details(
            now=snapshot.now,
            infos=snapshot.nodes if self.sees_other_pods else None,
            queue=self.queue,
            policies=snapshot.policies,
            background=self.background,
            cordons=self.cordons,
            quota_usage={} if pods is None else Quotas(snapshot.quotas).usage_by_pod(pods, snapshot.now),
            controller=top,
            members=snapshot.members,
            old_pods=frozenset(old),
        )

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


def with_claims_made(subject: Subject, cases: Sequence[Case]) -> Subject:
    """Where the scheduler has judged claims that a pod's status does not name, their templates stand in."""
    unnamed = [each for each in cases if each.pod and any(not c.name for c in each.pod.device_claims)]
    if not unnamed:
        return subject
    from exporter.rules.dynamic_resources.claims import UnusableDeviceClaim  # Late, since few have claims.

    judged = {
        case.pod.name
        for case in unnamed
        if case.pod and not any(isinstance(b.evidence, UnusableDeviceClaim) for b in case.diagnosis.blockers)
    }

    def made(member: Member) -> Member:
        claims = tuple(each._replace(name=each.name or TO_BE_MADE) for each in member.pod.device_claims)
        return member._replace(pod=member.pod._replace(device_claims=claims))

    members = tuple(made(each) if each.name in judged else each for each in subject.snapshot.members)
    return replace(subject, snapshot=replace(subject.snapshot, members=members))
