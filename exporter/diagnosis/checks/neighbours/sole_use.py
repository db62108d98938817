"""Claims that only one pod may use."""

from exporter.diagnosis.checks.check import Outcome
from exporter.diagnosis.diagnosis import Blocker
from exporter.diagnosis.evidence import ClaimHeld
from exporter.model import causes
from exporter.model.nodes import NodeSet
from exporter.model.pods import PodInfo
from exporter.rules.framework.node_infos import NodeInfos


def check(pod: PodInfo, infos: NodeInfos, nodes: NodeSet) -> Outcome:
    claims = infos.related.cluster.claims or {}
    blockers = (
        Blocker(causes.CLAIM_IN_USE, ClaimHeld(nodes, name, holders))
        for name in pod.claims
        if (claim := claims.get(f"{pod.namespace}/{name}")) and claim.for_one_pod
        if (holders := infos.with_claim(pod.namespace, name))
    )
    return Outcome(nodes, tuple(blockers))
