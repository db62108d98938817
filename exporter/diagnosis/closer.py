"""The closer look at one pod: the checks of the nodes, and then those that need other pods."""

from typing import NamedTuple

from exporter.diagnosis.checks.neighbours import (
    CloserCheck,
    affinity,
    anti_affinity,
    attachments,
    ports,
    room,
    sole_use,
    spread,
)
from exporter.diagnosis.diagnosis import Blocker, Diagnosis
from exporter.diagnosis.evidence import Reported, StaleVerdict
from exporter.diagnosis.narrowing import Narrowing
from exporter.model import causes
from exporter.model.nodes import NodeSet
from exporter.model.pods import PodInfo
from exporter.rules.framework.node_infos import NodeInfos

_CHECKS: tuple[CloserCheck, ...] = (
    sole_use.check,
    room.check,
    ports.check,
    attachments.check,
    anti_affinity.check,
    spread.check,
)
_MODELLED = {
    *(causes.INSUFFICIENT, causes.HOST_PORT, causes.VOLUME_LIMIT, causes.CLAIM_IN_USE),
    *(causes.POD_AFFINITY, causes.POD_ANTI_AFFINITY, causes.TOPOLOGY_SPREAD),
}


class Fit(NamedTuple):
    narrowing: Narrowing
    among_pods: tuple[Blocker, ...]
    nodes: NodeSet
    """Those of its nearest nodes where no other pod is in its way."""
    whole: bool
    """The pods on all of its nearest nodes were read."""

    @property
    def blockers(self) -> tuple[Blocker, ...]:
        return (*self.narrowing.blockers, *self.among_pods)


def fit(pod: PodInfo, narrowing: Narrowing, infos: NodeInfos) -> Fit:
    nodes = narrowing.nearest & infos.read
    whole = nodes == narrowing.nearest
    if not nodes:
        return Fit(narrowing, (), 0, whole)
    # It never wanted the nodes that are not beside the pods that it follows.
    beside = affinity.check(pod, infos, nodes)
    passing, blockers = _refusals(pod, infos, beside.nodes if beside else nodes)
    blockers = (*(beside.blockers if beside else ()), *blockers)
    return Fit(narrowing, blockers, 0 if blockers else passing, whole)


def _refusals(pod: PodInfo, infos: NodeInfos, nodes: NodeSet) -> tuple[NodeSet, tuple[Blocker, ...]]:
    """The checks that refuse every node, and then the fewest others that do so between them."""
    blockers: list[Blocker] = []
    refused: dict[CloserCheck, NodeSet] = {}
    for check in _CHECKS:
        if outcome := check(pod, infos, nodes):
            blockers += outcome.blockers
            refused[check] = nodes & ~outcome.nodes

    def passing() -> NodeSet:
        left = nodes
        for each in refused.values():
            left &= ~each
        return left

    if left := passing():
        return left, tuple(blockers)
    for check in reversed(_CHECKS):
        spared = refused.pop(check, 0)
        if passing():
            refused[check] = spared
    for check in filter(refused.get, _CHECKS):
        blockers += outcome.blockers if (outcome := check(pod, infos, refused[check])) else ()
    return 0, tuple(blockers)


def is_modelled(blocker: Blocker) -> bool:
    """Whether it comes from the message, and the closer look could have seen it for itself."""
    return isinstance(blocker.evidence, StaleVerdict) or (
        isinstance(blocker.evidence, Reported) and blocker.cause in _MODELLED
    )


def refined(diagnosis: Diagnosis, seen: Fit) -> Diagnosis:
    """What was seen takes the place of what was reported. If nothing was, the scheduler's word stands."""
    found = seen.among_pods
    if seen.whole and seen.blockers:
        kept = [blocker for blocker in diagnosis.blockers if not is_modelled(blocker)]
    else:
        # Unread nodes may differ, so only what the message also says of them is believed.
        reported = {blocker.cause for blocker in diagnosis.blockers if is_modelled(blocker)}
        found = tuple(blocker for blocker in found if blocker.cause in reported)
        confirmed = {blocker.cause for blocker in found}
        kept = [each for each in diagnosis.blockers if not (is_modelled(each) and each.cause in confirmed)]
    finding = diagnosis.finding.cause
    blockers = sorted([*kept, *found], key=lambda blocker: blocker.cause is not finding) or seen.blockers
    settled = _MODELLED if seen.whole else ()
    background = tuple(each for each in diagnosis.background if each.cause not in settled)
    return diagnosis._replace(blockers=tuple(blockers), background=background)
