"""The filters against the scheduler: a pod binds where the model says that it fits, and nowhere else."""

import asyncio
import random
import time
from collections import defaultdict
from itertools import count
from typing import NamedTuple

from accuracy.random_cluster import PREFERRED, TEAMS, RandomCluster
from exporter.diagnosis.question import question_about
from exporter.explain import read_for
from exporter.kube.dump import read_dump
from exporter.model.labels import Conventions
from exporter.model.references import Workload
from exporter.simulation.filters import explained
from exporter.simulation.state import State
from lab import objects as o
from lab.client import api_version
from lab.control_plane import control_plane
from lab.processes import wait_for

_PODS_A_CLUSTER = 25
_FIXTURES = ("Node", "Namespace", "CSINode", "PersistentVolume", "PersistentVolumeClaim")
_namespaces = (f"random-{number}" for number in count())


class Probe(NamedTuple):
    pod: dict
    fits_on: set
    causes: list
    node: str | None
    verdict: str | None

    @property
    def agrees(self):
        return self.node in self.fits_on if self.node else not self.fits_on


def by_word(probes):
    """A pod with several blockers counts under each."""
    groups = defaultdict(list)
    for probe in probes:
        for word in ("All", *(dict.fromkeys(probe.causes) or ["It fits"])):
            groups[word].append(probe)
    return dict(sorted(groups.items(), key=lambda group: -len(group[1])))


def run(seed, pods):
    chance, probes = random.Random(seed), []
    with control_plane() as plane:
        while len(probes) < pods:
            probes += _in_a_new_cluster(plane.client, chance)
            plane.clear()
    return probes


def _in_a_new_cluster(client, chance):
    """The pods that get a node stay there."""
    spaces = [client.within(next(_namespaces)) for _ in range(2)]
    cluster = RandomCluster(chance, [kube.namespace for kube in spaces])
    client.create(*cluster.limits, *cluster.nodes)
    for kube in spaces:
        client.patch("Namespace", kube.namespace, {"metadata": {"labels": {"team": chance.choice(TEAMS)}}})
        kube.create(*cluster.storage(kube.namespace))
    wait_for(lambda: all(c["status"]["phase"] == "Bound" for c in client.list("PersistentVolumeClaim", True)))
    for number in range(2 * len(cluster.names)):
        kube, pod = chance.choice(spaces), cluster.pod(f"resident-{number}", rules=0)
        pod["spec"]["nodeName"] = chance.choice(cluster.names)
        kube.run(pod)
        if chance.random() < 0.15:  # Without a kubelet, it stays terminating.
            kube.request("DELETE", kube.path("Pod", pod["metadata"]["name"]))
    time.sleep(0.3)  # The scheduler learns of nodes, claims and pods through separate watches.
    fixtures = [item for kind in _FIXTURES for item in _listed(client, kind)]
    return [
        _probe(chance.choice([spaces[0], *spaces]), cluster.pod(f"probe-{n}", rules=0.4), cluster, fixtures)
        for n in range(_PODS_A_CLUSTER)
    ]


def _probe(kube, pod, cluster, fixtures):
    name = pod["metadata"]["name"]
    objects = [*fixtures, *_listed(kube, "Pod"), kube.create(pod, dry_run=True)]
    fits_on, causes = _word_of_the_model(objects, kube.namespace, name)
    # A preference draws it to the nodes that the model refuses, should the scheduler allow any.
    if refused := sorted(set(cluster.names) - fits_on):
        term = {"matchExpressions": [o.expression(o.HOSTNAME, "In", *refused)]}
        preferences = [{"weight": 100, "preference": term}]
        pod["spec"]["affinity"]["nodeAffinity"] = {PREFERRED: preferences}
    kube.create(pod)
    wait_for(lambda: kube.node_of(name) or kube.verdict(name), what=f"a verdict on {pod}")
    probe = Probe(pod, fits_on, causes, kube.node_of(name), kube.verdict(name))
    if not probe.node:
        kube.delete("Pod", name)
    return probe


def _listed(kube, kind):
    return [item | {"kind": kind, "apiVersion": api_version(kind)} for item in kube.list(kind, True)]


def _word_of_the_model(objects, namespace, name):
    """Before the scheduler has seen the pod, so with no message to lean on."""
    dump = read_dump(objects)
    question = question_about(
        dump.cluster, Conventions(), dump.taken_at, (), namespace, Workload("barepod", name)
    )
    [subject] = asyncio.run(read_for([question], dump.reader))
    fit, _ = explained(subject.member(name).pod, State(subject.snapshot))
    nodes = () if fit.blockers else subject.index.members(fit.nodes)
    return {node.name for node in nodes}, [blocker.cause.name for blocker in fit.blockers]
