"""Runs the checks of the nodes in the order of the pod's intent, each on the nodes that came closest."""

from typing import NamedTuple

from exporter.diagnosis.checks import devices, late_claims, selector, service, size, taints, topology, volumes
from exporter.diagnosis.checks.check import Ask, Check, Outcome
from exporter.diagnosis.diagnosis import Blocker, Funnel, Step
from exporter.diagnosis.evidence import NoNodes
from exporter.model import causes
from exporter.model.nodes import NodeSet
from exporter.rules.framework.node_index import NodeIndex

_CHECKS: tuple[tuple[Step, Check], ...] = (
    (Step.SELECTOR, selector.check),
    (Step.VOLUMES, volumes.check),
    (Step.OFFERED, devices.check),
    (Step.VOLUMES, late_claims.prefer),
    (Step.TOLERATED, taints.check),
    (Step.LARGE_ENOUGH, size.check),
    (Step.ACCEPTED, topology.prefer),
    (Step.IN_SERVICE, service.check),
    (Step.ACCEPTED, topology.check),
    (Step.ACCEPTED, late_claims.check),
)
_ABOUT_INTENT = {Step.SELECTOR, Step.VOLUMES, Step.OFFERED}


class Pass(NamedTuple):
    step: Step
    given: NodeSet
    outcome: Outcome


class Narrowing(NamedTuple):
    passes: tuple[Pass, ...]
    nearest: NodeSet
    """The nodes nearest to the pod's intent. There are none if it is meant for nodes that do not exist."""

    @property
    def blockers(self) -> list[Blocker]:
        return [blocker for each in self.passes for blocker in each.outcome.blockers]

    @property
    def dead_end(self) -> Pass | None:
        """The first of the funnel's steps that left no node."""
        return next((p for p in self.passes if p.outcome.blockers and p.step is not Step.ACCEPTED), None)

    def given_to(self, step: Step) -> NodeSet:
        return next((each.given for each in self.passes if each.step is step), 0)


def narrow(ask: Ask, index: NodeIndex) -> Narrowing:
    nodes, astray = index.all, False
    passes = [
        Pass(Step.NODES, nodes, Outcome(nodes, () if nodes else (Blocker(causes.NO_NODES, NoNodes()),)))
    ]
    for step, check in _CHECKS:
        outcome = check(ask, index, nodes) if nodes else None
        if outcome is None:
            continue
        if astray and step not in _ABOUT_INTENT:
            # Nodes that the pod never wanted say something only by what all of them were built with.
            if step is not Step.IN_SERVICE and outcome.nodes == nodes:
                passes.append(Pass(step, nodes, outcome))
            continue
        passes.append(Pass(step, nodes, outcome))
        nodes, astray = outcome.nodes, astray or outcome.astray
    return Narrowing(tuple(passes), 0 if astray else nodes)


def funnel(narrowing: Narrowing, ask: Ask, index: NodeIndex) -> Funnel:
    steps, dead_end = {}, narrowing.dead_end
    for each in narrowing.passes:
        if each.step is not Step.ACCEPTED:
            steps[each.step] = 0 if each is dead_end else each.outcome.nodes.bit_count()
        if each is dead_end:
            break
    if dead_end is None:
        candidates, pool = narrowing.nearest, index.shared_pool(narrowing.given_to(Step.IN_SERVICE))
    else:
        candidates = 0 if dead_end.step is Step.SELECTOR else dead_end.given
        pool = index.shared_pool(candidates & dead_end.outcome.nodes or candidates)
    tainted = index.tainted(ask.needs.tolerations)
    behind_taints = narrowing.given_to(Step.TOLERATED) & tainted.reserved & ~tainted.out_of_service
    return Funnel(tuple(steps.items()), candidates, behind_taints, pool)
