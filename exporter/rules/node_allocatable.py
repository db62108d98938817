"""NodeResourcesFit, as if the nodes were empty: a node's allocatable must hold the pod's requests."""

from collections.abc import Iterator, Sequence
from itertools import starmap

from exporter.model import causes
from exporter.model.nodes import NodeSet
from exporter.model.pods import PodInfo
from exporter.model.quantities import format_quantity, is_extended
from exporter.model.text import amount_of, some_of
from exporter.rules.framework.addons import device_plugin, trouble_on
from exporter.rules.framework.cure import Cure, Harm
from exporter.rules.framework.cure_context import CureContext
from exporter.rules.framework.diagnosis import Step
from exporter.rules.framework.evidence import Blocker, Description, NodeEvidence, resource_list
from exporter.rules.framework.node_index import NodeIndex, union
from exporter.rules.framework.node_infos import NodeInfos
from exporter.rules.framework.other_nodes import why_not_on
from exporter.rules.framework.pending_pod import PendingPod
from exporter.rules.framework.pod_edits import MEGA_CPU, cpu_in_thousandths, in_thousandths
from exporter.rules.framework.request_sources import request_sources
from exporter.rules.framework.requests import lowering
from exporter.rules.framework.rule import Phase, Rule, Status


def filter_nodes(pod: PodInfo, infos: NodeInfos, nodes: NodeSet) -> Status | None:
    index = infos.index
    down = index.tainted(pod.needs.tolerations).out_of_service
    too_small = {
        name: small
        for name, amount in pod.needs.requests
        if (small := nodes & ~index.holding(name, amount) & ~_unknown(name, index, nodes, down))
    }
    if not too_small:
        return None
    if large_enough := nodes & ~union(too_small.values()):
        return Status(large_enough)

    on_all = tuple(name for name, small in too_small.items() if small == nodes)
    names = on_all or tuple(too_small)
    evidence = TooLarge(names, nodes, only_together=not on_all)
    blocker = Blocker(causes.TOO_LARGE, evidence, resource_list(names))
    if all(is_extended(name) and not nodes & index.holding(name, 1) for name in names):
        # The nodes' device plugin is down, and may or may not work on a new node.
        blocker = blocker._replace(more_nodes_help="maybe", responsible="platform")
    return Status(nodes, (blocker,))


