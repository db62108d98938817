"""Which namespaces and kinds to watch, and whether each namespace gets its own watches."""

import asyncio
from dataclasses import replace
from typing import NamedTuple, TypeVar

import structlog

from exporter.errors import CommandError
from exporter.kube import queries
from exporter.kube.api import Api, ApiError
from exporter.kube.queries import Query
from exporter.model.cluster import MOST_NAMESPACES

T = TypeVar("T")

_FEW_NAMESPACES = 10
_RETRY_AFTER = 5

log = structlog.get_logger()


class Scope(NamedTuple):
    namespaces: tuple[str, ...] = ()
    """Empty for all."""
    denylist: tuple[str, ...] = ()
    cluster_wide_reads: bool = True
    in_detail: bool = True
    """If not, pods' events, namespaces and queued jobs are left out. The rest shows what pods lack."""
    pod_labels: tuple[str, ...] = ()
    namespace_labels: tuple[str, ...] = ()
    """The label keys to keep."""
    autoscaler_status: str = ""
    """cluster-autoscaler's ConfigMap, as `namespace/name`."""

    @property
    def chosen(self) -> list[str]:
        return [name for name in self.namespaces if name not in self.denylist]

    def watches_of(self, query: Query[T], one_by_one: bool) -> tuple[Query[T], list[str]]:
        """What to watch, and in which namespaces; the empty one is all of them."""
        if not query.kind.namespaced:
            return query, [""] if self.cluster_wide_reads else []
        if one_by_one:
            return query, self.chosen
        denied = (f"metadata.namespace!={name}" for name in self.denylist)
        return replace(query.only(*denied), within=frozenset(self.chosen)), [""]

    async def is_watched_one_by_one(self, api: Api) -> bool:
        """A namespace costs four connections, so many share cluster-wide watches where RBAC allows."""
        if len(self.chosen) <= _FEW_NAMESPACES or not self.cluster_wide_reads:
            return bool(self.chosen)
        if await _may_list_everywhere(api):
            return False
        if len(self.chosen) > MOST_NAMESPACES:
            raise CommandError(
                f"over {MOST_NAMESPACES} namespaces need permission to list and watch pods, events and "
                "persistentvolumeclaims in the whole cluster: grant it, or split them among instances"
            )
        return True


async def _may_list_everywhere(api: Api) -> bool:
    while True:
        try:
            for query in queries.PENDING_PODS, queries.FAILED_CREATES, queries.CLAIMS:
                await api.get(query.path(""), {"limit": 1})
            return True
        except ApiError as error:
            if error.forbidden:
                return False
            log.warning("read failed", error=str(error))
            await asyncio.sleep(max(_RETRY_AFTER, error.retry_after))
