"""Verdicts whose counts no longer fit the nodes."""

import time

import pytest

from lab import objects as o
from lab.control_plane import control_plane
from lab.exporter import Exporter
from lab.processes import assert_becomes, assert_stays, wait_for
from lab.scenario import give_verdict


@pytest.fixture(scope="module")
def plane():
    """Its own, since these tests stop its scheduler."""
    with control_plane() as running:
        yield running


@pytest.fixture
def exporter(start_exporter):
    return start_exporter().ready()


@pytest.fixture
def last_verdict(plane, kube):
    """Lets the real scheduler answer once, and keeps it from correcting itself."""

    def give(**spec):
        time.sleep(1.1)  # Creation times are whole seconds.
        kube.create(o.pod("stuck", **spec))
        wait_for(lambda: kube.verdict("stuck"))
        plane.scheduler.stop()

    yield give
    plane.start_scheduler()


def test_a_shortage_stands_while_nodes_that_cannot_help_come_and_go(kube, exporter, last_verdict):
    gpu = {o.GPU: "1"}
    kube.create(o.node("gpu", offers=gpu), *o.nodes("cpu", 3), *o.nodes("other", 1, taints=["reserved"]))
    kube.run(o.pod("busy", nodeName="gpu", devices=gpu))
    last_verdict(devices=gpu)
    expected = {f"resource/insufficient/{o.GPU}": 1}
    assert_becomes(exporter.diagnoses, expected)

    kube.create(*o.nodes("late", 2))
    assert_stays(exporter.diagnoses, expected, seconds=1.5)
    kube.delete("Node", "cpu-0")
    assert_stays(exporter.diagnoses, expected, seconds=1.5)


def test_a_node_that_is_large_enough_outdates_the_verdict(kube, exporter, last_verdict):
    kube.create(*o.nodes("small", 3))
    last_verdict(cpu="8")
    assert_becomes(exporter.diagnoses, {"resource/too_large/cpu": 1})

    kube.create(o.node("large", cpu="16"))

    assert_becomes(exporter.diagnoses, {"scheduler/waiting": 1})


def test_an_uncordoned_node_outdates_the_verdict(kube, exporter, last_verdict):
    kube.create(*o.nodes("small", 3), o.node("large", cpu="16", cordoned=True))
    last_verdict(cpu="8")
    assert_becomes(exporter.diagnoses, {"node-state/cordoned": 1})

    kube.patch("Node", "large", {"spec": {"unschedulable": False}})

    assert_becomes(exporter.diagnoses, {"scheduler/waiting": 1})


def test_a_volume_conflict_that_only_the_scheduler_sees(plane, kube, exporter):
    """It rewrites an in-tree volume's affinity to a CSI driver's label, which the nodes may lack."""
    plane.scheduler.stop()
    kube.create(o.node("n", zone="a"), *o.volume_with_claim("data", o.expression(o.ZONE, "In", "a")))
    kube.create(o.pod("stuck", claim="data"))

    give_verdict(kube, "stuck", "0/1 nodes are available: 1 node(s) had volume node affinity conflict.")

    assert_becomes(exporter.diagnoses, {"pvc/volume_node_affinity": 1})
    plane.start_scheduler()


def test_a_scheduler_that_counts_only_a_local_volumes_node():
    with control_plane("1.29") as old, Exporter(old.folder, "--kubeconfig", old.kubeconfig) as exporter:
        kube = old.client.within("local")
        kube.create(o.node("large", cpu="16"), *o.nodes("small", 2))
        kube.create(*o.volume_with_claim("data", o.expression(o.HOSTNAME, "In", "large")))
        kube.run(o.pod("busy", nodeName="large", cpu="15"))
        wait_for(lambda: kube.get("PersistentVolumeClaim", "data")["status"]["phase"] == "Bound")

        kube.create(o.pod("stuck", cpu="6", claim="data"))

        wait_for(lambda: "available: 1 Insufficient cpu." in (kube.verdict("stuck") or ""))
        assert_becomes(exporter.ready().diagnoses, {"resource/insufficient/cpu": 1})
