"""Other workloads that take the room that is left on nodes."""

from accuracy.harm.cluster import HIGH, RESERVED, budget
from accuracy.harm.observer import name_of
from accuracy.harm.trial import POOL
from accuracy.harm.workload import Workload, has_ended
from lab import objects as o

_BUDGETS = {
    "other workloads that may go one by one": {"maxUnavailable": 1},
    "other workloads that must stay": {"maxUnavailable": 0},
}


def fill(trial, zone=None):
    """Large pods first, and then pods of the workload's size, until none of those fits."""
    nodes = [name_of(node) for node in trial.nodes if zone in {None, node["metadata"]["labels"][o.ZONE]}]
    spec = {"tolerations": o.tolerate(RESERVED)} if trial.sometimes(0.3, "tolerant other workloads") else {}
    if zone or trial.sometimes(0.3, "other workloads tied to the pool"):
        spec["nodeSelector"] = {o.ZONE: zone} if zone else {o.POOL: POOL}
    if trial.spec.get("priorityClassName") == HIGH or trial.sometimes(0.3, "other workloads in production"):
        spec["priorityClassName"] = HIGH
    limit = _BUDGETS.get(trial.one_of({None: 3, **dict.fromkeys(_BUDGETS, 1)}))
    is_job = trial.sometimes(0.15, "another Job")
    for name, cpu in ((f"search{zone or ''}", 2000), (f"reports{zone or ''}", trial.cpu)):
        trial.judge.settle(quiet=0.1)
        if count := sum(_free(trial, node) // cpu for node in nodes):
            make = o.job if is_job and cpu == trial.cpu else o.deployment
            manifest = make(name, count, cpu=f"{cpu}m", **spec)
            trial.platform.create(
                manifest, *([budget(name, **limit)] if limit and make is o.deployment else [])
            )
            trial.judge.runs(Workload(manifest["kind"], trial.platform.namespace, name), quiet=0)


def _free(trial, node):
    pods = [pod for pod in trial.judge.observer.objects("Pod") if pod["spec"].get("nodeName") == node]
    containers = (each for pod in pods if not has_ended(pod) for each in pod["spec"]["containers"])
    asked = (each["resources"]["requests"]["cpu"] for each in containers)
    return 4000 - sum(int(cpu[:-1]) if cpu.endswith("m") else int(cpu) * 1000 for cpu in asked)
