"""A Job's template cannot be patched, and work that has begun must be neither lost nor repeated."""

from collections.abc import Sequence
from functools import partial

from exporter.fixes import kueue
from exporter.fixes.patches import note_owners, patch_template, split_edits, text_of, with_edits
from exporter.fixes.pods import patch_pods
from exporter.fixes.steps import Steps
from exporter.fixes.subject import Subject
from exporter.model.causes import Cause
from exporter.model.changes import Apply, Delete, Disregard
from exporter.model.controllers import JOB_LABELS, Controller
from exporter.model.pod_spec import edited
from exporter.model.selectors import LabelPairs
from exporter.model.text import some_of
from exporter.rules.framework.cure import Cure, Harm, Renew, effects_of
from exporter.rules.framework.edits import within
from exporter.rules.framework.kubectl import Operation, kubectl, operations, patched_copy, spec_operations
from exporter.simulation.controllers.job import has_later_pods, run_of

KEEP_THE_JOB = "Its Job has begun: deleting it would lose or repeat that work."
_BY_HAND = "A Job's template is immutable: create a copy under a new name with this change."


def name_of_copy(job: Controller) -> str:
    """Always the same for one Job, so that pasting a fix twice makes no second copy."""
    return f"{job.name[:48].rstrip('-.')}-{job.reference.uid[:5].strip('-') or 'again'}"


def delete_command(jobs: Sequence[Controller]) -> str:
    return kubectl(jobs[0].reference.namespace, "delete", "job", *(each.name for each in jobs))


def update_job(cures: Sequence[Cure], subject: Subject, steps: Steps) -> bool:
    job = subject.top
    assert job
    # An owner or a GitOps tool would recreate a deleted Job, and the work would run twice.
    is_managed = bool(job.owner or job.managed_by)
    if (subject.has_begun(job) or is_managed) and _patch_waiting_pods([job], cures, subject, steps):
        return True
    if subject.has_begun(job):
        return False
    can_copy = kueue.can_copy(job, subject)
    edits = split_edits(cures, job.template.spec, subject, may_patch=can_copy and not is_managed)
    copy = _copy(job, cures)
    if edits.in_words:
        by_hand = kueue.RESUBMIT if kueue.is_managed(subject) else _BY_HAND
        how = _by_its_manager(job, steps) if is_managed else by_hand
        for cure, guard in (*((each, "") for each in edits.by_command), *edits.in_words):
            steps.add(cure.cause, text_of([cure], how), guard=guard)
        steps.awaits_a_person = True
    else:
        how = f"A Job's template is immutable, so this creates a copy, {copy.name}."
        command = patched_copy(job.reference, _copying(job, copy), kueue.cleaning(subject))
        steps.add(cures[0].cause, text_of(cures, how, note_owners(job, steps)), command=command)
    if not is_managed:
        steps.costs.append("The Job gets a new name.")
        _delete([job], cures[0].cause, "Only once the copy exists", steps)
    steps.change.append([Apply(copy), Delete(job.key)])
    return True


def _by_its_manager(job: Controller, steps: Steps) -> str:
    if job.owner:
        return note_owners(job, steps)
    tools = " and ".join(job.managed_by)
    steps.doubts.append(f"What {tools} does with the Job is not modelled.")
    return f"Make the change in its source, and let {tools} replace the Job. A copy would do the work twice."


def update_cron_job(cures: Sequence[Cure], subject: Subject, steps: Steps) -> bool:
    cron_job, cause = subject.top, cures[0].cause
    assert cron_job
    to_edit = [each for each in cures if not effects_of([each], Renew)]
    after = patch_template(cron_job, to_edit, cron_job.strategy, subject, steps) if to_edit else cron_job
    begun = [each for each in subject.waiting_jobs if subject.has_begun(each)]
    if fresh := subject.unstarted_jobs:
        _run_again(after, fresh, cause, subject, steps)
    if begun and not (to_edit and _patch_waiting_pods(begun, to_edit, subject, steps)):
        names = some_of((each.name for each in begun), 3)
        steps.doubts.append(f"It helps only later runs. {names} has begun, and is left to wait.")
        steps.costs.append(KEEP_THE_JOB)
        steps.change.append([Disregard(each.key) for each in begun])
        steps.harm += Harm.SACRIFICE
    return bool(steps.printed and (to_edit or fresh))


