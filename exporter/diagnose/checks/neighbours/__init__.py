"""The checks that need other pods, and so run only on a closer look."""

from collections.abc import Callable

from exporter.diagnose.checks.check import Outcome
from exporter.diagnose.node_infos import NodeInfos
from exporter.values import NodeSet, PodInfo

CloserCheck = Callable[[PodInfo, NodeInfos, NodeSet], Outcome | None]
"""As `Check`, with the pod as others would see it."""
