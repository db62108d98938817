"""What no wait gets a workload past in Volcano's queues. Volcano's scheduler is not simulated."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from exporter.diagnosis.queues.volcano.admission import inactive, too_small
from exporter.diagnosis.queues.volcano.hierarchy import hierarchy_of
from exporter.diagnosis.queues.volcano.obstacles import Missing
from exporter.kube import kinds, queries
from exporter.kube.api import ApiError
from exporter.kube.decode.workloads import WorkloadObject
from exporter.kube.kinds import Read
from exporter.kube.snapshot.reads import Reads
from exporter.kube.snapshot.whole import WholeCluster
from exporter.model import causes
from exporter.model.cluster import Cluster
from exporter.model.controllers import PodTemplate
from exporter.model.manifests import Manifest, at
from exporter.model.parse_needs import needs_in
from exporter.model.pod_spec import edited, is_same_template
from exporter.model.policies import Policies
from exporter.model.quantities import AmountPairs
from exporter.model.volcano import GROUP_ANNOTATION, QUEUE_ANNOTATION, PodGroup, Queue
from exporter.output.verdicts import WorkloadVerdict
from exporter.predict.applied import Applied, is_created_anew
from exporter.predict.queues.held import Submission, verdict_on
from exporter.predict.queues.submissions import is_batch, pods_of
from exporter.rules.framework.evidence import Blocker
from exporter.simulation.admission import set_defaults

_DEFAULT = "default"
"""Volcano's webhook may replace this queue with one that the namespace names."""


class Queues:
    def __init__(self, cluster: Cluster, reads: Reads) -> None:
        self._cluster, self._reads = cluster, reads

    def on_workload(self, workload: Applied) -> None:
        if workload.held or not _uses_volcano(workload) or (job := self._submission(workload)) is None:
            return
        controller, before = workload.controller, workload.controllers
        starts_anew = workload.live is None or workload.manifest.kind == "CronJob"
        starts_anew |= bool(before) and not is_same_template(before[0].template, controller.template)
        grows = bool(before) and controller.replicas > before[0].replicas
        # Pods that never end must all run at once.
        at_once = 1 if is_batch(workload) or controller.kind == "DaemonSet" else job.pods
        needs = tuple((name, each * at_once) for name, each in _requests(controller.template))
        makes_pods = job.pods and not controller.paused and (starts_anew or grows)
        if makes_pods and (blockers := list(self._obstacles(job.queue, needs))):
            workload.held = verdict_on(job, blockers, self._cluster, workload.hopes)
        else:
            workload.notes.append(_note(job.queue))

    async def on_job(self, manifest: Manifest, unknown: WorkloadVerdict) -> WorkloadVerdict:
        """`unknown` is the verdict on an object of any other project's kind."""
        if not _is_job(manifest):
            return unknown
        queue = str(at(manifest.body, "spec", "queue") or _DEFAULT)
        pods, needs = 0, AmountPairs()
        with suppress(ValueError, TypeError):  # Its schema is not checked.
            pods, needs = _gang(manifest)
        blockers = list(self._obstacles(queue, needs))
        if blockers and await self._is_new(manifest):
            return verdict_on(Submission(manifest, queue, ("spec", "queue"), pods), blockers, self._cluster)
        return unknown.model_copy(update={"pods": pods, "notes": [_note(queue)]})

    def _submission(self, workload: Applied) -> Submission | None:
        manifest, pods = workload.manifest, pods_of(workload)
        path = (*manifest.template_path, "metadata", "annotations")
        if name := at(workload.body, *path, GROUP_ANNOTATION):
            group = self._cluster.all(PodGroup).get(f"{manifest.namespace}/{name}")
            return Submission(manifest, group.job.queue, (), pods) if group else None
        queue = str(at(workload.body, *path, QUEUE_ANNOTATION) or _DEFAULT)
        return Submission(manifest, queue, (*path, QUEUE_ANNOTATION), pods)

    def _obstacles(self, queue: str, needs: AmountPairs) -> Iterator[Blocker]:
        hierarchy = hierarchy_of(self._cluster)
        # Volcano always has a queue, so without any it is not installed, or its queues were not read.
        if queue == _DEFAULT or not hierarchy.queues:
            return
        if queue not in hierarchy.queues:
            yield Blocker(causes.QUEUE_MISSING, Missing(queue), queue)
        yield from (
            each.blocker for each in (*inactive(queue, hierarchy), *too_small(queue, needs, hierarchy))
        )

    async def _is_new(self, manifest: Manifest) -> bool:
        if is_created_anew(manifest):
            return True
        owners = (each.job.owner for each in self._cluster.all(PodGroup).values())
        if manifest.reference in {each._replace(uid="") for each in owners if each}:
            return False
        with suppress(ApiError):
            return not await self._reads.shared.get(manifest.reference)
        return False


async def read(workloads: Sequence[Applied], others: Sequence[Manifest], whole: WholeCluster) -> Queues:
    """Without the nodes, since their sum is no limit where an autoscaler may add some."""
    is_used = any(map(_uses_volcano, workloads)) or any(map(_is_job, others))
    kept = kinds.kept(Read.WATCH)
    objects: dict[type, dict[str, Any]] = {
        each: await whole.list(queries.query(kept[each])) or {} for each in (Queue, PodGroup) if is_used
    }
    return Queues(Cluster({}, objects=objects), whole.reads)


def _uses_volcano(workload: Applied) -> bool:
    return bool(at(workload.body, *workload.manifest.template_path, "spec", "schedulerName") == "volcano")


def _is_job(manifest: Manifest) -> bool:
    return (manifest.group, manifest.kind) == ("batch.volcano.sh", "Job")


def _note(queue: str) -> str:
    named = "its namespace's or the default queue" if queue == _DEFAULT else f"the queue {queue}"
    return f"When Volcano lets it into {named}, and where it places its pods, is not modelled."


def _requests(template: PodTemplate) -> AmountPairs:
    return needs_in(edited(template.spec, [lambda spec: set_defaults(spec, Policies())])).requests


def _gang(job: Manifest) -> tuple[int, AmountPairs]:
    """How many pods a Volcano Job has, and the least that those which must start together can ask for."""
    tasks = at(job.body, "spec", "tasks") or ()
    replicas = [int(at(each, "replicas") or 0) for each in tasks]
    own = [at(each, "minAvailable") for each in tasks]
    least = [most if each is None else int(each) for each, most in zip(own, replicas, strict=True)]
    together = int(at(job.body, "spec", "minAvailable") or sum(least))
    bodies = (json.dumps({"metadata": job.body["metadata"], "spec": each}) for each in tasks)
    requests = [
        dict(_requests(WorkloadObject.model_validate_json(each).spec.template.value())) for each in bodies
    ]
    # With a lower minAvailable than its tasks', any of its pods may be the ones that start.
    counts, total = least if together >= sum(least) else replicas, Counter[str]()
    for name in sorted({name for each in requests for name in each}):
        left = together
        for amount, pods in sorted(zip((each.get(name, 0) for each in requests), counts, strict=True)):
            total[name] += amount * min(left, pods)
            left -= min(left, pods)
    return sum(replicas), tuple((+total).items())
