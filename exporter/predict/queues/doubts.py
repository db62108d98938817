"""Why Kueue may not do what its queues' objects suggest."""

from collections.abc import Iterator, Mapping

from exporter.diagnosis.queues.kueue.accepted import accepted_in
from exporter.diagnosis.queues.kueue.cohorts import cohorts_in
from exporter.diagnosis.queues.kueue.flavors import request_of, uncovered
from exporter.model import causes
from exporter.model.cluster import Cluster
from exporter.model.kueue import ClusterQueue, ResourceFlavor
from exporter.model.text import some_of
from exporter.predict import redacted
from exporter.predict.queues import submissions
from exporter.predict.queues.entry import Entry
from exporter.predict.queues.quota import Assignment, Quota
from exporter.rules.framework.evidence import Blocker

_NEEDED = "localqueues", "clusterqueues", "resourceflavors"


def about_reads(name: str, cluster: Cluster, unread: Mapping[str, str]) -> list[str]:
    """Empty if the ClusterQueue's capacity, and whom it admits, are known."""
    queue, notes = cluster.all(ClusterQueue).get(name), [unread[each] for each in _NEEDED if each in unread]
    if queue and queue.namespace_selector and "namespaces" in unread:
        notes.append(unread["namespaces"])
    if queue is None or cohorts_in(cluster).capacity(name) is None:
        notes.append(unread.get("cohorts") or "The quota of its queue could not be decoded.")
    return [f"Whether Kueue admits it is not known. {each}" for each in notes[:1]]


def hidden_taints(entry: Entry, blocker: Blocker, cluster: Cluster) -> Iterator[str]:
    if blocker.cause is causes.QUEUE_TOO_SMALL:
        taints = (one for each in cluster.all(ResourceFlavor).values() for one in each.taints)
        yield from redacted.about_taints(taints, entry.pod_set.needs.tolerations)


def about_flavors(entry: Entry, queue: ClusterQueue, quota: Quota, found: Assignment) -> Iterator[str]:
    """Why its pods may get other nodes than the simulation tries."""
    if len(set(found.flavors)) > 1:
        yield "Its pods would get different flavors, and only the first was simulated."
    elif quota.has_a_choice and not queue.takes_first_fit:
        yield "The flavorFungibility of its ClusterQueue is not modelled."
    if entry.workload.flavor != ResourceFlavor():
        yield from entry.hopes
    if any(map(submissions.has_the_gate, entry.workload.members)):
        yield "Kueue has yet to admit some of its live pods."


def about_admission(entry: Entry, queue: ClusterQueue, cluster: Cluster) -> Iterator[str]:
    """Why it may wait after all."""
    if (flavor := entry.workload.flavor) and flavor.topology:
        yield f"How Kueue places it in the Topology {flavor.topology} is not modelled."
    groups, accepted = queue.quota.groups or (), accepted_in(cluster).get(entry.local_queue, ())
    lacking = uncovered([request_of(entry.pod_set, groups, 1)], groups)
    if names := some_of(each.resource for each in lacking if each.resource not in accepted):
        yield f"Its queue does not cover {names}, which matters unless Kueue is set to ignore that."
    if entry.is_moved and any(each.ready for each in entry.workload.members):
        yield "Kueue's webhook may refuse a change of queue while it has ready pods."
    if entry.workload.live and entry.workload.manifest.kind in {"Job", "Pod"} and not entry.live:
        yield "It exists, and no active Workload of it was read. Somebody may have deactivated that."
    yield from submissions.doubts_about(entry.workload)
