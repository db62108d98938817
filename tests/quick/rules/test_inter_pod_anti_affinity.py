"""InterPodAffinity: the pods that a pod must be apart from, by its own terms or by theirs."""

import pytest

from lab import objects as o
from tests.quick.fixes import cluster as c

NODES = [o.node("a", pool="web", zone="east"), o.node("b", zone="east"), o.node("c", zone="west")]
TERMS = "affinity/podAntiAffinity/requiredDuringSchedulingIgnoredDuringExecution"


@pytest.mark.parametrize("whose", ["ours", "theirs"])
@pytest.mark.parametrize(
    ("node", "key", "fits"),
    [
        ("a", o.HOSTNAME, False),
        ("b", o.HOSTNAME, True),
        ("b", o.ZONE, False),
        ("c", o.ZONE, True),
        ("a", "rack", True),
    ],
)
def test_a_term_closes_the_domain_of_the_other_pod(whose, node, key, fits):
    other = c.running("db", node, affinity=o.apart_from("stuck", key) if whose == "theirs" else {})
    workload = c.deployment([None], pool="web", affinity=o.apart_from("db", key) if whose == "ours" else {})

    assert c.fits(NODES, other, workload) == fits


def test_a_term_reaches_only_its_own_namespace():
    other = c.marked(c.running("db", "a", affinity=o.apart_from("stuck")), namespace="other")

    assert c.fits(NODES, other, c.deployment([None], pool="web", affinity=o.apart_from("db")))


def test_its_own_term_names_the_pods_that_are_near_and_may_be_narrowed_or_preferred():
    others = [c.running("near", "b", app="db"), c.running("far", "c", app="db")]

    answer = c.explain(NODES, others, c.deployment([None], pool="web", affinity=o.apart_from("db", o.ZONE)))

    assert c.texts(answer) == [
        f"Its own anti-affinity keeps it apart from pods with app=db by {o.ZONE}. "
        "The only node that suits it, a, is beside shop/near (on b)."
    ]
    narrow, prefer = answer["fixes"]
    assert c.edits(narrow) == [("replace", f"{TERMS}/0/topologyKey", o.HOSTNAME)]
    assert prefer["cost"] == "It may then share a zone with the pods that it avoids, and fail with them."


def test_another_pods_term_is_not_cured_by_an_edit():
    other = c.of_a_replica_set("db", "a", affinity=o.apart_from("stuck"))

    answer = c.explain(NODES, other, c.deployment([None], pool="web"))

    assert "is closed to it by the anti-affinity of shop/db" in c.texts(answer)[0]
    add, move = answer["fixes"]
    assert add["summary"] == "Add 1 node like a."
    assert c.commands(move) == [
        "kubectl -n shop delete pod '--selector=app in (stuck)' --field-selector=spec.nodeName="
    ]


def test_a_jobs_waiting_pod_is_not_deleted_to_wake_the_scheduler():
    other = c.of_a_replica_set("db", "a", affinity=o.apart_from("stuck"))
    top, pod = c.job([None], pool="web")
    top["spec"]["selector"] = {"matchLabels": {"app": "stuck"}}

    assert c.commands(c.fix(c.explain(NODES, other, top, pod), "Stop or move")) == []


def test_replicas_that_repel_each_other_are_one_blocker():
    answer = c.explain(
        o.nodes("web", 2), c.deployment(["web-0", "web-1", None], affinity=o.apart_from("stuck"))
    )

    [text] = c.texts(answer)
    assert "are beside its own replicas shop/stuck-new-0" in text
    assert c.summaries(answer) == [
        "Add 1 node like web-0.",
        f"Make its anti-affinity by {o.HOSTNAME} a preference; roll out with the Recreate strategy.",
    ]
    assert answer["fixes"][1]["cost"].startswith("It may then share a node with")


def test_two_workloads_that_repel_each_other_are_two_blockers():
    other = c.running("db", "a", affinity=o.apart_from("stuck"))

    ours, theirs = c.texts(
        c.explain(NODES, other, c.deployment([None], pool="web", affinity=o.apart_from("db")))
    )

    assert (ours.startswith("Its own anti-affinity"), "closed to it by" in theirs) == (True, True)


def test_a_term_that_closes_every_node_is_the_only_blocker():
    others = [c.running("db", "a"), c.running("loner", "b", affinity=o.apart_from("stuck"))]

    [text] = c.texts(c.explain(NODES[:2], others, c.deployment([None], affinity=o.apart_from("db", o.ZONE))))

    assert text.endswith("are beside shop/db (on a).")


def test_old_pods_that_repel_the_new_ones_all_stop_first():
    workload = c.deployment([None], old=["a"], was={"affinity": o.apart_from("stuck")})

    recreate = c.fix(c.explain(NODES[:1], workload), "Roll out with the Recreate strategy")

    assert c.edits(recreate) == [("add", "/spec/strategy", {"type": "Recreate"})]


@pytest.mark.parametrize(
    ("spec", "step"),
    [
        ({"affinity": o.apart_from("db")}, "or add nodes."),
        ({"affinity": o.apart_from("db", o.ZONE)}, f"or add a node with a new {o.ZONE}."),
        ({"affinity": o.apart_from("db"), "nodeSelector": {o.HOSTNAME: "a"}}, "or move those pods."),
    ],
)
def test_the_step_for_the_schedulers_message_alone(spec, step):
    message = "0/1 nodes are available: 1 node(s) didn't match pod anti-affinity rules."

    answer = c.overview(NODES[:1], c.unschedulable(c.deployment([None], **spec), message))

    assert answer["next_step"] == f"Make the rule preferred, {step}"


def test_a_term_with_a_namespace_selector_reaches_into_other_namespaces():
    affinity = o.apart_from("stuck")
    affinity["podAntiAffinity"][TERMS.rpartition("/")[2]][0]["namespaceSelector"] = {}
    other = c.marked(c.running("db", "a", affinity=affinity), namespace="other")

    assert not c.fits(NODES, other, c.deployment([None], pool="web"))
