"""If fewer pods serve at any moment than at the start, the cost says how few."""

import re

from accuracy.harm.workload import BATCH, is_serving, wanted


def check(workload, fix, history):
    if workload.kind in BATCH:
        return
    counts = [sum(workload.has(pod) and is_serving(pod) for pod in pods) for pods in history.states("Pod")]
    [top] = filter(workload.is_, history.start[workload.kind])
    floor = min(counts[0], wanted(top))  # A surge's extra pods go when any rollout ends.
    if (stated := fewest_stated(fix)) is not None:
        floor = min(floor, stated)
    if min(counts) < floor:
        said = "nothing" if stated is None else stated
        yield f"{counts[0]} served, and then {min(counts)}; the cost says {said}"


def fewest_stated(fix):
    if "no pod may be serving" in fix["cost"]:
        return 0
    found = re.search(r"only (\d+) of its \d+ pods? may be serving", fix["cost"])
    return found and int(found[1])