class TooLarge(NodeEvidence, frozen=True):
    resources: tuple[str, ...]
    nodes: NodeSet
    only_together: bool
    """Some node is large enough for each resource, but none for all."""

    def describe(self, blocker: Blocker, pending: PendingPod) -> Description:
        names, requests = self.resources, dict(pending.needs.requests)
        wanted = " and ".join(amount_of(name, requests[name]) for name in names)
        if self.only_together:
            sentences = [f"No node that it may use has {wanted} together.", *request_sources(names, pending)]
        elif any(name in dict(pending.needs.overhead) for name in names):
            sentences = list(request_sources(names, pending))
        else:
            sentences = [f"It asks for {wanted}.", *request_sources(names, pending)]
        texts, steps = zip(*(_against_nearest(name, self.nodes, pending) for name in names), strict=True)
        sentences += [
            *texts,
            *_typos(names, pending),
            _larger_behind_taints(pending) or _larger_elsewhere(self.nodes, pending),
        ]
        return Description(" ".join(sentences), steps[0] if self.only_together else " ".join(steps))

    def cures(self, ctx: CureContext) -> Iterator[Cure]:
        requests = dict(ctx.pod.needs.requests)
        for name in self.resources if self.only_together else self.resources[:1]:
            if corrections := list(cpu_in_thousandths(ctx) if name == "cpu" else ()):
                yield from corrections
            elif largest := ctx.index.largest(name, self.nodes):
                most = min(largest, requests[name] - 1)
                yield from lowering(name, most, most // 8, Harm.ADAPTATION, ctx)
        if not ctx.pending.pinned and all(ctx.index.largest(name, self.nodes) for name in self.resources):
            wanted = " and ".join(amount_of(name, requests[name]) for name in self.resources)
            summary = f"Provide nodes like {ctx.index.first(self.nodes).name} with room for {wanted}"
            yield ctx.by_hand(Harm.SACRIFICE, summary, cost="Larger nodes to pay for.")


def _unknown(resource: str, index: NodeIndex, nodes: NodeSet, down: NodeSet) -> NodeSet:
    """The nodes whose allocatable amount of the resource is no sign of their size."""
    if not is_extended(resource):
        return down & ~index.holding("cpu", 1)  # A starting node may have reported no sizes yet.
    if not nodes & index.offering(resource):
        return nodes  # `extended_resources` reports that.
    return down & ~index.holding(resource, 1)


def _against_nearest(name: str, nodes: NodeSet, pending: PendingPod) -> Description:
    """Compares one request with the largest of the nodes that could hold the pod's other requests."""
    index = pending.index
    rest = [request for request in pending.needs.requests if request[0] != name]
    holding_rest = nodes & index.holding_all(rest) or nodes
    if not (largest := index.largest(name, holding_rest)):
        subject = pending.its_nodes(holding_rest, "has", "have")
        none = Description(f"{subject} no {name} to give.", _get_some(name))
        if not is_extended(name):
            return none
        if installed := dict(index.first(holding_rest).capacity).get(name):
            unhealthy = f"Of its capacity of {format_quantity(name, installed)}, none is reported healthy."
            none = none.with_cause(Description(unhealthy, ""))
        return none.with_cause(trouble_on(holding_rest, device_plugin(name), pending))

    node = index.first(holding_rest & index.holding(name, largest))
    best, capacity = node.name, dict(node.capacity).get(name, 0)
    if nodes.bit_count() == 1:
        subject = pending.its_nodes(nodes, "has", "have")
    elif holding_rest == nodes:
        subject = f"The largest of its nodes, {best}, has"
    else:
        lacking = (request for request in rest if nodes & ~index.holding(*request))
        subject = f"The largest node with {' and '.join(starmap(amount_of, lacking))}, {best}, has"
    text, overhead = f"{subject} {amount_of(name, largest)}.", dict(pending.needs.overhead).get(name, 0)
    if capacity >= dict(pending.needs.requests)[name]:
        rest_is = "not healthy" if is_extended(name) else "reserved for the system"
        text += (
            f" That is its allocatable: the rest of its capacity of {amount_of(name, capacity)} is {rest_is}."
        )
    if overhead >= largest:
        return Description(text, f"Correct the overhead of the RuntimeClass {pending.needs.runtime_class}.")
    if meant := _cpu_meant(name, pending):
        return Description(text, f"Write its cpu request as {meant}, if that is what it means.")
    larger = "" if pending.pinned else ", or add a larger kind of node"
    return Description(
        text, f"Lower its {name} request to at most {format_quantity(name, largest - overhead)}{larger}."
    )


def _get_some(name: str) -> str:
    if name.startswith("hugepages-"):
        return f"Reserve {name} on the nodes and restart their kubelets, or stop asking for it."
    if is_extended(name):
        return f"Check the device plugin for {name} on those nodes."
    return f"Stop asking for {name}."


def _larger_behind_taints(pending: PendingPod) -> str:
    large = pending.diagnosis.funnel.behind_taints & pending.index.holding_all(pending.needs.requests)
    by_keys = pending.index.tainted(pending.needs.tolerations).by_keys
    keys = some_of(key for keys, nodes in by_keys.items() if nodes & large for key in keys)
    return f"There are larger nodes ({pending.names(large)}) behind the taint {keys}." if large else ""


def _larger_elsewhere(nodes: NodeSet, pending: PendingPod) -> str:
    large = pending.index.holding_all(pending.needs.requests) & ~nodes
    return why_not_on(large, ("is large enough", "are large enough"), pending)


def _typos(names: Sequence[str], pending: PendingPod) -> Iterator[str]:
    if "cpu" in names and dict(pending.needs.requests)["cpu"] >= MEGA_CPU:
        yield "M stands for millions of CPUs, and m for thousandths of one."
    elif any(_cpu_meant(name, pending) for name in names):
        yield "A number without a unit is whole CPUs, and m stands for thousandths of one."


def _cpu_meant(name: str, pending: PendingPod) -> str:
    own = dict(pending.needs.requests)[name] - dict(pending.needs.overhead).get(name, 0)
    return in_thousandths(own) if name == "cpu" else ""


RULE = Rule(Phase.NODES, filter_nodes, causes.TOO_LARGE, Step.LARGE_ENOUGH, passed="large enough")
