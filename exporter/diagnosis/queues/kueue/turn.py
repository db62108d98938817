"""The evidence that a Workload waits its turn: for quota, behind another Workload, or for its checks."""

from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime

from exporter.diagnosis.queues.kueue.cohorts import FlavorResource, cohorts_in, quotas_of
from exporter.diagnosis.queues.kueue.faults import check_states, exclusion
from exporter.diagnosis.queues.kueue.flavors import request_of, uncovered, unsuitable
from exporter.diagnosis.queues.kueue.memo import PerStore
from exporter.diagnosis.queues.kueue.messages import parse
from exporter.diagnosis.queues.kueue.misfit_evidence import amount, partial_count
from exporter.diagnosis.queues.kueue.too_small import is_said_never, misfits_in
from exporter.diagnosis.queues.system import QueueEvidence
from exporter.model.cluster import Cluster
from exporter.model.kueue import ClusterQueue, Cohort, KueueWorkload, LocalQueue, ResourceFlavor, Waiting
from exporter.model.quantities import format_quantity
from exporter.model.selectors import matches
from exporter.model.text import quoted, some_of
from exporter.rules.framework.evidence import Blocker, Description
from exporter.rules.framework.kubectl import kubectl
from exporter.rules.framework.pending_pod import PendingPod

_MOST_NAMED = 4
_LAST_MOMENT = 253402300799
"""The end of the year 9999."""
_ASK_KUEUE = "Wait. If that does not change, see that Kueue runs, and read its log."
_STEPS = {
    'topology "': "Wait for other pods to leave its flavor's nodes. "
    "If its pods would not fit even then, add nodes, or ask for a wider topology.",
    "no topology domains at level": "See that its flavor has Ready nodes with the labels of its Topology.",
    "admitted workloads to be in PodsReady": "Find the admitted job whose pods are not ready. "
    "Kueue admits no other until they are, or that job is evicted.",
}
"""By words of Kueue's message, for waits that more quota would not end."""


class AwaitsChecks(QueueEvidence, frozen=True):
    workload: str
    queue: str

    def describe(self, blocker: Blocker, pending: PendingPod) -> Description:
        waiting = pending.cluster.all(KueueWorkload)[self.workload].waiting
        assert waiting
        where = f" in the ClusterQueue {self.queue}" if self.queue else ""
        text = f"It has its quota{where}, and is not admitted yet."
        if not waiting.checks:
            said = f"Kueue says: {quoted(waiting.message)}" if waiting.message else ""
            return Description(f"{text} {said}", "Wait for Kueue to admit it.")
        names = some_of(each.name for each in waiting.checks)
        return Description(
            " ".join([text, *_setbacks(waiting)]),
            f"Wait for the admission check {names}. If it does not end, read the log of its controller.",
        )


