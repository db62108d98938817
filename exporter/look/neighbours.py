"""Reads the other pods: all of a small cluster's, and of a large one those that matter."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from exporter.decode.neighbours import NeighbourObject
from exporter.diagnose.checks.check import Ask
from exporter.diagnose.checks.neighbours.attachments import claims_by_driver
from exporter.diagnose.diagnosis import Step
from exporter.diagnose.evidence import Reported
from exporter.diagnose.narrowing import narrow
from exporter.diagnose.node_infos import Surroundings
from exporter.diagnose.selectors import needs_namespace_labels, rules_of, stays_at_home
from exporter.diagnose.storage import LateClaims, mounts_of
from exporter.fixes.subject import Subject
from exporter.look.question import Question
from exporter.look.reading import Reading
from exporter.values import NodeSet, PodInfo
from exporter.watch import resources
from exporter.watch.api import ApiError
from exporter.watch.resources import Resource

_SMALL_CLUSTER, _TOO_LARGE_TO_SCAN = 100, 2000
_MOST_PAGES, _MOST_NODES, _AT_ONCE = 80, 50, 4

_BOUND = resources.ACTIVE_PODS.only("spec.nodeName!=")
_NOMINATED = replace(resources.FEW_PODS, convert=NeighbourObject.nominee).only(
    "spec.nodeName=", "status.nominatedNodeName!="
)


async def read_neighbours(
    subject: Subject, question: Question, reading: Reading
) -> tuple[list[PodInfo] | None, frozenset[str]]:
    """And the names of the nodes that were left unread."""
    index, store = subject.index, reading.store
    nearest, *further = _nodes_by_interest(subject, question)
    nodes, pods = index.all.bit_count(), None
    # A rule of another pod may reach across a zone, and no selector finds the pods that have one.
    blockers = subject.case.diagnosis.blockers
    repelled = any(
        isinstance(each.evidence, Reported) and each.evidence.by_other_pods_rule for each in blockers
    )
    if store.is_saved or nodes <= _SMALL_CLUSTER:
        pods = await reading.list(_BOUND)
        if pods is None or (store.is_saved and not pods):
            reading.gaps += (
                []
                if pods is None
                else ["The dump has no pod on any node, so room, ports and other pods' rules are unknown."]
            )
            return None, frozenset()
    elif nodes <= _TOO_LARGE_TO_SCAN and (repelled or nearest.bit_count() > _MOST_NODES):
        with suppress(ApiError):
            pods = await store.limited(_MOST_PAGES).list(_BOUND)
    unread: frozenset[str] = frozenset()
    if pods is None:
        ordered = (node.name for each in (nearest, *further) for node in index.members(each))
        chosen = list(dict.fromkeys(ordered))[:_MOST_NODES]
        if (pods := await _read_some(chosen, subject.prototype.pod, reading)) is None:
            return None, frozenset()
        unread = frozenset(node.name for node in index.members(index.all)).difference(chosen)
        if nearest.bit_count() > _MOST_NODES:
            reading.gaps.append(
                f"The pods on only {_MOST_NODES} of its {nearest.bit_count():,} nodes were read."
            )
    return _with_own_and_nominated(pods, subject, await reading.list(_NOMINATED) or {}), unread


def _nodes_by_interest(subject: Subject, question: Question) -> list[NodeSet]:
    """The nearest, those that are only out of service, and those that a changed selector would open."""
    index, cluster = subject.index, question.cluster
    late_claims = LateClaims(cluster, index)
    waiting = [
        member.pod for member in (subject.prototype, *subject.members, *subject.unborn) if not member.pod.node
    ]
    nearest = suitable = 0
    for ask in {Ask(pod.needs, mounts_of(pod, cluster), late_claims.of(pod)) for pod in waiting}:
        narrowing = narrow(ask, index)
        nearest, suitable = nearest | narrowing.nearest, suitable | narrowing.given_to(Step.IN_SERVICE)
    barriers = index.barriers(subject.prototype.pod.needs.tolerations)
    usable = index.all & ~barriers.reserved & ~barriers.out_of_service
    return [nearest, suitable, 0 if subject.case.diagnosis.pinned else usable]


async def _read_some(nodes: list[str], pod: PodInfo, reading: Reading) -> dict[str, PodInfo] | None:
    lists = [(resources.FEW_PODS.only(f"spec.nodeName={name}"), "") for name in nodes]
    lists += _selected_by_rules(pod)
    pods: dict[str, PodInfo] = {}
    for start in range(0, len(lists), _AT_ONCE):
        for found in await asyncio.gather(*(reading.list(*each) for each in lists[start : start + _AT_ONCE])):
            if found is None:
                return None
            pods |= found
    return pods


def _selected_by_rules(pod: PodInfo) -> Iterator[tuple[Resource[PodInfo], str]]:
    rules = [rule for kind in ("affinity", "anti_affinity", "spread") for rule in rules_of(pod, kind)]
    for selector, namespace in {(r.selector, pod.namespace if stays_at_home(r) else "") for r in rules}:
        if selector is not None:
            yield replace(_BOUND, labels=selector), namespace


def _with_own_and_nominated(
    bound: dict[str, PodInfo], subject: Subject, nominated: dict[str, PodInfo]
) -> list[PodInfo]:
    """The scheduler keeps a nominated pod's place against pods of no higher priority."""
    own, priority = {member.pod.key: member.pod for member in subject.members}, subject.prototype.pod.priority
    expected = (pod for pod in nominated.values() if pod.priority >= priority)
    pods = {pod.key: pod for pod in (*bound.values(), *expected)} | own
    return [pod for pod in pods.values() if pod.node]


async def read_surroundings(
    subject: Subject, known: Surroundings, neighbours: Sequence[PodInfo], reading: Reading
) -> Surroundings:
    """Namespaces and attach limits, if anything depends on them."""
    pod = subject.prototype.pod
    rules = (
        *pod.needs.rules,
        *(r for each in neighbours for r in each.needs.rules if r.kind == "anti_affinity"),
    )
    if any(map(needs_namespace_labels, rules)):
        known = known._replace(namespaces=await reading.list(resources.NAMESPACES) or {})
    drivers = claims_by_driver(
        [member.pod for member in (subject.prototype, *subject.members)], known.cluster
    )
    limits = await reading.list(resources.ATTACH_LIMITS) or {} if drivers else {}
    if any(drivers.keys() & each for each in limits.values()):
        claims = {**(await reading.list(resources.CLAIMS) or {}), **(known.cluster.claims or {})}
        known = known._replace(attach_limits=limits, cluster=known.cluster._replace(claims=claims))
    return known
