"""Diagnoses a cluster that has been read once, with the code that the server uses."""

from dataclasses import replace
from functools import partial

from exporter.diagnosis.advice import advise, shared_fault_key
from exporter.diagnosis.case import Case, cases
from exporter.diagnosis.diagnoser import Diagnoser
from exporter.diagnosis.find_workload import workloads_called
from exporter.diagnosis.groups import Grouping
from exporter.diagnosis.question import question_about
from exporter.errors import CommandError
from exporter.explain import explain
from exporter.kube import queries
from exporter.kube.decode.pod_infos import PodInfoObject
from exporter.kube.reader import Reader
from exporter.model.cluster import Cluster
from exporter.model.labels import Conventions
from exporter.model.references import Workload, WorkloadKey
from exporter.model.selectors import Term, matches
from exporter.model.target import Target
from exporter.model.text import some_of
from exporter.output.model import Report, WorkloadExplanation
from exporter.output.report import report

_MOST_EXPLAINED = 5


class Answers:
    def __init__(self, cluster: Cluster, conventions: Conventions, now: float, notes: list[str]) -> None:
        self._cluster, self._conventions, self._now, self.notes = cluster, conventions, now, notes
        diagnoser = Diagnoser(conventions)
        self.cases = list(cases(diagnoser, cluster, now))
        self._index = diagnoser.index
        self._shared_faults = Grouping(cluster, self.cases).shared_faults()

    def may_be_shared(self) -> bool:
        return any(
            shared_fault_key(case.diagnosis.blockers[0])
            and advise(case, self._cluster).responsible == "application"
            for case in self.cases
        )

    def compare_with(self, everything: Cluster) -> None:
        self._shared_faults = Answers(everything, self._conventions, self._now, [])._shared_faults

    async def report(self, reader: Reader, namespace: str, selector: Term) -> Report:
        """With a selector that matches only a few workloads, each is explained in full."""
        wanted = [case for case in self.cases if namespace in {"", case.labels.namespace}]
        chosen = await self._selected(wanted, reader, namespace, selector) if selector else wanted
        groups = Grouping(self._cluster, chosen).groups(self._shared_faults).values()
        fresh = not (self.notes or reader.is_dump)
        summed = partial(
            report, groups, self._cluster, self._index, now=self._now, as_of=self._now, fresh=fresh
        )
        whole = summed()
        workloads = dict.fromkeys(
            (each.namespace, each.workload_type, each.workload) for each in whole.workloads
        )
        if selector and len(workloads) <= _MOST_EXPLAINED:
            explanations = {key: await self._explain(reader, key[0], Workload(*key[1:])) for key in workloads}
            whole = summed(
                recovering={
                    key for key, explanation in explanations.items() if explanation.state == "recovering"
                }
            )
            whole.workloads = list(explanations.values())
        whole.notes += self.notes
        if wanted and not chosen:
            whole.notes.append("Pods with other labels are pending: leave out -l to see them.")
        return whole

    def find(self, target: Target, namespace: str) -> Case | None:
        """Without a namespace, the name must be unique across namespaces."""
        found = self._called(target._replace(namespace=namespace))
        if len(namespaces := {key[0] for key in found}) > 1:
            raise CommandError(f"{target.name} is Pending in {some_of(namespaces)}: choose with -n")
        if found[1:]:
            raise CommandError(f"{target.name} could be {_spelt(found)}: choose one")
        own = [case for case in self.cases if case.labels[:3] in found]
        return max(own, key=lambda case: bool(case.pod and case.pod.name == target.name), default=None)

    def suggestion(self, target: Target, namespace: str) -> str:
        """A hint to append to an error, for when the name is right and its type is wrong."""
        found = self._called(Target(target.name, "", namespace))
        return f", but {_spelt(found)} has pending pods" if found else ""

    def _called(self, target: Target) -> list[WorkloadKey]:
        pending = {case.labels[:3] for case in self.cases}
        return workloads_called(target, pending, self._cluster, self._conventions.workload_labels)

    async def explanation(self, reader: Reader, case: Case, target: Target) -> WorkloadExplanation:
        pod = target.name if case.pod and case.pod.name == target.name and target.type in {"", "pod"} else ""
        explanation = await self._explain(reader, case.labels.namespace, Workload(*case.labels[1:3]), pod)
        explanation.notes = list(dict.fromkeys([*explanation.notes, *self.notes]))
        return explanation

    async def _explain(
        self, reader: Reader, namespace: str, workload: Workload, pod: str = ""
    ) -> WorkloadExplanation:
        question = question_about(
            self._cluster, self._conventions, self._now, self._shared_faults, namespace, workload, pod
        )
        assert question
        return await explain(question, reader)

    async def _selected(
        self, wanted: list[Case], reader: Reader, namespace: str, selector: Term
    ) -> list[Case]:
        """Refused pods do not exist, so their template's labels are matched."""

        def matching(pod: PodInfoObject) -> tuple[str, str] | None:
            metadata = pod.metadata
            labels = tuple((metadata.labels or {}).items())
            return (metadata.namespace, metadata.name) if matches(selector, labels) else None

        pending = replace(queries.ACTIVE_PODS, convert=matching, labels=selector).only("status.phase=Pending")
        chosen = set((await reader.list(pending, namespace)).values())
        return [
            case
            for case in wanted
            if (
                (case.pod.namespace, case.pod.name) in chosen
                if case.pod
                else matches(selector, case.pod_labels)
            )
        ]


def _spelt(workloads: list[WorkloadKey]) -> str:
    return some_of(f"{kind}/{name}" for _, kind, name in workloads)
