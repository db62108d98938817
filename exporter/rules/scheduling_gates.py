"""SchedulingGates: a gate keeps the pod out of the scheduler's queue, which leaves no event."""

from exporter.model import causes
from exporter.model.cluster import Cluster
from exporter.model.kueue import ADMISSION_GATE, PREFIX, KueueWorkload, LocalQueue
from exporter.model.nodes import NodeSet
from exporter.model.pods import Pod, PodInfo
from exporter.model.text import some_of
from exporter.rules.framework.evidence import Blocker, Description, Evidence
from exporter.rules.framework.node_infos import NodeInfos
from exporter.rules.framework.pending_pod import PendingPod
from exporter.rules.framework.rule import Phase, Rule, Status
from exporter.rules.framework.wording import Stage, worded_as

_READ_WHY = "Read why on its Kueue Workload object."


def filter_nodes(pod: PodInfo, infos: NodeInfos, nodes: NodeSet) -> Status | None:
    if not pod.gates:
        return None
    return Status(nodes, (Blocker(causes.SCHEDULING_GATE, Gates(pod.gates), pod.gates[0]),))


class Gates(Evidence, frozen=True):
    names: tuple[str, ...]

    def describe(self, blocker: Blocker, pending: PendingPod) -> Description:
        names = some_of(self.names)
        text = f"It is held by the scheduling {'gate' if len(self.names) == 1 else 'gates'} {names}."
        if not any(name.startswith("kueue.") for name in self.names):
            return Description(text, f"Ask the controller that sets {names}.")
        of_kueue = _of_kueue(pending.pod, pending.cluster) if pending.pod else Description("", _READ_WHY)
        return of_kueue._replace(text=f"{text} {of_kueue.text}".rstrip())


def _of_kueue(pod: Pod, cluster: Cluster) -> Description:
    if workload := _workload_of(pod, cluster):
        if workload.waiting:
            return Description("", _READ_WHY)
        return Description(
            f"Kueue has admitted its Workload {workload.job.reference.name}, and has yet to let this pod go.",
            "If that lasts, read Kueue's log: it may be down, or a webhook may refuse its update of the pod.",
        )
    # A dump that has none of Kueue's objects is taken to be of a cluster without it, which the gate belies.
    is_read = cluster.is_read(KueueWorkload) and bool(cluster.all(KueueWorkload) or cluster.all(LocalQueue))
    if pod.pod_group and ADMISSION_GATE in pod.gates:
        lacks = "has no active Workload" if is_read else "may have no Workload"
        return Description(
            f"Its pod group {pod.pod_group} {lacks}. Kueue makes one once all of the group's pods exist.",
            f"See that it has as many pods as {PREFIX}pod-group-total-count says, and read their events.",
        )
    if is_read and ADMISSION_GATE in pod.gates:
        return Description(
            "It has no active Workload, so it is in no queue.",
            "If its Workload was deactivated, ask why. Otherwise see that Kueue runs, and read its log.",
        )
    return Description("", f"{_READ_WHY} If it has none, see that Kueue runs.")


def _workload_of(pod: Pod, cluster: Cluster) -> KueueWorkload | None:
    """An owner that was resized may have several, of which the newest counts."""
    workloads, here = cluster.all(KueueWorkload), f"{pod.namespace}/"
    uids = {pod.uid, pod.owner.uid if pod.owner and not pod.pod_group else pod.uid}
    near = (each for key, each in workloads.items() if key.startswith(here))
    owned = (each for each in near if not uids.isdisjoint(each.job.owner_uids))
    return workloads.get(here + pod.pod_group) or max(owned, key=lambda each: each.job.created, default=None)


RULE = Rule(
    Phase.POD,
    filter_nodes,
    causes.SCHEDULING_GATE,
    wordings=worded_as(
        Stage.POD, causes.SCHEDULING_GATE, r"scheduling is blocked due to non-empty scheduling gates"
    ),
)
