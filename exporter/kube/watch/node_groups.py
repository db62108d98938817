"""Polls cluster-autoscaler's status while some pod is unschedulable. A watch would fire every 10 s."""

import asyncio
import math
import time
from collections.abc import Mapping

import structlog

from exporter.kube.api import Api, ApiError
from exporter.kube.reader import read_object
from exporter.kube.watch.lookups import Lookup
from exporter.model.caching import cache_last
from exporter.model.node_pools import NodeGroup
from exporter.model.pods import Pod
from exporter.model.references import Reference

_READ_EVERY, _IF_ABSENT, _IF_FORBIDDEN = 20, 60, 600
_SHORTEST_PAUSE = 5
"""Between two reads, however often the first unschedulable pod comes and goes."""

log = structlog.get_logger()


def status_reference(name: str) -> Reference:
    """From `NAMESPACE/NAME`."""
    namespace, _, name = name.partition("/")
    return Reference("v1", "ConfigMap", namespace, name)


class NodeGroups:
    """No read fails: without the status, the answers go by the autoscaler's events."""

    def __init__(self, api: Api, name: str) -> None:
        self._api, self._config_map = api, status_reference(name) if name else None
        self._unschedulable = 0
        self._read_at, self._pause = -math.inf, _READ_EVERY
        self.lookup = Lookup(self._read, keeps_for=lambda _: self._pause)

    def saw(self, old: Pod | None, new: Pod | None) -> None:
        before = self._unschedulable
        self._unschedulable += _is_unschedulable(new) - _is_unschedulable(old)
        if not self._config_map or bool(before) == bool(self._unschedulable):
            return
        if before:
            self.lookup.drop(self._config_map)
        else:
            pause = _SHORTEST_PAUSE if self._pause == _READ_EVERY else self._pause
            self.lookup.want(self._config_map, max(0, self._read_at + pause - time.monotonic()))

    def current(self) -> Mapping[str, NodeGroup]:
        return _by_name(self.lookup.values)

    async def _read(self, config_map: Reference) -> tuple[NodeGroup, ...] | None:
        self._read_at = time.monotonic()
        try:
            body = await read_object(self._api, config_map)
        except ApiError as error:
            log.debug("cluster-autoscaler's status is not read", error=str(error))
            self._pause = _IF_FORBIDDEN if error.forbidden else _READ_EVERY
            return None
        self._pause = _READ_EVERY if body else _IF_ABSENT
        if not body:
            return None
        from exporter.kube.decode.node_groups import status_in  # Late, since many clusters have none.

        return (await asyncio.to_thread(status_in, body)).current(time.time())


def _is_unschedulable(pod: Pod | None) -> bool:
    return bool(pod and pod.message and not (pod.node or pod.gates))


@cache_last
def _by_name(read: Mapping[Reference, tuple[NodeGroup, ...]]) -> Mapping[str, NodeGroup]:
    return {group.name: group for groups in read.values() for group in groups}
