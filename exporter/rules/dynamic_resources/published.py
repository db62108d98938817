"""Some node must be able to give the pod its devices, were they all free. If none can, this finds why."""

from collections.abc import Iterator, Sequence

from exporter.model import causes
from exporter.model.causes import Responsible
from exporter.model.devices import WantedClaim
from exporter.model.labels import selects_specific_nodes
from exporter.model.nodes import NodeSet
from exporter.model.pods import PodInfo
from exporter.model.taints import tolerates
from exporter.model.text import count, quote, some_of
from exporter.rules.dynamic_resources import selectors, unmet
from exporter.rules.framework.devices.allocator import Demand, Option
from exporter.rules.framework.devices.inventory import Inventory
from exporter.rules.framework.devices.nodes import NodeDevices
from exporter.rules.framework.devices.resource_pools import DeviceSet
from exporter.rules.framework.evidence import Blocker
from exporter.rules.framework.node_index import union
from exporter.rules.framework.node_infos import NodeInfos
from exporter.rules.framework.rule import Status

_MOST_TOLD = 3


def filter_nodes(pod: PodInfo, infos: NodeInfos, nodes: NodeSet) -> Status:
    index, blockers = infos.index, []
    for claim in (each for each in pod.wanted_claims if each.allocated_on):
        where = index.matching(claim.allocated_on or ())
        if not nodes & where:
            evidence = unmet.AllocatedElsewhere(claim, where)
            responsible: Responsible = "application" if where else "platform"
            blockers.append(Blocker(causes.DEVICE_CLAIM, evidence, claim.device_class, "no", responsible))
        nodes = nodes & where or nodes
    if (devices := infos.allocations.nodes) is None:
        return Status(nodes, tuple(blockers))
    demand = devices.demand(pod.wanted_claims)
    if able := devices.meeting(demand.requests, nodes):
        return Status(able, tuple(blockers))
    claims = [each for each in pod.wanted_claims if each.allocated_on is None]
    tainted = index.tainted(pod.needs.tolerations)
    found = list(_blockers(demand, claims, devices, nodes))
    # A node that has just joined publishes its slices a moment later.
    blockers += (
        each._replace(more_nodes_help="no" if nodes & ~tainted.starting else "maybe") for each in found
    )
    nearest = devices.having(union(each.selected.devices for each in demand.options), nodes)
    nearest = nearest or devices.having(union(each.of_class.devices for each in demand.options), nodes)
    if nearest or pod.pinned or selects_specific_nodes(pod.needs.affinities):
        return Status(nearest or nodes, tuple(blockers))
    return Status(nodes & ~tainted.system, tuple(blockers), fallback=True)


def _blockers(
    demand: Demand, claims: Sequence[WantedClaim], devices: NodeDevices, nodes: NodeSet
) -> Iterator[Blocker]:
    alone = [[each._replace(constraints=()) for each in options] for options in demand.requests]
    impossible = [options for options in alone if not devices.meeting([options], nodes)]
    for options in impossible[:_MOST_TOLD]:
        reasons = tuple(_why(each, claims[each.claim], devices, nodes) for each in options[:_MOST_TOLD])
        evidence = unmet.NoAlternative(reasons) if reasons[1:] else reasons[0]
        yield Blocker(causes.DEVICE_CLAIM, evidence, options[0].request.device_class, None, whose(reasons[0]))
    if not impossible:
        mismatch = _mismatch(demand, devices, able) if (able := devices.meeting(alone, nodes)) else ""
        together = unmet.NotTogether(tuple(claims), mismatch)
        yield Blocker(
            causes.DEVICE_CLAIM, together, demand.options[0].request.device_class, None, "application"
        )


def whose(reason: unmet.Unmet) -> Responsible:
    if isinstance(reason, unmet.SelectorUnmet | unmet.SelectorFails):
        return "platform" if reason.of_class else "application"
    if isinstance(reason, unmet.OnOtherNodes):
        return "application" if reason.nodes else "platform"
    return "application" if isinstance(reason, unmet.TooFew) and not reason.remarks else "platform"


