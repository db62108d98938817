"""Kueue's queues, as one workload after another joins them."""

from collections.abc import Iterator, Mapping, Sequence

from exporter.diagnosis.queues.kueue.faults import NamespaceExcluded
from exporter.diagnosis.queues.kueue.turn import AwaitsQuota, heads_in
from exporter.diagnosis.queues.kueue.verdict import held
from exporter.model import causes
from exporter.model.cluster import Cluster
from exporter.model.kueue import ClusterQueue, KueueWorkload, LocalQueue, PodSet, ResourceFlavor
from exporter.model.pod_selection import NAMESPACE_NAME
from exporter.model.selectors import matches
from exporter.model.text import count, some_of
from exporter.predict.applied import Applied
from exporter.predict.queues import doubts, live_jobs, submissions
from exporter.predict.queues.entry import Entry
from exporter.predict.queues.held import Submission, verdict_on
from exporter.predict.queues.quota import Assignment, Quota, charged, merged, released
from exporter.predict.queues.submissions import Label, is_batch, pods_of
from exporter.rules.framework.evidence import Blocker
from exporter.simulation.admission import admit
from exporter.simulation.snapshot import DryRun
from exporter.simulation.workloads import Snapshots

_NO_SURGE = "Its old pods keep their quota: in a full queue, the rollout needs maxUnavailable over 0."


