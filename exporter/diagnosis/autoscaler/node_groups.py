"""What cluster-autoscaler's status and refusals say of the node groups that a pod is meant for."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from exporter.diagnosis.autoscaler.events import AUTOSCALER_LIFETIME, autoscaler_status, is_karpenters_refusal
from exporter.diagnosis.autoscaler.group_evidence import (
    GroupAtMaximum,
    GroupAwaited,
    GroupFailing,
    GroupStalled,
    TemplateRefused,
    TemplateWithoutDevices,
    how_to_tag,
)
from exporter.diagnosis.autoscaler.status import AutoscalerStatus
from exporter.model import causes
from exporter.model.caching import cache_last
from exporter.model.cluster import Cluster
from exporter.model.events import Event, PodEvent
from exporter.model.labels import POOL_LABELS, Intent, intent
from exporter.model.node_pools import EXPENDABLE, NODE_POOL, NodeGroup, NodePool
from exporter.model.nodes import NodeSet
from exporter.model.pods import Pod
from exporter.model.selectors import requirements_in
from exporter.model.text import quoted, some_of
from exporter.rules.framework.diagnosis import Diagnosis
from exporter.rules.framework.evidence import Blocker
from exporter.rules.framework.node_index import NodeIndex
from exporter.rules.framework.pool_evidence import (
    NO_SUCH_NODE,
    PoolEvidence,
    about_pools,
    beside_an_empty_pool,
    lacks_a_node,
    lacks_devices,
)
from exporter.rules.node_affinity import UnmetRequirement

_TRIGGERED = re.compile(r"\{(\S+) \d+->\d+")
_INSUFFICIENT = re.compile(r"\d+ Insufficient ([\w./-]+)")
_IN_EVERY_TEMPLATE = {"cpu", "memory", "pods"}
_SELECTOR = re.compile(r"didn't match (?:Pod's )?node (?:affinity|selector)")
_MISMATCH = re.compile(rf"{_SELECTOR.pattern}|had (?:untolerated )?taint|Insufficient|volume node affinity")
_GENERATED = re.compile(r"-(?:grp|vmss|NodeGroup-\w+|(?=[a-f]*\d)[0-9a-f]{4,})$")
_NO_DEVICES = "cannot allocate all claims"
_NEEDS_A_FLAG = (
    "cluster-autoscaler has announced no node for it yet. Before 1.35, it heeds ResourceClaims only with "
    "--enable-dynamic-resource-allocation: check that."
)
_STALE = (
    "cluster-autoscaler, which manages the node group {}, has not updated its status for over 10 minutes. "
    "Check that it runs."
)
_NONE_KNOWN = (
    "cluster-autoscaler has the node groups {}, and none has a node. Check that it runs, and that the "
    "template of one has the labels that the pod selects."
)
_REFUSAL = re.compile(r"[Pp]od didn't trigger scale-up")


def by_node_groups(
    pod: Pod,
    diagnosis: Diagnosis,
    said: AutoscalerStatus,
    events: Sequence[Event],
    cluster: Cluster,
    index: NodeIndex,
    now: float,
) -> tuple[Diagnosis, AutoscalerStatus]:
    """`said` is what the events alone show."""
    blockers, groups = diagnosis.blockers, tuple(cluster.all(NodeGroup).values())
    is_new = any(each.cause in NO_SUCH_NODE for each in blockers)
    if not all(map(lacks_a_node, blockers)) or about_pools(blockers) or pod.priority < EXPENDABLE:
        return diagnosis, said
    unmet = [each.evidence for each in blockers if isinstance(each.evidence, UnmetRequirement)]
    # Karpenter also refuses the pods that are meant for node groups.
    own_events = [each for each in events if not is_karpenters_refusal(each)]
    by_either, said = said, autoscaler_status(pod, diagnosis, own_events, index, now)
    refusal = said.message if _REFUSAL.match(said.message) else ""
    triggered = {
        name.rpartition("/")[2]
        for event in events
        if event.reason == PodEvent.TRIGGERED_SCALE_UP
        for name in _TRIGGERED.findall(event.message)
    }
    # The groups of the present nodes would only bring more nodes like those.
    needs_another_kind = is_new or any(map(lacks_devices, blockers))
    nodes = 0 if needs_another_kind else diagnosis.funnel.candidates
    has_pools = bool(cluster.all(NodePool))
    pool, own = own_groups(groups, _selected_pools(pod, index), nodes, index, has_pools)
    if not (own or index.all or has_pools or pod.needs.affinities):
        own = groups  # The cluster has no node at all, and the pod rules out no group.
    if any(each.is_stale for each in groups):
        if own and said.state == "none":
            return diagnosis, by_either._replace(hint=_STALE.format(some_of(each.name for each in own)))
        groups = own = ()
    # Where its group has nodes, the filters have judged the pod against those.
    own = () if needs_another_kind and any(each.registered for each in own) else own
    own = tuple(dict.fromkeys([*own, *(each for each in groups if each.name in triggered)]))
    found = _of_own_groups(own, pod, said, refusal, unmet, now) if own else None
    if found is None and unmet and (lacking := _INSUFFICIENT.findall(refusal)):
        # The selector is tried before the resources, so some group's template has the labels.
        empty = tuple(each for each in groups if not each.registered and not each.is_at_maximum)
        evidence = TemplateRefused(own or empty, refusal, tuple(lacking), (), is_certain=bool(own))
        found = Blocker(causes.POOL_MISMATCH, evidence, responsible="platform")
    if found is None and unmet and _NO_DEVICES in refusal:
        found = _without_devices(own, refusal)
    if found and pod.device_claims and said.state == "none" and _is_untried(found):
        return diagnosis, by_either._replace(hint=_NEEDS_A_FLAG)
    if groups and not (own or found or index.all or has_pools or said.message):
        return diagnosis, by_either._replace(hint=_NONE_KNOWN.format(some_of(each.name for each in groups)))
    if found is None:
        return diagnosis, _with_hint(said, groups, refusal, unmet, is_new=is_new) if refusal else by_either
    return _outcome(pod, diagnosis, said, found._replace(detail=pool), is_new=is_new)


def _outcome(
    pod: Pod, diagnosis: Diagnosis, said: AutoscalerStatus, found: Blocker, *, is_new: bool
) -> tuple[Diagnosis, AutoscalerStatus]:
    assert isinstance(found.evidence, PoolEvidence)
    summary = found.evidence.summary
    status = AutoscalerStatus(
        "cannot_help", said.message if said.state == "cannot_help" else summary, for_new_node=is_new
    )
    if isinstance(found.evidence, GroupAwaited):
        message = said.message if said.state == "scaling_up" else summary
        status = status._replace(state="scaling_up", message=message, pool_exists=True, awaited=summary)
        status = status._replace(until=_deadline(pod, said))
        if not is_new:
            return diagnosis, status
    if not is_new:
        return diagnosis._replace(blockers=(*beside_an_empty_pool(diagnosis.blockers), found)), status
    funnel = diagnosis.funnel._replace(candidates=0, node_pool=found.detail)
    return diagnosis._replace(blockers=(found,), background=(), funnel=funnel), status


def _is_untried(found: Blocker) -> bool:
    return isinstance(found.evidence, GroupAwaited) and not found.evidence.is_growing


def _without_devices(groups: tuple[NodeGroup, ...], refusal: str) -> Blocker:
    return Blocker(causes.POOL_MISMATCH, TemplateWithoutDevices(groups, refusal), responsible="platform")


def _deadline(pod: Pod, said: AutoscalerStatus) -> float:
    return said.until if said.state == "scaling_up" else pod.since + AUTOSCALER_LIFETIME


def _of_own_groups(
    own: tuple[NodeGroup, ...],
    pod: Pod,
    said: AutoscalerStatus,
    refusal: str,
    unmet: list[UnmetRequirement],
    now: float,
) -> Blocker | None:
    failing = tuple(each for each in own if each.is_failing)
    # A group's target counts the nodes that are still to come.
    growing = tuple(
        each for each in own if each.scale_up == "InProgress" and not (each.is_failing or refusal)
    )
    free = tuple(each for each in own if not (each.is_failing or each.is_at_maximum))
    if not (free or growing):
        if failing:
            return Blocker(causes.POOL_NOT_READY, GroupFailing(failing))
        is_coming = said.state == "scaling_up" and any(each.registered < each.target for each in own)
        return None if is_coming else Blocker(causes.POOL_LIMIT, GroupAtMaximum(own))
    empty = tuple(each for each in free if not each.registered)
    is_passed_over = _NO_DEVICES in refusal or (said.state == "none" and not growing)
    if pod.device_claims and empty and empty == free and is_passed_over:
        return _without_devices(empty, refusal)
    if refusal:
        if not (empty == free and _MISMATCH.search(refusal)):
            return Blocker(causes.POOL_NOT_READY, GroupFailing(failing)) if failing else None
        lacking = tuple(_INSUFFICIENT.findall(refusal))
        labels = tuple(each.requirement for each in unmet if each.requirement and not lacking)
        # The clouds put a group's own name in its template.
        others = tuple(each for each in labels if each.key not in POOL_LABELS)
        labels = others if others or "taint" in refusal else labels
        evidence = TemplateRefused(empty, refusal, lacking, labels if _SELECTOR.search(refusal) else (), True)
        return Blocker(causes.POOL_MISMATCH, evidence, responsible="platform")
    if said.state == "cannot_help" and said.obstacle != "overdue":
        return None
    if said.state == "none" and pod.needs.has_rules_beyond_the_node:
        return None  # Whether a new node would be in a domain that it may use is not known here.
    if now > _deadline(pod, said) or said.obstacle:
        return Blocker(causes.POOL_STALLED, GroupStalled(growing or free))
    return Blocker(causes.AWAITING_NODE, GroupAwaited(growing or free, bool(growing)))


def _with_hint(
    said: AutoscalerStatus,
    groups: tuple[NodeGroup, ...],
    refusal: str,
    unmet: list[UnmetRequirement],
    *,
    is_new: bool,
) -> AutoscalerStatus:
    """Where the pod's own group is not known: the groups that the refusal counts, and does not name."""
    if any(each.meant for each in unmet):
        return said
    hints = []
    if said.obstacle or unmet:
        if "max node group size" in refusal and (full := [each for each in groups if each.is_at_maximum]):
            sizes = some_of(f"{each.name} ({each.target} of {each.max_size})" for each in full)
            hints += [f"At their maximum size: {sizes}."] if said.obstacle else []
        for each in [each for each in groups if each.is_failing][:3] if "backoff" in refusal else ():
            hints.append(
                f"The node group {each.name} is in backoff"
                + (f": {quoted(each.error)}" if each.error else ".")
            )
    empty = [each.name for each in groups if not (each.registered or each.is_at_maximum or each.is_failing)]
    wanted = [each.requirement for each in unmet if each.requirement and not each.met_elsewhere]
    if empty and wanted and _SELECTOR.search(refusal):
        hints.append(
            f"cluster-autoscaler finds {some_of(each.key for each in wanted)} unmet in the templates of "
            f"its node groups that have no nodes ({some_of(empty)}). If it is meant for one of those, "
            f"{how_to_tag(wanted, ())}"
        )
    lacking = [each for each in _INSUFFICIENT.findall(refusal) if each not in _IN_EVERY_TEMPLATE]
    if empty and lacking and is_new:
        hints.append(
            f"cluster-autoscaler reports Insufficient {some_of(lacking)}, and judges its node groups that "
            f"have no nodes ({some_of(empty)}) by their templates. If it is meant for one of those, "
            f"{how_to_tag((), lacking)}"
        )
    if empty and _NO_DEVICES in refusal:
        hints.append(
            f"On most clouds, the template of a node group that has no nodes ({some_of(empty)}) has no "
            "ResourceSlices. If it is meant for such a group, give that a minimum size of 1."
        )
    return said._replace(hint=" ".join(hints)) if hints else said


