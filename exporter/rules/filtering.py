"""Runs the rules' filters, phase by phase."""

from typing import NamedTuple

from exporter.model import causes
from exporter.model.nodes import NodeSet
from exporter.model.pods import PodInfo
from exporter.rules.framework.diagnosis import Funnel, Step
from exporter.rules.framework.evidence import Blocker, Description, NodeEvidence
from exporter.rules.framework.node_index import NodeIndex, union
from exporter.rules.framework.node_infos import NodeInfos
from exporter.rules.framework.pending_pod import PendingPod
from exporter.rules.framework.rule import Filter, Phase, Status
from exporter.rules.registry import RULES_BY_PHASE

_ABOUT_INTENT = {Step.SELECTOR, Step.VOLUMES, Step.OFFERED}
"""The steps that tell which nodes the pod is meant for."""


def pre_filter(pod: PodInfo, infos: NodeInfos) -> list[Blocker]:
    """`Phase.POD`: what blocks the pod on every node."""
    statuses = (rule.filter(pod, infos, infos.index.all) for rule in RULES_BY_PHASE[Phase.POD])
    return [blocker for status in statuses if status for blocker in status.blockers]


class NoNodes(NodeEvidence, frozen=True):
    def describe(self, blocker: Blocker, pending: PendingPod) -> Description:
        return Description(blocker.cause.meaning, blocker.cause.fix)


class Pass(NamedTuple):
    """One filter's run: the nodes that it was given, and its answer."""

    step: Step
    given: NodeSet
    status: Status


class Narrowing(NamedTuple):
    passes: tuple[Pass, ...]
    nearest: NodeSet
    """The nodes that came closest to passing. Empty if the pod is meant for nodes that do not exist."""

    @property
    def blockers(self) -> list[Blocker]:
        return [blocker for each in self.passes for blocker in each.status.blockers]

    @property
    def dead_end(self) -> Pass | None:
        """The first of the funnel's steps that left no node."""
        return next((p for p in self.passes if p.status.blockers and p.step is not Step.ACCEPTED), None)

    def given_to(self, step: Step) -> NodeSet:
        return next((each.given for each in self.passes if each.step is step), 0)


def narrow(pod: PodInfo, infos: NodeInfos) -> Narrowing:
    """`Phase.NODES`: each filter gets the nodes that came closest so far. `pod` is from `constraints_of`."""
    nodes, fallback = infos.index.all, False
    no_nodes = () if nodes else (Blocker(causes.NO_NODES, NoNodes()),)
    passes = [Pass(Step.NODES, nodes, Status(nodes, no_nodes))]
    for rule in RULES_BY_PHASE[Phase.NODES]:
        status = rule.filter(pod, infos, nodes) if nodes else None
        if status is None:
            continue
        if fallback and rule.step not in _ABOUT_INTENT:
            # The pod was not meant for these nodes. A blocker counts only if they all have it, since the
            # missing nodes would then have it too. Being out of service says nothing of the missing nodes.
            if rule.step is not Step.IN_SERVICE and status.nodes == nodes:
                passes.append(Pass(rule.step, nodes, status))
            continue
        passes.append(Pass(rule.step, nodes, status))
        nodes, fallback = status.nodes, fallback or status.fallback
    return Narrowing(tuple(passes), 0 if fallback else nodes)


def funnel(narrowing: Narrowing, pod: PodInfo, index: NodeIndex) -> Funnel:
    steps, dead_end = {}, narrowing.dead_end
    for each in narrowing.passes:
        if each.step is not Step.ACCEPTED:
            steps[each.step] = 0 if each is dead_end else each.status.nodes.bit_count()
        if each is dead_end:
            break
    if dead_end is None:
        candidates, pool = narrowing.nearest, index.shared_pool(narrowing.given_to(Step.IN_SERVICE))
    else:
        candidates = 0 if dead_end.step is Step.SELECTOR else dead_end.given
        pool = index.shared_pool(candidates & dead_end.status.nodes or candidates)
    tainted = index.tainted(pod.needs.tolerations)
    behind_taints = narrowing.given_to(Step.TOLERATED) & tainted.reserved & ~tainted.out_of_service
    return Funnel(tuple(steps.items()), candidates, behind_taints, pool)


class Fit(NamedTuple):
    narrowing: Narrowing
    among_pods: tuple[Blocker, ...]
    nodes: NodeSet
    """The nearest nodes on which no other pod is in the way."""
    whole: bool
    """The pods on all of the nearest nodes were read."""

    @property
    def blockers(self) -> tuple[Blocker, ...]:
        return (*self.narrowing.blockers, *self.among_pods)


def fit(pod: PodInfo, narrowing: Narrowing, infos: NodeInfos) -> Fit:
    """`Phase.OTHER_PODS`, on the nearest nodes whose pods were read."""
    nodes = narrowing.nearest & infos.read
    whole = nodes == narrowing.nearest
    if not nodes:
        return Fit(narrowing, (), 0, whole)
    blockers: list[Blocker] = []
    refused: dict[Filter, NodeSet] = {}
    for rule in RULES_BY_PHASE[Phase.OTHER_PODS]:
        if status := rule.filter(pod, infos, nodes):
            blockers += status.blockers
            if rule.goes_first:
                nodes = status.nodes
            else:
                refused[rule.filter] = nodes & ~status.nodes
    if not (passing := nodes & ~union(refused.values())):
        # No node passes, but each filter rejects only some. Run on just those, each returns its blockers.
        for filter_nodes, part in _fewest_that_cover(nodes, refused).items():
            blockers += status.blockers if (status := filter_nodes(pod, infos, part)) else ()
    return Fit(narrowing, tuple(blockers), 0 if blockers else passing, whole)


def _fewest_that_cover(nodes: NodeSet, refused: dict[Filter, NodeSet]) -> dict[Filter, NodeSet]:
    """The fewest filters that together reject all of `nodes`. Of two that would do, the earlier is kept."""
    for spared in reversed(list(refused)):
        others = {each: part for each, part in refused.items() if each is not spared}
        if not nodes & ~union(others.values()):
            refused = others
    return refused
