"""The situations, from what the real control plane made of them."""

import pytest

from tests import situations
from tests.situations.case import DUMPS, explain_dump, label


@pytest.mark.parametrize("situation", situations.ALL, ids=lambda situation: situation.id)
def test_situation(situation):
    assert situation.faults_in(explain_dump(situation.dump.read_text())) == []


def test_each_situation_has_a_dump_of_its_own_and_no_dump_is_left_over():
    assert sorted(DUMPS.iterdir()) == sorted(situation.dump for situation in situations.ALL), "`make record`"


@pytest.mark.parametrize(
    ("name", "steps", "pool", "also"),
    [
        ("a-selector-that-no-node-has", "nodes 2, selector 0", "", []),
        ("a-gpu-pod-without-the-gpu-pools-toleration", "nodes 5, offered 1, tolerated 0", "gpu", []),
        ("a-100gi-request", "nodes 2, tolerated 2, large_enough 0", "a", []),
        ("a-missing-claim", "", "", []),
        (
            "a-third-of-the-pool-is-down-and-the-rest-is-full",
            "nodes 3, tolerated 3, in_service 2, accepted 0",
            "",
            ["not_ready"],
        ),
        (
            "half-of-the-pool-is-down-and-the-rest-is-full",
            "nodes 2, tolerated 2, in_service 1, accepted 0",
            "",
            ["insufficient"],
        ),
        ("the-pool-with-fewer-taints-is-nearer", "nodes 6, tolerated 0", "few", []),
    ],
)
def test_the_funnel_the_pool_and_what_contributes(name, steps, pool, also):
    [answer] = explain_dump((DUMPS / f"{name}.json").read_text())["workloads"]

    assert ", ".join(f"{each['step']} {each['nodes']}" for each in answer["funnel"]) == steps
    assert (answer["node_pool"], [each["cause"] for each in answer["contributing"]]) == (pool, also)


@pytest.mark.parametrize("situation", situations.ALL, ids=lambda situation: situation.id)
def test_the_workloads_explanation_keeps_the_finding_and_offers_a_way_out(situation):
    answer = explain_dump(situation.dump.read_text(), pod="stuck")

    assert label(answer).split("/")[:2] == situation.finding.split("/")[:2]
    if answer["state"] == "recovering":
        assert (bool(answer["awaited"]), answer["fixes"]) == (True, [])
    else:
        assert 1 <= len(answer["fixes"]) <= 3
    assert all(fix["steps"] and fix["checked"] != bool(fix["notes"]) for fix in answer["fixes"])
