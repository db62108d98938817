"""VolumeRestrictions, and disks that only one node can attach."""

import pytest

from lab import objects as o
from tests.quick.fixes import cluster as c

WEB = o.nodes("web", 2)
SOLE = c.disk("data", "ReadWriteOncePod")


@pytest.mark.parametrize(("mode", "fits"), [("ReadWriteOncePod", False), ("ReadWriteMany", True)])
def test_only_one_pod_may_use_a_read_write_once_pod_claim(mode, fits):
    holder = c.running("holder", "web-0", claim="data")

    assert c.fits(WEB, c.disk("data", mode), holder, c.deployment([None], claim="data")) == fits


def test_another_workloads_pod_is_named():
    answer = c.explain(
        WEB, SOLE, c.running("holder", "web-0", claim="data"), c.deployment([None], claim="data")
    )

    assert c.texts(answer) == ["Its ReadWriteOncePod claim data is in use by shop/holder (on web-0)."]


@pytest.mark.parametrize("mode", ["ReadWriteOncePod", "ReadWriteOnce"])
def test_its_old_pod_must_stop_before_the_new_one_starts(mode):
    answer = c.explain(WEB, c.disk("data", mode), c.deployment([None], old=["web-0"], claim="data"))

    assert c.checked(answer) == ["Roll out with the Recreate strategy."]
    assert "no pod may be serving (0 of its 1)" in answer["fixes"][0]["cost"]


def test_replicas_cannot_share_such_a_claim():
    answer = c.explain(WEB, SOLE, c.deployment(["web-0", None], claim="data"))

    assert c.summaries(answer) == ["Give each replica a claim of its own, or make data ReadWriteMany."]
    assert answer["fixes"][0]["notes"] == ["The simulation cannot try it."]


@pytest.mark.parametrize(("attaches", "fits"), [(True, False), (False, True)])
def test_a_driver_that_attaches_nothing_holds_no_disk(attaches, fits):
    driver = c.named("CSIDriver", "csi.example.invalid", spec={"attachRequired": attaches})

    assert c.fits(WEB, driver, c.disk("data"), c.deployment(["web-0", None], claim="data")) == fits


def test_the_schedulers_message_alone_names_the_claim():
    message = (
        "0/2 nodes are available: 2 node has pod using PersistentVolumeClaim with the same name and "
        "ReadWriteOncePod access mode."
    )
    workload = c.deployment([None], volumes=o.mounting("data", "unused"))

    answer = c.overview(WEB, SOLE, c.unschedulable(workload, message))

    assert c.texts(answer) == ["Another pod uses its ReadWriteOncePod claim data."]


@pytest.mark.parametrize("make", [c.stateful_set, c.deployment])
def test_its_own_replica_is_named_as_such(make):
    own = c.explain(WEB, SOLE, make(["web-0", None], claim="data"))

    assert "is in use by its own replica shop/stuck-" in c.texts(own)[0]


def test_replicas_that_share_a_disk_may_be_kept_on_one_node():
    *rest, pod = c.deployment(["web-0", "web-1"], claim="data", pool="web")
    nodes = [WEB[0], o.node("web-1", pool="web", cordoned=True, taints=["node.kubernetes.io/unschedulable"])]

    answer = c.explain(nodes, c.disk("data"), rest, pod | {"status": {"phase": "Pending"}})

    keep = c.fix(answer, "Keep its replicas on the one node")
    assert c.edits(keep) == [("add", "affinity", o.inter_pod("podAffinity", "stuck"))]
