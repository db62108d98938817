"""Whose trouble it is, and the advice of a series."""

import pytest

from lab import objects as o
from tests.situations.case import advice_of, blockers_of, explain_dump, words_of
from tests.situations.written import only_answer, pending

REFUSED = "0/2 nodes are available: 2 node(s) had untolerated taint(s)."
NODES = [o.node("a", pool="web", zone="a"), o.node("b", pool="gpu", zone="b", taints=["gpu"])]


def responsible(*specs, **flags):
    """With each spec in a namespace of its own."""
    pods = [pending(namespace=f"team-{n}", verdict=REFUSED, **spec) for n, spec in enumerate(specs)]
    claims = [
        o.claim("data", "gone") | {"metadata": {"name": "data", "namespace": f"team-{n}"}} for n in range(3)
    ]
    report = explain_dump([*NODES, o.storage_class("fast"), *claims, *pods], **flags)
    return [each["responsible"] for each in report["workloads"]]


@pytest.mark.parametrize(
    "spec", [{"pool": "spot-v2"}, {"pool": "gpu"}, {"claim": "data"}, {"devices": {"example.com/fpga": "1"}}]
)
def test_the_very_same_unmet_thing_in_three_namespaces_is_the_platforms(spec):
    assert responsible(spec, spec) == ["application"] * 2
    assert responsible(spec, spec, spec) == ["platform"] * 3
    assert responsible(spec, spec, spec, namespace="team-0") == ["platform"]


@pytest.mark.parametrize(
    "specs",
    [
        [{"pool": name} for name in ("wbe", "spot", "batch")],
        [{"memory": "100Gi"}] * 3,
        [{"claim": "absent"}] * 3,
        [{"nodeSelector": {o.POOL: "web", o.ZONE: "b"} | more} for more in ({}, {}, {o.HOSTNAME: "a"})],
    ],
)
def test_unrelated_mistakes_in_three_namespaces_are_the_applications(specs):
    assert responsible(*specs) == ["application"] * 3


@pytest.mark.parametrize(
    "membership",
    [{"workloadRef": {"name": "job", "podGroup": "gang"}}, {"schedulingGroup": {"podGroupName": "gang"}}],
)
def test_an_incomplete_gang_is_held_and_no_silent_scheduler(membership):
    answer = only_answer([o.node("n"), pending(**membership)])

    assert (blockers_of(answer), advice_of(answer)) == (["gated/gang"], "no/application")
    assert "the group " in words_of(answer)


@pytest.mark.parametrize(
    ("clause", "expected"),
    [
        ("Insufficient cpu", "resource/insufficient/cpu"),
        ("node(s) lack a licence", "unknown/unrecognized"),
        ("Insufficient example.com/vgpu", "resource/not_offered/example.com/vgpu"),
        (
            "node(s) didn't have free ports for the requested pod ports",
            "resource/not_offered/example.com/vgpu",
        ),
    ],
)
def test_a_resource_that_an_extender_serves_is_no_missing_device(clause, expected):
    verdict = f"0/1 nodes are available: 1 {clause}."

    answer = only_answer([o.node("n"), pending(verdict=verdict, devices={"example.com/vgpu": "1"}, cpu="1")])

    assert blockers_of(answer)[0] == expected
