"""PodTopologySpread."""

import pytest

from lab import objects as o
from tests.quick.fixes import cluster as c

EAST = o.node("east", pool="web", zone="east")
SKEWED = (
    "0/2 nodes are available: 1 node(s) didn't match pod topology spread constraints, "
    "1 node(s) had untolerated taint {gpu: }."
)


def west(pool="web", **options):
    return o.node("west", pool=pool, zone="west", **options)


def spreading(key=o.ZONE, app="stuck", nodes=("east", None), **fields):
    [constraint] = o.spread(app, key)
    return c.deployment(list(nodes), pool="web", cpu="1", topologySpreadConstraints=[constraint | fields])


@pytest.mark.parametrize(
    ("other", "fields", "fits"),
    [
        ([west()], {}, True),
        ([west(), c.running("full", "west", cpu="4")], {}, False),
        ([west(), c.running("full", "west", cpu="4")], {"maxSkew": 2}, True),
        ([west(), c.running("full", "west", cpu="4", app="stuck")], {}, True),
        ([west(), c.terminating(c.running("gone", "west", cpu="4", app="stuck"), c.EARLIER)], {}, False),
        ([west("other")], {}, True),
        ([west("other")], {"nodeAffinityPolicy": "Ignore"}, False),
        ([west(taints=["gpu"])], {}, False),
        ([west(taints=["gpu"])], {"nodeTaintsPolicy": "Honor"}, True),
        ([west(taints=[o.NOT_READY])], {"nodeTaintsPolicy": "Honor"}, True),
        ([], {"minDomains": 1}, True),
        ([], {"minDomains": 2}, False),
        ([o.node("no-zone", pool="web")], {"minDomains": 2}, False),
    ],
)
def test_which_domains_and_pods_count(other, fields, fits):
    assert c.fits(EAST, other, spreading(**fields)) == fits


def test_pods_on_nodes_that_it_does_not_select_are_not_counted():
    others = [o.node("other", zone="east"), c.running("sibling", "other", app="stuck"), west(taints=["gpu"])]

    assert c.fits(EAST, others, spreading(nodes=[None]))


def test_a_pod_that_its_own_selector_misses_adds_nothing_to_the_skew():
    assert c.fits(EAST, west(taints=["gpu"]), c.running("db", "east"), spreading(app="db", nodes=[None]))


@pytest.mark.parametrize(
    ("other", "fields", "words", "edit", "cost"),
    [
        (
            [],
            {"minDomains": 3},
            "It asks for minDomains 3, and there are 1",
            ("replace", "minDomains", 1),
            "over 1 domains, not 3",
        ),
        (
            [west("other")],
            {"nodeAffinityPolicy": "Ignore"},
            "west has 0, east has 1. The emptiest has only west, outside its selector",
            ("replace", "nodeAffinityPolicy", "Honor"),
            "Its running pods are replaced.",
        ),
        (
            [west(taints=["gpu"])],
            {},
            "west has 0, east has 1. The emptiest has only west, tainted gpu",
            ("add", "nodeTaintsPolicy", "Honor"),
            "While all of a zone's nodes are out of service",
        ),
    ],
)
def test_the_field_that_decides_is_named_and_set(other, fields, words, edit, cost):
    answer = c.explain(EAST, other, spreading(**fields))

    [text], first = c.texts(answer), answer["fixes"][0]
    assert words in text
    assert c.edits(first) == [(edit[0], f"topologySpreadConstraints/0/{edit[1]}", edit[2])]
    assert cost in first["cost"]


def test_a_full_domain_gets_a_node_or_the_skew_is_raised_to_its_replicas_and_their_surge():
    full = c.running("full", "west", cpu="4", restartPolicy="Never")

    answer = c.explain(EAST, west(), full, spreading(nodes=["east", None, None]))

    assert c.summaries(answer)[:2] == [
        "Add 1 node like west.",
        f"Set maxSkew: 4 on its spread constraint by {o.ZONE}.",
    ]


def test_the_emptiest_domain_is_named_when_it_is_full():
    answer = c.explain(EAST, west(), c.running("full", "west", cpu="4"), spreading())

    assert c.texts(answer)[1].endswith(
        "maxSkew 1: west has 0, east has 1. Only the emptiest may take another."
    )


def test_a_domain_that_is_down_is_replaced_before_it_is_ignored():
    answer = c.explain(EAST, west(taints=[o.NOT_READY]), spreading())

    assert c.summaries(answer)[0] == "Add 1 node like west."
    assert f"Set nodeTaintsPolicy: Honor on its spread constraint by {o.ZONE}." in c.summaries(answer)


def test_only_the_constraint_that_refuses_every_node_is_named():
    nodes = [EAST, o.node("east-2", pool="web", zone="east"), west(taints=["gpu"])]
    constraints = [*o.spread("stuck", o.HOSTNAME), *o.spread("stuck")]

    [text] = c.texts(c.explain(nodes, c.deployment(["east", None], topologySpreadConstraints=constraints)))

    assert f"by {o.ZONE}" in text


