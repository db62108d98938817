"""What to do about a pod, in words, where no fix has been simulated."""

from exporter.diagnosis.advice import Advice
from exporter.diagnosis.case import Case
from exporter.model.text import some_of
from exporter.rules.framework.pool_evidence import about_pools, lacks_room

MOST_BLOCKERS = 20
"""The most blockers that are described for one workload."""

_SCALING_UP = "Wait: the autoscaler is adding a node for this pod. If none joins in 15 minutes, read its log."
_OBSTACLES = {
    "limit": "The autoscaler is at a limit, and adds no node for it: raise the limit of its pool{}.",
    "cluster_limit": "Raise the limit that cluster-autoscaler's event names, which spans its node groups. "
    "The flags are --max-nodes-total, --cores-total, --memory-total and --gpu-total.",
    "capacity": "The autoscaler cannot get a node from the cloud: raise the cloud's quota, or allow more "
    "instance types or zones.",
    "overdue": "The autoscaler has been adding a node for it for over 15 minutes, and none has joined: read "
    "its log, and the boot log of a new machine.",
}
SHARED = "Pods in three or more namespaces lack the very same thing, so ask the platform's team first."


def next_step(steps: list[str], case: Case, advice: Advice) -> str:
    """`steps` come from the descriptions of the case's blockers."""
    autoscaler = case.autoscaler
    if autoscaler.state == "scaling_up" and advice.more_nodes_help == "yes":
        if autoscaler.awaited:
            return f"Wait. {autoscaler.awaited}"
        return _SCALING_UP  # A pool that grows from zero looks like a wrong selector.
    if autoscaler.obstacle:
        pools = some_of(autoscaler.pools)
        step = _OBSTACLES[autoscaler.obstacle].format(f" ({pools})" if pools else "")
        steps = [step, *steps[1:]] if autoscaler.pool_exists else [step, "If it has no such pool:", *steps]
    blockers = case.diagnosis.blockers
    if about_pools(blockers) and not autoscaler.for_new_node:
        # Nodes are the autoscaler's to add, so what keeps it from that replaces the advice to add some.
        steps = [
            step
            for step, each in zip(steps, blockers, strict=False)
            if about_pools([each]) or not lacks_room(each)
        ]
    if autoscaler.hint:
        steps = [*steps, autoscaler.hint] if autoscaler.obstacle else [autoscaler.hint, "Otherwise:", *steps]
    return " ".join(dict.fromkeys([SHARED, *steps] if advice.shared else steps))
