"""Karpenter's requirements, the size of an empty pool's node, and what a change to a pool costs."""

import random

import pytest

from exporter.diagnosis.case import cases
from exporter.diagnosis.diagnoser import Diagnoser
from exporter.diagnosis.groups import Grouping
from exporter.diagnosis.incremental.dependents import nodes_differ
from exporter.diagnosis.incremental.groups import IncrementalGroups
from exporter.kube.dump import read_dump
from exporter.model.labels import Conventions
from exporter.model.nodes import Node
from exporter.model.selectors import Requirement
from exporter.rules.framework.node_index import NodeIndex
from exporter.rules.node_pools.requirements import by_key, narrowed
from exporter.rules.node_pools.template import sized_template
from lab import autoscalers as a
from lab import objects as o
from tests.quick.autoscalers.scenes import NO_ROOM, SYSTEM, aged, full, waiting
from tests.quick.fixes import cluster as c

CPU, MEMORY = "karpenter.k8s.aws/instance-cpu", "karpenter.k8s.aws/instance-memory"


def dump(*objects):
    return read_dump(c.dump_of(*objects))


@pytest.mark.parametrize("seed", range(4))
def test_requirements_are_compatible_just_when_some_node_meets_them_all(seed):
    dice = random.Random(seed)
    nodes = [Node(str(n), {"k": str(n)}, (), {}) for n in range(-3, 12)] + [Node("bare", {}, (), {})]
    index, outcomes = NodeIndex(nodes, Conventions()), set()

    def requirement(operators):
        operator = dice.choice(operators)
        number = {"In": 3, "NotIn": 3, "Gt": 1, "Lt": 1}.get(operator, 0)
        return Requirement("k", operator, tuple(str(dice.randrange(6)) for _ in range(number)))

    for _ in range(300):
        operators = ["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"]
        pool, pod = ([requirement(operators) for _ in range(dice.randrange(1, 3))] for _ in range(2))
        is_met = bool(index.matching([((*pool, *pod),)]))
        assert (not narrowed(by_key(pool), pod, {})[1]) == is_met, (pool, pod)
        outcomes.add(is_met)
    assert outcomes == {True, False}


@pytest.mark.parametrize(
    ("wanted", "is_met"),
    [
        (Requirement("team", "In", ("a",)), False),
        (Requirement("team", "Exists"), False),
        (Requirement("team", "NotIn", ("a",)), True),
        (Requirement(CPU, "Gt", ("4",)), True),
        (Requirement("beta.kubernetes.io/arch", "In", ("arm64",)), True),
        (Requirement("kubernetes.io/arch", "In", ("x86",)), False),
        (Requirement(o.ZONE, "DoesNotExist"), False),
    ],
)
def test_a_pool_need_not_define_a_label_only_if_it_is_well_known(wanted, is_met):
    assert (not narrowed({}, [wanted], {})[1]) == is_met


@pytest.mark.parametrize(
    ("objects", "cpu"),
    [
        ([a.node_pool("gpu")], None),
        ([a.node_pool("gpu", a.of_type("m.large"))], None),
        ([a.node_pool("gpu", o.expression(CPU, "In", "8"))], None),
        ([a.node_pool("gpu"), a.node_claim("gpu-a", cpu="7910m")], 7910),
        ([a.node_pool("gpu", a.of_type("m.large")), o.node("n", labels={a.INSTANCE_TYPE: "m.large"})], 4000),
        ([a.node_pool("gpu", o.expression(CPU, "In", "8"), o.expression(MEMORY, "In", "16384"))], 7999),
    ],
)
def test_an_empty_pools_node_has_a_size_only_where_something_shows_it(objects, cpu):
    cluster = dump(SYSTEM, objects, waiting(pool="gpu", cpu="1")).cluster
    [pod] = cluster.pods.values()

    found = sized_template(pod, ["gpu"], cluster, NodeIndex(cluster.nodes.values(), Conventions()))

    assert (found and found[0].allocatable["cpu"]) == cpu


def test_only_a_claim_that_changes_what_is_known_of_its_pool_counts_as_a_change():
    def cluster(*claims):
        return dump(SYSTEM, a.node_pool("web"), *claims).cluster

    one, another = (a.node_claim(f"web-{n}", a.condition("Initialized")) for n in "ab")
    drifted = a.node_claim("web-a", a.condition("Initialized"), a.condition("Drifted"))

    assert not nodes_differ(cluster(one), cluster(drifted, another))
    assert nodes_differ(cluster(one), cluster(one, a.node_claim("web-new")))


@pytest.mark.parametrize("seed", range(3))
def test_the_incremental_diagnosis_follows_pools_claims_and_time(seed):
    dice = random.Random(seed)
    pods = [
        c.marked(pod, name=f"{pool}-{minutes}")
        for pool in ("web", "gpu")
        for minutes in (0, 4, 14)
        for pod in waiting(1, NO_ROOM, minutes=minutes, pool=pool, cpu="1")[-1:]
    ]
    choices = [
        [a.node_pool("gpu"), a.node_pool("gpu", limits={"cpu": "0"}), a.node_pool("gpu", taints=["t"]), []],
        [a.node_pool("web"), a.node_pool("web", conditions=[a.condition("Ready", "False")])],
        [a.node_claim("gpu-a"), a.node_claim("web-a"), a.node_claim("web-a", a.condition("Ready"))],
    ]
    chosen, now, seen = [each[0] for each in choices], dump(pods).taken_at, set()
    incremental = IncrementalGroups(Diagnoser(Conventions()), 900)
    for step in range(25):
        which, now = dice.randrange(3), now + dice.choice([1, 1, 200])
        chosen[which] = dice.choice(choices[which])
        cluster = dump(full(pool="web"), pods, aged(60, *chosen[:2]), chosen[2]).cluster
        list(incremental.update(cluster, [] if step else list(cluster.pods), now))

        whole = Grouping(cluster, cases(Diagnoser(Conventions()), cluster, now)).groups()
        groups = [group for each in incremental.groups.values() for group in each]
        assert {each.representative.labels: each.pods for each in groups} == {
            k: g.pods for k, g in whole.items()
        }
        seen |= {labels.cause for labels in whole}
    assert len(seen) > 3
