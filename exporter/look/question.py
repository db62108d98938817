"""Which pods a closer look is about, and which of them speaks."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass

from exporter.diagnose.case import Case, cases
from exporter.diagnose.census import Census, Group
from exporter.diagnose.labels import Conventions
from exporter.diagnose.naming import named, workload_of
from exporter.diagnose.node_index import NodeIndex
from exporter.diagnose.pods import Diagnostician
from exporter.values import Cluster, Refusal, Workload


@dataclass(frozen=True)
class Question:
    cluster: Cluster
    index: NodeIndex | None
    group: Group
    """Its speaker is the pod that is asked about, or the one that best shows the workload's trouble."""
    cases: list[Case]
    """Those that a fix must see to, the speaker first."""
    refusals: list[Refusal]
    """Of those cases."""
    about_one_pod: bool
    now: float


def pose(
    cluster: Cluster,
    conventions: Conventions,
    now: float,
    shared_faults: Collection[Hashable],
    namespace: str,
    workload: Workload,
    pod: str = "",
    diagnostician: Diagnostician | None = None,
) -> Question | None:
    """`None` if the workload has no pod that waits. Questions that share a diagnostician share its nodes."""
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
    own, diagnostician = (
        cluster._replace(pods=pods, refusals=refusals),
        diagnostician or Diagnostician(conventions),
    )
    found = list(cases(diagnostician, own, now))
    asked = [case for case in found if not pod or (case.pod and case.pod.name == pod)]
    if not (groups := Census(own, asked).groups(set(shared_faults)).values()):
        return None
    whole = min(groups, key=_reticence)._replace(
        pods=sum(each.pods for each in groups),
        since=min(each.since for each in groups),
        outdated=sum(each.outdated for each in groups),
    )
    speaker = whole.speaker
    others = [case for case in found if case is not speaker and _matters_beside(speaker, case)]
    refused = [each for case in (speaker, *others) for each in refusals if case.message == each.event.message]
    return Question(cluster, diagnostician.index, whole, [speaker, *others], refused, bool(pod), now)


def _reticence(group: Group) -> tuple[object, ...]:
    pod = group.speaker.pod
    passing = group.speaker.diagnosis.finding.cause.passing
    return (
        passing,
        group.outdated == group.pods,
        bool(pod and pod.node),
        not pod,
        group.since,
        group.speaker.labels,
    )


def _matters_beside(speaker: Case, case: Case) -> bool:
    """A Deployment's other revisions go by themselves."""
    replaced = case.labels.workload_type == "deployment" and case.revision.name != speaker.revision.name
    return not (replaced or case.diagnosis.finding.cause.passing)
