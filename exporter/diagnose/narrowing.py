"""Narrows the nodes in the order of the pod's intent. The step that leaves none is the answer."""

from exporter.diagnose import causes
from exporter.diagnose.diagnosis import Diagnosis, Finding, NodeSet, Step
from exporter.diagnose.message import Clause, Verdict
from exporter.diagnose.node_index import NodeIndex, union
from exporter.diagnose.ranking import CONTROL_PLANE_TAINTS, rank, resource_list
from exporter.diagnose.remaining import Discarded, clauses_about
from exporter.diagnose.taints import STATES_WORST_FIRST
from exporter.diagnose.wordings import Stage
from exporter.values import Affinity, Needs

_NEEDS_SPARE_NODES = {causes.TOPOLOGY_SPREAD, causes.POD_ANTI_AFFINITY}


def narrow(
    index: NodeIndex, needs: Needs, volumes: tuple[Affinity, ...] | None, verdict: Verdict
) -> Diagnosis:
    """`volumes` holds the affinities of the pod's bound volumes, or `None` if they cannot be read."""
    return _Narrowing(index, needs, volumes, verdict).run()


def is_extended(resource: str) -> bool:
    return "/" in resource and "kubernetes.io/" not in resource


class _Narrowing:
    def __init__(
        self, index: NodeIndex, needs: Needs, volumes: tuple[Affinity, ...] | None, verdict: Verdict
    ) -> None:
        self._index, self._needs, self._volumes, self._verdict = index, needs, volumes, verdict
        self._barriers = index.barriers(needs.tolerations)
        self._selected = index.matching(needs.affinities)
        self._in_reach = index.matching(volumes or ())
        # Extenders and DRA serve some resources, so only those that the scheduler complains of count.
        short = {clause.detail for clause in verdict.clauses if clause.cause is causes.INSUFFICIENT}
        self._holding = {
            name: index.holding(name, amount) for name, amount in needs.requests if name in short
        }
        self._left: NodeSet = 0
        self._behind_taints: NodeSet = 0
        self._out_of_service: NodeSet = 0
        self._funnel: list[tuple[Step, int]] = []

    def run(self) -> Diagnosis:
        index, barriers = self._index, self._barriers
        if not index.all:
            return Diagnosis(Finding(causes.NO_NODES), funnel=((Step.NODES, 0),))
        self._left = index.all
        self._keep(Step.NODES, index.all)

        if self._needs.affinities and not self._keep(Step.SELECTOR, self._selected):
            self._left = 0
            return self._answer(Finding(causes.NO_MATCHING_NODE, self._unmatched_key()))
        if self._volumes and not self._keep(Step.VOLUMES, self._in_reach):
            return self._answer(Finding(causes.VOLUME_NODE_AFFINITY))
        for resource in filter(is_extended, self._holding):
            if not self._keep(Step.OFFERED, index.offering(resource)):
                return self._answer(Finding(causes.NOT_OFFERED, resource))

        self._behind_taints = self._left & barriers.reserved & ~barriers.out_of_service
        if not self._keep(Step.TOLERATED, ~barriers.reserved):
            return self._answer(Finding(causes.UNTOLERATED, self._commonest_taint()))

        too_small = {name: self._too_small_for(name) & self._left for name in self._holding}
        if any(too_small.values()) and not self._keep(Step.LARGE_ENOUGH, ~union(too_small.values())):
            on_all = [name for name, nodes in too_small.items() if nodes == self._left]
            on_some = [name for name, nodes in too_small.items() if nodes]
            return self._answer(Finding(causes.TOO_LARGE, resource_list(on_all or on_some)))

        suitable = self._left
        self._out_of_service = suitable & barriers.out_of_service
        if not self._keep(Step.IN_SERVICE, ~barriers.out_of_service):
            return self._answer(*self._states_of(suitable))
        return self._ask_the_message(suitable)._replace(node_pool=index.shared_pool(suitable))

    def _ask_the_message(self, suitable: NodeSet) -> Diagnosis:
        remaining = self._left.bit_count()
        findings = rank(clauses_about(remaining, self._verdict, self._discarded()) or self._standing())
        if not findings:
            # The nodes have changed since the verdict, and the scheduler is about to try again.
            return self._answer(Finding(causes.UNRECOGNIZED if self._verdict.cut_off else causes.WAITING))
        self._funnel.append((Step.ACCEPTED, 0))

        states = self._states_of(suitable)
        outage = {state: nodes for state, nodes in states.items() if state.cause is not causes.STARTING}
        lost_half = sum(outage.values()) >= remaining and findings[0].cause is not causes.UNRECOGNIZED
        if outage and (lost_half or all(finding.cause in _NEEDS_SPARE_NODES for finding in findings)):
            return self._answer(*outage, *findings)
        return self._answer(*findings, *states)

    def _keep(self, step: Step, nodes: NodeSet) -> bool:
        """Whether any node is left. If none is, `_left` stays at the nodes that got furthest."""
        kept = self._left & nodes
        self._funnel.append((step, kept.bit_count()))
        self._left = kept or self._left
        return bool(kept)

    def _answer(self, blocker: Finding, *contributing: Finding) -> Diagnosis:
        return Diagnosis(
            blocker,
            contributing,
            node_pool=self._index.shared_pool(self._left),
            funnel=tuple(dict(self._funnel).items()),
            candidates=self._left,
            behind_taints=self._behind_taints,
            out_of_service=self._out_of_service,
        )

    def _too_small_for(self, resource: str) -> NodeSet:
        small = self._index.all & ~self._holding[resource]
        down = self._barriers.out_of_service
        # A dead node's device count drops to zero, and a starting node may have reported no sizes yet.
        excused = down if is_extended(resource) else down & ~self._index.holding("cpu", 1)
        return small & ~excused

    def _unmatched_key(self) -> str:
        """The key of a requirement that no node meets, else of the one that rules out the last nodes."""
        nodes = self._index.all
        for affinity in self._needs.affinities:
            if kept := nodes & self._index.matching([affinity]):
                nodes = kept
                continue
            term = next(filter(None, affinity), ())
            for requirement in sorted(term, key=lambda each: bool(self._index.meeting(each))):
                nodes &= self._index.meeting(requirement)
                if not nodes:
                    return requirement.key
            break
        return ""

    def _commonest_taint(self) -> str:
        counts = {key: (nodes & self._left).bit_count() for key, nodes in self._barriers.by_key.items()}
        present = sorted(key for key, count in counts.items() if count)
        return max(present, key=lambda key: (key not in CONTROL_PLANE_TAINTS, counts[key]))

    def _states_of(self, nodes: NodeSet) -> dict[Finding, int]:
        """How many of the nodes are in each state, the commonest first. A node counts under its worst."""
        counts = {}
        for state in STATES_WORST_FIRST:
            if affected := nodes & self._barriers.by_state.get(state, 0):
                counts[state] = affected.bit_count()
                nodes &= ~affected
        return dict(sorted(counts.items(), key=lambda item: -item[1]))

    def _standing(self) -> list[Clause]:
        """The later filters' clauses as they are, unless the remaining nodes are new or newly usable.

        Counts stop adding up when other nodes come or go, which makes the scheduler try nothing again.
        """
        index, barriers, verdict = self._index, self._barriers, self._verdict
        usable = self._selected & ~barriers.reserved & ~barriers.out_of_service
        refused_early = sum(clause.nodes for clause in verdict.clauses if clause.stage <= Stage.SELECTOR)
        cured = max(0, refused_early - (index.all & ~usable).bit_count())
        unseen = self._left & index.newest(index.all.bit_count() - verdict.total) if verdict.total else 0
        if cured + unseen.bit_count() >= self._left.bit_count():
            return []
        out_of_reach = (usable & ~self._in_reach).bit_count()
        return [
            clause
            for clause in verdict.clauses
            if clause.stage > Stage.SELECTOR
            and (clause.stage is not Stage.VOLUME_REACH or clause.nodes > out_of_reach)
        ]

    def _discarded(self) -> Discarded:
        """The nodes that we ruled out and that the scheduler still tried its later filters on."""
        tried = self._index.all & ~self._left
        if self._verdict.first_failure_only:
            tried &= self._selected & ~self._barriers.reserved & ~self._barriers.out_of_service
        elif self._verdict.resources_first or not self._verdict.total:
            # Which of them were counted under a shortage is not known, so none is taken off.
            return Discarded({}, tried.bit_count(), self._volumes is not None)
        too_small = {name: tried & ~nodes for name, nodes in self._holding.items()}
        return Discarded(
            too_small={name: nodes.bit_count() for name, nodes in too_small.items()},
            otherwise=(tried & ~union(too_small.values())).bit_count(),
            volumes_checked=self._volumes is not None,
        )
