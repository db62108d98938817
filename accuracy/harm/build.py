"""Builds a trial from its seed: the cluster, the workload, its troubles, and the need for a new pod."""

from itertools import count
from random import Random

from accuracy.harm import cluster
from accuracy.harm.judge import start_run
from accuracy.harm.manifests import plan_workload
from accuracy.harm.observer import name_of
from accuracy.harm.trial import CREATION, LOST_POD, NAME, NEXT_POD, RELEASE, SCALE_UP, Trial
from accuracy.harm.troubles import TROUBLES
from accuracy.harm.workload import BATCH, template_of
from lab.kubelet import finish

_KINDS = {"Deployment": 45, "StatefulSet": 22, "DaemonSet": 9, "Job": 12, "CronJob": 12}
_OF_SERVICES = {CREATION: 2, RELEASE: 4, SCALE_UP: 3, LOST_POD: 1}
_OF_JOBS = {CREATION: 3, SCALE_UP: 1, NEXT_POD: 2}
_OCCASIONS = {"DaemonSet": {CREATION: 1, RELEASE: 1}, "Job": _OF_JOBS, "CronJob": _OF_JOBS}
_RUN = f"{NAME}-29000000"
_namespaces = count()


def build(judge, seed):
    """The trial and its troubles' names. The trial is None if they happen not to stop the workload."""
    chance, client = Random(seed), judge.plane.client
    kind = _weighted(chance, _KINDS)
    occasion = _weighted(chance, _OCCASIONS.get(kind, _OF_SERVICES))
    troubles = _troubles(chance, kind, occasion)
    judge.plane.clear()
    # A new namespace each time, since the exporter and the admission plugins remember the last.
    trial = Trial(
        chance, judge, client.within(f"shop-{next(_namespaces)}"), client.within("platform"), kind, occasion
    )
    return trial if _play(trial, troubles) else None, [trouble.name for trouble in troubles]


def _weighted(chance, weights):
    return chance.choices(list(weights), weights.values())[0]


def _troubles(chance, kind, occasion):
    """One, or two that do not both decide the workload's shape."""
    possible = {each.name: each for each in TROUBLES if kind in each.kinds and occasion in each.occasions}
    weights = {name: each.weight for name, each in possible.items()}
    names = {_weighted(chance, weights)}
    if chance.random() < 0.25:
        names.add(_weighted(chance, {name: weights[name] for name in weights if not possible[name].plan}))
    return [each for each in TROUBLES if each.name in names]


def _play(trial, troubles):
    cluster.plan_nodes(trial)
    plan_workload(trial)
    for plan in filter(None, (trouble.plan for trouble in troubles)):
        plan(trial)
    cluster.create_nodes(trial)
    cluster.create_policies(trial)
    for item in {(each["kind"], name_of(each)): each for each in trial.objects}.values():
        trial.kube.create(item)
    if trial.occasion != CREATION:
        _create(trial)
        if not trial.judge.runs(trial.workload, quiet=0.1):
            return False
    for strike in filter(None, (trouble.strike for trouble in troubles)):
        strike(trial)
    cluster.create_other_pool(trial)
    trial.judge.settle(quiet=0.15)  # The scheduler learns of nodes and pods through separate watches.
    _NEEDS[trial.occasion](trial)
    return trial.judge.is_stuck(trial.workload) and _hold(trial)


def _hold(trial):
    """Somebody has noticed, and stopped things from going further."""
    field = {"Deployment": "paused", "CronJob": "suspend"}.get(trial.kind)
    if not (field and trial.sometimes(0.1, field)):
        return True
    trial.kube.patch(trial.kind, NAME, {"spec": {field: True}})
    return trial.judge.is_stuck(trial.workload)


def _create(trial):
    trial.kube.create(trial.manifest)
    if trial.kind == "CronJob":
        start_run(trial.kube, NAME, _RUN)


def _release(trial):
    template = template_of(trial.manifest)
    template["metadata"]["annotations"] = {"release": "2"}
    trial.kube.patch(trial.kind, NAME, {"spec": {"template": template}})
    if "OnDelete" in trial.traits:
        trial.judge.settle()
        _lose_a_pod(trial)


def _scale_up(trial):
    if trial.kind in BATCH:
        job = _RUN if trial.kind == "CronJob" else NAME
        trial.kube.patch("Job", job, {"spec": {"parallelism": trial.replicas + 1}})
    else:
        trial.kube.patch(
            trial.kind, NAME, {"spec": {"replicas": trial.replicas + trial.chance.randint(1, 3)}}
        )


def _some_pod(trial):
    names = sorted(map(name_of, trial.workload.own(trial.judge.observer, "Pod")))
    return names[int(trial.chance.random() * len(names))]


def _lose_a_pod(trial):
    trial.kube.delete("Pod", _some_pod(trial))


_NEEDS = {
    CREATION: _create,
    RELEASE: _release,
    SCALE_UP: _scale_up,
    LOST_POD: _lose_a_pod,
    NEXT_POD: lambda trial: finish(trial.kube, _some_pod(trial)),
}
