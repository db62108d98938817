"""The count of new nodes, on seeded random pods."""

import math
import random

import pytest

from exporter.model.cluster import Cluster, RelatedObjects
from exporter.model.labels import HOSTNAME, Conventions
from exporter.model.needs import HostPort, Needs, PodRule
from exporter.model.nodes import Node
from exporter.model.pods import PodInfo
from exporter.model.references import Workload
from exporter.model.selectors import Requirement
from exporter.rules.framework.node_index import NodeIndex
from exporter.rules.framework.node_infos import NodeInfos
from exporter.simulation.nodes_needed import nodes_needed


def needed(pods, cpu=100, memory=100, slots=110, present=(), nodes=("a",)):
    sizes = {"cpu": cpu, "memory": memory, "pods": slots * 1000}
    index = NodeIndex([Node(name, {HOSTNAME: name}, (), sizes) for name in nodes], Conventions())
    return nodes_needed(pods, index.node("a"), NodeInfos(index, RelatedObjects(Cluster({}, {})), present))


def asking(ports=(), **requests):
    return PodInfo(needs=Needs(requests=tuple(requests.items()), host_ports=tuple(map(HostPort, ports))))


def resident(pod):
    return pod._replace(name="agent", node="a", workload=Workload("daemonset", "agent"))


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

    found = needed({asking(cpu=cpu, memory=memory): pods}, 1000, 1000, slots, [resident(asking(cpu=agent))])

    assert found == math.ceil(pods / each)


@pytest.mark.parametrize("seed", range(40))
def test_mixed_pods_are_packed_as_if_one_by_one(seed):
    pick = random.Random(seed).randint
    classes = {asking(cpu=pick(20, 100), memory=pick(1, 100)): pick(1, 30) for _ in range(pick(1, 6))}
    pods = [pod.needs.requests for pod, count in classes.items() for _ in range(count)]

    assert needed(classes) == one_by_one(pods, {"cpu": 100, "memory": 100})


def test_no_node_is_counted_for_pods_that_its_daemonsets_keep_off_it():
    pods = {asking(cpu=95): 3, asking([80]): 3, asking([81]): 2}

    assert needed(pods, present=[resident(asking([80], cpu=10))]) == 2


@pytest.mark.parametrize(("on_each", "nodes"), [((10, 10), 1), ((10, 4), 2), ((10, 0), 10)])
def test_a_spread_by_hostname_goes_by_the_emptiest_node(on_each, nodes):
    rule = PodRule("spread", HOSTNAME, (Requirement("app", "In", ("web",)),))
    pod = PodInfo("shop", labels=(("app", "web"),), needs=Needs(requests=(("cpu", 10),), rules=(rule,)))
    present = [
        pod._replace(name=f"{node}{n}", node=node)
        for node, many in zip("ab", on_each, strict=True)
        for n in range(many)
    ]

    assert needed({pod: 10}, present=present, nodes="ab") == nodes
