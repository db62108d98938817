"""Which pod speaks for a workload, and under which finding its pods are counted."""

import pytest

from lab import objects as o
from tests.situations.case import explain_dump
from tests.situations.written import events_about, pending

REFUSED = "0/1 nodes are available: 1 node(s) had untolerated taint(s)."
WRONG_POOL, TOO_LARGE, ON_A_NODE = {"pool": "gone"}, {"cpu": "8"}, {"nodeName": "n"}


def replica(name, revision, age, kind="ReplicaSet", verdict=REFUSED, **spec):
    pod = pending(name, verdict=None if "nodeName" in spec else verdict, **spec)
    owner = f"web-{revision}" if kind == "ReplicaSet" else "web"
    pod["metadata"] |= {
        "creationTimestamp": o.timestamp(age),
        "labels": {"pod-template-hash" if kind == "ReplicaSet" else "controller-revision-hash": revision},
        "ownerReferences": [
            {"apiVersion": "apps/v1", "kind": kind, "name": owner, "uid": owner, "controller": True}
        ],
    }
    return pod


def replica_set(revision, number):
    metadata = {"name": f"web-{revision}", "namespace": "shop", "uid": f"web-{revision}"}
    metadata["creationTimestamp"] = o.timestamp(600)
    metadata["annotations"] = {"deployment.kubernetes.io/revision": str(number)}
    metadata["ownerReferences"] = [
        {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web", "uid": "web", "controller": True}
    ]
    return {
        "apiVersion": "apps/v1",
        "kind": "ReplicaSet",
        "metadata": metadata,
        "spec": {"replicas": 2},
        "status": {},
    }


def listed(*objects):
    return [(w["cause"], w["pod"], w["pods"]) for w in explain_dump([o.node("n"), *objects])["workloads"]]


@pytest.mark.parametrize("order", [1, -1])
def test_the_oldest_pod_speaks_and_of_equals_the_first_by_name(order):
    pods = [replica(name, "a", 50, **TOO_LARGE) for name in "cbd"] + [replica("a", "a", 10, **TOO_LARGE)]
    for pod in pods[1:3]:
        pod["metadata"]["creationTimestamp"] = pods[0]["metadata"]["creationTimestamp"]

    assert listed(*pods[::order]) == [("too_large", "b", 4)]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (WRONG_POOL, TOO_LARGE, [("too_large", "new", 2)]),
        (WRONG_POOL, {"verdict": None}, [("waiting", "new", 1), ("no_matching_node", "old", 1)]),
        (WRONG_POOL, ON_A_NODE, [("creating", "new", 1), ("no_matching_node", "old", 1)]),
        (ON_A_NODE, TOO_LARGE, [("too_large", "new", 1), ("creating", "old", 1)]),
        (
            WRONG_POOL | {"kind": "StatefulSet"},
            TOO_LARGE | {"kind": "StatefulSet"},
            [("too_large", "new", 1), ("no_matching_node", "old", 1)],
        ),
    ],
)
def test_a_rollout(old, new, expected):
    assert listed(replica("old", "a", 500, **old), replica("new", "b", 100, **new)) == expected


def test_a_rollout_has_waited_since_its_oldest_pod_and_began_with_its_first():
    pods = [replica("old", "a", 500, **WRONG_POOL), replica("new", "b", 100, **TOO_LARGE)]
    pods.append(replica("old-again", "a", 10, **TOO_LARGE))

    [answer] = explain_dump([o.node("n"), *pods])["workloads"]

    assert (answer["pod"], answer["since"]) == ("new", pods[0]["metadata"]["creationTimestamp"])


def test_the_newest_revisions_refusal_speaks_for_refused_pods_alone():
    old, new = replica_set("a", 1), replica_set("b", 2)
    events = [
        events_about(controller, ("FailedCreate", f"Error creating: {why}", 5))[0]
        | {"metadata": {"name": why, "namespace": "shop"}}
        for controller, why in ((old, "no PriorityClass with name x was found"), (new, "not today"))
    ]

    assert listed(old, new, *events) == [("refused", "", 4)]
    assert listed(old, new, events[1], replica("old", "a", 500, **TOO_LARGE)) == [
        ("refused", "", 2),
        ("too_large", "old", 1),
    ]
