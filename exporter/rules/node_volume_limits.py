"""NodeVolumeLimits: how many volumes a CSI driver can attach to a node."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from exporter.model import causes
from exporter.model.cluster import Cluster
from exporter.model.nodes import NodeSet
from exporter.model.pods import PodInfo
from exporter.model.text import count, some_of
from exporter.rules.framework.cure import Cure
from exporter.rules.framework.cure_context import CureContext
from exporter.rules.framework.evidence import Blocker, Description, MessageEvidence, OtherPodsEvidence
from exporter.rules.framework.node_infos import NodeInfos
from exporter.rules.framework.pending_pod import PendingPod
from exporter.rules.framework.rule import Phase, Rule, Status
from exporter.rules.framework.wording import Stage, worded_as


def filter_nodes(pod: PodInfo, infos: NodeInfos, nodes: NodeSet) -> Status | None:
    cluster, limits = infos.cluster, infos.related.attach_limits
    if not (limits and (needed := _claims_by_driver([pod], cluster))):
        return None
    passing, at_limit = nodes, {}
    for node in infos.index.members(nodes):
        for driver in needed.keys() & limits.get(node.name, {}):
            attached, limit = (
                _claims_by_driver(infos.on(node.name), cluster)[driver],
                limits[node.name][driver],
            )
            if needed[driver] - attached and len(attached | needed[driver]) > limit:
                passing &= ~infos.index.named(node.name)
                at_limit[driver] = AttachLimit(nodes, driver, limit, len(needed[driver]))
    if passing:
        return Status(passing)
    return Status(nodes, tuple(Blocker(causes.VOLUME_LIMIT, at_limit[driver]) for driver in sorted(at_limit)))


def _claims_by_driver(pods: Iterable[PodInfo], cluster: Cluster) -> dict[str, set[str]]:
    """A claim that has no volume yet counts for its class's driver."""
    found = defaultdict(set)
    for key in (f"{pod.namespace}/{name}" for pod in pods for name in pod.claims):
        if claim := (cluster.claims or {}).get(key):
            volume = (cluster.volumes or {}).get(claim.volume)
            storage_class = (cluster.storage_classes or {}).get(claim.storage_class or "")
            if driver := (volume and volume.driver) or (storage_class and storage_class.provisioner):
                found[driver].add(key)
    return found


class AttachLimit(OtherPodsEvidence, frozen=True):
    driver: str
    limit: int
    needed: int

    def describe(self, blocker: Blocker, pending: PendingPod) -> Description:
        nodes, driver, limit, needed = self.nodes, self.driver, self.limit, self.needed
        return Description(
            f"{pending.refusing(nodes, 'has', 'have')} no room for {count(needed, 'more volume')} of {driver}, "
            f"which attaches at most {limit} to a node.",
            f"Move away pods that have volumes{pending.or_add_nodes(nodes)}.",
        )

    def cures(self, ctx: CureContext) -> Iterator[Cure]:
        yield from ctx.add_nodes(self.nodes)
        infos = ctx.infos
        pods = (
            pod
            for each in ctx.all_like(self)
            for node in ctx.existing(each.nodes)
            for pod in infos.on(node.name)
        )
        attached = (pod for pod in pods if self.driver in _claims_by_driver([pod], infos.cluster))
        yield from ctx.move([pod] for pod in dict.fromkeys(attached))


def describe_reported(evidence: MessageEvidence, _: Blocker, pending: PendingPod) -> Description:
    claims = pending.claims.values()
    volumes = pending.cluster.volumes or {}
    drivers = some_of(
        filter(
            None, (volumes[c.volume].driver if c.volume in volumes else c.provisioner for c in claims if c)
        )
    )
    subject = pending.refusing(evidence.nodes, "has", "have")
    text = f"{subject} as many volumes as {drivers or 'the driver'} can attach."
    return Description(text, f"Move away pods that have volumes{pending.or_add_nodes(evidence.nodes)}.")


RULE = Rule(
    Phase.OTHER_PODS,
    filter_nodes,
    causes.VOLUME_LIMIT,
    passed="able to attach its volumes",
    wordings=worded_as(Stage.VOLUME_LIMITS, causes.VOLUME_LIMIT, r"exceed max volume count"),
    describe_reported=describe_reported,
)
