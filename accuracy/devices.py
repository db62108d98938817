"""The model of the allocator against the scheduler: a pod binds where the model says that it may."""

import asyncio
import random
import time
from collections import defaultdict
from itertools import count
from typing import NamedTuple

from accuracy.random_devices import RandomDevices
from exporter.diagnosis.question import question_about
from exporter.explain import read_for
from exporter.kube.dump import read_dump
from exporter.model.labels import Conventions
from exporter.model.references import Workload
from exporter.simulation.devices import doubts_about_devices
from exporter.simulation.filters import explained
from exporter.simulation.state import State
from lab import devices as d
from lab import objects as o
from lab.client import api_version
from lab.processes import wait_for

NOT_MODELLED = "Not modelled"
_PODS_A_CLUSTER = 14
_CLAIM_KINDS = ("ResourceClaim", "ResourceClaimTemplate")
_LAG = 2
"""Seconds within which the scheduler has seen a write, and tried a pod again."""
_namespaces = (f"devices-{number}" for number in count())


class Probe(NamedTuple):
    claims: list
    word: str
    """The model's: its first blocker's evidence, that the pod fits, or `NOT_MODELLED`."""
    fits_on: set
    doubts: list
    node: str | None
    verdict: str | None

    @property
    def agrees(self):
        """Where something is not modelled, the model only rules nodes out."""
        return self.node in self.fits_on if self.node else self.word == NOT_MODELLED or not self.fits_on


def by_word(probes):
    groups = defaultdict(list)
    for probe in probes:
        for word in ("All", probe.word):
            groups[word].append(probe)
    return dict(sorted(groups.items(), key=lambda group: -len(group[1])))


def run(seed, pods):
    chance, probes = random.Random(seed), []
    with d.plane_with_device_taints() as plane:
        while len(probes) < pods:
            probes += in_a_new_cluster(plane.client, chance)
            plane.clear()
    return probes


def in_a_new_cluster(client, chance, *, taints=True):
    """The pods that get a node stay there, and later ones may share their claims.

    Without the feature gate, the API server has no DeviceTaintRules, and drops taints and tolerations.
    """
    kube, cluster = client.within(next(_namespaces)), RandomDevices(chance)
    labels = {"resource.kubernetes.io/admin-access": "true"}
    client.patch("Namespace", kube.namespace, {"metadata": {"labels": labels}})
    fixtures = [*cluster.nodes, *cluster.classes, *cluster.slices, *cluster.rules * taints]
    fixtures = [client.create(each) for each in fixtures] + _listed(client, "Namespace")
    time.sleep(0.3)  # The scheduler learns of each kind through a watch of its own.
    probes, in_use = [], []
    for name in (f"probe-{number}" for number in range(_PODS_A_CLUSTER)):
        makers = chance.choices([d.claim, d.template], k=chance.choice([1, 1, 1, 2]))
        claims = [cluster.claim(make, f"{name}-{number}") for number, make in enumerate(makers)]
        kube.create(*claims)
        names = {kind: [c["metadata"]["name"] for c in claims if c["kind"] == kind] for kind in _CLAIM_KINDS}
        shared = [chance.choice(in_use)] if in_use and chance.random() < 0.15 else []
        spec = d.claiming(*names["ResourceClaimTemplate"], claims=[*names["ResourceClaim"], *shared])
        spec |= {"nodeSelector": {o.ZONE: chance.choice("ab")}} if chance.random() < 0.15 else {}
        probes.append(_probe(kube, o.pod(name, **spec), claims, cluster.names, fixtures))
        in_use += names["ResourceClaim"] if probes[-1].node else []
    return probes


def _probe(kube, pod, claims, nodes, fixtures):
    """A gate holds the pod while its claims are made, and until the model has spoken."""
    name, templates = pod["metadata"]["name"], sum(each["kind"] != "ResourceClaim" for each in claims)
    pod["spec"]["schedulingGates"] = [{"name": "example.com/probe"}]
    kube.create(pod)
    wait_for(lambda: len(kube.get("Pod", name)["status"].get("resourceClaimStatuses", ())) == templates)
    objects = [*fixtures, *(item for kind in ("Pod", *_CLAIM_KINDS) for item in _listed(kube, kind))]
    for item in (each for each in objects if each["kind"] == "Pod" and each["metadata"]["name"] == name):
        del item["spec"]["schedulingGates"], item["status"]["conditions"]
    word, fits_on, doubts = _word_of_the_model(objects, kube.namespace, name)
    change = {"schedulingGates": None}
    # A preference draws it to the nodes that the model refuses, should the scheduler allow any.
    if refused := sorted(set(nodes) - fits_on):
        preference = {
            "weight": 100,
            "preference": {"matchExpressions": [o.expression(o.HOSTNAME, "In", *refused)]},
        }
        change["affinity"] = {
            "nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [preference]}
        }
    gated = kube.verdict(name)
    kube.patch("Pod", name, {"spec": change})
    wait_for(lambda: kube.node_of(name) or kube.verdict(name) != gated, what=f"a verdict on {pod}")
    deadline = time.monotonic() + _LAG * bool(fits_on and not doubts)
    while not kube.node_of(name) and time.monotonic() < deadline:
        time.sleep(0.1)
    probe = Probe(claims, word, fits_on, doubts, kube.node_of(name), kube.verdict(name))
    if not probe.node:
        kube.delete("Pod", name)
    return probe


def _listed(kube, kind):
    return [item | {"kind": kind, "apiVersion": api_version(kind)} for item in kube.list(kind)]


def _word_of_the_model(objects, namespace, name):
    """Before the scheduler has seen the pod, so with no message to lean on."""
    elsewhere = {"apiVersion": "v1", **o.pod("dns", nodeName="elsewhere"), "status": {"phase": "Running"}}
    elsewhere["metadata"]["namespace"] = "kube-system"  # This shows that the dump spans namespaces.
    dump = read_dump([*objects, elsewhere])
    question = question_about(
        dump.cluster, Conventions(), dump.taken_at, (), namespace, Workload("barepod", name)
    )
    [subject] = asyncio.run(read_for([question], dump.reader))
    pod, state = subject.member(name).pod, State(subject.snapshot)
    fit, blockers = explained(pod, state)
    if blockers:
        for blocker in blockers:  # Each must have words.
            assert blocker.describe(subject.pending(subject.case)).text
        return type(blockers[0].evidence).__name__, set(), []
    doubts = {
        node.name: list(filter(None, doubts_about_devices(pod, node.name, state)))
        for node in subject.index.members(fit.nodes)
    }
    fewest = min(doubts.values(), key=len)
    return NOT_MODELLED if fewest else "It fits", set(doubts), fewest
