"""Keeps each gang's pods together, since what stops one of them stops them all."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from exporter.diagnosis.queues.system import Held, QueueSystem
from exporter.model.cluster import Cluster
from exporter.model.pods import Pod
from exporter.model.volcano import Queue
from exporter.rules.framework.diagnosis import Diagnosis
from exporter.rules.framework.evidence import Blocker

DiagnoseAny = Callable[[Pod, str], Diagnosis]
"""Diagnoses a pod as though the scheduler had left this message on it."""


class Gang(NamedTuple):
    """What holds for all of a gang's pods that have no node. While it stays equal, so do their diagnoses."""

    held: Held | None = None
    is_let_in: bool = False
    since: float = 0
    """When it was let in, as far as its pods show."""
    blocker: Blocker | None = None
    """What keeps it from being tried on the nodes."""
    stopped_at: Pod | None = None
    """The pod that no node takes."""
    message: str = ""
    """Why not. Empty if the scheduler does not say."""
    short_of: tuple[str, ...] = ()
    """If it does not say: the resources of which the whole cluster has too little left."""
    placed: int = 0
    """The pods that have a node or would have one, if those are too few."""
    min_member: int = 0
    goes_by_usage: bool = False
    """It may change with the nodes, or with what the queues use."""


@dataclass(frozen=True, eq=False, kw_only=True)
class GangSystem(QueueSystem):
    """A queueing system that also places the pods, a job's all at once."""

    gang: Callable[[str, Collection[Pod], Cluster], Gang]
    """Gets a job's `namespace/name` and its Pending pods."""
    of_member: Callable[[Gang, Pod, str, DiagnoseAny], Diagnosis]
    """Diagnoses a pod of a gang that is not held, given the scheduler's message."""


class Gangs:
    def __init__(self, pods: Iterable[Pod] = ()) -> None:
        self._name_of: dict[str, str] = {}
        self._members: dict[str, dict[str, Pod]] = {}
        self._known: dict[str, tuple[GangSystem, Gang]] = {}
        self._go_by_usage: set[str] = set()
        for pod in pods:
            self._add(pod)

    def of(self, system: GangSystem, name: str, pod: Pod, cluster: Cluster) -> Gang:
        if pod.uid not in self._members.get(name, ()):  # It came during this round, and `follow` comes next.
            return system.gang(name, [*self._members.get(name, {}).values(), pod], cluster)
        return self._known[name][1] if name in self._known else self._work_out(system, name, cluster)

    def beside(self, pods: Iterable[Pod]) -> Iterator[Pod]:
        """All the pods of these pods' gangs, which may span workloads."""
        for name in {self._name_of[pod.uid] for pod in pods if pod.uid in self._name_of}:
            yield from self._members[name].values()

    def follow(self, old: Cluster, new: Cluster, due: Iterable[object]) -> list[str]:
        """`due` has the UIDs of the pods that will be diagnosed again. Returns those that must be too."""
        names: set[str] = set()
        for uid in due:
            if isinstance(uid, str) and (
                ((pod := new.pods.get(uid)) and pod.pod_group) or uid in self._name_of
            ):
                names.update(filter(None, (self._remove(uid), self._add(pod))))
        if old.nodes is not new.nodes or old.all(Queue) != new.all(Queue):
            names |= self._go_by_usage
        others: list[str] = []
        for name in names & self._known.keys():
            system, before = self._known.pop(name)
            self._go_by_usage.discard(name)
            if name in self._members and name in new.all(system.job_kind):
                others += self._members[name] if self._work_out(system, name, new) != before else ()
        return others

    def _work_out(self, system: GangSystem, name: str, cluster: Cluster) -> Gang:
        gang = system.gang(name, self._members[name].values(), cluster)
        self._known[name] = system, gang
        if gang.goes_by_usage:
            self._go_by_usage.add(name)
        return gang

    def _add(self, pod: Pod | None) -> str:
        if pod is None or not pod.pod_group:
            return ""
        name = self._name_of[pod.uid] = f"{pod.namespace}/{pod.pod_group}"
        self._members.setdefault(name, {})[pod.uid] = pod
        return name

    def _remove(self, uid: str) -> str:
        if name := self._name_of.pop(uid, ""):
            del self._members[name][uid]
            if not self._members[name]:
                del self._members[name]
        return name