class AwaitsQuota(QueueEvidence, frozen=True):
    workload: str
    queue: str
    is_foreseen: bool = False
    """The Workload is yet to be made."""

    def describe(self, blocker: Blocker, pending: PendingPod) -> Description:
        waiting, words = pending.cluster.all(KueueWorkload)[self.workload].waiting, self._its_turn(pending)
        if not (waiting and waiting.timeouts):
            return words
        events = kubectl(pending.namespace, "get", "events", "--field-selector", "type=Warning")
        return words._replace(
            step=f"Find why its pods were not ready in time, or Kueue may evict it again: read `{events}`."
        )

    def _its_turn(self, pending: PendingPod) -> Description:
        cluster = pending.cluster
        workload, queue = cluster.all(KueueWorkload)[self.workload], cluster.all(ClusterQueue).get(self.queue)
        waiting = workload.waiting
        assert waiting
        said = parse(waiting.message)
        of = f", of the ClusterQueue {self.queue}" if self.queue else ""
        text = [f"It waits its turn in the LocalQueue {workload.job.queue}{of}.", *_setbacks(waiting)]
        if waiting.requeue_at:
            return Description(" ".join(text), "Wait for its backoff to end.")
        head = heads_in(cluster).get(self.queue) if queue and queue.is_strict else None
        if head and head is not workload:
            behind = self._behind(head, cluster)
            return behind._replace(text=" ".join([*text, behind.text]))
        short = list(self._shortages(workload, cluster))[:_MOST_NAMED] if queue else []
        text += short
        if least := partial_count(workload):
            text.append(f"It can start with {least}.")
        if self.is_foreseen:
            return Description(
                " ".join(text), "Wait for other jobs to end, or have the queue's quota raised."
            )
        is_outdated = said.queue_kind or said.excludes_namespace
        if is_outdated or not waiting.message:
            text.append("Kueue has given no verdict on it yet.")
            if excluded := self._exclusion(pending):
                return excluded._replace(text=" ".join([*text, excluded.text]))
            text += self._doubt(workload, cluster)
        elif not short or any(each.kind == "other" for each in said.clauses) or not said.pod_sets:
            text.append(f"Kueue says: {quoted(waiting.message)}")
        if short or any(each.kind == "in use" for each in said.clauses):
            where = f"ClusterQueue {self.queue}" if self.queue else "queue"
            return Description(
                " ".join(text), f"Wait for other jobs to end, or have the quota of the {where} raised."
            )
        step = next((step for words, step in _STEPS.items() if words in waiting.message), _ASK_KUEUE)
        return Description(" ".join(text), step)

    def _behind(self, head: KueueWorkload, cluster: Cluster) -> Description:
        assert head.waiting
        job, message = head.job, head.waiting.message
        name = f"{job.workload.type} {job.reference.namespace}/{job.workload.name}"
        # Kueue tries only the head. Where not every namespace is read, that may be a job that is not seen.
        place = "at the head" if message else "ahead of it"
        text = f"The queue is StrictFIFO, so it cannot pass the {name}, which is {place}"
        said = parse(message)
        if misfits_in(self.queue, head, said, cluster) or is_said_never(self.queue, head, said, cluster):
            return Description(
                f"{text}, and which the queue could not admit even when empty.",
                f"Ask the owner of the {name} to mend or withdraw it.",
            )
        short = " ".join(list(self._shortages(head, cluster, "That"))[:_MOST_NAMED])
        why = short or (f"Of that, Kueue says: {quoted(message)}" if message else "")
        return Description(f"{text}. {why}", f"Wait for the {name} to be admitted.")

    def _shortages(self, workload: KueueWorkload, cluster: Cluster, subject: str = "It") -> Iterator[str]:
        """What Kueue found to be in use or, without its verdict, what the nominal quota lacks."""
        assert workload.waiting
        queue = cluster.all(ClusterQueue)[self.queue]
        groups, quotas, used = queue.quota.groups or (), quotas_of(queue.quota), dict(queue.usage)
        needed = Counter[FlavorResource]()
        for request in (request_of(each, groups, each.pods) for each in workload.pod_sets):
            for flavor, resource in quotas:
                if not unsuitable(flavor, cluster.all(ResourceFlavor).get(flavor), request.needs):
                    needed[flavor, resource] += request.amounts.get(resource, 0)
        clauses = parse(workload.waiting.message).clauses
        named = {(each.flavor, each.resource) for each in clauses if each.kind == "in use"}
        for key, quota in quotas.items():
            is_short = needed[key] and used.get(key, 0) + needed[key] > quota.nominal
            if key in named or (is_short and not named):
                asks = f"{subject} asks for {amount(key[1], needed[key])}"
                yield f"{asks}, and {self._use(key, cluster)}."

    def _use(self, key: FlavorResource, cluster: Cluster) -> str:
        (flavor, resource), queues, cohorts = key, cluster.all(ClusterQueue), cohorts_in(cluster)
        queue = queues[self.queue]
        nominal, used = quotas_of(queue.quota)[key].nominal, dict(queue.usage).get(key)

        def spelt(thousandths: int) -> str:
            return format_quantity(resource, thousandths)

        text = (
            f"too little of the quota of {spelt(nominal)} in flavor {flavor} is unused"
            if used is None
            else f"{spelt(used)} of the quota of {spelt(nominal)} in flavor {flavor} is in use"
        )
        if not (cohort := queue.quota.parent):
            return text
        text += f" ({spelt(used - nominal)} borrowed)" if used and used > nominal else ""
        others = [queues[name] for name in cohorts.queues_with(cohort) if name != self.queue]
        theirs, most = sum(dict(each.usage).get(key, 0) for each in others), cohorts.capacity(self.queue)
        reach = f"can reach {spelt(most[key])} by borrowing" if most else "may borrow"
        text += f". The queue {reach} in the cohort {cohort}, whose other queues use {spelt(theirs)}"
        if most or not cluster.is_read(ClusterQueue) or cluster.is_read(Cohort):
            return text
        quotas = filter(None, (quotas_of(each.quota).get(key) for each in others))
        lent = spelt(sum(each.nominal for each in quotas))
        return f"{text} of their {lent}. No Cohort was read, and one may add to that"

    def _exclusion(self, pending: PendingPod) -> Description | None:
        """The namespace's labels are read only to explain one workload, so they do not decide the cause."""
        queue, namespace = (
            pending.cluster.all(ClusterQueue).get(self.queue),
            pending.details.policies.namespace,
        )
        if queue is None or not queue.namespace_selector or not namespace.labels:
            return None
        return None if matches(queue.namespace_selector, namespace.labels) else exclusion(self.queue, pending)

    def _doubt(self, workload: KueueWorkload, cluster: Cluster) -> Iterator[str]:
        queue = cluster.all(ClusterQueue).get(self.queue)
        if workload.local_queue not in cluster.all(LocalQueue):
            yield "The LocalQueue was not read, so it may not exist."
        if queue and queue.namespace_selector is None and queue.quota.groups is not None:
            yield "The ClusterQueue shows no namespaceSelector. Without one, it admits from no namespace."
        if queue and queue.is_strict:
            yield "The queue is StrictFIFO, and another namespace's job may be at its head."
        if queue and (groups := queue.quota.groups):
            lacking = uncovered([request_of(each, groups, each.pods) for each in workload.pod_sets], groups)
            if names := some_of(each.resource for each in lacking):
                yield f"The queue does not cover {names}, which matters unless Kueue is set to ignore that."


