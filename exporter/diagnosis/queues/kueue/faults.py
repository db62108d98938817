"""The evidence that a queue is missing, is inactive, or refuses a Workload whatever its size."""

from collections.abc import Iterator

from exporter.diagnosis.queues.kueue.cures import local_queues, move
from exporter.diagnosis.queues.system import QueueEvidence
from exporter.model.kueue import QUEUE_LABEL, ClusterQueue, Inactive, KueueWorkload, Waiting
from exporter.model.selectors import selector_text
from exporter.model.spelling import meant_by
from exporter.model.text import quote, quoted, some_of
from exporter.rules.framework.cure import Cure
from exporter.rules.framework.evidence import Blocker, Description
from exporter.rules.framework.pending_pod import PendingPod

_MOST_CHECKS = 4
_GUARD = "It was set on purpose. Only a person may decide to change it, so there is no command."
_BY_REASON = {
    "FlavorNotFound": "Create that ResourceFlavor, or correct its name in the {}.",
    "AdmissionCheckNotFound": "Create that AdmissionCheck, or correct its name in the {}.",
    "AdmissionCheckInactive": "Read that AdmissionCheck's status, and see that its controller runs.",
    "TopologyNotFound": "Create that Topology, or correct its name in the flavor of the {}.",
}


class NoLocalQueue(QueueEvidence, frozen=True):
    workload: str

    @property
    def is_of_local_queue(self) -> bool:
        return True

    def describe(self, blocker: Blocker, pending: PendingPod) -> Description:
        named, there, namespace = blocker.detail, local_queues(pending), pending.namespace
        text = (
            f"It names the LocalQueue {named}, which does not exist in the namespace {namespace}."
            if named
            else "Kueue holds it, and it names no LocalQueue."
        )
        create = f"have the LocalQueue {named or 'that it needs'} created in {namespace}"
        if not there:
            return Description(text, f"{create[0].upper()}{create[1:]}, and check the label {QUEUE_LABEL}.")
        meant = self.other_queue(blocker, pending)
        text += f" The nearest name is {meant}." if meant and there.keys() - {meant} else ""
        return Description(
            f"{text} The namespace has {some_of(there)}.",
            f"Set its label {QUEUE_LABEL} to {meant or 'one of those'}, or {create}.",
        )

    def fixes(self, blocker: Blocker, pending: PendingPod) -> Iterator[Cure]:
        if meant := self.other_queue(blocker, pending):
            yield move(blocker.cause, pending.cluster.all(KueueWorkload)[self.workload].job, meant, pending)

    def other_queue(self, blocker: Blocker, pending: PendingPod) -> str | None:
        """A name like it, or the queue that leads to the ClusterQueue of that name, or the only one."""
        named, there = blocker.detail, local_queues(pending)
        leading = [name for name, queue in there.items() if queue.cluster_queue == named]
        only = next((each[0] for each in (leading, list(there)) if len(each) == 1), None)
        return meant_by(named, tuple(sorted(there))) or only


class NoClusterQueue(QueueEvidence, frozen=True):
    local_queue: str
    name: str

    def describe(self, blocker: Blocker, pending: PendingPod) -> Description:
        meant = meant_by(self.name, tuple(sorted(pending.cluster.all(ClusterQueue))))
        return Description(
            f"Its LocalQueue {self.local_queue} leads to the ClusterQueue {self.name}, which does not exist."
            + (f" The nearest name is {meant}." if meant else ""),
            f"Create the ClusterQueue {self.name}, or create the LocalQueue again with "
            f"{meant or 'another'} as its spec.clusterQueue, which cannot be changed.",
        )


