"""A random input for `check`: new workloads, and changes to live ones."""

from collections.abc import Callable
from copy import deepcopy

from accuracy.harm.observer import name_of
from accuracy.predictions import drafts
from accuracy.predictions.cluster import namespace_object
from accuracy.predictions.plan import GENERAL, Draft, Plan, cpu_of
from accuracy.predictions.troubles import TROUBLES
from accuracy.predictions.workload import Manifest
from lab import objects as o

_KINDS = {"Deployment": 42, "StatefulSet": 20, "DaemonSet": 10, "Job": 10, "CronJob": 10, "Pod": 8}


def plan_input(plan: Plan) -> list[Draft]:
    count = plan.chance.randint(4, 8)
    chosen = _pair(plan) if plan.sometimes(0.25) else []
    live = [each for each in plan.drafts if each.kind not in {"Job", "Pod"}]
    plan.chance.shuffle(live)
    while len(chosen) < count:
        draft = _changed(plan, live.pop()) if live and plan.sometimes(0.55) else _new(plan)
        # The next runs of two CronJobs need not meet, so that neither would have one truth.
        if draft.kind == "CronJob" and any(each.kind == "CronJob" for each in chosen):
            continue
        if "unchanged" not in draft.traits and plan.sometimes(0.27):
            trouble = plan.one_of(TROUBLES)
            draft.traits.append(trouble.__name__)
            trouble(plan, draft)
        chosen.append(draft)
    plan.chance.shuffle(chosen)
    return chosen


def objects_of(chosen: list[Draft]) -> list[Manifest]:
    """Each once, and namespaces first."""
    items = [each for draft in chosen for each in (*draft.companions, draft.manifest)]
    unique = {(each["kind"], each["metadata"].get("namespace"), name_of(each)): each for each in items}
    return sorted(unique.values(), key=lambda each: each["kind"] != "Namespace")


def _new(plan: Plan) -> Draft:
    namespace = f"{next(iter(plan.levels))}-preview" if plan.sometimes(0.08) else None
    draft = drafts.random_draft(plan, plan.one_of(_KINDS), namespace)
    draft.companions += [namespace_object(namespace, "baseline")] if namespace else []
    draft.traits.insert(0, "new")
    return draft


def _changed(plan: Plan, live: Draft) -> Draft:
    draft = deepcopy(live)
    draft.is_new = False
    for change in plan.one_of(_OF_REPLICAS | _OF_TEMPLATES if draft.scales else _OF_TEMPLATES):
        change(plan, draft)
        draft.traits.append(change.__name__)
    return draft


def _pair(plan: Plan) -> list[Draft]:
    """Two new workloads whose fates turn on each other."""
    namespace = plan.chance.choice(list(plan.levels))
    first, second = pair = [drafts.plain(plan, "Deployment", namespace) for _ in range(2)]
    bond = plan.chance.choice(["room", "quota", "nodes", "friend"])
    for draft in pair:
        draft.traits += ["new", f"one of a pair, by {bond}"]
        if bond == "room":
            draft.request(cpu_of(plan.pool(GENERAL)[0]) // 8)
            draft.scale(max(1, round(0.6 * plan.free_cpu() / draft.cpu)))
        elif bond == "nodes":
            draft.scale(len(plan.open_nodes()) // 2 + 1)
            draft.add_affinity(o.apart_from(draft.name))
            term = {
                "labelSelector": {"matchExpressions": [o.expression("app", "In", first.name, second.name)]}
            }
            [rule] = draft.spec["affinity"]["podAntiAffinity"][
                "requiredDuringSchedulingIgnoredDuringExecution"
            ]
            rule |= term
    if bond == "quota":
        used = sum(
            each.replicas for each in plan.drafts if each.namespace == namespace and each.kind != "CronJob"
        )
        first.bring(o.quota({"pods": str(used + max(first.replicas, second.replicas))}))
    elif bond == "friend":
        second.add_affinity(o.inter_pod("podAffinity", first.name, o.ZONE))
    return pair


def unchanged(plan: Plan, draft: Draft) -> None:
    pass


def release(plan: Plan, draft: Draft) -> None:
    draft.container["image"] += ":2"


def resize(plan: Plan, draft: Draft) -> None:
    draft.request(max(25, int(draft.cpu * plan.chance.choice([0.5, 1.5, 2]))))


def new_strategy(plan: Plan, draft: Draft) -> None:
    if draft.kind == "Deployment":
        drafts.choose_strategy(plan, draft)


def move(plan: Plan, draft: Draft) -> None:
    draft.spec["nodeSelector"] = {o.ZONE: plan.chance.choice(plan.nodes)["metadata"]["labels"][o.ZONE]}


def scale_up(plan: Plan, draft: Draft) -> None:
    replicas = draft.replicas + plan.chance.randint(1, 3)
    if "replicas" in draft.manifest["spec"]:
        draft.scale(replicas)
    else:
        drafts.autoscale(draft, replicas)


def scale_down(plan: Plan, draft: Draft) -> None:
    draft.scale(draft.replicas // 2)


def omit_replicas(plan: Plan, draft: Draft) -> None:
    draft.manifest["spec"].pop("replicas", None)


def new_autoscaler(plan: Plan, draft: Draft) -> None:
    drafts.autoscale(draft, draft.replicas + plan.chance.randint(0, 4))


Changes = dict[tuple[Callable[[Plan, Draft], None], ...], float]
_OF_TEMPLATES: Changes = {
    (unchanged,): 2,
    (release,): 6,
    (resize,): 3,
    (new_strategy, release): 1,
    (move,): 1,
}
_OF_REPLICAS: Changes = {
    (scale_up,): 3,
    (scale_down,): 1,
    (scale_up, release): 2,
    (scale_down, resize): 1,
    (omit_replicas, release): 1,
    (new_autoscaler,): 1,
}
