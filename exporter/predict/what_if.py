"""`what-if`: what would become of each workload if some nodes were drained, or lost."""

from collections.abc import Sequence

from exporter.errors import CommandError
from exporter.kube import queries
from exporter.kube.api import UNREAD
from exporter.kube.snapshot.reads import Reads, SharedReads
from exporter.kube.snapshot.whole import WholeCluster
from exporter.model.cluster import RelatedObjects
from exporter.model.controllers import Member
from exporter.model.policies import DisruptionBudget
from exporter.model.spelling import meant_by
from exporter.model.taints import CONTROL_PLANE_TAINTS
from exporter.model.text import count, some_of
from exporter.output.verdicts import Verdicts
from exporter.predict.evacuation import Evacuation
from exporter.predict.node_choice import chosen_nodes
from exporter.predict.source import ClusterSource
from exporter.simulation.drain import must_leave, with_status
from exporter.simulation.snapshot import KUBELET_SLACK
from exporter.simulation.workloads import Workloads


async def what_if(
    written: Sequence[str], namespace: str, source: ClusterSource, *, is_drain: bool
) -> Verdicts:
    """`written` are names of nodes, or selectors. A `namespace` narrows the list."""
    reads = Reads(SharedReads(source.reader))
    whole = WholeCluster(reads, source.progress)
    if (nodes := await whole.nodes()) is None:
        raise CommandError(_cannot_do_without("nodes", reads))
    going = chosen_nodes(written, nodes)
    if (
        namespace
        and (known := await whole.list(queries.NAMESPACES, under="labels"))
        and namespace not in known
    ):
        meant = meant_by(namespace, tuple(known))
        raise CommandError(f"no namespace {namespace}" + (f": did you mean {meant}?" if meant else ""))
    pods = Workloads(*await whole.pods(), source.now)
    if not pods.members and "pods" in reads.unread:
        raise CommandError(_cannot_do_without("pods", reads))

    def is_affected(member: Member) -> bool:
        is_held = member.finalizers or 0 < member.pod.grace_ends < source.now - KUBELET_SLACK
        holds_it_up = is_drain and is_held and member.pod.node in going and not member.pod.stays_with_its_node
        return bool(holds_it_up) or must_leave(member, going)

    affected = {key: own for key, own in pods.members.items() if any(map(is_affected, own))}
    notes = [f"{'Draining' if is_drain else 'Losing'} {count(len(going), 'node')}: {some_of(going)}."]
    if planes := [name for name in going if CONTROL_PLANE_TAINTS & nodes[name].labels.keys()]:
        notes.append(f"What the control plane and etcd do without {some_of(planes)} is not modelled.")
    if not affected:
        return Verdicts(
            workloads=[], notes=[*notes, *filter(None, [reads.unread.get("pods")]), *source.doubts]
        )

    namespaces = sorted({key[0] for key in affected})
    related = _with_every_status(await whole.related(nodes, namespaces), pods)
    policies, controllers = (
        await whole.policies(namespaces, related.cluster),
        await whole.controllers(namespaces),
    )
    cluster = pods.placed(related, policies, source.conventions, affected, controllers)
    snapshots = [cluster.of(key, own, cluster.controllers_of(own)) for key, own in affected.items()]
    answer = Evacuation(snapshots, going, cluster, source, is_drain=is_drain).verdicts()
    answer.notes[:0] = notes
    return _only(namespace, answer) if namespace else answer


def _only(namespace: str, answer: Verdicts) -> Verdicts:
    others = [each for each in answer.workloads if each.namespace != namespace]
    if failing := sum(each.verdict in {"stuck", "lost"} for each in others):
        answer.notes.append(
            f"{count(failing, 'workload')} of other namespaces would be stuck or lost: leave out -n."
        )
    answer.workloads = [each for each in answer.workloads if each.namespace == namespace]
    return answer


def _cannot_do_without(plural: str, reads: Reads) -> str:
    why = reads.unread[plural].removesuffix(UNREAD).removesuffix(".")
    return f"what-if needs all {plural}. {why}"


def _with_every_status(related: RelatedObjects, pods: Workloads) -> RelatedObjects:
    cluster = related.cluster
    budgets = {
        key: with_status(each, pods.in_namespace[each.namespace])
        for key, each in cluster.all(DisruptionBudget).items()
    }
    return related._replace(cluster=cluster._replace(objects={**cluster.objects, DisruptionBudget: budgets}))
