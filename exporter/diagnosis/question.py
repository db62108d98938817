"""Selects the pods that one workload's explanation is about, and the one that best shows its trouble."""

from collections.abc import Collection, Hashable
from contextlib import suppress
from dataclasses import dataclass

from exporter.diagnosis.case import Case, cases
from exporter.diagnosis.diagnoser import Diagnoser
from exporter.diagnosis.groups import Group, Grouping
from exporter.diagnosis.naming import named, workload_of
from exporter.diagnosis.queues.jobs import jobs_in
from exporter.model import causes
from exporter.model.causes import Cause
from exporter.model.cluster import Cluster, claims_of
from exporter.model.controllers import PodTemplate, WorkloadObjects
from exporter.model.events import Refusal
from exporter.model.labels import Conventions
from exporter.model.quantities import Amounts, parse_quantity
from exporter.model.references import Reference, Workload
from exporter.rules.admission.refused import Refused
from exporter.rules.admission.resource_quota import QuotaExceeded
from exporter.rules.framework.node_index import NodeIndex


@dataclass(frozen=True)
class Question:
    cluster: Cluster
    index: NodeIndex | None
    group: Group
    """Its representative is the pod that the user named, or else the one that best shows the trouble."""
    cases: list[Case]
    """The cases that a fix must cure, the representative first."""
    refusals: list[Refusal]
    """The refusals behind those cases."""
    about_one_pod: bool
    now: float
    queued_pods: int = 0
    """How many of the group's pods a queue holds."""

    @property
    def owner(self) -> Reference | None:
        """The controller of the representative pod, or the one that is kept from making it."""
        if pod := self.group.representative.pod:
            return pod.owner
        if (key := self.group.representative.job) and (job := key.job_in(self.cluster)):
            return job.owner
        return self.refusals[0].event.subject if self.refusals else None

    @property
    def causes(self) -> set[Cause]:
        return {blocker.cause for case in self.cases for blocker in case.diagnosis.blockers}

    @property
    def lacks_resources(self) -> bool:
        return bool(self.causes & {causes.INSUFFICIENT, causes.TOO_LARGE})

    @property
    def may_lack_room(self) -> bool:
        """Another blocker may hide a lack of room from the scheduler."""
        return not all(case.in_queue or (case.pod and case.pod.node) for case in self.cases)

    @property
    def missing_claims(self) -> set[str]:
        pods = filter(None, (case.pod for case in self.cases))
        return {name for pod in pods for name, claim in claims_of(pod, self.cluster).items() if claim is None}

    @property
    def missing_accounts(self) -> set[str]:
        """Every namespace gets its own `default`, so that one says nothing."""
        blockers = (each for case in self.cases for each in case.diagnosis.blockers)
        missing = (each.evidence for each in blockers if each.cause is causes.SERVICE_ACCOUNT_MISSING)
        return {each.by for each in missing if isinstance(each, Refused)} - {"default"}

    @property
    def not_starting(self) -> frozenset[str]:
        """The pods that have a node, and fail to start there."""
        failing = (case for case in self.cases if not case.diagnosis.finding.cause.passing)
        return frozenset(case.pod.name for case in failing if case.pod and case.pod.node)

    def reported_usage(self, workload: WorkloadObjects) -> dict[PodTemplate, Amounts]:
        """What a quota's refusal says that one pod of each template needs."""
        found: dict[PodTemplate, Amounts] = {}
        for case in self.cases:
            evidence = case.diagnosis.blockers[0].evidence
            refused = (each.event.subject for each in self.refusals if each.event.message == case.message)
            controller = next((workload.controllers.get((each.kind, each.name)) for each in refused), None)
            if controller and isinstance(evidence, QuotaExceeded):
                of_pods = (
                    u for u in evidence.uses if not u.resource.endswith(("volumeclaims", "requests.storage"))
                )
                with suppress(ValueError):
                    found[controller.template] = {use.resource: parse_quantity(use.needed) for use in of_pods}
        return found


def question_about(
    cluster: Cluster,
    conventions: Conventions,
    now: float,
    shared_faults: Collection[Hashable],
    namespace: str,
    workload: Workload,
    pod: str = "",
    diagnoser: Diagnoser | None = None,
) -> Question | None:
    """`None` if the workload has no pod that waits. Questions that share a `diagnoser` share its node
    index."""
    keys = conventions.workload_labels
    pods = {
        uid: each
        for uid, each in cluster.pods.items()
        if each.namespace == namespace and workload_of(each, cluster, keys) == workload
    }
    refusals = tuple(
        each
        for each in cluster.refusals
        if each.event.subject.namespace == namespace
        and named(each.controller.workload, each.controller.pod_labels, keys) == workload
    )
    here = (each for each in jobs_in(cluster) if each.name.startswith(f"{namespace}/"))
    jobs = [
        key for key in here if (job := key.job_in(cluster)) and workload_of(job, cluster, keys) == workload
    ]
    own = cluster._replace(pods=pods, refusals=refusals)
    diagnoser = diagnoser or Diagnoser(conventions)
    gangs = {each.pod_group for each in pods.values()} - {""}
    beside = (each for each in cluster.pods.values() if each.pod_group in gangs) if gangs else ()
    found = list(cases(diagnoser, own, now, jobs, beside))
    chosen = [case for case in found if not pod or (case.pod and case.pod.name == pod)]
    if not (groups := Grouping(own, chosen).groups(set(shared_faults)).values()):
        return None
    telling, count = min(groups, key=_most_telling_first), sum(each.pods for each in groups)
    queued = sum(case.pods for case in chosen if case.in_queue)
    # An old revision speaks for a new one that only waits its turn.
    is_about_old = queued and telling.outdated == telling.pods
    whole = telling._replace(
        pods=count,
        since=min(each.since for each in groups),
        outdated=count if is_about_old else sum(each.outdated for each in groups),
    )
    representative = whole.representative
    others = [case for case in found if case is not representative and _matters_beside(representative, case)]
    refused = [
        each for case in (representative, *others) for each in refusals if case.message == each.event.message
    ]
    to_cure = [representative, *others]
    return Question(cluster, diagnoser.index, whole, to_cure, refused, bool(pod), now, queued)


def _most_telling_first(group: Group) -> tuple[object, ...]:
    pod = group.representative.pod
    cause = group.representative.diagnosis.finding.cause
    return (
        cause.passing,
        cause is causes.QUEUED,
        group.outdated == group.pods,
        bool(pod and pod.node),
        cause is causes.GANG_INCOMPLETE,  # What keeps the rest of its pods from existing comes first.
        not pod,
        group.since,
        group.representative.labels,
    )


def _matters_beside(representative: Case, case: Case) -> bool:
    """Whether a fix must cure this case too. A Deployment's other revisions go by themselves, and what a
    queue holds needs another kind of fix than what it has let in."""
    replaced = (
        case.labels.workload_type == "deployment" and case.revision.name != representative.revision.name
    )
    is_elsewhere = bool(case.in_queue) != bool(representative.in_queue)
    return not (replaced or is_elsewhere or case.diagnosis.finding.cause.passing)
