"""A DaemonSet's nodes, and its rollout."""

import pytest

from lab import objects as o
from tests.quick.fixes import cluster as c

SMALL = o.node("small", cpu="1")
SURGE = {"maxSurge": 1, "maxUnavailable": 0}
LOWER = "Lower its cpu request from 2 to 1."


def names(count):
    return [f"web-{n}" for n in range(count)]


def first_fix(*objects):
    return c.explain(*objects)["fixes"][0]


@pytest.mark.parametrize(
    ("options", "spec", "gets_a_pod"),
    [
        ({}, {}, True),
        ({"taints": ["gpu"]}, {}, False),
        ({"taints": ["gpu"]}, {"tolerations": o.tolerate("gpu")}, True),
        ({"taints": ["node.kubernetes.io/disk-pressure"]}, {}, True),
        ({"taints": ["node.kubernetes.io/network-unavailable"]}, {}, False),
        ({"taints": ["node.kubernetes.io/network-unavailable"]}, {"hostNetwork": True}, True),
        ({}, {"nodeSelector": {o.HOSTNAME: "small"}}, False),
    ],
)
def test_the_request_must_fit_every_node_that_gets_a_pod(options, spec, gets_a_pod):
    workload = c.daemon_set(waiting=["small"], cpu="2", **spec)

    summary = first_fix(SMALL, o.node("tiny", cpu="500m", **options), workload)["summary"]

    assert summary.endswith("to 500m." if gets_a_pod else "to 1.")


@pytest.mark.parametrize(("effect", "stops"), [("NoSchedule", False), ("NoExecute", True)])
def test_a_pod_is_removed_only_for_a_no_execute_taint(effect, stops):
    nodes = [SMALL, o.node("web-0", taints=[f"gpu:{effect}"])]
    workload = c.daemon_set(on=["web-0"], waiting=["small"], strategy=SURGE, cpu="2")

    assert ("serving" in first_fix(nodes, workload)["cost"]) == stops


@pytest.mark.parametrize("count", [2, 12])
def test_a_surge_keeps_every_pod_serving(count):
    first = first_fix(
        SMALL,
        o.nodes("web", count),
        c.daemon_set(on=names(count), waiting=["small"], strategy=SURGE, cpu="2"),
    )

    assert (first["summary"], first["checked"]) == (LOWER, True)
    assert first["cost"].endswith("uses. Its running pods are replaced.")


def test_a_surge_cannot_share_a_host_port_with_the_old_pod():
    workload = c.daemon_set(on=names(2), waiting=["small"], strategy=SURGE, cpu="2", port=80)

    first = first_fix(SMALL, o.nodes("web", 2), workload)

    strategy = {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}}
    assert (c.edits(first)[-1], first["checked"]) == (("add", "/spec/updateStrategy", strategy), True)


@pytest.mark.parametrize(("count", "unavailable", "serving"), [(3, 2, 2), (3, "26%", 2), (30, 2, 29)])
def test_a_rollout_stops_as_many_as_max_unavailable_allows(count, unavailable, serving):
    workload = c.daemon_set(
        on=names(count), waiting=["small"], strategy={"maxUnavailable": unavailable}, cpu="2"
    )

    assert (
        f"only {serving} of its {count + 1} pods" in first_fix(SMALL, o.nodes("web", count), workload)["cost"]
    )


def test_under_on_delete_only_the_waiting_pod_is_replaced():
    workload = c.daemon_set(on=names(2), waiting=["small"], cpu="2")
    workload[0]["spec"]["updateStrategy"] = {"type": "OnDelete"}

    first = first_fix(SMALL, o.nodes("web", 2), workload)

    assert c.commands(first)[1] == "kubectl -n shop delete pod stuck-small --ignore-not-found"
    assert (first["checked"], "replaced" in first["cost"]) == (True, False)


@pytest.mark.parametrize(("count", "surge"), [(3, 1), (3, 2), (12, 1)])
def test_room_for_one_more_pod_in_the_quota_lets_a_surge_end(count, surge):
    quota = c.quota({"pods": str(count + 2)}, {"pods": str(count + 1)})
    workload = c.daemon_set(on=names(count), waiting=["small"], strategy=SURGE | {"maxSurge": surge}, cpu="2")

    first = first_fix(SMALL, o.nodes("web", count), quota, workload)

    assert (first["summary"], first["checked"]) == (LOWER, True)
