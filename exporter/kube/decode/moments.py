"""The limit on an object's times. Only this one needs a clock."""

import time

from exporter.errors import PastLimitError

_DAY = 86400


def check_moment(moment: float, created: float) -> None:
    """Only `created` is by the API server's clock."""
    if not 0 <= moment <= max(created, time.time()) + _DAY:
        raise PastLimitError("a time before 1970, or over a day ahead")
