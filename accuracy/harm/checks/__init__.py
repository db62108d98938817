"""Each check reads what happened while a fix was followed, and yields the harm that the fix did not state."""

from accuracy.harm.checks import evictions, guards, serving, side_effects, work

CHECKS = {
    "work lost or repeated": work.check,
    "fewer pods serving": serving.check,
    "other pods evicted": evictions.check,
    "a guard crossed": guards.check,
    "a side effect unsaid": side_effects.check,
}


def unstated_harm(workload, fix, history):
    return [
        (kind, text) for kind, check in CHECKS.items() for text in sorted(set(check(workload, fix, history)))
    ]
