"""The incremental diagnosis against one full pass, while Volcano's objects come, change and go at random."""

import random

import pytest

from exporter.diagnosis.case import cases
from exporter.diagnosis.diagnoser import Diagnoser
from exporter.diagnosis.groups import Grouping
from exporter.diagnosis.incremental.groups import IncrementalGroups
from exporter.kube.dump import read_dump
from exporter.model.cluster import Cluster
from exporter.model.labels import Conventions
from exporter.model.volcano import PodGroup, Queue
from lab import objects as o
from tests.quick.diagnosis.test_incremental import OVERDUE_AFTER, START, Counted, published, touched
from tests.quick.fixes import cluster as c
from tests.situations import volcano as v

QUEUES, JOBS = ["research", "ops", "org"], ["a", "b", "c"]
ORIGIN = v.not_ready(origin=f"a-1: {v.FULL}")
MESSAGES = ["", v.placed(), v.placed(once="resource is released"), *[v.not_ready(2)] * 3, v.FULL, ORIGIN]


def some_object(dice):
    def cpu():
        return dice.choice([None, {"cpu": dice.choice([1, 3, 6, 20])}])

    name, number = dice.choice(JOBS), dice.randrange(3)
    spec = dice.choice([{}, {}, {"cpu": "1"}, {"pool": "gpu"}, {"nodeName": "n0"}])
    pod = v.member(number, dice.choice(MESSAGES), of=name, **spec)
    event = o.event(c.as_stored(pod), "FailedScheduling", dice.choice(MESSAGES[1:]), source="volcano")
    queue = v.queue(
        dice.choice(QUEUES),
        state=dice.choice(["Open"] * 5 + ["Closed"]),
        parent=dice.choice(["", "", "org"]),
        capability=cpu(),
        allocated=cpu(),
        guarantee={"resource": dice.choice([None, None, cpu()])},
    )
    group = v.pod_group(
        dice.randint(1, 3),
        cpu(),
        name=name,
        queue=dice.choice(QUEUES[:2]),
        phase=dice.choice(["Pending", "Pending", "Inqueue", "Inqueue", "Running"]),
        says=dice.choice(["", "", ORIGIN]),
    )
    return dice.choice(
        [
            *(
                pod,
                pod,
                v.owned(pod, "other", "MPIJob", "kubeflow.org/v2"),
                c.marked(event, name=f"e{number}"),
            ),
            *(queue, queue, group, v.owned(group, name, "ReplicaSet", "apps/v1")),
            o.node(f"n{number}", pool=dice.choice(["cpu", "cpu", "gpu"])),
        ]
    )


def sharing(old, new):
    """As in the server, a store that has not changed is the same object."""
    objects = {
        kind: old.all(kind) if old.objects.get(kind) == each else each for kind, each in new.objects.items()
    }
    return new._replace(objects=objects, nodes=old.nodes if old.nodes == new.nodes else new.nodes)


@pytest.mark.parametrize("seed", [*range(7), 83])
def test_it_gives_what_a_full_pass_gives(seed):
    dice, incremental = random.Random(seed), IncrementalGroups(Diagnoser(Conventions()), OVERDUE_AFTER)
    objects, old, before, seen = {}, Cluster({}), {}, set()
    for step in range(70):
        for _ in range(dice.choice([1, 1, 3]) if step else 15):
            item = some_object(dice)
            objects[item["kind"], item["metadata"]["name"]] = item
        if dice.random() < 0.3:
            del objects[dice.choice(list(objects))]
        new = read_dump(list(map(c.as_stored, [*objects.values(), o.deployment("idle", 0)]))).cluster
        unread = {dice.choice([Queue, PodGroup]): "It may not be read."} if dice.random() < 0.05 else {}
        new = sharing(old, new._replace(unread_kinds=unread))

        list(incremental.update(new, touched(old, new), START))

        full = Grouping(new, cases(Diagnoser(Conventions()), new, START))
        expected = published(full.groups().values(), START)
        assert published((group for each in incremental.groups.values() for group in each), START) == expected
        changed = {key[:3] for key in {*before, *expected} if before.get(key) != expected.get(key)}
        assert changed <= incremental.changed
        old, before, seen = new, expected, seen | {labels.cause for labels in expected}
    assert len(seen) >= 4


def test_a_change_costs_only_the_jobs_and_pods_that_it_touches():
    waiting = [v.pod_group(needs={"cpu": n % 5 + 1}, name=f"job{n}") for n in range(50)]
    gang = [v.pod_group(1, phase="Running"), *(v.member(n, v.FULL) for n in range(5))]
    counted = Counted(list(map(c.as_stored, [*o.nodes("cpu", 2), v.queue(), *waiting, *gang])))

    def after(item):
        pods = counted.after(c.as_stored(item))
        return len(pods), len(counted.incremental.changed)

    assert after(v.queue(allocated={"cpu": "3"})) == (0, 0)
    assert after(v.pod_group(name="one-more")) == (0, 1)
    assert after(v.member(9, v.FULL)) == (1, 1)
    assert after(o.node("joined", pool="cpu")) == (0, 1)
    assert after(v.queue(capability={"cpu": "9"})) == (0, 50)
    assert after(v.queue(capability={"cpu": "4"})) == (0, 10)
