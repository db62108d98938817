"""NodeUnschedulable, and the taints of nodes that are out of service."""

import pytest

from lab import objects as o
from tests.quick.fixes import cluster as c

CORDON = "node.kubernetes.io/unschedulable"
LEAVING = "ToBeDeletedByClusterAutoscaler"
UNINITIALIZED = "node.cloudprovider.kubernetes.io/uninitialized"
STEPS = ("Repair or replace a", "Wait for a", "Uncordon a", "Check that a replacement for a is coming")


def cordoned(name, *taints):
    return o.node(name, pool="web", cordoned=True, taints=[CORDON, *taints])


@pytest.mark.parametrize(
    ("others", "command"),
    [
        ([cordoned("b")], "kubectl uncordon a b"),
        ([cordoned("b", o.NOT_READY)], "kubectl uncordon a"),
        ([cordoned("b", LEAVING)], "kubectl uncordon a"),
        (o.nodes("web", 2, taints=[LEAVING]), "kubectl uncordon a"),
        ([cordoned("b", o.NOT_READY), cordoned("c")], "kubectl uncordon a c"),
        ([cordoned("b", LEAVING), cordoned("c")], "kubectl uncordon a c"),
        ([o.node("b", cordoned=True, taints=[CORDON])], "kubectl uncordon a"),
    ],
)
def test_only_its_own_nodes_that_are_otherwise_well_are_uncordoned(others, command):
    first = c.explain(cordoned("a"), others, c.deployment([None], pool="web"))["fixes"][0]

    assert (c.commands(first), first["checked"]) == ([command], True)


def test_a_node_that_is_down_is_replaced_or_repaired_and_never_tolerated():
    answer = c.explain(o.nodes("web", 1, zone="east", taints=[o.NOT_READY]), c.deployment([None]))

    assert c.texts(answer) == [f"web-0 is not ready ({o.NOT_READY}). It is in pool web in zone east."]
    assert c.checked(answer) == ["Add 1 node like web-0.", "Bring web-0 back into service."]
    assert "Repair or replace web-0" in answer["fixes"][1]["steps"][0]["text"]


@pytest.mark.parametrize(
    ("selector", "summaries"),
    [({}, ["Add 1 node like a."]), ({o.HOSTNAME: "a"}, ["Bring a back into service."])],
)
def test_a_node_that_is_being_removed_is_waited_for_only_by_a_pod_that_is_pinned_to_it(selector, summaries):
    answer = c.explain(o.node("a", taints=[LEAVING]), c.deployment([None], nodeSelector=selector))

    assert c.summaries(answer) == summaries


def test_a_new_node_is_modelled_on_a_worker():
    master = o.node("a-master", labels={o.CONTROL_PLANE: ""})
    full = [c.running(f"on-{node}", node, cpu="4") for node in ("a-master", "worker")]

    assert (
        c.summaries(c.explain(master, o.node("worker"), full, c.deployment([None], cpu="1")))[0]
        == "Add 1 node like worker."
    )


def test_a_full_node_is_helped_by_uncordoning_another():
    full = [o.node("b", pool="web"), c.running("full", "b", cpu="4")]

    assert c.summaries(c.explain(cordoned("a"), full, c.deployment([None], cpu="1")))[0] == "Uncordon a."


@pytest.mark.parametrize(
    ("taints", "steps"),
    [
        ([o.NOT_READY], ["Repair or replace a"]),
        ([UNINITIALIZED], ["Wait for a"]),
        ([o.NOT_READY, UNINITIALIZED], ["Wait for a"]),
        ([o.UNREACHABLE, UNINITIALIZED], ["Repair or replace a"]),
        ([CORDON, UNINITIALIZED], ["Uncordon a", "Wait for a"]),
        ([CORDON, o.UNREACHABLE], ["Uncordon a", "Repair or replace a"]),
        ([CORDON, LEAVING], ["Check that a replacement for a is coming"]),
    ],
)
def test_a_state_that_follows_from_another_has_that_ones_step(taints, steps):
    step = c.overview(
        o.node("a", taints=taints), o.node("b"), c.deployment([None], affinity=o.pinned_to("a"))
    )["next_step"]

    assert {each for each in STEPS if each in step} == set(steps)


def test_several_nodes_are_placed_together():
    answer = c.overview(o.nodes("web", 2, zone="east", taints=[o.NOT_READY]), c.deployment([None]))

    assert c.texts(answer) == [
        f"web-0, web-1 are not ready ({o.NOT_READY}). They are in pool web in zone east."
    ]


def test_the_nodes_of_all_of_a_statefulsets_waiting_members_are_uncordoned_at_once():
    workload = c.stateful_set([None, None], policy="Parallel", claims=[o.claim("data")])
    volumes = [c.disk(f"data-stuck-{n}") for n in range(2)]
    for (volume, _), node in zip(volumes, "ab", strict=True):
        volume["spec"]["nodeAffinity"] = o.volume("", o.expression(o.HOSTNAME, "In", node))["spec"][
            "nodeAffinity"
        ]

    answer = c.explain(cordoned("a"), cordoned("b"), *volumes, workload)

    assert c.summaries(answer) == ["Uncordon a, b."]


def test_the_nodes_that_are_left_are_said_to_be_those_in_service():
    message = (
        f"0/2 nodes are available: 1 Insufficient cpu, 1 node(s) had untolerated taint {{{o.NOT_READY}: }}."
    )
    workload = c.unschedulable(c.deployment([None], cpu="1"), message)

    answer = c.overview(o.node("a", taints=[o.NOT_READY]), o.node("b"), workload)

    assert c.texts(answer) == [
        f"a is not ready ({o.NOT_READY}). That leaves 1 node in service for it.",
        "The only node in service that suits it, b, does not have 1 CPU left unrequested.",
    ]
