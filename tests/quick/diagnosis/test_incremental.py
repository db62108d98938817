"""The incremental diagnosis against one full pass, while recorded objects come and go at random."""

import json
import random
import re
from datetime import UTC, datetime

import pytest

from exporter.diagnosis.case import cases
from exporter.diagnosis.diagnoser import Diagnoser
from exporter.diagnosis.groups import Grouping
from exporter.diagnosis.incremental.groups import IncrementalGroups
from exporter.kube.dump import read_dump
from exporter.model.cluster import Cluster
from exporter.model.labels import Conventions
from exporter.model.mappings import differing
from lab import objects as o
from tests.quick.diagnosis.test_groups import ON_A_NODE, TOO_LARGE, WRONG_POOL, replica, replica_set
from tests.situations.case import DUMPS
from tests.situations.written import pending

OVERDUE_AFTER, START = 300, 1_800_000_000
NAMESPACES = ["a", "b", "c", "d"]
RECORDED = [path.read_text() for path in sorted(DUMPS.iterdir())]
THEMES = [
    "Pod",
    "FailedCreate",
    "Nominated",
    '"Available"',
    '"Bound"',
    "StorageClass",
    "ResourceClaim",
    "taint",
]
"""Each seed takes situations that have one of these words, so that what it changes bears on its pods."""
KINDS = ["Node", "PersistentVolumeClaim", "PersistentVolume", "StorageClass"]


class ChangingCluster:
    def __init__(self, seed):
        self.dice, self.now = random.Random(seed), START
        theme = THEMES[seed % len(THEMES)]
        self._scenes = self.dice.choices([text for text in RECORDED if theme in text], k=3)
        self._objects, self._gone, self._unread, self._absent = {}, [], {}, None

    def change(self):
        steps = {self._add_scene: 3, self._replicate: 3, self._remove: 5, self._bring_back: 5, self._wait: 4}
        steps |= {self._roll_out: 2, self._change_a_node: 2, self._lose_sight: 1}
        self.dice.choices(list(steps), list(steps.values()))[0]()

    def cluster(self):
        present = [each for each in self._objects.values() if each["kind"] != self._absent]
        idle = o.deployment("idle", 0) | {"metadata": {"name": "idle", "namespace": "idle"}}
        return read_dump([*present, idle]).cluster._replace(**self._unread)  # An empty dump is refused.

    def _add_scene(self):
        namespace = self.dice.choice(NAMESPACES)
        text = re.sub(r"test-\d+", namespace, self.dice.choice(self._scenes))
        text = re.sub(r"\d{4}-\d\d-\d\dT[\d:.]+Z", self._moment, text).replace(
            '"uid":"', f'"uid":"{namespace}'
        )
        for line in text.splitlines():
            self._put(json.loads(line))

    def _replicate(self):
        if pods := [each for each in self._objects.values() if each["kind"] == "Pod"]:
            pod, name = self.dice.choice(pods), f"copy-{self.dice.randrange(20)}"
            uid = pod["metadata"]["namespace"] + name
            self._put(pod | {"metadata": pod["metadata"] | {"name": name, "uid": uid}})

    def _roll_out(self):
        revision, spec = self.dice.choice("xyz"), self.dice.choice([WRONG_POOL, TOO_LARGE, ON_A_NODE])
        pod = replica(name := f"web-{self.dice.randrange(6)}", revision, 0, **spec)
        created = self._moment()
        self._put(pod | {"metadata": pod["metadata"] | {"uid": name, "creationTimestamp": created}})
        owner = replica_set(self.dice.choice("xyz"), self.dice.randrange(1, 9))
        owner["metadata"]["ownerReferences"][0]["kind"] = self.dice.choice(["Deployment"] * 3 + ["Rollout"])
        self._put(owner)

    def _change_a_node(self):
        if nodes := [each for each in self._objects.values() if each["kind"] == "Node"]:
            node = self.dice.choice(nodes)
            name = self.dice.choice([node["metadata"]["name"], "joined"])
            spec = self.dice.choice([{}, {"unschedulable": True}, {"taints": [o.taint("reserved")]}])
            self._put(node | {"metadata": node["metadata"] | {"name": name}, "spec": spec})

    def _moment(self, *_):
        return f"{datetime.fromtimestamp(self.now - self.dice.randrange(400), UTC):%Y-%m-%dT%H:%M:%SZ}"

    def _remove(self):
        if self._objects:
            self._gone.append(self._objects.pop(self.dice.choice(list(self._objects))))

    def _bring_back(self):
        if self._gone:
            self._put(self._gone.pop(self.dice.randrange(len(self._gone))))

    def _wait(self):
        self.now += self.dice.choice([1, 30, 200])

    def _lose_sight(self):
        namespace = self.dice.choice(NAMESPACES)
        gaps = [{"unread_claims": frozenset([namespace])}, {"unwatched_since": {namespace: self.now}}, {}, {}]
        self._unread, self._absent = self.dice.choice(gaps), self.dice.choice([*KINDS, *[None] * 6])

    def _put(self, item):
        self._objects[item["kind"], item["metadata"].get("namespace"), item["metadata"]["name"]] = item


