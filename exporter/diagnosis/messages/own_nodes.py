"""What the message adds about the nodes that the filters left: room, ports and other pods."""

from typing import NamedTuple

from exporter.diagnosis.messages.attribution import RuledOutNodes, attribute
from exporter.diagnosis.messages.grammar import Clause, Verdict
from exporter.diagnosis.messages.ranking import reported
from exporter.model import causes
from exporter.model.causes import Finding
from exporter.model.needs import Needs
from exporter.model.nodes import NodeSet
from exporter.model.pods import PodInfo
from exporter.model.quantities import is_extended
from exporter.rules.framework.evidence import Blocker
from exporter.rules.framework.node_index import NodeIndex, union
from exporter.rules.framework.wording import Stage
from exporter.rules.volume_provisioning import served


class Reading(NamedTuple):
    blockers: list[Blocker]
    alternatives: tuple[Finding, ...] = ()


def without_unchecked_devices(needs: Needs, verdict: Verdict, index: NodeIndex) -> Needs:
    """Drops the extended resources that an extender or DRA serves. The sign is that no node has one, and
    yet the scheduler does not find it short."""
    if verdict.cut_off or not any(c.stage >= Stage.FIT or c.stage is Stage.UNKNOWN for c in verdict.clauses):
        return needs
    if any(clause.stage is Stage.POD for clause in verdict.clauses):
        return needs
    short = {clause.detail for clause in verdict.clauses if clause.cause is causes.INSUFFICIENT}
    if "" in short and verdict.resources_first:  # An older Volcano does not name the resource.
        return needs
    filtered = tuple(
        (name, amount)
        for name, amount in needs.requests
        if not is_extended(name) or name in short or index.holding(name, amount)
    )
    return needs._replace(requests=filtered)


class OwnNodesClauses:
    """Reads a verdict for what it says of `ours`: the nodes that come nearest to taking the pod."""

    def __init__(self, verdict: Verdict, pod: PodInfo, index: NodeIndex, ours: NodeSet) -> None:
        self._verdict, self._pod, self._index, self._ours = verdict, pod, index, ours
        tainted = index.tainted(pod.needs.tolerations)
        self._tried = index.matching(pod.needs.affinities) & ~tainted.reserved & ~tainted.out_of_service
        """The nodes that pass the scheduler's first filters."""

    def on_nodes_that_pass(self) -> Reading:
        """For when `ours` pass our filters. No blockers if the nodes have changed since the verdict."""
        clauses, alternatives = attribute(
            self._less_those_without_devices(self._with_unserved_out_of_reach()),
            self._ours.bit_count(),
            self._ruled_out(),
        )
        blockers = reported(clauses or self._still_current(), self._ours, uncertain=bool(alternatives))
        if any(clause.stage in {Stage.PORTS, Stage.FIT} for clause in clauses):
            # The pods that its affinity selects may be on the full nodes. Room is then the real blocker.
            blockers = [blocker for blocker in blockers if blocker.cause is not causes.POD_AFFINITY]
            alternatives += (clause for clause in clauses if clause.cause is causes.POD_AFFINITY)
        return Reading(blockers, tuple(other.finding for other in reported(alternatives)))

    def on_nodes_that_fail(self) -> list[Blocker]:
        """For when `ours` fail a filter of ours. The scheduler tests ports and room before volumes, and
        every resource at once, so its message may still add a blocker."""
        if not self._ours or self._ours & ~self._tried or not self._verdict.first_failure_only:
            return []
        never_fit = {
            name for name, amount in self._pod.needs.requests if self._too_small(name, amount) & self._ours
        }
        on_all = [
            clause
            for clause in self._verdict.clauses
            if clause.stage in {Stage.PORTS, Stage.FIT} and clause.nodes >= self._tried.bit_count()
        ]
        return reported([clause for clause in on_all if clause.detail not in never_fit], self._ours)

    def _with_unserved_out_of_reach(self) -> Verdict:
        """Treats a node with no volume for a delayed-binding claim like one outside a bound volume's zone."""
        unserved = (self._tried & ~served(self._pod, self._index.all) & ~self._ours).bit_count()
        clauses = (
            clause._replace(stage=Stage.VOLUME_REACH)
            if clause.stage is Stage.VOLUME_BINDING and 0 < clause.nodes <= unserved
            else clause
            for clause in self._verdict.clauses
        )
        return self._verdict._replace(clauses=tuple(clauses))

    def _less_those_without_devices(self, verdict: Verdict) -> Verdict:
        """The scheduler counts nodes that lack the pod's devices with those whose devices are taken. So only
        what exceeds their number is surely about ours."""
        if not self._pod.wanted_claims:
            return verdict
        others = (self._tried & ~self._ours & self._index.holding_all(self._pod.needs.requests)).bit_count()

        def ours_alone(clause: Clause) -> Clause:
            if clause.nodes > others:
                return clause._replace(nodes=clause.nodes - others)
            # These stages leave it uncertain. Where the numbers are equal, any other clause is the likelier.
            return clause._replace(
                stage=Stage.PROFILE_AFFINITY if clause.nodes == others else Stage.VOLUME_BINDING
            )

        clauses = (
            ours_alone(each) if each.stage is Stage.DEVICES and others else each for each in verdict.clauses
        )
        return verdict._replace(clauses=tuple(clauses))

    def _too_small(self, resource: str, amount: int) -> NodeSet:
        return self._index.all & ~self._index.holding(resource, amount)

    def _ruled_out(self) -> RuledOutNodes:
        verdict, volumes_checked = self._verdict, self._pod.bound_claims is not None
        ruled_out = (self._tried if verdict.first_failure_only else self._index.all) & ~self._ours
        if verdict.resources_first or not verdict.total:
            # Which of them were counted under a shortage is not known, so none is taken off.
            return RuledOutNodes({}, ruled_out.bit_count(), volumes_checked)
        too_small = {
            name: ruled_out & self._too_small(name, amount) for name, amount in self._pod.needs.requests
        }
        return RuledOutNodes(
            {name: nodes.bit_count() for name, nodes in too_small.items()},
            (ruled_out & ~union(too_small.values())).bit_count(),
            volumes_checked,
        )

    def _still_current(self) -> list[Clause]:
        """The later filters' clauses as they are, unless our nodes are new or newly usable.

        For when attribution leaves no clause. The counts stop adding up when unrelated nodes come or go, and
        the scheduler does not try the pod again for that.
        """
        index, verdict = self._index, self._verdict
        refused_early = sum(clause.nodes for clause in verdict.clauses if clause.stage <= Stage.SELECTOR)
        cured = max(0, refused_early - (index.all & ~self._tried).bit_count())
        unseen = self._ours & index.newest(index.all.bit_count() - verdict.total) if verdict.total else 0
        if cured + unseen.bit_count() >= self._ours.bit_count():
            return []
        out_of_reach = (self._tried & ~index.matching(self._pod.volume_affinities)).bit_count()
        return [
            clause
            for clause in verdict.clauses
            if clause.stage > Stage.SELECTOR
            and (clause.stage is not Stage.VOLUME_REACH or clause.nodes > out_of_reach)
        ]
