"""Random workloads with the settings that real ones have. Each is meant to run, though not all will."""

from collections.abc import Callable

from accuracy.harm.cluster import HIGH, LOW, RESERVED
from accuracy.harm.manifests import autoscaler
from accuracy.predictions import storage
from accuracy.predictions.plan import ACCELERATED, BATCH, GENERAL, SPOT, Draft, Plan, cpu_of, named, within
from accuracy.predictions.workload import Manifest
from lab import objects as o

STRATEGIES: dict[str, Manifest] = {
    "the default strategy": {"type": "RollingUpdate"},
    "maxUnavailable 0": {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}},
    "maxSurge 0": {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}},
    "maxSurge 100%": {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": "100%", "maxUnavailable": 0}},
    "50% each way": {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": "50%", "maxUnavailable": "50%"}},
    "Recreate": {"type": "Recreate"},
}
_STEMS = {
    "Deployment": "web",
    "StatefulSet": "db",
    "DaemonSet": "agent",
    "Job": "job",
    "CronJob": "cron",
    "Pod": "pod",
}


def plain(plan: Plan, kind: str, namespace: str | None = None) -> Draft:
    """With no rule about where it runs."""
    namespace = namespace or plan.chance.choice(list(plan.levels))
    name = plan.name(_STEMS[kind])
    replicas = plan.chance.choice({"Deployment": [1, 2, 2, 3, 3, 4, 6], "Pod": [1]}.get(kind, [1, 2, 3]))
    shares = [1, 2, 4] if kind == "DaemonSet" else [3, 6, 10, 12, 20, 25]
    cpu = max(50, cpu_of(plan.pool(GENERAL)[0]) * plan.chance.choice(shares) // 5000 * 50)
    spec = {"cpu": f"{cpu}m", "memory": f"{cpu * plan.chance.choice([1, 2, 2, 4, 5])}Mi"}
    manifest = {
        "Deployment": o.deployment(name, replicas, **spec),
        "StatefulSet": o.stateful_set(name, replicas, **spec),
        "DaemonSet": o.daemon_set(name, **spec),
        "Job": o.job(name, replicas, replicas + plan.chance.choice([0, 0, 5]), **spec),
        "CronJob": o.cron_job(name, parallelism=replicas, completions=replicas, **spec),
        "Pod": o.pod(name, **spec),
    }[kind]
    draft = Draft(
        within(namespace, manifest), len(plan.open_nodes()) if kind == "DaemonSet" else replicas, cpu
    )
    _containers(plan, draft)
    return draft


def random_draft(plan: Plan, kind: str, namespace: str | None = None) -> Draft:
    draft = plain(plan, kind, namespace)
    if own_settings := _OWN_SETTINGS.get(kind):
        own_settings(plan, draft)
    if kind != "DaemonSet":
        _choose_nodes(plan, draft)
        _choose_neighbours(plan, draft)
    if priority := plan.one_of({None: 7, HIGH: 1.5, LOW: 1.5}):
        draft.spec.setdefault("priorityClassName", priority)
        draft.traits.append(priority)
    if plan.sometimes(0.2):
        draft.spec["serviceAccountName"] = draft.name
        draft.bring(named("ServiceAccount", draft.name))
    if draft.scales and plan.sometimes(0.15):
        del draft.manifest["spec"]["replicas"]
        autoscale(draft, draft.replicas)
    return draft


def autoscale(draft: Draft, minimum: int) -> None:
    scaler = autoscaler(draft.kind, draft.name)
    draft.bring(
        named(scaler["kind"], draft.name, spec=scaler["spec"] | {"minReplicas": minimum, "maxReplicas": 40})
    )
    draft.replicas = minimum
    draft.traits.append(f"an HPA of at least {minimum}")


def choose_strategy(plan: Plan, draft: Draft) -> None:
    [name] = plan.chance.choices(list(STRATEGIES), [8, 3, 2, 1, 1, 2])
    draft.manifest["spec"]["strategy"] = STRATEGIES[name]
    draft.traits.append(name)


def use_pool(plan: Plan, draft: Draft, pool: str) -> None:
    if plan.sometimes(0.6):
        draft.spec["nodeSelector"] = {o.POOL: pool}
    else:
        draft.add_affinity(o.matching(o.expression(o.POOL, "In", pool)))
    if pool in {BATCH, ACCELERATED}:
        draft.spec["tolerations"] = o.tolerate(RESERVED if pool == BATCH else o.GPU)
    draft.traits.append(f"pool {pool}")


def use_gpus(draft: Draft, count: int) -> None:
    draft.container["resources"]["limits"][o.GPU] = str(count)
    draft.spec["tolerations"] = o.tolerate(o.GPU)
    draft.traits.append(f"{count} GPU")


def use_host_port(draft: Draft, port: int) -> None:
    draft.container["ports"] = [{"containerPort": port, "hostPort": port}]
    draft.traits.append(f"host port {port}")


def _containers(plan: Plan, draft: Draft) -> None:
    resources = draft.container["resources"]
    resources["limits"] = dict(resources["requests"]) if plan.sometimes(0.25) else {}
    if plan.sometimes(0.15):
        draft.spec["containers"].append(o.container("proxy", cpu="50m", memory="64Mi"))
    if plan.sometimes(0.15):
        always = {"restartPolicy": "Always"} if plan.sometimes(0.4) else {}
        cpu = 50 if always else draft.cpu + 100
        draft.spec["initContainers"] = [o.container("init", cpu=f"{cpu}m", memory="64Mi") | always]
    if plan.sometimes(0.15):
        draft.spec["volumes"] = [{"name": "scratch", "emptyDir": {}}]
    if plan.levels.get(draft.namespace) == "restricted":
        draft.spec["securityContext"] = {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}}
        for each in (*draft.spec["containers"], *draft.spec.get("initContainers", ())):
            each["securityContext"] = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}


