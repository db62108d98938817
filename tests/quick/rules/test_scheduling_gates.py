"""SchedulingGates."""

import pytest

from lab import objects as o
from tests.quick.fixes import cluster as c

KUEUE = "kueue.x-k8s.io/admission"
UNREAD = "Read why on its Kueue Workload object. If it has none, see that Kueue runs."


@pytest.mark.parametrize(
    ("gates", "text", "step"),
    [
        (["example.com/a"], "gate example.com/a.", "Ask the controller that sets example.com/a."),
        ([KUEUE], f"gate {KUEUE}.", UNREAD),
        (["example.com/a", KUEUE], f"gates example.com/a, {KUEUE}.", UNREAD),
    ],
)
def test_the_gates_are_named_with_whom_to_ask(gates, text, step):
    workload = c.deployment([None], schedulingGates=[{"name": name} for name in gates])

    answer = c.overview(o.nodes("web", 1), workload)

    assert (c.texts(answer), answer["next_step"]) == ([f"It is held by the scheduling {text}"], step)
