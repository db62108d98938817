"""Whether a NodePool gives a pod a node: by the pools and their NodeClaims, then by Karpenter's events."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from exporter.diagnosis.autoscaler.events import AUTOSCALER_LIFETIME, is_karpenters_refusal, pools_at_limit
from exporter.diagnosis.autoscaler.status import NO_AUTOSCALER, AutoscalerStatus
from exporter.diagnosis.diagnoser import with_future_tolerations
from exporter.model import causes
from exporter.model.caching import cache_last
from exporter.model.cluster import Cluster
from exporter.model.events import Event, PodEvent
from exporter.model.node_pools import Launch, NodeClaim, NodePool
from exporter.model.pods import Pod
from exporter.rules.framework.diagnosis import Diagnosis
from exporter.rules.framework.evidence import Blocker
from exporter.rules.framework.node_index import NodeIndex
from exporter.rules.framework.pool_evidence import PoolEvidence, about_pools
from exporter.rules.node_pools import obstacles
from exporter.rules.node_pools.blockers import (
    bearing_on,
    lacks_its_kind,
    may_get_a_node,
    of_the_pod_itself,
    with_nearest_pool,
    with_pools,
)
from exporter.rules.node_pools.limits import at_limit, in_order, likely_node, limit_blocker, static
from exporter.rules.node_pools.obstacles import REGISTERS_WITHIN, Awaited, NotJoining, Refused, Stalled
from exporter.rules.node_pools.offer import Offer, demand_of, offers, over_limits
from exporter.rules.node_pools.pools import pools_in
from exporter.rules.node_pools.sizes import nodes_of

_LAUNCHES_WITHIN = 5 * 60
"""Karpenter batches pods for 10 s at most. This leaves it time to restart, or to plan a large scale-up."""
_JUST_NOMINATED, _MOST_FRESH_STARTS = 2 * 60, 2
_NOMINATED_CLAIM = re.compile(r"\bnodeclaim/([\w.-]+)")
_OF_OTHER_POOLS = re.compile(r"incompatible (?:volume )?requirements|did not tolerate|limits")
_SKIPS_CLAIMS = "Dynamic Resource Allocation requirements"
_BY_DOMAIN = {causes.POD_ANTI_AFFINITY, causes.TOPOLOGY_SPREAD}


class _Told(NamedTuple):
    """What Karpenter has written on the pod."""

    refusal: Event | None
    """Only if it is recent, and Karpenter's last word."""
    last_refused: float
    nominations: dict[str, float]
    """When it was first nominated for each NodeClaim that had no node, the latest last."""
    skips_claims: bool | None
    """Whether its last word is that it skips pods with ResourceClaims. `None` if it has said nothing."""


class _Verdict(NamedTuple):
    blocker: Blocker
    until: float = math.inf
    is_open: bool = True
    """Karpenter would try this pool, and so none of a lower weight."""


def by_node_pools(
    pod: Pod,
    diagnosis: Diagnosis,
    said: AutoscalerStatus,
    events: Sequence[Event],
    cluster: Cluster,
    index: NodeIndex,
    now: float,
) -> tuple[Diagnosis, AutoscalerStatus]:
    """`said` is what the events alone show."""
    pod = with_future_tolerations(pod)
    blockers, demand = diagnosis.blockers, demand_of(pod, cluster)
    by_another = said.state == "scaling_up" and "should schedule on" not in said.message
    if demand is None or by_another or not may_get_a_node(pod.needs, blockers):
        return diagnosis, said
    pools, told = pools_in(cluster), _told(events, now)
    offered_by = _offers(pools, demand, index)
    # Karpenter knows its instance types, so a pool that it has chosen suits the pod.
    of_any = _offers(pools, demand._replace(pools_with_devices=None), index) if told.nominations else ()
    suiting = [each for each in of_any if _nominated(each, told)]
    suiting += (
        each
        for each in bearing_on(blockers, offered_by, index)
        if not (each.mismatches or _nominated(each, told))
    )
    if not suiting:
        return _unsuited(diagnosis, said, told, offered_by, index)
    judge = _Judge(pod, told, cluster, index, now)
    verdicts = [(each, judge.verdict(each)) for each in suiting]
    coming = [pair for pair in verdicts if _is_coming(pair[1].blocker)]
    tried = [] if told.refusal else [pair for pair in verdicts if pair[1].is_open]
    chosen = (coming or tried)[:1] or verdicts
    found = in_order(verdict.blocker for _, verdict in chosen)
    offered = next(each for each, verdict in chosen if verdict.blocker is found[0])
    is_unsure = not coming and isinstance(found[0].evidence, Awaited | Stalled)
    if is_unsure and pod.needs.has_rules_beyond_the_node and diagnosis.finding.cause in _BY_DOMAIN:
        return diagnosis, said  # Whether a new node would be in a domain that it may use is not known here.
    until = min(each.until for _, each in verdicts)
    return _shared(*_outcome(diagnosis, said, told, offered, found, until, index))


