"""Corrects the blockers that were found on the present nodes by what the NodePools offer."""

from collections.abc import Sequence

from exporter.model import causes
from exporter.model.labels import HOSTNAME, PLATFORMS
from exporter.model.needs import Needs
from exporter.model.node_pools import NODE_POOL
from exporter.model.nodes import NodeSet
from exporter.model.selectors import Requirement
from exporter.model.taints import SYSTEM_TAINTS
from exporter.rules.framework.evidence import Blocker
from exporter.rules.framework.node_index import NodeIndex
from exporter.rules.framework.pool_evidence import (
    NO_SUCH_NODE,
    SelectorEvidence,
    about_pools,
    beside_an_empty_pool,
    lacks_a_node,
    lacks_devices,
    lacks_room,
)
from exporter.rules.node_pools.mismatches import correction, mismatches
from exporter.rules.node_pools.obstacles import NotJoining, Refused
from exporter.rules.node_pools.offer import Offer
from exporter.rules.node_pools.requirements import bear_on_each_other, is_well_known, normalized
from exporter.rules.node_pools.sizes import nodes_of

_OF_THE_KIND_OF_NODE = {*NO_SUCH_NODE, causes.TOPOLOGY_LABEL_MISSING, causes.NO_VOLUME_AVAILABLE}
_ONLY_IF_MISSING = {causes.NO_NODES, causes.NO_MATCHING_NODE, causes.NOT_OFFERED, causes.VOLUME_NODE_AFFINITY}
_SEEN_ON_NODES = {causes.UNTOLERATED, causes.NOT_OFFERED}


def may_get_a_node(needs: Needs, blockers: Sequence[Blocker]) -> bool:
    """Whether the pod lacks a node, and a new one could be that: the pods that it follows are on none."""
    follows = any(rule.kind == "affinity" and rule.topology_key == HOSTNAME for rule in needs.rules)
    return lacks_its_kind(blockers) or (any(map(lacks_a_node, blockers)) and not follows)


def bearing_on(blockers: Sequence[Blocker], offers: Sequence[Offer], index: NodeIndex) -> Sequence[Offer]:
    """Where no node has the pod's devices, a pool that has nodes shows that it has none either."""
    if any(map(lacks_devices, blockers)):
        return [each for each in offers if not nodes_of(each.pool.name, index)]
    return offers


def lacks_its_kind(blockers: Sequence[Blocker]) -> bool:
    return any(each.cause in _OF_THE_KIND_OF_NODE for each in blockers)


def of_the_pod_itself(blockers: Sequence[Blocker]) -> list[Blocker]:
    """Those that a new node would not end, such as a missing claim."""
    return [
        each
        for each in blockers
        if not (each.cause in _OF_THE_KIND_OF_NODE or lacks_a_node(each) or about_pools([each]))
    ]


def with_pools(blockers: Sequence[Blocker], of_pools: Sequence[Blocker], offer: Offer) -> tuple[Blocker, ...]:
    """For a pod that some pool suits. If no present node does, what is wrong with them does not matter."""
    blockers = beside_an_empty_pool(blockers) if of_pools else blockers
    if not lacks_its_kind(blockers):
        return (*blockers, *of_pools)
    evidence = of_pools[0].evidence if of_pools else None
    offered = {each.key for each in offer.offered}
    is_empty = any(each.cause is causes.NO_MATCHING_NODE and each.detail in offered for each in blockers)
    borne_out = []
    if isinstance(evidence, Refused):  # No instance type has what the present nodes lack.
        of_size = () if is_empty else (causes.TOO_LARGE, causes.NOT_OFFERED)
        borne_out = [
            each
            for each in blockers
            if each.cause in of_size or (each.cause is causes.NO_MATCHING_NODE and each.detail not in offered)
        ]
    elif (
        isinstance(evidence, NotJoining) and evidence.launch and evidence.launch.awaits.type == "Initialized"
    ):
        borne_out = [  # The node has the device, and its plugin does not report it.
            each._replace(responsible="platform")
            for each in blockers
            if each.cause is causes.NOT_OFFERED and not is_empty
        ]
    borne_out += [each for each in blockers if lacks_devices(each) and not is_empty]
    return (*of_the_pod_itself(blockers), *borne_out, *of_pools)


