"""NodePorts: two pods cannot have one host port on a node."""

import pytest

from lab import objects as o
from tests.quick.fixes import cluster as c

WEB = o.nodes("web", 1)
TAKEN = "0/2 nodes are available: 2 node(s) didn't have free ports for the requested pod ports."


def listening(*ports):
    written = [{"containerPort": 8080, "hostPort": 80} | port for port in ports]
    return {"containers": [c.container(ports=written)]}


@pytest.mark.parametrize(
    ("theirs", "ours", "fits"),
    [
        ([{}], {}, False),
        ([{"protocol": "UDP"}], {}, True),
        ([{"protocol": "UDP"}, {}], {}, False),
        ([{"hostIP": "10.0.0.1"}], {"hostIP": "10.0.0.2"}, True),
        ([{"hostIP": "10.0.0.1"}], {}, False),
    ],
)
def test_a_port_clashes_by_protocol_and_address(theirs, ours, fits):
    holder = c.running("holder", "web-0", **listening(*theirs))

    assert c.fits(WEB, holder, c.deployment([None], **listening(ours))) == fits


def test_only_the_holders_on_its_own_nodes_are_named():
    holders = [c.running("near", "web-0", port=80), c.running("far", "other", port=80)]

    answer = c.explain(WEB, o.node("other"), holders, c.deployment([None], pool="web", port=80))

    assert c.texts(answer) == [
        "The only node that suits it, web-0, has the host port 80/TCP taken, by shop/near (on web-0)."
    ]


def test_the_next_port_that_nobody_has_is_offered_and_only_that_protocol_moves():
    holders = [c.running(f"on-{port}", "web-0", port=port) for port in (80, 81)]
    workload = c.deployment([None], **listening({"protocol": "UDP"}, {}, {"hostPort": 82}))

    move = c.fix(c.explain(WEB, holders, workload), "Use the host port 83 in place of 80")

    assert c.edits(move) == [("replace", "containers/0/ports/1/hostPort", 83)]
    assert move["cost"] == "Its clients must use the port 83."


def test_on_the_hosts_network_the_program_must_move_too_and_the_port_cannot_be_dropped():
    workload = c.deployment([None], port=80, hostNetwork=True)

    answer = c.explain(WEB, c.running("holder", "web-0", port=80, restartPolicy="Never"), workload)

    assert c.summaries(answer) == ["Add 1 node like web-0.", "Use the host port 81 in place of 80."]
    assert "Its program must listen there" in answer["fixes"][1]["cost"]
    assert ("replace", "containers/0/ports/0/containerPort", 81) in c.edits(answer["fixes"][1])


def test_another_port_does_not_help_replicas_that_clash_with_each_other():
    answer = c.explain(WEB, c.deployment(["web-0", None], port=80))

    assert "by its own replica shop/stuck-new-0" in c.texts(answer)[0]
    assert c.summaries(answer) == ["Add 1 node like web-0.", "Drop the host port 80."]


def test_a_port_that_its_old_pod_serves_on_is_kept():
    answer = c.explain(WEB, c.deployment([None], old=["web-0"], port=80))

    assert c.summaries(answer) == [
        "Add 1 node like web-0.",
        "Let the rollout stop an old pod first, with maxUnavailable: 1.",
    ]


@pytest.mark.parametrize(
    ("ports", "words"),
    [([{}], "the host port 80/TCP."), ([{}, {"hostPort": 443}], "one of the host ports 443/TCP, 80/TCP.")],
)
def test_the_schedulers_message_alone(ports, words):
    workload = c.unschedulable(c.deployment([None], **listening(*ports)), TAKEN)

    answer = c.overview(o.nodes("web", 2), workload)

    assert c.texts(answer) == [f"Its nodes (web-0, web-1) have a pod that already holds {words}"]
    assert answer["next_step"].endswith("or add nodes in pool web.")


def test_the_pod_that_was_seen_takes_the_place_of_the_schedulers_message():
    holders = [c.running(f"holder-{n}", f"web-{n}", port=80) for n in range(2)]

    answer = c.explain(o.nodes("web", 2), holders, c.unschedulable(c.deployment([None], port=80), TAKEN))

    assert c.texts(answer) == [
        "Its nodes (web-0, web-1) have the host port 80/TCP taken, "
        "by shop/holder-0 (on web-0), shop/holder-1 (on web-1)."
    ]


def test_two_filters_that_share_the_nodes_between_them_are_both_blockers():
    others = [c.running("large", "web-0", cpu="4"), c.running("holder", "web-1", port=80)]

    answer = c.explain(o.nodes("web", 2), others, c.deployment([None], port=80, cpu="1"))

    assert c.causes(answer) == ["insufficient", "host_port"]
    assert (
        c.texts(answer)[1] == "Of its nodes, web-1 has the host port 80/TCP taken, by shop/holder (on web-1)."
    )


def test_a_filter_that_refuses_no_further_node_is_no_blocker():
    others = [c.running("large", "web-0", cpu="4", port=80), c.running("also-large", "web-1", cpu="4")]

    answer = c.explain(o.nodes("web", 2), others, c.deployment([None], port=80, cpu="1"))

    assert c.causes(answer) == ["insufficient"]


def test_every_port_that_is_taken_is_named():
    both = listening({}, {"hostPort": 443})

    [text] = c.texts(c.explain(WEB, c.running("holder", "web-0", **both), c.deployment([None], **both)))

    assert "has the host ports 443/TCP, 80/TCP taken" in text


def test_new_nodes_do_not_help_against_a_daemonset_that_has_the_port():
    agent = c.pod_of(o.daemon_set("agent", port=80), "agent-0", "web-0")

    answer = c.explain(WEB, agent, c.deployment([None], port=80))

    assert (answer["more_nodes_help"], c.summaries(answer)[0]) == (
        "no",
        "Use the host port 81 in place of 80.",
    )
