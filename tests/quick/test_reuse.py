"""Pods that ask the same of the nodes cost one narrowing."""

from exporter.diagnose.case import cases
from exporter.diagnose.labels import Conventions
from exporter.diagnose.pods import Diagnostician
from exporter.watch.saved import read_saved
from lab import objects as o
from tests.situations.written import pending

FULL = "0/1 nodes are available: 1 Insufficient cpu."


def test_a_replica_before_its_verdict_reuses_the_narrowing_until_the_nodes_change():
    diagnostician = Diagnostician(Conventions())

    def look_at(*objects):
        saved = read_saved(objects)
        found = cases(diagnostician, saved.cluster, saved.taken_at)
        return [[each.cause.name for each in case.diagnosis.blockers] for case in found]

    old, new = pending("old", cpu="100", verdict=FULL), pending("new", cpu="100")
    assert look_at(o.node("n"), old) == [["too_large"]]
    assert look_at(o.node("n"), old, new) == [["too_large"], ["waiting", "too_large"]]
    assert diagnostician.narrowings == 1

    assert look_at(o.node("n", cordoned=True), old) == [["too_large", "cordoned"]]
    assert diagnostician.narrowings == 2
