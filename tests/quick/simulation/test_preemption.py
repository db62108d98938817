"""DefaultPreemption: which pods the scheduler evicts."""

import pytest

from lab import objects as o
from tests.quick.fixes import cluster as c

WEB = o.nodes("web", 2)
SPARE = o.node("spare", cpu="64")


def low(name, node, cpu="4", priority=0, **spec):
    return c.of_a_replica_set(name, node, cpu=cpu, priority=priority, **spec)


def victims(*objects, nodes=WEB, **spec):
    """Of a waiting pod whose priority is 10."""
    answer = c.explain(
        nodes, SPARE, *objects, c.deployment([None], pool="web", **{"cpu": "2", "priority": 10} | spec)
    )
    said = " ".join(each for each in answer["awaited"] if each.startswith("The scheduler is to evict"))
    return [word.removeprefix("shop/") for word in said.split() if word.startswith("shop/")]


@pytest.mark.parametrize(
    ("pods", "evicted"),
    [
        ([low("a", "web-0", priority=2), low("b", "web-1", priority=1)], ["b"]),
        ([low("a", "web-0", priority=1), c.budget("a", 0), low("b", "web-1", priority=2)], ["b"]),
        ([low("a", "web-0", priority=1), c.budget("a", 1), low("b", "web-1", priority=2)], ["a"]),
        ([low("a", "web-0", priority=10), low("b", "web-1", priority=9)], ["b"]),
        ([low("a", "web-0", priority=10), low("b", "web-1", priority=10)], []),
    ],
)
def test_the_node_is_chosen_by_budgets_and_then_by_priority(pods, evicted):
    assert victims(pods) == evicted


def test_the_highest_victim_decides_before_their_number():
    pods = [
        low("a", "web-0", "2", 1),
        low("b", "web-0", "2", 5),
        low("c", "web-1", "2", 2),
        low("d", "web-1", "2", 3),
    ]

    assert victims(pods, cpu="4") == ["c", "d"]


@pytest.mark.parametrize(("budgets", "evicted"), [([], ["a"]), ([c.budget("a", 0)], ["b"])])
def test_as_many_as_can_are_spared_and_first_those_under_a_budget(budgets, evicted):
    assert victims(low("a", "web-0", "2", 1), low("b", "web-0", "2", 2), budgets, nodes=WEB[:1]) == evicted


def test_nobody_is_evicted_where_that_would_not_make_room():
    assert victims(low("a", "web-0", "1"), low("b", "web-0", "3", 10), nodes=WEB[:1]) == []


def test_a_pod_that_never_preempts():
    assert victims(low("a", "web-0"), nodes=WEB[:1], preemptionPolicy="Never") == []


def evicting(*objects, nodes=WEB[:1]):
    """The fix for a misspelt pool that relies on preemption."""
    workload = c.deployment([None], pool="wbe", cpu="2", priorityClassName="high")
    answer = c.explain(nodes, SPARE, c.priority_class("high", 10), *objects, workload)
    return next(each for each in answer["fixes"] if "The scheduler evicts" in each["cost"])


def test_a_victim_that_has_a_controller_and_another_node_leaves_the_fix_checked():
    fix = evicting(low("a", "web-0"), c.running("idle", "web-0"))

    assert (
        fix["cost"] == "The scheduler evicts pods of lower priority for it: shop/a (replicaset a, on web-0)."
    )
    assert fix["checked"]


def test_a_bare_victim_is_lost():
    assert evicting(c.running("a", "web-0", cpu="4"))["notes"] == ["No controller would make shop/a again."]


def test_a_statefulsets_member_may_take_its_place_again():
    member = c.pod_of(o.stateful_set("db", 1, cpu="4"), "db-0", "web-0")

    assert evicting(member)["notes"] == [
        "shop/db-0 is made again only once it has gone, and may then take its old place."
    ]


@pytest.mark.parametrize(("priority", "ties"), [(0, True), (1, False)])
def test_victims_that_tie_are_all_named(priority, ties):
    fix = evicting(low("a", "web-0"), low("b", "web-1", priority=priority), nodes=WEB)

    assert ("The scheduler may instead evict shop/b " in fix["cost"], fix["checked"]) == (ties, not ties)


