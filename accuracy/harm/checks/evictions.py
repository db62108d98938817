"""Another workload's pod stops only if the fix names it, and one that a checked fix moves runs again."""

import re

from accuracy.harm.by_hand import to_move
from accuracy.harm.observer import full_name, is_deleted
from accuracy.harm.workload import has_ended


def check(workload, fix, history):
    moved = {name for step in fix["steps"] for name in to_move(step)}
    named = moved | set(re.findall(r"[a-z0-9-]+/[a-z0-9.-]*[a-z0-9]", fix["cost"]))
    at_the_start = {full_name(pod): pod for pod in history.start["Pod"]}
    # A pod that does not exist yet has no name to give.
    replaced = {
        _app(at_the_start[name]) for name in named & at_the_start.keys() if "replacements" in fix["cost"]
    }
    *_, at_the_end = history.states("Pod")
    for pod in history.deleted("Pod"):
        if workload.has(pod) or "nodeName" not in pod["spec"] or has_ended(pod):
            continue
        if _app(pod) in replaced and full_name(pod) not in at_the_start:
            continue
        if full_name(pod) not in named:
            yield f"{full_name(pod)} was evicted"
        elif (
            fix["checked"]
            and full_name(pod) in moved
            and _placed(pod, at_the_end) < _placed(pod, history.start["Pod"])
        ):
            yield f"{full_name(pod)} was moved, and found no place"


def _placed(pod, pods):
    """How many of its replicas have a node."""
    live = (each for each in pods if "nodeName" in each["spec"] and not is_deleted(each))
    return sum(_app(each) == _app(pod) for each in live)


def _app(pod):
    return pod["metadata"]["namespace"], pod["metadata"]["labels"]["app"]
