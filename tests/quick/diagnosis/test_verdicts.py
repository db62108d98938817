"""Which message speaks for a pod, and what it says once the cluster has changed or cannot be read."""

import pytest

from lab import objects as o
from tests.situations.case import blockers_of
from tests.situations.written import events_about, only_answer, pending

CPU, MEMORY = (f"0/1 nodes are available: 1 Insufficient {name}." for name in ("cpu", "memory"))
SELECTOR = "node(s) didn't match Pod's node affinity/selector"
APART, REACH = "node(s) didn't match pod anti-affinity rules", "node(s) had volume node affinity conflict"
UNBOUND = "0/1 nodes are available: pod has unbound immediate PersistentVolumeClaims."
IN_QUEUE = ("Informational", "Request 'a-1' does not fit in queue 'root.ml'", 30)
RELEASED = ("Informational", "Request 'a-1' has become schedulable in queue 'root.ml'", 20)
ON_THE_NODES = ("Informational", f"Unschedulable request 'a-1': {APART} (1x); ", 25)
YUNIKORN = "request is waiting for cluster resources become available"


@pytest.mark.parametrize(
    ("condition", "events", "expected"),
    [
        (CPU, [("FailedScheduling", MEMORY, 5)], "resource/insufficient/cpu"),
        (
            CPU,
            [("FailedScheduling", "Not enough resources for the workload", 5)],
            "resource/insufficient/cpu",
        ),
        (
            None,
            [("FailedScheduling", CPU, 9), ("FailedScheduling", MEMORY, 5)],
            "resource/insufficient/memory",
        ),
        (None, [("FailedScheduling", "Failed to schedule pod, x", 5)], "scheduler/waiting/default-scheduler"),
        (None, [("NotTriggerScaleUp", CPU, 5)], "scheduler/waiting/default-scheduler"),
        ("no", [("FailedScheduling", CPU, 5)], "unknown/unrecognized"),
        ("no", [("Unschedulable", "queue resource quota insufficient", 5)], "quota/queue"),
        (YUNIKORN, [("FailedScheduling", "no", 5)], "resource/insufficient"),
        (YUNIKORN, [IN_QUEUE], "quota/queue"),
        (YUNIKORN, [IN_QUEUE, ("Informational", "a-1 is queued", 5)], "quota/queue"),
        (YUNIKORN, [IN_QUEUE, RELEASED], "resource/insufficient"),
        (YUNIKORN, [IN_QUEUE, ON_THE_NODES, RELEASED], "affinity/pod_anti_affinity"),
    ],
)
def test_the_condition_speaks_unless_an_event_says_more(condition, events, expected):
    pod = pending(verdict=condition)

    assert blockers_of(only_answer([o.node("n"), pod, *events_about(pod, *events)])) == [expected]


def joined(name, seconds_ago, **options):
    node = o.node(name, **options)
    return node | {"metadata": node["metadata"] | {"creationTimestamp": o.timestamp(seconds_ago)}}


@pytest.mark.parametrize(
    ("nodes", "clauses", "expected"),
    [
        pytest.param([joined("n", 99, pool="web")], f"1: 1 {SELECTOR}", "waiting", id="labelled since"),
        pytest.param(
            [joined("n", 99, pool="web"), joined("other", 99)],
            f"2: 2 {SELECTOR}",
            "waiting",
            id="labelled since, beside another pool",
        ),
        pytest.param(
            [joined("old", 99), joined("new", 1, pool="web")],
            f"1: 1 {SELECTOR}",
            "waiting",
            id="joined since",
        ),
        pytest.param(
            [joined("n", 99, pool="web")], "1: 1 node(s) had unto ...", "unrecognized", id="cut off"
        ),
        pytest.param(
            [
                joined("n", 99, pool="web", cpu="8"),
                joined("small", 1, pool="web", cpu="1"),
                joined("other", 99),
            ],
            f"2: 1 Insufficient cpu, 1 {SELECTOR}",
            "insufficient",
            id="a small node that joined since explains nothing away",
        ),
        pytest.param(
            [joined("n", 1, pool="web", cpu="8"), joined("small", 99, pool="web", cpu="1")],
            "1: 1 Insufficient cpu",
            "waiting",
            id="a large node joined since",
        ),
        pytest.param(
            [joined("n", 99, pool="web", cpu="8"), joined("small", 99, pool="web", cpu="1")],
            "2: 1 Insufficient cpu, 1 node(s) were unschedulable",
            "waiting",
            id="uncordoned since",
        ),
    ],
)
def test_nodes_that_have_changed_since_the_verdict(nodes, clauses, expected):
    verdict = f"0/{clauses.replace(':', ' nodes are available:')}"

    answer = only_answer([*nodes, pending(verdict=verdict, pool="web", cpu="2")])

    assert [blocker["cause"] for blocker in answer["blockers"]] == [expected]


