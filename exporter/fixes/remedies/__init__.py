"""The remedies that may clear each type of evidence. The search finds out which do."""

from collections.abc import Callable, Iterator
from typing import Any

from exporter.diagnosis import evidence as e
from exporter.fixes.remedies import holders, nodes, own, refusals, rollout, rules, selector, size
from exporter.fixes.remedies.context import Context
from exporter.rules.framework.cure import Cure

_REMEDIES: dict[type, Callable[[Any, Context], Iterator[Cure]]] = {
    e.UnusableClaim: own.unusable_claim,
    e.NoVerdict: own.no_verdict,
    e.ContainerTrouble: own.not_starting,
    e.SetupTrouble: own.not_starting,
    e.UnmetRequirement: selector.unmet_requirement,
    e.VolumesOutOfReach: selector.volumes_out_of_reach,
    e.TopologyLabelMissing: selector.topology_label_missing,
    e.DeviceNotOffered: size.device_not_offered,
    e.TooLarge: size.too_large,
    e.NoRoom: size.no_room,
    e.Untolerated: nodes.untolerated,
    e.OutOfService: nodes.out_of_service,
    e.PortTaken: holders.port_taken,
    e.AttachLimit: holders.attach_limit,
    e.ClaimHeld: holders.claim_held,
    e.NotBeside: rules.not_beside,
    e.Repelled: rules.repelled,
    e.Skewed: rules.skewed,
    e.QuotaShort: refusals.quota_short,
    e.QuotaExceeded: refusals.quota_exceeded,
    e.Refused: refusals.refused,
}


def cures_for(at: Context) -> Iterator[Cure]:
    evidence = at.blocker.evidence
    # Not for a quota: after an old pod has freed it, the new ReplicaSet may back off for 17 minutes.
    if isinstance(evidence, e.AboutNeighbours):
        yield from rollout.make_way(at)
    if cure := _REMEDIES.get(type(evidence)):
        yield from cure(evidence, at)