def _selected_pools(pod: Pod, index: NodeIndex) -> tuple[str, ...]:
    selected = (r for r in requirements_in(pod.needs.affinities) if r.key != NODE_POOL)
    pool_label = index.conventions.pool_label
    return tuple(
        sorted({value for r in selected if intent(r, pool_label) is Intent.POOL for value in r.values})
    )


@cache_last
def own_groups(
    groups: tuple[NodeGroup, ...],
    selected: tuple[str, ...],
    nodes: NodeSet,
    index: NodeIndex,
    has_pools: bool,
) -> tuple[str, tuple[NodeGroup, ...]]:
    """The pool's name if there is just one, and its groups: a pool has one in each zone on some clouds."""
    members = [
        node for node in index.members(nodes if groups else 0) if not (has_pools and NODE_POOL in node.labels)
    ]
    pools = set(selected) or {index.conventions.pool_of(node) for node in members} - {""}
    # On GCE and Azure, a machine is named after its group.
    stems = {node.name.rpartition("-")[0] for node in members} | {node.name[:-6] for node in members}
    by_node = tuple(each for each in groups if each.name.removesuffix("-grp") in stems)
    own = tuple(dict.fromkeys([*_named_after(pools, groups, index), *by_node]))
    if not (own or pools or groups[1:]) and members and groups[0].registered == len(members):
        own = groups  # Its nodes name no pool, but the only group has just as many.
    return min(pools) if len(pools) == 1 else "", own


