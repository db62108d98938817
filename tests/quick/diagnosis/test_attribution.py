"""Which clauses are about the pod's own nodes, against a model of how the scheduler counts."""

import random
from collections import Counter

from exporter.diagnosis.messages.attribution import RuledOutNodes, attribute
from exporter.diagnosis.messages.grammar import parse

PORTS = "node(s) didn't have free ports for the requested pod ports"
CPU = "Insufficient cpu"
REACH = "node(s) didn't match PersistentVolume's node affinity"
APART = "node(s) didn't match pod anti-affinity rules"
CAUSES = {PORTS: "host_port", CPU: "insufficient", APART: "pod_anti_affinity"}


def read(refusals, ours, ruled_out):
    histogram = ", ".join(f"{count} {text}" for text, count in Counter(refusals).items())
    found = attribute(parse(f"0/{len(refusals)} nodes are available: {histogram}."), ours, ruled_out)
    return [{clause.cause.name for clause in clauses} for clauses in found]


def test_the_worked_example():
    refusals = [APART, *[CPU] * 4, *[REACH] * 2, *["node(s) had untolerated taint(s)"] * 2]

    assert read(refusals, 1, RuledOutNodes({"cpu": 3}, large_enough=3)) == [{"pod_anti_affinity"}, set()]


def test_what_is_certain_is_true_and_the_truth_is_never_left_out():
    chance, certain = random.Random(8), 0
    for _ in range(2000):
        ours = [chance.choice(list(CAUSES))] * chance.randint(1, 3)
        small = [CPU] * chance.randrange(4)
        large = chance.choices([PORTS, CPU, REACH], [1, 1, 4], k=chance.randrange(6))

        chosen, rivals = read(
            [*ours, *small, *large], len(ours), RuledOutNodes({"cpu": len(small)}, len(large))
        )

        truth = CAUSES[ours[0]]
        assert truth in chosen | rivals if rivals else chosen == {truth}, (ours, small, large)
        certain += not rivals
    assert certain > 1400


def test_a_small_ruled_out_node_that_is_not_counted_as_small_was_stopped_at_its_ports():
    assert read([APART, PORTS, CPU], 1, RuledOutNodes({"cpu": 2}, 0)) == [{"pod_anti_affinity"}, set()]
    assert read([PORTS, PORTS, CPU], 1, RuledOutNodes({"cpu": 2}, 0)) == [{"host_port"}, set()]
