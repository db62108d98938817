"""`check`: reads what bears on the manifests, and merges them with the live objects."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from exporter.kube import kinds
from exporter.kube.manifests.kinds import Input
from exporter.kube.snapshot.reads import Reads, SharedReads
from exporter.kube.snapshot.whole import WholeCluster
from exporter.model.cluster import Cluster, RelatedObjects
from exporter.model.manifests import Manifest
from exporter.model.policies import HorizontalPodAutoscaler, Quota
from exporter.model.storage import ClaimTemplate
from exporter.output.verdicts import Verdicts, WorkloadVerdict
from exporter.predict import live
from exporter.predict.admission import dry_runs
from exporter.predict.applied import add_notes, key_of, set_replicas
from exporter.predict.queues import kueue, live_jobs, volcano
from exporter.predict.rollout import Rollout
from exporter.predict.source import ClusterSource
from exporter.simulation.admission.resource_quota import Quotas, claim_usage
from exporter.simulation.snapshot import DryRun
from exporter.simulation.workloads import Workloads

_NOT_ASKED = "Webhooks and admission policies were not asked, because {}. Admission was modelled instead."


async def check(given: Input, source: ClusterSource) -> Verdicts:
    reads, redacted = Reads(SharedReads(source.reader)), source.is_redacted
    related = await live.apply_related(given, reads, is_redacted=redacted)
    scaled = list(live.scaled_by(_targets(given), given))
    workloads = await live.apply_workloads(given.workloads, scaled, reads, is_redacted=redacted)
    whole = WholeCluster(reads, source.progress, related.objects)
    queues = await volcano.read(workloads, given.unforeseeable, whole)
    unforeseeable = [await queues.on_job(each, _unforeseeable(each)) for each in given.unforeseeable]
    unforeseeable += _scaled_by_others(given)
    notes = [*given.notes, *related.notes]
    if not workloads:
        notes += [] if unforeseeable else ["The manifests hold no workload, and no live one is checked."]
        return Verdicts(workloads=unforeseeable, notes=notes)

    # A quota that was read after the pods would count some that the simulation then makes again.
    namespaces = given.namespaces
    objects = await whole.related(await whole.nodes(), namespaces)
    policies = await whole.policies(namespaces, objects.cluster)
    for name, each in policies.items():
        policies[name] = replace(
            each, is_changed=bool({("LimitRange", name), ("Namespace", name)} & related.changed)
        )
    pods = Workloads(*await whole.pods(or_only_in=namespaces), source.now)
    objects = _with_quotas_counted(objects, pods)
    autoscalers = {**objects.cluster.all(HorizontalPodAutoscaler), **dict(live.autoscalers_in(given))}
    for workload in workloads:
        live_jobs.keep_what_kueue_wrote(workload, objects.cluster)
        await live.add_pods(workload, pods, reads, is_redacted=redacted and not workload.is_only_scaled)
        set_replicas(workload, autoscalers)
        workload.doubts += [
            *source.doubts,
            *filter(None, [*map(reads.unread.get, ("nodes", "horizontalpodautoscalers"))]),
        ]

    replies = await dry_runs(workloads, policies, given, source)
    snapshots = pods.placed(objects, policies, source.conventions, {each.key for each in workloads})
    claims = {
        name: [*related.claims.get(name, ()), *_unbound(name, objects.cluster, given)] for name in namespaces
    }
    asked = {key: each for key, each in replies.items() if isinstance(each, DryRun)}
    await kueue.admit(workloads, snapshots, asked, related.changed, reads.unread, source)
    for workload in workloads:
        queues.on_workload(workload)
        add_notes(workload)
    verdicts = Rollout(workloads, snapshots, claims, asked, given, source).verdicts()
    notes += (_NOT_ASKED.format(each) for each in replies.values() if isinstance(each, str))
    if unforeseeable:
        notes.append("The other verdicts leave no room for the pods that cannot be foreseen.")
    return Verdicts(workloads=[*verdicts, *unforeseeable], notes=list(dict.fromkeys(notes)))


def _targets(given: Input) -> dict[Manifest, tuple[str, str]]:
    own = [
        each
        for kind, found in given.related.items()
        if kind.kept_as is HorizontalPodAutoscaler
        for each in found
    ]
    return {each: live.scale_target(each) for each in (*own, *given.scaled_objects)}


def _scaled_by_others(given: Input) -> Iterator[WorkloadVerdict]:
    """For an autoscaler whose target is of another project's kind, and is not among the manifests."""
    listed = set(map(key_of, given.unforeseeable))
    for each, (kind, name) in _targets(given).items():
        if kind.lower() not in kinds.WORKLOAD_KINDS and (each.namespace, kind.lower(), name) not in listed:
            yield _unforeseeable(replace(each, body={"kind": kind, "metadata": {"name": name}}))


def _unforeseeable(manifest: Manifest) -> WorkloadVerdict:
    namespace, kind, name = key_of(manifest)
    note = f"Only its controller knows which pods a {manifest.kind} makes, if any ({manifest.place()})."
    return WorkloadVerdict(
        namespace=namespace, workload_type=kind, workload=name, verdict="unknown", pods=0, notes=[note]
    )


def _with_quotas_counted(related: RelatedObjects, pods: Workloads) -> RelatedObjects:
    """A quota that is new, or limits something new, has no status for that yet."""
    cluster, quotas = related.cluster, dict(related.cluster.all(Quota))
    for key, quota in quotas.items():
        if uncounted := quota.hard.keys() - quota.used.keys():
            namespace = key.partition("/")[0]
            claims = (
                each for name, each in (cluster.claims or {}).items() if name.startswith(f"{namespace}/")
            )
            used = Counter(
                () if quota.scopes else claim_usage((c.storage_class or "", c.request.size) for c in claims)
            )
            for _, usage in Quotas([quota]).usage_by_pod(pods.in_namespace[namespace], pods.now)[quota.name]:
                used.update(usage)
            quotas[key] = quota._replace(used={**quota.used, **{name: used[name] for name in uncounted}})
    objects = {**cluster.objects, Quota: quotas} if quotas else cluster.objects
    return related._replace(cluster=cluster._replace(objects=objects))


def _unbound(namespace: str, cluster: Cluster, given: Input) -> Iterator[ClaimTemplate]:
    """The live claims that a volume or a class among the manifests may bind."""
    if any(kind is kinds.VOLUME or kind.name == "StorageClass" for kind in given.related):
        for key, claim in (cluster.claims or {}).items():
            if key.startswith(f"{namespace}/") and not (claim.bound or claim.deleting or claim.selected_node):
                yield ClaimTemplate(key.partition("/")[2], claim.storage_class, claim.request, claim.volume)
