"""Plays the workload's controller and the scheduler, until its pods are placed or nothing moves."""

from collections import deque
from typing import NamedTuple

from exporter.diagnose import causes
from exporter.diagnose.causes import Finding
from exporter.diagnose.checks.neighbours.room import wants
from exporter.diagnose.closer import Fit
from exporter.diagnose.diagnosis import Blocker
from exporter.diagnose.evidence import ClaimHeld
from exporter.diagnose.node_infos import NodeInfos
from exporter.diagnose.selectors import rules_of
from exporter.fixes.ledger import Ledger
from exporter.fixes.world import World
from exporter.values import Member, NodeSet, PodInfo

_REPLACE_RUNNING_PODS = {"StatefulSet", "DaemonSet"}


class Stuck(NamedTuple):
    member: Member
    fit: Fit
    blockers: tuple[Blocker, ...]


class Rehearsal:
    def __init__(self, world: World, *, with_quotas: bool = True) -> None:
        self.world, self.ledger = world, Ledger(world, with_quotas)
        self.stuck: list[Stuck] = []
        self.unplaced = 0
        self.outgoing: list[Member] = []
        """Running pods that wait for their successors."""
        self.on_unread_nodes = False
        self.effort = 1 + world.around.index.all.bit_length() // 10
        self._last_refusal: tuple[object, Stuck] | None = None
        subject = world.subject
        if subject.top and subject.kind == "Deployment":
            self._roll_out(subject.top.replicas)
        else:
            self._replace_one_by_one()

    def _roll_out(self, replicas: int) -> None:
        """As the Deployment controller does. A pod counts as available once it is placed."""
        subject, (strategy, surge, unavailable) = self.world.subject, self.world.roll
        up, down, waiting, available = self._revisions()
        if strategy == "Recreate":
            surge, unavailable = 0, replicas + len(up) + len(down)
        held, made, before = self._held_disk(up, replicas), 0, None
        while (state := (len(up), len(down), len(waiting), available)) != before:
            before, self.stuck = state, []
            # The pods that it may take down, of which those that serve nobody go first.
            spare = len(up) + len(down) + available - (replicas - unavailable)
            for _ in range(min(spare, len(up) + len(down))):
                if down or len(up) + available > replicas - unavailable:
                    self._delete((down or up).pop())
            while len(waiting) + available < min(replicas, replicas + surge - len(up) - len(down)):
                fresh = subject.numbered(self.world.successor(subject.prototype), made := made + 1)
                if not self.ledger.admit(fresh):
                    break
                waiting.append(fresh)
            if waiting and held and up:
                self._hold(waiting[0], held)
                continue
            while waiting and (waiting[0].pod.node or self._place(waiting[0])):
                waiting.popleft()
                available += 1
        self.unplaced = max(0, replicas - available)
        self.outgoing = [member for member in (*up, *down) if member.pod.node]

    def _revisions(self) -> tuple[list[Member], list[Member], deque[Member], int]:
        """The old pods that serve and those that do not, the new ones that wait, and how many do not."""
        world, up, down = self.world, [], []
        waiting, available = deque[Member](), 0
        for member in world.subject.members:
            if member.revision == world.wanted_revision:
                waiting.extend([] if member.ready else [member])
                available += member.ready
            elif member.ready:
                up.append(member)
            elif member.pod.node or world.renamed.keys() & member.pod.claims:
                down.append(member)
            else:  # An old pod has waited longer, and takes whatever room the changes have made for it.
                placed = self._place(member)
                (up if placed else down).append(member._replace(pod=placed or member.pod))
        for member in world.subject.refused_replicas if world.renewed else ():
            # The old ReplicaSet goes on trying, and may be the first to use a quota that was raised.
            placed = self._place(member) if self.ledger.admit(member) else None
            (up if placed else down).append(member._replace(pod=placed or member.pod))
        down.sort(key=lambda member: not member.pod.node)  # A ReplicaSet deletes those without a node first.
        return up, down, deque(sorted(waiting, key=lambda member: not member.pod.node)), available

    def _held_disk(self, serving: list[Member], replicas: int) -> Blocker | None:
        """The scheduler may put the new pod on another node, where it waits for the old one's disk."""
        pod, claims = self.world.subject.prototype.pod, self.world.around.surroundings.cluster.claims or {}
        if replicas > 1 or self.world.ask(pod).pinned or Finding(causes.VOLUME_MOUNT) in self.world.waived:
            return None
        for name in pod.claims:
            holders = tuple(member.pod for member in serving if member.ready and name in member.pod.claims)
            if holders and (claim := claims.get(f"{pod.namespace}/{name}")) and claim.for_one_node:
                return Blocker(causes.VOLUME_MOUNT, ClaimHeld(0, name, holders, for_one_pod=False))
        return None

    def _hold(self, member: Member, held: Blocker) -> None:
        self.stuck = [Stuck(member, self.world.fit(member.pod), (held,))]

    def _replace_one_by_one(self) -> None:
        world, subject = self.world, self.world.subject
        waiting = [member for member in subject.members if not member.pod.node]
        running = [member for member in subject.members if member.pod.node]
        if subject.kind == "DaemonSet":
            running = self._without_surge(running, waiting)
        for member in waiting:
            if world.renewed:
                self.ledger.release(member)
            self._start(world.successor(member), is_new=world.renewed)
        for member in subject.unborn:
            self._start(world.successor(member))
        rolls = subject.kind in _REPLACE_RUNNING_PODS and world.roll.strategy != "OnDelete"
        for member in running if world.renewed and rolls and not self.unplaced else ():
            if world.roll.surge:
                self.outgoing.append(member)
                self._start(world.successor(member))
            self._delete(member)
            if not world.roll.surge:
                self._start(world.successor(member))

    def _without_surge(self, running: list[Member], waiting: list[Member]) -> list[Member]:
        """Sets aside the DaemonSet's pods whose successors already wait for the same node."""
        index, awaited = self.world.around.index, 0
        for member in waiting:
            awaited |= index.matching(member.pod.needs.affinities)
        self.outgoing = [member for member in running if awaited & index.named(member.pod.node)]
        for member in () if self.world.roll.surge else self.outgoing:
            self._delete(member)
        return [member for member in running if not awaited & index.named(member.pod.node)]

    def _start(self, member: Member, is_new: bool = True) -> None:
        self.unplaced += not ((not is_new or self.ledger.admit(member)) and self._place(member))

    def _delete(self, member: Member) -> None:
        self.world.around.remove(member.pod)
        self.ledger.release(member)
        self._last_refusal = None

    def _place(self, member: Member) -> PodInfo | None:
        pod, world = member.pod, self.world
        if world.around.surroundings.cluster.nodes is None:
            return pod
        likeness = pod.needs, pod.labels, pod.claims
        if self._last_refusal and self._last_refusal[0] == likeness:
            self.stuck = self.stuck or [self._last_refusal[1]]
            return None
        seen = world.fit(pod)
        self.effort += 1 + (world.around.index.all.bit_length() // 25 if pod.needs.rules or pod.claims else 0)
        if blockers := tuple(each for each in seen.blockers if each.finding not in world.waived):
            self.effort += seen.narrowing.nearest.bit_count() // 5
            self._last_refusal = likeness, Stuck(member, seen, blockers)
            self.stuck.append(self._last_refusal[1])
            return None
        self._last_refusal = None
        if not seen.nodes:  # It is meant for nodes that a person is to provide, or that were not read.
            self.on_unread_nodes |= not seen.whole
            return pod
        pod = pod._replace(node=_worst_choice(pod, seen.nodes, world.around))
        world.around.add(pod)
        return pod


def _worst_choice(pod: PodInfo, nodes: NodeSet, around: NodeInfos) -> str:
    """The scheduler's preference hardly matters to equal pods, unless the rest must follow the first."""
    index = around.index

    def places(domain: NodeSet) -> int:
        members = index.members(domain)
        return sum(
            min(around.free(node, name) // n for name, n in wants(pod).items() if n) for node in members
        )

    for rule in rules_of(pod, "affinity"):
        if not around.selected_by(rule, pod.namespace):
            domains = filter(None, (each & nodes for each in index.domains(rule.topology_key).values()))
            nodes = min(domains, key=places, default=nodes)
    return index.first(nodes).name
