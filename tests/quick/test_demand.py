"""The packing, on seeded random pods."""

import math
import random

import pytest

from exporter.diagnose.demand import Shape, nodes_needed
from exporter.values import HostPort, Needs, Node


def node(cpu, memory, pods=110):
    return Node("n", {}, (), {"cpu": cpu, "memory": memory, "pods": pods * 1000})


def one_by_one(pods, room):
    """First fit, the largest first."""
    free = []
    for pod in sorted(pods, key=lambda pod: (max(n / room[name] for name, n in pod), pod), reverse=True):
        chosen = next((each for each in free if all(each[name] >= n for name, n in pod)), None)
        if chosen is None:
            free.append(chosen := dict(room))
        for name, amount in pod:
            chosen[name] -= amount
    return len(free)


@pytest.mark.parametrize("seed", range(40))
def test_equal_pods_get_the_exact_count(seed):
    pick = random.Random(seed).randint
    pods, slots, cpu, memory, agent = pick(1, 5000), pick(2, 30), pick(1, 900), pick(1, 900), pick(1, 100)
    each = min((1000 - agent) // cpu, 1000 // memory, slots - 1)
    shapes = {Shape((("cpu", cpu), ("memory", memory))): pods}

    assert nodes_needed(shapes, node(1000, 1000, slots), [Needs(requests=(("cpu", agent),))]) == math.ceil(
        pods / each
    )


@pytest.mark.parametrize("seed", range(40))
def test_mixed_pods_are_packed_as_if_one_by_one(seed):
    pick = random.Random(seed).randint
    shapes = {
        Shape((("cpu", pick(20, 100)), ("memory", pick(1, 100)))): pick(1, 30) for _ in range(pick(1, 6))
    }
    pods = [shape.requests for shape, count in shapes.items() for _ in range(count)]

    assert nodes_needed(shapes, node(100, 100), []) == one_by_one(pods, {"cpu": 100, "memory": 100})


def test_no_node_is_counted_for_pods_that_its_daemonsets_keep_off_it():
    agent = Needs(requests=(("cpu", 10),), host_ports=(HostPort(80),))
    shapes = {Shape((("cpu", 95),)): 3, Shape((), (("80/TCP", 1),)): 3, Shape((), (("81/TCP", 1),)): 2}

    assert nodes_needed(shapes, node(100, 100), [agent]) == 2
