"""What cluster-autoscaler or Karpenter has said about a pod. Events are given oldest first."""

import re
from collections.abc import Sequence

from exporter.diagnosis.autoscaler.status import (
    NO_AUTOSCALER,
    AutoscalerState,
    AutoscalerStatus,
    Obstacle,
    lacks_a_kind_of_node,
)
from exporter.diagnosis.messages.wordings import KARPENTER_PREFIX
from exporter.model import causes
from exporter.model.events import Event, PodEvent
from exporter.model.labels import Intent, intent
from exporter.model.pods import Pod
from exporter.model.selectors import requirements_in
from exporter.rules.framework.diagnosis import Diagnosis
from exporter.rules.framework.node_index import NodeIndex
from exporter.rules.framework.pool_evidence import lacks_a_node
from exporter.rules.framework.rule import Phase
from exporter.rules.node_affinity import UnmetRequirement
from exporter.rules.registry import RULES_BY_PHASE

AUTOSCALER_LIFETIME = 15 * 60
"""cluster-autoscaler gives a new node this long to arrive, and repeats a refusal every five minutes."""
_SETTLED_AFTER = 5 * 60
"""A node that has just turned Ready may still be waiting for its device plugins."""
_FELL_SILENT = (
    "cluster-autoscaler announced a node for it over 15 minutes ago, and has said nothing since. "
    "Check that it runs, and read what its log says of that scale-up."
)

_STATES: dict[str, AutoscalerState] = {
    PodEvent.TRIGGERED_SCALE_UP: "scaling_up",
    PodEvent.NOMINATED: "scaling_up",
    PodEvent.NOT_TRIGGER_SCALE_UP: "cannot_help",
    PodEvent.FAILED_SCALE_UP: "cannot_help",
}
_POOL_LIMIT = re.compile(r"exceed limits for|limits have been exhausted|max node group size reached")
_CLUSTER_LIMIT = re.compile(
    r"max total nodes in cluster|max cluster [\w, ./-]{1,200} limit reached|exceeded quota: "
)
_NO_CAPACITY = re.compile(
    r"in backoff after failed scale-up|scale-up execution failed|Node scale up in zones"
    r"|has the required offering|had enough resources, had a required offering"
)
_OBSTACLES: dict[Obstacle, re.Pattern[str]] = {
    "cluster_limit": _CLUSTER_LIMIT,
    "limit": _POOL_LIMIT,
    "capacity": _NO_CAPACITY,
}
_MISMATCH = re.compile(
    r"incompatible (?:volume )?requirements|did not tolerate|unsatisfiable|no instance type"
)
_POOL_AT_LIMIT = re.compile(
    r'(?:limits|exhausted) for (?:nodepool|provisioner)(?: \(NodePool=|:? ")([\w.-]+)'
)
_NOMINATED_NODE = re.compile(r"\bnode/([\w.-]+)")
_LACKS_ROOM = {
    rule.cause
    for rule in RULES_BY_PHASE[Phase.OTHER_PODS]
    if rule.cause and rule.cause.more_nodes_help != "no"
}


def is_karpenters_refusal(event: Event) -> bool:
    return event.reason == PodEvent.FAILED_SCHEDULING and bool(
        event.reporter == "karpenter" or KARPENTER_PREFIX.match(event.message)
    )


def autoscaler_status(
    pod: Pod, diagnosis: Diagnosis, events: Sequence[Event], index: NodeIndex | None, now: float
) -> AutoscalerStatus:
    for event in reversed(events):
        state = "cannot_help" if is_karpenters_refusal(event) else _STATES.get(event.reason)
        if state and now - event.last > AUTOSCALER_LIFETIME:
            is_unkept = event.reason == PodEvent.TRIGGERED_SCALE_UP and not diagnosis.pinned
            if is_unkept and all(map(lacks_a_node, diagnosis.blockers)):
                return AutoscalerStatus(hint=_FELL_SILENT)
            break
        if state and _adds_nothing(event, index, now):
            break
        if state == "scaling_up":
            return _scaling_up(event, events, now)
        if state:
            return _refusal(event, pod, diagnosis, index)
    return NO_AUTOSCALER


def next_change_of_status(
    status: AutoscalerStatus, events: Sequence[Event], index: NodeIndex | None, now: float
) -> float:
    """When the status may next change by the passing of time alone."""
    moments = [status.until, *(event.last + AUTOSCALER_LIFETIME for event in events)]
    for event in events:
        named = _NOMINATED_NODE.search(event.message) if event.reason == PodEvent.NOMINATED else None
        if index and named and (node := index.node(named[1])):
            moments += node.created + AUTOSCALER_LIFETIME, node.ready_since + _SETTLED_AFTER
    return min((moment for moment in moments if moment >= now), default=now)


def pools_at_limit(message: str) -> set[str]:
    return set(_POOL_AT_LIMIT.findall(message))


def _scaling_up(latest: Event, events: Sequence[Event], now: float) -> AutoscalerStatus:
    """Both autoscalers try again for ever when a node does not join, and announce each try."""
    began = latest.first
    for event in reversed(events):
        if is_karpenters_refusal(event) or _STATES.get(event.reason) == "cannot_help":
            began = max(began, event.last)
            break
        began = min(began, event.first) if event.reason == latest.reason else began
    if now > (until := began + AUTOSCALER_LIFETIME):
        return AutoscalerStatus("cannot_help", latest.message, "overdue", pool_exists=True)
    return AutoscalerStatus("scaling_up", latest.message, pool_exists=True, until=until)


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
    obstacle = next((each for each, pattern in _OBSTACLES.items() if pattern.search(message)), None)
    if obstacle is None or diagnosis.pinned:
        return AutoscalerStatus("cannot_help", message)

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
    if (named := pools_at_limit(message)) and own_pools:
        sole_complaint = applies = bool(named & own_pools)
    else:
        pool_is_empty = unmet.requirement in selected or cause is causes.NOT_OFFERED
        applies = full or (not unmet.meant and (pool_is_empty or sole_complaint))
    if applies and (full or lacks_a_kind_of_node(diagnosis)):
        pools = named & own_pools or own_pools or named or {diagnosis.funnel.node_pool if full else ""} - {""}
        return AutoscalerStatus("cannot_help", message, obstacle, full or sole_complaint, tuple(pools))
    return AutoscalerStatus("cannot_help", message)
