"""Snapshots of objects that no cluster holds."""

from exporter.diagnosis.case import cases
from exporter.diagnosis.diagnoser import Diagnoser
from exporter.diagnosis.groups import Grouping
from exporter.kube.dump import read_dump
from exporter.model.cluster import Cluster
from exporter.model.labels import Conventions
from exporter.server.results import Results


def results_of_cases(found, now=0, cluster=None, nodes=None, changed=()):
    cluster, workloads = cluster or Cluster({}), {}
    for labels, group in Grouping(cluster, found).groups().items():
        workloads.setdefault(labels[:3], []).append(group)
    return Results(cluster, nodes, workloads, [*workloads, *changed], now, overdue_after=0)


def results_of(objects):
    dump, diagnoser = read_dump(objects), Diagnoser(Conventions())
    found = list(cases(diagnoser, dump.cluster, dump.taken_at))
    return results_of_cases(found, dump.taken_at, dump.cluster, diagnoser.index)
