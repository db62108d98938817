"""An informer for one kind: a cluster-wide reflector, or a reflector for each namespace."""

import time
from collections.abc import Callable, Iterable, Mapping
from typing import Generic, TypeVar

from exporter.kube.api import Api, unread_note
from exporter.kube.list_watch import ListWatch
from exporter.kube.queries import Query
from exporter.kube.watch.reflector import Listener, Reflector, State

T = TypeVar("T")

_OLD_COPY_SERVES_FOR = 60
"""In an outage, reflectors fail and recover one by one. Stale stores keep reasons from flapping meanwhile."""


class Informer(Generic[T]):
    def __init__(
        self, query: Query[T], on_change: Callable[[], None], listener: Listener[T] | None = None
    ) -> None:
        self.query, self._on_change, self._listener = query, on_change, listener
        self.watches: dict[str, Reflector[T]] = {}
        """By namespace. The empty name is the whole cluster."""
        self._copy: Mapping[str, T] | None = None
        self._copied: object = None

    def open(self, api: Api, query: Query[T], namespaces: Iterable[str]) -> None:
        for namespace in namespaces:
            self.watches[namespace] = Reflector(
                ListWatch(api, query, namespace), self._on_change, self._listener
            )

    def discard(self, namespace: str, key: str) -> None:
        (self.watches.get(namespace) or self.watches[""]).items.pop(key, None)

    def unread(self, outage_ended: float) -> frozenset[str]:
        """The namespaces whose reflector's store is missing or too stale to use."""
        return frozenset(name for name, watch in self.watches.items() if not _serves(watch, outage_ended))

    def note(self) -> str:
        """Why some of its objects are unknown, if they are."""
        failed = (each for each in self.watches.values() if each.error and not _serves(each, 0))
        error = next((each.error for each in failed), None)
        return unread_note(f"list {self.query.kind.resource}", error) if error else ""

    def copy(self, outage_ended: float) -> Mapping[str, T] | None:
        """The usable stores, merged; `None` if there are none. The same object until something changes."""
        serving = [watch for watch in self.watches.values() if _serves(watch, outage_ended)]
        if (state := [(watch, watch.changes) for watch in serving]) != self._copied:
            merged: dict[str, T] = {}
            for watch in serving:
                merged |= watch.items
            self._copied, self._copy = state, merged if serving else None
        return self._copy


def _serves(watch: Reflector[T], outage_ended: float) -> bool:
    if watch.state is State.FAILING and watch.listed_at:
        return time.time() - max(watch.state_since, outage_ended) < _OLD_COPY_SERVES_FOR
    return watch.state is State.CURRENT
