"""One round of `what-if`: ask, drain or lose the nodes, and see what became of each workload."""

from random import Random

from accuracy.harm.cluster import budget
from accuracy.harm.observer import name_of, uid
from accuracy.predictions.cluster import Size, build, plan_cluster
from accuracy.predictions.drain import drain, lose
from accuracy.predictions.outcome import FITS, LOST, STUCK, Outcome, Round, dump, evidence, predict
from accuracy.predictions.plan import Draft, Plan
from accuracy.predictions.stage import Stage
from accuracy.predictions.workload import workloads_in
from lab import objects as o


def play(stage: Stage, seed: int, number: int, size: Size) -> Round:
    plan = plan_cluster(Random(f"what-if/{seed}/{number}"), number, size)
    for draft in plan.drafts:
        if plan.sometimes(0.45 if draft.scales else 0.1) and draft.kind != "DaemonSet":
            _add_budget(plan, draft)
    flag = plan.one_of({"--drain": 7, "--lose": 3})
    target, nodes = _choose_nodes(plan)
    build(stage, plan)
    _remove_what_does_not_run(stage)
    workloads, before = workloads_in(stage.observer), dump(stage)
    prediction = predict(stage, "what-if", flag, target)
    blocked = set()
    if flag == "--drain":
        blocked = set(map(uid, drain(stage, nodes)))
    else:
        lose(stage, nodes)
    traits = {each.workload: each.traits for each in plan.drafts}
    outcomes = []
    for each in workloads:
        held = [
            f"{name_of(pod)}: cannot be evicted"
            for pod in each.own(stage.observer, "Pod")
            if uid(pod) in blocked
        ]
        real = (
            LOST
            if each.is_lost(stage.observer)
            else FITS
            if each.runs(stage.observer) and not held
            else STUCK
        )
        if real != FITS or prediction.failure or each.key in prediction.answers():
            answer = prediction.about(each, FITS)
            outcomes.append(Outcome(each, traits[each], answer, real, evidence(stage, each) + held))
    files = {"before.json": before, "prediction.json": prediction.output}
    return Round(str(number), f"what-if {flag} {target}", outcomes, files)


def _add_budget(plan: Plan, draft: Draft) -> None:
    limits = {
        ("maxUnavailable", 1): 8,
        ("maxUnavailable", "25%"): 2,
        ("maxUnavailable", 0): 1,
        ("minAvailable", 1): 4,
        ("minAvailable", max(1, draft.replicas - 1)): 3,
        ("minAvailable", "50%"): 2,
        ("minAvailable", "80%"): 1,
    }
    field, amount = plan.one_of(limits)
    policy = plan.one_of({None: 4, "AlwaysAllow": 1})
    item = budget(draft.name, **{field: amount}, unhealthyPodEvictionPolicy=policy)
    draft.traits.append(f"a budget of {field} {amount}")
    others = [each for each in plan.drafts if each.namespace == draft.namespace and each is not draft]
    if others and plan.sometimes(0.1):  # The other may have a budget of its own too.
        other = plan.chance.choice(others)
        item["spec"]["selector"] = {"matchExpressions": [o.expression("app", "In", draft.name, other.name)]}
        other.traits.append(f"in the budget of {draft.name}")
    draft.bring(item)


def _choose_nodes(plan: Plan) -> tuple[str, list[str]]:
    """As the command takes them, and their names."""
    workers = [each for each in plan.nodes if o.POOL in each["metadata"]["labels"]]
    if key := plan.one_of({None: 6, o.ZONE: 2, o.POOL: 2}):
        value = plan.chance.choice(workers)["metadata"]["labels"][key]
        matching = sorted(
            name_of(each) for each in plan.nodes if each["metadata"]["labels"].get(key) == value
        )
        if len(matching) <= 0.6 * len(workers):
            return f"{key}={value}", matching
    names = sorted(map(name_of, plan.chance.sample(workers, plan.one_of({1: 3, 2: 2 * (len(workers) > 3)}))))
    return ",".join(names), names


def _remove_what_does_not_run(stage: Stage) -> None:
    """Or a workload would be stuck afterwards whatever became of the nodes."""
    while waiting := stage.not_running():
        for each in waiting:
            stage.plane.client.at(each.namespace).delete(each.kind, each.name)
        stage.finish()
