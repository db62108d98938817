"""Takes nodes away for real."""

from accuracy.harm.observer import is_deleted, name_of, owner_uid, uid
from accuracy.predictions.apply import kubectl
from accuracy.predictions.stage import Stage
from accuracy.predictions.workload import Manifest
from lab import programs
from lab.exporter import environment
from lab.processes import Process

_FLAGS = ("--ignore-daemonsets", "--delete-emptydir-data", "--force")
_RETRY = 5
"""Seconds after which kubectl tries a refused eviction again."""


def drain(stage: Stage, nodes: list[str]) -> list[Manifest]:
    """The pods that can never be evicted.

    Like kubectl, it cordons all the nodes and then drains each in turn. It goes on past a node that is
    blocked, so that the workloads of the others have an outcome too.
    """
    kubectl(stage, "cordon", *nodes)
    while before := len(_to_evict(stage, nodes)):
        for node in nodes:
            _drain_while_pods_leave(stage, node)
        if len(_to_evict(stage, nodes)) == before:
            break
        stage.finish()
    return _to_evict(stage, nodes)


def lose(stage: Stage, nodes: list[str]) -> None:
    """Their pods go as the pod garbage collector removes them, without its minute of waiting."""
    kubectl(stage, "delete", "node", *nodes)
    stage.rest()
    disrupted = {"type": "DisruptionTarget", "status": "True", "reason": "DeletionByPodGC"}
    pods = _pods_on(stage, nodes)
    for pod in pods:
        conditions = [*pod["status"]["conditions"], disrupted]
        stage.plane.client.at(pod["metadata"]["namespace"]).set_status(
            "Pod", name_of(pod), conditions=conditions
        )
    for pod in pods:
        stage.plane.client.at(pod["metadata"]["namespace"]).delete("Pod", name_of(pod))
    stage.finish()


def _drain_while_pods_leave(stage: Stage, node: str) -> None:
    left = _to_evict(stage, [node])
    while left:
        _try_each_eviction(stage, node)
        stage.rest()
        before, left = left, _to_evict(stage, [node])
        if set(map(uid, left)) == set(map(uid, before)):
            return


def _try_each_eviction(stage: Stage, node: str) -> None:
    """kubectl is stopped once all it has left to do is wait, since starting it again is quicker."""
    log = stage.plane.folder / "drain.log"
    log.write_text("")
    command = [programs.kubectl(), f"--kubeconfig={stage.plane.kubeconfig}", "drain", node, *_FLAGS]
    with Process(command, log, env=environment(HOME=str(stage.plane.folder))) as process:

        def has_tried_all() -> bool:
            said = log.read_text()
            refused = (
                f'error when evicting pods/"{name_of(pod)}"' in said for pod in _to_evict(stage, [node])
            )
            return process.popen.poll() is not None or all(refused)

        stage.observer.wait(has_tried_all, patience=_RETRY + 2)
    if "evicting pod" not in log.read_text() and _to_evict(stage, [node]):
        raise RuntimeError(f"kubectl drain tried no eviction: {log.read_text()}")


def _pods_on(stage: Stage, nodes: list[str]) -> list[Manifest]:
    return [
        pod
        for pod in stage.observer.objects("Pod")
        if pod["spec"].get("nodeName") in nodes and not is_deleted(pod)
    ]


def _to_evict(stage: Stage, nodes: list[str]) -> list[Manifest]:
    return [pod for pod in _pods_on(stage, nodes) if not owner_uid(pod, "DaemonSet")]
