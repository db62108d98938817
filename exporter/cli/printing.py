"""Writes an answer to standard output."""

import io
import json
import os
import shutil
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import BaseModel


def print_answer(answer: "BaseModel", output: str, render: Callable[[int], str]) -> None:
    """`render` gives the text, for a width. A pipe that closes early leaves the exit status as it is."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # The locale may lack a letter of some message.
    if output == "json":
        # json.dumps escapes every control character, some of which a terminal would obey.
        text = json.dumps(answer.model_dump(mode="json"), indent=2)
    else:
        # Wrapped only on a terminal, so that a pipe gets whole lines.
        text = render(max(60, shutil.get_terminal_size((10_000, 0)).columns))
    try:
        print(text, flush=True)
    except BrokenPipeError:
        discard_output()


def discard_output() -> None:
    """After a broken pipe, as with `| head`. Python would complain again when it flushes at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
