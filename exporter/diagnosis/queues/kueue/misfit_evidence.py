"""The evidence that a ClusterQueue could not admit a Workload even when empty."""

from collections import defaultdict
from collections.abc import Iterator

from exporter.diagnosis.queues.kueue.cohorts import cohorts_in, quotas_of
from exporter.diagnosis.queues.kueue.cures import local_queues, move, raise_quota
from exporter.diagnosis.queues.kueue.flavors import (
    Misfit,
    TooLarge,
    Uncovered,
    Unsuitable,
    misfits,
    request_of,
    uncovered,
)
from exporter.diagnosis.queues.system import QueueEvidence
from exporter.model.cluster import Cluster
from exporter.model.kueue import ClusterQueue, KueueWorkload, ResourceFlavor
from exporter.model.quantities import format_quantity
from exporter.model.text import amount_of, count, listed, quoted, some_of
from exporter.rules.framework.cure import Cure, Harm
from exporter.rules.framework.evidence import Blocker, Description
from exporter.rules.framework.pending_pod import PendingPod

_MOST_NAMED = 6


def amount(resource: str, thousandths: int) -> str:
    return count(thousandths // 1000, "pod") if resource == "pods" else amount_of(resource, thousandths)


def partial_count(workload: KueueWorkload) -> str:
    """The fewest pods with which it may be admitted, if that is not all of them."""
    least = sum(each.min_pods for each in workload.pod_sets)
    return count(least, "pod") if least < sum(each.pods for each in workload.pod_sets) else ""


class DoesNotFit(QueueEvidence, frozen=True):
    workload: str
    queue: str
    misfits: tuple[Misfit, ...]
    """Empty if only Kueue's message shows it."""

    def describe(self, blocker: Blocker, pending: PendingPod) -> Description:
        workload = pending.cluster.all(KueueWorkload)[self.workload]
        behind = f"behind the LocalQueue {workload.job.queue}"
        queue = f"ClusterQueue {self.queue or behind}"
        text = [f"Its {queue} could not admit it even when empty."]
        text += (self._sentence(each, pending) for each in self.misfits[:_MOST_NAMED])
        if self.misfits and (least := partial_count(workload)):
            text.append(f"That is with only {least}, the fewest with which it can start.")
        if workload.waiting and (not self.misfits or any(map(_is_only_said, self.misfits))):
            text.append(f"Kueue says: {quoted(workload.waiting.message)}")
        return Description(" ".join(text), self._step(queue))

    def _sentence(self, misfit: Misfit, pending: PendingPod) -> str:
        queue = pending.cluster.all(ClusterQueue)[self.queue]
        if isinstance(misfit, Uncovered):
            covered = some_of(name for group in queue.quota.groups or () for name in group.resources)
            return (
                f"It asks for {amount(*misfit)}, and the queue does not cover {misfit.resource}: "
                f"it covers {covered or 'nothing'}."
            )
        if isinstance(misfit, TooLarge):
            flavor, resource, needed, capacity = misfit
            quota, cohort = quotas_of(queue.quota)[flavor, resource], queue.quota.parent
            text = (
                f"It asks for {amount(resource, needed)}, and the quota of {resource} in flavor {flavor} is "
                f"{format_quantity(resource, quota.nominal)}"
            )
            lent = capacity - quota.nominal
            why = "its borrowingLimit" if lent == quota.borrowing_limit else "all that is lent there"
            borrowing = f", plus {format_quantity(resource, lent)} from the cohort {cohort}, which is {why}"
            return f"{text}{borrowing if cohort else ''}."
        if _is_only_said(misfit):
            return f"Kueue rules out flavor {misfit.flavor}."
        if misfit.unmet is None:
            return f"It does not tolerate the taint {misfit.taint} of flavor {misfit.flavor}."
        key = misfit.unmet.key
        value = dict(pending.cluster.all(ResourceFlavor)[misfit.flavor].node_labels)[key]
        wanted, has = pending.requirement(misfit.unmet), f"{key}={pending.values(key, [value])}"
        return f"It requires {wanted}, and flavor {misfit.flavor} has {has}."

    def _step(self, queue: str) -> str:
        if names := some_of(each.resource for each in self.misfits if isinstance(each, Uncovered)):
            return f"Have a quota of {names} added to the {queue}'s resourceGroups, or use another queue."
        if names := some_of(each.resource for each in self.misfits if isinstance(each, TooLarge)):
            return f"Have the {queue}'s quota of {names} raised, ask for less, or use another queue."
        if names := some_of(each.flavor for each in self.misfits if isinstance(each, Unsuitable)):
            return f"Submit it again with a selector and tolerations that allow one of the flavors ({names})."
        return f"Change what it asks for, use another queue, or have the {queue} extended."

    def fixes(self, blocker: Blocker, pending: PendingPod) -> Iterator[Cure]:
        cluster = pending.cluster
        workload = cluster.all(KueueWorkload)[self.workload]
        if short := self._least_to_raise(cluster):
            yield raise_quota(self.queue, cluster.all(ClusterQueue)[self.queue], short)
            most = listed(amount(each.resource, each.capacity) for each in short)
            if all(each.capacity for each in short):
                summary = f"Submit it again with fewer or smaller pods, which ask for at most {most} in all"
                yield Cure(
                    "ask for less", blocker.cause, Harm.WEAKENING, summary, (), "It has less to work with."
                )
        else:
            step = self.describe(blocker, pending).step
            yield Cure("extend", blocker.cause, Harm.CAPACITY, step.removesuffix("."), (), "Not known.")
        if name := self.other_queue(blocker, pending):
            yield move(blocker.cause, workload.job, name, pending)

    def other_queue(self, blocker: Blocker, pending: PendingPod) -> str | None:
        cluster = pending.cluster
        workload = cluster.all(KueueWorkload)[self.workload]
        for name, local in sorted(local_queues(pending).items()):
            if (
                not local.stop_policy
                and local.cluster_queue != self.queue
                and _could_admit(local.cluster_queue, workload, cluster)
            ):
                return name
        return None

    def _least_to_raise(self, cluster: Cluster) -> list[TooLarge]:
        """In each resource group, what the nearest flavor lacks. Empty if more quota would not be enough."""
        by_flavor, chosen = defaultdict(list), []
        if not self.misfits or any(isinstance(each, Uncovered) for each in self.misfits):
            return []
        for each in self.misfits:
            if isinstance(each, TooLarge):
                by_flavor[each.flavor].append(each)
        ruled_out = {each.flavor for each in self.misfits if not isinstance(each, Uncovered)}
        for group in cluster.all(ClusterQueue)[self.queue].quota.groups or ():
            names = [each.flavor for each in group.flavors if each.flavor in ruled_out]
            options = [by_flavor[name] for name in names if name in by_flavor]
            if names and not options:
                return []
            chosen += max(options, key=lambda short: min(s.capacity / s.needed for s in short), default=[])
        return chosen


def _is_only_said(misfit: Misfit) -> bool:
    return isinstance(misfit, Unsuitable) and not (misfit.taint or misfit.unmet)


def _could_admit(name: str, workload: KueueWorkload, cluster: Cluster) -> bool:
    """Only if the queue is known to take every namespace's jobs, and to be large enough."""
    queue = cluster.all(ClusterQueue).get(name)
    if queue is None or queue.stop_policy or queue.inactive or queue.namespace_selector != ():
        return False
    groups, capacity = queue.quota.groups or (), cohorts_in(cluster).capacity(name)
    requests = [request_of(each, groups, each.min_pods) for each in workload.pod_sets]
    if capacity is None or uncovered(requests, groups):
        return False
    return not any(misfits(requests, group, capacity, cluster.all(ResourceFlavor)) for group in groups)
