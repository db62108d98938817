"""Counts and logs each unknown wording once."""

import re
from collections.abc import Iterable

import structlog

from exporter.diagnose.message.grammar import parse
from exporter.diagnose.taints import without_taint_values

_REMEMBERED = 1000
_LOGGED_AT_ONCE = 10
_LONGEST = 300
_VARIABLE_PARTS = re.compile(r'"[^"]*"|[^\s"]*\d[^\s"]*')

log = structlog.get_logger()


class Unrecognized:
    def __init__(self) -> None:
        self.total = 0
        self._seen: set[str] = set()

    def report(self, messages: Iterable[str]) -> None:
        clauses = (clause[:_LONGEST] for message in messages for clause in parse(message).unrecognized)
        present = {_VARIABLE_PARTS.sub("*", clause): clause for clause in clauses}
        new = [clause for shape, clause in present.items() if shape not in self._seen]
        for clause in new[:_LOGGED_AT_ONCE]:
            log.warning("unrecognized scheduler wording", clause=without_taint_values(clause))
        self.total += len(new)
        if len(self._seen) > _REMEMBERED:
            self._seen.clear()
        self._seen.update(present)
