"""Workloads that Kueue already knows."""

from exporter.model.cluster import Cluster
from exporter.model.kueue import QUEUE_LABEL, KueueWorkload, ResourceFlavor
from exporter.model.manifests import at
from exporter.predict.applied import Applied, controller_in


def workloads_of(workload: Applied, cluster: Cluster) -> dict[str, KueueWorkload]:
    """Its own, or its pods'. A CronJob's next Job has none yet."""
    if workload.live is None or workload.manifest.kind == "CronJob":
        return {}
    uid, pods = at(workload.live, "metadata", "uid"), {("pod", each.name) for each in workload.members}
    return {
        name: each
        for name, each in cluster.all(KueueWorkload).items()
        if each.job.reference.namespace == workload.key[0]
        and (uid in each.job.owner_uids or each.job.workload in pods)
    }


def keep_what_kueue_wrote(workload: Applied, cluster: Cluster) -> None:
    """A Job's template has its flavors' labels and tolerations once it has started. Its manifest does not."""
    live, is_read = workload.live, cluster.is_read(ResourceFlavor)
    if workload.manifest.kind != "Job" or not at(live, "metadata", "labels", QUEUE_LABEL):
        return
    flavors = cluster.all(ResourceFlavor).values()
    labels = {pair for each in flavors for pair in each.node_labels}
    keys = {one.key for each in flavors for one in each.tolerations}
    old, new = (at(each, "spec", "template", "spec") or {} for each in (live, workload.body))
    selector = {k: v for k, v in (old.get("nodeSelector") or {}).items() if (k, v) in labels or not is_read}
    own = new.get("tolerations") or []
    added = [
        each
        for each in (old.get("tolerations") or [])[len(own) :]
        if each.get("key", "") in keys or not is_read
    ]
    if own and added:
        workload.doubts.append(
            "Kueue has added to its tolerations. An apply that sets that list back would be refused."
        )
    new |= {"nodeSelector": selector | new.get("nodeSelector", {})} if selector else {}
    new |= {"tolerations": [*own, *added]} if added else {}
    workload.controller = controller_in(workload.body, workload.manifest)