@pytest.mark.parametrize(
    ("classes", "chosen"),
    [
        ([], "system-node-critical"),
        ([c.priority_class("agents", 6), c.priority_class("higher", 7)], "agents"),
        ([c.priority_class("equal", 5), c.priority_class("higher", 7)], "higher"),
        ([c.priority_class("polite", 6, preemptionPolicy="Never")], "system-node-critical"),
        ([c.priority_class("system-cluster-critical", 2_000_000_000)], "system-node-critical"),
    ],
)
def test_a_daemonset_gets_the_lowest_class_that_makes_room(classes, chosen):
    workload = c.daemon_set(waiting=["web-0"], pool="web", cpu="1")

    give = c.fix(c.explain(WEB[:1], SPARE, classes, low("a", "web-0", priority=5), workload), "Give it")

    assert c.edits(give) == [("add", "priorityClassName", chosen)]
    assert "and perhaps their replacements" in give["cost"]


@pytest.mark.parametrize(("priority", "count"), [(-1, "1 node"), (0, "2 nodes"), (1, "2 nodes")])
def test_a_waiting_pod_of_at_least_equal_priority_takes_a_new_node_first(priority, count):
    others = [low("full", "web-0", priority=5), c.running("rival", None, cpu="3", priority=priority)]

    assert (
        c.summaries(c.explain(WEB[:1], others, c.deployment([None], cpu="3")))[0]
        == f"Add {count} like web-0."
    )


@pytest.mark.parametrize(
    ("budgets", "is_checked"),
    [
        ([c.budget("cache", 2)], True),
        ([c.budget("cache", 1)], False),
        ([c.marked(c.budget("cache", 0), namespace="other")], True),
        ([c.budget("cache", 2), c.marked(c.budget("cache", 2), name="second")], False),
    ],
)
def test_one_budget_must_allow_all_the_evictions(budgets, is_checked):
    pods = [c.running(name, "web-0", app="cache", cpu="2") for name in "ab"]

    answer = c.explain(WEB[:1], SPARE, pods, budgets, c.deployment([None], pool="web", cpu="4"))

    assert c.fix(answer, "Stop or move")["checked"] == is_checked


@pytest.mark.parametrize(("priority", "is_offered"), [(0, True), (1, False)])
def test_a_pod_without_another_node_is_moved_only_if_it_would_evict_nobody(priority, is_offered):
    workload = c.deployment([None], nodeSelector={o.HOSTNAME: "web-0"}, cpu="1")
    pinned = low("a", "web-0", priority=priority, nodeSelector={o.HOSTNAME: "web-0"})

    assert (
        c.summaries(c.explain(WEB[:1], pinned, workload))[0].startswith("Stop or move shop/a") == is_offered
    )


def test_only_the_pods_that_were_spared_by_a_tie_are_named_beside_the_victim():
    fix = evicting(
        low("a", "web-0", "2"), low("b", "web-0", "2", priority=1), c.terminating(low("c", "web-0", "0"))
    )

    assert "instead" not in fix["cost"]


def test_a_nominated_pod_waits_for_its_victims_and_evicts_no_more():
    *rest, pod = c.unschedulable(
        c.deployment([None], cpu="4", priority=10), "0/2 nodes are available: 2 Insufficient cpu."
    )
    pod["status"]["nominatedNodeName"] = "web-1"

    answer = c.explain(WEB, low("a", "web-0"), c.terminating(low("b", "web-1", priority=5)), rest, pod)

    assert [each.split()[0] for each in answer["awaited"]] == ["shop/b", "The"]
    assert "evict" not in " ".join(answer["awaited"])


def test_its_own_old_pod_is_not_named_as_a_victim():
    workload = c.deployment(
        [None], old=["web-0"], was={"cpu": "3"}, cpu="3", priority=10, priorityClassName="high"
    )

    answer = c.explain(WEB[:1], c.priority_class("high", 10), workload)

    assert (answer["state"], "evict" in " ".join(answer["awaited"])) == ("recovering", False)
