"""`explain --dump`: diagnoses saved objects as of their own time, with no cluster."""

from exporter.diagnose.census import Group, Labels, add_case, cases
from exporter.diagnose.pods import Diagnostician
from exporter.errors import CommandError
from exporter.explain.model import Report, WorkloadExplanation
from exporter.explain.report import explain_case, report
from exporter.settings import ExplainSettings
from exporter.watch.saved import Saved


def explain_saved(saved: Saved, settings: ExplainSettings) -> Report | WorkloadExplanation:
    diagnostician = Diagnostician(settings.conventions)
    groups: dict[Labels, Group] = {}
    for case in cases(diagnostician, saved.cluster, saved.taken_at):
        if settings.namespace in {"", case.labels.namespace}:
            if case.pod and case.pod.name == settings.pod:
                return explain_case(case, 1, saved.cluster, diagnostician.index)
            add_case(groups, case)
    if settings.pod:
        raise CommandError(f"no Pending pod {settings.pod} in the dump")
    whole = report(groups.values(), saved.cluster, diagnostician.index, as_of=saved.taken_at, fresh=False)
    if saved.absent_kinds:
        whole.notes.append(f"The dump has no object of these kinds: {', '.join(saved.absent_kinds)}.")
    return whole
