"""The commands that move a job to another queue, and that raise a queue's quota."""

import re
from collections.abc import Sequence

from exporter.diagnosis.queues.kueue.flavors import TooLarge
from exporter.model import causes
from exporter.model.causes import Cause
from exporter.model.kueue import QUEUE_LABEL, ClusterQueue, LocalQueue
from exporter.model.quantities import exact_quantity
from exporter.model.queues import QueuedJob
from exporter.model.text import listed
from exporter.rules.framework.cure import Cure, Harm
from exporter.rules.framework.kubectl import Operation, kubectl, patch_flags, undone_by
from exporter.rules.framework.pending_pod import PendingPod

_NAME = re.compile(r"[a-z0-9][a-z0-9.-]*")
"""An owner reference may hold any text, and kubectl would take some for a flag."""


def local_queues(pending: PendingPod) -> dict[str, LocalQueue]:
    """Those of its namespace, by name."""
    here = f"{pending.namespace}/"
    found = pending.cluster.all(LocalQueue).items()
    return {key.removeprefix(here): queue for key, queue in found if key.startswith(here)}


def move(cause: Cause, job: QueuedJob, queue: str, pending: PendingPod) -> Cure:
    top, (_, kind, name), label = pending.details.controller, pending.workload, f"{QUEUE_LABEL}={queue}"
    cost = f"It is charged to the ClusterQueue {local_queues(pending)[queue].cluster_queue}."
    cure = Cure("move", cause, Harm.CORRECTION, f"Send it to the LocalQueue {queue}", (), cost)
    if job.owner is None:
        patch: list[Operation] = [{"op": "add", "path": "/spec/queueName", "value": queue}]
        words = "patch", "workloads.kueue.x-k8s.io", job.reference.name, *patch_flags(patch)
        return cure._replace(command=kubectl(pending.namespace, *words))
    if not (target := _labelled(job, pending)):
        where = "every pod of its group" if kind == "barepod" else f"the {kind} {name}"
        return cure._replace(detail=f"Set the label {label} in the source of {where}, and apply that.")
    later = (
        f"Later runs need the same label in the jobTemplate of the CronJob {name}. "
        "Any other run that waits stays where it is, until it is labelled too or deleted."
    )
    undone = undone_by(top.managed_by if top else ())
    return cure._replace(
        cost=f"{cost} {undone}" if top and top.managed_by else cost,
        detail=f"{later} {undone}" if kind == "cronjob" else undone,
        command=kubectl(pending.namespace, "label", *target, label, "--overwrite"),
    )


def _labelled(job: QueuedJob, pending: PendingPod) -> tuple[str, str] | None:
    """The resource and name of the object whose label decides, if Kueue's webhook lets that change.

    It does for a suspended job, for a gated pod, and for a Deployment with no pod ready. It does for a
    StatefulSet too, but Kueue 0.12 then leaves the Workload in the old queue.
    """
    top, pod, target = pending.details.controller, pending.pod, job.owner
    if pod and not job.pods and (pod.owner or pod.pod_group):
        serves = any(each.pod.node for each in pending.details.members)
        may_change = top and top.kind == "Deployment" and not (top.owner or serves)
        target = top.reference if top and may_change else None
    if target is None:
        return None
    group = target.api_version.rpartition("/")[0]
    resource = target.kind.lower() + ("" if group in {"", "apps", "batch"} else f".{group}")
    return (resource, target.name) if _NAME.fullmatch(resource) and _NAME.fullmatch(target.name) else None


def raise_quota(name: str, queue: ClusterQueue, short: Sequence[TooLarge]) -> Cure:
    """What is added to the nominal quota is the queue's to use, whatever it may borrow or must lend."""
    lacks = {(each.flavor, each.resource): each.needed - each.capacity for each in short}
    patch: list[Operation] = []
    raised = []
    for g, group in enumerate(queue.quota.groups or ()):
        for f, (flavor, quotas) in enumerate(group.flavors):
            for r, (resource, nominal, *_) in enumerate(quotas):
                if more := lacks.get((flavor, resource)):
                    path = f"/spec/resourceGroups/{g}/flavors/{f}"
                    old, new = (exact_quantity(resource, each) for each in (nominal, nominal + more))
                    raised.append(f"{resource} in flavor {flavor} from {old} to {new}")
                    patch += [
                        {"op": "test", "path": f"{path}/name", "value": flavor},
                        {"op": "test", "path": f"{path}/resources/{r}/name", "value": resource},
                        {"op": "replace", "path": f"{path}/resources/{r}/nominalQuota", "value": new},
                    ]
    costs = [
        "Every job in the queue may use it, and a quota adds no nodes.",
        f"The cohort {queue.quota.parent} may borrow it." if queue.quota.parent else "",
        undone_by(queue.managed_by) if queue.managed_by else "",
    ]
    return Cure(
        "raise quota",
        causes.QUEUE_TOO_SMALL,
        Harm.CAPACITY,
        f"Raise the ClusterQueue {name}'s quota of {listed(raised)}",
        (),
        " ".join(filter(None, costs)),
        f"That is the least with which it can start, once the queue is empty. {undone_by(queue.managed_by)}",
        kubectl("", "patch", "clusterqueue", name, *patch_flags(patch)),
    )
