"""A random cluster as people have them: its plan, and building it."""

import math
from random import Random
from typing import NamedTuple

from accuracy.harm.checks.guards import POD_SECURITY
from accuracy.harm.cluster import LINUX, PRIORITY_CLASSES, RESERVED, control_plane_node, limit_range
from accuracy.harm.observer import name_of
from accuracy.predictions.apply import apply
from accuracy.predictions.drafts import random_draft
from accuracy.predictions.plan import ACCELERATED, BATCH, GENERAL, PLATFORM, SPOT, Plan, cpu_of, within
from accuracy.predictions.stage import Stage
from accuracy.predictions.storage import CSI_DRIVER, DEFAULT_CLASS
from accuracy.predictions.workload import Manifest
from lab import objects as o

_KINDS = {"Deployment": 62, "StatefulSet": 20, "Job": 8, "CronJob": 4, "Pod": 6}


class Size(NamedTuple):
    most_nodes: int = 5
    """Of the general pool, which has at least half as many."""
    requested: tuple[float, float] = 0.4, 0.9
    """The least and the most of the nodes' CPU that is requested before the change."""


def plan_cluster(chance: Random, number: int, size: Size) -> Plan:
    """Namespaces have the round's `number`, since admission remembers those of the last."""
    plan = Plan(chance, setting=[*PRIORITY_CLASSES, CSI_DRIVER, DEFAULT_CLASS])
    _plan_nodes(plan, size.most_nodes)
    for team in chance.sample(["shop", "search", "data", "billing"], chance.randint(2, 4)):
        _plan_namespace(plan, f"{team}-{number}")
    plan.drafts += [random_draft(plan, "DaemonSet", PLATFORM) for _ in range(chance.randint(0, 2))]
    spare = sum(map(cpu_of, plan.open_nodes())) * (1 - chance.uniform(*size.requested))
    while plan.free_cpu() > spare:
        draft = random_draft(plan, plan.one_of(_KINDS))
        if draft.cpu * draft.replicas < plan.free_cpu() - spare / 2:
            plan.drafts.append(draft)
    plan.quotas = [
        quota(plan, each, chance.choice([1.2, 1.5, 2, 4])) for each in plan.levels if plan.sometimes(0.3)
    ]
    return plan


def build(stage: Stage, plan: Plan) -> None:
    stage.plane.clear()
    stage.plane.client.create(*plan.nodes, *(o.attach_limit(name_of(each), 25) for each in plan.nodes))
    companions = [each for draft in plan.drafts for each in draft.companions]
    apply(stage, [*plan.setting, *companions, *(draft.manifest for draft in plan.drafts)])
    stage.finish()
    if plan.quotas:
        apply(stage, plan.quotas)


def quota(plan: Plan, namespace: str, factor: float) -> Manifest:
    """About that many times what the namespace uses."""
    own = [each for each in plan.drafts if each.namespace == namespace and each.kind != "CronJob"]
    pods, cpu = sum(each.replicas for each in own), sum(each.replicas * each.cpu for each in own)
    amounts = {
        "pods": str(round(max(pods, 3) * factor)),
        "requests.cpu": f"{round(max(cpu, 1000) * factor)}m",
        "requests.memory": f"{round(max(cpu, 1000) * factor * 4)}Mi",
    }
    return within(namespace, o.quota({key: amounts[key] for key in plan.chance.sample(list(amounts), 2)}))


def namespace_object(name: str, level: str) -> Manifest:
    labels = {POD_SECURITY: level} if level != "privileged" else None
    return {"kind": "Namespace", "metadata": {"name": name, "labels": labels}}


def _plan_nodes(plan: Plan, most: int) -> None:
    zones = "abc"[: plan.one_of({1: 1, 2: 2, 3: 4})]
    counts = {
        GENERAL: plan.chance.randint(math.ceil(most / 2), most),
        SPOT: plan.one_of({0: 3, 1: 1, 2: 1}),
        BATCH: plan.one_of({0: 3, 1: 1, 2: 1}),
        ACCELERATED: plan.one_of({0: 4, 1: 1}),
    }
    taints = {BATCH: [f"{RESERVED}={BATCH}"], ACCELERATED: [o.GPU]}
    for pool, count in counts.items():
        cores = plan.chance.choice([2, 4, 4, 8])
        sizes = {
            "cpu": f"{cores * 1000 - 80}m",
            "memory": f"{cores * 3600}Mi",
            "pods": plan.one_of({"110": 4, "17": 1}),
        }
        offers = {o.GPU: "4"} if pool == ACCELERATED else None
        for index in range(count):
            zone = zones[len(plan.nodes) % len(zones)]
            options = {"zone": zone, "labels": LINUX, "taints": taints.get(pool, ()), "offers": offers}
            plan.nodes.append(o.node(f"{pool}-{index}", pool=pool, **options, **sizes))
    if len(plan.nodes) < most + 5 and plan.sometimes(0.3):
        plan.nodes.append(control_plane_node("kubeadm"))


def _plan_namespace(plan: Plan, name: str) -> None:
    plan.levels[name] = plan.one_of({"privileged": 6, "baseline": 2, "restricted": 2})
    plan.setting.append(namespace_object(name, plan.levels[name]))
    if plan.sometimes(0.25):
        defaults = {"defaultRequest": {"cpu": "200m", "memory": "256Mi"}, "min": {"cpu": "10m"}}
        plan.setting.append(within(name, limit_range("Container", **defaults)))
