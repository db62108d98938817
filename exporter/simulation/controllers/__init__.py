"""kube-controller-manager. Each controller's `sync` is one pass of the real one, in the same order."""

from exporter.model.controllers import Controller
from exporter.simulation.controllers import daemon_set, deployment, job, replica_set, stateful_set
from exporter.simulation.state import State

_KINDS = {
    "Deployment": deployment,
    "ReplicaSet": replica_set,
    "ReplicationController": replica_set,
    "StatefulSet": stateful_set,
    "DaemonSet": daemon_set,
    "Job": job,
}
"""Each module has `sync`, and `missing`: how many of the pods that are wanted in the end are not ready."""


def sync(state: State) -> None:
    state.refusals = {key: each for key, each in state.refusals.items() if key in state.backing_off}
    for controller in _top_level(state):
        _KINDS[controller.kind].sync(controller, state)


def missing(state: State) -> int:
    wanted = (each for each in _top_level(state) if each.key not in state.disregarded)
    unmanaged = (each for each in state.members.values() if each.owner not in state.controllers)
    not_ready = sum(not (each.ready or each.pod.terminating) for each in unmanaged)
    managed: int = sum(_KINDS[each.kind].missing(each, state) for each in wanted)
    return managed + not_ready


def _top_level(state: State) -> list[Controller]:
    """Leaves out a Deployment's ReplicaSets, which it syncs itself."""
    parents = (each for each in state.controllers.values() if each.kind == "Deployment")
    children = {child.key for parent in parents for child in state.children_of(parent)}
    return [each for each in state.controllers.values() if each.kind in _KINDS and each.key not in children]
