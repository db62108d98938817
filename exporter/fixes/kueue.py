"""What Kueue does to a fix for the pods that it has admitted.

On admission it writes its flavors' node labels, and its own labels and annotations, into the job's template.
New pods must be admitted again.
"""

import json
from collections.abc import Iterator, Sequence

from exporter.fixes.steps import Steps
from exporter.fixes.subject import Subject
from exporter.model.changes import Apply, DeletePods, RecreatePod
from exporter.model.controllers import Controller
from exporter.model.kueue import ADMISSION_GATE, PREFIX, KueueWorkload, ResourceFlavor
from exporter.model.parse_needs import needs_in
from exporter.model.pod_spec import edited
from exporter.model.selectors import Requirement, requirements_in
from exporter.rules.framework.cure import Cure, edits_of

RESUBMIT = (
    "A Job's template is immutable, and Kueue has written into this one. "
    "Submit it again from its manifest, under a new name and with this change."
)
_LABELS = ("podset", "cluster-queue-name", "local-queue-name", "tas")


def workload_of(subject: Subject) -> KueueWorkload | None:
    """The admitted Workload of its pods that wait, or of the Job that is kept from making them."""
    pod, refusal = subject.case.pod, subject.refusal
    owner = pod.owner if pod else refusal.event.subject if refusal else None
    uids = {pod.uid if pod else "", owner.uid if owner else ""} - {""}
    workloads = subject.snapshot.nodes.cluster.all(KueueWorkload).values()
    here = (
        each for each in workloads if each.admission and each.job.reference.namespace == subject.namespace
    )
    return next((each for each in here if not uids.isdisjoint(each.job.owner_uids)), None)


def is_managed(subject: Subject) -> bool:
    labels = [*subject.template.labels, *(pair for each in subject.waiting[:1] for pair in each.pod.labels)]
    labels += (pair for each in subject.snapshot.controllers.values() for pair in each.labels)
    is_to_be = subject.snapshot.flavor is not None
    return is_to_be or any(key.startswith(PREFIX) for key, _ in labels) or workload_of(subject) is not None


def gates_some(subject: Subject) -> bool:
    """When those pods will be let in is not simulated, so the workload is not known to be recovering."""
    specs = map(json.loads, {each.spec for each in subject.waiting})
    return any({"name": ADMISSION_GATE} in spec.get("schedulingGates", ()) for spec in specs)


def doubts_about(steps: Steps, subject: Subject) -> Iterator[str]:
    actions = (action for each in steps.change for action in each)
    makes_pods = any(isinstance(each, Apply | RecreatePod | DeletePods) for each in actions)
    if makes_pods and is_managed(subject):
        yield "Its new pods go through Kueue's queue again, which is not simulated."
        if subject.kind == "Deployment":
            yield "Its old pods keep their quota: in a full queue, the rollout needs maxUnavailable over 0."


def added_labels(subject: Subject) -> Iterator[tuple[str, str, str]]:
    """Each flavor that its pods got, with a key and value that the flavor makes them select."""
    workload, flavors = workload_of(subject), subject.snapshot.nodes.cluster.all(ResourceFlavor)
    for name in workload.admission.flavors if workload and workload.admission else ():
        yield from ((name, *pair) for pair in (flavors[name].node_labels if name in flavors else ()))


def notes_on_flavors(subject: Subject) -> Iterator[str]:
    """Of the labels that no node has, those that its author may never have written."""
    pending = subject.case.as_pending(subject.snapshot.nodes.cluster, subject.index)
    asked = requirements_in(pending.needs.affinities)
    for flavor, key, value in added_labels(subject) if asked and subject.index.all else ():
        wanted = Requirement(key, "In", (value,))
        if wanted in asked and not subject.index.meeting(wanted):
            yield (
                f"The ResourceFlavor {flavor} makes its pods select {pending.requirement(wanted)}. "
                "If no node is to have that label, correct the flavor's nodeLabels."
            )


def overrules(cures: Sequence[Cure], subject: Subject) -> bool:
    """Kueue would add a flavor's label again, and would not admit a job that selects another value of it."""
    before = subject.template.spec
    if not (keys := {key for _, key, _ in added_labels(subject)}):
        return False
    after = edited(before, edits_of(cures))
    old, new = (set(requirements_in(needs_in(each).affinities)) for each in (before, after))
    return any(each.key in keys for each in old ^ new)


def can_copy(job: Controller, subject: Subject) -> bool:
    """Only if it is known what Kueue has written into the Job, and that is no more than `cleaning` undoes."""
    if not is_managed(subject):
        return True
    workload, is_prebuilt = workload_of(subject), f"{PREFIX}prebuilt-workload-name" in dict(job.labels)
    return bool(workload and workload.admission and not (workload.admission.amends_the_job or is_prebuilt))


def cleaning(subject: Subject) -> str:
    """A merge patch for the copy of a Job. Kueue ends a Job, unrun, whose template names another Workload."""
    if not is_managed(subject):
        return ""
    metadata = {
        "annotations": {f"{PREFIX}workload": None},
        "labels": dict.fromkeys(PREFIX + name for name in _LABELS),
    }
    return json.dumps({"spec": {"suspend": True, "template": {"metadata": metadata}}}, separators=(",", ":"))