def touched(old, new):
    """As the watches would report it."""
    events = old.pod_events.keys() | new.pod_events.keys()
    told = (key[1] for key in events if old.pod_events.get(key) != new.pod_events.get(key))
    return [*differing(old.pods, new.pods), *told]


def published(groups, now):
    return {
        group.representative.labels: (
            group._replace(waits=sorted(group.waits, key=str)),
            group.overdue(now, OVERDUE_AFTER),
        )
        for group in groups
    }


@pytest.mark.parametrize("seed", range(24))
def test_it_gives_what_a_full_pass_gives(seed):
    changing, incremental = ChangingCluster(seed), IncrementalGroups(Diagnoser(Conventions()), OVERDUE_AFTER)
    old, before, most = Cluster({}), {}, 0
    for _ in range(50):
        for _ in range(changing.dice.choice([1, 1, 3])):
            changing.change()
        new, now = changing.cluster(), changing.now

        list(incremental.update(new, touched(old, new), now))

        full = Grouping(new, cases(Diagnoser(Conventions()), new, now))
        expected = published(full.groups().values(), now)
        assert published((group for each in incremental.groups.values() for group in each), now) == expected
        assert {
            key[:3] for key in {*before, *expected} if before.get(key) != expected.get(key)
        } <= incremental.changed
        old, before, most = new, expected, max(most, len(expected))
    assert most


class Counted:
    """An incremental diagnosis of these objects, which notes the pods which it counts anew."""

    def __init__(self, objects):
        self.objects, self._cluster, self._names = objects, Cluster({}), []
        self.incremental = IncrementalGroups(Diagnoser(Conventions()), 0, self._note)
        self.first = self.after()

    def after(self, *added):
        self.objects += added
        old, self._cluster, self._names = self._cluster, read_dump(self.objects).cluster, []
        list(self.incremental.update(self._cluster, touched(old, self._cluster), START * 2))
        return sorted(self._names)

    def _note(self, case):
        self._names.append(case.pod.name)
        return case


def test_a_change_costs_only_the_pods_that_it_touches():
    def claim(name):
        return o.claim(name) | {"metadata": {"name": name, "namespace": "shop"}}

    pods = [pending(f"p{n}", claim=f"data-{n}") for n in range(50)]
    counted = Counted([o.node("n"), claim("unused"), o.volume("spare"), *pods])

    assert len(counted.first) == 50
    assert counted.after() == []
    assert counted.after(pending("new")) == ["new"]
    assert counted.after(claim("data-7")) == ["p7"]
    assert counted.after(o.volume("another")) == ["p7"]
    assert counted.incremental.changed == {("shop", "barepod", "p7")}


def test_a_node_costs_only_the_replicas_whose_labels_it_changes():
    pods = [replica(f"web-{n}", "x", 0, pool="new") for n in range(5)]
    pods = [pod | {"metadata": pod["metadata"] | {"uid": f"uid-{n}"}} for n, pod in enumerate(pods)]
    counted = Counted([o.node("n"), *pods])

    def nodes_seen():
        [[group]] = counted.incremental.groups.values()
        return group.representative.diagnosis.funnel.steps[0][1]

    assert counted.after(o.node("second")) == []
    assert nodes_seen() == 2
    counted.objects.remove(pods[0])
    assert counted.after() == []
    assert nodes_seen() == 2  # The next oldest speaks for the rest, and knows of it too.
    assert len(counted.after(o.node("third", pool="new", taints=["reserved"]))) == 4
