"""Decides which of the workloads Kueue manages, and sends those through their queues in the order given."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any

from exporter.kube.api import ApiError
from exporter.model import causes
from exporter.model.cluster import Cluster
from exporter.model.kueue import PREFIX, ClusterQueue, Cohort, KueueWorkload, LocalQueue, ResourceFlavor
from exporter.model.manifests import at, field
from exporter.model.references import WorkloadKey
from exporter.predict import rejections
from exporter.predict.applied import Applied
from exporter.predict.queues.submissions import (
    DEFAULT_QUEUE,
    Label,
    is_batch,
    is_gated,
    job_path,
    label_of,
    pods_of,
)
from exporter.predict.queues.turns import Turns
from exporter.predict.source import ClusterSource
from exporter.simulation.snapshot import DryRun
from exporter.simulation.workloads import Snapshots

_QUEUE_KINDS = LocalQueue, ClusterQueue, Cohort, ResourceFlavor
_POD_WEBHOOK = "webhook mpod.kb.io"
_NOT_IN_THE_DUMP = "It names a LocalQueue, and the dump has none of Kueue's objects."
_MAY_NOT_MANAGE = (
    "The LocalQueue default takes its pods only if Kueue is set to manage pods, which is not read."
)


async def admit(
    workloads: Sequence[Applied],
    snapshots: Snapshots,
    dry_runs: Mapping[WorkloadKey, DryRun],
    changed: Collection[tuple[str, str]],
    unread: Mapping[str, str],
    source: ClusterSource,
) -> None:
    """Sets each workload's `flavor` or `held`. `changed` is as in `live.Related`."""
    cluster, is_installed = snapshots.infos.cluster, await _is_installed(snapshots, source)
    is_edited = any(kind == each.__name__ for kind, _ in changed for each in _QUEUE_KINDS)
    turns = Turns(
        _reconciled(cluster, changed) if is_edited else cluster, snapshots, unread, is_edited=is_edited
    )
    # A CronJob's next run comes after all else.
    for workload in sorted(workloads, key=lambda each: each.manifest.kind == "CronJob"):
        is_off = workload.controller.paused and workload.manifest.kind == "CronJob"
        if is_off or not pods_of(workload) or workload.held or rejections.of(workload, snapshots):
            continue
        label, dry_run = label_of(workload), dry_runs.get(workload.key)
        if not is_installed:
            _without_kueue(workload, label, source)
        elif label.queue:
            turns.take(workload, label, dry_run)
        elif _may_be_defaulted(workload, dry_run):
            if f"{workload.key[0]}/{DEFAULT_QUEUE}" in cluster.all(LocalQueue):
                workload.notes.append(
                    f"It names no queue, so Kueue puts it in the LocalQueue {DEFAULT_QUEUE}."
                )
                hopes = [] if is_batch(workload) or is_gated(dry_run) else [_MAY_NOT_MANAGE]
                is_per_pod = label.is_per_pod or bool(workload.live and workload.manifest.kind == "Job")
                turns.take(workload, Label(DEFAULT_QUEUE, label.path, is_per_pod), dry_run, hopes)
            elif why := unread.get("localqueues"):
                workload.doubts.append(f"A LocalQueue named {DEFAULT_QUEUE} would hold it. {why}")
                workload.hopes += workload.doubts[-1:] if is_gated(dry_run) else []


async def _is_installed(snapshots: Snapshots, source: ClusterSource) -> bool:
    cluster = snapshots.infos.cluster
    if any(cluster.all(each) or each in cluster.unread_kinds for each in (*_QUEUE_KINDS, KueueWorkload)):
        return True
    if source.versions:
        with suppress(ApiError):
            return bool(await source.versions(PREFIX.removesuffix("/")))
    return any(one.name == _POD_WEBHOOK for each in snapshots.policies.values() for one in each.webhooks)


def _may_be_defaulted(workload: Applied, dry_run: DryRun | None) -> bool:
    """Kueue's webhooks give the label to a new Job, and to any other new pod if it manages pods."""
    if workload.live and workload.manifest.kind in {"Job", "Pod"}:
        return is_batch(workload) and bool(is_gated(dry_run))
    return is_batch(workload) or is_gated(dry_run) is not False


def _without_kueue(workload: Applied, label: Label, source: ClusterSource) -> None:
    if not label.queue:
        return
    path = (*job_path(workload), "spec", "suspend")
    if source.reader.guesses:
        workload.doubts.append(_NOT_IN_THE_DUMP)
        workload.hopes.append(_NOT_IN_THE_DUMP)
    elif is_batch(workload) and at(workload.body, *path):
        text = f"It is suspended for the LocalQueue {label.queue}, and the cluster has no Kueue to start it."
        step = f"Install Kueue, or at {workload.manifest.place(path)} remove {field(path)}."
        workload.held = rejections.stuck(workload, causes.QUEUE_MISSING, text, step, label.queue)
        workload.held.pods = workload.held.unplaced = pods_of(workload)
    else:
        workload.notes.append(f"The cluster has no Kueue, so its LocalQueue {label.queue} does not hold it.")


def _reconciled(cluster: Cluster, changed: Collection[tuple[str, str]]) -> Cluster:
    """Without the conditions that the manifests may end. The diagnosis then goes by the specs."""

    def anew(name: str, queue: ClusterQueue) -> ClusterQueue:
        reason = queue.inactive.reason if queue.inactive else ""
        is_outdated = reason == "FlavorNotFound" or (
            ("ClusterQueue", name) in changed and reason != "Terminating"
        )
        return queue._replace(inactive=None, is_active=False) if is_outdated else queue

    objects: dict[type, Mapping[str, Any]] = {
        ClusterQueue: {name: anew(name, each) for name, each in cluster.all(ClusterQueue).items()},
        LocalQueue: {name: each._replace(inactive=None) for name, each in cluster.all(LocalQueue).items()},
    }
    return cluster._replace(
        objects={kind: objects.get(kind, found) for kind, found in cluster.objects.items()}
    )
