"""Keeps for an hour what each workload waited for, once none of its pods is pending."""

import math
from collections import OrderedDict
from collections.abc import Sequence
from typing import NamedTuple

from exporter.diagnosis.case import Case
from exporter.diagnosis.groups import Group
from exporter.kube.kinds import POD_CREATORS, WORKLOAD_KINDS
from exporter.model import causes
from exporter.model.causes import Finding
from exporter.model.cluster import Cluster
from exporter.model.references import WorkloadKey
from exporter.server.results import Results

KEPT_FOR, MOST_KEPT = 3600, 2000
_MOST_FINDINGS = 3
_USUAL_START = 120
_BUILT_IN = {(kind.api_version, kind.name) for kind in WORKLOAD_KINDS.values()}


class Wait(NamedTuple):
    findings: tuple[Finding, ...]
    """The last few, oldest first. Transient causes, which every pod has, count only if there is no other."""
    since: float
    names_an_object: bool
    """Whether the workload is a built-in object. Its name may instead come from a label or generateName."""
    placed: bool = False
    """Whether a pod has been seen to get a node after the wait began."""
    until: float = 0

    @property
    def was_routine(self) -> bool:
        """Every job of a queue waits in it for a moment."""
        is_usual = all(each.cause.passing or each.cause is causes.QUEUED for each in self.findings)
        return is_usual and self.until - self.since < _USUAL_START


class Recoveries:
    def __init__(self, workload_labels: Sequence[str]) -> None:
        self._workload_labels = workload_labels
        self._waiting: dict[WorkloadKey, Wait] = {}
        # Two tables, so that a busy cluster's ordinary pod starts neither evict nor replace a real recovery.
        self._recovered: OrderedDict[WorkloadKey, Wait] = OrderedDict()
        self._started: OrderedDict[WorkloadKey, Wait] = OrderedDict()

    def note(self, results: Results) -> None:
        for key in results.changed:
            if groups := results.workloads.get(key):
                self._waiting[key] = self._continued(self._waiting.get(key), groups, results.cluster)
            elif wait := self._waiting.pop(key, None):
                wait = wait._replace(until=results.taken_at)
                if wait.was_routine and key in self._recovered:
                    self._recovered[key] = self._recovered[key]._replace(placed=True)
                ended = self._started if wait.was_routine else self._recovered
                ended[key] = wait
                ended.move_to_end(key)
                if len(ended) > MOST_KEPT:
                    ended.popitem(last=False)

    def recent(self, now: float) -> dict[WorkloadKey, Wait]:
        """The waits that ended in the last hour. Some of those workloads may be pending again."""
        ended = [*self._started.items(), *self._recovered.items()]
        return {key: wait for key, wait in ended if now - wait.until < KEPT_FOR}

    def _continued(self, wait: Wait | None, groups: list[Group], cluster: Cluster) -> Wait:
        current = (group.representative.diagnosis.finding for group in groups)
        seen = list(dict.fromkeys([*(wait.findings if wait else ()), *current]))
        findings = [finding for finding in seen if not finding.cause.passing] or seen[-1:]
        since = min(wait.since if wait else math.inf, *(group.since for group in groups))
        bound = (group for group in groups if group.representative.pod and group.representative.pod.node)
        placed = bool(wait and wait.placed) or any(group.since > since for group in bound)
        names_an_object = self._names_an_object(groups[0].representative, cluster)
        return Wait(tuple(findings[-_MOST_FINDINGS:]), since, names_an_object, placed)

    def _names_an_object(self, case: Case, cluster: Cluster) -> bool:
        kind, name = case.labels[1:3]
        if case.pod is None:
            job = case.job.job_in(cluster) if case.job else None
            if job and not (job.owner and job.owner[:2] in _BUILT_IN):
                return False  # Volcano has a Job and a CronJob of its own.
            by_label = any(key in self._workload_labels for key, _ in case.pod_labels)
            by_people = kind in {"deployment", "statefulset", "daemonset", "cronjob"}
            return by_people or (kind in WORKLOAD_KINDS and not by_label)
        if (owner := case.pod.owner) is None:
            return case.pod.name == name
        is_built_in = (owner.api_version, owner.kind) in POD_CREATORS
        return is_built_in and (
            kind in {"deployment", "cronjob"} or (owner.kind.lower(), owner.name) == (kind, name)
        )
