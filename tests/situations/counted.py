"""Snapshots of objects that no cluster holds."""

from exporter.diagnose.case import cases
from exporter.diagnose.census import Census
from exporter.diagnose.labels import Conventions
from exporter.diagnose.pods import Diagnostician
from exporter.snapshot import Snapshot
from exporter.values import Cluster
from exporter.watch.saved import read_saved


def snapshot_of_cases(found, now=0, cluster=None, nodes=None, changed=()):
    cluster, workloads = cluster or Cluster({}), {}
    for labels, group in Census(cluster, found).groups().items():
        workloads.setdefault(labels[:3], []).append(group)
    return Snapshot(cluster, nodes, workloads, [*workloads, *changed], now, overdue_after=0)


def snapshot_of(objects):
    saved, diagnostician = read_saved(objects), Diagnostician(Conventions())
    found = list(cases(diagnostician, saved.cluster, saved.taken_at))
    return snapshot_of_cases(found, saved.taken_at, saved.cluster, diagnostician.index)
