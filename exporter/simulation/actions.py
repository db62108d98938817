"""What each action does at once, before any controller has noticed."""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any

from exporter.model import changes as c
from exporter.model.labels import Intent, intent
from exporter.model.nodes import Node
from exporter.model.parse_needs import needs_in
from exporter.model.pod_spec import is_same_template
from exporter.model.selectors import Requirement
from exporter.model.taints import node_state
from exporter.rules.framework.node_index import NodeIndex
from exporter.rules.framework.node_infos import NodeInfos
from exporter.simulation.admission.resource_quota import pod_usage
from exporter.simulation.controllers import deployment
from exporter.simulation.eviction import move
from exporter.simulation.state import State


def take(action: c.Action, state: State) -> None:
    _ACTIONS[type(action)](action, state)


def _apply(action: c.Apply, state: State) -> None:
    controller = action.controller
    if (before := state.controllers.get(controller.key)) is None:
        if not state.create(controller, None):
            state.doubts.add(f"A quota leaves no room for another {controller.kind}.")
            state.unstored.append(state.refusals[None])
            state.put(controller)
        return
    if controller.kind == "Deployment":
        deployment.scale(before, controller, state)
    revised = before.revision and not is_same_template(before.template, controller.template)
    state.put(controller._replace(revision=state.new_name("revision") if revised else before.revision))


def _delete(action: c.Delete, state: State) -> None:
    del state.controllers[action.key]
    for member in state.pods_of(action.key):
        state.delete_pod(member)


def _delete_pods(action: c.DeletePods, state: State) -> None:
    for member in filter(None, map(state.members.get, action.names)):
        state.delete_pod(member)


def _update_pod(action: c.UpdatePod, state: State) -> None:
    if member := state.members.get(action.name):
        state.quotas.release(pod_usage(member.spec), member.spec)
        state.quotas.charge(pod_usage(action.spec), action.spec)
        pod = member.pod._replace(needs=needs_in(action.spec))
        state.update_pod(member._replace(spec=action.spec, pod=pod))


def _recreate_pod(action: c.RecreatePod, state: State) -> None:
    old = state.members[action.member.name]
    state.delete_pod(old)
    if old.name in state.members:
        state.remove_pod(state.members[old.name])
    new = state.new_pod(action.template, old.name, old.pod.workload)
    if not state.create_pod(new, action.template):
        state.doubts.add(f"The new pod would be refused: {state.refusals[None].blocker.cause.meaning}")


def _update_nodes(action: c.UpdateNodes, state: State) -> None:
    index, names = state.nodes.index, set(action.names)
    nodes = (action.update(node) if node.name in names else node for node in index.members(index.all))
    state.nodes = state.nodes.changed(NodeIndex(nodes, index.conventions), state.nodes.related)
    state.cluster.opened |= names
    state.effort += index.all.bit_length() // 10


def _add_nodes(action: c.AddNodes, state: State) -> None:
    names = [state.new_name(action.like) for _ in range(action.number)]
    # The workload's own DaemonSet makes its pods for the new nodes itself.
    state.nodes = with_copies(state.nodes, action.like, names, without=state.cluster.owners)
    state.cluster.opened.update(names)
    state.cluster.new_nodes |= dict.fromkeys(names, action.like)
    state.effort += state.nodes.index.all.bit_length() // 10


def with_copies(
    infos: NodeInfos,
    like: str,
    names: list[str],
    without: Collection[tuple[str, str]] = (),
    source: NodeInfos | None = None,
) -> NodeInfos:
    """Adds healthy copies of the node `like`, with only its DaemonSet and static pods.

    `source` has that node, if `infos` may have lost it.
    """
    index, related, source = infos.index, infos.related, source or infos
    model, limits = source.index.first(source.index.named(like)), related.attach_limits
    nodes = [*index.members(index.all), *(_fresh_copy(model, name, index) for name in names)]
    if like in limits:
        related = related._replace(attach_limits={**limits, **dict.fromkeys(names, limits[like])})
    grown = infos.changed(NodeIndex(nodes, index.conventions), related)
    grown.originals = {**infos.originals, **dict.fromkeys(names, infos.originals.get(like, like))}
    residents = [
        p for p in source.on(like) if p.stays_with_its_node and not (p.terminating or p.key in without)
    ]
    for name in names:
        for pod in residents:
            grown.add(pod._replace(name=f"{pod.name}-{name}", node=name))
    return grown


def _fresh_copy(node: Node, name: str, index: NodeIndex) -> Node:
    own_name = {key: name for key in node.labels if intent(Requirement(key, "In")) is Intent.HOST}
    patterns = index.conventions.lifecycle_taints
    taints = tuple(taint for taint in node.taints if not node_state(taint.key, patterns))
    return node._replace(
        name=name, labels={**node.labels, **own_name}, taints=taints, ready=True, conditions=()
    )


def _create_service_account(action: c.CreateServiceAccount, state: State) -> None:
    state.policies = replace(state.policies, service_accounts=state.policies.service_accounts | {action.name})


def _set_quota(action: c.SetQuota, state: State) -> None:
    """A fix that raises a quota also wakes the controller, which ends its backoff."""
    state.quotas.hard[action.name].update(action.hard)
    state.backing_off.clear()


def _set_limit_range(action: c.SetLimitRange, state: State) -> None:
    new = action.item
    items = [
        new if (each.name, each.position) == (new.name, new.position) else each
        for each in state.policies.limit_ranges
    ]
    state.policies = replace(state.policies, limit_ranges=items)


_ACTIONS: dict[type, Callable[[Any, State], object]] = {
    c.Apply: _apply,
    c.Delete: _delete,
    c.DeletePods: _delete_pods,
    c.UpdatePod: _update_pod,
    c.RecreatePod: _recreate_pod,
    c.UpdateNodes: _update_nodes,
    c.AddNodes: _add_nodes,
    c.Evict: lambda action, state: move(action.pods, state),
    c.Start: lambda action, state: state.nodes.add(action.pod),
    c.SetQuota: _set_quota,
    c.SetLimitRange: _set_limit_range,
    c.CreateClaim: lambda action, state: state.create_claim(action.claim),
    c.CreateClaimTemplate: lambda action, state: state.create_claim_template(*action),
    c.ReserveVolume: lambda action, state: state.volumes.reserve(action.volume, action.claim),
    c.CreateServiceAccount: _create_service_account,
    c.Assume: lambda action, state: state.assumed.add(action.finding),
    c.Disregard: lambda action, state: state.disregarded.add(action.key),
}
