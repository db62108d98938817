"""The node index against a plain node-by-node reading of Kubernetes' rules, and quantities."""

import random

import pytest

from exporter.model.labels import Conventions
from exporter.model.needs import Toleration
from exporter.model.nodes import Node, Taint
from exporter.model.quantities import format_quantity, parse_quantity
from exporter.model.selectors import Requirement
from exporter.model.spelling import is_typo
from exporter.model.taints import tolerates
from exporter.rules.framework.node_index import NodeIndex

KEYS, VALUES = ["a", "b", "c"], ["1", "2", "10", "-3", "x", ""]
OPERATORS = ["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt", "FromTheFuture"]


def meets(node, requirement):
    key, operator, values, is_field = requirement
    value = node.name if is_field else node.labels.get(key)
    if operator in {"Gt", "Lt"}:
        try:
            return len(values) == 1 and {"Gt": int.__gt__, "Lt": int.__lt__}[operator](
                int(value), int(values[0])
            )
        except (TypeError, ValueError):
            return False
    results = {"In": value in values, "NotIn": value not in values}
    return (results | {"Exists": value is not None, "DoesNotExist": value is None}).get(operator, False)


def random_requirement(chance):
    if chance.random() < 0.15:
        return Requirement(
            "metadata.name", chance.choice(["In", "NotIn"]), (f"n{chance.randrange(12)}",), True
        )
    values = tuple(chance.sample(VALUES, chance.randint(1, 2)))
    return Requirement(chance.choice(KEYS), chance.choice(OPERATORS), values)


def test_the_index_matches_and_sizes_as_each_node_would():
    chance = random.Random(3)
    for _ in range(1000):
        nodes = [
            Node(
                f"n{number}",
                {key: chance.choice(VALUES) for key in KEYS if chance.random() < 0.7},
                (),
                {"cpu": chance.randrange(5)} if chance.random() < 0.9 else {},
            )
            for number in range(chance.randrange(10))
        ]
        affinities = [
            [
                [random_requirement(chance) for _ in range(chance.randrange(3))]
                for _ in range(chance.randrange(3))
            ]
            for _ in range(chance.randrange(3))
        ]
        wanted = chance.randint(1, 6)
        index = NodeIndex(nodes, Conventions())

        assert index.members(index.matching(affinities)) == [
            node
            for node in nodes
            if all(any(term and all(meets(node, r) for r in term) for term in terms) for terms in affinities)
        ]
        large_enough = [node for node in nodes if node.allocatable.get("cpu", 0) >= wanted]
        assert index.members(index.holding("cpu", wanted)) == large_enough


@pytest.mark.parametrize("seed", range(20))
def test_the_commonest_kind_is_one_pool_and_size_whatever_the_last_digits(seed):
    chance, kinds = random.Random(seed), {}
    for number in range(30):
        pool, cpu, gpus = chance.choice("ab"), chance.choice([4, 8]), chance.choice([0, 0, 1])
        size = {"cpu": cpu, "memory": 64_000_000 + chance.randrange(999)} | ({"gpu": gpus} if gpus else {})
        kinds.setdefault((pool, cpu, gpus), []).append(Node(f"n{number:02}", {"pool": pool}, (), size))
    nodes = [node for kind in kinds.values() for node in kind]
    among = {node.name for node in chance.sample(nodes, 10)}
    index = NodeIndex(nodes, Conventions("pool"))

    found = index.members(index.commonest_kind(sum(map(index.named, among))))

    assert found == max(kinds.values(), key=lambda kind: sum(node.name in among for node in kind))


@pytest.mark.parametrize(
    ("toleration", "expected"),
    [
        (Toleration(operator="Exists"), True),
        (Toleration("sla", "Exists"), True),
        (Toleration("sla", "Equal", "900"), True),
        (Toleration("sla", "", "900", "NoSchedule"), True),
        (Toleration("sla", "Gt", "800"), True),
        (Toleration("sla", "Lt", "800"), False),
        (Toleration("sla", "Lt", "901"), True),
        (Toleration("sla", "Lt", "900"), False),
        (Toleration("sla", "Gt", "900"), False),
        (Toleration("sla", "Gt", "-5"), True),
        (Toleration("sla", "Gt", "0200"), False),
        (Toleration("sla", "Gt", "+100"), False),
        (Toleration("sla", "Lt", str(2**63)), False),
        (Toleration("sla", "Equal"), False),
        (Toleration("sla", "Exists", effect="NoExecute"), False),
        (Toleration("other", "Exists"), False),
    ],
)
def test_tolerations(toleration, expected):
    assert tolerates(toleration, Taint("sla", "900", "NoSchedule")) is expected


@pytest.mark.parametrize(
    ("text", "thousandths"),
    [
        *[("0", 0), ("250m", 250), ("1.5", 1500), (".5", 500), ("+2", 2000), ("100n", 1), ("1500u", 2)],
        *[("2k", 2 * 10**6), ("1Ki", 1024000), ("1.5Gi", 1536 * 2**20 * 1000), ("1E", 10**21)],
        *[("1e3", 10**6), ("12E-3", 12), ("1e0", 1000), ("8Ei", 2**63 * 1000)],
    ],
)
def test_quantities(text, thousandths):
    assert parse_quantity(text) == thousandths


@pytest.mark.parametrize("text", ["", "Gi", "1GB", "1 Gi", "1e99999", "1.2.3"])
def test_what_is_not_a_quantity(text):
    with pytest.raises(ValueError, match="not a quantity"):
        parse_quantity(text)


def test_a_formatted_quantity_reads_back():
    chance = random.Random(4)
    for _ in range(1000):
        amount = chance.randrange(10 ** chance.randint(1, 17))

        assert parse_quantity(format_quantity("cpu", amount)) == amount
        assert parse_quantity(format_quantity("memory", amount)) == pytest.approx(amount, rel=0.005)


def test_one_wrong_letter_is_a_typo_and_two_are_not():
    chance = random.Random(4)
    for _ in range(500):
        name = "".join(chance.sample("abcdefghijkl", chance.randint(4, 9)))
        at = chance.randrange(len(name) - 1)
        head, (one, two, *tail) = name[:at], name[at:]
        for typo in ([two], ["x", two], ["x", one, two], [two, one], [one.upper(), "-", two]):
            assert is_typo("".join([head, *typo, *tail]), name)
        assert not is_typo(f"x{name}y", name)
        assert not is_typo(name[:-2], name)
