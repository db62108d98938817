"""How the scheduler's message words each rule.

A pattern matches from the start of a clause, once "node(s) " and every apostrophe have been removed. A group
in it captures the blocker's detail.
"""

import re
from enum import IntEnum, auto
from functools import cache
from typing import NamedTuple

from exporter.model.causes import Cause

NAME = r"[a-z0-9](?:[\w./-]{0,315}[a-z0-9])?"


class Stage(IntEnum):
    """The scheduler's filters, in its order. It reports a node under the first filter that rejects it."""

    PINNED = auto()
    CORDON = auto()
    TAINT = auto()
    SELECTOR = auto()
    UNKNOWN = auto()
    """An unknown wording. It ranks above the filters that only sort out unwanted nodes, below the rest."""
    PROFILE_AFFINITY = auto()
    PORTS = auto()
    FIT = auto()
    VOLUME_LIMITS = auto()
    VOLUME_REACH = auto()
    VOLUME_BINDING = auto()
    SPREAD = auto()
    INTER_POD = auto()
    EXISTING_PODS_ANTI_AFFINITY = auto()
    DEVICES = auto()
    LAST = auto()
    POD = auto()
    """About the pod itself, whichever the node."""


class Wording(NamedTuple):
    stage: Stage
    cause: Cause
    written: str
    detail: str

    @property
    def pattern(self) -> re.Pattern[str]:
        return _compiled(self.written)


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    """Compiled on first use, because most clusters' messages match one of the first few patterns."""
    return re.compile(pattern, re.IGNORECASE)


def worded_as(stage: Stage, cause: Cause, *patterns: str, detail: str = "") -> list[Wording]:
    return [Wording(stage, cause, pattern, detail) for pattern in patterns]
