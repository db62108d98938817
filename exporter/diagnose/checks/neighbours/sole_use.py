"""Claims that only one pod may use."""

from exporter.diagnose import causes
from exporter.diagnose.checks.check import Outcome
from exporter.diagnose.diagnosis import Blocker
from exporter.diagnose.evidence import ClaimHeld
from exporter.diagnose.node_infos import NodeInfos
from exporter.values import NodeSet, PodInfo


def check(pod: PodInfo, around: NodeInfos, nodes: NodeSet) -> Outcome:
    claims = around.surroundings.cluster.claims or {}
    blockers = (
        Blocker(causes.CLAIM_IN_USE, ClaimHeld(nodes, name, holders))
        for name in pod.claims
        if (claim := claims.get(f"{pod.namespace}/{name}")) and claim.for_one_pod
        if (holders := around.with_claim(pod.namespace, name))
    )
    return Outcome(nodes, tuple(blockers))
