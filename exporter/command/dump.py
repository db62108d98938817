"""`explain --dump`: diagnoses saved objects as of their own time, with no cluster."""

from exporter.command.answer import Answers
from exporter.diagnose.case import Case
from exporter.errors import CommandError
from exporter.explain.model import Report, WorkloadExplanation
from exporter.explain.shortage import has_shortage, nodes_to_read, shortage, unread_note
from exporter.explain.words import count, some_of
from exporter.settings import ExplainSettings
from exporter.values import Room
from exporter.watch.saved import Saved


def explain_saved(saved: Saved, settings: ExplainSettings) -> Report | WorkloadExplanation:
    answers, notes = Answers(saved.cluster, settings.conventions, saved.taken_at), _notes(saved)
    if not settings.pod:
        namespace = "" if settings.all_namespaces else settings.namespace
        return answers.report(fresh=False, notes=notes, namespace=namespace)

    case = _case_of(settings.pod, settings.namespace, answers, saved)
    explanation = answers.explanation(case, notes)
    if case.pod and answers.index and has_shortage(case.diagnosis):
        rooms, behind_taints = (
            [Room(node, saved.requested.get(node.name, {}), {}) for node in nodes if saved.requested]
            for nodes in nodes_to_read(case.pod, case.diagnosis, answers.index)
        )
        explanation.shortage = shortage(case.pod, case.diagnosis, answers.index, rooms, behind_taints)
        explanation.notes += unread_note(case.diagnosis, rooms)
    return explanation


def _notes(saved: Saved) -> list[str]:
    notes = []
    if saved.absent_kinds:
        kinds = ", ".join(saved.absent_kinds)
        notes.append(f"The dump has none of these kinds, so this answer does without them: {kinds}.")
    if saved.unreadable:
        notes.append(f"{count(saved.unreadable, 'object')} in the dump could not be decoded.")
    return notes


def _case_of(name: str, namespace: str, answers: Answers, saved: Saved) -> Case:
    """A dump has no current namespace, so a pod's name is enough where it is unique."""
    states = {
        ns: state for (ns, pod), state in saved.pod_states.items() if pod == name and namespace in {"", ns}
    }
    pending = [c for c in answers.cases if c.pod and c.pod.name == name and c.pod.namespace in states]
    if len(pending) == 1:
        return pending[0]
    if pending:
        raise CommandError(
            f"{name} is Pending in {some_of(c.labels.namespace for c in pending)}: choose with -n"
        )
    if states:
        raise CommandError(
            "; ".join(f"pod {ns}/{name} is {state}, not Pending" for ns, state in states.items())
        )
    raise CommandError(f"no pod {name} in the dump" + (f"'s namespace {namespace}" if namespace else ""))