_shared = cache_last(lambda diagnosis, status: (diagnosis, status))
"""Replicas hold one copy."""


_offers = cache_last(offers)


def _told(events: Sequence[Event], now: float) -> _Told:
    refusal, last_refused, nominations = None, 0.0, dict[str, float]()
    skips_claims = None
    for event in events:
        if is_karpenters_refusal(event):
            refusal, last_refused = event if now - event.last <= AUTOSCALER_LIFETIME else None, event.last
            skips_claims = _SKIPS_CLAIMS in event.message
        elif event.reason == PodEvent.NOMINATED:
            refusal, skips_claims = None, False
            if (claim := _NOMINATED_CLAIM.search(event.message)) and "node/" not in event.message:
                nominations[claim[1]] = min(event.first, nominations.pop(claim[1], math.inf))
    return _Told(refusal, last_refused, nominations, skips_claims)


def _nominated(offered: Offer, told: _Told) -> Launch | None:
    if told.refusal or not told.nominations:
        return None
    latest = next(reversed(told.nominations))
    return next((c.launch for c in offered.pool.launching if c.launch and c.launch.name == latest), None)


def _is_coming(blocker: Blocker) -> bool:
    return isinstance(blocker.evidence, Awaited) and blocker.evidence.launch is not None


def _unsuited(
    diagnosis: Diagnosis, said: AutoscalerStatus, told: _Told, offered_by: list[Offer], index: NodeIndex
) -> tuple[Diagnosis, AutoscalerStatus]:
    blockers, nearest = with_nearest_pool(diagnosis.blockers, offered_by, diagnosis.funnel.candidates, index)
    if nearest is None:
        # Karpenter reports every pool's limit, and none of those pools suits the pod.
        return diagnosis, AutoscalerStatus("cannot_help", said.message) if told.refusal else said
    message = told.refusal.message if told.refusal else f"The NodePool {nearest.pool.name} does not suit it."
    status = AutoscalerStatus("cannot_help", message, for_new_node=lacks_its_kind(diagnosis.blockers))
    return _shared(diagnosis._replace(blockers=blockers), status)


def _outcome(
    diagnosis: Diagnosis,
    said: AutoscalerStatus,
    told: _Told,
    offered: Offer,
    found: list[Blocker],
    until: float,
    index: NodeIndex,
) -> tuple[Diagnosis, AutoscalerStatus]:
    evidence, is_new = found[0].evidence, lacks_its_kind(diagnosis.blockers)
    assert isinstance(evidence, PoolEvidence)
    status = NO_AUTOSCALER._replace(pools=(offered.pool.name,), for_new_node=is_new, until=until)
    if not isinstance(evidence, Awaited):
        status = status._replace(
            state="cannot_help", message=told.refusal.message if told.refusal else evidence.summary
        )
    elif of_the_pod_itself(diagnosis.blockers):
        found = []  # Karpenter launches nothing for it yet.
    else:
        message = said.message if said.state == "scaling_up" else evidence.summary
        status = status._replace(
            state="scaling_up", message=message, pool_exists=True, awaited=evidence.summary
        )
        found = found if is_new else []
    diagnosis = diagnosis._replace(blockers=with_pools(diagnosis.blockers, found, offered))
    if is_new and about_pools(diagnosis.blockers[:1]):
        own = offered.allowed.get(index.conventions.pool_label)
        funnel = diagnosis.funnel._replace(candidates=0, node_pool=(own and own.only) or offered.pool.name)
        diagnosis = diagnosis._replace(funnel=funnel, background=())
    return diagnosis, status


