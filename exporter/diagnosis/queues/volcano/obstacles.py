"""What no amount of waiting gets a PodGroup past, and the fixes for it."""

from collections.abc import Iterator

from exporter.diagnosis.queues.system import QueueEvidence
from exporter.diagnosis.queues.volcano.hierarchy import Hierarchy, hierarchy_of
from exporter.diagnosis.queues.volcano.words import amount, amounts
from exporter.model.quantities import AmountPairs, exact_quantity
from exporter.model.references import Reference
from exporter.model.spelling import meant_by
from exporter.model.text import listed, some_of
from exporter.model.volcano import API_VERSION, QUEUE_ANNOTATION, PodGroup, Queue
from exporter.rules.framework.cure import Cure, Harm
from exporter.rules.framework.evidence import Blocker, Description
from exporter.rules.framework.kubectl import merge_patch, undone_by
from exporter.rules.framework.pending_pod import PendingPod

_POD_GROUPS, _QUEUES = "podgroups.scheduling.volcano.sh", "queues.scheduling.volcano.sh"
"""In full, since other projects have kinds of these names too."""


def _usable(hierarchy: Hierarchy) -> tuple[str, ...]:
    queues = hierarchy.queues.items()
    return tuple(sorted(name for name, each in queues if each.is_open and not hierarchy.children(name)))


def _group_of(pending: PendingPod) -> PodGroup | None:
    groups = pending.cluster.all(PodGroup)
    if pending.pod:
        return groups.get(f"{pending.namespace}/{pending.pod.pod_group}")
    key = pending.workload
    return next((g for g in groups.values() if (g.job.reference.namespace, *g.job.workload) == key), None)


def _move(blocker: Blocker, queue: str, pending: PendingPod, harm: Harm) -> Cure:
    """To that queue, or without one to any other. Where the queue is named depends on who made the group."""
    group, top = _group_of(pending), pending.details.controller
    summary = f"Use the queue {queue}" if queue else "Use another queue"
    cure = Cure("queue", blocker.cause, harm, summary, (), "It then counts against that queue.")
    if group is None:
        return cure
    name, owner = group.job.reference.name, group.job.owner
    if owner is None:
        command = merge_patch(Reference(API_VERSION, _POD_GROUPS, pending.namespace, name), {"queue": queue})
        detail, cost = f"Set spec.queue of the PodGroup {name}.", f"{cure.cost} {undone_by(())}"
        return cure._replace(detail=detail, cost=cost, command=command if queue else None)
    if owner.api_version.startswith("batch.volcano.sh/"):
        detail = f"The spec.queue of the Volcano Job {owner.name} cannot be changed: submit it again."
        again = " Its pods that have started would run again, so let them end first." if group.started else ""
        return cure._replace(detail=detail + again)
    if name != f"podgroup-{owner.uid}":
        return cure._replace(detail=f"Change it in the {owner.kind} {owner.name}, which makes the PodGroup.")
    detail = f"Set the annotation {QUEUE_ANNOTATION} on its pods."
    if not (top and top.kind == "Deployment"):
        return cure._replace(detail=f"{detail} Volcano may keep the PodGroup {name} as it is, until deleted.")
    cure = cure._replace(
        detail=detail, cost=f"{cure.cost} Its pods are replaced. {undone_by(top.managed_by)}"
    )
    may_stop_some = top.strategy.type == "Recreate" or group.started
    if not queue or top.paused or (may_stop_some and any(each.serves for each in pending.details.members)):
        return cure
    template = {"template": {"metadata": {"annotations": {QUEUE_ANNOTATION: queue}}}}
    return cure._replace(command=merge_patch(top.reference, template))


