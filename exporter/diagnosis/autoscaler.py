"""What cluster-autoscaler or Karpenter has said about a pod. Events are given oldest first."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from exporter.diagnosis.messages.wordings import KARPENTER_PREFIX
from exporter.model import causes
from exporter.model.events import Event, PodEvent
from exporter.model.labels import Intent, intent
from exporter.model.pods import Pod
from exporter.model.selectors import requirements_in
from exporter.rules.framework.diagnosis import Diagnosis
from exporter.rules.framework.node_index import NodeIndex
from exporter.rules.framework.rule import Phase
from exporter.rules.node_affinity import UnmetRequirement
from exporter.rules.registry import RULES_BY_PHASE

AutoscalerState = Literal["scaling_up", "cannot_help", "none"]

AUTOSCALER_LIFETIME = 15 * 60
"""cluster-autoscaler gives a new node this long to arrive, and repeats a refusal every five minutes."""
_SETTLED_AFTER = 5 * 60
"""A node that has just turned Ready may still be waiting for its device plugins."""

_STATES: dict[str, AutoscalerState] = {
    PodEvent.TRIGGERED_SCALE_UP: "scaling_up",
    PodEvent.NOMINATED: "scaling_up",
    PodEvent.NOT_TRIGGER_SCALE_UP: "cannot_help",
    PodEvent.FAILED_SCALE_UP: "cannot_help",
}
_LIMIT = re.compile(
    r"exceed limits for|limits have been exhausted|max node group size reached|max total nodes in cluster"
    r"|max cluster [\w, ./-]{1,200} limit reached|exceeded quota: "
)
_NO_CAPACITY = re.compile(
    r"in backoff after failed scale-up|scale-up execution failed|Node scale up in zones"
    r"|has the required offering|had enough resources, had a required offering"
)
_MISMATCH = re.compile(
    r"incompatible (?:volume )?requirements|did not tolerate|unsatisfiable|no instance type"
)
_POOL_AT_LIMIT = re.compile(
    r'(?:limits|exhausted) for (?:nodepool|provisioner)(?: \(NodePool=|:? ")([\w.-]+)'
)
_NOMINATED_NODE = re.compile(r"\bnode/([\w.-]+)")
_LACKS_A_KIND_OF_NODE = {
    *(causes.NO_NODES, causes.NO_MATCHING_NODE, causes.NOT_OFFERED),
    *(causes.UNTOLERATED, causes.TOO_LARGE, causes.VOLUME_NODE_AFFINITY),
}
_LACKS_ROOM = {
    rule.cause
    for rule in RULES_BY_PHASE[Phase.OTHER_PODS]
    if rule.cause and rule.cause.more_nodes_help != "no"
}


class AutoscalerStatus(NamedTuple):
    state: AutoscalerState = "none"
    message: str = ""
    obstacle: Literal["limit", "capacity"] | None = None
    """Why the autoscaler cannot add the nodes that this pod lacks, if that is no fault of the pod."""
    pool_exists: bool = False
    """The autoscaler has a pool whose nodes would take the pod."""
    pools: tuple[str, ...] = ()
    """The pools that the obstacle is about, if that is known."""


NO_AUTOSCALER = AutoscalerStatus()


def is_karpenters_refusal(event: Event) -> bool:
    return event.reason == PodEvent.FAILED_SCHEDULING and bool(
        event.reporter == "karpenter" or KARPENTER_PREFIX.match(event.message)
    )


def autoscaler_status(
    pod: Pod, diagnosis: Diagnosis, events: Sequence[Event], index: NodeIndex | None, now: float
) -> AutoscalerStatus:
    for event in reversed(events):
        state = "cannot_help" if is_karpenters_refusal(event) else _STATES.get(event.reason)
        if now - event.last > AUTOSCALER_LIFETIME or (state and _adds_nothing(event, index, now)):
            break
        if state == "scaling_up":
            return AutoscalerStatus(state, event.message, pool_exists=True)
        if state:
            return _refusal(event, pod, diagnosis, index)
    return NO_AUTOSCALER


def next_change_of_status(events: Sequence[Event], index: NodeIndex | None, now: float) -> float:
    """When `autoscaler_status` may next change by the passing of time alone."""
    moments = [event.last + AUTOSCALER_LIFETIME for event in events]
    for event in events:
        named = _NOMINATED_NODE.search(event.message) if event.reason == PodEvent.NOMINATED else None
        if index and named and (node := index.node(named[1])):
            moments += node.created + AUTOSCALER_LIFETIME, node.ready_since + _SETTLED_AFTER
    return min((moment for moment in moments if moment >= now), default=now)


def lacks_a_kind_of_node(diagnosis: Diagnosis) -> bool:
    """Whether no present node could ever take the pod, as when its pool is scaled to zero."""
    return diagnosis.finding.cause in _LACKS_A_KIND_OF_NODE and not diagnosis.pinned


def _adds_nothing(event: Event, index: NodeIndex | None, now: float) -> bool:
    """Karpenter also nominates nodes that are not its own, and nodes that it launched long ago."""
    if event.reason != PodEvent.NOMINATED or not (named := _NOMINATED_NODE.search(event.message)):
        return False
    if "nodeclaim/" not in event.message and "machine/" not in event.message:
        return True
    if index is None or (node := index.node(named[1])) is None:
        return False
    if not node.ready:
        return now - node.created > AUTOSCALER_LIFETIME
    return now - node.ready_since > _SETTLED_AFTER and not index.named(node.name) & index.tainted(()).starting


def _refusal(event: Event, pod: Pod, diagnosis: Diagnosis, index: NodeIndex | None) -> AutoscalerStatus:
    """Both autoscalers skip a pool at its limit before testing whether it suits the pod. So a limit is the
    pod's obstacle only where something else shows that the pod would use that pool."""
    message, cause = event.message, diagnosis.finding.cause
    at_limit = _LIMIT.search(message)
    if not (at_limit or _NO_CAPACITY.search(message)) or diagnosis.pinned:
        return AutoscalerStatus("cannot_help", message)

    obstacle: Literal["limit", "capacity"] = "limit" if at_limit else "capacity"
    full = cause in _LACKS_ROOM or cause.reason == "node-state"
    pool_label = index.conventions.pool_label if index else ""
    selected = [r for r in requirements_in(pod.needs.affinities) if intent(r, pool_label) is Intent.POOL]
    own_pools = {value for requirement in selected for value in requirement.values}
    evidence = diagnosis.blockers[0].evidence
    unmet = evidence if isinstance(evidence, UnmetRequirement) else UnmetRequirement(None)
    # cluster-autoscaler names no group. A group at its maximum has nodes, so the filters would have found
    # them if they suited the pod.
    sole_complaint = event.reason != PodEvent.NOT_TRIGGER_SCALE_UP and (
        obstacle == "capacity" or not _MISMATCH.search(message)
    )
    if (named := set(_POOL_AT_LIMIT.findall(message))) and own_pools:
        sole_complaint = applies = bool(named & own_pools)
    else:
        pool_is_empty = unmet.requirement in selected or cause is causes.NOT_OFFERED
        applies = full or (not unmet.meant and (pool_is_empty or sole_complaint))
    if applies and (full or lacks_a_kind_of_node(diagnosis)):
        pools = named & own_pools or own_pools or named or {diagnosis.funnel.node_pool if full else ""} - {""}
        return AutoscalerStatus("cannot_help", message, obstacle, full or sole_complaint, tuple(pools))
    return AutoscalerStatus("cannot_help", message)