class Turns:
    def __init__(
        self, cluster: Cluster, snapshots: Snapshots, unread: Mapping[str, str], *, is_edited: bool
    ) -> None:
        """`is_edited` says that the manifests change a queue or a flavor."""
        self._cluster, self._snapshots, self._unread, self._is_edited = cluster, snapshots, unread, is_edited

    def take(
        self, workload: Applied, label: Label, dry_run: DryRun | None, hopes: Sequence[str] = ()
    ) -> None:
        policies = self._snapshots.policies[workload.key[0]]
        pod_set = submissions.pod_set_of(workload, label, policies, dry_run)
        entry = Entry(workload, label, pod_set, live_jobs.workloads_of(workload, self._cluster), hopes)
        workload.flavor = ResourceFlavor()
        if is_batch(workload) and not label.is_per_pod:
            workload.controller = workload.controller._replace(paused=False)
        if (dry_run and dry_run.refusal) or admit(workload.controller.template, policies, None).refusals:
            return  # Its pods are refused whatever the queue does, which the simulation shows.
        if notes := list(submissions.not_modelled(workload)):
            entry.may_differ(*notes)
        elif entry.copies and (label.is_per_pod or not self._stays(entry)):
            self._submit(entry)

    def _stays(self, entry: Entry) -> bool:
        """Whether its live Workload decides, so that it needs no further quota."""
        workload = entry.workload
        if not entry.live:
            has_started = any(each.pod.node for each in workload.members)
            if has_started:
                entry.may_differ("It has pods, and no active Workload of it was read.")
            return has_started
        name, live = max(entry.live.items(), key=lambda pair: pair[1].job.created)
        before = workload.controllers[0] if workload.controllers else workload.controller
        is_same = live.job.queue == entry.label.queue and before.replicas == workload.controller.replicas
        if live.admission:
            workload.flavor = merged(live.admission.flavors, self._cluster)
            if not is_same or live.admission.amends_the_job or (entry.is_revised and not is_batch(workload)):
                entry.may_differ("Kueue has admitted it, and may refuse this change or queue it again.")
            if is_batch(workload) and workload.body["spec"].get("suspend"):
                workload.notes.append("Kueue has admitted it. Suspending it again may restart its pods.")
        elif is_same and not entry.is_revised and (found := held(name, self._cluster)):
            waits = found.blockers[0].cause is causes.QUEUED
            self._hold(entry, found.blockers[0], *["Its Workload is not admitted yet."] * waits)
        else:
            return False
        return True

    def _submit(self, entry: Entry) -> None:
        blocker, name = self._diagnosed(entry, entry.pod_set)
        if blocker.cause is not causes.QUEUED:
            return self._hold(entry, blocker, *doubts.hidden_taints(entry, blocker, self._cluster))
        queue = self._cluster.all(ClusterQueue).get(name)
        if queue and self._excludes(queue, entry):
            self._put(entry, None)
            return self._hold(entry, Blocker(causes.QUEUE_TOO_SMALL, NamespaceExcluded(name), name))
        if notes := doubts.about_reads(name, self._cluster, self._unread):
            return entry.may_differ(*notes)
        quota, pods = Quota(name, entry.pod_set, self._cluster), pods_of(entry.workload)
        if (
            entry.label.is_per_pod
            and not is_batch(entry.workload)
            and len(quota.when_empty(pods).flavors) < pods
        ):
            # Pods that never end must all have their quota at once.
            blocker, _ = self._diagnosed(entry, entry.pod_set._replace(pods=pods, min_pods=pods))
            return self._hold(entry, blocker)
        waits = Blocker(causes.QUEUED, AwaitsQuota(entry.name, name, is_foreseen=True), name)
        if notes := list(self._earlier(entry, name)):
            return self._hold(entry, waits, *notes)
        if (found := self._reserve(entry, name, quota)) is None:
            self._put(entry, entry.pod_set._replace(pods=entry.pod_set.pods * entry.copies))
            return self._hold(
                entry, waits, " ".join(["It would wait its turn.", *quota.shortages(entry.copies)])
            )
        flavors = {flavor for each in found.flavors for flavor in each}
        checks = self._cluster.all(ClusterQueue)[name].checks
        if names := some_of(check for check, only in checks if not only or flavors.intersection(only)):
            self._put(entry, entry.pod_set)
            self._hold(
                entry, waits, f"It would get its quota, and then wait for the admission check {names}."
            )
        else:
            self._let_in(entry, name, quota, found)
        self._put(entry, None)
        self._cluster = charged(self._cluster, name, found.usage)
        return None

    def _reserve(self, entry: Entry, name: str, quota: Quota) -> Assignment | None:
        pods, strategy = entry.copies, entry.workload.controller.strategy
        if len((found := quota.now(pods)).flavors) == pods:
            return found
        if not (entry.label.is_per_pod and entry.is_revised and entry.live):
            return None
        # In a rollout the old pods hand their quota on, but a new pod may have to start first.
        surge = int(strategy.type == "RollingUpdate" and not strategy.unavailable(pods))
        after = released(
            self._cluster, name, (w for w in entry.live.values() if w.local_queue == entry.local_queue)
        )
        later = Quota(name, entry.pod_set, after)
        if len(quota.now(surge).flavors) < surge or len(later.now(pods + surge).flavors) < pods + surge:
            entry.workload.notes += [_NO_SURGE] * surge
            return None
        if quota.has_a_choice:
            entry.may_differ("Which flavors its new pods get turns on when the old ones give up their quota.")
        self._cluster = after
        return later.now(pods)

    def _let_in(self, entry: Entry, name: str, quota: Quota, found: Assignment) -> None:
        workload, queue = entry.workload, self._cluster.all(ClusterQueue)[name]
        workload.flavor = merged(found.flavors[0], self._cluster)
        flavors = some_of(dict.fromkeys(one for each in found.flavors for one in each))
        workload.notes.append(
            f"The ClusterQueue {name} would admit it{f', in flavor {flavors}' * bool(flavors)}."
        )
        entry.may_differ(*doubts.about_flavors(entry, queue, quota, found))
        workload.doubts += doubts.about_admission(entry, queue, self._cluster)
        if queue.is_strict or self._is_edited:
            workload.doubts += filter(None, [self._unread.get("workloads")])

    def _earlier(self, entry: Entry, name: str) -> Iterator[str]:
        """Elsewhere, a Workload that waits is one that does not fit, and any other may pass it."""
        others = {
            key: each
            for key, each in self._cluster.all(KueueWorkload).items()
            if key != entry.name and key not in entry.live
        }
        if self._cluster.all(ClusterQueue)[name].is_strict:
            without = self._cluster._replace(objects={**self._cluster.objects, KueueWorkload: others})
            if name in heads_in(without):
                yield f"The ClusterQueue {name} is StrictFIFO, and has earlier Workloads that wait."
        elif self._is_edited:
            local, real = self._cluster.all(LocalQueue), self._snapshots.infos.cluster.all(KueueWorkload)
            queues = [
                local.get(each.local_queue) for key, each in others.items() if each.waiting and key in real
            ]
            if number := sum(bool(each and each.cluster_queue == name) for each in queues):
                yield f"The quota that the manifests add may go to {count(number, 'earlier Workload')}."

    def _excludes(self, queue: ClusterQueue, entry: Entry) -> bool:
        if queue.namespace_selector is None:
            return queue.quota.groups is not None
        namespace = self._snapshots.policies[entry.workload.key[0]].namespace
        labels = {**dict(namespace.labels), NAMESPACE_NAME: namespace.name}
        return "namespaces" not in self._unread and not matches(
            queue.namespace_selector, tuple(labels.items())
        )

    def _diagnosed(self, entry: Entry, pod_set: PodSet) -> tuple[Blocker, str]:
        """What `explain` would say of its Workload, and the ClusterQueue."""
        self._put(entry, pod_set)
        found = held(entry.name, self._cluster)
        assert found
        return found.blockers[0], found.cluster_queue

    def _put(self, entry: Entry, pod_set: PodSet | None) -> None:
        """Has it wait in its queue, behind all others. `None` takes it out."""
        workloads = {key: each for key, each in self._cluster.all(KueueWorkload).items() if key != entry.name}
        if pod_set:
            created = self._snapshots.workloads.now + len(workloads)
            workloads[entry.name] = submissions.workload_for(
                entry.workload, entry.label.queue, pod_set, created
            )
        self._cluster = self._cluster._replace(objects={**self._cluster.objects, KueueWorkload: workloads})

    def _hold(self, entry: Entry, blocker: Blocker, *notes: str) -> None:
        workload = entry.workload
        job = Submission(workload.manifest, entry.label.queue, entry.label.path, pods_of(workload))
        hopes = [*notes, *entry.hopes, *workload.hopes]
        workload.held = verdict_on(job, [blocker], self._cluster, hopes, self._snapshots.infos.index)
        workload.held.notes += workload.notes
