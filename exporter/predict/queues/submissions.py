"""Which LocalQueue a workload goes to, and the Workload that Kueue would make of it."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from exporter.model.controllers import Member
from exporter.model.kueue import ADMISSION_GATE, PREFIX, QUEUE_LABEL, KueueWorkload, PodSet, Waiting
from exporter.model.manifests import Path, at
from exporter.model.parse_needs import needs_in
from exporter.model.pod_spec import edited
from exporter.model.policies import Policies
from exporter.model.queues import QueuedJob
from exporter.model.references import Workload
from exporter.predict.applied import Applied
from exporter.simulation.admission import admit, limit_ranger
from exporter.simulation.snapshot import DryRun, SamplePod

DEFAULT_QUEUE = "default"
_AS_A_WHOLE = {"Job", "CronJob", "StatefulSet", "Pod"}


class Label(NamedTuple):
    queue: str
    """Empty if the workload names none."""
    path: Path
    is_per_pod: bool
    """Each of its pods gets a Workload of its own."""


def job_path(workload: Applied) -> tuple[str, ...]:
    """Where the object that Kueue sees is in the manifest."""
    return ("spec", "jobTemplate") if workload.manifest.kind == "CronJob" else ()


def label_of(workload: Applied) -> Label:
    """Kueue reads no label on a DaemonSet or a ReplicaSet, only on its pods."""
    kind = workload.manifest.kind
    places = [(job_path(workload), kind not in _AS_A_WHOLE)] if kind in {*_AS_A_WHOLE, "Deployment"} else []
    paths = [
        ((*root, "metadata", "labels", QUEUE_LABEL), is_per_pod)
        for root, is_per_pod in (*places, (workload.manifest.template_path, True))
    ]
    labels = [Label(str(at(workload.body, *path) or ""), path, is_per_pod) for path, is_per_pod in paths]
    return next((each for each in labels if each.queue), labels[0])


def is_batch(workload: Applied) -> bool:
    return workload.controller.kind == "Job"


def has_the_gate(member: Member) -> bool:
    return {"name": ADMISSION_GATE} in json.loads(member.spec).get("schedulingGates", ())


def is_gated(dry_run: DryRun | None) -> bool | None:
    """`None` if no dry run shows it."""
    return has_the_gate(dry_run.admitted) if dry_run and dry_run.admitted else None


def pods_of(workload: Applied) -> int:
    controller = workload.controller
    left = (
        controller.replicas
        if controller.completions is None
        else controller.completions - controller.succeeded
    )
    return max(0, min(controller.replicas, left))


def pod_set_of(workload: Applied, label: Label, policies: Policies, dry_run: DryRun | None) -> PodSet:
    template, pods = workload.controller.template, pods_of(workload)
    if label.is_per_pod or workload.manifest.kind == "Pod":
        sample = (
            SamplePod(template, dry_run.admitted, is_dry_run=True) if dry_run and dry_run.admitted else None
        )
        return PodSet("main", 1, 1, needs_in(admit(template, policies, sample).spec))
    # For a template Kueue takes a LimitRange's default before the container's own limit.
    spec = edited(template.spec, [lambda each: limit_ranger.set_defaults(each, policies.limit_ranges)])
    requests = needs_in(admit(template._replace(spec=spec), policies, None).spec).requests
    least = pods
    with suppress(ValueError):
        least = int(_setting(workload, "job-min-parallelism")) if is_batch(workload) else pods
    return PodSet("main", pods, min(pods, max(1, least)), needs_in(template.spec)._replace(requests=requests))


def workload_for(workload: Applied, queue: str, pod_set: PodSet, created: float) -> KueueWorkload:
    job = QueuedJob(workload.manifest.reference, Workload(*workload.key[1:]), created, queue, pod_set.pods)
    return KueueWorkload(job, (pod_set,), Waiting(), None, created, 0, 0)


def not_modelled(workload: Applied) -> Iterator[str]:
    for name in ("pod-group-name", "prebuilt-workload-name", "admission-gated-by", "elastic-job"):
        if _setting(workload, name):
            yield f"What Kueue makes of its {PREFIX}{name} is not modelled."
    if workload.manifest.kind == "DaemonSet":
        yield "Kueue admits each of its pods apart, which is not modelled for a DaemonSet."


def doubts_about(workload: Applied) -> Iterator[str]:
    if name := _setting(workload, "priority-class"):
        yield f"Kueue queues it only if the WorkloadPriorityClass {name} exists, which is not read."
    if b'"resourceClaims"' in workload.controller.template.spec:
        yield "How Kueue counts its pods' ResourceClaims is set in its configuration, which is not read."
    annotations = at(workload.body, *workload.manifest.template_path, "metadata", "annotations") or ()
    if any(key.startswith(f"{PREFIX}podset-") and key.endswith("-topology") for key in annotations):
        yield "It asks Kueue for a topology, which is not modelled."


def _setting(workload: Applied, name: str) -> str:
    metadata = at(workload.body, *job_path(workload), "metadata")
    return str(at(metadata, "labels", PREFIX + name) or at(metadata, "annotations", PREFIX + name) or "")
