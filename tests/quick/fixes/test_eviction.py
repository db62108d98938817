"""Which other pods a fix asks a person to move, and what it says of them."""

import pytest

from lab import objects as o
from tests.quick.fixes import cluster as c

NODES = [*o.nodes("web", 1), *o.nodes("spare", 2)]


def moves(*others, cpu="4"):
    answer = c.explain(NODES, *others, c.deployment([None], pool="web", cpu=cpu))
    return [fix for fix in answer["fixes"] if fix["summary"].startswith("Stop or move")]


@pytest.mark.parametrize(("second", "warns"), [(c.of_a_replica_set, False), (c.running, True)])
def test_one_bare_pod_among_them_brings_the_warning(second, warns):
    [move] = moves(c.of_a_replica_set("a", "web-0", cpu="2"), second("b", "web-0", cpu="2"))

    assert ("No controller makes a bare pod again" in move["cost"]) == warns


def test_no_pod_is_moved_if_a_jobs_pod_would_have_to_go_too():
    job = c.job(["web-0"], name="report", cpu="2")

    assert moves(c.of_a_replica_set("a", "web-0", cpu="2"), job) == []


def test_a_pod_that_will_not_stop_is_looked_into_before_a_healthy_one_is_moved():
    pods = [c.of_a_replica_set(name, "web-0", cpu="2") for name in "ab"]
    pods[1] = c.terminating(pods[1], grace_ends=c.EARLIER)

    answer = c.explain(NODES, pods, c.deployment([None], pool="web", cpu="2"))

    assert c.summaries(answer)[0].startswith("Find out what keeps shop/b ")
