"""What waits in each queue, whatever is folded and whatever tenants name."""

import random
from collections import Counter
from functools import partial

import pytest

from exporter.model import causes
from exporter.model.cluster import Cluster
from exporter.model.overdue import OverdueAfter
from exporter.model.policies import AlertSettings
from exporter.server import queue_series
from tests.situations.queued import GPU, families, job, values

PODS, REQUESTS = "pending_pods_queued", "pending_pods_queued_requests"
SINCE, KINDS = "pending_pods_queued_since_timestamp_seconds", "pending_pods_blocked_queue_info"
MISSING = {"cluster_queue": "", "cause": causes.QUEUE_MISSING}


def test_ten_thousand_jobs_are_counted_by_queue_although_their_workloads_are_folded():
    found = families([job(f"j{n}", queue="ab"[n % 2], pods=2, since=5 + n) for n in range(10_000)])

    assert len(values(found, "pending_pods_by_workload", "workload")) == 2000
    assert values(found, PODS, "namespace", "queue_system", "queue", "cluster_queue", "cause") == {
        "ml/kueue/a/gpus/queued": 10_000,
        "ml/kueue/b/gpus/queued": 10_000,
    }
    assert values(found, SINCE, "queue") == {"a": 5, "b": 6}
    assert values(found, REQUESTS, "resource", "unit") == {
        "cpu/core": 5000,
        "memory/byte": 10_000 << 30,
        "nvidia_com_gpu/integer": 20_000,
    }


def test_one_workloads_jobs_count_in_the_queue_that_each_names():
    found = families([job("nightly", queue=queue, since=n) for n, queue in enumerate("abb")])

    assert values(found, "pending_pods_by_workload", "workload") == {"nightly": 3}
    assert (values(found, PODS, "queue"), values(found, SINCE, "queue")) == (
        {"a": 1, "b": 2},
        {"a": 0, "b": 1},
    )
    assert values(found, REQUESTS, "queue", "resource")["b/nvidia_com_gpu"] == 4


def test_invented_queues_and_resources_push_out_only_their_own():
    invented = [job(f"j{n}", "odd", f"q{n}", **MISSING) for n in range(700)]
    greedy = [job(f"r{n}", requests={f"a.example/r{r}": 10**9 for r in range(30)}) for n in range(3)]

    found = families([*invented, *greedy, job("late", since=900), job("typo", "shop", since=900, **MISSING)])

    pods = values(found, PODS, "namespace", "queue")
    assert (len(pods), pods["ml/main"], pods["shop/main"], pods["odd/(other)"]) == (500, 4, 1, 203)
    asked = {k: v for k, v in values(found, REQUESTS, "namespace", "resource").items() if k.startswith("ml/")}
    assert (len(asked), asked["ml/nvidia_com_gpu"]) == (10, 2)


def test_the_team_is_the_pods_or_else_the_namespaces():
    cluster = Cluster({}, namespaces={"ml": AlertSettings(labels=(("team", "research"),))})
    jobs = [job("a"), job("b", pod_labels=(("team", "vision"),)), job("c", "shop")]

    found = families(jobs, cluster=cluster, labels_allowlist="team")

    assert values(found, PODS, "label_team") == {"research": 1, "vision": 1, "": 1}


@pytest.mark.parametrize("seed", range(20))
def test_the_limit_holds_and_no_pod_or_gpu_is_lost(seed, monkeypatch):
    dice = random.Random(seed)
    monkeypatch.setattr(queue_series, "MOST_SERIES", limit := dice.choice([2, 8, 40]))
    kinds = [dice.choice([1, 3, 50]) for _ in range(4)]
    jobs = []
    for n in range(100):
        namespace, queue, shared, team = (f"x{dice.randrange(most)}" for most in kinds)
        cause, labels = dice.choice([causes.QUEUED, causes.QUEUE_INACTIVE]), (("team", team),)
        asks = {"requests": {GPU: 1000 * n}, "pods": 1 + n % 3, "pod_labels": labels}
        jobs.append(job(f"j{n % 60}", namespace, queue, shared, cause, **asks))

    found = families(jobs, labels_allowlist="team")

    assert len(next(family for family in found if family.name == PODS).samples) <= limit
    assert values(found, PODS, "cause") == Counter(j.labels.cause for j in jobs for _ in range(j.pods))
    assert values(found, REQUESTS, "resource") == {"nvidia_com_gpu": sum(range(100))}


@pytest.mark.parametrize("limit", [1, 5, 40])
def test_a_folded_series_keeps_the_platforms_queue_among_invented_ones(limit):
    invented = [job(f"j{n}", "odd", f"q{n}", **MISSING) for n in range(200)]
    stopped = [job(f"j{n}", f"n{n % 50}", cause=causes.QUEUE_INACTIVE, since=50) for n in range(200)]

    found = families([*invented, *stopped], max_workload_series=limit)

    pods = values(found, "pending_pods_by_workload", "cause", "detail")
    assert (pods["queue_inactive/gpus"], sum(pods.values())) == (200, 400)
    assert len(next(f for f in found if f.name == "pending_pods_by_workload").samples) <= max(limit, 2)
    assert "gpus/ClusterQueue" in values(found, KINDS, "detail", "queue_kind")


def test_queues_of_one_name_are_told_apart_by_their_kind():
    stopped = {"cluster_queue": "main", "cause": causes.QUEUE_INACTIVE}
    jobs = [job("j", "a", **stopped), job("j", "b", local=True, **stopped)]
    jobs += [job("j", "c", system="volcano", **MISSING), job("unnamed", "d", "", **MISSING)]

    assert set(values(families(jobs), KINDS, "namespace", "detail", "queue_kind")) == {
        *("a/main/ClusterQueue", "b/main/LocalQueue", "c/main/Queue", "d//LocalQueue")
    }


def test_a_local_queue_keeps_its_namespace_when_folded():
    jobs = [job(f"j{n}", "ab"[n % 2], **MISSING) for n in range(20)]
    jobs += [job("waits", f"n{n}") for n in range(100)]

    found = families(jobs, max_workload_series=20)

    assert values(found, KINDS, "namespace", "detail", "queue_kind") == {
        "a/main/LocalQueue": 1,
        "b/main/LocalQueue": 1,
    }


def test_the_platforms_clock_has_a_series_only_where_an_annotation_changes_the_count():
    hasty, patient = OverdueAfter(60), OverdueAfter(3600)
    lost = partial(job, **MISSING)
    jobs = [
        lost("plain"),
        lost("agrees", overdue_after=hasty),
        lost("patient", overdue_after=patient, pods=4),
    ]
    jobs.append(lost("hasty", since=800, overdue_after=hasty))

    def counts(**flags):
        found = families(jobs, **flags)
        return [values(found, f"pending_pods_overdue{end}", "workload") for end in ("", "_by_default")]

    assert counts() == [{"plain": 1, "agrees": 1, "hasty": 1}, {"patient": 4, "hasty": 0}]
    assert counts(max_workload_series=1) == [{"(other)": 3}, {"(other)": 6}]


def test_a_job_that_waits_its_turn_is_never_overdue():
    """The rules of 0.2.0 alert on every overdue cause that they do not know."""
    hasty = OverdueAfter(1)
    found = families([job("patient"), job("hasty", overdue_after=hasty), job("lost", **MISSING)], now=10**6)

    assert values(found, "pending_pods_overdue", "workload") == {"lost": 1}
    assert values(found, "pending_pods_overdue_by_default", "workload") == {}
