"""Reads of a whole namespace, each of which serves all the objects in it."""

from exporter.kube.watch.lookups import Lookup, T
from exporter.model.references import Reference


class Scans(Lookup[T]):
    _awaited: frozenset[Reference] = frozenset()

    def want_only(self, wanted: set[Reference]) -> None:
        """A scan that nobody waits for is dropped, so that the next one is made afresh."""
        for scan in wanted - self._awaited:
            self.want(scan)
        for scan in self._awaited - wanted:
            self.drop(scan)
        self._awaited = frozenset(wanted)