class InactiveQueue(QueueEvidence, frozen=True):
    kind: str
    name: str
    stop_policy: str = ""
    condition: Inactive | None = None
    missing_flavors: tuple[str, ...] = ()

    @property
    def is_of_local_queue(self) -> bool:
        return self.kind == "LocalQueue"

    def describe(self, blocker: Blocker, pending: PendingPod) -> Description:
        reason, message, _ = self.condition or Inactive("", "", 0)
        queue, steps = f"{self.kind} {self.name}", []
        if reason == "Terminating":
            step = f"Use another queue, or create the {queue} again once it has gone."
            return Description(f"Its {queue} is being deleted, and admits nothing.", step)
        text = [f"Its {queue} is inactive, and admits nothing."]
        if self.stop_policy or reason == "Stopped":
            policy = f" (stopPolicy: {self.stop_policy})" if self.stop_policy else ""
            text = [f"Its {queue} is stopped{policy}, and admits nothing."]
            steps.append(
                f"Ask whoever stopped the {queue} whether its stopPolicy may be None again. {_GUARD}"
            )
        if flavors := some_of(self.missing_flavors):
            text.append(f"It names the ResourceFlavor {flavors}, which does not exist.")
            steps.append(f"Create the ResourceFlavor {flavors}, or correct its name in the {queue}.")
        if message or reason:
            text.append(f"Kueue says: {quoted(message or reason)}")
        other = _BY_REASON.get(reason, "Read the Active condition of the {}, and mend what it names.")
        return Description(" ".join(text), " ".join(steps) or other.format(queue))


class CohortCycle(QueueEvidence, frozen=True):
    queue: str
    cohorts: tuple[str, ...]

    def describe(self, blocker: Blocker, pending: PendingPod) -> Description:
        names = some_of(self.cohorts)
        return Description(
            f"Its ClusterQueue {self.queue} admits nothing: its cohorts ({names}) form a cycle.",
            f"Correct the parent of one of the Cohorts {names}.",
        )


class NamespaceExcluded(QueueEvidence, frozen=True):
    queue: str

    def describe(self, blocker: Blocker, pending: PendingPod) -> Description:
        return exclusion(self.queue, pending)


def exclusion(queue: str, pending: PendingPod) -> Description:
    found, namespace = pending.cluster.all(ClusterQueue).get(queue), pending.namespace
    text = f"Its ClusterQueue {queue} admits nothing from the namespace {namespace}"
    if found and found.namespace_selector is None:
        return Description(
            f"{text}: it has no namespaceSelector, and so selects no namespace.",
            f"Have the ClusterQueue {queue} given a namespaceSelector that selects {namespace}.",
        )
    selector = f" ({quote(selector_text(found.namespace_selector or ()))})" if found else ""
    return Description(
        f"{text}, which its namespaceSelector{selector} does not select.",
        f"Use another queue, or ask the owner of the ClusterQueue {queue} to let {namespace} in. "
        "The selector keeps other teams out on purpose, so there is no command.",
    )


class InvalidRequests(QueueEvidence, frozen=True):
    workload: str

    def describe(self, blocker: Blocker, pending: PendingPod) -> Description:
        waiting = pending.cluster.all(KueueWorkload)[self.workload].waiting
        message = waiting.message if waiting else ""
        bounds = "the namespace's LimitRange" if "LimitRange" in message else "their own limits"
        return Description(
            f"Kueue does not admit it, since the API server would refuse its pods: {quoted(message)}",
            f"Submit it again with requests that are within {bounds}.",
        )


class Deactivated(QueueEvidence, frozen=True):
    workload: str

    @property
    def is_of_local_queue(self) -> bool:
        """Such jobs in several namespaces show no fault in their ClusterQueue."""
        return True

    def describe(self, blocker: Blocker, pending: PendingPod) -> Description:
        workload = pending.cluster.all(KueueWorkload)[self.workload]
        assert workload.waiting
        name, eviction = workload.job.reference.name, workload.waiting.eviction
        text = [f"Kueue has deactivated its Workload {name}, and will not try it again."]
        text += [f"Kueue says: {quoted(eviction)}"] if eviction else []
        return Description(
            " ".join([*text, *check_states(workload.waiting)]),
            f"Mend what made Kueue give up, and then set spec.active of the Workload {name} to true. "
            "If the job is no longer wanted, delete it.",
        )


def check_states(waiting: Waiting) -> Iterator[str]:
    for name, state, message in waiting.checks[:_MOST_CHECKS]:
        said = f": {quoted(message)}" if message else "."
        yield f"The admission check {name} is in the state {state}{said}"
