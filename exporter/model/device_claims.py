"""Finds what a pod's ResourceClaims ask for, from the claims that were listed or looked up."""

from typing import Literal, TypeVar

from exporter.model.cluster import Cluster
from exporter.model.devices import DEVICE_KINDS, GROUP, ResourceClaim, ResourceClaimTemplate, WantedClaim
from exporter.model.pods import TO_BE_MADE, DeviceClaim, Pod, PodInfo
from exporter.model.references import Reference

T = TypeVar("T", ResourceClaim, ResourceClaimTemplate)


def reference_to(kind: type[T], namespace: str, name: str) -> Reference:
    return Reference(GROUP, kind.__name__, namespace, name)


def references_of(pod: Pod) -> list[Reference]:
    """The pod's claims and their templates."""
    claims, namespace = pod.device_claims, pod.namespace
    return [
        *(reference_to(ResourceClaim, namespace, each.name) for each in claims if each.name),
        *(reference_to(ResourceClaimTemplate, namespace, each.template) for each in claims if each.template),
    ]


def find(kind: type[T], namespace: str, name: str, cluster: Cluster) -> T | Literal["missing"] | None:
    """`None` if it was not read."""
    if not name or name == TO_BE_MADE:
        return None
    if kind in cluster.objects and (listed := cluster.all(kind).get(f"{namespace}/{name}")):
        return listed
    found = cluster.device_claims.get(reference_to(kind, namespace, name))
    return found if isinstance(found, kind) else "missing" if found or kind in cluster.objects else None


def is_made_from(template: object, pod: Pod | PodInfo) -> bool:
    """A template is immutable, so one that is older than the pod says what the pod's claim asks for."""
    return isinstance(template, ResourceClaimTemplate) and template.created < pod.created


def wanted_claim(pod: Pod | PodInfo, claim: DeviceClaim, cluster: Cluster) -> WantedClaim | None:
    """`None` if that is not known."""
    own = find(ResourceClaim, pod.namespace, claim.name, cluster)
    if isinstance(own, ResourceClaim):
        if claim.template:
            return WantedClaim(claim.template, True, own.spec)
        # The scheduler allocates a claim anew if no other pod uses it, and its devices are out of reach.
        held = own.allocation
        where = held.affinities if held and any(each != pod.name for each in held.consumers) else None
        return WantedClaim(claim.name, False, own.spec, where)
    template = find(ResourceClaimTemplate, pod.namespace, claim.template, cluster)
    if own or not isinstance(template, ResourceClaimTemplate):
        return None
    is_known = claim.name in {"", TO_BE_MADE} or is_made_from(template, pod)
    return WantedClaim(claim.template, True, template.spec) if is_known else None


def wanted_claims(pod: Pod | PodInfo, cluster: Cluster) -> tuple[WantedClaim, ...]:
    """Those that are known."""
    return tuple(filter(None, (wanted_claim(pod, claim, cluster) for claim in pod.device_claims)))


def devices_differ(old: Cluster, new: Cluster) -> bool:
    return any(
        old.is_read(kind) != new.is_read(kind) or (before is not after and before != after)
        for kind in DEVICE_KINDS
        for before, after in [(old.objects.get(kind), new.objects.get(kind))]
    )