@pytest.mark.parametrize(
    ("clauses", "expected"),
    [
        (f"2 {APART}, 1 Insufficient cpu, 1 {SELECTOR}, 1 Too many pods", ["affinity/pod_anti_affinity"]),
        (f"1 {APART}, 2 Insufficient cpu, 1 {SELECTOR}", ["resource/insufficient/cpu"]),
    ],
)
def test_a_scheduler_that_counts_a_node_under_every_filter_that_it_fails(clauses, expected):
    pod = pending(verdict=f"0/3 nodes are available: {clauses}.", pool="web")

    assert blockers_of(only_answer([*o.nodes("web", 2), o.node("other"), pod])) == expected


def claim(name, storage_class=None, phase="Pending", annotations=None, **spec):
    metadata = {"name": name, "namespace": "shop", "annotations": annotations or {}}
    return o.claim(name, storage_class, **spec) | {"metadata": metadata, "status": {"phase": phase}}


def bound(name):
    return claim(name, "", "Bound", {"pv.kubernetes.io/bind-completed": "yes"}, volumeName=name)


DEFAULT = o.storage_class("usual") | {
    "metadata": {"name": "usual", "annotations": {"storageclass.kubernetes.io/is-default-class": "true"}}
}
LATE = o.storage_class("late", "WaitForFirstConsumer")
CHOSEN = {"volume.kubernetes.io/selected-node": "n"}
NOT_FOUND = '0/1 nodes are available: persistentvolumeclaim "data" not found.'


@pytest.mark.parametrize(
    ("storage", "verdict", "expected"),
    [
        pytest.param([bound("data")], NOT_FOUND, ["scheduler/waiting"], id="created since"),
        pytest.param([bound("data")], UNBOUND, ["scheduler/waiting"], id="bound since"),
        pytest.param([], NOT_FOUND, ["pvc/claim_missing"], id="claims unread"),
        pytest.param(
            [claim("data", "late"), LATE], UNBOUND, ["pvc/claim_unbound/late"], id="refused though late"
        ),
        pytest.param([claim("data", "fast")], UNBOUND, ["pvc/claim_unbound/fast"], id="classes unread"),
        pytest.param(
            [claim("data", "fast"), o.storage_class("fast")], None, ["pvc/claim_unbound/fast"], id="new"
        ),
        pytest.param([claim("data"), DEFAULT, LATE], None, ["pvc/claim_unbound"], id="the default class"),
        pytest.param(
            [claim("data", "late", volumeName="pv"), LATE],
            None,
            ["pvc/claim_unbound/late"],
            id="names a volume",
        ),
        pytest.param([claim("data", "", "Lost", volumeName="pv")], None, ["pvc/volume_missing"], id="lost"),
        pytest.param(
            [claim("data", "late", annotations=CHOSEN), LATE],
            CPU,
            ["pvc/provisioning/late"],
            id="placed since",
        ),
        pytest.param(
            [bound("data")],
            f"0/1 nodes are available: 1 {REACH}.",
            ["pvc/volume_node_affinity"],
            id="volumes unread",
        ),
    ],
)
def test_claims_against_the_verdict(storage, verdict, expected):
    answer = only_answer([o.node("n"), *storage, pending(verdict=verdict, claim="data")])

    assert blockers_of(answer) == expected


def test_without_the_volumes_a_conflict_is_put_down_to_other_nodes():
    verdict = f"0/3 nodes are available: 1 {APART}, 2 {REACH}."

    answer = only_answer([*o.nodes("a", 3), bound("data"), pending(verdict=verdict, claim="data")])

    assert blockers_of(answer) == ["affinity/pod_anti_affinity"]


@pytest.mark.parametrize(
    ("clauses", "spec", "expected"),
    [
        ("", {}, "yes"),
        ("", {"affinity": o.pinned_to("n")}, "no"),
        (", 8 node(s) didn't satisfy plugin(s) [NodeAffinity]", {}, "no"),
    ],
)
def test_without_the_nodes_a_pin_shows_in_the_pod_or_in_the_message(clauses, spec, expected):
    verdict = f"0/9 nodes are available: 1 Insufficient cpu{clauses}."

    assert only_answer([pending(verdict=verdict, **spec)])["more_nodes_help"] == expected


def test_a_scheduler_that_we_cannot_read_may_not_follow_the_usual_rules():
    assert blockers_of(only_answer([o.node("n"), pending(verdict="no", pool="gone")])) == [
        "unknown/unrecognized"
    ]
