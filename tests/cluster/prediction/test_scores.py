"""The score plugins against the scheduler: on random clusters, each pod gets a node with the best score."""

import asyncio
import random
import time

import pytest

from accuracy.random_cluster import RandomCluster
from exporter.kube.dump import read_dump
from exporter.kube.snapshot.reads import Reads, SharedReads
from exporter.kube.snapshot.whole import WholeCluster
from exporter.model.labels import Conventions
from exporter.simulation import filters
from exporter.simulation.score_plugins import scores
from exporter.simulation.state import State
from exporter.simulation.workloads import Workloads, workload_key
from lab import objects as o
from lab.client import api_version
from lab.processes import wait_for


def listed(kube, *kinds):
    return [
        item | {"kind": kind, "apiVersion": api_version(kind)}
        for kind in kinds
        for item in kube.list(kind, True)
    ]


async def scores_in(objects, name):
    """Of the nodes that the pod fits on."""
    whole = WholeCluster(Reads(SharedReads(read_dump(objects).reader)), lambda _: None)
    related, pods = await whole.related(await whole.nodes(), ()), Workloads(*await whole.pods(), now=0)
    [member] = [each for own in pods.members.values() for each in own if each.name == name]
    pod, key = member.pod, workload_key(member.pod)
    state = State(pods.placed(related, {}, Conventions(), {key}).of(key, [member]))
    nodes = state.nodes.index.members(filters.feasible(pod, state, filters.suitable(pod, state)))
    return dict(
        zip((node.name for node in nodes), scores(pod, nodes, state.nodes) if nodes else (), strict=True)
    )


@pytest.mark.parametrize("seed", [0, 2, 5])
def test_a_pod_gets_a_node_with_the_best_score(kube, seed):
    chance = random.Random(seed)
    cluster = RandomCluster(chance, [kube.namespace])
    for node in cluster.nodes:
        node["spec"]["taints"] += [o.taint("old:PreferNoSchedule")] * (chance.random() < 0.3)
    kube.create(*cluster.nodes)
    time.sleep(0.3)  # The scheduler learns of nodes and pods through separate watches.
    choices = 0
    for number in range(30):
        pod = cluster.pod_with_preferences(name := f"pod-{number}")
        objects = [*listed(kube, "Node", "Namespace", "Pod"), kube.create(pod, dry_run=True)]
        if found := asyncio.run(scores_in(objects, name)):
            kube.create(pod)
            node = wait_for(lambda name=name: kube.node_of(name))
            assert found[node] == max(found.values()), (found, node, pod)
            choices += len(set(found.values())) > 1

    assert choices >= 5


def test_a_controllers_pods_are_kept_apart_by_default(kube):
    kube.create(
        *(
            o.node(f"n{each}", zone=zone, cpu=cpu)
            for each, (zone, cpu) in enumerate(zip("aaab", "8421", strict=True))
        )
    )
    kube.create(o.deployment("web", 0, cpu="200m"))
    for replicas in range(1, 13):
        before = listed(kube, "Pod")
        kube.patch("Deployment", "web", {"spec": {"replicas": replicas}})
        wait_for(lambda n=replicas: sum("nodeName" in each["spec"] for each in kube.list("Pod")) == n)
        names = {each["metadata"]["name"] for each in before}
        [new] = [each for each in listed(kube, "Pod") if each["metadata"]["name"] not in names]
        node = new["spec"].pop("nodeName")

        found = asyncio.run(
            scores_in([*listed(kube, "Node", "Namespace"), *before, new], new["metadata"]["name"])
        )

        assert found[node] == max(found.values()), (found, node)
