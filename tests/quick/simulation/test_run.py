"""The scheduler's queue, the kubelets, and how the two runs of `simulate` are put together."""

import pytest

from exporter.model.changes import AddNodes, Evict, UpdateNodes, Wait
from exporter.simulation.run import simulate
from lab import objects as o
from tests.quick.fixes import cluster as c
from tests.quick.simulation.snapshots import nodes_of, release, snapshot_of

CRASHING = {
    "phase": "Running",
    "containerStatuses": [{"name": "app", "state": {"waiting": {"reason": "CrashLoopBackOff"}}}],
}


def deployment(nodes, *others, **spec):
    return snapshot_of("Deployment", *others, c.deployment(nodes, **spec))


def waiting(name, **spec):
    return o.pod(name, **spec) | {"status": {"phase": "Pending"}}


def names(pods):
    return [pod.name for pod in pods]


def test_pods_that_fit_are_spread_and_the_fewest_new_nodes_are_counted():
    full = c.running("other", "web-0", cpu="4")

    outcome = simulate(deployment([None] * 3, o.nodes("web", 1), full, cpu="2"), [[AddNodes("web-0", 3)]])

    assert (len(set(nodes_of(outcome))), outcome.new_nodes_used) == (3, {"web-0": 2})


def test_a_new_node_that_gets_only_its_daemon_set_pod_is_not_counted():
    agent = c.pod_of(o.daemon_set("agent"), "agent-0", "web-0")
    snapshot = deployment([None], o.nodes("web", 1), agent, c.running("other", "web-0", cpu="4"), cpu="2")

    assert simulate(snapshot, [[AddNodes("web-0", 3)]]).new_nodes_used == {"web-0": 1}


def test_a_run_that_leaves_pods_missing_is_the_result():
    outcome = simulate(deployment([None] * 5, o.nodes("web", 2), cpu="2"), [])

    assert (outcome.missing, nodes_of(outcome)) == (1, ["", "web-0", "web-0", "web-1", "web-1"])


@pytest.mark.parametrize(
    ("priority", "placed", "missing"), [(-1, [], 0), (0, ["rival"], 1), (1, ["rival"], 1)]
)
def test_another_waiting_pod_takes_new_room_unless_its_priority_is_lower(priority, placed, missing):
    others = [c.running("other", "web-0", cpu="4", priority=9), waiting("rival", cpu="3", priority=priority)]

    outcome = simulate(deployment([None], o.nodes("web", 1), others, cpu="3"), [[AddNodes("web-0", 1)]])

    assert (names(outcome.others_placed), outcome.missing) == (placed, missing)


def test_all_of_the_equal_pods_that_wait_take_a_node_that_has_changed():
    rivals = [waiting(f"rival-{n}", app="rival", cpu="1") for n in range(3)]
    snapshot = deployment([None], o.nodes("web", 1, cordoned=True), rivals, cpu="2")
    uncordon = UpdateNodes(("web-0",), lambda node: node._replace(taints=()))

    outcome = simulate(snapshot, [[uncordon]])

    assert (len(outcome.others_placed), outcome.missing) == (3, 1)


def test_a_pod_that_lacks_more_than_room_does_not_compete():
    others = [waiting("near", pool="web"), waiting("lost", pool="wbe"), waiting("huge", cpu="64")]

    assert names(deployment([None], o.nodes("web", 1), others, pool="web").queue) == ["near"]


@pytest.mark.parametrize(("priority", "missing"), [(4, 0), (5, 1), (6, 1)])
def test_room_is_kept_for_a_nominated_pod_unless_its_priority_is_lower(priority, missing):
    nominated = waiting("nominated", cpu="3", priority=priority)
    nominated["status"]["nominatedNodeName"] = "web-0"

    snapshot = deployment([None], o.nodes("web", 1), nominated, cpu="3", priority=5, preemptionPolicy="Never")

    assert simulate(snapshot, []).missing == missing


@pytest.mark.parametrize(("policy", "doubts"), [("Parallel", 0), ("OrderedReady", 1)])
def test_a_crashing_pod_is_a_doubt_only_if_its_controller_waits_for_it(policy, doubts):
    top, first, second = c.stateful_set(["web-0", None], replicas=3, policy=policy)
    snapshot = snapshot_of("StatefulSet", o.nodes("web", 1), top, first | {"status": CRASHING}, second)

    outcome = simulate(snapshot, [])

    doubt = "Its controller waits for stuck-0, which does not become ready on web-0."
    assert (outcome.missing, outcome.doubts) == (0, [doubt] * doubts)


def test_a_pod_that_is_still_starting_on_a_dead_node_holds_up_its_controller():
    top, first, second = c.stateful_set(["dead", None], replicas=3)
    nodes = [o.node("dead", taints=["node.kubernetes.io/unreachable"]), o.node("web-0")]
    snapshot = snapshot_of("StatefulSet", nodes, top, first | {"status": {"phase": "Pending"}}, second)

    assert simulate(snapshot, []).doubts == [
        "Its controller waits for stuck-0, which does not become ready on dead."
    ]


def test_the_pods_that_either_run_interrupts_are_reported():
    snapshot = deployment(["web-0", None], o.nodes("web", 1))

    outcome = simulate(snapshot, [[Wait()], [release(snapshot, "Deployment")]])

    assert set(names(outcome.interrupted)) == {"stuck-new-0", "stuck-new-1"}


@pytest.mark.parametrize(("added", "where"), [(0, None), (1, "a new node")])
def test_a_moved_pods_replacement_may_take_a_new_node_from_the_workload(added, where):
    others = [c.of_a_replica_set("mover", "web-0", cpu="3"), c.running("small", "web-0")]
    nodes = [*o.nodes("web", 1), *o.nodes("batch", 1)]
    snapshot = deployment([None] * (1 + added), nodes, others, pool="web", cpu="3")
    mover = next(pod for pod in snapshot.nodes.on("web-0") if pod.name == "mover")

    outcome = simulate(snapshot, [[AddNodes("web-0", added), Evict((mover,))]])

    doubts = [f"The replacement of shop/mover may take the room on {where}."] if where else []
    assert (outcome.missing, outcome.doubts) == (0, doubts)


def test_the_newest_pod_shows_what_webhooks_add():
    top, replica_set, older, newer = c.deployment(["web-0", None])

    snapshot = snapshot_of(
        "Deployment", o.nodes("web", 1), top, replica_set, c.created(c.EARLIER, older), newer
    )

    assert snapshot.sample.member.name == "stuck-new-1"
