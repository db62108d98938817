"""Resolves a URL's name to a workload, and says what became of a workload with no pending pod."""

import asyncio
import time
from collections.abc import Collection, Sequence

from exporter.diagnosis.find_workload import named_after, near_matches, workloads_called
from exporter.kube.api import Api
from exporter.model.references import WorkloadKey
from exporter.model.target import Target
from exporter.model.text import count
from exporter.output.explanation import moment
from exporter.output.model import Contributing
from exporter.server.history.recoveries import Wait
from exporter.server.monitor import Monitor
from exporter.server.not_pending import LastWait, NearMatch, NotPending
from exporter.server.statuses import Status, Statuses
from exporter.settings import ServeSettings

_UNSURE = "The exporter's view of the cluster is stale or incomplete, so it may have pending pods even so."


class Directory:
    def __init__(self, monitor: Monitor, api: Api, settings: ServeSettings) -> None:
        self._monitor, self._settings, self._statuses = monitor, settings, Statuses(api)

    def find(self, key: WorkloadKey) -> list[WorkloadKey]:
        """The workloads that fit best, among those that are pending or lately were."""
        pending = self._pending()
        if key in pending:
            return [key]
        target, recent = _target(key), self._monitor.recoveries.recent(time.time())
        of_any_type = target._replace(type="")

        def called(target: Target) -> list[WorkloadKey]:
            return workloads_called(target, pending, self._monitor.cluster, self._settings.workload_labels)

        def was_called(target: Target) -> list[WorkloadKey]:
            here = (each for each in recent if each[0] == target.namespace)
            return [each for each in here if each[2].lower() == target.name and target.may_be(each[1])]

        return (
            called(target)
            or (was_called(target) if target.type else [])
            or called(of_any_type)
            or was_called(of_any_type)
            or named_after(target, pending)
            or named_after(target, recent)
        )

    async def not_pending(self, key: WorkloadKey, candidates: Sequence[WorkloadKey]) -> NotPending:
        """`candidates` is what `find` gave."""
        pending, recent = self._pending(), self._monitor.recoveries.recent(time.time())
        near = candidates
        if candidates[1:]:
            answer = NotPending(state="ambiguous", error="Several workloads go by that name.")
        elif wait := recent.get(key):
            answer = _ended(wait, await self._statuses.of(key, wait))
            near = [each for each in {**dict.fromkeys(pending), **recent} if _may_replace(each, key)]
        elif not self._settings.watches(key[0]):
            error = "This exporter does not watch that namespace, so it cannot tell what is pending there."
            answer = NotPending(state="not_watched", error=error)
        else:
            error = "The exporter knows no workload by that name that is pending, or was in the last hour."
            answer = NotPending(state="unknown", error=error)
        if not candidates:
            near = await asyncio.to_thread(near_matches, _target(key), dict.fromkeys([*pending, *recent]))
        answer.near_matches = [
            NearMatch(namespace=each[0], workload_type=each[1], workload=each[2], pending=each in pending)
            for each in near[:10]
        ]
        answer.notes = [] if self._monitor.fresh else [_UNSURE]
        return answer

    def _pending(self) -> Collection[WorkloadKey]:
        return self._monitor.results.workloads.keys() if self._monitor.results else ()


def _target(key: WorkloadKey) -> Target:
    namespace, kind, name = key
    return Target(name.lower(), "pod" if kind == "barepod" else kind, namespace)


def _may_replace(other: WorkloadKey, key: WorkloadKey) -> bool:
    """Whether `other` has the same name and another type, or is a fix's copy of the Job `key`."""
    is_copy = other[1] == key[1] == "job" and other[2].startswith(f"{key[2]}-")
    return other != key and other[0] == key[0] and (other[2] == key[2] or is_copy)


def _ended(wait: Wait, status: Status | None) -> NotPending:
    findings = [Contributing(reason=c.reason, cause=c.name, detail=detail) for c, detail in wait.findings]
    last = LastWait(since=moment(wait.since), until=moment(wait.until), findings=findings)
    if status is None:
        error = "None of its pods is pending any more. They have started or gone."
        return NotPending(state="ended", error=error, last_wait=last)
    if status.deleted:
        return NotPending(state="deleted", error="It has been deleted.", last_wait=last)
    if status.idle:
        error = f"None of its pods is pending any more. {status.idle}"
        return NotPending(state="ended", error=error, last_wait=last)
    ready = (
        f" It has {status.ready[0]:,} of {count(status.ready[1], 'replica')} ready." if status.ready else ""
    )
    return NotPending(state="recovered", error=f"None of its pods is pending.{ready}", last_wait=last)
