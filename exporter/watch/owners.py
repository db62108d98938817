"""What pods refer to and do not show: the top of their workload, and their ResourceClaims."""

import math
from collections.abc import Iterable

from pydantic import ValidationError

from exporter.values import Controller, Pod, Reference, Workload, device_claim_references
from exporter.watch.api import Api
from exporter.watch.decode.controllers import ControllerObject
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
        self.device_claims = Lookup(self._device_claim_exists, max_age=10)

    async def refresh(self, pods: Iterable[Pod]) -> None:
        owners, claims = set(), set()
        for pod in pods:
            owner = pod.owner
            if (
                owner
                and pod.workload.type in _MAY_HAVE_A_PARENT
                and (owner.api_version, owner.kind) in CONTROLLERS
            ):
                owners.add(owner)
            if pod.device_claims and not (pod.message or pod.node):
                claims.update(device_claim_references(pod))
        await self.parents.refresh(owners)
        await self.device_claims.refresh(claims)

    def workloads(self) -> dict[Reference, Workload]:
        return {owner: controller.workload for owner, controller in self.parents.values.items() if controller}

    def missing_device_claims(self) -> frozenset[Reference]:
        return frozenset(claim for claim, exists in self.device_claims.values.items() if not exists)

    async def _device_claim_exists(self, claim: Reference) -> bool:
        for version in _DEVICE_API_VERSIONS:
            if await read_object(self._api, claim._replace(api_version=f"{claim.api_version}/{version}")):
                return True
        return False