def _run_again(
    cron_job: Controller, jobs: list[Controller], cause: Cause, subject: Subject, steps: Steps
) -> None:
    """A concurrencyPolicy does not count a run that is started by hand, so two could overlap."""
    again, policy = run_of(cron_job, name_of_copy(jobs[-1])), cron_job.concurrency_policy
    begun = {each.owner for each in subject.snapshot.members if each.pod.node} - {job.key for job in jobs}
    deletions = [Delete(each.key) for each in jobs]
    if policy != "Allow" and (cron_job.active or begun) and not cron_job.paused:
        steps.costs.append(
            f"Its concurrencyPolicy is {policy}, so the work is left to its next scheduled run."
        )
        _delete(jobs, cause, "So that the next run can start", steps)
        steps.change.append([*deletions])
        return
    command = kubectl(subject.namespace, "create", "job", again.name, f"--from=cronjob/{cron_job.name}")
    guard = "Somebody has suspended the CronJob." if cron_job.paused else ""
    steps.awaits_a_person |= cron_job.paused
    text = "Run it again from the new template."
    steps.add(cause, text, command=None if steps.awaits_a_person else command, guard=guard)
    if len(jobs) > 1:
        steps.costs.append(f"One run takes the place of the {len(jobs)} that wait.")
    if begun:
        steps.costs.append("It runs beside a run that has begun, as the waiting one would have.")
    _delete(jobs, cause, "Only once the new run exists", steps)
    steps.change.append([Apply(again), *deletions])


def _patch_waiting_pods(
    jobs: list[Controller], cures: Sequence[Cure], subject: Subject, steps: Steps
) -> bool:
    pods = [each for each in subject.waiting if each.owner in {job.key for job in jobs}]
    if not patch_pods(cures, pods, subject, steps):
        return False
    for job in filter(has_later_pods, jobs):
        steps.doubts.append(
            f"The later pods of {job.name} come from its old template, and may need this too."
        )
    return True


def _delete(jobs: list[Controller], cause: Cause, when: str, steps: Steps) -> None:
    names = some_of((each.name for each in jobs), 3)
    text = f"{when}, delete {names}. None of {'their' if jobs[1:] else 'its'} pods has begun."
    steps.add(cause, text, command=None if steps.awaits_a_person else delete_command(jobs))


def _copy(job: Controller, cures: Sequence[Cure]) -> Controller:
    """The Job's corrected copy. Its pods get the new name as a label, and its own selectors follow."""
    name, template = name_of_copy(job), with_edits(job, cures).template
    if not job.manual_selector:
        renaming = (partial(_select_renamed, key, job.name, name) for key in JOB_LABELS)
        labels = tuple((key, name if key in JOB_LABELS else value) for key, value in template.labels)
        template = template._replace(spec=edited(template.spec, renaming), labels=labels)
    return job._replace(reference=job.reference._replace(name=name), template=template)


def _copying(job: Controller, copy: Controller) -> list[Operation]:
    """The JSON patch that turns the Job into its copy. It fails if the Job has begun by then."""
    status = {"succeeded": None, "failed": None, "ready": job.ready}
    patch: list[Operation] = [{"op": "test", "path": f"/status/{k}", "value": v} for k, v in status.items()]
    patch.append({"op": "replace", "path": "/metadata/name", "value": copy.name})
    if not job.manual_selector:
        patch.append({"op": "remove", "path": "/spec/selector"})
        patch += _without_generated(job.labels, "/metadata/labels")
        patch += _without_generated(job.template.labels, "/spec/template/metadata/labels")
    return patch + spec_operations(job.template.spec, copy.template.spec, "/spec/template/spec")


def _without_generated(labels: LabelPairs, path: str) -> list[Operation]:
    own = {key: value for key, value in labels if key not in JOB_LABELS}
    if labels and not own:
        return [{"op": "remove", "path": path}]
    return list(operations(dict(labels), own, path))


def _select_renamed(key: str, old: str, new: str, spec: object) -> None:
    """Replaces the value of the label `key` in every selector within `spec`."""
    if isinstance(spec, dict):
        if within(spec, "matchLabels").get(key) == old:
            spec["matchLabels"][key] = new
        if spec.get("key") == key and spec.get("values"):
            spec["values"] = [new if each == old else each for each in spec["values"]]
    for inner in spec.values() if isinstance(spec, dict) else spec if isinstance(spec, list) else ():
        _select_renamed(key, old, new, inner)
