"""What a pod's PersistentVolumeClaims say, before any node is considered."""

from collections.abc import Mapping

from exporter.diagnose import causes
from exporter.diagnose.diagnosis import Finding
from exporter.values import Affinity, Claim, Cluster, Pod, StorageClass

_WORST_FIRST = (
    causes.CLAIM_MISSING,
    causes.VOLUME_MISSING,
    causes.STORAGE_CLASS_MISSING,
    causes.CLAIM_UNBOUND,
    causes.PROVISIONING,
)


def claims_of(pod: Pod, cluster: Cluster) -> list[Claim | None]:
    if cluster.claims is None:
        return []
    return [cluster.claims.get(f"{pod.namespace}/{name}") for name in pod.claims]


def claim_trouble(pod: Pod, cluster: Cluster) -> Finding | None:
    findings = [_trouble(claim, cluster.storage_classes) for claim in claims_of(pod, cluster)]
    return min(filter(None, findings), key=lambda found: _WORST_FIRST.index(found.cause), default=None)


def class_of_unbound_claim(pod: Pod, cluster: Cluster) -> str:
    return next(
        (claim.storage_class or "" for claim in claims_of(pod, cluster) if claim and not claim.bound), ""
    )


def volume_affinities(pod: Pod, cluster: Cluster) -> tuple[Affinity, ...] | None:
    """Where the pod's bound volumes can be reached from; `None` if that cannot be read."""
    if not pod.claims:
        return ()
    if cluster.claims is None or cluster.volumes is None:
        return None
    volumes = [
        cluster.volumes.get(claim.volume) for claim in claims_of(pod, cluster) if claim and claim.bound
    ]
    return tuple(affinity for volume in volumes if volume for affinity in volume.affinities)


def _trouble(claim: Claim | None, classes: Mapping[str, StorageClass] | None) -> Finding | None:
    if claim is None or claim.deleting:
        return Finding(causes.CLAIM_MISSING)
    if claim.lost:
        return Finding(causes.VOLUME_MISSING)
    if claim.bound:
        return None
    name = claim.storage_class
    if name == "" or claim.volume:  # It asks for a volume that someone makes by hand.
        return Finding(causes.CLAIM_UNBOUND, name or "")
    if classes is None:
        return Finding(causes.PROVISIONING, name or "") if claim.node_selected else None
    if name is None:
        has_default = any(storage_class.default for storage_class in classes.values())
        return Finding(causes.CLAIM_UNBOUND if has_default else causes.STORAGE_CLASS_MISSING)
    if name not in classes:
        return Finding(causes.STORAGE_CLASS_MISSING, name)
    if not classes[name].waits_for_pod:
        return Finding(causes.CLAIM_UNBOUND, name)
    return Finding(causes.PROVISIONING, name) if claim.node_selected else None
