"""Chooses the nodes whose pods bear on a workload."""

from exporter.diagnosis.messages.evidence import Reported
from exporter.diagnosis.question import Question
from exporter.model.cluster import NO_PODS, PodsToRead, RelatedObjects
from exporter.model.controllers import WorkloadObjects
from exporter.model.parse_needs import needs_in
from exporter.model.pods import PodInfo
from exporter.rules.filtering import narrow
from exporter.rules.framework.delayed_claims import DelayedClaims, constraints_of
from exporter.rules.framework.diagnosis import Step
from exporter.rules.framework.node_index import EMPTY_INDEX, union
from exporter.rules.framework.node_infos import NodeInfos

MOST_NODES = 50


def pods_to_read(question: Question, workload: WorkloadObjects) -> PodsToRead:
    if question.group.representative.in_queue:
        return NO_PODS
    cluster, index, top = question.cluster, question.index or EMPTY_INDEX, workload.top
    diagnosis = question.group.representative.diagnosis
    pods = [each.pod for each in workload.members if not each.ready]
    if top and not (pods and top.kind == "DaemonSet"):
        template = top.template
        pods.append(PodInfo(top.reference.namespace, labels=template.labels, needs=needs_in(template.spec)))
    infos, delayed = NodeInfos(index, RelatedObjects(cluster)), DelayedClaims(cluster, index)
    nearest = suitable = usable = 0
    for pod in {constraints_of(pod, cluster, delayed.of(pod)) for pod in pods}:
        narrowing, tainted = narrow(pod, infos), index.tainted(pod.needs.tolerations)
        nearest, suitable = nearest | narrowing.nearest, suitable | narrowing.given_to(Step.IN_SERVICE)
        usable |= 0 if diagnosis.pinned else index.all & ~tainted.reserved & ~tainted.out_of_service
    # On the node of a pod that does not start, an add-on's pod may be why.
    own = union(index.named(case.pod.node) for case in question.cases[:1] if case.pod)
    ordered = dict.fromkeys(n.name for each in (own, nearest, suitable, usable) for n in index.members(each))
    # Another pod's anti-affinity may reach across a zone, and no selector finds the pods that have one.
    repelled = any(
        isinstance(b.evidence, Reported) and b.evidence.by_other_pods_rule for b in diagnosis.blockers
    )
    return PodsToRead(pods, nearest, list(ordered)[:MOST_NODES], repelled or nearest.bit_count() > MOST_NODES)


def note_on_unread_nodes(wanted: PodsToRead, infos: NodeInfos) -> str:
    if not wanted.nearest & ~infos.read:
        return ""
    return f"The pods on only {MOST_NODES} of its {wanted.nearest.bit_count():,} nodes were read."
