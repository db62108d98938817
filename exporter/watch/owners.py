"""What pods refer to and do not show: the top of their workload, its revisions, and ResourceClaims."""

import math
from collections import Counter
from collections.abc import Iterable
from typing import Literal

from pydantic import ValidationError

from exporter.decode.common import Object
from exporter.decode.controllers import ControllerObject
from exporter.values import Controller, Pod, Reference, Workload, device_claim_reference
from exporter.watch.api import Api
from exporter.watch.collection import decode
from exporter.watch.lookups import Lookup, read_object

CONTROLLERS = {
    ("apps/v1", "ReplicaSet"),
    ("apps/v1", "StatefulSet"),
    ("apps/v1", "DaemonSet"),
    ("batch/v1", "Job"),
    ("v1", "ReplicationController"),
}
_MAY_HAVE_A_PARENT = {"replicaset", "job"}
_DEVICE_API_VERSIONS = ("v1", "v1beta2", "v1beta1", "v1alpha3")


async def read_controller(api: Api, reference: Reference) -> Controller | None:
    """`None` if it is gone, even if another has taken its name."""
    body = await read_object(api, reference)
    try:
        found = ControllerObject.model_validate_json(body) if body else None
    except ValidationError:
        return None
    return found.value() if found and reference.uid in {"", found.metadata.uid} else None


class Owners:
    def __init__(self, api: Api) -> None:
        self._api = api
        self.parents = Lookup(lambda reference: read_controller(api, reference), max_age=math.inf)
        # A rollback gives an old ReplicaSet a new number.
        self.replica_sets = Lookup(lambda reference: read_controller(api, reference), max_age=15)
        self.device_claims = Lookup(self._device_claim_trouble, max_age=10)

    async def refresh(self, pods: Iterable[Pod]) -> None:
        workloads: dict[Reference, Workload] = {}
        claims: set[Reference] = set()
        for pod in pods:
            if pod.owner:
                workloads[pod.owner] = pod.workload
            if pod.device_claims and not (pod.message or pod.node):
                claims.update(device_claim_reference(pod, claim) for claim in pod.device_claims if claim.name)
        known = {o: workload for o, workload in workloads.items() if (o.api_version, o.kind) in CONTROLLERS}
        owners = Counter((owner.namespace, workload) for owner, workload in known.items())
        await self.parents.refresh(
            {o for o, workload in known.items() if workload.type in _MAY_HAVE_A_PARENT}
        )
        await self.replica_sets.refresh(
            {
                o
                for o, workload in known.items()
                if workload.type == "deployment" and owners[o.namespace, workload] > 1
            }
        )
        await self.device_claims.refresh(claims)

    def workloads(self) -> dict[Reference, Workload]:
        return {owner: controller.workload for owner, controller in self.parents.values.items() if controller}

    def revisions(self) -> dict[Reference, int]:
        return {owner: found.revision for owner, found in self.replica_sets.values.items() if found}

    def unusable_device_claims(self) -> dict[Reference, Literal["missing", "deleting"]]:
        return {claim: trouble for claim, trouble in self.device_claims.values.items() if trouble}

    async def _device_claim_trouble(self, claim: Reference) -> Literal["missing", "deleting"] | None:
        for version in _DEVICE_API_VERSIONS:
            if body := await read_object(
                self._api, claim._replace(api_version=f"{claim.api_version}/{version}")
            ):
                return "deleting" if decode(Object, body).metadata.deletion_timestamp else None
        return "missing"
