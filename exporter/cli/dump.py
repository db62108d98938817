"""`explain --dump`: diagnoses a dump as of the time when it was taken, with no cluster."""

from exporter.cli.answer import Answers
from exporter.errors import CommandError
from exporter.kube.dump import Dump
from exporter.model.target import Target
from exporter.model.text import count
from exporter.output.model import Report, WorkloadExplanation
from exporter.settings import ExplainSettings


async def explain_from_dump(dump: Dump, settings: ExplainSettings) -> Report | WorkloadExplanation:
    """A dump has no current namespace, so a name is enough where it is unique."""
    answers = Answers(dump.cluster, settings.conventions, dump.taken_at, _notes(dump))
    target = settings.target
    namespace = "" if settings.all_namespaces else target.namespace or settings.namespace
    if not target.name:
        return await answers.report(dump.reader, namespace, settings.labels)
    case = answers.find(target, namespace)
    if case is None and target.may_be_a_namespace:
        target, namespace = Target(target.name), target.type
        case = answers.find(target, namespace)
    if case is None:
        raise CommandError(_why_not_pending(target, namespace, dump) + answers.suggestion(target, namespace))
    return await answers.explanation(dump.reader, case, target)


def _notes(dump: Dump) -> list[str]:
    notes = []
    if dump.absent_kinds:
        kinds = ", ".join(dump.absent_kinds)
        notes.append(f"The dump has none of these kinds, so this answer does without them: {kinds}.")
    if dump.unreadable:
        notes.append(f"{count(dump.unreadable, 'object')} in the dump could not be decoded.")
    return notes


def _why_not_pending(target: Target, namespace: str, dump: Dump) -> str:
    where = "in the dump" + (f"'s namespace {namespace}" if namespace else "")
    if target.type not in {"", "pod"}:
        return f"no pod of {target} is pending {where}"
    states = [
        f"pod {ns}/{name} is {state}, not Pending"
        for (ns, name), state in dump.pod_states.items()
        if name == target.name and namespace in {"", ns}
    ]
    return "; ".join(states) or f"no pod {target.name} {where}"
