"""Quiet clusters and odd objects."""

import json

import pytest

from exporter.kube import queries
from lab import objects as o
from lab.control_plane import control_plane
from lab.exporter import Exporter
from lab.processes import assert_becomes, assert_stays
from lab.proxy import Proxy
from lab.scenario import give_verdict


def test_a_quiet_cluster_stays_fresh_though_its_event_watches_expire():
    """An hour in miniature: watches last 2 s instead of 2 min, and etcd is compacted a dozen times."""
    with control_plane(controllers=False) as plane, Proxy(plane) as proxy:
        plane.client.create(o.pod("stuck"))
        with Exporter(plane.folder, "--kubeconfig", proxy.kubeconfig, "--watch-timeout=2s") as exporter:
            assert_becomes(exporter.ready().fresh, 1)
            for _ in range(12):
                plane.compact_etcd()
                assert_stays(exporter.fresh, 1, seconds=2.5)
            assert exporter.value("pending_pods_exporter_watch_errors_total") == 0

    lists = [query for _, path, query in proxy.requests if path.endswith("/events") and "watch" not in query]
    assert len(lists) > 6, "the event watches never expired, so this proved nothing"


def test_a_huge_pod_and_a_hostile_message_cost_no_other_diagnosis(kube, exporter, start_exporter):
    # Escaped as JSON, each "<" takes six bytes, so this pod is a line of 6 MiB.
    huge = o.container() | {"env": [{"name": "BLOB", "value": "<" * (1 << 20)}]}
    kube.create(o.pod("plain"), o.pod("huge", containers=[huge]), o.pod("hostile", schedulerName="in-house"))
    give_verdict(kube, "hostile", '0/1 nodes are available: 1 Insufficient a"} 1\n# TYPE <b>\\, ' * 2000)
    expected = {"plain/no_nodes": 1, "huge/no_nodes": 1, "hostile/unrecognized": 1}

    assert_becomes(lambda: exporter.by("workload", "cause"), expected)
    assert start_exporter().ready().by("workload", "cause") == expected
    assert exporter.fresh() == 1


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (
            {"spec": {"newField": {"x": [1]}, "tolerations": [{"operator": "Near", "effect": "Soon"}]}},
            "waiting",
        ),
        ({"status": {"conditions": [{"type": "New", "status": "Perhaps"}]}}, "waiting"),
        ({"spec": {"containers": [{"resources": {"requests": {"cpu": "3 bushels"}}}]}}, "unrecognized"),
        ({"spec": {"tolerations": "all"}}, "unrecognized"),
    ],
)
def test_a_pod_from_a_future_api_costs_at_most_its_own_diagnosis(
    plane, kube, start_exporter, change, expected
):
    """The real server validates all of this away, so the proxy serves it."""
    pods = [kube.create(o.pod(name, schedulerName="nobody")) for name in ("plain", "odd")]
    page = {
        "metadata": {"resourceVersion": pods[1]["metadata"]["resourceVersion"]},
        "items": [pods[0], pods[1] | change],
    }
    with Proxy(plane) as proxy:

        def serve_the_list(request):
            if request.path == queries.PENDING_PODS.path(""):
                proxy.heal() if "watch" in request.query else proxy.refuse(
                    200, body=json.dumps(page), only="/pods"
                )

        proxy.before_forwarding = serve_the_list
        exporter = start_exporter(kubeconfig=proxy.kubeconfig).ready()

        assert exporter.by("workload", "cause") == {"plain/waiting": 1, f"odd/{expected}": 1}
        assert_becomes(exporter.fresh, 1)
