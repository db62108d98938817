"""Asks the API server what has become of a workload that has lately been pending."""

import asyncio
from typing import NamedTuple

from exporter.kube.api import Api, ApiError
from exporter.kube.decode.common import Condition, Moment, Object
from exporter.kube.kinds import WORKLOAD_KINDS, collection_path
from exporter.kube.reader import read_object
from exporter.kube.responses import Page, object_in, unwrap
from exporter.model.api import ApiModel
from exporter.model.references import WorkloadKey
from exporter.server.history.recoveries import Wait

_REQUESTS_PER_SECOND, _LONGEST_WAIT = 5, 4


class Status(NamedTuple):
    deleted: bool = False
    idle: str = ""
    """Why the workload runs no pods, as a sentence."""
    ready: tuple[int, int] | None = None
    """Ready replicas, and desired replicas."""


class _Spec(ApiModel):
    replicas: int | None = None
    suspend: bool = False


class _Status(ApiModel):
    conditions: tuple[Condition, ...] = ()
    phase: str = ""
    ready_replicas: int = 0
    active: int | list[object] = 0
    """A Job counts its pods, and a CronJob lists its Jobs."""
    last_successful_time: Moment = 0


class _WorkloadObject(Object):
    spec: _Spec
    status: _Status


class Statuses:
    def __init__(self, api: Api) -> None:
        self._api = api.paced(_REQUESTS_PER_SECOND, _LONGEST_WAIT)
        self._turn = asyncio.Lock()

    async def of(self, key: WorkloadKey, wait: Wait) -> Status | None:
        """`None` if the workload's status cannot be determined."""
        if not wait.names_an_object:
            return None
        try:
            async with asyncio.timeout(_LONGEST_WAIT), self._turn:
                body = await self._read(*key)
                found = await object_in(body, _WorkloadObject) if body else None
        except (ApiError, TimeoutError):
            return None
        if found is None or found.metadata.deletion_timestamp:
            return Status(deleted=True)
        if not isinstance(found, _WorkloadObject):
            return None
        # A CronJob's status leaves out the Jobs that were started by hand, so an empty one proves nothing.
        has_run = found.status.active or found.status.last_successful_time > wait.since or wait.placed
        if key[1] == "cronjob" and not has_run:
            return None
        wanted = found.spec.replicas
        ready = (found.status.ready_replicas, wanted) if wanted else None
        return Status(idle=_why_idle(key[1], found), ready=ready)

    async def _read(self, namespace: str, kind: str, name: str) -> bytes | None:
        if kind in WORKLOAD_KINDS:
            return await read_object(self._api, WORKLOAD_KINDS[kind].reference(namespace, name))
        # The exporter's RBAC allows listing pods, but not getting one.
        query = {"fieldSelector": f"metadata.name={name}"}
        page = await unwrap(Page, await self._api.get(collection_path("v1", namespace, "pods"), query))
        return bytes(page.items[0]) if page.items else None


def _why_idle(kind: str, found: _WorkloadObject) -> str:
    status = found.status
    holding = {condition.type for condition in status.conditions if condition.status == "True"}
    if found.spec.replicas == 0:
        return "It is scaled to zero."
    if status.phase == "Failed" or holding & {"Failed", "FailureTarget"}:
        return "It has failed."
    if kind == "job" and found.spec.suspend:
        return "It is suspended."
    return ""
