"""The faults that several workloads have in common, so that an incident is one line."""

from collections import defaultdict
from collections.abc import Iterable

from exporter.diagnosis.advice import shared_fault_key
from exporter.diagnosis.groups import Group
from exporter.model import causes
from exporter.model.cluster import Cluster
from exporter.model.text import count
from exporter.output.model import SharedFault
from exporter.rules.framework.node_index import NodeIndex
from exporter.rules.node_affinity import UnmetRequirement

MOST_FAULTS = 10
_PREDICATES = {
    causes.INSUFFICIENT: "find no room ({detail}){pool}",
    causes.NOT_OFFERED: "want {detail}, which none of their nodes offers",
    causes.UNTOLERATED: "do not tolerate the taint {detail}",
    causes.STORAGE_CLASS_MISSING: "want the storage class {detail}, which does not exist",
    causes.PRIORITY_CLASS_MISSING: "want the PriorityClass {detail}, which does not exist",
    causes.RUNTIME_CLASS_MISSING: "want the RuntimeClass {detail}, which does not exist",
    causes.WEBHOOK_UNREACHABLE: "are refused because the webhook {detail} does not answer",
    causes.CORDONED: "wait for nodes that are cordoned{pool}",
    causes.NOT_READY: "wait for nodes that are not ready{pool}",
    causes.POOL_LIMIT: "wait for the pool {detail}, which is at its limit",
    causes.POOL_NOT_READY: "wait for the pool {detail}, which is not ready to give nodes",
    causes.POOL_STALLED: "wait for the pool {detail}, which has given no node in the usual time",
    causes.WAITING: "have no verdict from {detail}",
}


def fault_of(group: Group, cluster: Cluster, index: NodeIndex | None) -> str:
    """A predicate, such as "do not tolerate the taint gpu". Empty for a workload's own mistake."""
    blocker, labels = group.representative.diagnosis.blockers[0], group.representative.labels
    evidence, cause = blocker.evidence, blocker.cause
    passing = cause is causes.AWAITING_NODE or (cause.passing and not blocker.detail)
    if group.held or passing or not (shared_fault_key(blocker) or group.advice.responsible == "platform"):
        return ""
    if isinstance(evidence, UnmetRequirement) and evidence.requirement:
        pending = group.representative.as_pending(cluster, index)
        among = f" with {pending.term(evidence.beside)}" if evidence.met_elsewhere and evidence.beside else ""
        return f"want {pending.requirement(evidence.requirement)}, which no node{among} has"
    pool = f" in pool {labels.node_pool}" if labels.node_pool else ""
    if cause in _PREDICATES and (blocker.detail or not cause.detail):
        return _PREDICATES[cause].format(detail=blocker.detail, pool=pool)
    return f"are stuck on {cause}{f' ({blocker.detail})' if blocker.detail else ''}{pool}"


def shared_faults(groups: Iterable[Group], cluster: Cluster, index: NodeIndex | None) -> list[SharedFault]:
    """The largest first."""
    return sum_by_fault((fault_of(group, cluster, index), group) for group in groups)[:MOST_FAULTS]


def sum_by_fault(faults: Iterable[tuple[str, Group]]) -> list[SharedFault]:
    having = defaultdict(list)
    for fault, group in faults:
        having[fault].append(group)
    found = (_summed(fault, groups) for fault, groups in having.items() if fault)
    return sorted(
        (each for each in found if each.workloads > 1), key=lambda each: (-each.workloads, each.fault)
    )


def _summed(fault: str, groups: list[Group]) -> SharedFault:
    workloads = len({group.workload_key for group in groups})
    namespaces = len({group.representative.labels.namespace for group in groups})
    return SharedFault(
        fault=fault,
        text=f"{count(workloads, 'workload')} in {count(namespaces, 'namespace')} {fault}.",
        responsible=max(group.advice.responsible for group in groups),
        workloads=workloads,
        namespaces=namespaces,
        pods=sum(group.pods for group in groups),
    )
