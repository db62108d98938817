"""What keeps a pod out of the scheduler's queue, which leaves no verdict and no event."""

from exporter.diagnosis.diagnosis import Blocker
from exporter.diagnosis.evidence import Gates, UnusableDeviceClaim
from exporter.model import causes
from exporter.model.cluster import Cluster
from exporter.model.pods import Pod, device_claim_reference


def gates(pod: Pod) -> list[Blocker]:
    return [Blocker(causes.SCHEDULING_GATE, Gates(pod.gates), pod.gates[0])] if pod.gates else []


def device_claims(pod: Pod, cluster: Cluster) -> list[Blocker]:
    blockers = []
    for claim in pod.device_claims:
        trouble = cluster.unusable_device_claims.get(device_claim_reference(pod, claim))
        if trouble or not claim.name:
            evidence = UnusableDeviceClaim(claim, deleting=trouble == "deleting")
            blockers.append(Blocker(causes.DEVICE_CLAIM, evidence, "", "no", "application"))
    return blockers
