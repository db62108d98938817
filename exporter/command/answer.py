"""Diagnoses a cluster that has been read once, with the code that the server uses."""

from exporter.diagnose.advice import advise, unmet_thing
from exporter.diagnose.case import Case, cases
from exporter.diagnose.census import Census
from exporter.diagnose.labels import Conventions
from exporter.diagnose.pods import Diagnostician
from exporter.explain.explanation import explain_group
from exporter.explain.model import Report, WorkloadExplanation
from exporter.explain.report import MESSAGE_ONLY, report
from exporter.values import Cluster


class Answers:
    def __init__(self, cluster: Cluster, conventions: Conventions, now: float) -> None:
        self._cluster, self._conventions, self._now = cluster, conventions, now
        diagnostician = Diagnostician(conventions)
        self.cases = list(cases(diagnostician, cluster, now))
        self.index = diagnostician.index
        self._shared_faults = Census(cluster, self.cases).shared_faults()

    def may_be_shared(self) -> bool:
        return any(
            unmet_thing(case.diagnosis.blockers[0])
            and advise(case, self._cluster).responsible == "application"
            for case in self.cases
        )

    def compare_with(self, everything: Cluster) -> None:
        self._shared_faults = Answers(everything, self._conventions, self._now)._shared_faults

    def report(self, *, fresh: bool, notes: list[str], namespace: str = "") -> Report:
        wanted = (case for case in self.cases if namespace in {"", case.labels.namespace})
        groups = Census(self._cluster, wanted).groups(self._shared_faults).values()
        whole = report(groups, self._cluster, self.index, as_of=self._now, fresh=fresh)
        whole.notes += notes
        return whole

    def explanation(self, case: Case, notes: list[str]) -> WorkloadExplanation:
        [group] = Census(self._cluster, [case]).groups(self._shared_faults).values()
        explanation = explain_group(group, self._cluster, self.index)
        explanation.notes += notes if self.index else [MESSAGE_ONLY, *notes]
        return explanation
