"""`explain --dump`: diagnoses a dump as of the time when it was taken, with no cluster."""

from exporter.cli.answer import Answers
from exporter.errors import CommandError, printable
from exporter.kube.api import ApiError
from exporter.kube.dump import Dump
from exporter.kube.kinds import EVENT, KINDS, NAMESPACE, POD, Read
from exporter.model.target import Target
from exporter.model.text import count, some_of
from exporter.output.model import Report, Shortage, WorkloadExplanation
from exporter.settings import ExplainSettings

_MOST_FILES_NAMED, _LONGEST_NOTE = 5, 400


async def explain_from_dump(dump: Dump, settings: ExplainSettings) -> Report | WorkloadExplanation:
    try:
        answer = await _answer(dump, settings)
    except ApiError as error:  # Only -l needs a list of pods. Any other read that fails leaves a note.
        raise CommandError(f"cannot select pods, because {error}: choose one with -n") from error
    answer.notes += dump.unreadable.notes()  # Last, because most objects are decoded only for the answer.
    if isinstance(answer, WorkloadExplanation) and answer.shortage and not dump.reader.holds_every_pod:
        _doubt_free_room(answer.shortage)
    return answer


def _doubt_free_room(shortage: Shortage) -> None:
    """The scheduler saw every pod. If it found no room where the dump shows some, the dump is wrong."""
    if any(each.kind == "fits_now" for each in shortage.observations):
        shortage.nodes = []
        shortage.observations = [each for each in shortage.observations if not each.kind.startswith("fits_")]


async def _answer(dump: Dump, settings: ExplainSettings) -> Report | WorkloadExplanation:
    """A dump has no current namespace, so a name is enough where it is unique."""
    target = settings.target
    namespace = "" if settings.all_namespaces else target.namespace or settings.namespace
    namespace = _within_the_dump(namespace, dump)
    answers = Answers(dump.cluster, settings.conventions, dump.taken_at, _notes(dump, namespace))
    if not target.name:
        return await answers.report(dump.reader, namespace, settings.labels)
    case = answers.find(target, namespace)
    if case is None and target.may_be_a_namespace:
        target, namespace = Target(target.name), target.type
        case = answers.find(target, namespace)
    if case is None:
        raise CommandError(_why_not_pending(target, namespace, dump) + answers.suggestion(target, namespace))
    return await answers.explanation(dump.reader, case, target)


def _within_the_dump(namespace: str, dump: Dump) -> str:
    """`dump -n` holds other namespaces' pods for the room that they take, with too little to explain them."""
    coverage = dump.contents.coverage
    if not coverage.is_stated or coverage.covers(EVENT, namespace) or len(coverage.namespaces(EVENT)) != 1:
        return namespace
    [covered] = coverage.namespaces(EVENT)
    if namespace:
        raise CommandError(f"the dump is of the namespace {covered}, and cannot explain {namespace}")
    return covered


def _notes(dump: Dump, namespace: str) -> list[str]:
    coverage = dump.contents.coverage
    expected = [kind for kind in KINDS if kind.read & (Read.WATCH | Read.GET) and not kind.optional]
    notes = []
    if absent := [kind.name for kind in expected if not (coverage.namespaces(kind) or kind is NAMESPACE)]:
        lacks = "has none of" if coverage.is_guessed else "leaves out"
        notes.append(f"The dump {lacks} these kinds, so this answer does without them: {', '.join(absent)}.")
    covered = coverage.namespaces(POD)
    if covered and not (coverage.is_guessed or coverage.covers(POD, namespace)):
        notes.append(f"The dump has the pods of only these namespaces: {some_of(covered)}.")
    elif coverage.is_stated and namespace and not coverage.covers(EVENT) and coverage.namespaces(EVENT):
        notes.append(f"The dump is of the namespace {namespace} alone.")
    if (
        unread := {pod.namespace for pod in dump.cluster.pods.values() if pod.claims}
        & dump.cluster.unread_claims
    ):
        notes.append(f"The dump lacks the claims of these namespaces: {some_of(unread)}.")
    if broken := dump.contents.broken_files:
        more = f"; and {len(broken) - _MOST_FILES_NAMED:,} more" if len(broken) > _MOST_FILES_NAMED else ""
        named = "; ".join(printable(each[-_LONGEST_NOTE:]) for each in broken[:_MOST_FILES_NAMED])
        notes.append(f"{count(len(broken), 'file')} of the dump could not be read: {named}{more}.")
    return notes + [dump.reader.doubt] * bool(dump.reader.doubt)


def _why_not_pending(target: Target, namespace: str, dump: Dump) -> str:
    where = "in the dump" + (f"'s namespace {namespace}" if namespace else "")
    if target.type not in {"", "pod"}:
        return f"no pod of {target} is pending {where}"
    states = [
        f"pod {pod.namespace}/{pod.name} is {'Terminating' if pod.is_deleted else pod.phase}, not Pending"
        for pod in dump.contents.all(POD)
        if pod.name == target.name and namespace in {"", pod.namespace}
    ]
    return "; ".join(states) or f"no pod {target.name} {where}"
