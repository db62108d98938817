"""The incremental diagnosis against one full pass, while Kueue's objects change at random."""

import random
from datetime import UTC, datetime

import pytest

from exporter.diagnosis.case import cases
from exporter.diagnosis.diagnoser import Diagnoser
from exporter.diagnosis.groups import Grouping
from exporter.diagnosis.incremental.groups import IncrementalGroups
from exporter.kube.dump import read_dump
from exporter.model.cluster import Cluster
from exporter.model.kueue import ClusterQueue, Cohort, KueueWorkload, LocalQueue, ResourceFlavor
from exporter.model.labels import Conventions
from lab import kueue as k
from lab import objects as o
from tests.quick.diagnosis.test_incremental import OVERDUE_AFTER, published, touched
from tests.quick.diagnosis.test_kueue import IN_USE, NO_FLAVOR, admitted, queues, told, waiting
from tests.quick.fixes import cluster as c

NOW = datetime.fromisoformat(c.NOW).timestamp()
KINDS = [KueueWorkload, LocalQueue, ClusterQueue, Cohort, ResourceFlavor]
MESSAGES = [
    IN_USE,
    "LocalQueue a doesn't exist",
    "ClusterQueue b is inactive",
    f"{NO_FLAVOR}resource memory unavailable in ClusterQueue",
    f"{NO_FLAVOR}insufficient quota for cpu in flavor a, request > maximum capacity (5 > 2)",
]


def any_object(dice):
    def name():
        return dice.choice("abc")

    def seldom(**fields):
        return fields if dice.random() < 0.15 else {}

    def quotas():
        limits = dice.randrange(4), dice.choice([None, None, 1]), dice.choice([None, None, 1])
        return k.group(**{dice.choice("ab"): {"cpu": limits}})

    def workload():
        pods = k.pod_set(
            dice.choice([1, 3, 6]), cpu="1", **seldom(memory="1Gi"), **seldom(nodeSelector={"t": "1"})
        )
        made = waiting(
            pods, name=f"w{dice.randrange(6)}", queue=name(), kind=dice.choice(["Job", "Job", "Pod"])
        )
        return dice.choice([made, made, admitted(made), told(dice.choice(MESSAGES), made)])

    def pod():
        made = o.pod(
            name := f"w{dice.randrange(6)}", **dice.choice([{}, {"schedulingGates": [{"name": k.GATE}]}])
        )
        owned = seldom(ownerReferences=c.owned_by(o.job(name)))
        grouped = seldom(labels={"kueue.x-k8s.io/pod-group-name": "pod-w0-1a2b3"})
        return c.marked(made, **owned, **grouped) | {"status": {"phase": "Pending"}}

    def cluster_queue():
        odd = seldom(stopPolicy="Hold") | seldom(queueingStrategy="StrictFIFO")
        return k.cluster_queue(name(), quotas(), cohort=dice.choice([None, *"aabc"]), **odd)

    makers = {
        workload: 5,
        pod: 2,
        cluster_queue: 4,
        lambda: k.local_queue(name(), name(), **seldom(stopPolicy="Hold")): 2,
        lambda: k.cohort(name(), quotas(), **seldom(parent=name())): 2,
        lambda: k.flavor(dice.choice("ab"), **seldom(nodeLabels={"t": "2"})): 2,
    }
    made = dice.choices(list(makers), list(makers.values()))[0]()
    at = f"{datetime.fromtimestamp(NOW - dice.randrange(900), UTC):%Y-%m-%dT%H:%M:%SZ}"
    return c.marked(made, creationTimestamp=at, generation=2, managedFields=[{"time": at}])


def cluster_of(objects):
    cluster = read_dump([c.as_stored(each) for each in (o.node("n"), *objects)]).cluster
    return cluster._replace(objects=dict.fromkeys(KINDS, {}) | cluster.objects)  # noqa: RUF024


@pytest.mark.parametrize("seed", range(8))
def test_it_gives_what_a_full_pass_gives(seed):
    dice, incremental = random.Random(seed), IncrementalGroups(Diagnoser(Conventions()), OVERDUE_AFTER)
    objects, old, before, unread, seen = {}, Cluster({}), {}, {}, set()
    for step in range(80):
        for item in (any_object(dice) for _ in range(1 if step else 40)):
            objects[item["kind"], item["metadata"]["name"]] = item
        if dice.random() < 0.15:
            del objects[dice.choice(list(objects))]
        if dice.random() < 0.1:
            unread = dice.choice([{}, {}, {dice.choice(KINDS): "Forbidden."}])
        new = cluster_of(objects.values())
        new = new._replace(objects={kind: each for kind, each in new.objects.items() if kind not in unread})

        list(incremental.update(new, touched(old, new), NOW))

        expected = published(Grouping(new, cases(Diagnoser(Conventions()), new, NOW)).groups().values(), NOW)
        assert published((group for each in incremental.groups.values() for group in each), NOW) == expected
        changed = {key[:3] for key in {*before, *expected} if before.get(key) != expected.get(key)}
        assert changed <= incremental.changed
        old, before, seen = new, expected, seen | {labels.cause for labels in expected}
    assert seen >= {"queued", "queue_too_small"}


def test_a_change_costs_only_the_jobs_that_it_touches():
    incremental = IncrementalGroups(Diagnoser(Conventions()), OVERDUE_AFTER)
    other = k.cluster_queue("other", k.group(default={"cpu": 1}))
    objects = [*queues(), other, k.local_queue("other", "other"), waiting(name="apart", queue="other")]
    objects += [told(IN_USE, waiting(name=f"w{n}")) for n in range(20)]

    def after(*changed):
        objects.extend(changed)
        latest = {(each["kind"], each["metadata"]["name"]): each for each in objects}
        list(incremental.update(cluster_of(latest.values()), (), NOW))
        return {name for _, _, name in incremental.changed}

    usage = [{"name": "default", "resources": [{"name": "cpu", "total": "3"}]}]
    active = k.with_status(queues()[2], k.condition("Active", True))
    assert len(after(active)) == 21
    assert after(active | {"status": active["status"] | {"flavorsReservation": usage}}) == set()
    assert after(admitted(waiting(name="w3"))) == {"w3"}
    assert after(k.cluster_queue("other", k.group(default={"cpu": 0}))) == {"apart"}
    assert after(k.flavor("unused"), k.local_queue("unused", "team"), k.cohort("another")) == set()
