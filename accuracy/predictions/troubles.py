"""What may stop a workload of the input. Many come close instead, or bring their own cure."""

from collections.abc import Callable

from accuracy.harm.cluster import HIGH, limit_range
from accuracy.predictions import drafts, storage
from accuracy.predictions.cluster import quota
from accuracy.predictions.plan import BATCH, GENERAL, Draft, Plan, cpu_of, named
from lab import objects as o

Trouble = Callable[[Plan, Draft], None]


def large_pods(plan: Plan, draft: Draft) -> None:
    draft.request(int(cpu_of(plan.pool(GENERAL)[0]) * plan.chance.choice([0.4, 0.6, 0.8, 1.1])))


def much_memory(plan: Plan, draft: Draft) -> None:
    for amounts in draft.container["resources"].values():
        if "memory" in amounts:
            amounts["memory"] = f"{plan.chance.choice([6, 12, 32])}Gi"


def many_replicas(plan: Plan, draft: Draft) -> None:
    draft.request(max(draft.cpu, plan.free_cpu() // 10))
    draft.scale(draft.replicas + max(1, round(plan.free_cpu() / draft.cpu * plan.chance.uniform(0.6, 1.4))))


def preemption(plan: Plan, draft: Draft) -> None:
    draft.spec["priorityClassName"] = HIGH
    large_pods(plan, draft)


def misspelt_selector(plan: Plan, draft: Draft) -> None:
    draft.spec["nodeSelector"] = plan.chance.choice([{o.POOL: "genral"}, {o.ZONE: "d"}, {"disk": "ssd"}])


def no_toleration(plan: Plan, draft: Draft) -> None:
    draft.spec["nodeSelector"] = {o.POOL: BATCH}
    draft.spec.pop("tolerations", None)


def gpus(plan: Plan, draft: Draft) -> None:
    drafts.use_gpus(draft, plan.chance.choice([1, 2, 8]))


def one_for_each_node(plan: Plan, draft: Draft) -> None:
    draft.scale(len(plan.open_nodes()) + plan.chance.choice([-1, 0, 1]))
    if plan.sometimes(0.6):
        draft.add_affinity(o.apart_from(draft.name))
    else:
        drafts.use_host_port(draft, 443)


def one_for_each_zone(plan: Plan, draft: Draft) -> None:
    draft.add_affinity(o.apart_from(draft.name, o.ZONE))


def more_domains(plan: Plan, draft: Draft) -> None:
    draft.spec["topologySpreadConstraints"] = [o.spread(draft.name)[0] | {"minDomains": 3}]


def absent_friend(plan: Plan, draft: Draft) -> None:
    draft.add_affinity(o.inter_pod("podAffinity", "cache"))


def host_path(plan: Plan, draft: Draft) -> None:
    draft.spec["volumes"] = [{"name": "logs", "hostPath": {"path": "/var/log"}}]


def no_requests(plan: Plan, draft: Draft) -> None:
    draft.container["resources"] = {"requests": {}, "limits": {}}


def new_account(plan: Plan, draft: Draft) -> None:
    draft.spec["serviceAccountName"] = f"{draft.name}-runner"
    if plan.sometimes(0.4):
        draft.bring(named("ServiceAccount", f"{draft.name}-runner"))


def new_priority_class(plan: Plan, draft: Draft) -> None:
    draft.spec["priorityClassName"] = f"{draft.name}-tier"
    if plan.sometimes(0.5):
        draft.companions.append(named("PriorityClass", f"{draft.name}-tier", value=500))


def new_runtime_class(plan: Plan, draft: Draft) -> None:
    draft.spec["runtimeClassName"] = f"{draft.name}-sandbox"
    if plan.sometimes(0.5):
        overhead = {"podFixed": {"cpu": "250m"}}
        draft.companions.append(
            named("RuntimeClass", f"{draft.name}-sandbox", handler="kata", overhead=overhead)
        )


def new_quota(plan: Plan, draft: Draft) -> None:
    draft.bring(quota(plan, draft.namespace, plan.chance.choice([1, 1.2, 1.5, 3])))


def new_limit_range(plan: Plan, draft: Draft) -> None:
    most = {"cpu": f"{max(300, int(draft.cpu * plan.chance.choice([0.8, 2])))}m"}
    draft.bring(limit_range("Container", max=most, defaultRequest={"cpu": "100m"}))


def new_disks(plan: Plan, draft: Draft) -> None:
    """Of a class that is absent, that comes with it, or that may have too few volumes."""
    if draft.companions or draft.kind == "DaemonSet":
        return
    has_templates = draft.kind == "StatefulSet" and draft.is_new
    name = f"fast-{draft.name}"
    source = plan.chance.choice(["absent", "provisioned", "local"])
    if source == "provisioned":
        draft.companions.append(o.storage_class(name, "WaitForFirstConsumer"))
    elif source == "local":
        name = storage.local_disks(
            plan, draft, (draft.replicas if has_templates else 1) - plan.chance.randint(0, 1)
        )
    if has_templates:
        storage.claim_for_each(draft, name)
    else:
        draft.scale(1)
        draft.bring(o.claim(storage.mount(draft), name))
    draft.traits.append(source)


def absent_claim(plan: Plan, draft: Draft) -> None:
    draft.spec["volumes"] = o.mounting("uploads")


TROUBLES: dict[Trouble, float] = {
    **dict.fromkeys([large_pods, many_replicas, preemption, one_for_each_node, new_disks], 3),
    **dict.fromkeys([new_quota, new_account], 2),
    **dict.fromkeys(
        [much_memory, misspelt_selector, no_toleration, gpus, one_for_each_zone, more_domains], 1
    ),
    **dict.fromkeys([absent_friend, host_path, no_requests, absent_claim], 1),
    **dict.fromkeys([new_priority_class, new_runtime_class, new_limit_range], 1),
}
