"""What keeps a pod out of the scheduler's queue, which leaves no verdict and no event."""

from exporter.diagnose import causes
from exporter.diagnose.diagnosis import Blocker
from exporter.diagnose.evidence import Gates, UnusableDeviceClaim
from exporter.values import Cluster, Pod, device_claim_reference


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
