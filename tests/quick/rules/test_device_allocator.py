"""The bounded search against one that tries everything, and the server's incremental diagnosis."""

import random
from itertools import combinations, product

import pytest

from exporter.diagnosis.case import cases
from exporter.diagnosis.diagnoser import Diagnoser
from exporter.diagnosis.groups import Grouping
from exporter.diagnosis.incremental.groups import IncrementalGroups
from exporter.kube.dump import read_dump
from exporter.model.devices import (
    Attribute,
    ClaimSpec,
    Constraint,
    Device,
    DeviceClass,
    Request,
    ResourceSlice,
)
from exporter.model.labels import Conventions
from exporter.model.mappings import differing
from exporter.rules.framework.devices.allocator import Demand, Search, TooHardError
from exporter.rules.framework.devices.inventory import Inventory
from lab import devices as d
from lab import objects as o
from tests.quick.fixes import cluster as c
from tests.quick.rules.test_dynamic_resources import MODEL, gpu_node, stuck


def inventory_of(sockets):
    def device(number, socket):
        own = (Attribute("d", "n", "int", str(number)), Attribute("d", "socket", "int", str(socket)))
        return Device(str(number), own[: 1 if socket is None else 2])

    published = ResourceSlice("d", devices=tuple(device(*each) for each in enumerate(sockets)))
    return Inventory({"s": published}, {"any": DeviceClass("any")}, {})


def request(among, number, is_admin=False):
    return Request("r", "any", (f'device.attributes["d"].n in {sorted(among)}',), number, is_admin)


def can_be_met(claims, sockets, taken, used=frozenset()):
    if not claims:
        return True
    (requests, matches), *rest = claims
    for chosen in product(*requests):
        for picks in product(*(combinations(among, number or len(among)) for among, number, _ in chosen)):
            mine, is_free = [], True
            for pick, (*_, is_admin) in zip(picks, chosen, strict=True):
                is_free &= set(pick).isdisjoint(mine if is_admin else {*mine, *taken, *used})
                mine += pick
            values = {sockets[each] for each in mine}
            are_alike = not matches or (len(values) == 1 and None not in values)
            if is_free and are_alike and can_be_met(rest, sockets, taken, used | set(mine)):
                return True
    return False


def test_the_search_finds_devices_exactly_where_some_choice_works():
    chance, outcomes = random.Random(3), []

    def some(make, most):
        return [make() for _ in range(chance.randint(1, most))]

    def option():
        return (
            chance.sample(range(6), chance.randint(2, 5)),
            chance.choice([1, 1, 1, 2, 2, None]),
            chance.random() < 0.2,
        )

    for _ in range(400):
        sockets, taken = (
            chance.choices([0, 0, 1, 1, None], k=6),
            chance.sample(range(6), chance.randint(0, 2)),
        )
        claims = some(lambda: (some(lambda: some(option, 2), 2), chance.random() < 0.4), 2)
        specs = [
            ClaimSpec(
                tuple(tuple(request(*e) for e in each) for each in requests),
                (Constraint("d/socket"),) * matches,
            )
            for requests, matches in claims
        ]
        inventory = inventory_of(sockets)
        search = Search(inventory, Demand(inventory, specs).requests)
        found = search.on(inventory.all, inventory.as_set(taken))
        assert search.may_succeed_on(inventory.all, inventory.as_set(taken)) == (found is not None)
        outcomes.append(found is not None)
        assert outcomes[-1] == can_be_met(claims, sockets, taken), (claims, sockets, taken)
    assert 100 < sum(outcomes) < 300


def test_devices_that_are_alike_are_not_tried_in_every_order():
    inventory = inventory_of([0] * 30)
    demand = Demand(inventory, [ClaimSpec(((request(range(30), 8),),))] * 4)
    assert Search(inventory, demand.requests).on(inventory.all) is None


def test_a_search_that_would_take_long_gives_up():
    chance, inventory = random.Random(4), inventory_of([0] * 20)
    demand = Demand(
        inventory, [ClaimSpec(tuple((request(chance.sample(range(20), 15), 1),) for _ in range(21)))]
    )
    with pytest.raises(TooHardError):
        Search(inventory, demand.requests).on(inventory.all)


def test_a_change_of_devices_diagnoses_again_only_the_pods_that_have_claims():
    chance, diagnosed = random.Random(5), []
    plain = c.unschedulable(
        [c.running("plain", None, cpu="9")], "0/1 nodes are available: 1 Insufficient cpu."
    )
    template, *workload = stuck(d.exactly(f'{MODEL} == "H100"'), pods=2)
    rule = d.taint_rule("repair", "example.com/drain", pool="b")
    changing = [d.device_class(), gpu_node()[1], gpu_node("b", model="H100")[1], rule, template]
    always = [
        o.node("a"),
        o.node("b"),
        d.device_class("other"),
        gpu_node("c")[1],
        d.taint_rule("x", "k", pool="c"),
    ]
    groups = IncrementalGroups(
        Diagnoser(Conventions()), 300, lambda case: diagnosed.append(case.pod.name) or case
    )
    pods, seen = {}, set()
    for _ in range(40):
        present = [each for each in changing if chance.random() < 0.7]
        cluster = read_dump(c.dump_of(always, plain, workload, present)).cluster
        list(groups.update(cluster, differing(pods, cluster.pods), 0))
        pods, whole = cluster.pods, Grouping(cluster, cases(Diagnoser(Conventions()), cluster, 0)).groups()
        [kept] = groups.groups["shop", "deployment", "stuck"]
        fresh = whole[kept.representative.labels]
        assert (kept.representative.diagnosis, kept.advice, kept.classes) == (
            fresh.representative.diagnosis,
            fresh.advice,
            fresh.classes,
        )
        seen.add(type(kept.representative.diagnosis.blockers[0].evidence).__name__)
    assert diagnosed.count("plain") == 1
    assert seen >= {"ClassMissing", "SelectorUnmet", "Tainted", "Reported"}
