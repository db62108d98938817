"""What a simulation does not know about the devices that a pod gets."""

from collections.abc import Iterator

from exporter.model.device_claims import wanted_claims
from exporter.model.devices import GROUP, DeviceClass, DeviceTaintRule, ResourceClaim, ResourceSlice
from exporter.model.pods import TO_BE_MADE, PodInfo
from exporter.simulation.state import State

_ADMIN_ACCESS = "resource.kubernetes.io/admin-access"


def doubts_about_devices(pod: PodInfo, node: str, state: State) -> Iterator[str]:
    """For a pod with claims that is about to be given the node."""
    infos, cluster, index = state.nodes, state.nodes.cluster, state.nodes.index
    claims, devices = infos.allocations.claims_of(pod), infos.allocations.nodes
    unread = state.snapshot.policies.unread
    yield unread.get("resourceclaims", "")
    if ResourceClaim not in cluster.objects or len(wanted_claims(pod, cluster)) < len(pod.device_claims):
        note = unread.get("resourceclaims") or unread.get("resourceclaimtemplates")
        yield note or f"The ResourceClaims of {pod.namespace}'s {pod.workload.name} were not read."
    yield cluster.unread_kinds.get(DeviceTaintRule, "")
    if any(each.name == TO_BE_MADE for each in pod.device_claims):
        for quota in (each for each in state.snapshot.quotas if any(GROUP in name for name in each.hard)):
            yield f"What the quota {quota.name} allows of claims and devices is not modelled."
        as_admin = any(each.admin_access for claim in claims.values() for each in claim.spec.alternatives)
        if as_admin and (_ADMIN_ACCESS, "true") not in state.policies.namespace.labels:
            yield f"A claim for admin access needs the label {_ADMIN_ACCESS} on its namespace."
    if devices is None:
        unread_kinds = (kind for kind in (DeviceClass, ResourceSlice) if not cluster.is_read(kind))
        kind = next(unread_kinds, None)
        yield (
            f"The {kind.__name__} objects were not read." if kind else "A ResourceSlice could not be decoded."
        )
    elif index.named(node):
        demand = devices.demand(list(claims.values()))
        yield from demand.doubts_among(devices.on(node))
        tried = index.matching(pod.needs.affinities) & ~index.tainted(pod.needs.tolerations).reserved
        yield from devices.errors(demand, tried)
        if not state.assumed and infos.allocations.choice(claims, node) is None:
            yield "Its devices can be chosen in more ways than were tried."
