"""One job that Kueue, Volcano and its operator's refusals all know of."""

import random

import pytest

from exporter.diagnosis.case import cases
from exporter.diagnosis.diagnoser import Diagnoser
from exporter.diagnosis.groups import Grouping
from exporter.diagnosis.incremental.groups import IncrementalGroups
from exporter.kube.dump import read_dump
from exporter.model.cluster import Cluster
from exporter.model.labels import Conventions
from lab import kueue as k
from tests.quick.diagnosis.test_incremental import OVERDUE_AFTER, published, touched
from tests.quick.diagnosis.test_incremental_volcano import sharing
from tests.quick.diagnosis.test_kueue import admitted, moment, queues
from tests.quick.diagnosis.test_operators import FULL, refusal
from tests.quick.fixes import cluster as c
from tests.situations import volcano as v
from tests.situations.case import explain_dump, label
from tests.situations.pruned import pruned

OWNER = {"apiVersion": "kubeflow.org/v1", "kind": "PyTorchJob", "name": "stuck", "uid": "u"}
AROUND = [*FULL, *queues(), v.queue()]
KUEUE, VOLCANO, REFUSED = "gated/queued/team", "gated/queued/research", "quota/exceeded/pods"


def its(item):
    return c.marked(item, ownerReferences=[OWNER | {"controller": True}])


WORKLOAD, GROUP = its(k.workload("stuck", "main", k.pod_set(3, cpu="1"))), its(v.pod_group())


@pytest.mark.parametrize(
    ("objects", "expected"),
    [
        ([WORKLOAD, GROUP], {KUEUE: 3}),
        ([admitted(WORKLOAD), GROUP], {VOLCANO: 3}),
        ([WORKLOAD, refusal()], {KUEUE: 2, REFUSED: 1}),
        ([GROUP, refusal()], {VOLCANO: 2, REFUSED: 1}),
        ([WORKLOAD, GROUP, refusal()], {KUEUE: 2, REFUSED: 1}),
    ],
)
def test_each_pod_counts_once(objects, expected):
    listed = explain_dump(c.dump_of(AROUND, objects))["workloads"]

    answer = c.explain(AROUND, objects)

    assert {label(each): each["pods"] for each in listed} == expected
    assert answer["pods"] == 3
    assert any("At least 1 pod cannot" in each for each in answer["notes"]) == (REFUSED in expected)


def naming(template):
    template.setdefault("metadata", {})["annotations"] = {"scheduling.k8s.io/group-name": "stuck-group"}


UNOWNED, NAMING = c.marked(v.pod_group(), ownerReferences=[]), k.workload("stuck", "main", k.pod_set(3))
DENIED = c.refused(c.job([None] * 3), 'serviceaccount "app" not found')
naming(NAMING["spec"]["podSets"][0]["template"])
naming(DENIED[0]["spec"]["template"])


@pytest.mark.parametrize(
    ("job", "expected"),
    [
        (NAMING, {"stuck": 3}),
        (DENIED, {"stuck": 3}),
        (admitted(NAMING), {"stuck-group": 3}),
        (c.marked(NAMING, namespace="other"), {"stuck": 3, "stuck-group": 3}),
    ],
)
def test_a_pod_group_without_an_owner_is_not_counted_beside_the_job_that_names_it(job, expected):
    objects = c.dump_of(AROUND, UNOWNED, job)

    for dump in objects, pruned(objects):
        assert {each["workload"]: each["pods"] for each in explain_dump(dump)["workloads"]} == expected


def test_a_gang_whose_other_pods_are_refused_is_explained_by_the_refusal():
    member = c.created(c.EARLIER, its(v.member(0, v.not_ready(1))))

    answer = c.explain(AROUND, its(v.pod_group(2, phase="Inqueue")), member, refusal())

    assert c.causes(answer) == ["exceeded", "gang_incomplete"]
    assert c.summaries(answer) == ["Raise the quota budget to pods=2."]


@pytest.mark.parametrize(
    ("workload", "group", "refused"), [(WORKLOAD, GROUP, refusal()), (NAMING, UNOWNED, DENIED)]
)
def test_the_incremental_diagnosis_gives_what_a_full_pass_gives(workload, group, refused):
    dice, incremental = random.Random(0), IncrementalGroups(Diagnoser(Conventions()), OVERDUE_AFTER)
    choices = [[[], workload, admitted(workload)], [[], group, group], [[], refused]]
    others = [k.workload("other", "main", k.pod_set()), v.pod_group(name="other")]
    chosen, old, now = [[], [], []], Cluster({}), moment(c.NOW)
    for _ in range(60):
        which = dice.randrange(3)
        chosen[which] = dice.choice(choices[which])
        new = sharing(old, read_dump(c.dump_of(AROUND, others, *chosen)).cluster)

        list(incremental.update(new, touched(old, new), now))

        full = Grouping(new, cases(Diagnoser(Conventions()), new, now)).groups().values()
        assert published((g for each in incremental.groups.values() for g in each), now) == published(
            full, now
        )
        old = new


def test_a_dump_does_not_take_a_volcano_job_for_a_batch_job():
    assert pruned([c.as_stored(c.named("Job", "stuck", apiVersion="batch.volcano.sh/v1alpha1"))]) == []
