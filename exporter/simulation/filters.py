"""Where a pod fits, by the same checks as the closer look."""

from exporter.diagnosis.checks import claims
from exporter.diagnosis.checks.check import Ask
from exporter.diagnosis.checks.neighbours.room import wants
from exporter.diagnosis.closer import Fit, fit
from exporter.diagnosis.diagnosis import Blocker
from exporter.diagnosis.narrowing import Narrowing
from exporter.model.cluster import bound_claims_of
from exporter.model.labels import HOSTNAME
from exporter.model.nodes import NodeSet
from exporter.model.pods import PodInfo
from exporter.model.selectors import Requirement
from exporter.simulation.state import State


def ask_of(pod: PodInfo, state: State) -> Ask:
    late_claims = state.volumes.late_claims(pod, state.nodes.index) if pod.claims else ()
    return Ask(pod.needs, bound_claims_of(pod, state.volumes.cluster), late_claims)


def narrowed(pod: PodInfo, state: State) -> Narrowing:
    return state.narrow(ask_of(pod, state), state.nodes.index)


def explained(pod: PodInfo, state: State) -> tuple[Fit, tuple[Blocker, ...]]:
    """With the blockers that are not assumed to be gone. Their evidence takes a pass over every pod."""
    seen = fit(pod, narrowed(pod, state), state.nodes)
    state.effort += 1 + seen.narrowing.nearest.bit_count() // 5
    found = (*claims.check(pod, state.volumes.cluster), *seen.blockers)
    return seen, tuple(each for each in found if each.finding not in state.assumed)


def suitable(pod: PodInfo, state: State) -> NodeSet:
    """The nodes that it would fit if they were empty."""
    narrowing = narrowed(pod, state)
    return 0 if narrowing.blockers or claims.check(pod, state.volumes.cluster) else narrowing.nearest


def feasible(pod: PodInfo, state: State, among: NodeSet) -> NodeSet:
    """`among` are suitable."""
    infos, index = state.nodes, state.nodes.index
    by_node = pod.claims or any(
        rule.kind == "spread" and rule.topology_key == HOSTNAME for rule in pod.needs.rules
    )
    state.effort += 1 + (index.all.bit_length() // 100 if by_node else 0)
    among &= infos.read
    for rule in pod.needs.rules:
        among &= (
            index.all
            if rule.kind == "anti_affinity"
            else index.meeting(Requirement(rule.topology_key, "Exists"))
        )
    for name, amount in wants(pod).items():
        among &= ~infos.lacking(name, amount, among)
    return fit(pod, Narrowing((), among), infos).nodes if among else 0
