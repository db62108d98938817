"""The limit on an object's timestamps. It is apart from `limits` because it reads the clock."""

import time

from exporter.errors import PastLimitError

_DAY = 86400


def check_moment(moment: float, created: float) -> None:
    """`created` is the API server's own, so it is trusted even if our clock is behind."""
    if not 0 <= moment <= max(created, time.time()) + _DAY:
        raise PastLimitError("a time before 1970, or over a day ahead")