def _named_after(
    pools: Iterable[str], groups: tuple[NodeGroup, ...], index: NodeIndex
) -> Iterable[NodeGroup]:
    for pool in sorted(pools)[:32]:
        exact = [each for each in groups if each.name == pool]
        usual = [each for each in groups if _group_names(pool).fullmatch(each.name)]
        yield from exact or usual or _named_freely(pool, groups, index)


def _named_freely(pool: str, groups: tuple[NodeGroup, ...], index: NodeIndex) -> list[NodeGroup]:
    """The only group that has the pool's name among its words, if it also has as many nodes."""
    found = [each for each in groups if f"-{pool}-" in f"-{each.name}-" and not _GENERATED.search(each.name)]
    if len(found) != 1:
        return []
    size = sum(index.conventions.pool_of(node) == pool for node in index.members(index.all))
    return found if found[0].registered == size else []


@lru_cache(maxsize=64)
def _group_names(pool: str) -> re.Pattern[str]:
    """How EKS, eksctl, GKE, AKS and kOps name the cloud's group of a pool."""
    name = re.escape(pool)
    return re.compile(
        rf"eks-{name}-(?=[a-f]*\d)[0-9a-f]{{4,}}(?:-[0-9a-f]+)*|eksctl-.+-nodegroup-{name}-NodeGroup-\w+"
        rf"|gk[e3]-.+-{name}-[0-9a-f]{{4,8}}-grp|aks-{name}-\d+-vmss|{name}\..+|{name}-\d{{14,}}\w*"
    )
