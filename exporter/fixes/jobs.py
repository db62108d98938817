"""A Job's template cannot be patched, and work that has begun must be neither lost nor repeated."""

from collections.abc import Sequence

from exporter.diagnose.causes import Cause
from exporter.explain.words import some_of
from exporter.fixes.commands import Operation, kubectl, operations, patched_copy, spec_operations
from exporter.fixes.patches import note_owners, patch_template, sorted_out, text_of, with_edits
from exporter.fixes.pods import patch_pods
from exporter.fixes.remedy import Harm, Remedy, Renew, effects_of
from exporter.fixes.steps import Steps
from exporter.fixes.subject import Subject
from exporter.model.controllers import Controller
from exporter.simulation.change import Apply, Delete, Disregard
from exporter.simulation.controllers.job import has_later_pods, run_of
from exporter.values import LabelPairs

KEEP_THE_JOB = "Its Job has begun: deleting it would lose or repeat that work."
_GENERATED = {
    f"{prefix}{key}" for prefix in ("", "batch.kubernetes.io/") for key in ("controller-uid", "job-name")
}
_BY_HAND = "A Job's template is immutable: create a copy under a new name with this change."


def update_job(remedies: Sequence[Remedy], subject: Subject, steps: Steps) -> bool:
    job = subject.top
    assert job
    if subject.has_begun(job):
        return _patch_waiting_pods([job], remedies, subject, steps)
    edits = sorted_out(remedies, job.template.spec, subject, may_patch=not job.owner)
    aside, copy = note_owners(job, steps), with_edits(job, remedies)
    copy = copy._replace(reference=job.reference._replace(name=_name_after(job)))
    if edits.in_words:
        for remedy, guard in (*((each, "") for each in edits.by_command), *edits.in_words):
            steps.add(remedy.cause, text_of([remedy], aside if job.owner else _BY_HAND), guard=guard)
    else:
        text = text_of(
            remedies, f"A Job's template is immutable, so this creates a copy, {copy.name}.", aside
        )
        steps.add(remedies[0].cause, text, command=patched_copy(job.reference, _copying(job, copy)))
    if not job.owner:
        steps.costs.append("The Job gets a new name.")
        _delete([job], remedies[0].cause, "Only once the copy exists", steps, by_command=not edits.in_words)
    steps.change.append([Apply(copy), Delete(job.key)])
    return True


def update_cron_job(remedies: Sequence[Remedy], subject: Subject, steps: Steps) -> bool:
    cron_job, cause = subject.top, remedies[0].cause
    assert cron_job
    edits = [each for each in remedies if not effects_of([each], Renew)]
    after = patch_template(cron_job, edits, cron_job.strategy, subject, steps) if edits else cron_job
    begun = [each for each in subject.waiting_jobs if subject.has_begun(each)]
    if fresh := [each for each in subject.waiting_jobs if each not in begun]:
        _run_again(after, fresh, cause, subject, steps)
    if begun and not (edits and _patch_waiting_pods(begun, edits, subject, steps)):
        names = some_of((each.name for each in begun), 3)
        steps.doubts.append(f"It mends only later runs. {names} has begun, and is left to wait.")
        steps.costs.append(KEEP_THE_JOB)
        steps.change.append([Disregard(each.key) for each in begun])
        steps.harm += Harm.SACRIFICE
    return bool(edits or fresh)


def _run_again(
    cron_job: Controller, jobs: list[Controller], cause: Cause, subject: Subject, steps: Steps
) -> None:
    """A concurrencyPolicy does not count a run that is started by hand, so two could overlap."""
    by_command, again = (
        not steps.awaits_a_person,
        run_of(cron_job, _name_after(jobs[-1])),
    )
    others = any(
        each.pod.node and each.owner not in {job.key for job in jobs} for each in subject.snapshot.members
    )
    if cron_job.concurrency_policy != "Allow" and (cron_job.active or others):
        steps.costs.append(
            f"Its concurrencyPolicy is {cron_job.concurrency_policy}, so its next run does the work."
        )
        _delete(jobs, cause, "So that the next run can start", steps, by_command=by_command)
        steps.change.append([Delete(each.key) for each in jobs])
        return
    command = kubectl(subject.namespace, "create", "job", again.name, f"--from=cronjob/{cron_job.name}")
    guard = "Somebody has suspended the CronJob." if cron_job.paused else ""
    steps.add(
        cause, "Run it again from the new template.", command=command if by_command else None, guard=guard
    )
    steps.costs += [f"One run takes the place of the {len(jobs)} that wait."] if jobs[1:] else []
    _delete(jobs, cause, "Only once the new run exists", steps, by_command=by_command and not guard)
    steps.change.append([Apply(again), *(Delete(each.key) for each in jobs)])


def _patch_waiting_pods(
    jobs: list[Controller], remedies: Sequence[Remedy], subject: Subject, steps: Steps
) -> bool:
    pods = [each for each in subject.waiting if each.owner in {job.key for job in jobs}]
    if not patch_pods(remedies, pods, subject, steps):
        return False
    for job in filter(has_later_pods, jobs):
        steps.doubts.append(
            f"The later pods of {job.name} come from its old template, and may need the same patch."
        )
    return True


def _delete(jobs: list[Controller], cause: Cause, when: str, steps: Steps, *, by_command: bool) -> None:
    names = [each.name for each in jobs]
    command = kubectl(jobs[0].reference.namespace, "delete", "job", *names)
    text = f"{when}, delete {some_of(names, 3)}. None of {'their' if names[1:] else 'its'} pods has begun."
    steps.add(cause, text, command=command if by_command else None)


def _name_after(job: Controller) -> str:
    """The same on every look, so that a second paste makes no second copy."""
    return f"{job.name[:48].rstrip('-.')}-{job.reference.uid[:5].strip('-') or 'again'}"


def _copying(job: Controller, copy: Controller) -> list[Operation]:
    """It fails if the Job has begun by the time that it is pasted."""
    status = {"succeeded": None, "failed": None, "ready": job.ready}
    patch: list[Operation] = [{"op": "test", "path": f"/status/{k}", "value": v} for k, v in status.items()]
    patch.append({"op": "replace", "path": "/metadata/name", "value": copy.name})
    if not job.manual_selector:
        patch.append({"op": "remove", "path": "/spec/selector"})
        patch += _without_generated(job.labels, "/metadata/labels")
        patch += _without_generated(job.template.labels, "/spec/template/metadata/labels")
    return patch + spec_operations(job.template.spec, copy.template.spec, "/spec/template/spec")


def _without_generated(labels: LabelPairs, path: str) -> list[Operation]:
    if labels and _GENERATED.issuperset(dict(labels)):
        return [{"op": "remove", "path": path}]
    return list(
        operations(dict(labels), {key: value for key, value in labels if key not in _GENERATED}, path)
    )