def with_nearest_pool(
    blockers: Sequence[Blocker], offers: Sequence[Offer], candidates: NodeSet, index: NodeIndex
) -> tuple[tuple[Blocker, ...], Offer | None]:
    """For a pod that no pool suits: adds why not, if the pod seems meant for one of them."""
    if not lacks_its_kind(blockers):
        own = [each for each in offers if nodes_of(each.pool.name, index) & candidates]
        if not (own and any(map(lacks_room, blockers))):
            return tuple(blockers), None
        nearest = min(own, key=_distance)
        return (*blockers, *(each._replace(more_nodes_help="yes") for each in mismatches(nearest))), nearest
    meant = [each for each in offers if _is_meant(each, blockers, candidates, index)]
    meant = meant or _all_without_the_device(offers, index)
    if not meant:
        return tuple(blockers), None
    nearest = min(meant, key=_distance)
    # Where the filters ran on the pool's own nodes, they say more of a taint or a device.
    has_nodes = nodes_of(nearest.pool.name, index) & candidates
    said = {each.finding: each for each in blockers if has_nodes and each.cause in _SEEN_ON_NODES}
    said = {finding: each for finding, each in said.items() if not nearest.rules_out(each.detail)}
    of_devices = [each for each in blockers if lacks_devices(each) and nodes_of(nearest.pool.name, index)]
    of_template = (said.get(each.finding, each) for each in mismatches(nearest))
    return (*of_the_pod_itself(blockers), *of_template, *of_devices), nearest


def _all_without_the_device(offers: Sequence[Offer], index: NodeIndex) -> list[Offer]:
    """The pools that would suit the pod, if none of them can have a device that no node has either."""
    near = [each for each in offers if not (each.unmet or each.untolerated)]
    lack_it = (any(each.rules_out(d) and not index.offering(d) for d in each.may_lack) for each in near)
    return near if all(lack_it) else []


def _is_a_platform(wanted: Requirement) -> bool:
    """arm64 is no typo of amd64."""
    return set(wanted.values) <= PLATFORMS.get(wanted.key.rpartition("/")[2], set())


def _distance(offer: Offer) -> tuple[object, ...]:
    typos = sum(correction(each, offer) is not None for each in offer.unmet)
    return len(offer.unmet) - typos, len(offer.may_lack), offer.mismatches, -len(offer.offered)


def _is_meant(offer: Offer, blockers: Sequence[Blocker], candidates: NodeSet, index: NodeIndex) -> bool:
    """Whether the pool comes nearer to what the pod asks for than the present nodes do."""
    if SYSTEM_TAINTS.intersection(offer.untolerated) and not offer.is_selected:
        return False
    if offer.unmet:
        if any(not index.meeting(each) for each in offer.offered):
            return True
        typos = any(isinstance(b.evidence, SelectorEvidence) and b.evidence.is_typo for b in blockers)
        if typos and not all(map(_is_a_platform, offer.unmet)):
            return False
        # A pool that defines a label which no node has is the only place to get that label.
        is_restricted = all(
            any(bear_on_each_other(key, each) for each in offer.pool.allowed)
            and (is_well_known(key) or not (key == NODE_POOL or index.label_values(key)))
            for key in (normalized(each.key) for each in offer.unmet)
        )
        return is_restricted or all(correction(each, offer) for each in offer.unmet)
    if offer.may_lack:
        return offer.is_selected and not nodes_of(offer.pool.name, index)
    is_missing = any(each.cause in _ONLY_IF_MISSING or each.responsible == "platform" for each in blockers)
    return is_missing or bool(offer.too_small and nodes_of(offer.pool.name, index) & candidates)
