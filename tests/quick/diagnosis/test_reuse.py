"""Pods that are alike share their work, and no pod gets the answer of one that differs."""

import random

from exporter.diagnosis.case import cases
from exporter.diagnosis.diagnoser import Diagnoser
from exporter.diagnosis.equivalence import equivalence_class
from exporter.kube.dump import read_dump
from exporter.model.labels import Conventions
from lab import objects as o
from tests.situations.written import pending

FULL = "0/1 nodes are available: 1 Insufficient cpu."


def test_a_replica_before_its_verdict_reuses_the_narrowing_until_the_nodes_change():
    diagnoser = Diagnoser(Conventions())

    def set_cluster(*objects):
        dump = read_dump(objects)
        found = cases(diagnoser, dump.cluster, dump.taken_at)
        return [[each.cause.name for each in case.diagnosis.blockers] for case in found]

    old, new = pending("old", cpu="100", verdict=FULL), pending("new", cpu="100")
    assert set_cluster(o.node("n"), old) == [["too_large"]]
    assert set_cluster(o.node("n"), old, new) == [["too_large"], ["waiting", "too_large"]]
    assert diagnoser.filter_runs == 1

    assert set_cluster(o.node("n", cordoned=True), old) == [["too_large", "cordoned"]]
    assert diagnoser.filter_runs == 2


OWNER = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web-abc", "uid": "1", "controller": True}
APART = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"tier": "a"}}}
CHOICES = {
    "namespace": ["shop", "bank"],
    "ownerReferences": [[OWNER], [OWNER | {"name": "api-abc"}], [OWNER | {"kind": "Job"}], []],
    "labels": [{"pod-template-hash": "abc", "tier": "a"}, {"pod-template-hash": "abc"}, {"tier": "b"}],
    "cpu": ["1", "100"],
    "verdict": [FULL, None, "0/1 nodes are available: 1 node(s) didn't have free ports."],
    "affinity": [{}, {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [APART]}}],
    "volumes": [[], [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]],
    "schedulingGates": [[], [{"name": "example.com/hold"}]],
    "schedulerName": ["default-scheduler", "another"],
    "status": [{}, {"nominatedNodeName": "n"}],
}


def written_with(name, choices):
    spec = {key: value for key, value in choices.items() if key not in {"ownerReferences", "labels"}}
    pod = pending(name, **spec)
    pod["metadata"] |= {key: choices[key] for key in ("ownerReferences", "labels")}
    return pod


def test_a_pod_gets_the_same_case_whichever_comes_before_it():
    chance, choices = random.Random(12), {key: values[0] for key, values in CHOICES.items()}
    claim = o.claim("data", storage_class="absent")
    claim["metadata"]["namespace"] = "shop"
    other = pending("other", namespace="other", cpu="7")
    other["metadata"] |= {"ownerReferences": [OWNER | {"uid": "2"}], "labels": {"other": ""}}

    def last_case(*pods):
        dump = read_dump([o.node("n"), claim, *pods])
        found = cases(Diagnoser(Conventions()), dump.cluster, dump.taken_at)
        return [(case, equivalence_class(case)) for case in found][-1]

    seen = set()
    for _ in range(400):
        before, key = written_with("before", choices), chance.choice(list(CHOICES))
        choices[key] = chance.choice(CHOICES[key])
        pod = written_with("this", choices)

        case, shape = last_case(before, pod)

        assert (case, shape) == last_case(other, pod)
        assert case.pod.name == "this"
        seen.add(case.labels.cause)
    assert len(seen) >= 6
