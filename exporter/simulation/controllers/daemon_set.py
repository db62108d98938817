"""The DaemonSet controller."""

import math
from functools import lru_cache

from exporter.model.controllers import Controller, Member
from exporter.model.needs import Needs, Toleration
from exporter.model.nodes import Node
from exporter.model.parse_needs import needs_in
from exporter.model.references import Workload
from exporter.model.selectors import Requirement, requirements_in
from exporter.model.taints import tolerates
from exporter.rules.framework.node_index import NodeIndex
from exporter.simulation.state import State

_TOLERATED = (
    *(Toleration(f"node.kubernetes.io/{s}", "Exists", "", "NoExecute") for s in ("not-ready", "unreachable")),
    *(
        Toleration(f"node.kubernetes.io/{name}", "Exists", "", "NoSchedule")
        for name in ("disk-pressure", "memory-pressure", "pid-pressure", "unschedulable")
    ),
)
_MOST_WAVES = 10
_ON_THE_HOSTS_NETWORK = Toleration("node.kubernetes.io/network-unavailable", "Exists", "", "NoSchedule")


def sync(daemon_set: Controller, state: State) -> None:
    wanted, may_stay = nodes_of(daemon_set, state)
    by_node = _pods_by_node(daemon_set, state, wanted)
    surge = daemon_set.strategy.surge(len(wanted)) if daemon_set.strategy.type != "OnDelete" else 0
    writes = state.writes
    for node, pods in by_node.items():
        for member in pods if node not in may_stay else _surplus(daemon_set, pods, surge):
            state.delete_pod(member)
    for node in wanted:
        if not by_node[node] and not _create(daemon_set, node, state):
            break
    if state.writes != writes or daemon_set.strategy.type == "OnDelete":
        return
    if surge:
        _surge(daemon_set, {node: by_node[node] for node in wanted}, surge, state)
    else:
        _replace(daemon_set, by_node, daemon_set.strategy.unavailable(len(wanted), math.ceil), state)


def missing(daemon_set: Controller, state: State) -> int:
    wanted, _ = nodes_of(daemon_set, state)
    by_node, stays = _pods_by_node(daemon_set, state, wanted), daemon_set.strategy.type == "OnDelete"
    return sum(
        not any(each.serves and (stays or each.revision == daemon_set.revision) for each in by_node[node])
        for node in wanted
    )


def nodes_of(daemon_set: Controller, state: State) -> tuple[list[str], set[str]]:
    """The nodes that get a pod, and the nodes that may keep one, which a NoSchedule taint allows.

    An autoscaler leaves room for DaemonSets on the nodes that it adds, so those are left out.
    """
    wanted, may_stay = _nodes(daemon_set.template.spec, state.nodes.index)
    launched = state.cluster.launched
    return [name for name in wanted if name not in launched] if launched else wanted, may_stay


def _tolerations(spec: bytes) -> tuple[Toleration, ...]:
    return (*_TOLERATED, *([_ON_THE_HOSTS_NETWORK] if b'"hostNetwork":true' in spec else []))


@lru_cache(maxsize=4)
def _nodes(spec: bytes, index: NodeIndex) -> tuple[list[str], set[str]]:
    needs = needs_in(spec)
    tolerations = (*needs.tolerations, *_tolerations(spec))

    def against(node: Node) -> set[str]:
        return {t.effect for t in node.taints if not any(tolerates(each, t) for each in tolerations)}

    effects = {node.name: against(node) for node in index.members(index.matching(needs.affinities))}
    wanted = [name for name, found in effects.items() if not found]
    return wanted, {name for name, found in effects.items() if "NoExecute" not in found}


def _pods_by_node(daemon_set: Controller, state: State, wanted: list[str]) -> dict[str, list[Member]]:
    """Each node's pods: scheduled before unscheduled, and then the oldest first."""
    by_node: dict[str, list[Member]] = {node: [] for node in wanted}
    state.effort += len(wanted) // 20
    for member in sorted(state.pods_of(daemon_set.key), key=lambda m: (not m.pod.node, m.created)):
        by_node.setdefault(_target(member.pod.needs) or member.pod.node, []).append(member)
    return by_node


def _target(needs: Needs) -> str:
    pins = (each for each in requirements_in(needs.affinities[-1:]) if each.is_field and each.values)
    return next((each.values[0] for each in pins), "")


def _surplus(daemon_set: Controller, pods: list[Member], surge: int) -> list[Member]:
    """A node keeps one pod or, during a surge, one old and one new until either's readiness decides."""
    if not surge or len(pods) < 2:
        return pods[1:]
    old, new = _old_and_new(daemon_set, pods)
    replaced = old[:1] if old and new and (new[0].serves or not old[0].serves) else []
    return [*old[1:], *new[1:], *replaced]


def _old_and_new(daemon_set: Controller, pods: list[Member]) -> tuple[list[Member], list[Member]]:
    active = [each for each in pods if not each.pod.terminating]
    new = [each for each in active if each.revision == daemon_set.revision]
    return [each for each in active if each.revision != daemon_set.revision], new


def _replace(daemon_set: Controller, by_node: dict[str, list[Member]], allowed: int, state: State) -> None:
    candidates, updated = [], []
    for pods in by_node.values():
        old, new = _old_and_new(daemon_set, pods)
        updated.append(any(each.serves for each in new))
        allowed -= not any(each.serves for each in (*old, *new))
        for member in old:
            if member.serves:
                candidates.append(member)
            else:
                state.delete_pod(member)
    candidates = [*state.cluster.scoring.in_any_order(candidates)]
    for member in candidates[: max(0, allowed)]:
        state.delete_pod(member)
    # Nodes are independent. So if every node has a serving pod, the later waves of a long rollout are like
    # this one, and are simulated at once.
    if len(candidates) > _MOST_WAVES * allowed > 0 and len(candidates) + sum(updated) == len(by_node):
        state.serving.floor = state.serving.history[-1]
        for member in candidates[allowed:]:
            state.delete_pod(member)


def _surge(daemon_set: Controller, by_node: dict[str, list[Member]], allowed: int, state: State) -> None:
    unready, candidates = list[str](), list[str]()
    for node, pods in by_node.items():
        old, new = _old_and_new(daemon_set, pods)
        allowed -= bool(old and new)
        if old and not new:
            (candidates if old[0].serves else unready).append(node)
    # Without a quota nodes are independent, and a surge stops no pod: all waves can go at once.
    if allowed > 0 and not state.snapshot.quotas and len(candidates) > _MOST_WAVES * allowed:
        allowed = len(candidates)
    for node in (*unready, *state.cluster.scoring.in_any_order(candidates)[: max(0, allowed)]):
        if not _create(daemon_set, node, state):
            return


def _create(daemon_set: Controller, node: str, state: State) -> bool:
    template, workload = daemon_set.template, Workload("daemonset", daemon_set.name)
    labels = (("controller-revision-hash", daemon_set.revision),)
    member = state.new_pod(template, state.new_name(daemon_set.name), workload, labels)
    needs, pin = member.pod.needs, Requirement("metadata.name", "In", (node,), is_field=True)
    needs = needs._replace(
        affinities=(*needs.affinities, ((pin,),)),
        tolerations=(*needs.tolerations, *_tolerations(template.spec)),
    )
    pod = member.pod._replace(needs=needs)
    return state.create_pod(
        member._replace(pod=pod, owner=daemon_set.key, revision=daemon_set.revision), template
    )