def _setbacks(waiting: Waiting) -> Iterator[str]:
    if waiting.eviction:
        yield f"It was evicted: {quoted(waiting.eviction)}"
    if waiting.timeouts > 1:
        yield f"Kueue has put it back in the queue {waiting.timeouts:,} times."
    yield from check_states(waiting)
    if 0 < waiting.requeue_at < _LAST_MOMENT:
        end = datetime.fromtimestamp(waiting.requeue_at, UTC)
        yield f"Its backoff lasts until {end:%Y-%m-%d %H:%M:%S} UTC."


def _heads(cluster: Cluster) -> dict[str, KueueWorkload]:
    """Creation times have only seconds. Of equals, the one that Kueue has tried is ahead."""
    first: dict[str, tuple[tuple[object, ...], KueueWorkload]] = {}
    for name, workload in cluster.all(KueueWorkload).items():
        waiting, local = workload.waiting, cluster.all(LocalQueue).get(workload.local_queue)
        if (
            not (waiting and local)
            or local.stop_policy
            or waiting.reserved_in is not None
            or waiting.requeue_at
            or waiting.is_deactivated
        ):
            continue
        if (said := parse(waiting.message)).excludes_namespace:
            continue
        began = workload.since if waiting.sent_to_back else workload.job.created
        place = -workload.priority, began, not said.pod_sets, name
        if local.cluster_queue not in first or place < first[local.cluster_queue][0]:
            first[local.cluster_queue] = place, workload
    return {queue: workload for queue, (_, workload) in first.items()}


heads_in = PerStore(_heads, KueueWorkload, LocalQueue)
