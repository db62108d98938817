"""How many new nodes, like those that go, would give every pod a place."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from exporter.model.changes import AddNodes
from exporter.model.labels import HOSTNAME, ZONE
from exporter.model.references import WorkloadKey
from exporter.model.selectors import requirements_in
from exporter.simulation.cluster_autoscaler import ClusterAutoscaler, Group
from exporter.simulation.cluster_state import SnapshotOf
from exporter.simulation.prediction import predict
from exporter.simulation.run import Run
from exporter.simulation.snapshot import Snapshot

_MOST_ROUNDS, _EFFORT = 4, 80_000


class Replacements(NamedTuple):
    nodes: Counter[str]
    """By the node that they copy."""
    still_at_risk: set[WorkloadKey]
    doubts: list[str]


def replacements(
    snapshots: Sequence[Snapshot], play: Callable[[Run], None], victims: SnapshotOf, going: Collection[str]
) -> Replacements:
    """Nodes are added for the pods that are left over. Since a scheduler uses nodes differently if they are
    there from the start, that is then simulated too, until no run needs more."""
    real, nodes, effort = snapshots[0].nodes, Counter[str](), 0
    most = sum(len(each.members) for each in snapshots)
    groups = [Group("", (like,), most) for like in _one_of_each_kind(going, snapshots)]
    needs: list[Counter[str]] = []

    def with_nodes(run: Run) -> None:
        run.take([AddNodes(*each) for each in nodes.items()], run.states[0])
        run.autoscalers.append(autoscaler := ClusterAutoscaler(groups, real, least_priority=-math.inf))
        needs.append(autoscaler.added)
        play(run)

    for number in range(_MOST_ROUNDS):
        needs.clear()
        found = predict(snapshots, with_nodes, victims, in_order=False, least_runs=1)
        more, effort = +max(needs, key=Counter.total), effort + found.effort
        nodes.update(more)
        if not more or (number and effort > _EFFORT):
            break
    at_risk = {key for key, each in found.workloads.items() if each.failures or not each.is_certain}
    return Replacements(
        nodes, at_risk, ["That many nodes were not simulated from the start."] if more else []
    )


def _one_of_each_kind(going: Collection[str], snapshots: Sequence[Snapshot]) -> list[str]:
    """Nodes are of one kind if the pods cannot tell them apart. The largest come first."""
    index, needs = snapshots[0].nodes.index, {m.pod.needs for each in snapshots for m in each.members}
    keys = {each.key for need in needs for each in requirements_in(need.affinities)}
    keys = (keys | {rule.topology_key for need in needs for rule in need.rules} | {ZONE}) - {HOSTNAME}
    kinds: dict[object, str] = {}
    nodes = filter(None, map(index.node, sorted(going)))
    for node in sorted(nodes, key=lambda node: -node.allocatable.get("cpu", 0)):
        size = tuple(sorted((name, f"{amount:.1e}") for name, amount in node.allocatable.items()))
        kinds.setdefault((tuple(map(node.labels.get, keys)), node.taints, size), node.name)
    return list(kinds.values())