def _choose_nodes(plan: Plan, draft: Draft) -> None:
    pools = {
        pool: weight
        for pool, weight in {GENERAL: 2, SPOT: 1, BATCH: 1.5, ACCELERATED: 1}.items()
        if plan.pool(pool)
    }
    if "local disks" in draft.traits or not (pool := plan.one_of({None: 8, **pools})):
        return
    if pool != ACCELERATED:
        use_pool(plan, draft, pool)
    elif draft.replicas <= 2:
        use_gpus(draft, 1)


def _choose_neighbours(plan: Plan, draft: Draft) -> None:
    rule = plan.one_of(
        {None: 12, "apart": 2, "rather apart": 2, "zones": 2, "hosts": 1, "beside": 1, "port": 1}
    )
    one_each = (
        draft.replicas <= len(plan.pool(GENERAL))
        and not {"tolerations", "nodeSelector", "affinity"} & draft.spec.keys()
    )
    friends = [each for each in plan.drafts if each.namespace == draft.namespace and each.scales]
    if rule == "apart" and one_each:
        draft.add_affinity(o.apart_from(draft.name))
    elif rule == "rather apart":
        [term] = o.apart_from(draft.name)["podAntiAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]
        preferred = [{"weight": 100, "podAffinityTerm": term}]
        draft.add_affinity(
            {"podAntiAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": preferred}}
        )
    elif rule in {"zones", "hosts"}:
        draft.spec["topologySpreadConstraints"] = o.spread(
            draft.name, o.ZONE if rule == "zones" else o.HOSTNAME
        )
        rule = f"spread over {rule}"
    elif rule == "beside" and friends:
        key = plan.chance.choice([o.ZONE, o.ZONE, o.HOSTNAME])
        draft.add_affinity(o.inter_pod("podAffinity", plan.chance.choice(friends).name, key))
    elif rule == "port" and one_each and plan.levels.get(draft.namespace) == "privileged":
        use_host_port(draft, 8000 + plan.names)
    else:
        return
    draft.traits.append(rule)


def _deployment(plan: Plan, draft: Draft) -> None:
    choose_strategy(plan, draft)
    if draft.replicas == 1 and plan.sometimes(0.4):
        draft.bring(o.claim(storage.mount(draft)))
        draft.traits.append("a zonal disk")


def _stateful_set(plan: Plan, draft: Draft) -> None:
    spec = draft.manifest["spec"]
    spec["podManagementPolicy"] = plan.one_of({"OrderedReady": 3, "Parallel": 2})
    update = plan.one_of({"RollingUpdate": 8, "OnDelete": 1, "a partition": 1})
    canary = {"type": "RollingUpdate", "rollingUpdate": {"partition": draft.replicas - 1}}
    spec["updateStrategy"] = canary if update == "a partition" else {"type": update}
    disks = plan.one_of({"no disks": 3, "zonal disks": 5, "local disks": 2})
    if disks == "zonal disks":
        storage.claim_for_each(draft, plan.chance.choice(["zonal", None]))
    elif disks == "local disks":
        draft.scale(min(draft.replicas, len(plan.open_nodes())))
        storage.claim_for_each(
            draft, storage.local_disks(plan, draft, draft.replicas + plan.chance.randint(0, 2))
        )
    draft.traits += [spec["podManagementPolicy"], update, disks]


def _daemon_set(plan: Plan, draft: Draft) -> None:
    name = plan.one_of({"the default strategy": 6, "maxUnavailable 0": 2, "OnDelete": 1})
    draft.manifest["spec"]["updateStrategy"] = STRATEGIES.get(name, {"type": name})
    draft.traits.append(name)
    if plan.sometimes(0.5):
        draft.spec["tolerations"] = [{"operator": "Exists"}]
    if plan.sometimes(0.4):
        draft.spec["priorityClassName"] = "system-node-critical"
    if plan.levels.get(draft.namespace, "privileged") == "privileged" and plan.sometimes(0.3):
        use_host_port(draft, 9000 + plan.names)


def _job(plan: Plan, draft: Draft) -> None:
    spec = draft.manifest["spec"]
    spec["backoffLimit"] = plan.one_of({None: 3, 0: 2, 1: 1})
    draft.traits.append(f"backoffLimit {spec['backoffLimit']}")
    if plan.sometimes(0.2):
        spec["podFailurePolicy"] = {
            "rules": [
                {"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget", "status": "True"}]}
            ]
        }
        draft.traits.append("ignores disruptions")


_OWN_SETTINGS: dict[str, Callable[[Plan, Draft], None]] = {
    "Deployment": _deployment,
    "StatefulSet": _stateful_set,
    "DaemonSet": _daemon_set,
    "Job": _job,
}
