"""Where a prediction reads the cluster."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import NamedTuple

from exporter.kube.api import Api
from exporter.kube.reader import Reader
from exporter.kube.snapshot.whole import Progress
from exporter.model.labels import Conventions
from exporter.model.node_pools import NodeGroup
from exporter.model.text import count


class ClusterSource(NamedTuple):
    reader: Reader
    now: float
    conventions: Conventions
    node_groups: Mapping[str, NodeGroup]
    api: Api | None = None
    """Set if dry runs may be sent."""
    is_redacted: bool = False
    """It is what `dump` wrote, which has placeholders for variables, arguments and taints' values."""
    progress: Progress = lambda _: None
    versions: Callable[[str], Awaitable[Sequence[str]]] | None = None
    """Those that the API server serves of a group. A dump does not say."""

    @property
    def doubts(self) -> list[str]:
        """About every workload. Known only once all is read."""
        unreadable = self.reader.unreadable
        return [f"{count(unreadable, 'object')} of the cluster could not be decoded."] if unreadable else []