class Missing(QueueEvidence, frozen=True):
    queue: str

    def describe(self, blocker: Blocker, pending: PendingPod) -> Description:
        text = f"It names the Volcano queue {self.queue}, which does not exist."
        usable = _usable(hierarchy_of(pending.cluster))
        if meant := meant_by(self.queue, usable):
            return Description(f"{text} There is one named {meant}.", f"Use the queue {meant}.")
        others = f" The open queues are: {some_of(usable)}." if usable else ""
        return Description(text + others, f"Use a queue that exists, or have {self.queue} created.")

    def other_queue(self, blocker: Blocker, pending: PendingPod) -> str | None:
        return meant_by(self.queue, _usable(hierarchy_of(pending.cluster)))

    def fixes(self, blocker: Blocker, pending: PendingPod) -> Iterator[Cure]:
        usable = _usable(hierarchy_of(pending.cluster))
        if meant := self.other_queue(blocker, pending):
            yield _move(blocker, meant, pending, Harm.CORRECTION)
        yield Cure(
            "create queue",
            blocker.cause,
            Harm.CAPACITY,
            f"Have the Volcano queue {self.queue} created",
            (),
            "A new queue takes a share of the cluster from the others.",
            "Whoever runs Volcano chooses its weight and capability. The job itself needs no change.",
        )
        if usable and not meant:
            yield _move(blocker, "", pending, Harm.ADAPTATION)


class NotOpen(QueueEvidence, frozen=True):
    queue: str
    state: str
    closed: str
    """The highest queue that is not open, which may be the queue itself."""

    def describe(self, blocker: Blocker, pending: PendingPod) -> Description:
        state = "in the state Unknown" if self.state == "Unknown" else self.state
        above = f" Its parent queue {self.closed} is not open either." if self.closed != self.queue else ""
        return Description(
            f"The Volcano queue {self.queue} is {state}, so it starts nothing.{above}",
            f"Ask whoever closed the queue {self.closed} to open it, or use another queue.",
        )

    def fixes(self, blocker: Blocker, pending: PendingPod) -> Iterator[Cure]:
        yield Cure(
            "open queue",
            blocker.cause,
            Harm.DISRUPTION,
            f"Ask whoever closed the queue {self.closed} to open it",
            (),
            "Every job that waits in it may then start.",
            "A queue is closed on purpose, to drain it or to hold its jobs, so no command is given.",
        )
        yield _move(blocker, "", pending, Harm.ADAPTATION)


class HasChildren(QueueEvidence, frozen=True):
    queue: str

    def describe(self, blocker: Blocker, pending: PendingPod) -> Description:
        children = some_of(hierarchy_of(pending.cluster).children(self.queue))
        return Description(
            f"The Volcano queue {self.queue} is the parent of {children}, and only a queue with no children "
            "starts jobs.",
            f"Use one of the queues below {self.queue}.",
        )

    def fixes(self, blocker: Blocker, pending: PendingPod) -> Iterator[Cure]:
        cure = _move(blocker, "", pending, Harm.CORRECTION)
        yield cure._replace(summary=f"Use one of the queues below {self.queue}")


def _ask_for_less(blocker: Blocker, limit: str) -> Cure:
    return Cure(
        "ask for less",
        blocker.cause,
        Harm.WEAKENING,
        f"Ask for no more than {limit} at once",
        (),
        "The job starts with fewer or smaller pods.",
        "Lower its pods' requests, or how many must start together, and any minResources that it sets.",
    )


