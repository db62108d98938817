"""What every pod of one template has in common."""

import json
from functools import lru_cache

from exporter.model.api import claim_template
from exporter.model.controllers import PodTemplate
from exporter.model.parse_needs import needs_in
from exporter.model.pods import DeviceClaim, PodInfo
from exporter.model.policies import Policies
from exporter.model.preferences import preferences_in
from exporter.model.storage import ClaimTemplate
from exporter.simulation.admission import Admitted, admit_in
from exporter.simulation.snapshot import Snapshot


def made_of(snapshot: Snapshot, template: PodTemplate, policies: Policies) -> tuple[Admitted, PodInfo]:
    admitted = admit_in(snapshot, template, policies)
    return admitted, _pod_like(admitted.spec)


@lru_cache(maxsize=64)
def _pod_like(written: bytes) -> PodInfo:
    spec = json.loads(written)
    return PodInfo(
        needs=needs_in(written),
        preferences=preferences_in(written),
        priority=spec.get("priority") or 0,
        preempts=spec.get("preemptionPolicy") != "Never",
        runs_to_completion=spec.get("restartPolicy", "Always") != "Always",
        device_claims=tuple(
            DeviceClaim(each.get("resourceClaimName", ""), each.get("resourceClaimTemplateName", ""))
            for each in spec.get("resourceClaims") or ()
        ),
    )


@lru_cache(maxsize=64)
def volumes_in(spec: bytes) -> tuple[list[str], list[ClaimTemplate]]:
    """A pod's claim names, and the templates of its ephemeral volumes, each named after its volume."""
    claims, ephemeral = [], []
    for volume in json.loads(spec).get("volumes") or () if b"Claim" in spec else ():
        if claim := (volume.get("persistentVolumeClaim") or {}).get("claimName"):
            claims.append(claim)
        if template := (volume.get("ephemeral") or {}).get("volumeClaimTemplate"):
            ephemeral.append(claim_template(template)._replace(name=volume["name"]))
    return claims, ephemeral
