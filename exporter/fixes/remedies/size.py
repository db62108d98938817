"""Requests that are too large, misspelt, or more than is left."""

import json
import math
from bisect import bisect_right
from collections.abc import Iterable, Iterator

from exporter.diagnosis.checks.devices import is_extended
from exporter.diagnosis.evidence import DeviceNotOffered, NoRoom, TooLarge
from exporter.diagnosis.sentences.size import in_thousandths
from exporter.fixes.remedies.context import Context, edit
from exporter.fixes.remedies.eviction import freeing_room, preempting
from exporter.fixes.remedies.nodes import more_nodes
from exporter.fixes.remedies.selector import toward
from exporter.model.changes import UpdateNodes
from exporter.model.nodes import Node, NodeSet
from exporter.model.parse_needs import needs_in
from exporter.model.pod_spec import Spec, containers, qos_class, resources
from exporter.model.quantities import amounts, exact_quantity, is_bytes, parse_quantity
from exporter.model.spelling import meant_by
from exporter.model.text import amount_of
from exporter.rules.framework import edits
from exporter.rules.framework.cure import Cure, Harm, graded
from exporter.simulation.admission.limit_ranger import bounded_amounts

_MEBIBYTE = 1000 << 20
_STEPS = 40
"""About how many amounts are tried, so that each is a round one."""


