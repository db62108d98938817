"""A Deployment's rollout, in its controller's order."""

import pytest

from lab import objects as o
from tests.quick.fixes import cluster as c

FOUR = [f"web-{n}" for n in range(4)]


def with_strategy(workload, **strategy):
    workload[0]["spec"]["strategy"] = strategy
    return workload


def rolling(workload, surge, unavailable):
    limits = {"maxSurge": surge, "maxUnavailable": unavailable}
    return with_strategy(workload, type="RollingUpdate", rollingUpdate=limits)


@pytest.mark.parametrize(
    ("surge", "unavailable", "fits"),
    [(1, 0, False), (1, 1, True), (0, 1, True), ("25%", "24%", False), (0, "25%", True)],
)
def test_on_full_nodes_a_rollout_ends_only_if_an_old_pod_may_stop_first(surge, unavailable, fits):
    assert (
        c.fits(o.nodes("web", 4), rolling(c.deployment([None], old=FOUR, cpu="3"), surge, unavailable))
        == fits
    )


@pytest.mark.parametrize(
    ("surge", "unavailable", "cost"),
    [
        (1, 0, "Its running pods are replaced."),
        (2, 1, "For a while, only 3 of its 4 pods may be serving."),
        (0, 2, "For a while, only 2 of its 4 pods may be serving."),
        (1, 9, "For a while, no pod may be serving (0 of its 4)."),
    ],
)
def test_an_edit_stops_as_many_pods_as_max_unavailable_allows(surge, unavailable, cost):
    workload = rolling(c.deployment([None], old=FOUR, was={"cpu": "1"}, pool="wbe"), surge, unavailable)

    assert c.explain(o.nodes("web", 4), workload)["fixes"][0]["cost"] == cost


def test_recreate_stops_every_old_pod_and_so_needs_no_more_room():
    workload = with_strategy(
        c.deployment([None], old=FOUR[:2], was={"cpu": "3"}, pool="wbe", cpu="3"), type="Recreate"
    )

    first = c.explain(o.nodes("web", 2), workload)["fixes"][0]

    assert (c.verbs(first), first["checked"]) == (["patch deployment"], True)
    assert first["cost"] == "For a while, no pod may be serving (0 of its 2)."


def test_max_unavailable_is_raised_by_one_and_max_surge_is_kept():
    workload = rolling(c.deployment([None], old=FOUR, cpu="3"), "25%", 0)

    stop = c.fix(c.explain(o.nodes("web", 4), workload), "Let the rollout")

    strategy = {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": "25%", "maxUnavailable": 1}}
    assert c.edits(stop) == [("add", "/spec/strategy", strategy)]


@pytest.mark.parametrize(("surge", "pods"), [(1, "5"), (0, None)])
def test_a_surge_needs_room_in_the_quota(surge, pods):
    workload = rolling(c.deployment([*FOUR[:3], None], pool="wbe"), surge, 1 - surge)

    first = c.explain(o.nodes("web", 4), c.quota({"pods": "4"}, {"pods": "4"}), workload)["fixes"][0]

    assert first["summary"].endswith(f"to pods={pods}." if pods else "=web.")


def test_a_replica_set_without_a_deployment_does_not_replace_its_pods():
    replica_set = c.named("ReplicaSet", "stuck", spec=o.deployment("stuck", 1, pool="wbe")["spec"], status={})

    first = c.explain(o.nodes("web", 1), replica_set, c.pod_of(replica_set, "stuck-0"))["fixes"][0]

    assert (c.verbs(first), first["checked"]) == (["patch replicaset", "delete pod"], True)


def test_a_replica_set_whose_deployment_was_not_read_is_not_patched():
    _, *rest = c.deployment([None], pool="wbe")

    first = c.explain(o.nodes("web", 1), rest)["fixes"][0]

    assert (c.commands(first), first["checked"]) == ([], False)
    assert "in the template of the Deployment stuck, which was not read" in first["steps"][0]["text"]


def test_a_field_of_the_controller_that_is_not_modelled():
    workload = c.deployment([None], pool="wbe")
    workload[0]["spec"]["podReplacementTiming"] = "Later"

    assert c.explain(o.nodes("web", 1), workload)["fixes"][0]["notes"] == [
        "The Deployment's spec.podReplacementTiming is not modelled."
    ]


def test_a_workload_of_over_2000_pods_is_not_simulated():
    workload = c.deployment([None], pool="wbe")
    workload[0]["spec"]["replicas"] = 2001

    assert c.explain(o.nodes("web", 1), workload)["fixes"][0]["notes"] == [
        "It has over 2,000 pods, which is more than is simulated."
    ]


@pytest.mark.parametrize(("unavailable", "fits"), [(0, False), (1, True)])
def test_an_old_pod_that_is_not_ready_goes_only_within_the_allowance(unavailable, fits):
    *rest, ready, crashing = c.deployment([None], old=FOUR[:2], unavailable=unavailable, cpu="3")
    state = {"name": "app", "state": {"waiting": {"reason": "CrashLoopBackOff"}}}
    crashing["status"] = {"phase": "Running", "containerStatuses": [state]}

    assert c.fits(o.nodes("web", 2), rest, ready, crashing) == fits


def test_an_old_pod_that_shares_its_node_with_another_goes_first():
    nodes = [o.node("shared", pool="web"), o.node("alone")]
    workload = c.deployment(
        [None], old=["alone", "shared", "shared"], was={"cpu": "2"}, unavailable=1, pool="web", cpu="1"
    )

    assert c.fits(nodes, workload)


@pytest.mark.parametrize(("second", "fits"), [("web-1", True), ("other", False)])
def test_among_equal_old_pods_the_one_that_makes_no_room_may_go_first(second, fits):
    workload = c.deployment(
        [None], old=["web-0", second], was={"cpu": "4"}, unavailable=1, pool="web", cpu="4"
    )
    nodes = [o.node("web-0", pool="web"), o.node(second, pool="web" if fits else None)]

    assert c.fits(nodes, workload) == fits


def test_an_old_pod_beside_which_there_would_still_be_no_room_may_go_first():
    workload = c.deployment([None], old=FOUR[:2], was={"cpu": "2"}, unavailable=1, cpu="3")

    assert not c.fits(o.nodes("web", 2), c.running("other", "web-1", cpu="2"), workload)


def test_a_paused_deployment_still_wants_the_pods_of_its_replica_sets():
    answer = c.explain(o.nodes("web", 1), c.deployment(["web-0", None, None], paused=True, cpu="3"))

    assert c.checked(answer) == ["Add 2 nodes like web-0."]
