"""InterPodAffinity: the pods that a pod must be beside."""

import pytest

from lab import objects as o
from tests.quick.fixes import cluster as c

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
NODES = [o.node("a", pool="web", zone="east"), o.node("b", zone="east"), o.node("c", zone="west")]


def beside(*terms):
    return {"podAffinity": {REQUIRED: list(terms)}}


def term(app, key=o.HOSTNAME, **fields):
    return {"labelSelector": {"matchLabels": {"app": app}}, "topologyKey": key, **fields}


@pytest.mark.parametrize(
    ("node", "terms", "fits"),
    [
        ("a", [term("db")], True),
        ("b", [term("db")], False),
        ("b", [term("db", o.ZONE)], True),
        ("c", [term("db", o.ZONE)], False),
        ("b", [term("db", o.ZONE), term("db")], False),
        ("a", [term("db"), term("cache")], False),
        ("a", [term("db", namespaces=["other"])], False),
        ("a", [term("db", namespaceSelector={})], True),
        ("a", [term("stuck")], True),
    ],
)
def test_one_pod_must_match_every_term_in_its_domain(node, terms, fits):
    others = [c.running("db", node), c.running("cache", "a")]

    assert c.fits(NODES, others, c.deployment([None], pool="web", affinity=beside(*terms))) == fits


def test_only_the_first_of_a_group_that_follows_itself_may_go_anywhere():
    workload = c.deployment([None], pool="web", affinity=beside(term("stuck", o.ZONE)))

    answer = c.explain(NODES, c.running("first", "c", app="stuck"), workload)

    assert c.texts(answer) == [
        f"Its own affinity keeps it beside pods with app=stuck by {o.ZONE}. "
        "The only node that suits it, a, is not beside any: there is only shop/first (on c)."
    ]


def test_the_first_of_a_group_may_get_the_smallest_domain():
    workload = c.deployment([None] * 2, cpu="3", affinity=beside(term("stuck", o.ZONE)))

    assert (c.fits(NODES[:2], workload), c.fits(NODES, workload)) == (True, False)


@pytest.mark.parametrize(
    ("terms", "words"),
    [
        ([term("db")], f"app=db by {o.HOSTNAME}. No such pod is on any node."),
        ([term("db"), term("cache")], "No such pod is on any node, and one must match every rule."),
        ([term("db", namespaces=["data"])], "pods with app=db in data by"),
        ([term("db", namespaceSelector={})], "pods with app=db in any namespace by"),
        ([term("db", namespaceSelector={"matchLabels": {"a": "b"}})], "in namespaces with a=b by"),
        ([{"topologyKey": o.HOSTNAME}], "no pods, for it has no labelSelector"),
    ],
)
def test_the_blocker_says_which_pods_are_missing(terms, words):
    [text] = c.texts(c.explain(NODES, c.deployment([None], affinity=beside(*terms))))

    assert words in text


def test_the_missing_pod_is_started_or_the_term_becomes_a_preference():
    answer = c.explain(NODES, c.deployment([None], pool="web", affinity=beside(term("db"))))

    start, prefer = answer["fixes"]
    assert (start["summary"], start["checked"]) == ("Start a pod with app=db in shop, on a.", True)
    assert c.edits(prefer) == [
        ("remove", f"affinity/podAffinity/{REQUIRED}"),
        (
            "add",
            "affinity/podAffinity/preferredDuringSchedulingIgnoredDuringExecution",
            [{"weight": 100, "podAffinityTerm": term("db")}],
        ),
    ]


@pytest.mark.parametrize(
    ("selector", "path"),
    [
        ({"matchLabels": {"app": "cahce"}}, "matchLabels/app"),
        ({"matchExpressions": [o.expression("app", "In", "cahce")]}, "matchExpressions/0/values/0"),
    ],
)
def test_a_misspelt_label_is_corrected(selector, path):
    workload = c.deployment([None], affinity=beside(term("", labelSelector=selector)))

    first = c.explain(NODES, c.running("cache", "a"), workload)["fixes"][0]

    assert first["summary"] == "Correct app=cahce to app=cache in its pod affinity."
    assert c.edits(first) == [("replace", f"affinity/podAffinity/{REQUIRED}/0/labelSelector/{path}", "cache")]


def test_a_name_that_is_only_similar_is_not_corrected():
    workload = c.deployment([None], affinity=beside(term("cache-replica")))

    answer = c.explain(NODES, c.running("cache", "a"), workload)

    assert c.summaries(answer)[0] == "Start a pod with app=cache-replica in shop, on a."


def test_a_topology_key_that_no_node_has_is_the_only_blocker():
    workload = c.deployment([None], affinity=beside(term("db"), term("db", "rack")))

    assert c.texts(c.explain(NODES, c.running("db", "a"), workload)) == [
        "Its nodes (a, b, c) lack the label rack, which its pod affinity goes by."
    ]


def test_room_is_looked_for_only_beside_the_pods_that_it_follows():
    workload = c.deployment([None], cpu="1", affinity=beside(term("db")))

    assert c.causes(c.explain(NODES, c.running("db", "b", cpu="4"), workload)) == ["insufficient"]


def test_a_term_that_selects_by_exclusion():
    selector = {"matchExpressions": [o.expression("app", "NotIn", "stuck", "dns")]}
    workload = c.deployment([None], pool="web", affinity=beside(term("", labelSelector=selector)))

    assert [c.fits(NODES, c.running("db", node), workload) for node in "ab"] == [True, False]


def test_a_node_without_the_topology_key_is_closed_even_to_the_first_of_a_group():
    nodes = [o.node("a", labels={"rack": "1"}), o.node("b")]
    workload = c.deployment([None], cpu="1", affinity=beside(term("stuck", "rack")))

    assert c.causes(c.explain(nodes, c.running("full", "a", cpu="4"), workload)) == ["insufficient"]