class OverCapability(QueueEvidence, frozen=True):
    queue: str
    short: tuple[tuple[str, AmountPairs], ...]
    """The queue, or each one above it, whose capability is too low, and the needs for which it is."""

    def describe(self, blocker: Blocker, pending: PendingPod) -> Description:
        hierarchy, sentences = hierarchy_of(pending.cluster), []
        for queue, needs in self._short_in(hierarchy):
            which = f"the Volcano queue {self.queue}"
            which = which if queue.name == self.queue else f"{queue.name}, the parent of {which},"
            capability = tuple(pair for pair in queue.capability if pair[0] in dict(needs))
            left = self._left(queue, needs, hierarchy)
            kept = _kept(self.queue, queue, left, pending) if left != capability else ""
            sentences.append(
                f"It needs {amounts(needs)} to start, and {which} has a capability of "
                f"{amounts(capability)}{kept}."
            )
        names = listed(name for name, _ in self.short)
        return Description(" ".join(sentences), f"Ask for less, or have the capability of {names} raised.")

    def fixes(self, blocker: Blocker, pending: PendingPod) -> Iterator[Cure]:
        hierarchy = hierarchy_of(pending.cluster)
        if not (short := self._short_in(hierarchy)):
            return
        least: dict[str, int] = {}
        for queue, needs in short:
            least |= {name: min(n, least.get(name, n)) for name, n in self._left(queue, needs, hierarchy)}
        if barred := [name for name, most in least.items() if not most]:
            summary = f"Ask the owner of the queue {short[-1][0].name} to allow it {listed(barred)}"
            detail = "A queue is left none of a resource on purpose, so no command is given."
            yield Cure(
                "capability", blocker.cause, Harm.CAPACITY, summary, (), "Other queues get less.", detail
            )
            yield _move(blocker, "", pending, Harm.ADAPTATION)
        else:
            yield self._raise(blocker, short[::-1], hierarchy)  # A child's may not exceed its parent's.
            yield _ask_for_less(blocker, amounts(tuple(least.items())))

    def _raise(self, blocker: Blocker, short: list[tuple[Queue, AmountPairs]], hierarchy: Hierarchy) -> Cure:
        commands, phrases = [], []
        for queue, needs in short:
            left, now = dict(self._left(queue, needs, hierarchy)), dict(queue.capability)
            raised = tuple((name, now[name] + needed - left[name]) for name, needed in needs)
            capability = {name: exact_quantity(name, most) for name, most in raised}
            commands.append(
                merge_patch(Reference(API_VERSION, _QUEUES, "", queue.name), {"capability": capability})
            )
            phrases.append(f"of the queue {queue.name} to {amounts(raised)}")
        managers = list(dict.fromkeys(tool for queue, _ in short for tool in queue.managed_by))
        lacks_nodes = any(
            (total := hierarchy.within(None, self.queue, name)) is not None and needed > total
            for _, needs in short
            for name, needed in needs
        )
        then = (
            "The nodes together have too little as well."
            if lacks_nodes
            else "The job may still wait its turn."
        )
        return Cure(
            "capability",
            blocker.cause,
            Harm.CAPACITY,
            f"Raise the capability {listed(phrases)}",
            (),
            f"Every job in the queue may then take more of the cluster. {undone_by(managers)}",
            f"That is for the queue's owner to decide. {then}",
            " && ".join(commands),
        )

    def _short_in(self, hierarchy: Hierarchy) -> list[tuple[Queue, AmountPairs]]:
        path = {each.name: each for each in hierarchy.path(self.queue)}
        return [(path[name], needs) for name, needs in self.short if name in path]

    def _left(self, above: Queue, needs: AmountPairs, hierarchy: Hierarchy) -> AmountPairs:
        return tuple((name, hierarchy.within(above, self.queue, name) or 0) for name, _ in needs)


def _kept(name: str, above: Queue | None, left: AmountPairs, pending: PendingPod) -> str:
    others = some_of(hierarchy_of(pending.cluster).guarantors(above, name, dict(left)))
    return f", of which other queues' guarantees leave it {amounts(left)} (see {others})"


class ClusterTooSmall(QueueEvidence, frozen=True):
    queue: str
    needs: AmountPairs

    def describe(self, blocker: Blocker, pending: PendingPod) -> Description:
        hierarchy = hierarchy_of(pending.cluster)
        total, left = (
            tuple((name, hierarchy.allocatable(name) or 0) for name, _ in self.needs),
            self._left(pending),
        )
        kept = _kept(self.queue, None, left, pending) if left != total else ""
        unseen = "" if pending.pod else " It has no pods until then, so no autoscaler adds a node for it."
        return Description(
            f"It needs {amounts(self.needs)} to start, and all the nodes together have {amounts(total)}"
            f"{kept}. The Volcano queue {self.queue} lets in no more than that.{unseen}",
            f"{self._add_nodes(pending)}, or ask for less{' or for lower guarantees' if kept else ''}.",
        )

    def fixes(self, blocker: Blocker, pending: PendingPod) -> Iterator[Cure]:
        detail = "It is let in once other jobs leave that much free, and each pod must still fit on one node."
        summary, cost = self._add_nodes(pending), "The nodes cost money."
        yield Cure("add nodes", blocker.cause, Harm.CAPACITY, summary, (), cost, detail)
        if all(most for _, most in self._left(pending)):
            yield _ask_for_less(blocker, amounts(self._left(pending)))

    def _left(self, pending: PendingPod) -> AmountPairs:
        hierarchy = hierarchy_of(pending.cluster)
        return tuple((name, hierarchy.within(None, self.queue, name) or 0) for name, _ in self.needs)

    def _add_nodes(self, pending: PendingPod) -> str:
        left = dict(self._left(pending))
        return (
            f"Add nodes with at least {listed(amount(name, n - left[name]) for name, n in self.needs)} in all"
        )
