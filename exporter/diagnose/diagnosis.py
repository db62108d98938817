"""The answer for one pod."""

from enum import StrEnum, auto
from typing import NamedTuple

from exporter.diagnose.causes import Cause

NodeSet = int
"""One bit for each node of a `NodeIndex`, so that a step over 5,000 nodes is one integer operation."""


class Finding(NamedTuple):
    cause: Cause
    detail: str = ""


class Step(StrEnum):
    NODES = auto()
    SELECTOR = auto()
    VOLUMES = auto()
    OFFERED = auto()
    TOLERATED = auto()
    LARGE_ENOUGH = auto()
    IN_SERVICE = auto()
    ACCEPTED = auto()


class Diagnosis(NamedTuple):
    finding: Finding
    contributing: tuple[Finding, ...] = ()
    node_pool: str = ""
    funnel: tuple[tuple[Step, int], ...] = ()
    """How many nodes were left after each step that applied."""
    candidates: NodeSet = 0
    """The nodes that got furthest."""
    behind_taints: NodeSet = 0
    out_of_service: NodeSet = 0
    from_message_alone: bool = False
