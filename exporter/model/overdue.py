"""The annotation by which a pod or a namespace says how long is too long to wait."""

from functools import lru_cache
from typing import NamedTuple

from exporter.model.durations import parse_duration

ANNOTATION = "pending-pods-exporter/overdue-after"
LONGEST_DAYS = 7
_LONGEST_VALUE = 40


class OverdueAfter(NamedTuple):
    seconds: float | None = None
    """`None` leaves the default."""
    fault: str = ""
    """What is wrong with the annotation's value, as a predicate."""


UNSET = OverdueAfter()


def overdue_after(written: str | None) -> OverdueAfter:
    return UNSET if written is None else _parsed(written.strip()[: _LONGEST_VALUE + 1])


@lru_cache(maxsize=256)
def _parsed(written: str) -> OverdueAfter:
    try:
        seconds = parse_duration(written if len(written) <= _LONGEST_VALUE else "")
    except ValueError:
        return OverdueAfter(None, "is not a duration such as 90s, 15m or 1h30m, so it is ignored")
    if seconds > LONGEST_DAYS * 86400:
        return OverdueAfter(LONGEST_DAYS * 86400, f"is over the limit, so it counts as {LONGEST_DAYS}d")
    return OverdueAfter(seconds)


def notes_on(of_pod: OverdueAfter, of_namespace: OverdueAfter) -> list[str]:
    used = {"pods'": of_pod} | ({"namespace's": of_namespace} if of_pod.seconds is None else {})
    return [
        f"Its {whose} annotation {ANNOTATION} {each.fault}." for whose, each in used.items() if each.fault
    ]
