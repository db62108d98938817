"""The score plugins of kube-scheduler's default profile, as of Kubernetes 1.34, but for ImageLocality.

Each gives a node 0 to 100 points. All round down where the scheduler does, since equal scores are a toss-up.
"""

import math
from collections import Counter
from collections.abc import Sequence

from exporter.model.api import equalities
from exporter.model.labels import HOSTNAME, ZONE
from exporter.model.needs import PodRule
from exporter.model.nodes import Node, NodeSet
from exporter.model.pod_selection import with_own_values
from exporter.model.pods import PodInfo
from exporter.model.selectors import Requirement
from exporter.model.taints import tolerates
from exporter.rules.framework.node_infos import NodeInfos

_IF_NOT_REQUESTED = {"cpu": 100, "memory": 200_000 << 20}
_DEFAULT_SKEWS = {HOSTNAME: 3, ZONE: 5}
_SPREAD_BY_DEFAULT = {"deployment", "replicaset", "replicationcontroller", "statefulset"}
_OF_ONE_POD = {
    "statefulset.kubernetes.io/pod-name",
    "apps.kubernetes.io/pod-index",
    "controller-revision-hash",
}


def scores(pod: PodInfo, nodes: Sequence[Node], infos: NodeInfos) -> list[int]:
    weighted = (
        [_least_allocated(pod, node, infos) + _balanced_allocation(pod, node, infos) for node in nodes],
        [2 * each for each in _node_affinity(pod, nodes, infos)],
        [2 * each for each in _inter_pod_affinity(pod, nodes, infos)],
        [2 * each for each in _pod_topology_spread(pod, nodes, infos)],
        [3 * each for each in _taint_toleration(pod, nodes)],
    )
    return list(map(sum, zip(*filter(None, weighted), strict=True)))


def _least_allocated(pod: PodInfo, node: Node, infos: NodeInfos) -> int:
    requested, own, points = infos.requested(node.name), dict(pod.needs.requests), []
    for name, default in _IF_NOT_REQUESTED.items():
        if size := node.allocatable.get(name):
            amount = requested.get(name, 0) + own.get(name, default)
            amount += default * sum(name not in dict(each.needs.requests) for each in infos.on(node.name))
            points.append(max(0, size - amount) * 100 // size)
    return sum(points) // len(points) if points else 0


def _balanced_allocation(pod: PodInfo, node: Node, infos: NodeInfos) -> int:
    requested, own = infos.requested(node.name), dict(pod.needs.requests)
    if not own.keys() & _IF_NOT_REQUESTED.keys():
        return 0
    shares = [
        min(1, (requested.get(name, 0) + own.get(name, 0)) / size)
        for name in _IF_NOT_REQUESTED
        if (size := node.allocatable.get(name))
    ]
    return int((1 - (max(shares, default=0) - min(shares, default=0)) / 2) * 100)


def _node_affinity(pod: PodInfo, nodes: Sequence[Node], infos: NodeInfos) -> list[int]:
    index = infos.index
    if not (terms := [(weight, index.matching([(term,)])) for weight, term in pod.preferences.nodes]):
        return []
    return _shares([sum(weight for weight, met in terms if met & index.named(node.name)) for node in nodes])


def _taint_toleration(pod: PodInfo, nodes: Sequence[Node]) -> list[int]:
    if not any(node.prefer_no_schedule for node in nodes):
        return []
    untolerated = [
        sum(
            not any(tolerates(each, taint) for each in pod.needs.tolerations)
            for taint in node.prefer_no_schedule
        )
        for node in nodes
    ]
    return [100 - each for each in _shares(untolerated)]


def _inter_pod_affinity(pod: PodInfo, nodes: Sequence[Node], infos: NodeInfos) -> list[int]:
    """Its own preferred terms count, and so do other pods' terms that select it."""
    own = (
        (term, infos.selected_by(with_own_values(term.rule, pod.labels), pod.namespace))
        for term in pod.preferences.pods
    )
    by_domain = Counter[tuple[str, str]]()
    for (weight, rule), others in (*own, *infos.minding(pod)):
        for other in others:
            if (node := infos.index.node(other.node)) and rule.topology_key in node.labels:
                by_domain[rule.topology_key, node.labels[rule.topology_key]] += weight
    if not (keys := {key for key, _ in by_domain}):
        return []
    sums = [sum(by_domain[key, node.labels[key]] for key in keys if key in node.labels) for node in nodes]
    least, span = min(sums), max(sums) - min(sums)
    return [int(100 * ((each - least) / span)) for each in sums] if span else []


def _pod_topology_spread(pod: PodInfo, nodes: Sequence[Node], infos: NodeInfos) -> list[int]:
    """A node gets no points if it lacks a label that the pod's own constraints name."""
    index, own = infos.index, [with_own_values(rule, pod.labels) for rule in pod.preferences.spread]
    labelled = index.matching(
        [(tuple(Requirement(rule.topology_key, "Exists") for rule in own),)] if own else ()
    )
    rules = own or _default_constraints(pod)
    if not (rules and (scored := [node for node in nodes if labelled & index.named(node.name)])):
        return []
    exact = [0.0] * len(scored)
    for rule in rules:
        key, peers = rule.topology_key, _peers_by_domain(rule, pod, infos, labelled)
        domains = len(scored) if key == HOSTNAME else len({node.labels.get(key) for node in scored})
        for position, node in enumerate(scored):
            if key in node.labels:
                exact[position] += peers[node.labels[key]] * math.log(domains + 2) + rule.max_skew - 1
    costs = {node.name: round(cost) for node, cost in zip(scored, exact, strict=True)}
    least, most = min(costs.values()), max(costs.values())
    points = {name: 100 * (most + least - cost) // most if most else 100 for name, cost in costs.items()}
    return [points.get(node.name, 0) for node in nodes]


def _default_constraints(pod: PodInfo) -> list[PodRule]:
    """They keep one controller's pods apart, unless those have any constraint of their own."""
    if pod.workload.type not in _SPREAD_BY_DEFAULT or any(rule.kind == "spread" for rule in pod.needs.rules):
        return []
    selector = equalities({key: value for key, value in pod.labels if key not in _OF_ONE_POD})
    return [PodRule("spread", key, selector, max_skew=skew) for key, skew in _DEFAULT_SKEWS.items()]


def _peers_by_domain(rule: PodRule, pod: PodInfo, infos: NodeInfos, counted: NodeSet) -> Counter[str]:
    index = infos.index
    if rule.honours_affinity:
        counted &= index.matching(pod.needs.affinities)
    if rule.honours_taints:
        counted &= ~index.tainted_against(pod.needs.tolerations)
    peers = infos.selected_by(PodRule("spread", "", rule.selector), pod.namespace) if rule.selector else ()
    nodes = (
        index.node(each.node) for each in peers if not each.terminating and counted & index.named(each.node)
    )
    return Counter(node.labels.get(rule.topology_key, "") for node in nodes if node)


def _shares(amounts: Sequence[int]) -> list[int]:
    """Each as a percentage of the largest."""
    return [100 * each // (max(amounts) or 1) for each in amounts]
