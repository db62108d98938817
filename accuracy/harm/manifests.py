"""A random workload, with the settings that real ones have."""

from accuracy.harm.cluster import HIGH, LOW
from accuracy.harm.trial import CREATION, NAME, POOL
from lab import objects as o

ZONAL = o.storage_class("zonal", "WaitForFirstConsumer")
_SURGE_ONLY = {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}
_NO_SURGE = {"rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}}
_STRATEGIES = {
    "maxUnavailable 0": _SURGE_ONLY,
    "maxSurge 0": _NO_SURGE,
    "Recreate": {"type": "Recreate"},
    "OnDelete": {"type": "OnDelete"},
    "a bare RollingUpdate": {"type": "RollingUpdate"},
    None: {},
}
_MANAGERS = {
    "Argo CD": {"annotations": {"argocd.argoproj.io/tracking-id": f"shop:apps/Deployment:shop/{NAME}"}},
    "Flux": {
        "labels": {
            "kustomize.toolkit.fluxcd.io/name": "shop",
            "kustomize.toolkit.fluxcd.io/namespace": "flux-system",
        }
    },
    "Helm": {
        "labels": {"app.kubernetes.io/managed-by": "Helm"},
        "annotations": {"meta.helm.sh/release-name": "shop"},
    },
    "an operator": {
        "ownerReferences": [
            {"apiVersion": "example.com/v1", "kind": "Storefront", "name": "main-shop", "uid": "1"}
        ]
    },
    None: {},
}


def autoscaler(kind, name):
    metric = {"name": "cpu", "target": {"type": "Utilization", "averageUtilization": 70}}
    spec = {"scaleTargetRef": {"apiVersion": "apps/v1", "kind": kind, "name": name}, "maxReplicas": 20}
    spec["metrics"] = [{"type": "Resource", "resource": metric}]
    return {"kind": "HorizontalPodAutoscaler", "metadata": {"name": "follows-the-load"}, "spec": spec}


def plan_workload(trial):
    trial.replicas = trial.chance.choice([1, 2, 2, 3, 3, 4])
    trial.cpu = trial.chance.choice([500, 1000, 1000, 1500])
    trial.manifest = _KINDS[trial.kind](trial, _pod_spec(trial))
    managers = {None: 12, "Argo CD": 3, "Flux": 2, "Helm": 3, "an operator": 1}
    trial.manifest["metadata"] |= _MANAGERS[trial.one_of(managers)]
    if trial.kind in {"Deployment", "StatefulSet"} and trial.sometimes(0.2, "an autoscaler"):
        trial.objects.append(autoscaler(trial.kind, NAME))


def _pod_spec(trial):
    containers = [o.container(cpu=f"{trial.cpu}m", memory="1Gi")]
    if trial.sometimes(0.2, "a sidecar"):
        containers.append(o.container("proxy", cpu="50m", memory="64Mi"))
    if trial.sometimes(0.25, "Guaranteed"):
        for container in containers:
            container["resources"]["limits"] = dict(container["resources"]["requests"])
    spec = {"containers": containers}
    if trial.sometimes(0.6, "a pool"):
        spec["nodeSelector"] = {o.POOL: POOL}
    if priority := trial.one_of({None: 6, HIGH: 2, LOW: 1}):
        spec["priorityClassName"] = priority
    return spec


def _deployment(trial, spec):
    manifest = o.deployment(NAME, trial.replicas, **spec)
    strategies = {None: 6, "maxUnavailable 0": 2, "maxSurge 0": 1, "Recreate": 1}
    manifest["spec"]["strategy"] = _STRATEGIES[trial.one_of(strategies)]
    return manifest


def _stateful_set(trial, spec):
    trial.replicas = min(trial.replicas, 3)
    claims = [o.claim("data", "zonal")] * trial.sometimes(0.5, "zonal disks")
    trial.objects += [ZONAL] * len(claims)
    policy = trial.one_of({"OrderedReady": 3, "Parallel": 2})
    manifest = o.stateful_set(NAME, trial.replicas, policy=policy, claims=claims, **spec)
    strategy = trial.one_of({None: 4, "a bare RollingUpdate": 3, "OnDelete": 1, "a partition": 1})
    canary = {"rollingUpdate": {"partition": trial.replicas - 1}}
    manifest["spec"]["updateStrategy"] = _STRATEGIES.get(strategy, canary)
    return manifest


def _daemon_set(trial, spec):
    trial.replicas = len(trial.nodes) + 2
    manifest = o.daemon_set(NAME, **spec)
    strategies = {None: 6, "maxUnavailable 0": 2, "OnDelete": 1}
    manifest["spec"]["updateStrategy"] = _STRATEGIES[trial.one_of(strategies)]
    return manifest


def _job(trial, spec):
    trial.replicas = min(trial.replicas, 2)
    more = trial.chance.choice([0, 0, 1] if trial.occasion == CREATION else [1, 1, 2])
    manifest = o.job(NAME, trial.replicas, trial.replicas + more, **spec)
    if trial.sometimes(0.3, "backoffLimit 0"):
        manifest["spec"]["backoffLimit"] = 0
    if trial.sometimes(0.2, "Indexed"):
        manifest["spec"]["completionMode"] = "Indexed"
    return manifest


def _cron_job(trial, spec):
    manifest = o.cron_job(NAME)
    manifest["spec"]["jobTemplate"]["spec"] = _job(trial, spec)["spec"]
    manifest["spec"]["concurrencyPolicy"] = trial.one_of({"Allow": 1, "Forbid": 1})
    return manifest


_KINDS = {
    "Deployment": _deployment,
    "StatefulSet": _stateful_set,
    "DaemonSet": _daemon_set,
    "Job": _job,
    "CronJob": _cron_job,
}