def _why(option: Option, claim: WantedClaim, devices: NodeDevices, nodes: NodeSet) -> unmet.Unmet:
    inventory, request, within_reach = devices.inventory, option.request, devices.on_any(nodes)
    if failure := failing(option, claim, inventory, within_reach):
        return failure
    if not option.selected.devices:
        return _none_selected(option, claim, inventory, nodes)
    if untainted := devices.meeting([[option._replace(usable=option.selected.devices)]], nodes):
        return unmet.Tainted(
            claim, request, taints_on(option, devices.on_any(untainted), inventory), untainted
        )
    elsewhere = devices.meeting([[option]], devices.index.all & ~nodes)
    if elsewhere or not option.selected.devices & within_reach:
        having = elsewhere or devices.having(option.selected.devices, devices.index.all)
        return unmet.OnOtherNodes(claim, request, having)
    most = max(
        (devices.on(node.name) & option.selected.devices).bit_count() for node in devices.index.members(nodes)
    )
    doubts = [
        doubt for doubt, among in inventory.doubts.items() if among & within_reach & option.selected.devices
    ]
    remarks = " ".join(each for each in doubts[:_MOST_TOLD] if each.startswith("The pool"))
    return unmet.TooFew(claim, request, most, devices.having(option.selected.devices, nodes, most), remarks)


def failing(
    option: Option, claim: WantedClaim, inventory: Inventory, among: DeviceSet
) -> unmet.SelectorFails | None:
    for found in option.of_class, option.selected:
        if devices := found.failing & among:
            (selector, error), first = found.failure, next(inventory.members(devices))
            example = quote(f"{first.driver}/{first.pool}/{first.device.name}")
            have = selectors.what_they_have(selector, devices, inventory)
            of_class = found is option.of_class
            return unmet.SelectorFails(
                claim, option.request, of_class, selector, error, devices.bit_count(), example, have
            )
    return None


def _none_selected(option: Option, claim: WantedClaim, inventory: Inventory, nodes: NodeSet) -> unmet.Unmet:
    request, of_class = option.request, not option.of_class.devices
    written = inventory.classes[request.device_class].selectors if of_class else request.selectors
    if of_class:
        driver = selectors.driver_in(written)
        if not any(driver in {None, each.driver} for each in inventory.published):
            return unmet.NoSlices(claim, request, driver, tuple(sorted(inventory.drivers)), nodes)
    among = option.of_class.devices or inventory.all
    # A selector may be affordable whole, and not term by term.
    term = selectors.first_unmet(written, among, inventory) or selectors.UnmetTerm(
        0, " && ".join(written), among
    )
    have, typo = (
        selectors.what_they_have(term.text, term.among, inventory),
        selectors.corrected(term, inventory),
    )
    return unmet.SelectorUnmet(
        claim, request, of_class, term.position, term.text, term.among.bit_count(), have, typo
    )


def taints_on(option: Option, among: DeviceSet, inventory: Inventory) -> str:
    """A sentence without its capital, or nothing. Taints' values are never shown."""
    phrases = [
        f"{count(number, 'device')} {'has' if number == 1 else 'have'} the untolerated taint "
        f"{quote(taint.key)} ({taint.effect}), from {f'the DeviceTaintRule {rule}' if rule else 'the driver'}"
        for (taint, rule), devices in inventory.tainted.items()
        if (number := (devices & among & option.selected.devices).bit_count())
        if not any(tolerates(each, taint) for each in option.request.tolerations)
    ]
    return f"{'; '.join(sorted(phrases)[:_MOST_TOLD])}." if phrases else ""


def _mismatch(demand: Demand, devices: NodeDevices, nodes: NodeSet) -> str:
    names = list(dict.fromkeys(name for each in demand.options for _, name in each.constraints))
    node, remarks = devices.index.first(nodes).name, []
    for name in names[:2]:
        there = devices.on(node) & union(
            e.usable for e in demand.options if name in dict(e.constraints).values()
        )
        counts = {
            value: (each & there).bit_count() for value, each in devices.inventory.by_value(name).items()
        }
        have = [f"{selectors.values([value])} for {number}" for value, number in counts.items() if number]
        have += [f"not set for {lack}"] if (lack := there.bit_count() - sum(counts.values())) else []
        remarks += [f"On {node}, {quote(name)} is {some_of(have, 6)}."] if have else []
    opening = (
        f"A matchAttribute wants them equal in {quote(' and '.join(names))}, and no node has enough that are."
    )
    return " ".join([opening, *remarks])
