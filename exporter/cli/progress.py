"""One line on standard error that says how far a long command is, if that is a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from exporter.errors import printable

_CLEAR_LINE = "\r\x1b[K"
_LONGEST = 70
"""A line that wraps could not be cleared."""


@contextmanager
def progress_line() -> Iterator[Callable[[str], None]]:
    def show(text: str) -> None:
        if sys.stderr.isatty():
            print(_CLEAR_LINE + printable(text)[:_LONGEST], end="", file=sys.stderr, flush=True)

    try:
        yield show
    finally:
        show("")
