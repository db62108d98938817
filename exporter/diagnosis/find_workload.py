"""Finds the workload that a name stands for: its own, a pod's, or that of a ReplicaSet or Job below it."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from heapq import nlargest
from itertools import chain
from operator import attrgetter

from exporter.diagnosis.naming import named, workload_of
from exporter.diagnosis.queues.jobs import jobs_in
from exporter.model.cluster import Cluster
from exporter.model.references import WorkloadKey
from exporter.model.target import Target

_RANDOM = "[^aeiouy-]"
"""What generateName and a ReplicaSet's hash are made of. They have no vowels, so they spell no word."""
_SUFFIXES = {
    "deployment": (f"-{_RANDOM}{{6,10}}", f"-{_RANDOM}{{5}}"),
    "cronjob": ("-[0-9]{8,}", f"(-[0-9]+)?-{_RANDOM}{{5}}"),
    "statefulset": ("", "-[0-9]+"),
    "job": ("", f"(-[0-9]+)?-{_RANDOM}{{5}}"),
}
"""By workload type: the suffix of its ReplicaSet's or Job's name, and the further suffix of a pod's."""
_OTHER_SUFFIXES = ("", f"-{_RANDOM}{{5}}")
_TYPE_BELOW = {"deployment": "replicaset", "cronjob": "job"}
_MOST_NEAR, _MOST_COMPARED, _LONGEST_NAME = 5, 50, 253
_ALIKE = 0.7


def workloads_called(
    target: Target, pending: Collection[WorkloadKey], cluster: Cluster, workload_labels: Sequence[str]
) -> list[WorkloadKey]:
    """The workloads in `pending` that the target names. A bare name is tried as a pod's name first."""
    here = {key for key in pending if target.namespace in {"", key[0]}}
    bearers = chain(
        ((key[1], key) for key in here if key[2].lower() == target.name),
        _objects_called(target, cluster, workload_labels),
    )
    found = [(kind, key) for kind, key in bearers if key in here and target.may_be(kind)]
    return sorted({key for kind, key in found if kind == "pod"} or {key for _, key in found})


def _objects_called(
    target: Target, cluster: Cluster, workload_labels: Sequence[str]
) -> Iterator[tuple[str, WorkloadKey]]:
    """The type of each pod, controller or queued job of that name, and its workload."""
    for pod in cluster.pods.values():
        if target.namespace in ("", pod.namespace):
            owner = (pod.owner.kind.lower(), pod.owner.name) if pod.owner else pod.workload
            for kind, name in ("pod", pod.name), owner, pod.workload:
                if name.lower() == target.name:
                    yield kind, (pod.namespace, *workload_of(pod, cluster, workload_labels))
    for refusal in cluster.refusals:
        subject, controller = refusal.event.subject, refusal.controller
        if subject.name == target.name:
            workload = named(controller.workload, controller.pod_labels, workload_labels)
            yield subject.kind.lower(), (subject.namespace, *workload)
    for job in filter(None, (key.job_in(cluster) for key in jobs_in(cluster))):
        for each in filter(None, (job.reference, job.owner)):
            if each.name == target.name:
                # A job that a pod owns has the workload of that pod.
                pods = [cluster.pods[uid] for uid in job.owner_uids if uid in cluster.pods]
                workload = workload_of(
                    min(pods, key=attrgetter("name"), default=job), cluster, workload_labels
                )
                yield each.kind.lower(), (each.namespace, *workload)


def pod_suffix(workload_type: str) -> str:
    """What follows the workload's name in its pods' names, as an expression that `grep -E` reads too."""
    return "".join(_SUFFIXES.get(workload_type, _OTHER_SUFFIXES))


def named_after(target: Target, workloads: Iterable[WorkloadKey]) -> list[WorkloadKey]:
    """Goes by the name alone, for a pod, ReplicaSet or Job that is running or has gone."""

    def fits(kind: str, name: str) -> bool:
        suffix = target.name.removeprefix(name.lower())
        if target.may_be("pod") and re.fullmatch(pod_suffix(kind), suffix):
            return True
        below = _TYPE_BELOW.get(kind)
        return bool(below and target.may_be(below) and re.fullmatch(_SUFFIXES[kind][0], suffix))

    here = (key for key in workloads if key[0] == target.namespace)
    return sorted(key for key in here if target.name.startswith(f"{key[2].lower()}-") and fits(*key[1:]))


def near_matches(target: Target, workloads: Iterable[WorkloadKey]) -> list[WorkloadKey]:
    """The likeliest first. The namespace may be what was mistyped, so it only breaks ties."""
    written = target.name[:_LONGEST_NAME]
    matcher = SequenceMatcher(b=written)

    def likeness(key: WorkloadKey, *, roughly: bool = False) -> tuple[float, bool]:
        matcher.set_seq1(name := key[2].lower())
        ratio = matcher.quick_ratio() if roughly else matcher.ratio()
        is_part = written in name or written.startswith(f"{name}-")
        return max(ratio, _ALIKE * is_part), key[0] == target.namespace

    likely = nlargest(_MOST_COMPARED, workloads, key=lambda key: likeness(key, roughly=True))
    return nlargest(_MOST_NEAR, (key for key in likely if likeness(key)[0] >= _ALIKE), key=likeness)
