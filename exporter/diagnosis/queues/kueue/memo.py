"""Keeps what is worked out from whole stores, which would be too slow to do again for each Workload."""

from collections.abc import Callable
from operator import is_
from typing import Any, Generic, TypeVar

from exporter.model.cluster import Cluster

T = TypeVar("T")


class PerStore(Generic[T]):
    """`make(cluster)`, made again only when the store of one of `kinds` is another object, or is read anew.

    The last two results are kept, since a change is found by comparing an old cluster with a new one.
    The pages' threads share it without a lock: the list is replaced and never changed, and each result is
    kept with the stores that it was made from, so a race only makes one again.
    """

    def __init__(self, make: Callable[[Cluster], T], *kinds: type) -> None:
        self._make, self._kinds = make, kinds
        self._kept: list[tuple[list[object], T]] = []
        _ALL.append(self)

    def __call__(self, cluster: Cluster) -> T:
        found = self._of(cluster)
        return found[0][1] if found else self.put(cluster, self._make(cluster))

    def put(self, cluster: Cluster, value: T) -> T:
        self._kept = [(self._stores(cluster), value), *self._kept[:1]]
        return value

    def keep_only(self, cluster: Cluster) -> None:
        self._kept = self._of(cluster)

    def _of(self, cluster: Cluster) -> list[tuple[list[object], T]]:
        stores = self._stores(cluster)
        return [each for each in self._kept if all(map(is_, each[0], stores))]

    def _stores(self, cluster: Cluster) -> list[object]:
        return [part for kind in self._kinds for part in (cluster.objects.get(kind), cluster.is_read(kind))]


_ALL: list[PerStore[Any]] = []


def forget_all_but(cluster: Cluster) -> None:
    """An old store would keep every Workload that has gone since in memory."""
    for each in _ALL:
        each.keep_only(cluster)
