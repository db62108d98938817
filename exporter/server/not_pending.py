"""The JSON of a workload's 404. These field names are a public contract."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from exporter.output.model import Contributing, Model


class LastWait(Model):
    since: datetime
    until: datetime
    findings: list[Contributing]
    """The last few, oldest first."""


class NearMatch(Model):
    namespace: str
    workload_type: str
    workload: str
    pending: bool
    """If false, the workload was pending within the last hour."""


class NotPending(Model):
    error: str
    state: Literal["recovered", "deleted", "ended", "ambiguous", "not_watched", "unknown"]
    last_wait: LastWait | None = None
    near_matches: Sequence[NearMatch] = ()
    notes: Sequence[str] = ()
