"""Each controller's own order decides how many pods serve."""

import pytest

from lab import objects as o
from tests.quick.fixes import cluster as c

THREE = ["web-0", "web-1", "web-2"]


def test_a_fix_that_stops_a_pod_says_so_and_ranks_below_one_that_does_not():
    answer = c.explain(o.nodes("web", 3), c.deployment([None], old=THREE, affinity=o.apart_from("stuck")))

    add, stop, *_ = answer["fixes"]
    assert (add["summary"], "serving" in add["cost"]) == ("Add 1 node like web-0.", False)
    assert "maxUnavailable: 1" in stop["summary"]
    assert "only 2 of its 3 pods may be serving" in stop["cost"]


@pytest.mark.parametrize(("cost", "works"), [("0", False), ("-5", True), ("5", False)])
def test_stopping_an_old_pod_is_a_fix_only_if_it_is_sure_to_be_the_one_in_the_way(cost, works):
    nodes = [o.node("web", pool="web", cpu="6"), o.node("other")]
    *rest, in_the_way, other = c.deployment(
        [None], old=["web", "other"], was={"cpu": "4"}, pool="web", cpu="3"
    )
    in_the_way = c.marked(in_the_way, annotations={"controller.kubernetes.io/pod-deletion-cost": cost})

    answer = c.explain(nodes, rest, in_the_way, other)

    assert answer["fixes"][0]["checked"]
    assert any(each.startswith("Let the rollout stop") for each in c.summaries(answer)) == works


def test_the_rollouts_own_allowance_is_a_cost_of_any_edit():
    workload = c.deployment([*THREE, None], unavailable=2, pool="web", cpu="3")

    answer = c.explain(o.nodes("web", 3), o.node("other"), workload)

    assert "only 2 of its 4 pods" in c.fix(answer, "Lower its cpu")["cost"]


def test_an_edit_that_restores_the_serving_template_stops_nothing():
    apart = {"affinity": o.apart_from("stuck")}
    workload = c.deployment([None], old=THREE, was={"pool": "web"} | apart, pool="wbe", **apart)

    first = c.explain(o.nodes("web", 3), workload)["fixes"][0]

    assert (len(first["steps"]), first["cost"], first["checked"]) == (1, "Nothing is given up.", True)


@pytest.mark.parametrize(
    ("policy", "nodes", "verbs"),
    [
        (
            "Parallel",
            [None, "web-1", "web-2"],
            ["patch statefulset", "delete pod", "wait statefulset", "patch statefulset"],
        ),
        ("Parallel", ["web-0", "web-1", None], ["patch statefulset"]),
        ("OrderedReady", [None, "web-1", "web-2"], ["patch statefulset", "delete pod"]),
    ],
)
def test_a_statefulsets_waiting_member_comes_back_before_any_other_goes(policy, nodes, verbs):
    first = c.explain(o.nodes("web", 3, taints=["new"]), c.stateful_set(nodes, policy=policy))["fixes"][0]

    assert (c.verbs(first), first["checked"], "serving" in first["cost"]) == (verbs, True, False)


def test_a_member_does_not_return_from_the_old_revision():
    workload = c.stateful_set([None, "web-1"], strategy={"type": "RollingUpdate"})

    first = c.explain(o.nodes("web", 2, taints=["new"]), workload)["fixes"][0]

    assert ('"rollingUpdate":{"partition":0}' in c.commands(first)[0], first["checked"]) == (True, True)


@pytest.mark.parametrize(
    ("unavailable", "cost"), [(1, "are replaced"), (3, "only 1 of its 4 pods"), ("100%", "0 of its 4")]
)
def test_a_daemonsets_waiting_pod_uses_up_some_of_its_allowance(unavailable, cost):
    workload = c.daemon_set(on=THREE, waiting=["small"], strategy={"maxUnavailable": unavailable}, cpu="2")

    answer = c.explain(o.nodes("web", 3), o.node("small", cpu="1"), workload)

    assert cost in c.fix(answer, "Lower its cpu")["cost"]


@pytest.mark.parametrize(
    ("spare", "allowed", "note"),
    [
        ("4", 1, ""),
        ("1", 1, "No other node is known to take shop/cache"),
        ("4", 0, "cache-budget does not allow"),
    ],
)
def test_a_pod_that_is_moved_needs_somewhere_to_go_and_its_budgets_leave(spare, allowed, note):
    others = [o.node("spare", cpu=spare), c.running("cache", "web-0", cpu="4"), c.budget("cache", allowed)]

    move = c.fix(
        c.explain(o.nodes("web", 1), others, c.deployment([None], pool="web", cpu="1")), "Stop or move"
    )

    assert move["checked"] == (not note)
    assert note in " ".join(move["notes"])


def test_a_pod_that_its_budget_protects_is_moved_last():
    pods = [c.running(name, "web-0", cpu="2") for name in ("a-protected", "b-free")]
    workload = c.deployment([None], pool="web", cpu="2")

    answer = c.explain(o.nodes("web", 1), o.node("spare"), pods, c.budget("a-protected", 0), workload)

    assert "Stop or move shop/b-free (on web-0)." in c.checked(answer)


def test_a_pod_is_not_moved_if_its_replacement_would_evict_others():
    replica_set = c.named("ReplicaSet", "orders", spec=o.deployment("orders", 1, cpu="4", priority=9)["spec"])

    answer = c.explain(
        o.nodes("web", 1), c.pod_of(replica_set, "orders-0", "web-0"), c.deployment([None], cpu="1")
    )

    assert c.summaries(answer) == ["Add 1 node like web-0."]


def test_the_pods_that_a_fix_would_preempt_are_named():
    high = [
        c.named("PriorityClass", "high", value=10),
        *(c.running(name, "web-0", cpu="2") for name in ("a", "b")),
    ]
    workload = c.deployment([None], pool="wbe", cpu="1", priorityClassName="high")

    answer = c.explain(o.nodes("web", 1), o.node("spare"), high, workload)

    *sparing, evicting = answer["fixes"]
    assert all(words in evicting["cost"] for words in ("evicts pods", "shop/a ", "shop/b "))
    assert not any("evicts" in each["cost"] for each in sparing)
    assert sparing[0]["summary"].endswith("add 1 node like web-0, so that it need evict no pod.")


def test_a_new_revision_of_a_higher_priority_preempts_the_old_one():
    workload = c.deployment(
        [None], old=THREE, was={"cpu": "3"}, cpu="3", pool="wbe", priorityClassName="high"
    )

    answer = c.explain(o.nodes("web", 3), c.named("PriorityClass", "high", value=10), workload)

    assert all("of its 3 pods may be serving" in fix["cost"] for fix in answer["fixes"])


def test_a_pod_that_must_give_way_gets_its_new_node_first():
    workload = c.deployment([None], nodeSelector={o.HOSTNAME: "web-0"}, cpu="1")

    [only] = c.explain(o.nodes("web", 1), c.running("cache", "web-0", cpu="4"), workload)["fixes"]

    assert [bool(step["add_nodes"]) for step in only["steps"]] == [True, False]
    assert only["checked"]
