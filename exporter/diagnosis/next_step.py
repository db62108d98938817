"""What to do about a pod, in words, where no fix has been simulated."""

from exporter.diagnosis.advice import Advice
from exporter.diagnosis.case import Case
from exporter.model.text import some_of

MOST_BLOCKERS = 20
"""The most blockers that are described for one workload."""

_SCALING_UP = "Wait: the autoscaler is adding a node for this pod. If none joins in 15 minutes, read its log."
_OBSTACLES = {
    "limit": "The autoscaler is at a limit, and adds no node for it: raise the limit of its pool{}.",
    "capacity": "The autoscaler cannot get a node from the cloud: raise the cloud's quota, or allow more "
    "instance types or zones.",
}
SHARED = "Pods in three or more namespaces lack the very same thing, so ask the platform's team first."


def next_step(steps: list[str], case: Case, advice: Advice) -> str:
    """`steps` come from the descriptions of the case's blockers."""
    autoscaler = case.autoscaler
    if autoscaler.state == "scaling_up" and advice.more_nodes_help == "yes":
        return _SCALING_UP  # A pool that grows from zero looks like a wrong selector.
    if autoscaler.obstacle:
        pools = some_of(autoscaler.pools)
        step = _OBSTACLES[autoscaler.obstacle].format(f" ({pools})" if pools else "")
        steps = [step, *steps[1:]] if autoscaler.pool_exists else [step, "If it has no such pool:", *steps]
    return " ".join(dict.fromkeys([SHARED, *steps] if advice.shared else steps))
