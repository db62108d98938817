"""The steps without which a change would not reach the waiting pods, or only minutes later."""

from collections.abc import Iterator, Sequence

from exporter.diagnose import causes
from exporter.explain.model import Step
from exporter.explain.words import some_of
from exporter.fixes.change import Change, EditSpec, Evict, effects_of
from exporter.fixes.commands import kubectl
from exporter.fixes.subject import Subject
from exporter.target import selector_text

_Call = tuple[str, Sequence[str]]
"""A step's text, and kubectl's arguments if there are any."""


def renewal(cause: str, subject: Subject, by_command: bool) -> Iterator[Step]:
    """What it takes for a new template to reach the pods that wait."""
    for text, words in _new_run(subject) if subject.kind == "CronJob" else _new_pods(subject):
        command = kubectl(subject.namespace, *words) if by_command and words else None
        yield Step(cause=cause, text=text, command=command)


def _new_pods(subject: Subject) -> Iterator[_Call]:
    if (top := subject.top) is None or subject.kind == "Job":
        return
    if top.paused:
        yield "Resume the rollout, which is paused.", ["rollout", "resume", "deployment", top.reference.name]
    waiting = (member.pod for member in subject.members if not member.ready)
    names = sorted(pod.name for pod in waiting if not pod.node or pod.name == subject.prototype.pod.name)
    if names and (top.one_at_a_time or top.strategy in {"OnDelete", ""}):
        text = f"Delete what waits, because its {subject.kind} does not replace it by itself."
        yield text, ["delete", "pod", *names, "--ignore-not-found"]


def _new_run(subject: Subject) -> Iterator[_Call]:
    if not (subject.top and subject.owner):
        return
    job = subject.owner.reference.name
    nodes = [(member.owner.name, member.pod.node) for member in subject.members if member.owner]
    jobs = sorted({job, *(name for name, node in nodes if not node)})
    if any(node and name in jobs for name, node in nodes):
        yield f"A Job is immutable, and {some_of(jobs)} has begun: deleting it would lose that work.", ()
        return
    text = f"Delete {some_of(jobs, 3)}: a Job is immutable, and none of its pods has run."
    yield text, ["delete", "job", *jobs]
    again = f"{job[:50].rstrip('-.')}-{subject.top.version[-6:] or 'again'}"
    source = f"--from=cronjob/{subject.top.reference.name}"
    yield "Run it again from the new template.", ["create", "job", again, source]


def requeue(changes: Sequence[Change], subject: Subject) -> Iterator[Step]:
    """kubernetes/kubernetes#134393: a pod that was repelled is not tried again when its repeller goes."""
    own = [change for change in changes if change.cause is causes.POD_ANTI_AFFINITY]
    moved = (pod for each in effects_of(own, Evict) for pod in each.pods)
    repellers_go = any(rule.kind == "anti_affinity" for pod in moved for rule in pod.needs.rules)
    needed = repellers_go and not effects_of(changes, EditSpec)
    # A Job would count a deleted pod as a failure.
    if needed and subject.top and subject.top.selector and subject.kind not in {"Job", "CronJob"}:
        waiting = [f"--selector={selector_text(subject.top.selector)}", "--field-selector=spec.nodeName="]
        yield Step(
            cause=causes.POD_ANTI_AFFINITY.name,
            text="Once the pods that repel it have gone, replace those of its own that still wait. "
            "Before Kubernetes 1.35, the scheduler can take five minutes to notice by itself.",
            command=kubectl(subject.namespace, "delete", "pod", *waiting),
        )


def retry(subject: Subject) -> Step | None:
    """Nothing wakes a controller when its pods would be admitted, except a change to itself."""
    if subject.refusal is None or (template := subject.owner or subject.top) is None:
        return None
    target, mark = subject.refusal.event.subject, f"pending-pods-exporter/retry={template.version}"
    return Step(
        cause=subject.case.labels.cause,
        text=f"Make its {target.kind} try again now. By itself, it can take up to 17 minutes.",
        command=kubectl(target.namespace, "annotate", target.kind.lower(), target.name, mark, "--overwrite"),
    )
