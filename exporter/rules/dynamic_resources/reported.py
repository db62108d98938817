"""What the claims, classes and slices add to the scheduler's message, where other claims were not read."""

from exporter.model import causes
from exporter.model.causes import Help
from exporter.model.cluster import Cluster
from exporter.model.device_claims import wanted_claims
from exporter.model.devices import DeviceClass, ResourceSlice, WantedClaim
from exporter.model.text import quoted, some_of
from exporter.rules.dynamic_resources.free import more_nodes_help
from exporter.rules.dynamic_resources.published import failing, whose
from exporter.rules.dynamic_resources.selectors import driver_in
from exporter.rules.dynamic_resources.unmet import alternatives_asked, claims_ask
from exporter.rules.framework.devices.inventory import inventory_of
from exporter.rules.framework.devices.nodes import NodeDevices
from exporter.rules.framework.diagnosis import Diagnosis
from exporter.rules.framework.evidence import Blocker, Description, MessageEvidence
from exporter.rules.framework.node_index import union
from exporter.rules.framework.node_infos import NodeInfos
from exporter.rules.framework.pending_pod import PendingPod


def is_reported(blocker: Blocker) -> bool:
    return blocker.cause is causes.DEVICE_CLAIM and isinstance(blocker.evidence, MessageEvidence)


def with_claims(diagnosis: Diagnosis, claims: tuple[WantedClaim, ...], infos: NodeInfos) -> Diagnosis:
    """Names the class, and says whether a new node would bring the devices."""
    helped: Help | None = None
    nodes, devices = diagnosis.funnel.candidates, infos.allocations.nodes
    if nodes and devices and all(each.allocated_on is None for each in claims):
        demand, within_reach = devices.demand(claims), devices.on_any(nodes)
        if not (any(demand.doubts_among(within_reach)) or any(devices.errors(demand, infos.index.all))):
            candidates = within_reach & union(each.usable for each in demand.options)
            helped = more_nodes_help(demand.options, candidates, devices)
    # Which of several classes is short, only the other claims would show.
    classes = {each[0].device_class for claim in claims for each in claim.spec.requests}
    detail = classes.pop() if len(classes) == 1 else ""
    blockers = tuple(
        each._replace(detail=each.detail or detail, more_nodes_help=helped) if is_reported(each) else each
        for each in diagnosis.blockers
    )
    return diagnosis._replace(blockers=blockers, claims_of_a_new_node=claims if helped == "yes" else ())


def selector_error(claims: tuple[WantedClaim, ...], infos: NodeInfos) -> Blocker | None:
    """For a message that says that a selector failed. Other nodes may well have devices that it works on."""
    if devices := infos.allocations.nodes:
        wanted = [each for each in claims if each.allocated_on is None]
        for option in devices.demand(wanted).options:
            if found := failing(option, wanted[option.claim], devices.inventory, devices.inventory.all):
                return Blocker(causes.DEVICE_CLAIM, found, option.request.device_class, "no", whose(found))
    return None


def _no_slice_was_read(claims: tuple[WantedClaim, ...], cluster: Cluster) -> str:
    """kubectl writes nothing for a kind without objects, so a dump does not tell the two apart."""
    classes = (
        cluster.all(DeviceClass).get(e.device_class) for claim in claims for e in claim.spec.alternatives
    )
    drivers = some_of(dict.fromkeys(filter(None, (driver_in(each.selectors) for each in classes if each))))
    driver = f"its driver, {drivers}," if drivers else "its driver"
    return f"Either {driver} has published no ResourceSlice, or the ResourceSlice objects were not read."


def describe(evidence: MessageEvidence, pending: PendingPod) -> Description | None:
    cluster = pending.cluster
    claims = wanted_claims(pending.pod, cluster) if pending.pod else ()
    asked = [alternatives_asked(each) for claim in claims for each in claim.spec.requests]
    if not asked or (
        not (is_short := "cannot allocate all claims" in pending.message)
        and "asks for all" not in pending.message
    ):
        return None
    text = f"{claims_ask(claims)} for {', and '.join(asked[:4])}."
    unread = [
        f"{kind.__name__} objects" for kind in (DeviceClass, ResourceSlice) if not cluster.is_read(kind)
    ]
    doubts = [f"The {' and '.join(unread)} were not read."] if unread else []
    if cluster.is_read(DeviceClass) and not cluster.is_read(ResourceSlice):
        doubts = [_no_slice_was_read(claims, cluster)]
    if inventory := inventory_of(cluster):
        devices = NodeDevices(inventory, pending.index, {})
        demand = devices.demand(claims)
        doubts += (
            *demand.doubts_among(devices.on_any(evidence.nodes)),
            *devices.errors(demand, pending.index.all),
        )
    if not is_short:
        said = f"The scheduler says: {quoted(pending.message)}"
        return Description(
            " ".join([text, *doubts[:1], said]), "Check that the pool's driver runs on its node."
        )
    if doubts or not evidence.nodes:
        text += f" The scheduler cannot allocate that. {' '.join(list(dict.fromkeys(doubts))[:3])}"
        return Description(text, "Check the class's driver and its ResourceSlices, or free a device.")
    text += f" {pending.refusing(evidence.nodes, 'has', 'have')} such devices, but too few are free."
    shared = any(each.more_nodes_help == "no" for each in pending.diagnosis.blockers if is_reported(each))
    return Description(text, f"Free a device{'' if shared else pending.or_add_nodes(evidence.nodes)}.")