def too_large(evidence: TooLarge, at: Context) -> Iterator[Cure]:
    requests = dict(at.member.pod.needs.requests)
    for name in evidence.resources if evidence.only_together else evidence.resources[:1]:
        if corrections := list(_cpu_in_thousandths(at) if name == "cpu" else ()):
            yield from corrections
        elif largest := at.index.largest(name, evidence.nodes):
            most = min(largest, requests[name] - 1)
            yield from _lowering(name, most, most // 8, Harm.ADAPTATION, at)
    if not at.scene.pinned and all(at.index.largest(name, evidence.nodes) for name in evidence.resources):
        asked = " and ".join(amount_of(name, requests[name]) for name in evidence.resources)
        summary = f"Provide nodes like {at.index.first(evidence.nodes).name} with room for {asked}"
        yield at.by_hand(Harm.SACRIFICE, summary, cost="Larger nodes to pay for.")


def no_room(evidence: NoRoom, at: Context) -> Iterator[Cure]:
    yield from more_nodes(evidence.nodes, at)
    yield from preempting(at)
    yield from freeing_room(at)
    requests = dict(at.member.pod.needs.requests)
    for name, _ in evidence.most_free:
        if name in requests:
            # Less than half of what its author asked for is another workload, unless it serves with that now.
            original = _original_requests(at).get(name, 0)
            least = min(original, at.index.largest(name, evidence.nodes)) // 2
            serving = (
                dict(each.pod.needs.requests).get(name) for each in at.subject.snapshot.members if each.serves
            )
            least = min([least, *filter(None, serving)])
            yield from _lowering(name, requests[name] - 1, least, Harm.WEAKENING, at)


def _lowering(name: str, most: int, least: int, harm: Harm, at: Context) -> Iterator[Cure]:
    unit = _unit(name, most)
    sizes = range(most // unit * unit, max(least, unit, _floor(name, at)) - 1, -unit)
    if sizes:
        yield graded(lambda level: _setting(name, sizes[level - 1], harm, at), len(sizes))


def _original_requests(at: Context) -> dict[str, int]:
    return dict(needs_in(at.subject.admit(at.subject.template.spec).spec).requests)


def _unit(name: str, amount: int) -> int:
    if name.startswith("hugepages-"):
        return parse_quantity(name.removeprefix("hugepages-"))
    if is_bytes(name):
        return _MEBIBYTE << max(0, (amount // _STEPS // _MEBIBYTE).bit_length() - 1)
    return 1000 if name != "cpu" else next((n for n in (500, 100, 50, 10) if n * _STEPS <= amount * 4), 1)


def _floor(name: str, at: Context) -> int:
    """The least total with which the LimitRanges still admit it, and each of its containers."""
    bounded = bounded_amounts(json.loads(at.member.spec))
    [(requests, _)] = bounded["Pod"]
    floor = 0
    for each in at.subject.snapshot.policies.limit_ranges:
        for asked, limited in (pair for pair in bounded.get(each.type, ()) if pair[0].get(name)):
            by_ratio = -(-limited.get(name, 0) * 1000 // each.ratios[name]) if each.ratios.get(name) else 0
            floor = max(
                floor, -(-max(each.least.get(name, 0), by_ratio) * requests.get(name, 0) // asked[name])
            )
    return floor


def _setting(name: str, total: int, harm: Harm, at: Context) -> Cure:
    """Takes from the largest containers. An init container runs beside only the sidecars."""
    spec, overhead = json.loads(at.member.spec), dict(at.member.pod.needs.overhead).get(name, 0)
    own, grain = max(1, total - overhead), 1 if name == "cpu" else _unit(name, 0)

    def requests(owners: Iterable[Spec]) -> dict[str, int]:
        return {c.get("name", ""): resources(c, "requests").get(name, 0) for c in owners}

    inits = requests(spec.get("initContainers") or ())
    sidecars = {c.get("name") for c in spec.get("initContainers") or () if c.get("restartPolicy") == "Always"}
    together = requests(spec.get("containers") or ()) | {c: n for c, n in inits.items() if c in sidecars}
    most = bisect_right(range(own + 1), own, key=lambda cap: sum(min(cap, n) for n in together.values())) - 1
    alone = own - sum(min(most, inits[c]) for c in inits.keys() & sidecars)
    caps = {"": own} | dict.fromkeys(inits, alone) | dict.fromkeys(together, most)
    lowered = {
        container: exact_quantity(name, max(grain, caps[container] // grain * grain))
        for container, amount in (requests([spec]) | inits | together).items()
        if amount > caps[container]
    }
    before = _original_requests(at).get(name, 0) - overhead
    risk = {"cpu": "gets less CPU on a busy node", "memory": "is evicted sooner when memory runs short"}
    # A lower CPU limit only throttles. A lower memory limit kills, so there the class is given up.
    keeps_class = name == "cpu" and qos_class(at.member.spec) == "Guaranteed"
    risk |= {"cpu": "stays Guaranteed by a limit as low, and is throttled at that"} if keeps_class else {}
    shares = ", ".join(f"{container or 'the pod'} {amount}" for container, amount in lowered.items())
    return at.cure(
        f"lower {name}",
        harm,
        f"Lower its {name} request from {exact_quantity(name, before)} to {exact_quantity(name, own)}",
        edit(edits.set_requests, name, lowered, keeps_class),
        detail=f"That leaves {shares}." if len(inits | together) > 1 else "",
        cost=f"It {risk.get(name, f'has less {name}')}: check what it really uses.",
    )


def _cpu_in_thousandths(at: Context) -> Iterator[Cure]:
    """Each request whose unit is surely a slip, and the limits with the same slip."""
    spec = json.loads(at.member.spec)
    requests = (resources(c, "requests") for c in (spec, *containers(spec)))

    def correct(_: str, quantities: dict[str, str]) -> None:
        if meant := in_thousandths(amounts(quantities).get("cpu", 0)):
            quantities["cpu"] = meant

    if in_thousandths(largest := max(each.get("cpu", 0) for each in requests)):
        summary = (
            f"Correct its cpu request from {exact_quantity('cpu', largest)} to {in_thousandths(largest)}"
        )
        yield at.cure("unit", Harm.CORRECTION, summary, edit(edits.change_quantities, correct))


def device_not_offered(evidence: DeviceNotOffered, at: Context) -> Iterator[Cure]:
    device, nodes, starting = evidence
    offered = tuple(name for name in at.index.resources() if is_extended(name) and at.index.offering(name))

    def renaming(new: str | None) -> edits.QuantityChange:
        def rename(_: str, quantities: dict[str, str]) -> None:
            if (amount := quantities.pop(device, None)) and new:
                quantities[new] = amount

        return rename

    if device not in offered and (meant := meant_by(device, offered)):
        correction = edit(edits.change_quantities, renaming(meant))
        yield at.cure("device", Harm.CORRECTION, f"Correct {device} to {meant}", correction)
        return
    yield from toward(at.index.holding(device, 1), at)
    yield _offering(device, nodes, Harm.CAPACITY if starting else Harm.DISRUPTION, at)
    if not starting:
        removal = edit(edits.change_quantities, renaming(None))
        cost = f"It runs without {device}, if it can."
        yield at.cure("no device", Harm.SACRIFICE, f"Stop asking for {device}", removal, cost=cost)


def _offering(device: str, nodes: NodeSet, harm: Harm, at: Context) -> Cure:
    """How many a node will have is not known. Later steps go by the fewest that would do."""
    summary = f"Make {at.scene.names(nodes) or 'nodes that it may use'} offer {device}"
    cure = at.by_hand(harm, summary, detail="That takes the device and its device plugin.")
    if not (names := tuple(node.name for node in at.real(nodes))):
        return cure
    amount = dict(at.member.pod.needs.requests)[device] * math.ceil(max(1, at.outcome.missing) / len(names))

    def offering(node: Node) -> Node:
        return node._replace(allocatable={**node.allocatable, device: amount}, offers=node.offers | {device})

    detail = f"{cure.detail} Each needs at least {exact_quantity(device, amount)}."
    return cure._replace(effects=(*cure.effects, UpdateNodes(names, offering)), detail=detail)
