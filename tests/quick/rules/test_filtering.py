"""The checks on seeded random clusters, against a plain node-by-node reading of Kubernetes' rules."""

import random
import string
from functools import partial

import pytest

from exporter.diagnosis.placement import place
from exporter.model.cluster import Cluster, RelatedObjects
from exporter.model.labels import Conventions
from exporter.model.needs import Needs, Toleration
from exporter.model.nodes import Node, Taint
from exporter.model.pods import PodInfo
from exporter.model.selectors import Requirement
from exporter.model.spelling import meant_by
from exporter.model.storage import BoundClaim
from exporter.rules.filtering import narrow
from exporter.rules.framework.node_index import NodeIndex
from exporter.rules.framework.node_infos import NodeInfos
from exporter.rules.node_affinity import UnmetRequirement
from exporter.rules.taint_toleration import Untolerated

LABELS = {"pool": ["web", "batch", "db"], "zone": ["a", "b"], "disk": ["ssd", "hdd"]}
TAINTS = ["team", "gpu", "node.kubernetes.io/unschedulable", "node.kubernetes.io/not-ready"]
SIZES = {"cpu": [1, 2, 4], "memory": [1, 2, 4], "example.com/card": [1, 2]}


def some(chance, table, share):
    return {key: chance.choice(values) for key, values in table.items() if chance.random() < share}


def random_node(chance, name):
    sizes = some(chance, SIZES, 1)
    sizes = sizes if chance.random() < 0.5 else {key: sizes[key] for key in ("cpu", "memory")}
    taints = tuple(Taint(key) for key in TAINTS if chance.random() < 0.2)
    return Node(name, some(chance, LABELS, 0.8), taints, sizes, frozenset(sizes))


def selecting(labels):
    return ((tuple(Requirement(key, "In", (value,)) for key, value in labels.items()),),) if labels else ()


def trials():
    chance = random.Random(6)
    for _ in range(1500):
        nodes = [random_node(chance, f"n{number}") for number in range(chance.randint(1, 6))]
        wanted, reach = some(chance, LABELS, 0.3), some(chance, {"zone": LABELS["zone"]}, 0.2)
        tolerated, requests = {key for key in TAINTS if chance.random() < 0.3}, some(chance, SIZES, 0.5)
        needs = Needs(
            selecting(wanted), tuple(Toleration(key, "Exists") for key in tolerated), (*requests.items(),)
        )
        fitting = [
            node
            for node in nodes
            if wanted.items() <= node.labels.items() >= reach.items()
            and {taint.key for taint in node.taints} <= tolerated
            and all(node.allocatable.get(name, 0) >= amount for name, amount in requests.items())
        ]
        claims = (BoundClaim("data", "pv", selecting(reach)),) if reach else ()
        yield nodes, PodInfo(needs=needs, bound_claims=claims), fitting


def diagnose(pod, index):
    return place(pod, index, None, partial(narrow, infos=NodeInfos(index, RelatedObjects(Cluster({})))))


def test_there_is_a_blocker_exactly_when_no_node_would_do():
    for nodes, pod, fitting in trials():
        index = NodeIndex(nodes, Conventions())

        diagnosis = diagnose(pod, index)

        assert bool(diagnosis.blockers) != bool(fitting), (nodes, pod)
        assert not fitting or index.members(diagnosis.funnel.candidates) == fitting


def test_the_evidence_is_true_of_the_nodes_that_it_names_whatever_their_order():
    for nodes, pod, _ in trials():
        index = NodeIndex(nodes, Conventions())

        blockers = diagnose(pod, index).blockers

        assert blockers == diagnose(pod, NodeIndex(reversed(nodes), Conventions())).blockers
        for evidence in (blocker.evidence for blocker in blockers):
            if isinstance(evidence, UnmetRequirement):
                assert not evidence.nodes & index.meeting(evidence.requirement)
                assert all(not evidence.nodes & ~index.meeting(each) for each in evidence.beside)
            if isinstance(evidence, Untolerated):
                assert all(
                    {*evidence.keys} <= {t.key for t in n.taints} for n in index.members(evidence.nodes)
                )
                assert not {*evidence.keys} & {each.key for each in pod.needs.tolerations}


def test_one_typo_is_traced_to_its_name():
    chance, names = random.Random(7), ("general", "highmem", "gpu-large", "frontend", "batch")
    for _ in range(500):
        name = chance.choice(names)
        at, letter = chance.randrange(len(name) - 1), chance.choice(string.ascii_lowercase)
        start, (one, next_one, *end) = name[:at], name[at:]
        typo = start + chance.choice([next_one, one + letter + next_one, next_one + one, letter + next_one])

        assert typo + "".join(end) == name or meant_by(typo + "".join(end), names) == name


@pytest.mark.parametrize(
    ("written", "names", "expected"),
    [
        ("SSD", ("ssd", "hdd"), "ssd"),
        ("web-pool", ("web", "db"), "web"),
        ("a100", ("a10", "t4"), None),
        ("spot-v2", ("spot-v1", "db"), None),
        ("us-east-1c", ("us-east-1a",), None),
        ("workerx", ("workers", "workera"), None),
        ("analytics", ("general", "batch"), None),
        ("apps", ("a", "db"), None),
    ],
)
def test_another_name_is_no_typo(written, names, expected):
    assert meant_by(written, names) == expected
