"""kube-controller-manager. Each controller's `sync` is one pass of the real one, in the same order."""

from exporter.model.controllers import Controller, Member
from exporter.simulation.controllers import daemon_set, deployment, job, replica_set, stateful_set
from exporter.simulation.state import State

_KINDS = {
    "Deployment": deployment,
    "ReplicaSet": replica_set,
    "ReplicationController": replica_set,
    "StatefulSet": stateful_set,
    "DaemonSet": daemon_set,
    "Job": job,
    "Pod": job,  # A pod that is yet to be created is like a Job of one.
}
"""Each module has `sync`, and `missing`: how many of the pods that are wanted in the end are not ready."""


def sync(state: State) -> None:
    """A controller that was not read is taken to make the same pod again, once the old one has gone."""
    state.refusals = {key: each for key, each in state.refusals.items() if key in state.backing_off}
    for controller in _top_level(state):
        _KINDS[controller.kind].sync(controller, state)
    for member in [each for each in state.to_replace if each.name not in state.members]:
        state.to_replace.remove(member)
        state.quotas.charge(state.usage_of(member), member.spec)
        pod = member.pod._replace(node="", status="")
        state.add_pod(Member(pod, member.spec, member.owner, created=state.now()))


def missing(state: State) -> int:
    regarded = (each for each in _top_level(state) if each.key not in state.disregarded)
    unmanaged = (each for each in state.members.values() if each.owner not in state.controllers)
    not_ready = sum(not (each.ready or each.pod.terminating) for each in unmanaged)
    managed: int = sum(_KINDS[each.kind].missing(each, state) for each in regarded)
    return managed + not_ready


def wanted(controller: Controller, state: State) -> int:
    if controller.kind == "DaemonSet":
        return len(daemon_set.nodes_of(controller, state)[0])
    return job.wanted(controller, state) if _KINDS[controller.kind] is job else controller.replicas


def _top_level(state: State) -> list[Controller]:
    """Leaves out a Deployment's ReplicaSets, which it syncs itself."""
    parents = (each for each in state.controllers.values() if each.kind == "Deployment")
    children = {child.key for parent in parents for child in state.children_of(parent)}
    return [each for each in state.controllers.values() if each.kind in _KINDS and each.key not in children]