@pytest.mark.parametrize("count", [12, 13])
def test_at_most_twelve_domains_are_listed(count):
    nodes = o.nodes("web", count, taints=["gpu"])
    nodes[0]["spec"]["taints"] = []

    [text] = c.texts(c.explain(nodes, spreading(o.HOSTNAME, nodes=["web-0", None])))

    assert (text.count(" has 0"), "web-0 has 1" in text, "domains)" in text) == (11, True, count > 12)


def test_a_misspelt_topology_key_is_corrected():
    first = c.explain(EAST, spreading("topology.kubernetes.io/zoen", nodes=[None]))["fixes"][0]

    assert c.edits(first) == [("replace", "topologySpreadConstraints/0/topologyKey", o.ZONE)]


def test_a_label_that_its_nodes_lack_is_added_or_the_constraint_becomes_a_preference():
    answer = c.explain(o.nodes("web", 1), west("other"), spreading(nodes=[None], minDomains=2))

    prefer, label = answer["fixes"]
    assert c.causes(answer) == ["topology_label_missing"]
    assert c.edits(prefer) == [
        ("replace", "topologySpreadConstraints/0/whenUnsatisfiable", "ScheduleAnyway"),
        ("remove", "topologySpreadConstraints/0/minDomains"),
    ]
    assert label["summary"] == f"Label web-0 with {o.ZONE}, each with its own true value."


def test_a_key_cannot_have_two_preferred_constraints():
    [hard] = o.spread("stuck", "rack")
    constraints = [hard, hard | {"whenUnsatisfiable": "ScheduleAnyway"}]

    first = c.explain(EAST, c.deployment([None], topologySpreadConstraints=constraints))["fixes"][0]

    assert c.edits(first) == [
        ("test", "topologySpreadConstraints/0/topologyKey", "rack"),
        ("remove", "topologySpreadConstraints/0"),
    ]


@pytest.mark.parametrize(
    ("fields", "step"),
    [
        ({"minDomains": 3}, f"Lower minDomains, or add nodes with a new {o.ZONE}."),
        (
            {"minDomains": 2},
            f"Give it a node with {o.ZONE}=west, or set nodeTaintsPolicy: Honor on the constraint.",
        ),
    ],
)
def test_the_step_for_the_schedulers_message_alone(fields, step):
    assert (
        c.overview(EAST, west(taints=["gpu"]), c.unschedulable(spreading(**fields), SKEWED))["next_step"]
        == step
    )


def test_a_node_that_lacks_one_constraints_key_counts_for_none():
    nodes = [o.node("east", pool="web", zone="east", labels={"rack": "1"}), west()]
    constraints = [*o.spread("stuck"), *o.spread("stuck", "rack")]

    assert c.fits(nodes, c.deployment(["east", None], topologySpreadConstraints=constraints))


def test_the_skew_is_raised_past_the_pods_that_the_fullest_domain_has():
    others = [west(), c.running("full", "west", cpu="4", restartPolicy="Never")]
    crowd = [c.running(f"db-{n}", "east", app="db") for n in range(4)]

    answer = c.explain(EAST, others, crowd, spreading(app="db", nodes=[None]))

    assert f"Set maxSkew: 4 on its spread constraint by {o.ZONE}." in c.summaries(answer)


def test_a_zone_that_is_down_is_said_to_count_still():
    message = SKEWED.replace("gpu", o.NOT_READY)

    answer = c.overview(EAST, west(taints=[o.NOT_READY]), c.unschedulable(spreading(), message))

    assert f"still counts {o.ZONE}=west, which has no node in service" in " ".join(c.texts(answer))


def test_by_node_a_tainted_node_is_ignored_at_no_cost_and_a_new_one_takes_a_pod():
    answer = c.explain(EAST, west(taints=["gpu"]), spreading(o.HOSTNAME))

    assert "out of service" not in c.fix(answer, "Set nodeTaintsPolicy")["cost"]
    assert "Add 1 node like east." in c.checked(answer)


@pytest.mark.parametrize(
    ("other", "fields", "why", "policies"),
    [
        ([west("other")], {"nodeAffinityPolicy": "Ignore"}, "outside its selector", ["nodeAffinityPolicy"]),
        ([west(taints=["gpu"])], {"nodeAffinityPolicy": "Ignore"}, "tainted gpu", ["nodeTaintsPolicy"]),
        ([west(), c.running("full", "west", cpu="4")], {"nodeAffinityPolicy": "Ignore"}, "may take", []),
    ],
)
def test_a_policy_is_blamed_only_if_it_makes_the_emptiest_domain_count(other, fields, why, policies):
    answer = c.explain(EAST, other, spreading(**fields))

    assert why in " ".join(c.texts(answer))
    assert [each.split()[1].rstrip(":") for each in c.summaries(answer) if "Policy" in each] == policies
