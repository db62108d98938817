"""Notices how each pod's wait for a node ends."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NoReturn

from exporter.kube import queries
from exporter.kube.api import Api, ApiError
from exporter.kube.list_watch import ListWatch
from exporter.model.pods import Pod
from exporter.model.references import Workload
from exporter.server.history.clocks import Clocks
from exporter.server.history.team_waits import TeamWaits
from exporter.server.history.waits import Waits

_PAUSE, _RETRY_AFTER = 0.1, 5
_WORTH_A_WHOLE_LIST = 20


class Endings:
    def __init__(self, api: Api, workload_of: Callable[[Pod], Workload], team_labels: Sequence[str]) -> None:
        self._api, self._workload_of = api, workload_of
        self.teams = TeamWaits(team_labels)
        self.waits, self.clocks = Waits(self.teams.note), Clocks()
        self._missed: dict[str, list[tuple[Pod, float]]] = defaultdict(list)
        """By namespace, the pods that a relist showed to be gone, and when."""

    def saw(self, old: Pod | None, new: Pod | None, watched: bool) -> None:
        now = time.time()
        if new and new.node and (not old.node if old else watched):
            self.clocks.scheduled(new, self._workload_of(new), now)
            if old:
                self.waits.end(old, "scheduled", new.since)
        elif old and not old.node and new is None:
            if watched:
                self.clocks.deleted(old, now)
                self.waits.end(old, "deleted", now)
            else:
                self.clocks.forget(old)
                self._missed[old.namespace].append((old, now))

    async def run(self) -> NoReturn:
        """Finds out whether the pods that a relist lacks were scheduled or deleted."""
        while True:
            await asyncio.sleep(_PAUSE if self._missed else 1)
            if self._missed:
                await self._trace(next(iter(self._missed)))

    async def _trace(self, namespace: str) -> None:
        missed = self._missed.pop(namespace)
        asked = missed if len(missed) >= _WORTH_A_WHOLE_LIST else missed[:1]
        wanted = "spec.nodeName!=" if asked is missed else f"metadata.name={asked[0][0].name}"
        try:
            bound = await ListWatch(self._api, queries.BINDINGS.only(wanted), namespace).list()
        except ApiError:
            self._missed[namespace] += missed
            await asyncio.sleep(_RETRY_AFTER)
            return
        for pod, noticed in asked:
            self.waits.end(pod, "scheduled" if pod.uid in bound else "deleted", bound.get(pod.uid, noticed))
        if rest := missed[len(asked) :]:
            self._missed[namespace] += rest
