"""Pods whose template no command can reach."""

import pytest

from lab import objects as o
from tests.quick.fixes import cluster as c

WEB = o.nodes("web", 1)


def owned(kind, version, **spec):
    owner = {"apiVersion": version, "kind": kind, "name": "stuck", "uid": "owner", "controller": True}
    return c.marked(c.running("stuck-0", None, **spec), ownerReferences=[owner])


@pytest.mark.parametrize(
    ("pod", "words", "notes"),
    [
        (c.running("stuck", None, pool="wbe"), "A bare pod is immutable", []),
        (
            owned("StatefulSet", "apps/v1", pool="wbe"),
            "in the template of the statefulset stuck",
            ["The statefulset stuck was not read."],
        ),
        (
            owned("Cluster", "db.example.invalid/v1", pool="wbe"),
            "an operator's object",
            ["What the cluster stuck does is not modelled."],
        ),
    ],
)
def test_an_edit_is_words_that_say_where_to_make_it(pod, words, notes):
    first = c.explain(WEB, pod)["fixes"][0]

    [step] = first["steps"]
    assert (words in step["text"], step["command"], first["notes"][:1]) == (True, None, notes)


def test_an_operators_pod_is_not_patched_in_place():
    first = c.explain(o.nodes("web", 1, taints=["gpu"]), owned("Cluster", "db.example.invalid/v1"))["fixes"][
        0
    ]

    assert c.verbs(first) == ["words"]


def test_a_job_that_was_not_read_may_have_begun_so_its_template_is_left_alone():
    answer = c.explain(WEB, owned("Job", "batch/v1", pool="wbe"))

    assert not any("which was not read" in step["text"] for fix in answer["fixes"] for step in fix["steps"])


def test_a_bare_pod_that_is_made_again_must_be_admitted():
    first = c.explain(WEB, c.running("stuck", None, pool="wbe", serviceAccountName="gone"))["fixes"][0]

    assert first["notes"][0].startswith("The new pod would be refused")


@pytest.mark.parametrize(
    ("pod", "note"),
    [
        (
            c.running("stuck", None, schedulerName="fargate-scheduler"),
            "What decides about it is not modelled.",
        ),
        (
            c.unschedulable(c.running("stuck", None), "the moon is in the wrong phase"),
            "What decides about it is not modelled.",
        ),
    ],
)
def test_a_pod_that_something_else_decides_about_is_not_simulated(pod, note):
    assert c.explain(WEB, pod)["fixes"][0]["notes"] == [note]


@pytest.mark.parametrize(
    ("spec", "helps"), [({"cpu": "1"}, "yes"), ({"cpu": "5"}, "no"), ({"cpu": "1", "pool": "wbe"}, "no")]
)
def test_more_nodes_help_only_if_they_alone_get_it_running(spec, helps):
    answer = c.explain(WEB, c.running("full", "web-0", cpu="4"), c.deployment([None], **spec))

    assert answer["more_nodes_help"] == helps


def test_a_bare_pod_that_is_made_again_needs_room_too():
    answer = c.explain(
        WEB, c.running("full", "web-0", cpu="4"), c.running("stuck", None, pool="wbe", cpu="1")
    )

    assert c.checked(answer)[0] == f"Correct {o.POOL}=wbe to {o.POOL}=web; add 1 node like web-0."


def test_a_guard_is_not_crossed_by_patching_a_pod_in_place():
    answer = c.explain(o.node("a", taints=["virtual-kubelet.io/provider"]), c.running("stuck", None))

    assert c.commands(*answer["fixes"]) == []


def test_more_nodes_do_not_help_a_pod_that_follows_another_to_a_full_node():
    message = "0/1 nodes are available: 1 Insufficient cpu."
    workload = c.unschedulable(
        c.deployment([None], cpu="1", affinity=o.inter_pod("podAffinity", "db")), message
    )

    answer = c.explain(WEB, c.running("db", "web-0", cpu="4"), workload)

    assert answer["more_nodes_help"] == "no"
