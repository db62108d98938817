"""What a pod's PersistentVolumeClaims say, whichever the node."""

from collections.abc import Mapping

from exporter.diagnosis.diagnosis import Blocker
from exporter.diagnosis.evidence import UnusableClaim
from exporter.model import causes
from exporter.model.causes import Cause
from exporter.model.cluster import Cluster, claims_of
from exporter.model.pods import Pod, PodInfo
from exporter.model.storage import Claim, StorageClass

WORST_FIRST = (
    causes.CLAIM_MISSING,
    causes.VOLUME_MISSING,
    causes.STORAGE_CLASS_MISSING,
    causes.CLAIM_UNBOUND,
    causes.PROVISIONING,
)


def check(pod: Pod | PodInfo, cluster: Cluster) -> list[Blocker]:
    blockers = [
        claim_blocker(cause, name, claim, cluster)
        for name, claim in claims_of(pod, cluster).items()
        if (cause := _trouble(claim, cluster.storage_classes))
    ]
    return sorted(blockers, key=lambda blocker: WORST_FIRST.index(blocker.cause))


def claim_blocker(cause: Cause, name: str, claim: Claim | None, cluster: Cluster) -> Blocker:
    if claim is None or not cause.detail:
        return Blocker(cause, UnusableClaim(name, claim))
    class_name = claim.storage_class or ""
    storage_class = (cluster.storage_classes or {}).get(class_name)
    provisioner = claim.provisioner or (storage_class.provisioner if storage_class else "")
    by_hand = bool(claim.volume) or not class_name
    evidence = UnusableClaim(name, claim, "" if by_hand else provisioner)
    return Blocker(cause, evidence, class_name, responsible="application" if by_hand else None)


def _trouble(claim: Claim | None, classes: Mapping[str, StorageClass] | None) -> Cause | None:
    if claim is None or claim.deleting:
        return causes.CLAIM_MISSING
    if claim.lost:
        return causes.VOLUME_MISSING
    if claim.bound:
        return None
    name = claim.storage_class
    if name == "" or claim.volume:  # It asks for a volume that someone makes by hand.
        return causes.CLAIM_UNBOUND
    if name is None:  # Kubernetes fills in the default class, if there is one.
        has_default = any(storage_class.default for storage_class in (classes or {}).values())
        return causes.CLAIM_UNBOUND if has_default else causes.STORAGE_CLASS_MISSING
    if classes is not None and name not in classes:
        return causes.STORAGE_CLASS_MISSING
    if classes is not None and not classes[name].waits_for_pod:
        return causes.CLAIM_UNBOUND
    return causes.PROVISIONING if claim.node_selected else None