class _Judge(NamedTuple):
    pod: Pod
    told: _Told
    cluster: Cluster
    nodes: NodeIndex
    now: float

    def verdict(self, offered: Offer) -> _Verdict:
        spec, told, now = offered.pool.spec, self.told, self.now
        if blocker := obstacles.not_ready(spec) or self._skipped(spec):
            return _Verdict(blocker, is_open=False)
        able_since = max(self.pod.since, spec.created, spec.changed, told.last_refused)
        nominated = _nominated(offered, told)
        launches = [nominated] if nominated else [each.launch for each in offered.launching() if each.launch]
        if blocker := obstacles.not_joining(offered, now) or self._replaced(offered, launches):
            return _Verdict(blocker, is_open=spec.replicas is None)
        # A pod that Karpenter has refused since is not among those that a NodeClaim is for.
        refused_at = told.refusal.last if told.refusal else -math.inf
        if live := [each for each in launches if not each.is_refused and each.since >= refused_at]:
            return self._under_way(offered, max(live, key=lambda each: each.since), able_since)
        if spec.replicas is not None:
            return _Verdict(static(spec), is_open=False)
        limits, used = dict(spec.limits), offered.used(self.nodes)
        is_unseen = told.nominations and not (told.refusal or self.cluster.is_read(NodeClaim))
        if is_unseen:
            name, first = next(reversed(told.nominations.items()))
            if now - first <= REGISTERS_WITHIN:
                return self._under_way(offered, obstacles.unseen_launch(name, first), able_since)
        if blocker := at_limit(offered, limits, used, self.nodes):
            return _Verdict(blocker, is_open=False)
        if told.refusal and (blocker := self._refused(offered, told.refusal)):
            return _Verdict(blocker, told.refusal.last + AUTOSCALER_LIFETIME, is_open=False)
        if now > (until := able_since + _LAUNCHES_WITHIN):
            return _Verdict(Blocker(causes.POOL_STALLED, Stalled(spec, _LAUNCHES_WITHIN // 60), spec.name))
        return _Verdict(Blocker(causes.AWAITING_NODE, Awaited(spec, None), spec.name), until)

    def _skipped(self, spec: NodePool) -> Blocker | None:
        """Only Karpenter's own events show that it heeds a pod with ResourceClaims."""
        if not self.pod.device_claims or spec.replicas is not None or self.told.skips_claims is False:
            return None
        return obstacles.ignores_claims(spec, has_said_so=bool(self.told.skips_claims))

    def _under_way(self, offered: Offer, launch: Launch, able_since: float) -> _Verdict:
        """A NodeClaim is no comfort to a pod that has already waited as long as one may take."""
        spec, now = offered.pool.spec, self.now
        # Karpenter nominates a pod again and again, so a new event about an old NodeClaim is no fresh start.
        nominated = min(self.told.nominations.get(launch.name, -math.inf), launch.since or now)
        # Nor is yet another NodeClaim: one that the cloud has no capacity for is replaced within minutes.
        is_one_of_many = len(self.told.nominations) > _MOST_FRESH_STARTS
        just_nominated = -math.inf if is_one_of_many else nominated + _JUST_NOMINATED
        until = min(
            max(able_since + REGISTERS_WITHIN, just_nominated), (launch.since or now) + REGISTERS_WITHIN
        )
        if now <= until:
            moments = (first + REGISTERS_WITHIN for first in self.told.nominations.values())
            until = min([until, *(each for each in moments if each >= now)])
            return _Verdict(Blocker(causes.AWAITING_NODE, Awaited(spec, launch), spec.name), until)
        own = self.nodes.members(nodes_of(spec.name, self.nodes))
        is_passed_over = now - launch.since <= REGISTERS_WITHIN and any(n.created > able_since for n in own)
        if is_passed_over:  # The pool's nodes do join, and other pods take them.
            stalled = Blocker(causes.POOL_STALLED, Stalled(spec, REGISTERS_WITHIN // 60), spec.name)
            return _Verdict(stalled, launch.since + REGISTERS_WITHIN)
        return _Verdict(Blocker(causes.POOL_NOT_READY, NotJoining(spec, launch, replaced=False), spec.name))

    def _replaced(self, offered: Offer, launches: list[Launch]) -> Blocker | None:
        """Before 1.4 a pool has no condition for this. But the pod's events name the claims that are gone."""
        spec, claims = offered.pool.spec, self.cluster.all(NodeClaim)
        if self.told.refusal or not self.cluster.is_read(NodeClaim):
            return None
        gone = [
            first
            for name, first in self.told.nominations.items()
            if name not in claims and name.rpartition("-")[0] == spec.name and first >= spec.changed
        ]
        launch = launches[0] if launches else None
        has_registered = launch and launch.awaits.type == "Initialized"
        if has_registered or not (gone[1:] or any(self.now - first > REGISTERS_WITHIN for first in gone)):
            return None
        return Blocker(causes.POOL_NOT_READY, NotJoining(spec, launch, replaced=True), spec.name)

    def _refused(self, offered: Offer, refusal: Event) -> Blocker | None:
        """The message has a part for each pool, and names only those at their limit."""
        spec, message = offered.pool.spec, refusal.message.removeprefix("Failed to schedule pod, ")
        if refusal.last < spec.changed:
            return None
        parts = message.split("; ")
        own = [each for each in parts if f'with nodepool "{spec.name}"' in each]
        own = own or [each for each in parts if not _OF_OTHER_POOLS.search(each)]
        limits, used, named = dict(spec.limits), offered.used(self.nodes), pools_at_limit(message)
        over = over_limits(likely_node(offered, self.nodes)[0], limits, used)
        is_named = spec.name in named or ("limits" in message and not (named or own))
        # The limits first strike out the instance types that are too large, and then none is large enough.
        if limits and (is_named or (over and any("no instance type" in each for each in own))):
            over = over or (max(limits, key=lambda name: used.get(name, 0) / max(1, limits[name])),)
            return limit_blocker(offered, over, limits, used, self.nodes, is_reported=True)
        if is_named or (not own and refusal.last < spec.created):
            return None
        words = (own or parts)[0].partition(", requirements=")[0] if own else message
        responsible: causes.Responsible | None = "platform" if "offering" in words else None
        return Blocker(causes.POOL_MISMATCH, Refused(spec, words), spec.name, responsible=responsible)
