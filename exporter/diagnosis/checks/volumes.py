"""Where the pod's bound volumes can be reached from."""

from collections.abc import Sequence
from itertools import combinations

from exporter.diagnosis.checks.check import Ask, Outcome
from exporter.diagnosis.diagnosis import Blocker
from exporter.diagnosis.evidence import VolumesOutOfReach
from exporter.model import causes
from exporter.model.labels import asks_for_a_kind
from exporter.model.nodes import NodeSet
from exporter.model.selectors import Affinity
from exporter.rules.framework.node_index import NodeIndex, union


def check(ask: Ask, index: NodeIndex, nodes: NodeSet) -> Outcome | None:
    if not ask.mounts:
        return None
    in_reach = index.matching(ask.volume_affinities)
    if nodes & in_reach:
        return Outcome(nodes & in_reach)

    reach = {mount: index.matching(mount.affinities) for mount in ask.mounts}
    apart = (all(reach.values()) and not in_reach) or _contradict(ask.volume_affinities)
    at_fault = tuple(mount for mount, reaching in reach.items() if apart or not nodes & reaching)
    hopeless = apart or _contradict(ask.affinities)
    blocker = Blocker(
        causes.VOLUME_NODE_AFFINITY,
        VolumesOutOfReach(at_fault or ask.mounts, nodes, apart),
        more_nodes_help="no" if hopeless else "maybe",
        responsible="application" if hopeless or in_reach else "platform",
    )
    if ask.pinned and in_reach:  # A local volume cannot move, so the pod must.
        return Outcome(in_reach, (blocker,))
    if apart and (reaching_one := nodes & union(reach.values())):
        return Outcome(reaching_one, (blocker,))
    if asks_for_a_kind(ask.needs.affinities):
        return Outcome(nodes, (blocker,))
    return Outcome(nodes & ~index.tainted(ask.needs.tolerations).system, (blocker,), astray=True)


def _contradict(affinities: Sequence[Affinity]) -> bool:
    """Whether two of them allow different values of one label, so that no node ever meets both."""
    allowed = [_values_allowed(terms) for terms in affinities]
    return any(
        one[key].isdisjoint(other[key])
        for one, other in combinations(allowed, 2)
        for key in one.keys() & other
    )


def _values_allowed(terms: Affinity) -> dict[str, set[str]]:
    """For each label that every term sets. A zone is a zone under any of its keys."""
    by_term = [
        {each.key.rpartition("/")[2]: each.values for each in term if each.operator == "In"} for term in terms
    ]
    shared = [key for key in by_term[0] if all(key in term for term in by_term)] if by_term else []
    return {key: {value for term in by_term for value in term[key]} for key in shared}
