"""A PodGroup that waits its turn: to be let in or, once it is, for its queue to have room."""

from collections import Counter
from collections.abc import Iterator

from exporter.diagnosis.queues.system import QueueEvidence
from exporter.diagnosis.queues.volcano.hierarchy import Hierarchy, hierarchy_of, promised_in
from exporter.diagnosis.queues.volcano.words import amount, amounts
from exporter.model.cluster import Cluster
from exporter.model.policies import Quota
from exporter.model.quantities import AmountPairs, exact_quantity, format_quantity
from exporter.model.text import listed
from exporter.model.volcano import Queue
from exporter.rules.framework.evidence import Blocker, Description
from exporter.rules.framework.kubectl import kubectl
from exporter.rules.framework.pending_pod import PendingPod

_MOST_SAID = 3


def over_capability(
    name: str, needs: AmountPairs, cluster: Cluster, *, admitting: bool = False
) -> Iterator[str]:
    """A sentence for each capability that has too little left. Admission also counts what is promised."""
    for queue in hierarchy_of(cluster).path(name):
        capability, allocated = dict(queue.capability), Counter(dict(queue.allocated))
        promised = promised_in(cluster, queue.name) if admitting else Counter[str]()
        for resource, needed in needs:
            used, kept = allocated[resource], promised[resource]
            if resource in capability and used + kept + needed > capability[resource]:
                who = "The queue" if queue.name == name else f"Its parent queue {queue.name}"
                keeps = f", and keeps {format_quantity(resource, kept)} for jobs that it has let in"
                also = keeps if kept else ""
                most = amount(resource, capability[resource])
                yield f"{who} uses {format_quantity(resource, used)} of its capability of {most}{also}."


def over_share(queue: Queue, needs: AmountPairs, hierarchy: Hierarchy) -> Iterator[str]:
    allocated, deserved = dict(queue.allocated), dict(queue.deserved)
    for resource, needed in needs:
        share, used = hierarchy.share(queue, resource), allocated.get(resource, 0)
        if share and used + needed > share:
            which = "deserved share" if resource in deserved else "share by weight"
            most = amount(resource, share)
            yield (
                f"The queue uses {format_quantity(resource, used)} of its {which} of {most}, "
                "and gets more only while other queues do not want it."
            )


def over_the_cluster(needs: AmountPairs, hierarchy: Hierarchy) -> list[str]:
    """The resources of which the queues' jobs alone leave too little."""
    totals = ((name, needed, hierarchy.allocatable(name)) for name, needed in needs)
    return [name for name, n, total in totals if total is not None and hierarchy.allocated[name] + n > total]


def _over_resource_quota(needs: AmountPairs, pending: PendingPod) -> Iterator[Description]:
    """ResourceQuotas are read only to explain one workload. Pods that exist are in their use already."""
    for quota in () if pending.pod else pending.cluster.all(Quota).values():
        for resource, needed in () if quota.scopes else needs:
            for name in filter(quota.hard.__contains__, (f"requests.{resource}", resource)):
                used, hard = quota.used.get(name, 0), quota.hard[name]
                if used + needed > hard:
                    figures = f"{name} has {exact_quantity(name, used)} used of {exact_quantity(name, hard)}"
                    step = f"Raise {name} in the quota {quota.name}, or "
                    yield Description(
                        f"The ResourceQuota {quota.name} has too little left for its pods: {figures}.",
                        step
                        + (
                            "ask for less: no wait will do."
                            if needed > hard
                            else "free some in its namespace."
                        ),
                    )


def _wait(name: str) -> str:
    return f"Wait for other jobs to end, or ask the owner of the queue {name} for more."


class AwaitsAdmission(QueueEvidence, frozen=True):
    queue: str
    needs: AmountPairs

    def describe(self, blocker: Blocker, pending: PendingPod) -> Description:
        name, cluster, hierarchy = self.queue, pending.cluster, hierarchy_of(pending.cluster)
        needs = f", for {amounts(self.needs)}" if self.needs else ""
        text = f"It waits its turn in the Volcano queue {name}{needs}."
        # Without minResources, only a capability that is used up is known to be in its pods' way.
        least = self.needs or tuple(
            {r: 1 for each in hierarchy.path(name) for r, _ in each.capability}.items()
        )
        full = list(over_capability(name, least, cluster, admitting=True))
        if quota := next(_over_resource_quota(self.needs, pending), None):
            kept_out = f"The Volcano queue {name} has not let it in{needs}."
            return quota._replace(text=" ".join([kept_out, *full[:_MOST_SAID], quota.text]))
        if full:
            return Description(" ".join([text, *full[:_MOST_SAID]]), _wait(name))
        events = kubectl(pending.namespace, "describe", "podgroups.scheduling.volcano.sh")
        step = f"If this lasts, check that Volcano's scheduler runs, and read the events in `{events}`."
        if (queue := hierarchy.queues.get(name)) is None:
            return Description(f"{text} The queue was not read.", step)
        if not self.needs:
            return Description(f"{text} It has no minResources for a capability to refuse.", step)
        if short := over_the_cluster(self.needs, hierarchy)[:_MOST_SAID]:
            uses = (
                f"{format_quantity(each, hierarchy.allocated[each])} of the nodes' "
                f"{amount(each, hierarchy.allocatable(each) or 0)}"
                for each in short
            )
            full = [f"Volcano's queues together use {listed(uses)}."]
        if full := [*list(over_share(queue, self.needs, hierarchy))[:_MOST_SAID], *full]:
            return Description(" ".join([text, *full]), "Wait for other jobs to end, or add nodes.")
        return Description(
            f"{text} No capability is in its way. Volcano also keeps a job out while other pods fill the "
            "nodes, or the namespace's ResourceQuota.",
            step,
        )


class AwaitsRoom(QueueEvidence, frozen=True):
    queue: str
    needs: AmountPairs

    def describe(self, blocker: Blocker, pending: PendingPod) -> Description:
        name, hierarchy = self.queue, hierarchy_of(pending.cluster)
        full = list(over_capability(name, self.needs, pending.cluster))
        if not full and name in hierarchy.queues:
            full = list(over_share(hierarchy.queues[name], self.needs, hierarchy))
        text = f"The Volcano queue {name} has let it in, and it waits its turn for {amounts(self.needs)}."
        return Description(" ".join([text, *full[:_MOST_SAID]]), _wait(name))
