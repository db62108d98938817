"""What a check of the nodes is given, and what it returns."""

from collections.abc import Callable
from typing import NamedTuple

from exporter.diagnosis.diagnosis import Blocker
from exporter.model.labels import names_its_nodes
from exporter.model.needs import Needs
from exporter.model.nodes import NodeSet
from exporter.model.selectors import Affinity
from exporter.model.storage import BoundClaim, DelayedClaim
from exporter.rules.framework.node_index import NodeIndex


class Ask(NamedTuple):
    """All that a pod asks of a node. Pods with equal asks share one narrowing."""

    needs: Needs
    mounts: tuple[BoundClaim, ...] | None = ()
    """`None` if volumes cannot be read."""
    late_claims: tuple[DelayedClaim, ...] = ()

    @property
    def volume_affinities(self) -> list[Affinity]:
        return [affinity for mount in self.mounts or () for affinity in mount.affinities]

    @property
    def affinities(self) -> list[Affinity]:
        """The pod's own, and its volumes'."""
        return [*self.needs.affinities, *self.volume_affinities]

    @property
    def pinned(self) -> bool:
        return names_its_nodes(self.affinities)


class Outcome(NamedTuple):
    nodes: NodeSet
    """Those that pass or, if there are blockers, those that came closest."""
    blockers: tuple[Blocker, ...] = ()
    astray: bool = False
    """The nodes that the pod is meant for do not exist, and these are merely the rest."""


Check = Callable[[Ask, NodeIndex, NodeSet], Outcome | None]
"""Gets the nodes that earlier checks left, at least one. Returns `None` if its rule does not apply."""
