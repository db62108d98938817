"""Counts and logs, once each, the clauses of scheduler messages that the exporter does not know."""

import re
import time
from collections import OrderedDict, deque

import structlog

from exporter.diagnosis.messages.grammar import parse
from exporter.model.taints import without_taint_values

_REMEMBERED = 1000
_LINES_A_MINUTE = 10
_MOST_CLAUSES, _LONGEST = 20, 300
_VARIABLE_PARTS = re.compile(r'"[^"]*"|[^\s"]*\d[^\s"]*')

log = structlog.get_logger()


class Unrecognized:
    def __init__(self) -> None:
        self.total = 0
        self._seen: OrderedDict[str, None] = OrderedDict()
        self._logged_at = deque[float](maxlen=_LINES_A_MINUTE)

    def report(self, message: str) -> None:
        for clause in parse(message).unrecognized[:_MOST_CLAUSES]:
            shape = _VARIABLE_PARTS.sub("*", clause[:_LONGEST])
            if shape not in self._seen:
                self.total += 1
                self._log(clause[:_LONGEST])
            self._seen[shape] = None
            self._seen.move_to_end(shape)
            if len(self._seen) > _REMEMBERED:
                self._seen.popitem(last=False)

    def _log(self, clause: str) -> None:
        """Rate-limited by hand, because aiolimiter must be awaited and the diagnosis is synchronous."""
        now = time.monotonic()
        if len(self._logged_at) < _LINES_A_MINUTE or now - self._logged_at[0] > 60:
            self._logged_at.append(now)
            log.warning("unrecognized scheduler wording", clause=without_taint_values(clause))
