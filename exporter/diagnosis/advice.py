"""Whether more nodes would place this pod, and whose trouble it is."""

from collections.abc import Collection, Hashable
from typing import NamedTuple

from exporter.diagnosis.autoscaler import lacks_a_kind_of_node
from exporter.diagnosis.case import Case
from exporter.diagnosis.messages.evidence import Reported
from exporter.model import causes
from exporter.model.causes import Help, Responsible
from exporter.model.cluster import Cluster, claims_of
from exporter.model.labels import HOSTNAME
from exporter.model.pods import Pod
from exporter.rules.framework.evidence import Blocker
from exporter.rules.framework.pool_evidence import about_pools, lacks_room
from exporter.rules.node_affinity import UnmetRequirement

_RULE_KINDS = {
    causes.POD_AFFINITY: "affinity",
    causes.POD_ANTI_AFFINITY: "anti_affinity",
    causes.TOPOLOGY_SPREAD: "spread",
}
_CLUSTER_WIDE_NAMES = {
    *(causes.UNTOLERATED, causes.NOT_OFFERED, causes.STORAGE_CLASS_MISSING),
    *(causes.PRIORITY_CLASS_MISSING, causes.RUNTIME_CLASS_MISSING),
}


class Advice(NamedTuple):
    more_nodes_help: Help
    responsible: Responsible
    shared: bool = False
    """The platform is responsible only because pods in other namespaces lack the very same thing."""


def advise(case: Case, cluster: Cluster, shared_faults: Collection[Hashable] = ()) -> Advice:
    first, autoscaler = case.diagnosis.blockers[0], case.autoscaler
    responsible = first.responsible or first.cause.responsible
    lacks_nodes = lacks_room(first) and any(
        each.cause.responsible == "platform" for each in about_pools(case.diagnosis.blockers)
    )
    if (
        lacks_nodes
        or autoscaler.obstacle
        or (autoscaler.state == "scaling_up" and lacks_a_kind_of_node(case.diagnosis))
    ):
        responsible = "platform"
    shared = responsible == "application" and shared_fault_key(first) in shared_faults
    return Advice(_more_nodes_help(case, cluster), "platform" if shared else responsible, shared)


def shared_fault_key(blocker: Blocker) -> Hashable | None:
    """Equal for pods that lack the very same thing, if that is something for the platform to provide."""
    evidence = blocker.evidence
    if isinstance(evidence, UnmetRequirement) and (wanted := evidence.requirement):
        beside = frozenset(evidence.beside if evidence.met_elsewhere else ())
        return wanted.key, wanted.operator, frozenset(wanted.values), beside
    named = blocker.detail or blocker.cause is causes.STORAGE_CLASS_MISSING  # The default class has no name.
    return blocker.finding if blocker.cause in _CLUSTER_WIDE_NAMES and named else None


def _more_nodes_help(case: Case, cluster: Cluster) -> Help:
    diagnosis, autoscaler, pod = case.diagnosis, case.autoscaler, case.pod
    if diagnosis.pinned:
        return "no"
    if autoscaler.state == "scaling_up":
        return "yes"
    answers = {_on_a_new_node(blocker, case) for blocker in diagnosis.blockers}
    if autoscaler.obstacle and not autoscaler.for_new_node and lacks_a_kind_of_node(diagnosis):
        answers = {"yes" if autoscaler.pool_exists else "maybe"}
    if causes.Finding(causes.POD_AFFINITY) in diagnosis.background:
        answers.add(_on_a_new_node(Blocker(causes.POD_AFFINITY, Reported()), case))
    if "no" in answers:
        return "no"
    if pod and pod.device_claims and not diagnosis.claims_of_a_new_node:
        return "maybe"
    return "maybe" if "maybe" in answers or (pod and _may_be_hiding_a_rule(pod, cluster)) else "yes"


def _on_a_new_node(blocker: Blocker, case: Case) -> Help:
    """Whether the blocker would be gone on an empty, healthy node of the same kind."""
    if blocker.more_nodes_help or not isinstance(blocker.evidence, Reported):
        return blocker.more_nodes_help or blocker.cause.more_nodes_help
    if case.pod is None:
        return blocker.cause.more_nodes_help
    if blocker.cause is causes.HOST_PORT or (blocker.cause.reason == "node-state" and not case.pod.node):
        return "yes"
    kind = _RULE_KINDS.get(blocker.cause)
    keys = {rule.topology_key for rule in case.pod.needs.rules if rule.kind == kind}
    if blocker.evidence.by_other_pods_rule or not keys:
        return blocker.cause.more_nodes_help
    if HOSTNAME in keys and kind == "affinity":
        return "no"  # The pods that its affinity selects are not on an empty node.
    if keys == {HOSTNAME}:
        return "yes"
    # A new node joins an existing zone. That helps only if the rule allows a zone that something else blocks.
    refuses_every_node = not case.diagnosis.contributing and HOSTNAME not in keys
    return "no" if refuses_every_node else "maybe"


def _may_be_hiding_a_rule(pod: Pod, cluster: Cluster) -> bool:
    """The scheduler stops at a node's first refusal, so its later filters may not have been tried."""
    if any(r.kind == "affinity" or r.topology_key != HOSTNAME for r in pod.needs.rules):
        return True
    classes = cluster.storage_classes or {}
    for claim in filter(None, claims_of(pod, cluster).values()):
        storage_class = classes.get(claim.storage_class or "")
        is_static = storage_class and not storage_class.provisioner  # A new node brings no volume.
        if claim.for_one_pod or (is_static and not claim.bound):
            return True
    return False
