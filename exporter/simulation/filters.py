"""Where a pod fits at one moment of a simulation, by the rules' filters."""

from exporter.model.labels import HOSTNAME
from exporter.model.nodes import NodeSet
from exporter.model.pods import PodInfo
from exporter.model.selectors import Requirement
from exporter.rules.filtering import Fit, Narrowing, fit, pre_filter
from exporter.rules.framework.delayed_claims import constraints_of
from exporter.rules.framework.evidence import Blocker
from exporter.simulation.state import State


def constraints(pod: PodInfo, state: State) -> PodInfo:
    delayed = state.volumes.delayed_claims(pod, state.nodes.index) if pod.claims else ()
    own = constraints_of(pod, state.volumes.cluster, delayed)
    if pod.device_claims or pod.wanted_claims:  # A shared claim may since have been allocated, or freed.
        return own._replace(wanted_claims=tuple(state.nodes.allocations.claims_of(pod).values()))
    return own


def narrowed(pod: PodInfo, state: State) -> Narrowing:
    return state.cluster.narrow(constraints(pod, state), state.nodes)


def explained(pod: PodInfo, state: State) -> tuple[Fit, tuple[Blocker, ...]]:
    """The pod's fit, and its blockers that are not assumed cured. Slow: the evidence visits every pod."""
    seen = fit(pod, narrowed(pod, state), state.nodes)
    state.effort += 1 + seen.narrowing.nearest.bit_count() // 5
    state.effort += seen.narrowing.nearest.bit_count() // 2 if pod.device_claims else 0
    found = (*pre_filter(pod, state.nodes), *seen.blockers)
    return seen, tuple(each for each in found if each.finding not in state.assumed)


def suitable(pod: PodInfo, state: State) -> NodeSet:
    """The nodes that the pod would fit if they were empty."""
    narrowing = narrowed(pod, state)
    return 0 if narrowing.blockers or pre_filter(pod, state.nodes) else narrowing.nearest


def feasible(pod: PodInfo, state: State, among: NodeSet) -> NodeSet:
    """The nodes where the pod fits now. `among` must be a subset of `suitable`."""
    infos, index = state.nodes, state.nodes.index
    by_node = (
        pod.claims
        or pod.device_claims
        or any(rule.kind == "spread" and rule.topology_key == HOSTNAME for rule in pod.needs.rules)
    )
    state.effort += 1 + (index.all.bit_length() // 100 if by_node else 0)
    among &= infos.read
    for rule in pod.needs.rules:
        if rule.kind != "anti_affinity":
            among &= index.meeting(Requirement(rule.topology_key, "Exists"))
    for name, amount in pod.requests.items():
        among &= ~infos.lacking(name, amount, among)
    if among and (pod.device_claims or pod.wanted_claims):
        allocations, searched = infos.allocations, infos.allocations.searched
        among = allocations.fitting(allocations.claims_of(pod), among)
        state.effort += (allocations.searched - searched) // 10
    return fit(pod, Narrowing((), among), infos).nodes if among else 0
