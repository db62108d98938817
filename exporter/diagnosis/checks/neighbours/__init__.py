"""The checks that need other pods, and so run only on a closer look."""

from collections.abc import Callable

from exporter.diagnosis.checks.check import Outcome
from exporter.model.nodes import NodeSet
from exporter.model.pods import PodInfo
from exporter.rules.framework.node_infos import NodeInfos

CloserCheck = Callable[[PodInfo, NodeInfos, NodeSet], Outcome | None]
"""As `Check`, with the pod as others would see it."""
