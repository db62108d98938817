"""Diagnoses a cluster that has been read once, with the code that the server uses."""

from dataclasses import replace

from exporter.decode.neighbours import NeighbourObject
from exporter.diagnose.advice import advise, unmet_thing
from exporter.diagnose.case import Case, cases
from exporter.diagnose.census import Census
from exporter.diagnose.labels import Conventions
from exporter.diagnose.pods import Diagnostician
from exporter.diagnose.selectors import matches
from exporter.errors import CommandError
from exporter.explain.model import Report, WorkloadExplanation
from exporter.explain.report import report
from exporter.explain.words import some_of
from exporter.look import closer_look
from exporter.look.question import pose
from exporter.target import Target
from exporter.values import Cluster, Term, Workload
from exporter.watch import resources
from exporter.watch.store import Store

_MOST_LOOKS = 5


class Answers:
    def __init__(self, cluster: Cluster, conventions: Conventions, now: float, notes: list[str]) -> None:
        self._cluster, self._conventions, self._now, self.notes = cluster, conventions, now, notes
        diagnostician = Diagnostician(conventions)
        self.cases = list(cases(diagnostician, cluster, now))
        self._index = diagnostician.index
        self._shared_faults = Census(cluster, self.cases).shared_faults()

    def may_be_shared(self) -> bool:
        return any(
            unmet_thing(case.diagnosis.blockers[0])
            and advise(case, self._cluster).responsible == "application"
            for case in self.cases
        )

    def compare_with(self, everything: Cluster) -> None:
        self._shared_faults = Answers(everything, self._conventions, self._now, [])._shared_faults

    async def report(self, store: Store, namespace: str, selector: Term) -> Report:
        """With a selector, the first few workloads get a closer look."""
        wanted = [case for case in self.cases if namespace in {"", case.labels.namespace}]
        chosen = await self._selected(wanted, store, namespace, selector) if selector else wanted
        groups = Census(self._cluster, chosen).groups(self._shared_faults).values()
        fresh = not (self.notes or store.is_saved)
        whole = report(groups, self._cluster, self._index, now=self._now, as_of=self._now, fresh=fresh)
        whole.notes += self.notes
        if wanted and not chosen:
            whole.notes.append("Pods with other labels are pending: leave out -l to see them.")
        workloads = [
            (each.namespace, Workload(each.workload_type, each.workload)) for each in whole.workloads
        ]
        if selector and len(set(workloads)) <= _MOST_LOOKS:
            whole.workloads = [await self._look(store, *each) for each in dict.fromkeys(workloads)]
        return whole

    def find(self, target: Target, namespace: str) -> Case | None:
        """A bare name is a pod's before it is a workload's. Without a namespace, it must be in only one."""
        here = [case for case in self.cases if namespace in {"", case.labels.namespace}]
        pods = [
            case for case in here if case.pod and case.pod.name == target.name and target.type in {"", "pod"}
        ]
        found = pods or [case for case in here if _belongs(case, target)]
        if len(namespaces := {case.labels.namespace for case in found}) > 1:
            raise CommandError(f"{target.name} is Pending in {some_of(namespaces)}: choose with -n")
        if len(types := {f"{case.labels.workload_type}/{case.labels.workload}" for case in found}) > 1:
            raise CommandError(f"{target.name} could be {some_of(types)}: choose one")
        return found[0] if found else None

    async def explanation(self, store: Store, case: Case, target: Target) -> WorkloadExplanation:
        pod = target.name if case.pod and case.pod.name == target.name and target.type in {"", "pod"} else ""
        explanation = await self._look(store, case.labels.namespace, Workload(*case.labels[1:3]), pod)
        explanation.notes = list(dict.fromkeys([*explanation.notes, *self.notes]))
        return explanation

    async def _look(
        self, store: Store, namespace: str, workload: Workload, pod: str = ""
    ) -> WorkloadExplanation:
        question = pose(
            self._cluster, self._conventions, self._now, self._shared_faults, namespace, workload, pod
        )
        assert question
        return await closer_look(question, store)

    async def _selected(self, wanted: list[Case], store: Store, namespace: str, selector: Term) -> list[Case]:
        """Refused pods go by the labels in their template."""

        def matching(pod: NeighbourObject) -> tuple[str, str] | None:
            metadata = pod.metadata
            labels = tuple((metadata.labels or {}).items())
            return (metadata.namespace, metadata.name) if matches(selector, labels) else None

        pending = replace(resources.ACTIVE_PODS, convert=matching, labels=selector).only(
            "status.phase=Pending"
        )
        chosen = set((await store.list(pending, namespace)).values())
        return [
            case
            for case in wanted
            if (
                (case.pod.namespace, case.pod.name) in chosen
                if case.pod
                else matches(selector, case.pod_labels)
            )
        ]


def _belongs(case: Case, target: Target) -> bool:
    """To the workload, or to the ReplicaSet or Job below it."""
    owner = case.pod.owner if case.pod else None
    names = {
        case.labels[1:3],
        (owner.kind.lower(), owner.name) if owner else ("replicaset", case.revision.name),
    }
    return any(name.lower() == target.name and target.type in {"", kind, f"{kind}s"} for kind, name in names)
