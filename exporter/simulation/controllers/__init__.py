"""kube-controller-manager. Each controller's `sync` is one pass of the real one, in the same order."""

from collections.abc import Callable
from typing import NamedTuple

from exporter.model.controllers import Controller
from exporter.simulation.controllers import daemon_set, deployment, job, replica_set, stateful_set
from exporter.simulation.state import State


class _Kind(NamedTuple):
    sync: Callable[[Controller, State], None]
    missing: Callable[[Controller, State], int]
    """How many of the pods that the controller wants in the end are not ready."""


_KINDS = {
    "Deployment": _Kind(deployment.sync, deployment.missing),
    "ReplicaSet": _Kind(replica_set.sync, replica_set.missing),
    "ReplicationController": _Kind(replica_set.sync, replica_set.missing),
    "StatefulSet": _Kind(stateful_set.sync, stateful_set.missing),
    "DaemonSet": _Kind(daemon_set.sync, daemon_set.missing),
    "Job": _Kind(job.sync, job.missing),
}


def sync(state: State) -> None:
    state.refusals = {key: each for key, each in state.refusals.items() if key in state.backing_off}
    for controller in _top_level(state):
        _KINDS[controller.kind].sync(controller, state)


def missing(state: State) -> int:
    wanted = (each for each in _top_level(state) if each.key not in state.disregarded)
    unmanaged = (each for each in state.members.values() if each.owner not in state.controllers)
    not_ready = sum(not (each.ready or each.pod.terminating) for each in unmanaged)
    return not_ready + sum(_KINDS[each.kind].missing(each, state) for each in wanted)


def _top_level(state: State) -> list[Controller]:
    """Leaves out a Deployment's ReplicaSets, which it syncs itself."""
    parents = (each for each in state.controllers.values() if each.kind == "Deployment")
    children = {child.key for parent in parents for child in state.children_of(parent)}
    return [each for each in state.controllers.values() if each.kind in _KINDS and each.key not in children]
