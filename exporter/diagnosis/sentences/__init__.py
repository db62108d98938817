"""Puts each type of evidence into words: what is so, and what to do about it."""

from collections.abc import Callable
from typing import Any

from exporter.diagnosis import evidence as e
from exporter.diagnosis.diagnosis import Blocker
from exporter.diagnosis.sentences import (
    neighbours,
    nodes,
    refusals,
    scheduler,
    selector,
    size,
    startup,
    storage,
)
from exporter.diagnosis.sentences.scene import Description, Scene

WRITERS: dict[type, Callable[[Any, Blocker, Scene], Description]] = {
    e.Gates: scheduler.gates,
    e.Gang: scheduler.gang,
    e.UnusableDeviceClaim: size.unusable_device_claim,
    e.UnusableClaim: storage.unusable_claim,
    e.NoNodes: nodes.no_nodes,
    e.UnmetRequirement: selector.unmet_requirement,
    e.VolumesOutOfReach: storage.volumes_out_of_reach,
    e.NoVolumeFor: storage.no_volume_for,
    e.DeviceNotOffered: size.device_not_offered,
    e.Untolerated: nodes.untolerated,
    e.TooLarge: size.too_large,
    e.OutOfService: nodes.out_of_service,
    e.NodeGone: nodes.node_gone,
    e.TopologyLabelMissing: selector.topology_label_missing,
    e.NoRoom: neighbours.room_taken,
    e.PortTaken: neighbours.port_taken,
    e.AttachLimit: neighbours.attach_limit,
    e.ClaimHeld: neighbours.claim_held,
    e.NotBeside: neighbours.not_beside,
    e.Repelled: neighbours.repelled,
    e.Skewed: neighbours.skewed,
    e.Reported: scheduler.reported,
    e.Unreadable: scheduler.unreadable,
    e.NoVerdict: scheduler.no_verdict,
    e.StaleVerdict: scheduler.stale_verdict,
    e.Nominated: scheduler.nominated,
    e.ContainerTrouble: startup.container_trouble,
    e.SetupTrouble: startup.setup_trouble,
    e.Preparing: startup.preparing,
    e.QuotaExceeded: refusals.quota_exceeded,
    e.QuotaShort: refusals.quota_short,
    e.NoQuota: refusals.no_quota,
    e.Refused: refusals.refused,
}


def words_for(blocker: Blocker, scene: Scene) -> Description:
    text, step = WRITERS[type(blocker.evidence)](blocker.evidence, blocker, scene)
    return Description(" ".join(text.split()), " ".join(step.split()))
